//! Decides which recipe to try next, a bounded number of times.

use std::collections::VecDeque;

use driftless_contract::{Failure, Package, Phase, Reason};
use driftless_install::{Depth, Executable, Installed};
use driftless_sources::listing::ListedPackage;

use super::hints::Complaint;
use super::{Recipe, documented};
use crate::Plan;

const MAX_ATTEMPTS: usize = 10;
const MAX_TIMEOUTS: usize = 2;
const MAX_EXECUTABLES: usize = 3;

pub(crate) struct Search {
    package: Package,
    readme: String,
    /// Arguments of the user's own are never added to.
    keeps_arguments: bool,
    can_go_deeper: bool,
    /// Answers to the latest complaint. They go before any fresh start.
    remedies: VecDeque<Recipe>,
    fresh_starts: VecDeque<Recipe>,
    tried: Vec<Recipe>,
    depth: Depth,
    timeouts: usize,
    /// Whether every recipe so far has answered the complaint before it.
    is_first_line: bool,
    failure: Option<Failure>,
}

impl Search {
    pub fn new(plan: Plan<'_>, installed: &Installed, listed: Option<&ListedPackage>) -> Self {
        let contents = &installed.contents;
        let mut names = ranked(&contents.executables, plan.package);
        // Another executable may be another server, whose tools would then look removed.
        if let Some(kept) = plan.recipe {
            names =
                names.iter().find(|name| **name == kept.executable).or(names.first()).cloned().into_iter().collect();
        }
        let mut fresh_starts = VecDeque::new();
        for (place, executable) in names.into_iter().take(MAX_EXECUTABLES).enumerate() {
            let bare = Recipe { executable: executable.clone(), ..Recipe::default() };
            let from_listing =
                |every_variable| listed.map(|listed| documented::from_listing(&bare, listed, every_variable));
            fresh_starts.extend(plan.recipe.map(|kept| Recipe { executable, ..kept.clone() }));
            fresh_starts.extend(from_listing(false));
            fresh_starts.push_back(bare.clone());
            if place == 0 {
                fresh_starts.extend(documented::from_readme(&bare, &contents.readme, plan.package));
                fresh_starts.extend(from_listing(true));
            }
        }
        Self {
            package: plan.package.clone(),
            readme: contents.readme.clone(),
            keeps_arguments: !plan.launch.args.is_empty(),
            can_go_deeper: installed.can_go_deeper,
            remedies: VecDeque::new(),
            fresh_starts,
            tried: Vec::new(),
            depth: plan.recipe.map(|kept| kept.depth).unwrap_or_default(),
            timeouts: 0,
            is_first_line: true,
            failure: None,
        }
    }

    pub fn next_recipe(&mut self) -> Option<Recipe> {
        while self.tried.len() < MAX_ATTEMPTS && self.timeouts < MAX_TIMEOUTS {
            self.is_first_line &= self.tried.is_empty() || !self.remedies.is_empty();
            let mut recipe = self.remedies.pop_front().or_else(|| self.fresh_starts.pop_front())?;
            if recipe.depth == Depth::Thorough {
                (self.depth, self.can_go_deeper) = (Depth::Thorough, false);
            }
            recipe.depth = self.depth;
            if self.keeps_arguments {
                recipe.args.clear();
            }
            if !self.tried.contains(&recipe) {
                self.tried.push(recipe.clone());
                return Some(recipe);
            }
        }
        None
    }

    pub fn learn(&mut self, recipe: &Recipe, failure: Failure) {
        let complaint = Complaint::of(&failure);
        let mut remedies = complaint.remedies(recipe, self.package.name(), &self.readme);
        remedies.retain(|remedy| remedy != recipe);
        let is_unexplained = remedies.is_empty() && failure.reason != Reason::Timeout;
        let thorough = Recipe { depth: Depth::Thorough, ..recipe.clone() };
        if self.can_go_deeper && complaint.lacks_code() {
            remedies.insert(0, thorough);
        } else if is_unexplained && self.is_first_line && !recipe.skips_handshake {
            // It costs a new install, so what the authors wrote down goes first.
            let place = self.fresh_starts.iter().take_while(|fresh| fresh.executable == recipe.executable).count();
            if self.can_go_deeper {
                self.fresh_starts.insert(place, thorough);
            }
            if failure.phase == Phase::Start && !complaint.lacks_code() {
                remedies.push(Recipe { skips_handshake: true, ..recipe.clone() });
            }
        }
        if !recipe.skips_handshake {
            self.remedies = remedies.into_iter().chain(self.remedies.drain(..)).collect();
        }
        self.timeouts += match failure.reason {
            Reason::Timeout => 1,
            Reason::LimitExceeded => MAX_TIMEOUTS,
            _ => 0,
        };
        // The end of the first line of answers is as far as the server got.
        if self.failure.is_none() || (self.is_first_line && !recipe.skips_handshake) {
            self.failure = Some(failure);
        }
    }

    /// None when there was nothing to try.
    pub fn into_failure(self) -> Option<Failure> {
        self.failure
    }
}

/// First what npx and uvx would run, unless another executable is plainly the server; then the likeliest of the rest.
fn ranked(executables: &[Executable], package: &Package) -> Vec<String> {
    let mut executables: Vec<&Executable> = executables.iter().collect();
    executables.sort_by_key(|executable| {
        let name = executable.name.to_lowercase().replace('_', "-");
        let has = |words: &[&str]| name.split(['-', '.', ' ']).any(|word| words.contains(&word));
        let is_chore = has(&["install", "setup", "init", "auth", "login", "config", "test", "client"]);
        let is_namesake = name == package.short_name().to_lowercase().replace('_', "-");
        let is_module = name.starts_with("python -m");
        (
            is_module,
            is_chore && !is_namesake,
            !name.contains("mcp"),
            !is_namesake,
            !has(&["stdio"]),
            !has(&["server"]),
            name.len(),
        )
    });
    let mut commands = Vec::new();
    executables.retain(|executable| {
        !commands.contains(&&executable.command) && {
            commands.push(&executable.command);
            true
        }
    });
    executables.into_iter().map(|executable| executable.name.clone()).collect()
}
