//! Installs and starts two releases under comparable conditions, so that a change between them is their own.

use std::sync::Arc;
use std::time::Duration;

use driftless_contract::{Conditions, Dependencies, Difference, Failure, InstallerName, difference};
use driftless_install::{Depth, HeldBack, RemovedVersion};

use crate::server::Kind;
use crate::{CaptureError, Connection, Engine, Outcome, Plan, Recipe, Server};

/// A server that has started before gets this many tries under new conditions.
const MAX_TRIAL_STARTS: usize = 2;

/// How a release was captured before.
#[derive(Clone, Copy)]
pub struct Earlier<'a> {
    pub recipe: &'a Recipe,
    pub conditions: &'a Conditions,
}

/// A release that can be installed again.
#[derive(Clone, Copy)]
pub struct Available<'a> {
    pub plan: Plan<'a>,
    pub earlier: Earlier<'a>,
}

/// Why two releases could not be run alike.
#[derive(Debug)]
pub enum Unlike {
    Differ(Difference),
    OldFails(Failure),
    NewFails(Failure),
}

impl Unlike {
    fn is_about_runtimes(&self) -> bool {
        matches!(self, Self::Differ(Difference::Runtimes(..) | Difference::UnsupportedRuntime { .. }))
    }
}

type Alike<T> = Result<Result<T, Unlike>, CaptureError>;

impl Engine {
    /// Both are installed as npx or uvx would install them. The first obstacle is the one reported.
    ///
    /// A dependency may have moved between the two releases' days. So the older is tried with the newer's dependencies,
    /// and then the newer with the older's. Only if neither works is the move the newer release's own demand.
    pub async fn run_alike(&self, old: Available<'_>, new: Available<'_>) -> Alike<(Server<'_>, Server<'_>)> {
        let are_as_released = [old, new].iter().all(|side| side.earlier.is_as_released());
        let shared_cutoff = old.plan.cutoff.max(new.plan.cutoff).filter(|_| are_as_released);
        let mut plans = vec![(Plan { cutoff: shared_cutoff, ..old.plan }, Plan { cutoff: shared_cutoff, ..new.plan })];
        let held_back = held_back(old.earlier.conditions, new.earlier.conditions);
        if let Some(held_back) = &held_back {
            plans.push((old.plan, Plan { held_back: Some(held_back), ..new.plan }));
            plans.push((old.plan, new.plan));
        }
        let mut first_obstacle = None;
        for (old_plan, new_plan) in plans {
            match self.run_both(Available { plan: old_plan, ..old }, Available { plan: new_plan, ..new }).await? {
                Ok(servers) => return Ok(Ok(servers)),
                Err(obstacle) => first_obstacle = first_obstacle.or(Some(obstacle)),
            }
        }
        Ok(Err(first_obstacle.expect("there is at least one plan")))
    }

