//! What follows from saving a public score: its summary, its search words, and an entry in the change feed.

use std::collections::BTreeSet;

use driftless_contract::Hash;
use driftless_score::{BreakSummary, Change, Kind, Score, Status, Summary};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::search::words;
use crate::{EntryKind, FeedEntry, Result, Writer};

const RECOMPUTED: &str = "The score was computed again, with no new release or visit.";
const OUTWEIGHED: &str = "New evidence has changed which release is blamed, or whether any is.";
const MAX_WORDS: usize = 64;

/// What is needed to tell how the next score differs.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Memory {
    releases: Option<Hash>,
    /// Outside the window too, so that the passing of time is never taken for a correction.
    breaks: Vec<BreakSummary>,
    words: BTreeSet<String>,
    is_stale: bool,
}

struct Published {
    summary: Summary,
    memory: Memory,
}

impl Published {
    fn of(score: &Score, is_current: bool, listings: &[String]) -> Result<Self> {
        let releases: Vec<_> = score.releases.iter().map(|one| (one.at, &one.label, &one.outcome, &one.hash)).collect();
        let names = [&score.target].into_iter().chain(listings);
        let memory = Memory {
            releases: Some(Hash::of_bytes(&serde_json::to_vec(&releases)?)),
            breaks: score.earlier_changes.iter().chain(&score.changes).map(Change::summary).collect(),
            words: names.flat_map(|name| words(name)).take(MAX_WORDS).collect(),
            is_stale: !is_current,
        };
        Ok(Self { summary: score.summary(), memory })
    }

    /// The breaks here that `other` lacks, or blames on other tools.
    fn breaks_not_in(&self, other: &Self) -> Vec<BreakSummary> {
        let is_known = |one: &BreakSummary| {
            let key = (&one.from, &one.to, one.tool_count, &one.tools);
            other.memory.breaks.iter().any(|known| (&known.from, &known.to, known.tool_count, &known.tools) == key)
        };
        self.memory.breaks.iter().filter(|one| !is_known(one)).cloned().collect()
    }

    /// The one place that decides what a change of score is. A `reason` makes it a correction in any case.
    fn entries(&self, before: Option<&Self>, reason: Option<&str>) -> Vec<FeedEntry> {
        let entry = |kind, breaks| FeedEntry {
            id: 0,
            at: Timestamp::now(),
            kind,
            reason: None,
            was: before.map(|before| before.summary.headline.clone()),
            breaks,
            withdrawn: Vec::new(),
            score: self.summary.clone(),
            stale: self.memory.is_stale,
        };
        let Some(before) = before else { return vec![entry(EntryKind::First, self.summary.breaks.clone())] };
        let (old, new) = (&before.summary, &self.summary);
        let (mut added, withdrawn) = (self.breaks_not_in(before), before.breaks_not_in(self));
        let has_moved = (old.status, old.score) != (new.status, new.score);
        let has_news = (&before.memory.releases, old.last_captured_at) != (&self.memory.releases, new.last_captured_at);
        let has_other_verdict = !added.is_empty() || !withdrawn.is_empty() || (has_moved && old.as_of == new.as_of);
        if let Some(reason) = reason.or((has_other_verdict && !has_news).then_some(RECOMPUTED)) {
            return vec![FeedEntry { reason: Some(reason.into()), withdrawn, ..entry(EntryKind::Correction, added) }];
        }
        let mut entries = Vec::new();
        if !withdrawn.is_empty() {
            entries.push(FeedEntry {
                reason: Some(OUTWEIGHED.into()),
                withdrawn,
                ..entry(EntryKind::Correction, Vec::new())
            });
        }
        // A scan of older history finds breaks that are no news.
        added.retain(|one| new.breaks.contains(one));
        let was_open =
            |one: &&BreakSummary| before.memory.breaks.contains(&BreakSummary { restored_in: None, ..(*one).clone() });
        let restored: Vec<_> =
            self.memory.breaks.iter().filter(|one| one.restored_in.is_some()).filter(was_open).cloned().collect();
        let is_updated = has_moved
            || (&old.headline, &old.version, &old.latest_outcome) != (&new.headline, &new.version, &new.latest_outcome);
        for (kind, breaks) in [(EntryKind::Restored, restored), (EntryKind::Break, added)] {
            entries.extend((!breaks.is_empty()).then(|| entry(kind, breaks)));
        }
        if entries.is_empty() && (is_updated || before.memory.is_stale != self.memory.is_stale) {
            entries.push(entry(EntryKind::Update, Vec::new()));
        }
        entries
    }
}

