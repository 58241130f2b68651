//! Turns one declaration of a setting into its field, its key, its flag and its help.

use clap::builder::PossibleValue;

use super::spelling::Written;

/// A heading in `--help`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Target,
    Data,
    Replay,
    Load,
    Transport,
    Results,
    Provisioning,
    Terminal,
}

/// How many values a setting takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Arity {
    Switch,
    One,
    Many,
}

/// A field of `Settings`: a `bool`, an `Option` or a `Vec`.
pub(super) trait Field: Default {
    type Value: Written;
    const ARITY: Arity;

    fn put(&mut self, value: Self::Value);

    /// Empty when the setting is unset.
    fn values(&self) -> &[Self::Value];
}

impl Field for bool {
    type Value = bool;
    const ARITY: Arity = Arity::Switch;

    fn put(&mut self, value: bool) {
        *self = value;
    }

    fn values(&self) -> &[bool] {
        if *self { &[true] } else { &[] }
    }
}

impl<T: Written> Field for Option<T> {
    type Value = T;
    const ARITY: Arity = Arity::One;

    fn put(&mut self, value: T) {
        *self = Some(value);
    }

    fn values(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T: Written> Field for Vec<T> {
    type Value = T;
    const ARITY: Arity = Arity::Many;

    fn put(&mut self, value: T) {
        self.push(value);
    }

    fn values(&self) -> &[T] {
        self
    }
}

pub(super) struct Declaration {
    /// The YAML key.
    pub name: &'static str,
    pub topic: Topic,
    /// The name of the topic.
    pub heading: &'static str,
    /// The flag, and the name of its value if it takes one: `--eps RATE`.
    pub usage: &'static str,
    pub help: &'static str,
    pub arity: Arity,
    pub choices: fn() -> Vec<PossibleValue>,
}

/// Each line reads `Key field: Type = parser, "--flag VALUE";` under its help.
macro_rules! declare_settings {
    ($($topic:ident {
        $($(#[doc = $help:literal])+ $key:ident $field:ident: $type:ty = $parse:expr, $usage:literal;)+
    })+) => {
        /// Every setting, each of them optional.
        #[derive(Clone, Debug, Default)]
        pub struct Settings {
            $($($(#[doc = $help])+ pub $field: $type,)+)+
        }

        /// Names a field of [`Settings`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Key {
            $($($key,)+)+
        }

        impl Key {
            pub const ALL: &[Key] = &[$($(Key::$key,)+)+];

            pub(super) fn declaration(self) -> Declaration {
                match self {
                    $($(Key::$key => Declaration {
                        name: stringify!($field),
                        topic: Topic::$topic,
                        heading: stringify!($topic),
                        usage: $usage,
                        help: concat!($($help),+).trim(),
                        arity: <$type as Field>::ARITY,
                        choices: <$type as Field>::Value::choices,
                    },)+)+
                }
            }
        }

        impl Settings {
            /// Reads `text` as the setting's value; a list gains an item.
            pub fn set(&mut self, key: Key, text: &str) -> anyhow::Result<()> {
                match key {
                    $($(Key::$key => self.$field.put($parse(text.trim())?),)+)+
                }
                Ok(())
            }

            /// The setting's values as a user would write them. A secret is masked.
            pub fn texts(&self, key: Key) -> Vec<String> {
                match key {
                    $($(Key::$key => self.$field.values().iter().map(Written::written).collect(),)+)+
                }
            }

            pub fn has(&self, key: Key) -> bool {
                match key {
                    $($(Key::$key => !self.$field.values().is_empty(),)+)+
                }
            }

            pub(super) fn copy(&mut self, key: Key, from: &Settings) {
                match key {
                    $($(Key::$key => self.$field.clone_from(&from.$field),)+)+
                }
            }
        }
    };
}

pub(super) use declare_settings;