    /// For an older release that cannot be run again: the newer one is run as that was.
    pub async fn run_like(&self, old: Earlier<'_>, new: Available<'_>) -> Alike<Server<'_>> {
        let cutoff = new.plan.cutoff.filter(|_| old.is_as_released());
        let plan = Plan { cutoff, runtime_line: old.runtime_line(), ..new.plan };
        if let Some(mut held_back) = held_back(old.conditions, new.earlier.conditions) {
            held_back.versions = versions_only_in(old.conditions, new.earlier.conditions);
            let plan = Plan { held_back: Some(&held_back), ..plan };
            match self.run_one_like(old, Available { plan, ..new }).await {
                Ok(Ok(server)) => return Ok(Ok(server)),
                Ok(Err(_)) => {}
                // The newer release allows that version, so the move away from it is not its own demand.
                Err(CaptureError::Removed(RemovedVersion { name, version })) => {
                    return Ok(Err(Unlike::Differ(Difference::UnavailableDependency { name, version })));
                }
                Err(error) => return Err(error),
            }
        }
        self.run_one_like(old, Available { plan, ..new }).await
    }

    async fn run_one_like(&self, old: Earlier<'_>, new: Available<'_>) -> Alike<Server<'_>> {
        let recipe = Recipe { depth: old.recipe.depth, ..new.earlier.recipe.clone() };
        let had_bun_choose = old.conditions.installer == InstallerName::Bun && !old.conditions.dependencies.is_empty();
        let installed = if had_bun_choose {
            self.prepare(new.plan, &recipe).await?
        } else {
            self.prepare_as_users_do(new.plan, &recipe).await?
        };
        let tried = match installed {
            Ok(server) => {
                let server = server.launched_like(old.recipe).with_stand_ins_of([old, new.earlier]);
                server.tried_unless_as(new.earlier).await?
            }
            failed => failed,
        };
        Ok(match tried {
            Ok(server) => match difference(Some(old.conditions), server.conditions().as_ref()) {
                Some(difference) => Err(Unlike::Differ(difference)),
                None => Ok(server),
            },
            Err(failure) => Err(old.difference_from(new.earlier).unwrap_or(Unlike::NewFails(failure))),
        })
    }

    async fn run_both(&self, old: Available<'_>, new: Available<'_>) -> Alike<(Server<'_>, Server<'_>)> {
        let mut lines = vec![new.earlier.runtime_line(), old.earlier.runtime_line()];
        lines.dedup();
        let mut obstacles = Vec::new();
        for line in &lines {
            match self.run_both_on(old, new, *line).await? {
                Ok(servers) => return Ok(Ok(servers)),
                Err(obstacle) => obstacles.push(obstacle),
            }
        }
        // Each may rule out the other's line, and both allow a third.
        if obstacles.iter().all(Unlike::is_about_runtimes)
            && let Some(line) = self.shared_line(old.plan, new.plan).await?
            && !lines.contains(&Some(&line))
        {
            return self.run_both_on(old, new, Some(&line)).await;
        }
        let most_telling = obstacles.into_iter().min_by_key(Unlike::is_about_runtimes);
        Ok(Err(most_telling.expect("there is at least one line")))
    }

    async fn shared_line(&self, old: Plan<'_>, new: Plan<'_>) -> Result<Option<String>, CaptureError> {
        Ok(self.installer().await?.shared_line(new.package, [old.release, new.release]).await)
    }

    async fn run_both_on(
        &self,
        old: Available<'_>,
        new: Available<'_>,
        runtime_line: Option<&str>,
    ) -> Alike<(Server<'_>, Server<'_>)> {
        let depth = old.earlier.recipe.depth.max(new.earlier.recipe.depth);
        let servers = match self.install_both(old, new, depth, runtime_line).await? {
            Ok((old_server, new_server)) => [old_server, new_server],
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let [old_server, new_server] = servers.map(|server| server.with_stand_ins_of([old.earlier, new.earlier]));
        let launched = launch_both((&old_server, old.earlier), (&new_server, new.earlier)).await?;
        // A release that fails on another runtime than it was captured on has shown no fault of its own.
        let used = new_server.conditions().and_then(|conditions| conditions.runtime).map(|runtime| runtime.line);
        Ok(match (launched, used.zip(new.earlier.runtime_line())) {
            (Err(Unlike::NewFails(_)), Some((used, own))) if used != own => {
                Err(Unlike::Differ(Difference::Runtimes(used, own.to_owned())))
            }
            (launched, _) => launched,
        })
    }

    async fn install_both(
        &self,
        old: Available<'_>,
        new: Available<'_>,
        depth: Depth,
        runtime_line: Option<&str>,
    ) -> Alike<(Server<'_>, Server<'_>)> {
        let [old_recipe, new_recipe] = [old, new].map(|side| Recipe { depth, ..side.earlier.recipe.clone() });
        let old_install = self.prepare_as_users_do(Plan { runtime_line, ..old.plan }, &old_recipe);
        let new_install = self.prepare_as_users_do(Plan { runtime_line, ..new.plan }, &new_recipe);
        let (old_server, new_server) = tokio::try_join!(old_install, new_install)?;
        Ok(both(old_server, new_server))
    }
}

