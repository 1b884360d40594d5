//! What follows from saving a public score: its summary, its search words, and an entry in the change feed.

use driftless_contract::Hash;
use driftless_score::{BreakSummary, Change, Score, Status, Summary, YEAR_DAYS, day_of};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::columns::{FeedId, SubjectId};
use crate::error::Result;
use crate::search::Described;
use crate::{EntryKind, FeedEntry, Writer, wrong_clock};

const RECOMPUTED: &str = "The score was computed again, with no new release or visit.";
const OUTWEIGHED: &str = "New evidence has changed which release is blamed, or whether any is.";

/// What is needed to tell how the next score differs.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Baseline {
    releases: Option<Hash>,
    /// Outside the window too, so that the passing of time is never taken for a correction.
    breaks: Vec<BreakSummary>,
    /// Of all that the search words come from.
    described: Option<Hash>,
    is_stale: bool,
}

/// The summary's columns are null until a first score is published, and `listing` when none names the subject.
#[derive(sqlx::FromRow)]
struct PublishedRow {
    summary: Option<String>,
    baseline: Option<String>,
    listing: Option<String>,
}

impl PublishedRow {
    fn parse(&self) -> Option<Published> {
        let summary = serde_json::from_str(self.summary.as_ref()?).ok()?;
        let baseline = serde_json::from_str(self.baseline.as_ref()?).ok()?;
        Some(Published { summary, baseline })
    }
}

struct Published {
    summary: Summary,
    baseline: Baseline,
}

impl Published {
    fn of(score: &Score, is_current: bool, described: &Described) -> Result<Self> {
        let releases: Vec<_> = score.releases.iter().map(|one| (one.at, &one.label, &one.outcome, &one.hash)).collect();
        let baseline = Baseline {
            releases: Some(Hash::of_bytes(&serde_json::to_vec(&releases)?)),
            breaks: score.earlier_changes.iter().chain(&score.changes).map(Change::summary).collect(),
            described: Some(described.hash()),
            is_stale: !is_current,
        };
        Ok(Self { summary: Summary { listings: described.labels(), ..score.summary() }, baseline })
    }

    /// The breaks here that `other` lacks, or blames on other tools.
    fn breaks_not_in(&self, other: &Self) -> Vec<BreakSummary> {
        let is_known = |one: &BreakSummary| other.baseline.breaks.iter().any(|known| is_same_break(known, one));
        self.baseline.breaks.iter().filter(|one| !is_known(one)).cloned().collect()
    }

    /// The one place that decides what a change of score is. A `reason` makes it a correction in any case.
    fn entries(&self, score: &Score, before: Option<&Self>, reason: Option<&str>) -> Vec<FeedEntry> {
        let entry = |kind, breaks| FeedEntry {
            id: FeedId::default(),
            at: Timestamp::now(),
            kind,
            reason: None,
            was: before.map(|before| before.summary.headline.clone()),
            breaks,
            withdrawn: Vec::new(),
            score: self.summary.clone(),
            stale: self.baseline.is_stale,
        };
        let Some(before) = before else { return vec![entry(EntryKind::First, self.summary.breaks.clone())] };
        let old = &before.summary;
        let new = &self.summary;
        // Breaks of the one kind of evidence are no correction of the other.
        if old.maintainer_reported != new.maintainer_reported && reason.is_none() {
            let kind = if new.breaks.is_empty() { EntryKind::Update } else { EntryKind::Break };
            return vec![entry(kind, new.breaks.clone())];
        }
        let mut added = self.breaks_not_in(before);
        // A scan of older history finds breaks that are no news.
        added.retain(|one| reason.is_some() || new.breaks.contains(one));
        let withdrawn = before.breaks_not_in(self);
        let why_voided = |one: &BreakSummary| {
            if day_of(one.at) > score.as_of { Some(wrong_clock::REASON) } else { score.voided_around(one.at) }
        };
        let voided = withdrawn.iter().find_map(why_voided);
        let voided = voided.map(|why| format!("An observation that a break rested on no longer counts: {why}."));
        let has_moved = (old.status, old.score) != (new.status, new.score);
        let has_news =
            (&before.baseline.releases, old.last_captured_at) != (&self.baseline.releases, new.last_captured_at);
        let has_other_verdict = !added.is_empty() || !withdrawn.is_empty() || (has_moved && old.as_of == new.as_of);
        if let Some(reason) =
            reason.or((has_other_verdict && !has_news).then_some(voided.as_deref().unwrap_or(RECOMPUTED)))
        {
            return vec![FeedEntry { reason: Some(reason.into()), withdrawn, ..entry(EntryKind::Correction, added) }];
        }
        let mut entries = Vec::new();
        if !withdrawn.is_empty() {
            entries.push(FeedEntry {
                reason: Some(voided.unwrap_or_else(|| OUTWEIGHED.into())),
                withdrawn,
                ..entry(EntryKind::Correction, Vec::new())
            });
        }
        let was_open = |one: &&BreakSummary| {
            before.baseline.breaks.iter().any(|known| known.restored_in.is_none() && is_same_break(known, one))
        };
        let restored: Vec<_> =
            self.baseline.breaks.iter().filter(|one| one.restored_in.is_some()).filter(was_open).cloned().collect();
        let is_updated = has_moved
            || (&old.headline, &old.version, &old.latest_outcome) != (&new.headline, &new.version, &new.latest_outcome);
        for (kind, breaks) in [(EntryKind::Restored, restored), (EntryKind::Break, added)] {
            if !breaks.is_empty() {
                entries.push(entry(kind, breaks));
            }
        }
        if entries.is_empty() {
            let is_an_update = is_updated || before.baseline.is_stale != self.baseline.is_stale;
            entries.push(entry(if is_an_update { EntryKind::Update } else { EntryKind::Refresh }, Vec::new()));
        }
        entries
    }
}

