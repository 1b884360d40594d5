//! What can be told of a subject's evidence without loading it.

use std::collections::BTreeSet;

use futures::TryStreamExt;

use crate::columns::placeholders;
use crate::error::Result;
use crate::records::Body;
use crate::{Store, Subject, Writer};

const REVISION: &str = "
    SELECT count(*), CAST(sum(result_id) AS BIGINT), CAST(sum(standing) AS BIGINT),
        CAST(sum(CASE WHEN voided IS NOT NULL THEN at END) AS BIGINT)
    FROM observations WHERE subject_id = $1";
const HASHES_PER_QUERY: usize = 500;

/// It differs whenever an observation has been added or changed.
#[derive(PartialEq, Eq)]
pub struct EvidenceRevision((i64, Option<i64>, Option<i64>, Option<i64>));

impl Store {
    pub async fn evidence_revision(&self, subject: &Subject) -> Result<EvidenceRevision> {
        Ok(EvidenceRevision(sqlx::query_as(REVISION).bind(subject.id).fetch_one(&self.readers).await?))
    }

    /// The size of its distinct results, tool lists and surfaces, as they are stored.
    pub async fn evidence_bytes(&self, subject: &Subject) -> Result<usize> {
        let query = "SELECT body FROM results WHERE id IN (SELECT result_id FROM observations WHERE subject_id = $1)";
        let mut bodies = sqlx::query_scalar::<_, String>(query).bind(subject.id).fetch(&self.readers);
        let (mut contracts, mut surfaces) = (BTreeSet::new(), BTreeSet::new());
        let mut bytes = 0;
        while let Some(body) = bodies.try_next().await? {
            bytes += body.len();
            let body: Body = serde_json::from_str(&body)?;
            contracts.extend(body.captures);
            surfaces.extend(body.surface);
        }
        drop(bodies);
        for (table, hashes) in [("contracts", contracts), ("surfaces", surfaces)] {
            let hashes: Vec<&str> = hashes.iter().map(|hash| hash.as_str()).collect();
            for chunk in hashes.chunks(HASHES_PER_QUERY) {
                bytes += self.stored_bytes(table, chunk).await?;
            }
        }
        Ok(bytes)
    }

    /// The size of a tool list, as it is stored.
    pub async fn contract_bytes(&self, hash: &str) -> Result<usize> {
        self.stored_bytes("contracts", &[hash]).await
    }

    async fn stored_bytes(&self, table: &'static str, hashes: &[&str]) -> Result<usize> {
        let sql = format!(
            "SELECT CAST(coalesce(sum(octet_length(body)), 0) AS BIGINT) FROM {table} WHERE hash IN ({})",
            placeholders(hashes.len())
        );
        let query = sqlx::query_scalar(sqlx::AssertSqlSafe(sql)).persistent(false);
        let bytes: i64 = hashes.iter().fold(query, |query, hash| query.bind(*hash)).fetch_one(&self.readers).await?;
        Ok(bytes.try_into().unwrap_or_default())
    }
}

impl Writer {
    pub async fn evidence_revision(&mut self, subject: &Subject) -> Result<EvidenceRevision> {
        Ok(EvidenceRevision(sqlx::query_as(REVISION).bind(subject.id).fetch_one(self.connection()).await?))
    }
}
