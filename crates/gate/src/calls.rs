//! The user's own harmless calls, and what each must return.

use std::time::Duration;

use driftless_capture::Secrets;
use driftless_diff::accepts;
use driftless_report::check::Problem;
use serde_json::{Map, Value};

use crate::live::Live;
use crate::reply::{Answer, Reply, call, excerpt};
use crate::{Call, random_text};

/// Stands for a text that is new on each run, so that an earlier run's write cannot pass for this one's.
const UNIQUE: &str = "{{unique}}";

pub(crate) async fn run(live: &mut Live<'_>, calls: &[Call], patience: Duration) -> Vec<Problem> {
    let mut problems = Vec::new();
    for first in calls {
        let unique = format!("driftless{}", random_text(6));
        let mut written: Option<&Call> = None;
        for step in std::iter::successors(Some(first), |step| step.then.as_deref()) {
            let patience = patience.max(Duration::from_millis(step.within_ms.unwrap_or(0)));
            let reply =
                call(&mut live.connection.session, &step.tool, &filled(&step.arguments, &unique), patience).await;
            let secrets = &live.way.server.secrets;
            let faults = match &reply {
                Reply::Result(answer) => {
                    let mut faults =
                        answer.faults(live.contract.tools().find(|tool| tool.name() == step.tool), secrets);
                    if faults.is_empty() {
                        faults = unmet(step, written, answer, &unique, secrets);
                    }
                    faults
                }
                Reply::Refusal(text) => {
                    vec![("call-failed", format!("it returned an error: {}", excerpt(text, secrets)))]
                }
                Reply::Lost(fault) => vec![("call-failed", excerpt(&fault.to_string(), secrets))],
            };
            let has_failed = faults.iter().any(|(rule, _)| *rule != "too-slow");
            problems
                .extend(faults.into_iter().map(|(rule, message)| Problem::failure(rule, message).of_tool(&step.tool)));
            if matches!(reply, Reply::Lost(_)) {
                return problems;
            } else if has_failed {
                break;
            }
            written = Some(step);
        }
    }
    problems
}

fn filled(members: &Map<String, Value>, unique: &str) -> Value {
    let text = Value::from(members.clone()).to_string().replace(UNIQUE, unique);
    serde_json::from_str(&text).unwrap_or_default()
}

/// `/a/b`, or `a.b` as people also write it.
fn pointed<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    match path.is_empty() || path.starts_with('/') {
        true => value.pointer(path),
        false => value.pointer(&format!("/{}", path.replace('.', "/"))),
    }
}

/// A list's length, that of the first list in an object, or the lines of a text.
fn count(value: &Value) -> Option<usize> {
    match value {
        Value::Array(items) => Some(items.len()),
        Value::Object(members) => members.values().find(|member| member.is_array()).and_then(count),
        Value::String(text) => Some(text.lines().filter(|line| !line.trim().is_empty()).count()),
        _ => None,
    }
}

fn unmet(
    step: &Call,
    written: Option<&Call>,
    answer: &Answer,
    unique: &str,
    secrets: &Secrets,
) -> Vec<(&'static str, String)> {
    let shown = |value: &Value| excerpt(&value.to_string(), secrets);
    let (value, mut faults) = (&answer.value, Vec::new());
    if step.shape.as_ref().is_some_and(|shape| accepts(&shape.clone().into(), value) != Ok(true)) {
        faults.push(("wrong-shape", format!("the result does not have the expected shape: {}", shown(value))));
    }
    if let Some(least) = step.min_results {
        let found = pointed(value, step.results_at.as_deref().unwrap_or("")).and_then(count);
        if found.unwrap_or(0) < least {
            let found = found.map_or("no list".to_owned(), |count| count.to_string());
            faults.push(("too-few-results", format!("expected at least {least} results, and found {found}")));
        }
    }
    for (path, wanted) in filled(&step.equals, unique).as_object().into_iter().flatten() {
        let found = pointed(value, path);
        if found.map(driftless_contract::canonical_json) != Some(driftless_contract::canonical_json(wanted)) {
            let found = found.map_or("missing".to_owned(), shown);
            faults.push(("wrong-value", format!("`{path}` should be {}, and is {found}", shown(wanted))));
        }
    }
    let lacks = |wanted: &str| ("wrong-value", format!("the result lacks {}: {}", shown(&wanted.into()), shown(value)));
    let wanted = step.contains.as_deref();
    faults.extend(wanted.filter(|wanted| !answer.contains(&wanted.replace(UNIQUE, unique))).map(lacks));
    // With nothing else asked of it, a read must show the unique text that was written. Lines of prose are no proof.
    let is_counted = step.min_results.is_some() && !value.is_string();
    let expects_more = is_counted || wanted.is_some() || !step.equals.is_empty() || step.shape.is_some();
    if !expects_more && written.is_some_and(has_unique) && !shows(step, answer, unique) {
        faults.push(lacks(UNIQUE));
    }
    if let Some(write) = written {
        let unseen =
            |(_, message)| ("write-not-seen", format!("after `{}` said that it had written, {message}", write.tool));
        faults = faults.into_iter().map(unseen).collect();
    }
    if let Some(budget) = step.within_ms.filter(|budget| answer.took.as_millis() > u128::from(*budget)) {
        faults.push(("too-slow", format!("it took {} ms, over its budget of {budget} ms", answer.took.as_millis())));
    }
    faults
}

fn has_unique(call: &Call) -> bool {
    Value::from(call.arguments.clone()).to_string().contains(UNIQUE)
}

/// A search may repeat its query beside its results, so there only the lists count.
fn shows(read: &Call, answer: &Answer, unique: &str) -> bool {
    let members = answer.value.as_object().into_iter().flat_map(Map::values);
    let lists: Vec<&Value> = members.filter(|member| member.is_array() && has_unique(read)).collect();
    if lists.is_empty() { answer.contains(unique) } else { lists.iter().any(|list| list.to_string().contains(unique)) }
}
