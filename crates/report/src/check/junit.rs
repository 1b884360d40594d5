//! JUnit XML: one test case for each server.

use super::text::unstyled;
use super::{CheckReport, Level, ServerReport};

impl CheckReport {
    pub fn junit(&self) -> String {
        let cases = self.with_own_problems();
        let count = |level| cases.iter().filter(|case| case.level() == level).count();
        let (tests, failures, errors) = (cases.len(), count(Level::Failure), count(Level::Unknown));
        let head = format!(r#"name="driftless" tests="{tests}" failures="{failures}" errors="{errors}""#);
        let cases: String = cases.iter().map(case).collect();
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {head}>\n  <testsuite {head}>\n{cases}  \
             </testsuite>\n</testsuites>\n"
        )
    }
}

fn case(server: &ServerReport) -> String {
    let (details, outcome) = (escaped(&unstyled(&server.details(0))), escaped(server.outcome()));
    let body = match server.level() {
        Level::Failure => format!(r#"<failure type="{outcome}" message="{outcome}">{details}</failure>"#),
        Level::Unknown => format!(r#"<error type="{outcome}" message="{outcome}">{details}</error>"#),
        _ => format!("<system-out>{details}</system-out>"),
    };
    let (name, seconds) = (escaped(&server.shown_name()), server.latency_ms.unwrap_or(0) as f64 / 1000.0);
    format!("    <testcase classname=\"driftless\" name=\"{name}\" time=\"{seconds:.3}\">{body}</testcase>\n")
}

fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
