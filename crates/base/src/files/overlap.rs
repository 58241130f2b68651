//! Finds the outputs of a command that would overwrite one of its inputs, or each other.

use std::path::{Component, Path, PathBuf};

use super::{STDIO, listing};
use crate::problems::Problems;

/// The system's own limit on a chain of symbolic links is about this.
const MAX_LINKS: usize = 40;

/// A file, and what the user knows it as: `--log-file`, or `the --config file`.
#[derive(Clone, Debug)]
pub struct NamedFile {
    role: &'static str,
    path: PathBuf,
    /// The role of an input that this output is meant to replace.
    replaces: Option<&'static str>,
}

impl NamedFile {
    pub fn new(role: &'static str, path: impl Into<PathBuf>) -> Self {
        Self { role, path: path.into(), replaces: None }
    }

    pub fn replacing(self, role: &'static str) -> Self {
        Self { replaces: Some(role), ..self }
    }
}

/// Refuses each output that is also an input or an output of another kind, under any name or link.
pub fn check_outputs(outputs: &[NamedFile], inputs: &[NamedFile]) -> Result<(), Problems> {
    let identify = |file: &NamedFile| Some((file.role, Identity::of(&file.path)?));
    let files = |input: &NamedFile| {
        let paths = listing::list(&input.path).unwrap_or_else(|_| vec![input.path.clone()]);
        Vec::from_iter(paths.into_iter().filter_map(|path| identify(&NamedFile::new(input.role, path))))
    };
    let inputs: Vec<_> = inputs.iter().flat_map(files).collect();
    let (mut earlier_outputs, mut problems) = (Vec::new(), Problems::default());
    for output in outputs.iter().filter(|output| output.path != Path::new(STDIO)) {
        let Some((role, identity)) = identify(output) else { continue };
        let mut refuse = |verb, other| {
            let path = output.path.display();
            problems.push(format!(
                "{role} {path}: this command also {verb} that file, as {other}; choose another name"
            ));
        };
        let mut kept = inputs.iter().filter(|(role, _)| output.replaces != Some(*role));
        if let Some((input, _)) = kept.find(|(_, input)| *input == identity) {
            refuse("reads", *input);
        } else if let Some((other, _)) =
            earlier_outputs.iter().find(|(other, file)| *other != role && *file == identity)
        {
            refuse("writes", *other);
        }
        earlier_outputs.push((role, identity));
    }
    problems.or(())
}

/// What two names of one file have in common.
#[derive(PartialEq)]
enum Identity {
    #[cfg(unix)]
    Inode { device: u64, number: u64 },
    /// Where the file is, or would be created.
    Location(PathBuf),
}

impl Identity {
    /// `None` for what may be both read and written, such as a terminal or /dev/null.
    #[cfg(unix)]
    fn of(path: &Path) -> Option<Self> {
        use std::os::unix::fs::{FileTypeExt, MetadataExt};
        let Ok(file) = super::input_metadata(path) else { return Self::location(path) };
        let can_be_overwritten = file.is_file() || file.file_type().is_fifo();
        can_be_overwritten.then(|| Self::Inode { device: file.dev(), number: file.ino() })
    }

    #[cfg(not(unix))]
    fn of(path: &Path) -> Option<Self> {
        path.canonicalize().ok().map(Self::Location).or_else(|| Self::location(path))
    }

    fn location(path: &Path) -> Option<Self> {
        let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        let target = std::iter::successors(std::path::absolute(path).ok(), follow).take(MAX_LINKS).last()?;
        // Missing folders may yet be created, and `new/../name` is then `name`.
        let mut place = PathBuf::new();
        for part in target.components() {
            if part == Component::ParentDir {
                place.pop();
            } else {
                place.push(part);
                place = place.canonicalize().unwrap_or(place);
            }
        }
        if place.exists() { Self::of(&place) } else { Some(Self::Location(place)) }
    }
}
