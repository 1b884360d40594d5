//! Holds a maintainer's own server to a published one or a saved capture, with no lock.

use driftless_capture::redacted_target;
use driftless_contract::{Target, ToolListFile, difference};
use driftless_report::check::{CheckReport, ServerReport};
use driftless_scan::resolve::{Resolved, Resolver};
use driftless_scan::{ProgressDisplay, ScanError};

use crate::{Approver, Gate, GateError, LaunchRecipe, Locked};

/// What a maintainer's server is held to.
pub enum Baseline {
    Published(Target),
    Saved(Box<ToolListFile>),
}

impl<'e> Gate<'e> {
    pub async fn check_against(
        &mut self,
        resolver: &Resolver<'e>,
        own: &Target,
        baseline: Baseline,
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

        let (list, server_version, unversioned) = match baseline {
            Baseline::Published(published) => {
                let captured = resolver.observe_plainly(&published, display).await?;
                if let Some(failure) = &captured.observed.failure {
                    let message = format!("{} gave no tool list: {failure}", redacted_target(&published));
                    return Err(ScanError::NoToolList(message).into());
                }
                (captured.tool_list(), captured.observed.server_version, "the published server")
            }
            Baseline::Saved(list) if difference(list.conditions.as_ref(), None).is_some() => {
                let why = "the saved capture has tools that its server does not list by itself; save one of your build";
                return Err(ScanError::NoToolList(why.into()).into());
            }
            Baseline::Saved(list) => (*list, None, "the saved capture"),
        };
        let locked = Locked {
            name: settings_name(&list),
            unsteady: list.could_not_tell,
            server_version,
            // Both sides must lose the same words to redaction.
            contract: recipe.view().visible(&list.contract),
            surface: recipe.server.secrets.scrub_surface(&list.surface),
            ..Locked::default()
        };

        let action = format!("against {}", list.version.as_deref().unwrap_or(unversioned));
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
fn settings_name(list: &ToolListFile) -> String {
    match list.target.as_deref().map(str::parse) {
        Some(Ok(Target::Package { package, .. })) => package.short_name().to_owned(),
        _ => "server".to_owned(),
    }
}
