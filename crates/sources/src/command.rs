//! Runs one of the user's own tools, to learn its configuration.

use std::process::Stdio;

use tokio::process::Command;

use crate::SourceError;

pub(crate) async fn stdout_of(tool: &'static str, command: &mut Command) -> Result<String, SourceError> {
    let failed = |cause: String| SourceError::Configuration { tool, cause };
    let output = command.stdin(Stdio::null()).kill_on_drop(true).output().await;
    let output = output.map_err(|error| failed(format!("{tool} does not run ({error})")))?;
    if !output.status.success() {
        return Err(failed(format!("{tool} ended with {}", output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
