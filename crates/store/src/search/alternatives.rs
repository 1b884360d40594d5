//! Servers that do the same job, as far as their names, listings and tools' names tell.

use std::collections::HashMap;

use super::index::Field;
use super::words::is_generic;
use crate::columns::SubjectId;
use crate::error::Result;
use crate::public::BriefRow;
use crate::{Brief, Store, Subject};

/// Of the servers that have one word.
const MAX_SHARERS: i64 = 300;
const MAX_WORDS_COMPARED: usize = 40;
/// As of one word of both names, or of three words of tools.
const MIN_SHARED_WEIGHT: u32 = 3;
const MAX_WORDS_SHOWN: usize = 6;
/// What servers of any job say.
const COMMON: [&str; 44] = [
    "access",
    "add",
    "agent",
    "agents",
    "ai",
    "all",
    "allows",
    "api",
    "assistant",
    "assistants",
    "check",
    "create",
    "data",
    "delete",
    "details",
    "enables",
    "find",
    "get",
    "id",
    "info",
    "integration",
    "interact",
    "list",
    "llm",
    "llms",
    "manage",
    "management",
    "new",
    "official",
    "provides",
    "query",
    "read",
    "remote",
    "remove",
    "run",
    "set",
    "sse",
    "status",
    "through",
    "update",
    "use",
    "using",
    "v1",
    "write",
];

pub struct Alternative {
    pub brief: Brief,
    /// The most telling first.
    pub shared_words: Vec<String>,
}

#[derive(Default)]
struct Likeness {
    weight: u32,
    /// A word counts for more, the fewer servers have it.
    words: Vec<(f64, String)>,
}

impl Likeness {
    fn rank(&self) -> f64 {
        self.words.iter().map(|(rank, _)| rank).sum()
    }
}

fn weight_of(field: i64) -> u32 {
    let weights = [(Field::Name, 3), (Field::Purpose, 2), (Field::ToolName, 1)];
    weights.into_iter().find(|(known, _)| *known as i64 == field).map_or(0, |(_, weight)| weight)
}

fn tells_the_job(word: &str) -> bool {
    word.len() > 1 && word.contains(char::is_alphabetic) && !is_generic(word) && !COMMON.contains(&word)
}

impl Store {
    /// The most alike first. The members of its own listings are the same server, and no alternative.
    pub async fn alternatives(&self, subject: &Subject, limit: usize) -> Result<Vec<Alternative>> {
        let mut others = self.likenesses(subject).await?;
        let query = "SELECT subject_id FROM listing_members
                     WHERE name IN (SELECT name FROM listing_members WHERE subject_id = $1)";
        let itself: Vec<SubjectId> = sqlx::query_scalar(query).bind(subject.id).fetch_all(&self.readers).await?;
        others
            .retain(|(id, likeness)| *id != subject.id && !itself.contains(id) && likeness.weight >= MIN_SHARED_WEIGHT);
        others.sort_by(|(id, one), (other_id, other)| other.rank().total_cmp(&one.rank()).then(id.cmp(other_id)));

        let mut alternatives = Vec::new();
        for (id, Likeness { mut words, .. }) in others.into_iter().take(limit) {
            let query = "SELECT summaries.body AS summary, is_current FROM summaries JOIN scores USING (subject_id)
                         WHERE subject_id = $1";
            let row: Option<BriefRow> = sqlx::query_as(query).bind(id).fetch_optional(&self.readers).await?;
            words.sort_by(|one, other| other.0.total_cmp(&one.0));
            let shared_words = words.into_iter().take(MAX_WORDS_SHOWN).map(|(_, word)| word).collect();
            alternatives
                .extend(row.map(|row| row.parse()).transpose()?.map(|brief| Alternative { brief, shared_words }));
        }
        Ok(alternatives)
    }

    async fn likenesses(&self, subject: &Subject) -> Result<Vec<(SubjectId, Likeness)>> {
        let query = sqlx::query_as("SELECT word, field FROM search_words WHERE subject_id = $1 ORDER BY field, word");
        let mut own: Vec<(String, i64)> = query.bind(subject.id).fetch_all(&self.readers).await?;
        own.retain(|(word, field)| weight_of(*field) > 0 && tells_the_job(word));
        let mut likenesses: HashMap<i64, Likeness> = HashMap::new();
        for (word, own_field) in own.into_iter().take(MAX_WORDS_COMPARED) {
            let query = sqlx::query_as(
                "SELECT subject_id, field FROM search_words WHERE field IN (0, 2, 3) AND word = $1 ORDER BY field LIMIT $2",
            );
            let sharers: Vec<(i64, i64)> = query.bind(&word).bind(MAX_SHARERS).fetch_all(&self.readers).await?;
            let rarity = (4.0 * MAX_SHARERS as f64 / sharers.len().max(1) as f64).ln();
            for (id, field) in sharers {
                let weight = weight_of(field).min(weight_of(own_field));
                let likeness = likenesses.entry(id).or_default();
                likeness.weight += weight;
                likeness.words.push((rarity * f64::from(weight), word.clone()));
            }
        }
        Ok(likenesses.into_iter().map(|(id, likeness)| (SubjectId(id), likeness)).collect())
    }
}