impl Writer {
    /// Does nothing for a private subject.
    pub(crate) async fn publish(
        &mut self,
        id: i64,
        score: &Score,
        is_current: bool,
        reason: Option<&str>,
    ) -> Result<()> {
        let query = sqlx::query_as(
            "SELECT body, memory, name FROM subjects LEFT JOIN summaries ON summaries.subject_id = id
             LEFT JOIN listing_members ON listing_members.subject_id = id WHERE id = $1 AND profile = '' ORDER BY name LIMIT 8",
        );
        let rows: Vec<(Option<String>, Option<String>, Option<String>)> =
            query.bind(id).fetch_all(&mut *self.0).await?;
        let Some((body, memory, _)) = rows.first() else { return Ok(()) };
        let before = body.as_ref().zip(memory.as_ref()).and_then(|(body, memory)| {
            Some(Published { summary: serde_json::from_str(body).ok()?, memory: serde_json::from_str(memory).ok()? })
        });
        let now =
            Published::of(score, is_current, &rows.iter().filter_map(|(.., name)| name.clone()).collect::<Vec<_>>())?;
        self.1.extend(now.entries(before.as_ref(), reason).into_iter().map(|entry| (id, entry)));
        self.save_summary(id, score, &now).await?;

        let known = before.map(|before| before.memory).unwrap_or_default();
        if known.words != now.memory.words {
            if body.is_some() {
                sqlx::query("DELETE FROM search_words WHERE subject_id = $1").bind(id).execute(&mut *self.0).await?;
            }
            let query = "INSERT INTO search_words (subject_id, word) VALUES";
            self.insert_each(query, id, now.memory.words.iter().map(String::as_str).collect()).await?;
        }
        if known.releases != now.memory.releases {
            let hashes = score.releases.iter().filter_map(|release| Some(release.hash.as_ref()?.as_str()));
            self.insert_each("INSERT INTO public_contracts (subject_id, hash) VALUES", id, hashes.collect()).await?;
        }
        Ok(())
    }

    async fn insert_each(&mut self, insert: &'static str, id: i64, values: Vec<&str>) -> Result<()> {
        for chunk in values.chunks(16) {
            let tuples: Vec<String> = (0..chunk.len()).map(|at| format!("($1, ${})", at + 2)).collect();
            let sql = sqlx::AssertSqlSafe(format!("{insert} {} ON CONFLICT DO NOTHING", tuples.join(", ")));
            let query = chunk.iter().fold(sqlx::query(sql).bind(id), |query, value| query.bind(*value));
            query.execute(&mut *self.0).await?;
        }
        Ok(())
    }

    async fn save_summary(&mut self, id: i64, score: &Score, now: &Published) -> Result<()> {
        const LAST_RANK: i64 = (1 << 22) - 1;
        let place = |rank: Option<i64>| (rank.unwrap_or(LAST_RANK).clamp(0, LAST_RANK) << 40) | id;
        let newest_first = |at: Option<Timestamp>| place(at.map(|at| LAST_RANK - at.as_second() / 3600));
        let source = match score.kind {
            Kind::Package => score.target.split(':').next().unwrap_or_default(),
            Kind::Hosted => "hosted",
        };
        let query = sqlx::query(
            "INSERT INTO summaries (subject_id, target, source, status, by_update, by_break, by_highest, by_lowest, body, memory)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) ON CONFLICT (subject_id) DO UPDATE
             SET status = excluded.status, by_update = excluded.by_update, by_break = excluded.by_break,
                 by_highest = excluded.by_highest, by_lowest = excluded.by_lowest, body = excluded.body, memory = excluded.memory",
        );
        let query = query.bind(id).bind(&score.target).bind(source).bind(score.status.to_string());
        let query = query.bind(newest_first(score.releases.last().map(|release| release.at)));
        let query = query.bind(newest_first(score.changes.last().map(|change| change.at)));
        let number = score.score.map(i64::from);
        // A score that is still building shows no number, so it follows those that do, in both orders.
        let shift = if score.status == Status::Building { 101 } else { 0 };
        let query = query
            .bind(place(number.map(|number| shift + 100 - number)))
            .bind(place(number.map(|number| shift + number)));
        let query = query.bind(serde_json::to_string(&now.summary)?).bind(serde_json::to_string(&now.memory)?);
        query.execute(&mut *self.0).await?;
        Ok(())
    }
}
