//! The pages about all servers: the state of the registry, the method and the rules.

use std::sync::Arc;

use askama::Template;
use axum::response::Response;
use driftless_diff::{Rule, Severity, rules};
use driftless_score::{
    CONFIRMING_CAPTURES, FORMULA, MAX_FAILED_VISITS, MIN_CAPTURES, REDUCED_CREDIT, WINDOW_DAYS, day_of,
};
use jiff::civil::Date;
use url::Url;

use super::{Fields, render};
use crate::freshness::FRESH_DAYS;
use crate::http::Call;
use crate::problem::Result;
use crate::show::{Text, grouped};
use crate::stats::{Counts, Stats};

const MAX_BARS: usize = 10;

struct Bar {
    key: String,
    count: String,
    percent: String,
    width: f64,
}

fn percent(count: usize, total: usize) -> String {
    match (count, total) {
        (_, 0) => "–".into(),
        // Rounding must not turn "a few" into "none", or "most" into "all".
        _ => {
            format!("{}%", ((200 * count + total) / (2 * total)).clamp(count.min(1), 99 + usize::from(count == total)))
        }
    }
}

/// The largest first.
fn bars(counts: &Counts, total: usize) -> Vec<Bar> {
    let mut counts: Vec<_> = counts.iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let bar = |(key, count): (&String, &usize)| Bar {
        key: key.clone(),
        count: grouped(*count),
        percent: percent(*count, total),
        width: (1000.0 * *count as f64 / total.max(1) as f64).ceil() / 10.0,
    };
    counts.into_iter().take(MAX_BARS).map(bar).collect()
}

#[derive(Template)]
#[template(path = "registry.html")]
struct RegistryPage {
    stats: Arc<Stats>,
}

impl RegistryPage {
    fn breaks(&self) -> usize {
        self.stats.notices.values().sum()
    }

    fn count_of(&self, status: &str) -> usize {
        self.stats.statuses.get(status).copied().unwrap_or_default()
    }

    fn share(&self, counts: &Counts, key: &str) -> String {
        percent(counts.get(key).copied().unwrap_or_default(), counts.values().sum())
    }

    fn shares(&self, counts: &Counts) -> Vec<Bar> {
        bars(counts, counts.values().sum())
    }

    fn rules(&self) -> Vec<Bar> {
        bars(&self.stats.rules, self.breaks())
    }
}

pub async fn registry(Call { app, .. }: Call, _: Fields) -> Result<Response> {
    render(&RegistryPage { stats: app.stats().await? })
}

#[derive(Template)]
#[template(path = "method.html")]
struct MethodPage {
    disputes: Option<Url>,
    origin: String,
    today: Date,
}

pub async fn method(call: Call, _: Fields) -> Result<Response> {
    render(&MethodPage {
        disputes: call.app.settings.disputes.clone(),
        origin: call.origin(),
        today: day_of(call.app.now()),
    })
}

pub fn disputes_href(call: &Call) -> String {
    call.app.settings.disputes.as_ref().map_or("/method#corrections", Url::as_str).to_owned()
}

#[derive(Template)]
#[template(path = "rules.html")]
struct RulesPage {
    groups: Vec<RuleGroup>,
}

struct RuleGroup {
    title: &'static str,
    meaning: &'static str,
    rules: Vec<&'static Rule>,
}

impl RulesPage {
    fn one_line(&self, json: &str) -> String {
        json.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

pub async fn rules(_: Call, _: Fields) -> Result<Response> {
    let severities = [
        (Severity::Breaking, "Breaking", "A call that was valid is not any more. Only these are scored."),
        (Severity::Unknown, "Could not tell", "Neither safety nor a failing call could be shown. Never scored."),
        (
            Severity::Warning,
            "Warnings",
            "Calls still fit, but what comes back, or what they do, may not. Never scored.",
        ),
        (Severity::Info, "Notes", "Changes that break no call."),
    ];
    let mut groups = Vec::new();
    for (severity, title, meaning) in severities {
        let rules = rules::DIFF.iter().copied().filter(|rule| rule.severity == severity).collect();
        groups.push(RuleGroup { title, meaning, rules });
    }
    for family in rules::families() {
        groups.push(RuleGroup { title: family.title, meaning: family.summary, rules: family.rules.to_vec() });
    }
    render(&RulesPage { groups })
}
