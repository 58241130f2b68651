//! The README and the docs, held to the binary.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Folder, each};

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files =
        [root.to_owned(), root.join("docs")].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    files
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "md"))
        .collect()
}

/// The arguments of each command on the page that needs neither a workspace nor a file of the reader's.
fn offline_commands(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let lines = text.split("```sh\n").skip(1).flat_map(|block| block.split("```").next().unwrap().lines());
    let commands =
        lines.filter_map(|line| line.strip_prefix("zerobus-feeder ").or(line.strip_prefix("./run.sh ")));
    let is_offline = |command: &&str| {
        ["--local", "generate ", "schema --transport", "report run.json"]
            .iter()
            .any(|sign| command.contains(sign))
    };
    commands.filter(is_offline).map(|command| command.split(" #").next().unwrap().replace('\'', "")).collect()
}

#[test]
fn the_offline_commands_of_every_page_run() {
    let pages: Vec<_> =
        pages().iter().map(|page| offline_commands(page)).filter(|found| !found.is_empty()).collect();
    assert!(pages.iter().map(Vec::len).sum::<usize>() >= 10);
    each(pages, |commands| {
        let folder = Folder::new();
        for command in commands {
            // Each feed is kept short, and a slow machine may fail a check on speed, which is status 3.
            let count =
                if command.contains("--local") && !command.contains("--warmup") { "--count 20" } else { "" };
            let history = if command.contains("--local --preset retail") { "--backfill 1m" } else { "" };
            let run = folder.feeder(&format!("{command} {count} {history}")).run();
            let may_fail_check =
                command.contains("--check") || command.contains("--stage") || command.starts_with("report");
            assert!(
                run.status == Some(0) || (may_fail_check && run.status == Some(3)),
                "{command}\n{}",
                run.output()
            );
        }
    });
}

#[test]
fn every_link_between_pages_leads_to_a_file() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.is_empty() && !target.contains("://")) {
            assert!(page.with_file_name(target).exists(), "{} links to {target}", page.display());
        }
    }
}
