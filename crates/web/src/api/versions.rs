//! One target's past: its history, its differences and its evidence.

use axum::Json;
use driftless_contract::Contract;
use driftless_report::fix_prompt;
use driftless_score::{Point, Upgrade};
use driftless_store::PublicEvidence;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::catalog::{Plain, Written};
use super::evidence::write_evidence;
use super::inputs::{Count, Named, StepName, TargetName};
use crate::freshness::Freshness;
use crate::http::{Call, RepeatingText};
use crate::lookup::Comparison;
use crate::problem::{Problem, Result};
use crate::steps::Step;

#[derive(Deserialize, JsonSchema)]
pub struct Span {
    target: TargetName,
    #[serde(default)]
    days: Count<90, 366>,
}

#[derive(Serialize, JsonSchema)]
pub struct History {
    target: String,
    /// Oldest first, and none before the first observation.
    days: Vec<Point>,
    freshness: Freshness,
}

pub async fn history(Call { app, .. }: Call, Span { target, days }: Span) -> Result<Json<History>> {
    let (subject, card) = app.subject(&target.0).await?;
    app.compute_for(subject, |app, subject| async move {
        let evidence = app.store.evidence(&subject).await?;
        let days = driftless_score::history(&evidence, card.summary.as_of, days.0 as usize);
        Ok(Json(History { target: subject.target, days, freshness: card.freshness }))
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
pub struct Pair {
    target: TargetName,
    /// A `label` from the score's `releases`.
    from: String,
    /// The newest usable version unless given.
    to: Option<String>,
}

pub async fn diff(Call { app, .. }: Call, Pair { target, from, to }: Pair) -> Result<Json<Comparison>> {
    app.compare(&target.0, from, to).await.map(Json)
}

pub async fn step(call: Call, StepName { target, from, to }: StepName) -> Result<Json<Step>> {
    call.step(&target.0, &from, &to).await.map(Json)
}

#[derive(Deserialize, JsonSchema)]
pub struct Usage {
    target: TargetName,
    /// The version that you use: a `label` from the score's `releases`.
    from: String,
    /// The tools that you call, with commas between; all unless given.
    tools: Option<String>,
}

pub async fn upgrade(Call { app, .. }: Call, Usage { target, from, tools }: Usage) -> Result<Json<Upgrade>> {
    let names = tools.unwrap_or_default();
    let tools = names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect();
    app.upgrade(&target.0, from, tools).await.map(Json)
}

pub async fn evidence(Call { app, .. }: Call, Named { target }: Named) -> Result<Written<PublicEvidence>> {
    let (subject, _) = app.subject(&target.0).await?;
    app.compute_for(subject, |app, subject| async move {
        let mut json = RepeatingText::default();
        write_evidence(&mut json, app.store.public_evidence(&subject).await?)?;
        Ok(Written::streamed(json.into_response(&app)?))
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
pub struct Hashed {
    /// BLAKE3, in lower-case hex.
    hash: String,
}

#[derive(Serialize, JsonSchema)]
pub struct ToolList {
    hash: String,
    /// As the server sent them.
    tools: Contract,
}

pub async fn contract(Call { app, .. }: Call, Hashed { hash }: Hashed) -> Result<Written<ToolList>> {
    let bytes = app.store.contract_bytes(&hash).await?;
    let store = app.store.clone();
    app.compute(bytes, async move {
        let tools = store.public_contract(&hash).await?;
        let tools = tools.ok_or_else(|| Problem::not_found("No public contract has that hash."))?;
        Written::of(&ToolList { hash, tools })
    })
    .await
}

pub async fn fix(Call { app, .. }: Call, Named { target }: Named) -> Result<Plain> {
    app.with_score(&target.0, |score| Ok(Plain::new(fix_prompt(&score)))).await
}
