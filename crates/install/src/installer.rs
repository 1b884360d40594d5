//! Tries the ways to install a release, from the most faithful date to the most forgiving.

use std::sync::Arc;
use std::time::Duration;

use driftless_contract::text::safe_excerpt;
use driftless_contract::{Failure, Limitation, Package, ScriptOutcome};
use driftless_sandbox::{Limits, Sandbox};
use driftless_sources::{Indexes, Release};
use regex::Regex;

use crate::attempt::InstallAttempt;
use crate::error::{AttemptError, is_unresolved};
use crate::request::UNDATED_NOTE;
use crate::runtimes::Wanted;
use crate::{Cache, InstallError, Installed, Language, Request, Runtime, Runtimes, Unavailable, npm, python};

pub struct Installer {
    pub sandbox: Sandbox,
    pub indexes: Arc<Indexes>,
    pub cache: Cache,
    pub runtimes: Runtimes,
    /// For each Fetch and each Build.
    pub limits: Limits,
}

impl Installer {
    pub const LIMITS: Limits =
        Limits { memory: 2 << 30, processes: 128, disk: 4 << 30, time: Duration::from_secs(600) };

    pub async fn install(&self, request: Request<'_>) -> Result<Result<Installed, Failure>, InstallError> {
        let language = Language::of(request.package.ecosystem());
        let language = language.ok_or_else(|| InstallError::Installer("it is no npm or PyPI package".into()))?;
        let range = request.release.requires_runtime.as_deref();
        let (runtime, runtime_warning) = self.choose_runtime(language, range, request.runtime_line).await?;
        let index = self.indexes.address(request.package).await?;
        let cache = self.cache.open_package(request.package, &index).await?;
        let attempt = InstallAttempt {
            sandbox: &self.sandbox,
            indexes: &self.indexes,
            runtimes: &self.runtimes,
            limits: self.limits,
            request,
            runtime,
            cache,
        };
        match AttemptError::split(install_with_fallbacks(attempt).await)? {
            Ok(mut installed) => {
                installed.notes.extend(runtime_warning);
                Ok(Ok(installed))
            }
            Err(mut failure) => {
                if let Some(warning) = runtime_warning {
                    failure.detail = format!("{}; {warning}", failure.detail);
                    failure.limitation = Some(Limitation::Runtime);
                }
                if python_range_asked_for(&failure).is_some() {
                    failure.limitation = Some(Limitation::Runtime);
                }
                Ok(Err(failure))
            }
        }
    }

    /// What goes wrong here is reported by the install.
    pub async fn provide_runtime(&self, request: Request<'_>) {
        let Some(language) = Language::of(request.package.ecosystem()) else { return };
        let range = request.release.requires_runtime.as_deref();
        let _ = self.choose_runtime(language, range, request.runtime_line).await;
    }

    /// One that fits, of the line asked for or else of any. Failing that, the machine's newest, with a warning.
    pub(crate) async fn choose_runtime(
        &self,
        language: Language,
        range: Option<&str>,
        line: Option<&str>,
    ) -> Result<(Runtime, Option<String>), InstallError> {
        let wanted = Wanted::new(language, range);
        if line.is_some()
            && let Ok(runtime) = self.runtimes.find(&Wanted { line, ..wanted.clone() }).await
        {
            return Ok((runtime, None));
        }
        let cause = match self.runtimes.find(&wanted).await {
            Ok(runtime) => return Ok((runtime, None)),
            Err(cause) => cause,
        };
        let newest = self.runtimes.newest_installed(language).await.ok_or(InstallError::Missing(language.name()))?;
        let asked = format!("{} {}", language.name(), safe_excerpt(range.unwrap_or_default(), 60));
        let warning = format!("it asks for {asked}, which is not installed, so {newest} was used ({cause})");
        Ok((newest.clone(), Some(warning)))
    }

