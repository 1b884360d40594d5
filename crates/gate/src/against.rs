//! Holds a maintainer's own server to a published one, with no lock.

use driftless_capture::redacted_target;
use driftless_contract::Target;
use driftless_report::check::{CheckReport, ServerReport};
use driftless_scan::resolve::{Resolved, Resolver};
use driftless_scan::{ProgressDisplay, ScanError};

use crate::{Approver, Gate, GateError, LaunchRecipe, Locked};

impl<'e> Gate<'e> {
    pub async fn check_against(
        &mut self,
        resolver: &Resolver<'e>,
        own: &Target,
        published: &Target,
        approver: &impl Approver,
        display: &dyn ProgressDisplay,
    ) -> Result<CheckReport, GateError> {
        // The calls go to the project's own code, which the user has just asked to run.
        if matches!(own, Target::Command(_)) {
            self.settings.is_trusted = true;
        }
        self.seek_approval_of_settings(approver).await?;
        let Some(Resolved::Server(resolved)) = Resolved::of(own) else {
            return Err(GateError::Input("--server takes \"cmd:COMMAND LINE\" or a URL".into()));
        };
        let recipe = LaunchRecipe::new(resolver.server(&resolved)?, matches!(own, Target::Hosted(_)));

        let captured = resolver.observe(published, display).await?;
        if let Some(failure) = &captured.observed.failure {
            let message = format!("{} gave no tool list: {failure}", redacted_target(published));
            return Err(ScanError::NoToolList(message).into());
        }
        let list = captured.tool_list();
        let locked = Locked {
            name: settings_name(published).to_owned(),
            unsteady: list.could_not_tell,
            server_version: captured.observed.server_version,
            // Both sides must lose the same words to redaction.
            contract: recipe.visible(&list.contract),
            ..Locked::default()
        };

        let action = format!("against {}", list.version.as_deref().unwrap_or("the published server"));
        let mut report = ServerReport { action, ..ServerReport::named(&locked.name) };
        if let Some(server) = self.connector.connect(recipe, &mut report).await
            && let Some(server) = self.check_connected(server, &locked, &mut report).await
        {
            server.close().await;
        }
        Ok(report.into())
    }
}

/// What the server is called in the settings.
fn settings_name(published: &Target) -> &str {
    match published {
        Target::Package { package, .. } => package.short_name(),
        _ => "server",
    }
}
