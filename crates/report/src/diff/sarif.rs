//! Findings as SARIF 2.1.0, for code scanning.

use driftless_contract::Hash;
use driftless_diff::{Finding, Rule, Severity, rules};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::DiffReport;
use super::text::{bounded, call};

const ESCAPED_IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

impl DiffReport {
    pub fn sarif(&self) -> Value {
        let suppressed = self.ignored.iter().map(|finding| {
            let mut result = self.result(finding);
            result["suppressions"] = json!([{"kind": "external"}]);
            result
        });
        let results: Vec<Value> = self.findings.iter().map(|finding| self.result(finding)).chain(suppressed).collect();
        let rules: Vec<Value> = rules::ALL.iter().map(|rule| descriptor(rule)).collect();
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {"driver": {"name": "driftless", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
                "results": results,
                "properties": {"notice": self.notice},
            }],
        })
    }

    fn result(&self, finding: &Finding) -> Value {
        let Finding { rule, tool, path, .. } = finding;
        let subject = bounded(format!("{tool} {path}").trim(), 240);
        let witness = finding.witness.as_ref().map(|witness| format!("\nFailing call: {}", call(witness)));
        // In a SARIF message, brackets make a link and braces a placeholder.
        let text = format!("{subject}: {}{}", finding.message, witness.unwrap_or_default());
        let text =
            text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}");
        // Code scanning drops a result that has no file, so a target's name stands in for one.
        let (file, line) = self.source.as_ref().map_or((&self.new, 1), |source| (&source.path, source.line_of(tool)));
        let uri = utf8_percent_encode(file, ESCAPED_IN_A_PATH).to_string();
        let fingerprint = Hash::of_bytes(json!([rule, tool, path]).to_string().as_bytes());
        json!({
            "ruleId": rule,
            "level": level(finding.severity),
            "message": {"text": text},
            "locations": [{
                "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}},
                "logicalLocations": [{"name": tool, "fullyQualifiedName": format!("{tool}{path}"), "kind": "function"}],
            }],
            "partialFingerprints": {"ruleToolPath/v1": fingerprint},
            "properties": {"severity": finding.severity, "witness": finding.witness},
        })
    }
}

fn descriptor(rule: &Rule) -> Value {
    json!({
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "help": {"text": rule.advice},
        "defaultConfiguration": {"level": level(rule.severity)},
    })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Breaking => "error",
        Severity::Unknown | Severity::Warning => "warning",
        Severity::Info => "note",
    }
}