    /// A later line than this runtime's that the release allows. It is ready for use when this returns.
    pub async fn newer_line(&self, runtime: &Runtime, release: &Release) -> Result<String, Unavailable> {
        let allowed = Wanted::new(runtime.language, release.requires_runtime.as_deref());
        let newer = self.runtimes.find(&Wanted { newer_than: Some(runtime.version), ..allowed }).await?;
        Ok(newer.line())
    }

    /// The line of the machine's usual Node, if a release was given another.
    pub async fn other_usual_node(&self, installed: &Installed) -> Option<String> {
        let used = installed.runtime().filter(|runtime| runtime.language == Language::Node)?;
        let usual = self.runtimes.find(&Wanted::new(Language::Node, [])).await.ok()?;
        (usual.line() != used.line()).then(|| usual.line())
    }

    /// A line that both releases allow.
    pub async fn shared_line(&self, package: &Package, releases: [&Release; 2]) -> Option<String> {
        let ranges = releases.into_iter().filter_map(|release| release.requires_runtime.as_deref());
        let wanted = Wanted::new(Language::of(package.ecosystem())?, ranges);
        Some(self.runtimes.find(&wanted).await.ok()?.line())
    }
}

async fn install_with_fallbacks(mut attempt: InstallAttempt<'_>) -> Result<Installed, AttemptError> {
    let mut failure = match install_with_headers(&attempt).await {
        Err(AttemptError::Failed(failure)) if is_unresolved(&failure) => failure,
        result => return result,
    };
    if let Some(newer) = python_for_dependency(&attempt, &failure).await {
        attempt.runtime = newer;
        failure = match install_once(&attempt).await {
            Err(AttemptError::Failed(failure)) if is_unresolved(&failure) => failure,
            result => return result,
        };
    }
    let dated = Err(AttemptError::Failed(failure));
    let Some(undated) = attempt.request.undated_after(&dated) else { return dated };
    attempt.request = undated;
    let mut installed = install_with_headers(&attempt).await?;
    installed.notes.push(UNDATED_NOTE.into());
    Ok(installed)
}

/// No add-on can be built for a Node without headers. A downloaded one of the same line has them.
async fn install_with_headers(attempt: &InstallAttempt<'_>) -> Result<Installed, AttemptError> {
    let installed = install_once(attempt).await?;
    let has_failed_script = installed.conditions.install_scripts.values().any(|ended| *ended == ScriptOutcome::Failed);
    if !has_failed_script || !attempt.runtime.lacks_node_headers() || attempt.runtime.is_downloaded() {
        return Ok(installed);
    }
    let line = attempt.runtime.line();
    let allowed = Wanted::new(Language::Node, attempt.request.release.requires_runtime.as_deref());
    match attempt.runtimes.provide(&Wanted { line: Some(&line), ..allowed }).await {
        Ok(runtime) => install_once(&InstallAttempt { runtime, ..attempt.clone() }).await,
        Err(_) => Ok(installed),
    }
}

/// A dependency may need a newer Python than the package itself declares.
async fn python_for_dependency(attempt: &InstallAttempt<'_>, failure: &Failure) -> Option<Runtime> {
    let asked = python_range_asked_for(failure).filter(|_| attempt.runtime.language == Language::Python)?;
    let declared = attempt.request.release.requires_runtime.as_deref();
    let allowed = Wanted::new(Language::Python, declared.into_iter().chain([asked]));
    attempt.runtimes.find(&Wanted { newer_than: Some(attempt.runtime.version), ..allowed }).await.ok()
}

async fn install_once(attempt: &InstallAttempt<'_>) -> Result<Installed, AttemptError> {
    match attempt.runtime.language {
        Language::Node => npm::install(attempt).await,
        Language::Python => python::install(attempt).await,
    }
}

fn python_range_asked_for(failure: &Failure) -> Option<&str> {
    let found = Regex::new(r"Python(>=?\d+(\.\d+)*)").ok()?.captures(&failure.stderr)?;
    is_unresolved(failure).then_some(found.get(1)?.as_str())
}
