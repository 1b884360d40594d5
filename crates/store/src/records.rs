//! The facts: each observation, with its captures stored once for each hash.

use std::collections::BTreeMap;
use std::sync::Arc;

use driftless_contract::{Contract, Dependencies, Failure, Hash, Replay, Startup, Surface};
use driftless_score::{CaptureSet, Confirmation, Evidence, Gap, Observation};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::columns::{Millis, ResultId, stored_as};
use crate::error::Result;
use crate::{Store, StoreError, Subject, Writer};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Counts = 0,
    /// It shows a break that has yet to be confirmed.
    Held = 1,
    /// A release that someone who follows `latest` would no longer meet.
    SetAside = 2,
    /// A release from before those that are scored. It serves the track record.
    Earlier = 3,
    /// A maintainer's report. No scan sees it.
    Reported = 4,
}

impl Standing {
    const ALL: [Self; 5] = [Self::Counts, Self::Held, Self::SetAside, Self::Earlier, Self::Reported];

    pub fn is_evidence(self) -> bool {
        matches!(self, Self::Counts | Self::Earlier | Self::Reported)
    }
}

stored_as!(
    Standing => i64,
    |standing| *standing as i64,
    |number| Standing::ALL.into_iter().find(|known| *known as i64 == number)
);

/// An observation with what is needed to make it again.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Record {
    pub observation: Observation,
    pub details: Details,
    pub standing: Standing,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    pub dependencies: Dependencies,
    /// How the release was started. Only the capture crate reads it.
    pub recipe: Option<Value>,
    pub has_late_tools: bool,
    /// The older releases against which a break was confirmed before conditions were recorded.
    pub confirmed_against: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Body {
    pub captures: Vec<Hash>,
    protocol_version: Option<String>,
    failure: Option<Failure>,
    notes: Vec<String>,
    replays: Vec<Replay>,
    details: Details,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    conditions: Vec<CaptureSet>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    confirmations: Vec<Confirmation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    became_latest: Vec<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    gap_after: Option<Gap>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sender: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub surface: Option<Hash>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    startup: Option<Startup>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    deprecation: Option<String>,
}

impl Body {
    fn of(Record { observation, details, .. }: &Record) -> Self {
        Self {
            captures: observation.captures.iter().map(|capture| capture.hash().clone()).collect(),
            protocol_version: observation.protocol_version.clone(),
            failure: observation.failure.clone(),
            notes: observation.notes.clone(),
            replays: observation.replays.clone(),
            details: details.clone(),
            conditions: observation.conditions.clone(),
            confirmations: observation.confirmations.clone(),
            became_latest: observation.became_latest.clone(),
            gap_after: observation.gap_after,
            sender: observation.sender.clone(),
            surface: observation.surface.as_ref().map(|surface| surface.hash()),
            startup: observation.startup.clone(),
            deprecation: observation.deprecation.clone(),
        }
    }

    /// Without its times, its version, its captures and its surface.
    pub fn to_record(&self) -> Record {
        let body = self.clone();
        let observation = Observation {
            protocol_version: body.protocol_version,
            failure: body.failure,
            notes: body.notes,
            replays: body.replays,
            conditions: body.conditions,
            confirmations: body.confirmations,
            became_latest: body.became_latest,
            gap_after: body.gap_after,
            sender: body.sender,
            startup: body.startup,
            deprecation: body.deprecation,
            ..Observation::default()
        };
        Record { observation, details: body.details, ..Record::default() }
    }

    fn only_adds_to(&self, stored: &Self) -> bool {
        self.captures.starts_with(&stored.captures)
            && self.conditions.starts_with(&stored.conditions)
            && self.confirmations.starts_with(&stored.confirmations)
    }
}

impl Record {
    /// A voided observation stays in the history as one that could not be used.
    pub(crate) fn without_voided_captures(mut self) -> Self {
        if self.observation.voided.is_some() {
            let Observation { voided, at, version, became_latest, gap_after, captured_at, .. } = self.observation;
            self.observation =
                Observation { at, version, became_latest, gap_after, captured_at, voided, ..Observation::default() };
        }
        self
    }
}

impl Subject {
    /// What these records show the public.
    pub fn evidence(&self, records: &[Record]) -> Evidence {
        let observations = |standing: Standing| {
            let chosen = records.iter().filter(|record| record.standing == standing);
            chosen.map(|record| record.observation.clone()).collect()
        };
        Evidence {
            target: self.target.clone(),
            kind: self.kind,
            observations: observations(Standing::Counts),
            earlier_observations: observations(Standing::Earlier),
            reports: observations(Standing::Reported),
            drift: self.drift.clone(),
        }
    }
}

impl Store {
    pub(crate) async fn stored_text(&self, table: &'static str, hash: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar(sqlx::AssertSqlSafe(format!("SELECT body FROM {table} WHERE hash = $1")));
        Ok(query.bind(hash).fetch_optional(&self.readers).await?)
    }

    pub(crate) async fn surface(&self, hash: &Hash) -> Result<Surface> {
        let body = self.stored_text("surfaces", hash.as_str()).await?;
        Ok(serde_json::from_str(&body.ok_or(sqlx::Error::RowNotFound)?)?)
    }

    /// Any contract, whether a public capture found it or a private one.
    pub(crate) async fn contract(&self, hash: &str) -> Result<Option<Contract>> {
        let body = self.stored_text("contracts", hash).await?;
        Ok(body.as_deref().map(serde_json::from_str).transpose()?)
    }
}

