//! Helps to choose a server: those that do the same job, and a few side by side.

use std::collections::BTreeSet;

use driftless_score::Score;
use driftless_store::Subject;
use schemars::JsonSchema;
use serde::Serialize;

use crate::app::App;
use crate::freshness::Card;
use crate::problem::{Problem, Result};

pub const MAX_SIDE_BY_SIDE: usize = 4;
const MAX_ALTERNATIVES: usize = 6;

#[derive(Serialize, JsonSchema)]
pub struct Alternatives {
    pub target: String,
    /// The most alike first. They are found by words, so check that one does what you need.
    pub alternatives: Vec<Alternative>,
}

#[derive(Serialize, JsonSchema)]
pub struct Alternative {
    pub score: Card,
    /// Of the two servers' names, listings and tools' names.
    pub shared_words: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct SideBySide {
    /// In the order asked.
    pub servers: Vec<Contender>,
}

#[derive(Serialize, JsonSchema)]
pub struct Contender {
    pub score: Card,
    /// The names of the tools of its newest usable version.
    pub tools: Vec<String>,
}

impl App {
    pub async fn alternatives(&self, target: &str) -> Result<Alternatives> {
        let (subject, _) = self.subject(target).await?;
        let app = self.clone();
        let target = subject.target.clone();
        let alternatives = self.compute(0, async move { app.alternatives_to(&subject).await }).await?;
        Ok(Alternatives { target, alternatives })
    }

    pub async fn alternatives_to(&self, subject: &Subject) -> Result<Vec<Alternative>> {
        let found = self.store.alternatives(subject, MAX_ALTERNATIVES).await?.into_iter();
        Ok(found
            .map(|one| Alternative { score: Card::of(one.brief, self.now()), shared_words: one.shared_words })
            .collect())
    }

    pub async fn side_by_side(&self, targets: &[impl AsRef<str>]) -> Result<SideBySide> {
        let distinct = BTreeSet::from_iter(targets.iter().map(AsRef::as_ref)).len();
        if distinct < 2 || targets.len() > MAX_SIDE_BY_SIDE {
            return Err(Problem::not_found(format!("Name 2 to {MAX_SIDE_BY_SIDE} different servers.")));
        }
        let mut servers = Vec::new();
        for target in targets {
            servers.push(self.contender(target.as_ref()).await?);
        }
        Ok(SideBySide { servers })
    }

    pub async fn contender(&self, target: &str) -> Result<Contender> {
        let score = self.card(target).await?;
        let newest_hash = |score: Score| Ok(score.newest_usable().and_then(|release| release.hash.clone()));
        let hash = self.with_score(&score.summary.target, newest_hash).await?;
        let Some(hash) = hash else { return Ok(Contender { score, tools: Vec::new() }) };
        let store = self.store.clone();
        self.compute(store.contract_bytes(hash.as_str()).await?, async move {
            let contract = store.public_contract(hash.as_str()).await?.unwrap_or_default();
            Ok(Contender { score, tools: contract.tools().map(|tool| tool.name().to_owned()).collect() })
        })
        .await
    }
}
