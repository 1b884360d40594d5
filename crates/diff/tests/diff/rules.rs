use driftless_diff::rules::{self, Example, Scope};
use driftless_diff::{Finding, Severity};
use serde_json::{Value, json};

use crate::{diff_lists, taking, tool};

fn from_example(example: &Example, new: &str) -> Vec<Finding> {
    let [old, new] = [example.old, new].map(|side| {
        let side: Value = serde_json::from_str(side).unwrap();
        match example.scope {
            Scope::Tools => side,
            Scope::Input => json!([tool(&side)]),
            Scope::Parameter => json!([tool(&taking(&side))]),
        }
    });
    diff_lists(&old, &new)
}

#[test]
fn each_rule_fires_alone_on_its_example() {
    for rule in rules::DIFF {
        let example = rule.example.as_ref().expect(rule.id);
        let findings = from_example(example, example.fires);
        assert_eq!(findings.iter().map(|finding| &finding.rule).collect::<Vec<_>>(), [rule.id], "{findings:?}");
        assert_eq!(findings[0].witness.is_some(), rule.severity == Severity::Breaking, "{}", rule.id);
    }
}

#[test]
fn no_rule_fires_on_its_counterexample() {
    for rule in rules::DIFF {
        let example = rule.example.as_ref().expect(rule.id);
        let findings = from_example(example, example.passes);
        let is_harmless = |finding: &Finding| finding.rule != rule.id && finding.severity == Severity::Info;
        assert!(findings.iter().all(is_harmless), "{}: {findings:?}", rule.id);
    }
}

#[test]
fn every_rule_is_registered_once() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/rules")).unwrap();
    let sources = folder.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
    let defined: usize = sources.map(|source| source.matches(": Rule = Rule {").count()).sum();
    let ids: std::collections::HashSet<_> = rules::all().map(|rule| rule.id).collect();
    assert_eq!((ids.len(), rules::all().count()), (defined, defined));
}
