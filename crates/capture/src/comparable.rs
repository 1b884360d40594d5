//! Only releases that are run in the same way are compared.

use driftless_contract::text::safe_excerpt;

use crate::server::Kind;
use crate::{CaptureError, Recipe, Server};

/// Gives two releases one way of starting, or says how they differ. `lacks_tools` is whether the newer lists fewer.
pub async fn make_comparable<'e>(
    old: &mut Server<'e>,
    new: &mut Server<'e>,
    lacks_tools: bool,
) -> Result<Option<String>, CaptureError> {
    // Tools may be registered only when a download has worked, which it cannot in the sandbox.
    let newly_failed = new.failed_scripts().iter().find(|name| !old.failed_scripts().contains(name));
    if lacks_tools && let Some(name) = newly_failed {
        return Ok(Some(format!("there the install script of {} fails offline", safe_excerpt(name, 100))));
    }
    let Some(old_recipe) = old.recipe().cloned() else { return Ok(None) };
    let Some(new_recipe) = new.recipe().cloned() else { return Ok(None) };
    // An executable that was renamed is still the server. One that both have must be the one compared.
    let shares_an_executable = old.has_executable(&new_recipe) || new.has_executable(&old_recipe);
    let is_same_server = old_recipe.executable == new_recipe.executable || !shares_an_executable;
    if is_same_server && old_recipe.args == new_recipe.args && old_recipe.env == new_recipe.env {
        return Ok(None);
    }
    for (server, recipe) in [(old, new_recipe), (new, old_recipe)] {
        if shares_an_executable && !server.has_executable(&recipe) {
            continue;
        }
        let alike = server.launched_like(&recipe);
        if alike.connect().await?.is_ok() {
            *server = alike;
            return Ok(None);
        }
    }
    Ok(Some("no one command line starts both".into()))
}

impl Server<'_> {
    fn failed_scripts(&self) -> &[String] {
        self.installed().map_or(&[], |installed| &installed.failed_scripts)
    }

    fn has_executable(&self, recipe: &Recipe) -> bool {
        let Some(installed) = self.installed() else { return false };
        installed.contents.executables.iter().any(|executable| executable.name == recipe.executable)
    }

    /// The same release, started as another was.
    fn launched_like(&self, other: &Recipe) -> Self {
        let mut server = self.clone();
        if let Kind::Release(_, recipe) = &mut server.kind {
            recipe.args = other.args.clone();
            recipe.env = other.env.clone();
            if self.has_executable(other) {
                recipe.executable = other.executable.clone();
            }
        }
        server
    }
}
