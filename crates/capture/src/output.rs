//! Makes what a process printed fit to read and to store.

use driftless_contract::text::safe_excerpt;
use driftless_contract::{Failure, Reason};

use crate::Secrets;

const MAX_LINES_SHOWN: usize = 12;

/// Without colours, blank lines and the frames of stack traces.
pub(crate) fn meaningful_lines(output: &str) -> Vec<String> {
    let plain = strip_ansi_escapes::strip_str(output.replace('\t', "  "));
    let is_frame = |line: &str| {
        let text = line.trim();
        (line.starts_with(' ') && (text.starts_with("at ") || text.starts_with("File \"")))
            || text.chars().all(|c| !c.is_alphanumeric())
    };
    plain.lines().filter(|line| !is_frame(line)).map(|line| line.trim_end().to_owned()).collect()
}

/// Secrets are removed before anything is cut, or half of one could remain.
pub(crate) fn cleaned(failure: Failure, secrets: &Secrets) -> Failure {
    // These sentences are ours, and an argument that happens to be one of their words gives nothing away.
    let is_ours = matches!(failure.reason, Reason::LimitExceeded | Reason::Timeout);
    let detail = if is_ours { failure.detail.clone() } else { secrets.scrub(&failure.detail) };
    let lines = meaningful_lines(&secrets.scrub(&failure.stderr));
    let skipped = lines.len().saturating_sub(MAX_LINES_SHOWN);
    let tail: Vec<String> = lines[skipped..].iter().map(|line| safe_excerpt(&secrets.scrub(line), 240)).collect();
    Failure { detail: safe_excerpt(&detail, 400), stderr: tail.join("\n"), ..failure }
}
