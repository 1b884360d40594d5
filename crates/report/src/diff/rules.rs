//! The rules, for `explain` and for the rule reference.

use driftless_diff::Rule;
use driftless_diff::rules::{self, Scope};
use serde_json::{Value, json};

use super::text::{BOLD, style};

/// One line for each rule.
pub fn rules_text() -> String {
    let width = rules::ALL.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    let line = |rule: &&Rule| {
        let (style, severity) = (style(rule.severity), rule.severity.as_str());
        format!("{BOLD}{:width$}{BOLD:#}  {style}{severity:8}{style:#}  {}\n", rule.id, first_sentence(rule))
    };
    rules::ALL.iter().map(line).collect()
}

pub fn rule_text(rule: &Rule) -> String {
    let (style, severity) = (style(rule.severity), rule.severity.as_str());
    let example: String = example(rule).lines().map(|line| format!("  {line}\n")).collect();
    let Rule { id, summary, advice, .. } = rule;
    let scope = scope(rule);
    format!("{BOLD}{id}{BOLD:#}  {style}{severity}{style:#}\n\n{summary}\n\n{advice}\n\nFor {scope}:\n{example}")
}

pub fn rule_json(rule: &Rule) -> Value {
    let [old, fires, passes] = sides(rule).map(|side| serde_json::from_str::<Value>(side).ok());
    json!({
        "id": rule.id, "severity": rule.severity, "summary": rule.summary, "advice": rule.advice,
        "example": {"of": scope(rule), "old": old, "fires": fires, "passes": passes},
    })
}

/// The whole of `docs/rules.md`.
pub fn rule_reference() -> String {
    let mut page = "# Rules\n\n\
        Every finding of [`driftless diff`](diff.md) names one of these rules. Only `breaking` findings are scored.\n\
        `driftless explain RULE` prints the same text.\n\n\
        This page is generated from `crates/diff/src/rules/` by `UPDATE_DOCS=1 cargo test -p driftless-report`.\n\n\
        | Rule | Severity | Meaning |\n|---|---|---|\n"
        .to_owned();
    for rule in rules::ALL {
        page += &format!("| [`{0}`](#{0}) | {1} | {2} |\n", rule.id, rule.severity.as_str(), first_sentence(rule));
    }
    for rule @ Rule { id, summary, advice, .. } in rules::ALL {
        page +=
            &format!("\n## {id}\n\n{summary}\n\n{advice}\n\nFor {}:\n\n```text\n{}```\n", scope(rule), example(rule));
    }
    page
}

fn first_sentence(rule: &Rule) -> &str {
    rule.summary.split_inclusive(". ").next().unwrap_or_default().trim_end()
}

fn scope(rule: &Rule) -> &'static str {
    match rule.example.scope {
        Scope::Tools => "a tool list",
        Scope::Input => "an input schema",
        Scope::Parameter => "a parameter's schema",
    }
}

fn sides(rule: &Rule) -> [&'static str; 3] {
    [rule.example.old, rule.example.fires, rule.example.passes]
}

fn example(rule: &Rule) -> String {
    let line =
        |(label, json): (&str, &str)| format!("{label:12}{}\n", json.split_whitespace().collect::<Vec<_>>().join(" "));
    ["from", "fires on", "but not on"].into_iter().zip(sides(rule)).map(line).collect()
}
