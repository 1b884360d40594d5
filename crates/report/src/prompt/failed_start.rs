//! The prompt for a server that gave no tool list.

use driftless_contract::text::shortened;
use driftless_contract::{Failure, Reason};
use driftless_score::{Kind, Score};
use serde_json::json;

use super::commands::{BUILD, capture_command, is_command};
use super::quoting::{DATA_NOTICE, label, quoted, quoted_name};

const MAX_OUTPUT_LINES: usize = 40;
const MAX_LINE_CHARS: usize = 300;
const MAX_CAUSE_CHARS: usize = 600;

/// `version` is that of the release, or the time of the visit.
pub fn prompt(score: &Score, version: &str, failure: &Failure) -> String {
    let target = quoted_name(&score.target);
    if failure.likely_limitation().is_some() {
        return format!("Nothing to fix in {target}. driftless could not capture its tools. {}\n", failure.advice());
    }
    let Failure { reason, phase, .. } = failure;
    let (occasion, advice, check) = match score.kind {
        Kind::Package => ("from version", package_advice(failure), package_check()),
        Kind::Hosted if is_command(score) => ("from it at", COMMAND_ADVICE.to_owned(), COMMAND_CHECK.to_owned()),
        Kind::Hosted => ("from it at", hosted_advice(*reason).to_owned(), HOSTED_CHECK.to_owned()),
    };
    format!(
        "# Make this MCP server list its tools\n\n## Context\n\nYou are in the repository of the MCP server {target}. \
         driftless, which checks that servers keep their tool contracts, got no tool list {occasion} {}: `{reason}` in \
         the {phase} phase.\n\n{DATA_NOTICE}\n\n{}\n## Steps\n\n1. Reproduce the failure:\n\n   ```sh\n   {}\n   ```\n\n\
         2. {advice}\n3. Change no tool's name or parameters, and ask me before you change what the server needs in \
         order to start, or who may reach it.\n\n## Verify\n\n{check}\n\n## Report back\n\nThe cause, your change, and \
         the output of the commands.\n",
        label(version),
        record(failure),
        capture_command(score, version),
    )
}

/// The recorded cause, and the end of the error output.
fn record(failure: &Failure) -> String {
    let output: Vec<&str> = failure.stderr.lines().collect();
    let skipped = output.len().saturating_sub(MAX_OUTPUT_LINES);
    let mut text = format!("```json\n{}\n", quoted(&json!({"cause": shortened(&failure.detail, MAX_CAUSE_CHARS)})));
    for line in &output[skipped..] {
        text += &quoted(&json!({"stderr": shortened(line, MAX_LINE_CHARS)}));
        text += "\n";
    }
    text += "```\n";
    if skipped > 0 {
        text +=
            &format!("\nThese are the last {MAX_OUTPUT_LINES} lines. The command of step 1 prints the earlier ones.\n");
    }
    text
}

/// The options that help a user's own scan give no public score, so none is named.
pub fn maintainer_advice(failure: &Failure) -> &'static str {
    match failure.reason {
        _ if failure.likely_limitation().is_some() => failure.advice(),
        Reason::AuthRequired => {
            "Allow the handshake and tools/list without a sign-in, and keep it for calls. Or have your CI report the \
             tools with `driftless publish`."
        }
        Reason::NeedsConfig => {
            "Declare what it asks for in the registry entry, or check settings on the first call instead of at start."
        }
        _ => failure.advice(),
    }
}

fn package_advice(failure: &Failure) -> String {
    format!("{} Packages are run with no network, no settings and read-only files.", maintainer_advice(failure))
}

fn package_check() -> String {
    format!(
        "This must list the tools:\n\n```sh\ndriftless capture --sandbox {BUILD}\n```\n\nIf it does so before you change \
         anything, the fault is in what was published. Look for a file that the package leaves out, or a dependency \
         that it does not declare or bound."
    )
}

const COMMAND_ADVICE: &str = "Find the cause in the error output. Check first that the project is built, and that the command names its entry file.";
const COMMAND_CHECK: &str = "The command of step 1 must list the tools.";

const HOSTED_CHECK: &str = "This must list the tools. Once I have deployed your change, so must the command of step 1.\n\n\
    ```sh\ndriftless capture \"<the URL of your local build>\"\n```";

fn hosted_advice(reason: Reason) -> &'static str {
    match reason {
        Reason::AuthRequired | Reason::NeedsConfig => {
            "It wants credentials. If that is deliberate, stop: there is nothing to fix. Otherwise allow the handshake \
             and tools/list without a sign-in, and keep it for calls."
        }
        Reason::Timeout => "Find what delays the handshake or tools/list, such as a cold start or a buffering proxy.",
        Reason::ProtocolError => reason.advice(),
        _ => {
            "Check that the deployment is up at this address, with its DNS name, certificate and route. If it answers \
             now, the failure was passing: change nothing, and tell me."
        }
    }
}
