//! Finds command lines that start an older release and no longer start a newer one.

use std::collections::BTreeSet;

use driftless_contract::{Failure, Reason, StartTrial};
use driftless_mcp::Handshake;
use futures::future::try_join_all;

use crate::recipe::placeholder_for;
use crate::server::Kind;
use crate::{CaptureError, Engine, Plan, Recipe, Server};

/// Of variables, of arguments, and of options. Each costs a start or more.
const MAX_TRIED: usize = 6;

/// A release that has listed its tools.
#[derive(Clone, Copy)]
pub struct TrialSide<'a> {
    pub plan: Plan<'a>,
    pub recipe: &'a Recipe,
    /// Those that its files mention.
    pub options: &'a BTreeSet<String>,
}

impl Engine {
    /// It finds nothing unless both start as they did before.
    pub async fn try_starts(&self, old: TrialSide<'_>, new: TrialSide<'_>) -> Result<StartTrial, CaptureError> {
        let mut trial = StartTrial { from: old.plan.release.version.clone(), ..StartTrial::default() };
        let vanished: Vec<&String> = old.options.difference(new.options).take(MAX_TRIED).collect();
        if vanished.is_empty() && new.recipe.env.is_empty() && new.recipe.args.is_empty() {
            return Ok(trial);
        }
        let prepared = futures::try_join!(self.prepare(old.plan, old.recipe), self.prepare(new.plan, new.recipe))?;
        let (Ok(old_server), Ok(new_server)) = prepared else { return Ok(trial) };
        let pair = Pair { old: old_server, new: new_server };
        let variables = new.recipe.env.keys().take(MAX_TRIED).map(async |name| {
            let is_needed = pair.only_old_starts(&without_variable(old.recipe, new.recipe, name)).await?;
            Ok(is_needed.then(|| name.clone()))
        });
        let arguments = arguments(new.recipe).into_iter().take(MAX_TRIED).map(async |words| {
            let is_needed = pair.only_old_starts(&without_argument(old.recipe, new.recipe, words)).await?;
            Ok(is_needed.then(|| name_of(words).to_owned()))
        });
        let options = vanished.into_iter().map(async |option| {
            let is_refused = pair.only_old_takes(option, new.recipe).await?;
            Ok(is_refused.then(|| option.clone()))
        });
        (trial.needed_variables, trial.needed_arguments, trial.refused_options) =
            futures::try_join!(all_found(variables), all_found(arguments), all_found(options))?;
        if !trial.found_nothing() && start(&pair.new, new.recipe).await?.is_err() {
            return Ok(StartTrial { from: trial.from, ..StartTrial::default() });
        }
        Ok(trial)
    }
}

async fn all_found(
    tries: impl Iterator<Item = impl Future<Output = Result<Option<String>, CaptureError>>>,
) -> Result<Vec<String>, CaptureError> {
    Ok(try_join_all(tries).await?.into_iter().flatten().collect())
}

struct Pair<'e> {
    old: Server<'e>,
    new: Server<'e>,
}

/// What the two releases make of one command line.
enum Tried {
    NewRuns,
    BothFail,
    OnlyNewFails { new: Failure },
}

impl Pair<'_> {
    /// The newer one must fail twice.
    async fn try_with(&self, settings: &Recipe) -> Result<Tried, CaptureError> {
        if exit_of(&self.new, settings).await?.is_none() {
            return Ok(Tried::NewRuns);
        }
        if start(&self.old, settings).await?.is_err() {
            return Ok(Tried::BothFail);
        }
        Ok(exit_of(&self.new, settings).await?.map_or(Tried::NewRuns, |new| Tried::OnlyNewFails { new }))
    }

    async fn only_old_starts(&self, settings: &Recipe) -> Result<bool, CaptureError> {
        Ok(matches!(self.try_with(settings).await?, Tried::OnlyNewFails { .. }))
    }

    /// It is tried as a flag and with a value, and the refusal must name it.
    async fn only_old_takes(&self, option: &str, settings: &Recipe) -> Result<bool, CaptureError> {
        let value = placeholder_for(option, "");
        let mut old_refuses_the_flag = false;
        for words in [vec![option.to_owned()], vec![option.to_owned(), value]] {
            let settings = Recipe { args: [&settings.args[..], &words[..]].concat(), ..settings.clone() };
            // Most such options are another program's, which one start shows.
            if old_refuses_the_flag && start(&self.old, &settings).await?.is_err() {
                break;
            }
            match self.try_with(&settings).await? {
                Tried::OnlyNewFails { new } if new.stderr.contains(option.trim_start_matches('-')) => return Ok(true),
                Tried::BothFail => old_refuses_the_flag = true,
                _ => {}
            }
        }
        Ok(false)
    }
}

/// With its own executable, and these arguments, variables and files.
async fn start(server: &Server<'_>, settings: &Recipe) -> Result<Result<(), Failure>, CaptureError> {
    let mut server = server.clone();
    if let Kind::Release(_, recipe) = &mut server.kind {
        recipe.args = settings.args.clone();
        recipe.env = settings.env.clone();
        recipe.files.extend(settings.files.clone());
    }
    Ok(server.open(Handshake::Initialize).await?.map(drop))
}

/// A timeout or a limit may be the machine's doing, so only an exit counts.
async fn exit_of(server: &Server<'_>, settings: &Recipe) -> Result<Option<Failure>, CaptureError> {
    Ok(start(server, settings).await?.err().filter(|failure| failure.reason == Reason::StartFailed))
}

/// The older release's variables stay, since the newer may still read one in place of this.
fn without_variable(old: &Recipe, new: &Recipe, name: &str) -> Recipe {
    let mut settings = with_variables_of_both(old, new);
    settings.env.remove(name);
    settings
}

/// The older release's own arguments take its place.
fn without_argument(old: &Recipe, new: &Recipe, words: &[String]) -> Recipe {
    let kept = arguments(new).into_iter().filter(|other| *other != words);
    let only_old = arguments(old).into_iter().filter(|other| !arguments(new).contains(other));
    Recipe { args: kept.chain(only_old).flatten().cloned().collect(), ..with_variables_of_both(old, new) }
}

fn with_variables_of_both(old: &Recipe, new: &Recipe) -> Recipe {
    let env = old.env.clone().into_iter().chain(new.env.clone()).collect();
    let files = old.files.clone().into_iter().chain(new.files.clone()).collect();
    Recipe { env, files, ..new.clone() }
}

/// Each is a positional value, or an option with its value.
fn arguments(recipe: &Recipe) -> Vec<&[String]> {
    let is_its_value =
        |word: &String, next: &String| word.starts_with('-') && !word.contains('=') && !next.starts_with('-');
    recipe.args.chunk_by(is_its_value).collect()
}

fn name_of(argument: &[String]) -> &str {
    let word = &argument[0];
    if word.starts_with('-') { word.split('=').next().unwrap_or(word) } else { word }
}
