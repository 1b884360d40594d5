//! What the service reads. Every query starts from a table that holds only what is public.

use driftless_contract::Contract;
use driftless_score::Summary;
use jiff::Timestamp;
use sqlx::AssertSqlSafe;

use crate::columns::{Flag, Millis, SubjectId};
use crate::error::Result;
use crate::{Store, Subject};

#[derive(Debug, Clone, PartialEq)]
pub struct Brief {
    pub summary: Summary,
    /// False when nothing keeps the score up to date.
    pub is_current: bool,
}

/// A whole score as the JSON that was stored, which is served without being parsed.
pub struct ScoreText {
    pub brief: Brief,
    pub json: String,
}

/// A score's size, with its JSON unless that is large.
pub struct SizedScore {
    pub brief: Brief,
    pub bytes: usize,
    pub json: Option<String>,
}

/// `$1` is the size of the largest score that is read.
const SIZED_SCORES: &str = "
    SELECT summaries.body AS summary, is_current, octet_length(scores.body) AS bytes,
        CASE WHEN octet_length(scores.body) <= $1 THEN scores.body END AS score
    FROM summaries JOIN scores USING (subject_id)";
const LARGE_SCORE_BYTES: i64 = 64 << 10;

impl Brief {
    pub(crate) fn parse(summary: &str, is_current: bool) -> Result<Self> {
        Ok(Self { summary: serde_json::from_str(summary)?, is_current })
    }
}

#[derive(sqlx::FromRow)]
pub(crate) struct BriefRow {
    summary: String,
    is_current: Flag,
}

impl BriefRow {
    pub fn parse(&self) -> Result<Brief> {
        Brief::parse(&self.summary, self.is_current.into())
    }
}

#[derive(sqlx::FromRow)]
struct ScoreRow {
    #[sqlx(flatten)]
    brief: BriefRow,
    bytes: i64,
    score: Option<String>,
}

impl ScoreRow {
    fn parse(self) -> Result<SizedScore> {
        Ok(SizedScore {
            brief: self.brief.parse()?,
            bytes: self.bytes.try_into().unwrap_or_default(),
            json: self.score,
        })
    }
}

#[derive(sqlx::FromRow)]
struct SummaryRow {
    subject_id: SubjectId,
    body: String,
}

impl Store {
    pub async fn brief(&self, target: &str) -> Result<Option<Brief>> {
        let query = sqlx::query_as(
            "SELECT summaries.body AS summary, is_current FROM summaries JOIN scores USING (subject_id) WHERE target = $1",
        );
        let row: Option<BriefRow> = query.bind(target).fetch_optional(&self.readers).await?;
        row.as_ref().map(BriefRow::parse).transpose()
    }

    /// The scores of those targets that have one, in no order.
    pub async fn sized_scores(&self, targets: &[String]) -> Result<Vec<SizedScore>> {
        let mut rows = Vec::new();
        for chunk in targets.chunks(50) {
            let places: Vec<String> = (0..chunk.len()).map(|at| format!("${}", at + 2)).collect();
            let query = sqlx::query_as(AssertSqlSafe(format!("{SIZED_SCORES} WHERE target IN ({})", places.join(","))));
            let query = chunk.iter().fold(query.bind(LARGE_SCORE_BYTES), |query, target| query.bind(target));
            rows.extend(query.fetch_all(&self.readers).await?);
        }
        rows.into_iter().map(ScoreRow::parse).collect()
    }

    /// In the order of their targets, starting after `after`.
    pub async fn sized_scores_after(&self, after: &str, limit: u32) -> Result<Vec<SizedScore>> {
        let query = sqlx::query_as(AssertSqlSafe(format!("{SIZED_SCORES} WHERE target > $2 ORDER BY target LIMIT $3")));
        let rows = query.bind(LARGE_SCORE_BYTES).bind(after).bind(i64::from(limit)).fetch_all(&self.readers).await?;
        rows.into_iter().map(ScoreRow::parse).collect()
    }

    pub async fn score_texts(&self, scores: Vec<SizedScore>) -> Result<Vec<ScoreText>> {
        let mut texts = Vec::new();
        for score in scores {
            texts.extend(self.score_text(score).await?);
        }
        Ok(texts)
    }

    /// Reads a large score too. None if it has gone meanwhile.
    pub async fn score_text(&self, SizedScore { brief, json, .. }: SizedScore) -> Result<Option<ScoreText>> {
        if let Some(json) = json {
            return Ok(Some(ScoreText { brief, json }));
        }
        let query = sqlx::query_as(AssertSqlSafe(format!("{SIZED_SCORES} WHERE target = $2")));
        let row: Option<ScoreRow> =
            query.bind(i64::MAX).bind(&brief.summary.target).fetch_optional(&self.readers).await?;
        let whole = row.map(ScoreRow::parse).transpose()?;
        Ok(whole.and_then(|whole| Some(ScoreText { brief: whole.brief, json: whole.json? })))
    }

    pub async fn public_count(&self) -> Result<usize> {
        let count: i64 = sqlx::query_scalar("SELECT count(*) FROM summaries").fetch_one(&self.readers).await?;
        Ok(count.try_into().unwrap_or_default())
    }

    /// In order.
    pub async fn public_targets(&self, skipped: usize, limit: usize) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT target FROM summaries ORDER BY target LIMIT $1 OFFSET $2");
        let [limit, skipped] = [limit, skipped].map(|count| i64::try_from(count).unwrap_or(i64::MAX));
        Ok(query.bind(limit).bind(skipped).fetch_all(&self.readers).await?)
    }

    /// Reads in pages, so that no connection is held for long.
    pub async fn for_each_summary(&self, mut visit: impl FnMut(Summary)) -> Result<()> {
        let mut after = SubjectId::default();
        loop {
            let query = sqlx::query_as(
                "SELECT subject_id, body FROM summaries WHERE subject_id > $1 ORDER BY subject_id LIMIT 1000",
            );
            let rows: Vec<SummaryRow> = query.bind(after).fetch_all(&self.readers).await?;
            let Some(last) = rows.last() else { return Ok(()) };
            after = last.subject_id;
            for SummaryRow { body, .. } in rows {
                visit(serde_json::from_str(&body)?);
            }
        }
    }

    pub async fn public_contract(&self, hash: &str) -> Result<Option<Contract>> {
        let query = sqlx::query("SELECT 1 FROM public_contracts WHERE hash = $1 LIMIT 1").bind(hash);
        if query.fetch_optional(&self.readers).await?.is_some() { self.contract(hash).await } else { Ok(None) }
    }

    /// How many observations of a subject were captured at or after a time.
    pub async fn captured_since(&self, subject: &Subject, since: Timestamp) -> Result<i64> {
        let query = sqlx::query_scalar(
            "SELECT count(*) FROM observations WHERE subject_id = $1 AND captured_at >= $2 AND standing <> $3",
        );
        Ok(query.bind(subject.id).bind(Millis(since)).bind(crate::Standing::Reported).fetch_one(&self.readers).await?)
    }
}
