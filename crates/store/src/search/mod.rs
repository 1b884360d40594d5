//! Search, filters and sorting over the public scores. A page is read along an index, so its cost follows its size.

mod alternatives;
mod index;
mod words;

use driftless_diff::Impact;
use driftless_score::Status;
use schemars::JsonSchema;
use serde::Deserialize;

pub use alternatives::Alternative;
pub(crate) use index::Described;
pub use words::is_generic;

use crate::error::Result;
use crate::public::BriefRow;
use crate::{Brief, Store};

/// Counting stops past this.
pub const MAX_COUNTED: usize = 1000;
/// A cursor that starts with it counts the named targets that have been shown.
const AMONG_NAMED: char = '!';
/// Fewer matches than this are fetched and sorted. With more, the sorted index soon fills a page.
const FEW_MATCHES: i64 = 200;
const SOURCES: [&str; 7] = ["npm", "pypi", "oci", "mcpb", "cargo", "nuget", "hosted"];
const STATUSES: [&str; 4] = ["stable", "unstable", "building", "inconclusive"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Sort {
    #[default]
    Best,
    Updated,
    Broken,
    Highest,
    Lowest,
    Name,
    TrackRecord,
}

#[derive(Debug, Clone, Default)]
pub struct Search<'a> {
    /// Each of its words must begin a word of the server's names, of its listings or of its tools.
    pub text: &'a str,
    /// The targets that the text may spell. In the order `Best` they come first.
    pub named: &'a [String],
    pub status: Option<Status>,
    /// The worst of the breaks in the window.
    pub impact: Option<Impact>,
    pub source: Option<&'a str>,
    /// `Best` puts names before descriptions and tools, and whole words first; without any text it is `Updated`.
    pub sort: Sort,
    /// The `next` of the page before.
    pub after: Option<&'a str>,
    pub limit: u32,
}

pub struct Found {
    pub briefs: Vec<Brief>,
    pub next: Option<String>,
}

#[derive(sqlx::FromRow)]
struct FoundRow {
    #[sqlx(flatten)]
    brief: BriefRow,
    next_cursor: String,
}

/// SQL whose text is all ours. Whatever came from outside is bound.
#[derive(Default)]
struct Bindings(Vec<String>);

impl Bindings {
    fn text(&mut self, value: impl Into<String>) -> String {
        self.0.push(value.into());
        format!("${}", self.0.len())
    }

    /// What is no number comes after every row.
    fn number(&mut self, text: &str) -> String {
        format!("CAST({} AS BIGINT)", self.text(text.parse().unwrap_or(i64::MAX).to_string()))
    }

    /// Whether a row of `search_words` under this name matches.
    fn begins(&mut self, row: &str, word: &str) -> String {
        let (first, end) = (self.text(word), self.text(format!("{word}{}", char::MAX)));
        let in_names = if is_short(word) { format!(" AND {row}.field + 0 <= 1") } else { String::new() };
        format!("{row}.word >= {first} AND {row}.word < {end}{in_names}")
    }
}

/// It would begin a large part of all the words of descriptions, so it is looked for in names alone.
fn is_short(word: &str) -> bool {
    word.len() < 3
}

