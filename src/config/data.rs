//! Resolves which rows are sent.

use std::path::PathBuf;

use super::{Draft, Key};
use crate::files::{self, STDIO};
use crate::problems::Problems;
use crate::schema::{self, Schema, TimeUnit};
use crate::transport::Carries;

#[derive(Clone, Debug)]
pub struct Data {
    /// `None` when it is to be read from the target table, and with OTLP, whose tables are fixed.
    pub schema: Option<Schema>,
    pub seed: u64,
    /// Files to replay in place of generated rows.
    pub input: Option<Input>,
}

#[derive(Clone, Debug)]
pub struct Input {
    /// At least one. `-` is stdin.
    pub paths: Vec<PathBuf>,
    pub looped: bool,
    pub restamp: Vec<String>,
    pub time_unit: Option<TimeUnit>,
}

impl Input {
    pub fn reads_stdin(&self) -> bool {
        self.paths.iter().any(|path| path == STDIO)
    }

    /// Whether a read may have to wait for another program, as with a pipe.
    pub fn may_block(&self) -> bool {
        self.paths.iter().any(|path| !files::input_metadata(path).is_ok_and(|file| file.is_file()))
    }

    /// The columns that get the time at which a row is sent.
    pub fn restamped(&self) -> &[String] {
        &self.restamp
    }
}

impl Draft {
    pub(super) fn data(&self, problems: &mut Problems) -> Data {
        let settings = &self.settings;
        let is_otlp = settings.transport_kind().carries == Carries::Telemetry;
        if is_otlp && settings.has(Key::InputFile) {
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
        let paths = Some(settings.input_file.clone()).filter(|paths| !paths.is_empty())?;
        let (stdin, files): (Vec<_>, Vec<_>) = paths.iter().partition(|path| *path == STDIO);
        for path in files {
            problems
                .note(path.metadata().map_err(|error| format!("cannot read {}: {error}", path.display())));
        }
        if stdin.len() > 1 {
            problems.push(format!("{} has - twice: stdin cannot be read twice", Key::InputFile));
        } else if settings.r#loop && !stdin.is_empty() {
            problems.push(format!("{} needs a file: stdin cannot be read twice", Key::Loop));
        }
        Some(Input {
            paths,
            looped: settings.r#loop,
            restamp: settings.restamp.clone(),
            time_unit: settings.time_unit,
        })
    }
}
