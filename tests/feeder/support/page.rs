//! A page of the manual, read as the files to save and the commands to type.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Feeder, Folder, Outcome};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Page {
    pub path: PathBuf,
    pub text: String,
}

impl Page {
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = Path::new(ROOT).join(path);
        Self { text: fs::read_to_string(&path).unwrap(), path }
    }

    /// The Markdown files in a folder of the repository.
    pub fn all_in(folder: &str) -> Vec<Self> {
        let paths = fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|end| end == "md")).map(Self::read).collect()
    }

    /// The text outside the code blocks.
    pub fn prose(&self) -> String {
        self.text.split("```").step_by(2).collect()
    }

    /// The language and the text of each code block.
    pub fn blocks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
    }

    /// Saves each block that begins with a comment such as `# cafe.yaml`. `# cafe.yaml, continued` adds to the file.
    pub fn save_files(&self, folder: &Folder) {
        for (_, text) in self.blocks() {
            match text.lines().next().unwrap_or_default().split(' ').collect::<Vec<_>>()[..] {
                ["#" | "--", name] => folder.write(name, text),
                ["#", name, "continued"] => {
                    let name = name.trim_end_matches(',');
                    folder.write(name, folder.read(name) + text)
                }
                _ => continue,
            };
        }
    }

    /// The feeder's commands in the `sh` blocks.
    pub fn steps(&self) -> Vec<Step> {
        let scripts = self.blocks().filter(|(language, _)| *language == "sh");
        let script = scripts.map(|(_, text)| text.replace("\\\n", "")).collect::<String>();
        let commands = script
            .lines()
            .filter_map(|line| line.strip_prefix("zerobus-feeder ").or(line.strip_prefix("./run.sh ")));
        commands.map(|command| Step(command.split(" #").next().unwrap().trim().to_owned())).collect()
    }
}

/// The arguments of a command. Of the shell's syntax, they may use quotes around a word and a last `> FILE`.
#[derive(Debug)]
pub struct Step(pub String);

impl Step {
    pub fn run(&self, folder: &Folder, adjust: impl FnOnce(Feeder) -> Feeder) -> Outcome {
        let (arguments, saved_as) =
            self.0.split_once(" > ").map_or((&*self.0, None), |(it, to)| (it, Some(to)));
        let parts = arguments.split('\'').zip([false, true].into_iter().cycle());
        let feeder = parts.fold(folder.feeder(""), |feeder, (part, is_quoted)| match is_quoted {
            true => feeder.arg(part),
            false => feeder.flags(part),
        });
        let outcome = adjust(feeder).run();
        if let Some(name) = saved_as {
            folder.write(name, &outcome.stdout);
        }
        outcome
    }
}