impl Search<'_> {
    /// All that a summary `s` has to meet, with these words.
    fn conditions(&self, words: &[Word], values: &mut Bindings) -> Vec<String> {
        let mut conditions = vec!["1 = 1".to_owned()];
        for Word { text, matches } in words {
            let begins = values.begins("o", text);
            conditions.push(match *matches < FEW_MATCHES {
                true => format!("s.subject_id IN (SELECT o.subject_id FROM search_words o WHERE {begins})"),
                false => {
                    format!("EXISTS (SELECT 1 FROM search_words o WHERE o.subject_id = s.subject_id AND {begins})")
                }
            });
        }
        conditions.extend(self.impact.map(|impact| format!("s.impact = {}", values.text(impact.as_str()))));
        conditions.extend(self.status.map(|status| format!("s.status = {}", values.text(status.to_string()))));
        conditions.extend(self.source.map(|source| format!("s.source = {}", values.text(source))));
        conditions
    }

    fn named_list(&self, values: &mut Bindings) -> String {
        let list = self.named.iter().map(|target| values.text(target));
        Vec::from_iter(["''".to_owned()].into_iter().chain(list)).join(", ")
    }

    /// Along the index of the rarest word. A server comes at the best of its words that match.
    fn by_match(&self, rarest: &str, others: &[Word], values: &mut Bindings) -> Selection {
        let mut conditions = self.conditions(others, values);
        let fields = if is_short(rarest) { "0, 1" } else { "0, 1, 2, 3, 4" };
        conditions.push(format!(
            "s.subject_id = w.subject_id AND s.target NOT IN ({}) AND w.field IN ({fields}) AND {} AND NOT EXISTS (
                 SELECT 1 FROM search_words e WHERE e.subject_id = w.subject_id AND {} AND e.word <> w.word
                 AND (e.field, e.word) < (w.field, w.word))",
            self.named_list(values),
            values.begins("w", rarest),
            values.begins("e", rarest),
        ));
        let mut place = self.after.into_iter().flat_map(|after| after.rsplit('.'));
        if let Some((id, word)) = place.next().zip(place.next()) {
            let (field, word, id) = (values.number(place.next().unwrap_or("0")), values.text(word), values.number(id));
            conditions.push(format!("(w.field + 0, w.word, w.subject_id) > ({field}, {word}, {id})"));
        }
        Selection {
            // SQLite keeps the order of a cross join.
            tables: "search_words w CROSS JOIN summaries s",
            conditions,
            order: "w.field, w.word, w.subject_id",
            cursor: "CAST(w.field AS TEXT) || '.' || w.word || '.' || CAST(w.subject_id AS TEXT)".to_owned(),
        }
    }

    fn by_column(&self, words: &[Word], values: &mut Bindings) -> Selection {
        let order = match self.sort {
            Sort::Best | Sort::Updated => "s.by_update",
            Sort::Broken => "s.by_break",
            Sort::Highest => "s.by_highest",
            Sort::Lowest => "s.by_lowest",
            Sort::TrackRecord => "s.by_record",
            Sort::Name => "s.target",
        };
        let mut conditions = self.conditions(words, values);
        if let Some(after) = self.after {
            let after = if self.sort == Sort::Name { values.text(after) } else { values.number(after) };
            conditions.push(format!("{order} > {after}"));
        }
        let open = match (self.status, self.source) {
            (Some(_), None) => Some(("source", &SOURCES[..])),
            (None, Some(_)) => Some(("status", &STATUSES[..])),
            _ => None,
        };
        // The filtered indexes need both columns, so a page is read for each value of the one that was left open.
        if let Some((column, choices)) = open {
            let shared = conditions.join(" AND ");
            let limit = self.limit + 1;
            let page = |choice| {
                format!(
                    "SELECT subject_id FROM (SELECT s.subject_id FROM summaries s
                     WHERE {shared} AND s.{column} = '{choice}' ORDER BY {order} LIMIT {limit}) AS page"
                )
            };
            conditions =
                vec![format!("s.subject_id IN ({})", Vec::from_iter(choices.iter().map(page)).join(" UNION ALL "))];
        }
        Selection { tables: "summaries s", conditions, order, cursor: format!("CAST({order} AS TEXT)") }
    }
}

/// A word of a query, with its number of matches as far as that matters.
struct Word {
    text: String,
    matches: i64,
}

struct Selection {
    tables: &'static str,
    conditions: Vec<String>,
    order: &'static str,
    cursor: String,
}

impl Store {
    /// With named targets and no text, it finds those alone.
    pub async fn search(&self, search: &Search<'_>) -> Result<Found> {
        let words = self.rarest_first(search.text).await?;
        let mut values = Bindings::default();
        let mut rows = Vec::new();
        let selection = match words.split_first() {
            None if !search.named.is_empty() => {
                rows = self.named_rows(search).await?;
                None
            }
            Some((rarest, others)) if search.sort == Sort::Best => {
                rows = self.named_rows(search).await?;
                Some(search.by_match(&rarest.text, others, &mut values))
            }
            _ => Some(search.by_column(&words, &mut values)),
        };
        if let Some(selection) = selection {
            rows.extend(self.select(selection, values, search.limit + 1).await?);
        }
        let has_more = rows.len() > search.limit as usize;
        rows.truncate(search.limit as usize);
        Ok(Found {
            next: rows.last().filter(|_| has_more).map(|row| row.next_cursor.clone()),
            briefs: rows.iter().map(|row| row.brief.parse()).collect::<Result<_>>()?,
        })
    }