/// Gives both the newer release's command line, or else the older's. The older's goes first where the newer's would
/// list fewer tools than the older's users had. A front that only the newer release has stays closed.
async fn launch_both<'e>(
    (old, old_earlier): (&Server<'e>, Earlier<'_>),
    (new, new_earlier): (&Server<'e>, Earlier<'_>),
) -> Alike<(Server<'e>, Server<'e>)> {
    let own_difference = difference(old.conditions().as_ref(), new.conditions().as_ref());
    let Some(own_difference) = own_difference else {
        return try_both((old.clone(), old_earlier), (new.clone(), new_earlier)).await;
    };
    let (before, after) = (old_earlier.conditions, new_earlier.conditions);
    let has_new_front = after.opened_a_front() && !before.opened_a_front();
    let has_lost_its_front = before.opened_a_front() && !after.opened_a_front();
    let new_recipe = if has_new_front { &new_earlier.recipe.with_front_closed() } else { new_earlier.recipe };
    let is_narrower = before.was_asked_for_more() && new_recipe.widening.is_none() && new_recipe.listing_tool.is_none();
    let mut recipes = [new_recipe, old_earlier.recipe];
    if is_narrower || has_lost_its_front {
        recipes.reverse();
    }
    for recipe in recipes {
        let (old, new) = (old.launched_like(recipe), new.launched_like(recipe));
        let are_comparable = difference(old.conditions().as_ref(), new.conditions().as_ref()).is_none();
        if are_comparable && let Ok(servers) = try_both((old, old_earlier), (new, new_earlier)).await? {
            return Ok(Ok(servers));
        }
    }
    Ok(Err(Unlike::Differ(own_difference)))
}

async fn try_both<'e>(
    (old, old_earlier): (Server<'e>, Earlier<'_>),
    (new, new_earlier): (Server<'e>, Earlier<'_>),
) -> Alike<(Server<'e>, Server<'e>)> {
    let (old, new) = tokio::try_join!(old.tried_unless_as(old_earlier), new.tried_unless_as(new_earlier))?;
    Ok(both(old, new))
}

fn both<T>(old: Result<T, Failure>, new: Result<T, Failure>) -> Result<(T, T), Unlike> {
    let new = new.map_err(Unlike::NewFails)?;
    Ok((old.map_err(Unlike::OldFails)?, new))
}

/// What keeps the newer release's dependencies where the older one had them. None if none has moved.
fn held_back(old: &Conditions, new: &Conditions) -> Option<HeldBack> {
    let moved = old.dependencies_moved_in(new).into_iter().map(|dependency| dependency.name);
    let versions = Dependencies::new();
    let held_back = HeldBack { names: moved.collect(), cutoff: old.dependency_date?.at, versions };
    (!held_back.names.is_empty()).then_some(held_back)
}

/// The older release's dependencies, in the versions that the newer does not share.
fn versions_only_in(old: &Conditions, new: &Conditions) -> Dependencies {
    let mut versions = old.dependencies.clone();
    for (name, shared) in &new.dependencies {
        versions.entry(name.clone()).and_modify(|own| own.retain(|version| !shared.contains(version)));
    }
    versions
}

impl<'a> Earlier<'a> {
    fn is_as_released(self) -> bool {
        self.conditions.dependency_date.is_none_or(|date| date.is_release_day)
    }

    fn runtime_line(self) -> Option<&'a str> {
        self.conditions.runtime.as_ref().map(|runtime| runtime.line.as_str())
    }

    fn difference_from(self, newer: Earlier<'_>) -> Option<Unlike> {
        difference(Some(self.conditions), Some(newer.conditions)).map(Unlike::Differ)
    }
}

impl Server<'_> {
    fn with_stand_ins_of(mut self, both: [Earlier<'_>; 2]) -> Self {
        if let Kind::Release(installed, _) = &mut self.kind {
            let add_ons = both.iter().flat_map(|earlier| &earlier.conditions.stand_ins);
            *installed = Arc::new(installed.with_stand_ins(add_ons));
        }
        self
    }

    /// Starts it once, unless it is set up as when it was captured.
    async fn tried_unless_as(self, earlier: Earlier<'_>) -> Outcome<Self> {
        if self.conditions().is_some_and(|conditions| conditions.is_same_set_up(earlier.conditions)) {
            return Ok(Ok(self));
        }
        let mut tried = self.try_once().await?;
        for _ in 1..MAX_TRIAL_STARTS {
            if tried.is_err() {
                tried = self.try_once().await?;
            }
        }
        Ok(tried.map(|run| match run {
            Some(run) => self.with_trial_run(run),
            None => self,
        }))
    }

    /// Returns the run, if it can still be captured.
    async fn try_once(&self) -> Outcome<Option<Connection>> {
        // Only a whole capture shows whether it can list its hidden tools.
        if self.recipe().is_some_and(|recipe| recipe.listing_tool.is_some()) {
            return Ok(self.capture(Duration::ZERO).await?.map(|_| None));
        }
        Ok(self.connect().await?.map(Some))
    }
}
