//! The README and the reference pages, held to the binary. The guides have tests of their own.

use crate::support::{Folder, Page, Step, each};

fn reference_pages() -> impl Iterator<Item = Page> {
    [".", "docs"].into_iter().flat_map(Page::all_in)
}

/// Whether it needs neither a workspace nor a file of the reader's.
fn is_offline(Step(command): &Step) -> bool {
    [
        "--local",
        "generate ",
        "schema --transport",
        "schema --preset",
        "schema --schema-file",
        "report run.json",
    ]
    .iter()
    .any(|sign| command.contains(sign))
}

#[test]
fn the_offline_commands_of_every_page_run() {
    let pages = Vec::from_iter(reference_pages().filter(|page| page.steps().iter().any(is_offline)));
    assert!(pages.iter().flat_map(Page::steps).filter(is_offline).count() >= 10);
    each(pages.into_iter().map(|page| page.path), |path| {
        let (page, folder) = (Page::read(path), Folder::new());
        page.save_files(&folder);
        for step @ Step(command) in page.steps().iter().filter(|step| is_offline(step)) {
            // Each feed is kept short, and a slow machine may fail a check on speed, which is status 3.
            let count =
                if command.contains("--local") && !command.contains("--warmup") { "--count 20" } else { "" };
            let history = if command.contains("--local --preset retail") { "--backfill 1m" } else { "" };
            let run = step.run(&folder, |feeder| feeder.flags(count).flags(history));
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
fn the_schemas_and_the_scenario_of_the_manual_give_rows_without_a_warning() {
    for (page, flag) in
        [("schemas", "--schema-file"), ("expressions", "--schema-file"), ("scenarios", "--config")]
    {
        let page = Page::read(format!("docs/{page}.md"));
        let examples =
            Vec::from_iter(page.blocks().filter(|(language, _)| ["json", "yaml"].contains(language)));
        assert!(!examples.is_empty());
        // The blocks of the page on scenarios add up to one file.
        let mut earlier = String::new();
        for (language, text) in examples {
            let (folder, file) = (Folder::new(), format!("example.{language}"));
            folder.write(&file, format!("{earlier}{text}"));
            let run = folder.feeder(&format!("generate --output rows/ {flag} {file}")).run();
            assert!(run.status == Some(0) && !run.stderr.contains("warning"), "{text}\n{}", run.stderr);
            if flag == "--config" {
                earlier += text;
            }
        }
    }
}

/// The anchors that GitHub gives a page's headings.
fn anchors(page: &Page) -> Vec<String> {
    let prose = page.prose().to_lowercase();
    let headings =
        prose.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    let is_dropped = |letter: char| !letter.is_alphanumeric() && !" -_".contains(letter);
    headings.map(|heading| heading.replace(is_dropped, "").replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_to_a_file_and_its_heading() {
    let mut broken = Vec::new();
    for page in reference_pages().chain(Page::all_in("docs/guides")) {
        let prose = page.prose();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            if !target.exists()
                || !(anchor.is_empty() || anchors(&Page::read(target)).iter().any(|it| it == anchor))
            {
                broken.push(format!("{} links to {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_lists_every_page() {
    let index = Page::read("docs/README.md");
    for page in
        ["docs", "docs/guides"].into_iter().flat_map(Page::all_in).filter(|page| page.path != index.path)
    {
        let name = page.path.file_name().unwrap().display();
        assert!(["(", "/"].iter().any(|before| index.text.contains(&format!("{before}{name})"))), "{name}");
    }
}