impl Writer {
    /// Adds an observation, or adds to the one of the same time and version, unless that is voided.
    ///
    /// It refuses a record that lacks a stored capture, as one does when another scan has written since it was read.
    pub async fn save_record(&mut self, subject: &Subject, record: &Record) -> Result<()> {
        let observation = &record.observation;
        if observation.voided.is_some() {
            return Ok(());
        }
        let body = Body::of(record);
        let result_id = self.result_ids(&[record]).await?[0];
        let version = observation.version.as_deref().unwrap_or_default();
        let captured_at = Millis(observation.captured_at.unwrap_or(observation.at));
        let write = |sql| {
            let query = sqlx::query(sql).bind(subject.id).bind(Millis(observation.at)).bind(version);
            query.bind(captured_at).bind(result_id).bind(record.standing)
        };
        let insert = "INSERT INTO observations (subject_id, at, version, captured_at, result_id, standing)
                      VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (subject_id, at, version) DO NOTHING";
        if write(insert).execute(self.connection()).await?.rows_affected() > 0 {
            return Ok(());
        }
        let Some(stored) = self.lock_observation(subject, observation.at, version).await? else { return Ok(()) };
        if !body.only_adds_to(&stored) {
            return Err(StoreError::Overtaken);
        }
        let update = "UPDATE observations SET captured_at = $4, result_id = $5, standing = $6
                      WHERE subject_id = $1 AND at = $2 AND version = $3";
        write(update).execute(self.connection()).await?;
        Ok(())
    }

    /// Oldest first.
    pub async fn report_times_since(&mut self, subject: &Subject, since: Timestamp) -> Result<Vec<Timestamp>> {
        let query = "SELECT at FROM observations WHERE subject_id = $1 AND standing = $2 AND at > $3 ORDER BY at";
        let query = sqlx::query_scalar(query).bind(subject.id).bind(Standing::Reported).bind(Millis(since));
        let times: Vec<Millis> = query.fetch_all(self.connection()).await?;
        Ok(times.into_iter().map(Timestamp::from).collect())
    }

    /// None if it is voided. No other writer changes it until this one ends.
    async fn lock_observation(&mut self, subject: &Subject, at: Timestamp, version: &str) -> Result<Option<Body>> {
        let lock = sqlx::query_scalar(
            "UPDATE observations SET standing = standing
             WHERE subject_id = $1 AND at = $2 AND version = $3 AND voided IS NULL RETURNING result_id",
        );
        let lock = lock.bind(subject.id).bind(Millis(at)).bind(version);
        let Some::<ResultId>(result_id) = lock.fetch_optional(self.connection()).await? else { return Ok(None) };
        let query = sqlx::query_scalar("SELECT body FROM results WHERE id = $1").bind(result_id);
        let body: String = query.fetch_one(self.connection()).await?;
        Ok(Some(serde_json::from_str(&body)?))
    }

    /// Stores what these records may share with other subjects. It goes before `save_record` where there are several.
    pub async fn save_results(&mut self, records: &[&Record]) -> Result<()> {
        self.result_ids(records).await.map(drop)
    }

    pub(crate) async fn result_ids(&mut self, records: &[&Record]) -> Result<Vec<ResultId>> {
        let mut hashes = Vec::new();
        let mut new_bodies = BTreeMap::new();
        let mut new_observations = Vec::new();
        for record in records {
            let body = serde_json::to_string(&Body::of(record))?;
            let hash = Hash::of_bytes(body.as_bytes());
            if !self.has_result(&hash).await? {
                new_bodies.insert(hash.clone(), body);
                new_observations.push(&record.observation);
            }
            hashes.push(hash);
        }
        self.save_captures(&new_observations).await?;
        for (hash, body) in new_bodies {
            let query = sqlx::query_scalar(
                "INSERT INTO results (hash, body) VALUES ($1, $2)
                 ON CONFLICT (hash) DO UPDATE SET hash = excluded.hash RETURNING id",
            );
            let id = query.bind(hash.as_str()).bind(body).fetch_one(self.connection()).await?;
            self.results.insert(hash, id);
        }
        Ok(hashes.iter().map(|hash| self.results[hash]).collect())
    }

    async fn has_result(&mut self, hash: &Hash) -> Result<bool> {
        if !self.results.contains_key(hash) {
            let query = sqlx::query_scalar("SELECT id FROM results WHERE hash = $1").bind(hash.as_str());
            let found = query.fetch_optional(self.connection()).await?;
            self.results.extend(found.map(|id| (hash.clone(), id)));
        }
        Ok(self.results.contains_key(hash))
    }

    async fn save_captures(&mut self, observations: &[&Observation]) -> Result<()> {
        let captures = observations.iter().flat_map(|observation| &observation.captures);
        let contracts: BTreeMap<&Hash, &Contract> = captures.rev().map(|one| (one.hash(), one)).collect();
        for (hash, contract) in contracts {
            let insert = sqlx::query("INSERT INTO contracts (hash, body) VALUES ($1, $2) ON CONFLICT DO NOTHING");
            insert.bind(hash.as_str()).bind(serde_json::to_string(contract)?).execute(self.connection()).await?;
        }
        let surfaces = observations.iter().filter_map(|observation| observation.surface.as_ref());
        let surfaces: BTreeMap<Hash, &Arc<Surface>> = surfaces.map(|one| (one.hash(), one)).collect();
        for (hash, surface) in surfaces {
            let insert = sqlx::query("INSERT INTO surfaces (hash, body) VALUES ($1, $2) ON CONFLICT DO NOTHING");
            insert.bind(hash.as_str()).bind(serde_json::to_string(surface)?).execute(self.connection()).await?;
        }
        Ok(())
    }
}