    /// How many servers match, up to one more than `MAX_COUNTED`.
    pub async fn count_matches(&self, search: &Search<'_>) -> Result<usize> {
        let from_the_start = Search { after: None, ..search.clone() };
        let words = self.rarest_first(search.text).await?;
        let mut values = Bindings::default();
        let (tables, conditions) = match words.split_first() {
            None if !search.named.is_empty() => return Ok(self.named_rows(&from_the_start).await?.len()),
            None => ("summaries s", search.conditions(&[], &mut values)),
            Some((rarest, others)) => {
                let Selection { tables, conditions, .. } = from_the_start.by_match(&rarest.text, others, &mut values);
                (tables, conditions)
            }
        };
        let conditions = conditions.join(" AND ");
        let sql = format!(
            "SELECT count(*) FROM (SELECT 1 FROM {tables} WHERE {conditions} LIMIT {}) AS few",
            MAX_COUNTED + 1
        );
        let query =
            values.0.into_iter().fold(sqlx::query_scalar(sqlx::AssertSqlSafe(sql)), |query, value| query.bind(value));
        let count: i64 = query.fetch_one(&self.readers).await?;
        Ok(usize::try_from(count).unwrap_or_default() + self.named_rows(&from_the_start).await?.len())
    }

    /// Those that no earlier page has had.
    async fn named_rows(&self, search: &Search<'_>) -> Result<Vec<FoundRow>> {
        let shown = search.after.map_or(Some(0), |after| after.strip_prefix(AMONG_NAMED)?.parse().ok());
        let Some(shown) = shown.filter(|_| !search.named.is_empty()) else { return Ok(Vec::new()) };
        let mut values = Bindings::default();
        let mut conditions = search.conditions(&[], &mut values);
        conditions.push(format!("s.target IN ({})", search.named_list(&mut values)));
        let selection =
            Selection { tables: "summaries s", conditions, order: "s.target", cursor: "s.target".to_owned() };
        let rows = self.select(selection, values, u32::MAX).await?.into_iter().zip(1..).skip(shown);
        Ok(rows.map(|(row, count)| FoundRow { next_cursor: format!("{AMONG_NAMED}{count}"), ..row }).collect())
    }

    async fn select(&self, selection: Selection, values: Bindings, limit: u32) -> Result<Vec<FoundRow>> {
        let Selection { tables, conditions, order, cursor } = selection;
        let sql = format!(
            "SELECT s.body AS summary, {cursor} AS next_cursor,
                 (SELECT is_current FROM scores WHERE scores.subject_id = s.subject_id) AS is_current
             FROM {tables} WHERE {} ORDER BY {order} LIMIT {limit}",
            conditions.join(" AND "),
        );
        let query =
            values.0.into_iter().fold(sqlx::query_as(sqlx::AssertSqlSafe(sql)), |query, value| query.bind(value));
        Ok(query.fetch_all(&self.readers).await?)
    }

    /// Of common words the longest is first. A plural that nothing has stands for its singular.
    async fn rarest_first(&self, text: &str) -> Result<Vec<Word>> {
        let mut counted = Vec::new();
        for text in words::of_query(text) {
            let word = self.counted(&text).await?;
            counted.push(match text.strip_suffix('s').filter(|singular| word.matches == 0 && singular.len() > 2) {
                Some(singular) => self.counted(singular).await?,
                None => word,
            });
        }
        counted.sort_by_key(|word| (word.matches, std::cmp::Reverse(word.text.len())));
        Ok(counted)
    }

    async fn counted(&self, text: &str) -> Result<Word> {
        let query = sqlx::query_scalar(
            "SELECT count(*) FROM (SELECT 1 FROM search_words WHERE word >= $1 AND word < $2 LIMIT $3) AS few",
        );
        let query = query.bind(text).bind(format!("{text}{}", char::MAX)).bind(FEW_MATCHES);
        Ok(Word { text: text.to_owned(), matches: query.fetch_one(&self.readers).await? })
    }
}
