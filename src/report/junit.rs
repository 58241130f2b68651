//! JUnit XML for a CI server: a test case for each demand on the run.

use maud::{PreEscaped, html};

use super::Document;
use crate::text::printable;

pub(super) fn render(document: &Document) -> String {
    let findings = document.findings();
    let failures = findings.iter().filter(|finding| !finding.passed()).count();
    let seconds: f64 =
        document.runs().iter().map(|run| run.seconds.setup + run.seconds.send + run.seconds.drain).sum();
    let time = format!("{seconds:.3}");
    let started_at = document.runs().first().and_then(|run| run.started_at);
    let timestamp = started_at.map(|instant| instant.format("%Y-%m-%dT%H:%M:%S").to_string());
    let title = document.title();
    let xml = html! {
        (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
        testsuites name="zerobus-feeder" tests=(findings.len()) failures=(failures) errors="0" time=(time) {
            testsuite name=(title) tests=(findings.len()) failures=(failures) errors="0" time=(time) timestamp=[timestamp] {
                @for finding in &findings {
                    @let measured = printable(&finding.measured);
                    "\n"
                    testcase classname=(title) name=(printable(&finding.name)) time="0" {
                        @if !finding.passed() { failure message=(measured) type="check" { (measured) } }
                        @if finding.skipped { skipped message=(measured) {} }
                        system-out { (measured) }
                    }
                }
                "\n"
                system-out { (document.to_string()) }
            }
        }
        "\n"
    };
    // The two characters that are printable and yet not allowed in XML.
    xml.into_string().replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
