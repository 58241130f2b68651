//! Settings written out again: for the log and reports, as YAML and as a command line. Never the secret.

use serde_yaml::{Mapping, Value};

use super::declare::Arity;
use super::{Key, Settings, Topic, variables, yaml};
use crate::metrics::RunInfo;

impl Settings {
    /// Each YAML key with its value as text.
    pub fn listing(&self) -> Vec<(String, String)> {
        self.public().map(|(key, texts)| (key.name().to_owned(), texts.join(", "))).collect()
    }

    /// What the settings alone tell of a run. Its target and its feed add the rest.
    pub fn run_info(&self) -> RunInfo {
        RunInfo {
            transport: self.chosen_transport().to_string(),
            table: self.texts(Key::TableName).concat(),
            emulated: self.local,
            seed: self.seed.unwrap_or_default(),
            settings: self.listing(),
            ..RunInfo::default()
        }
    }

    /// A file that `--config` reads back as these settings. All but the target are defaults, so that flags such
    /// as `--eps` still apply.
    pub fn to_yaml(&self) -> anyhow::Result<String> {
        let escaped =
            self.public().map(|(key, texts)| (key, texts.iter().map(|it| variables::escape(it)).collect()));
        let (target, defaults): (Vec<_>, Vec<_>) =
            escaped.partition(|(key, _)| key.declaration().topic == Topic::Target);
        let mut file = mapping(target);
        if !defaults.is_empty() {
            file.insert(yaml::DEFAULTS.into(), mapping(defaults).into());
        }
        Ok(serde_yaml::to_string(&file)?)
    }

    /// YAML with every setting at the top level.
    pub(super) fn to_flat_yaml(&self) -> anyhow::Result<String> {
        Ok(serde_yaml::to_string(&mapping(self.public()))?)
    }

    /// The command that gives these settings, quoted for a POSIX shell.
    pub fn to_command_line(&self) -> String {
        let mut words = vec![env!("CARGO_PKG_NAME").to_owned()];
        for (key, texts) in self.public() {
            for text in texts {
                words.push(key.flag().to_owned());
                if key.declaration().arity != Arity::Switch {
                    words.push(shell_word(text));
                }
            }
        }
        words.join(" ")
    }

    fn public(&self) -> impl Iterator<Item = (Key, Vec<String>)> {
        let keys = Key::ALL.iter().copied().filter(|key| *key != Key::ClientSecret);
        keys.map(|key| (key, self.texts(key))).filter(|(_, texts)| !texts.is_empty())
    }
}

fn mapping(settings: impl IntoIterator<Item = (Key, Vec<String>)>) -> Mapping {
    let entry = |(key, texts): (Key, Vec<String>)| {
        let value = match key.declaration().arity {
            Arity::Switch => Value::from(true),
            Arity::One => plain(texts.concat()),
            Arity::Many => Value::from(texts),
        };
        (Value::from(key.name()), value)
    };
    settings.into_iter().map(entry).collect()
}

/// A whole number without the quotes that it would get as text.
fn plain(text: String) -> Value {
    text.parse::<u64>().ok().filter(|number| number.to_string() == text).map_or(text.into(), Value::from)
}

pub fn shell_word(text: String) -> String {
    if text.chars().all(|character| character.is_alphanumeric() || "_-./:,=@+".contains(character)) {
        text
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::config::layer::Origin;

    fn from_yaml(text: &str) -> Settings {
        let mut file = yaml::layers(text, Path::new("test.yaml"), Origin::ConfigFile).unwrap();
        file.top.fill_from(file.defaults);
        file.top.settings
    }

    #[test]
    fn a_command_line_is_quoted_and_has_no_secret() {
        let settings =
            from_yaml("client_secret: s\nwarehouse_id: 0123e4\nloop: yes\nrestamp: it's\nchecks: p99<1s");
        let expected = r"zerobus-feeder --warehouse-id 0123e4 --loop --restamp 'it'\''s' --check 'p99<1s'";
        assert_eq!(settings.to_command_line(), expected);
    }

    /// Text close enough to each grammar to get past its first character.
    fn nearly_valid() -> impl Strategy<Value = String> {
        let amount = r"[-+ ]?([0-9_]{1,20}|[0-9]?\.[0-9]{0,12}|[0-9]e-?[0-9]{1,3}|nan|inf) ?(|k|M|ms|s|h|d|y|%|MB/s|KiB|é)";
        let shapes = [
            amount.to_owned(),
            format!(r"{amount}[:/]{amount}(\.\.{amount})?"),
            format!(r"(ack\.|table\.)?(p99|max|eps|lost|missed) ?[<>=]{{1,2}}{amount}"),
            r"[-+]?[0-9]{4,6}-[01][0-9]-[0-3][0-9]([T ][0-2][0-9]:59:[56]0(\.[0-9]{1,11})?(Z|\+[0-9]4:30)?)?"
                .to_owned(),
            r"(https?://)?[a-c0-9.`@:/?=\[\] ~]{1,16}".to_owned(),
            r"[${}a]{1,8}".to_owned(),
            r"\PC{1,8}|null|true|auto|max".to_owned(),
        ];
        proptest::strategy::Union::new(shapes.map(|shape| proptest::string::string_regex(&shape).unwrap()))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn whatever_a_setting_accepts_survives_being_saved(text in nearly_valid()) {
            let mut settings = Settings::default();
            for &key in Key::ALL {
                let _ = settings.set(key, &text);
            }
            let saved = settings.to_yaml().unwrap();
            prop_assert_eq!(from_yaml(&saved).listing(), settings.listing());
        }
    }
}
