//! The settings as command-line flags.

use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint};

use super::declare::Arity;
use super::layer::{Layer, Origin};
use super::{Key, Topic, expand_help};

const CONFIG: &str = "config";

/// The flags as typed. They are read later, so that their problems are listed with all the others.
#[derive(Clone, Default)]
pub struct Flags {
    pub(super) config: Option<String>,
    /// Those of one key stand together, in the order typed.
    values: Vec<(Key, String)>,
}

impl Flags {
    /// For a command that has flags of its own for a few of the settings.
    pub fn new(config: Option<String>, values: Vec<(Key, String)>) -> Self {
        Self { config, values }
    }

    /// For `#[command(mut_args = ...)]`: leaves other topics out of a command's help. Their flags are still
    /// taken, so that a feed's command line can be tried with any command.
    pub fn showing(topics: &'static [Topic]) -> impl Fn(Arg) -> Arg {
        move |arg| match key_of(&arg) {
            Some(key) => arg.hide(!topics.contains(&key.declaration().topic)),
            None => arg,
        }
    }

    /// As [`Self::showing`], for single flags that a command does not go by.
    pub fn hiding(keys: &'static [Key]) -> impl Fn(Arg) -> Arg {
        move |arg| if key_of(&arg).is_some_and(|key| keys.contains(&key)) { arg.hide(true) } else { arg }
    }

    pub fn has(&self, key: Key) -> bool {
        self.values.iter().any(|(given, _)| *given == key)
    }

    /// Lists a flag's values, for completions only: clap would refuse other spellings.
    pub fn with_choices(arg: Arg) -> Arg {
        match key_of(&arg).map(|key| (key.declaration().choices)()) {
            Some(choices) if !choices.is_empty() => arg.value_parser(choices),
            _ => arg,
        }
    }

    pub(super) fn layer(&self) -> Layer {
        let mut layer = Layer::new(Origin::Flags);
        for (key, texts) in self.by_key() {
            let is_list = key.declaration().arity == Arity::Many;
            for (_, text) in if is_list { texts } else { &texts[texts.len() - 1..] } {
                layer.read(key, text, key.flag());
            }
        }
        layer
    }

    /// A warning for each flag that takes one value and was given different ones.
    pub(super) fn repeats(&self) -> Vec<String> {
        let repeated = self.by_key().filter(|(key, texts)| {
            key.declaration().arity == Arity::One && texts.iter().any(|text| *text != texts[0])
        });
        repeated
            .map(|(key, _)| format!("{} takes one value, so only the last one given counts", key.flag()))
            .collect()
    }

    fn by_key(&self) -> impl Iterator<Item = (Key, &[(Key, String)])> {
        self.values.chunk_by(|one, next| one.0 == next.0).map(|values| (values[0].0, values))
    }
}

fn key_of(arg: &Arg) -> Option<Key> {
    Key::ALL.iter().copied().find(|key| arg.get_id() == key.name())
}

fn argument(key: Key) -> Arg {
    let declaration = key.declaration();
    let arg = Arg::new(key.name())
        .long(key.flag().trim_start_matches('-'))
        .help(expand_help(declaration.help))
        .help_heading(declaration.heading);
    let Some((_, value_name)) = declaration.usage.split_once(' ') else {
        return arg
            .action(ArgAction::Set)
            .num_args(0)
            .default_missing_value("true")
            .overrides_with(key.name());
    };
    let is_path = matches!(value_name, "FILE" | "PATH");
    arg.action(ArgAction::Append)
        .value_name(value_name)
        .value_hint(if is_path { ValueHint::FilePath } else { ValueHint::Other })
        .allow_negative_numbers(true)
        // Otherwise a secret that starts with a dash would be echoed as an unknown flag.
        .allow_hyphen_values(key == Key::ClientSecret)
}

impl clap::Args for Flags {
    fn augment_args(command: Command) -> Command {
        let config = Arg::new(CONFIG)
            .long(CONFIG)
            .short('c')
            .value_name("FILE")
            .value_hint(ValueHint::FilePath)
            .help("A YAML file of settings; flags fill in what it leaves out");
        command.arg(config).args(Key::ALL.iter().copied().map(argument))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Flags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let typed = |key: &Key| {
            let key = *key;
            matches.get_many::<String>(key.name()).into_iter().flatten().map(move |text| (key, text.clone()))
        };
        Ok(Self {
            config: matches.get_one(CONFIG).cloned(),
            values: Key::ALL.iter().flat_map(typed).collect(),
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
