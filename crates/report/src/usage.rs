//! What a change does to a team's recorded calls, in a sentence.

use driftless_contract::text::{counted, safe_excerpt};
use driftless_diff::usage::{Breakage, UsageVerdict};

use crate::call::with_commas;

const MAX_BREAKAGES: usize = 5;

/// Such as "2.0.0 breaks 14 tools, and none of your 2,310 calls."
pub(crate) fn usage_sentence(subject: &str, verdict: &UsageVerdict) -> String {
    let UsageVerdict { calls, broken_tools, broken_calls, undecided_calls, breakages } = verdict;
    let yours = format!("your {} recorded call{}", with_commas(*calls), if *calls == 1 { "" } else { "s" });
    let tools = if *broken_tools == 0 { "no tool".to_owned() } else { counted(*broken_tools, "tool") };
    let undecided = with_commas(*undecided_calls);
    match (broken_calls, undecided_calls) {
        (0, 0) => format!("{subject} breaks {tools}, and none of {yours}."),
        (0, _) if undecided_calls == calls => {
            format!("{subject} breaks {tools}. Could not tell for {undecided} of {yours}.")
        }
        (0, _) => format!("{subject} breaks {tools}. Could not tell for {undecided} of {yours}; the others work."),
        (_, 0) => {
            format!("{subject} breaks {tools}, and {} of {yours}{}.", with_commas(*broken_calls), causes(breakages))
        }
        _ => format!(
            "{subject} breaks {tools}, and at least {} of {yours}{}. Could not tell for {undecided} more.",
            with_commas(*broken_calls),
            causes(breakages)
        ),
    }
}

fn causes(breakages: &[Breakage]) -> String {
    let quoted = |name: &String| format!("`{}`", safe_excerpt(name, 80));
    let cause = |Breakage { tool, parameters, .. }: &Breakage| match parameters.len() {
        0 => quoted(tool),
        _ => format!("{} with {}", quoted(tool), Vec::from_iter(parameters.iter().take(3).map(quoted)).join(" and ")),
    };
    if let [only] = breakages {
        return format!(", all {}", cause(only));
    }
    let mut largest_first = Vec::from_iter(breakages);
    largest_first.sort_by_key(|breakage| std::cmp::Reverse(breakage.calls));
    let shown =
        largest_first.iter().take(MAX_BREAKAGES).map(|one| format!("{} {}", with_commas(one.calls), cause(one)));
    let rest = (breakages.len() > MAX_BREAKAGES).then(|| "and others".to_owned());
    format!(": {}", Vec::from_iter(shown.chain(rest)).join(", "))
}