fn is_same_break(one: &BreakSummary, other: &BreakSummary) -> bool {
    (&one.from, &one.to, one.tool_count, &one.tools) == (&other.from, &other.to, other.tool_count, &other.tools)
}

/// The best is 0: the highest share of surviving tools, and then the longest time without a break that mattered.
fn track_record_rank(score: &Score) -> Option<i64> {
    let year = score.year.as_ref()?;
    let percents = score.track_record.iter().map(|age| 100 * age.surviving / age.tools.max(1));
    // A server with no known age follows all that have one.
    let mean = percents.sum::<usize>().checked_div(score.track_record.len());
    let lacking = i64::try_from(mean.map_or(101, |mean| 100 - mean)).ok()?;
    let clean_days = i64::from((score.as_of - year.last_break.unwrap_or(year.since)).get_days());
    let year_days = i64::from(YEAR_DAYS);
    let rank = lacking * (year_days + 1) + year_days - clean_days;
    // Among equals, a break of edge values comes after none.
    Some(2 * rank + i64::from(score.worst_impact.is_some()))
}

impl Writer {
    /// Does nothing for a private subject.
    pub(crate) async fn publish(
        &mut self,
        id: SubjectId,
        score: &Score,
        is_current: bool,
        reason: Option<&str>,
    ) -> Result<()> {
        let query = sqlx::query_as(
            "SELECT summaries.body AS summary, memory AS baseline, v.body AS listing FROM public_subjects
             LEFT JOIN summaries ON summaries.subject_id = id LEFT JOIN listing_members m ON m.subject_id = id
             LEFT JOIN listings l ON l.name = m.name
             LEFT JOIN listing_versions v ON v.name = l.name AND v.version = l.version
             WHERE id = $1 ORDER BY v.published_at, m.name LIMIT 8",
        );
        let rows: Vec<PublishedRow> = query.bind(id).fetch_all(self.connection()).await?;
        let Some(first) = rows.first() else { return Ok(()) };
        let before = first.parse();
        let described = Described::of(score, rows.iter().filter_map(|row| row.listing.as_deref()));
        let now = Published::of(score, is_current, &described)?;
        for entry in now.entries(score, before.as_ref(), reason) {
            self.add_to_feed(id, entry);
        }
        self.save_summary(id, score, &now).await?;

        let known = before.map(|before| before.baseline).unwrap_or_default();
        if known.described != now.baseline.described {
            self.save_search_words(id, &described).await?;
        }
        if known.releases != now.baseline.releases {
            let hashes = score.releases.iter().filter_map(|release| Some(release.hash.as_ref()?.as_str()));
            self.make_public(id, hashes.collect()).await?;
        }
        Ok(())
    }

    async fn make_public(&mut self, id: SubjectId, hashes: Vec<&str>) -> Result<()> {
        let insert = "INSERT INTO public_contracts (subject_id, hash) VALUES";
        for chunk in hashes.chunks(16) {
            let tuples: Vec<String> = (0..chunk.len()).map(|at| format!("($1, ${})", at + 2)).collect();
            let sql = sqlx::AssertSqlSafe(format!("{insert} {} ON CONFLICT DO NOTHING", tuples.join(", ")));
            let query = chunk.iter().fold(sqlx::query(sql).bind(id), |query, value| query.bind(*value));
            query.execute(self.connection()).await?;
        }
        Ok(())
    }

    async fn save_summary(&mut self, id: SubjectId, score: &Score, now: &Published) -> Result<()> {
        const LAST_RANK: i64 = (1 << 22) - 1;
        let place = |rank: Option<i64>| (rank.unwrap_or(LAST_RANK).clamp(0, LAST_RANK) << 40) | id.0;
        let newest_first = |at: Option<Timestamp>| place(at.map(|at| LAST_RANK - at.as_second() / 3600));
        let is_address = score.target.contains("://");
        let source = if is_address { "hosted" } else { score.target.split(':').next().unwrap_or_default() };
        let number = score.score.map(i64::from);
        // A score that is still building shows no number, so it follows those that do, in both orders.
        let shift = if score.status == Status::Building { 101 } else { 0 };
        let by_update = newest_first(score.releases.last().map(|release| release.at));
        let by_break = newest_first(score.changes.last().map(|change| change.at));
        let by_highest = place(number.map(|number| shift + 100 - number));
        let by_lowest = place(number.map(|number| shift + number));
        let upsert = "
            INSERT INTO summaries
                (subject_id, target, source, status, by_update, by_break, by_highest, by_lowest, body, memory,
                 by_record, impact)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT (subject_id) DO UPDATE
            SET status = excluded.status, by_update = excluded.by_update, by_break = excluded.by_break,
                by_highest = excluded.by_highest, by_lowest = excluded.by_lowest, body = excluded.body,
                memory = excluded.memory, by_record = excluded.by_record, impact = excluded.impact";
        sqlx::query(upsert)
            .bind(id)
            .bind(&score.target)
            .bind(source)
            .bind(score.status.to_string())
            .bind(by_update)
            .bind(by_break)
            .bind(by_highest)
            .bind(by_lowest)
            .bind(serde_json::to_string(&now.summary)?)
            .bind(serde_json::to_string(&now.baseline)?)
            .bind(place(track_record_rank(score)))
            .bind(score.worst_impact.map(|impact| impact.to_string()))
            .execute(self.connection())
            .await?;
        Ok(())
    }
}
