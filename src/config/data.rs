//! Resolves which rows are sent.

use std::path::PathBuf;

use super::{Draft, Key};
use crate::problems::Problems;
use crate::schema::{self, Schema, TimeUnit};
use crate::transport::TransportKind;

#[derive(Clone, Debug)]
pub struct Data {
    /// `None` when it is to be read from the target table, and with OTLP, whose tables are fixed.
    pub schema: Option<Schema>,
    pub seed: u64,
    /// A file to replay in place of generated rows.
    pub input: Option<Input>,
}

#[derive(Clone, Debug)]
pub struct Input {
    /// `-` is stdin.
    pub path: PathBuf,
    pub looped: bool,
    pub restamp: Option<String>,
    pub time_unit: Option<TimeUnit>,
}

impl Input {
    pub fn reads_stdin(&self) -> bool {
        self.path.as_os_str() == "-"
    }

    /// The columns that get the time at which a row is sent.
    pub fn restamped(&self) -> &[String] {
        self.restamp.as_slice()
    }
}

impl Draft {
    pub(super) fn data(&self, problems: &mut Problems) -> Data {
        let settings = &self.settings;
        let is_otlp = settings.transport_kind() == TransportKind::Otlp;
        if is_otlp && settings.input_file.is_some() {
            problems.push(format!("OTLP sends telemetry of its own, and cannot replay {}", Key::InputFile));
        }
        let schema = match (&settings.schema_file, settings.preset) {
            _ if is_otlp => None,
            (Some(path), _) => schema::load(path, settings.table_name.as_ref())
                .map_err(|found| problems.0.extend(found.0))
                .ok(),
            (None, Some(preset)) => Some(preset.schema()),
            (None, None) if settings.local || settings.table_name.is_none() => Some(Schema::sample()),
            (None, None) => None,
        };
        // A short seed is easy to copy from a summary, and passes through any JSON reader whole.
        let seed = settings.seed.unwrap_or_else(|| rand::random::<u32>().into());
        Data { schema, seed, input: self.input(problems) }
    }

    fn input(&self, problems: &mut Problems) -> Option<Input> {
        let settings = &self.settings;
        for key in [Key::Loop, Key::Restamp, Key::TimeUnit] {
            if settings.has(key) && !self.mentions(Key::InputFile) {
                problems.push(format!("{key} needs {}", Key::InputFile));
            }
        }
        let path = settings.input_file.clone()?;
        if path.as_os_str() != "-" {
            problems
                .note(path.metadata().map_err(|error| format!("cannot read {}: {error}", path.display())));
        } else if settings.r#loop {
            problems.push(format!("{} needs a file: stdin cannot be read twice", Key::Loop));
        }
        Some(Input {
            path,
            looped: settings.r#loop,
            restamp: settings.restamp.clone(),
            time_unit: settings.time_unit,
        })
    }
}
