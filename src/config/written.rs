//! Settings written out again: for the log and reports, as YAML and as a command line. Never the secret.

use serde_yaml::{Mapping, Value};

use super::declare::Arity;
use super::{Key, Settings};

impl Settings {
    /// Each YAML key with its value as text.
    pub fn listing(&self) -> Vec<(String, String)> {
        self.public().map(|(key, texts)| (key.name().to_owned(), texts.join(", "))).collect()
    }

    /// A file that `--config` reads back as these settings.
    pub fn to_yaml(&self) -> anyhow::Result<String> {
        let entry = |(key, texts): (Key, Vec<String>)| {
            let value = match key.declaration().arity {
                Arity::Switch => Value::from(true),
                Arity::One => plain(texts.concat()),
                Arity::Many => Value::from(texts),
            };
            (Value::from(key.name()), value)
        };
        Ok(serde_yaml::to_string(&self.public().map(entry).collect::<Mapping>())?)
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

/// A whole number without the quotes that it would get as text.
fn plain(text: String) -> Value {
    text.parse::<u64>().ok().filter(|number| number.to_string() == text).map_or(text.into(), Value::from)
}

fn shell_word(text: String) -> String {
    if text.chars().all(|character| character.is_alphanumeric() || "_-./:,=@+".contains(character)) {
        text
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
