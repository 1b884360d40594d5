//! The words under which a server is found.

use std::collections::BTreeMap;

use driftless_contract::text::shortened;
use driftless_contract::{Contract, Hash, Target};
use driftless_score::{ListingLabel, Score};
use serde_json::{Value, json};

use super::words;
use crate::Writer;
use crate::columns::SubjectId;
use crate::error::Result;

const MAX_LABELS: usize = 3;
const MAX_TITLE_CHARS: usize = 100;
const MAX_DESCRIPTION_CHARS: usize = 200;
const MAX_TOOLS: usize = 300;
const MAX_TOOL_DESCRIPTION_WORDS: usize = 40;
const MAX_WORDS_OF_A_FIELD: usize = 64;
const WORDS_PER_INSERT: usize = 32;

/// Where a word was found, the best match first. The numbers are stored.
#[derive(Clone, Copy)]
pub(super) enum Field {
    Name = 0,
    /// A scope, a host, a repository, or two words of the name written as one.
    OtherName = 1,
    /// A listing's description, and what half of the tools have in their names.
    Purpose = 2,
    ToolName = 3,
    ToolDescription = 4,
}

/// All that a server's words come from.
pub(crate) struct Described {
    target: String,
    /// Each with the address of its repository.
    listings: Vec<(ListingLabel, String)>,
    tools: Option<Hash>,
}

#[derive(Default)]
struct Words(BTreeMap<String, Field>);

impl Described {
    /// `listings` are the registry's rows, as JSON.
    pub fn of<'a>(score: &Score, listings: impl Iterator<Item = &'a str>) -> Self {
        let listing = |row: Value| {
            let server = &row["server"];
            let text = |key: &str, limit: usize| server[key].as_str().map(|text| shortened(text, limit));
            let (title, description) = (text("title", MAX_TITLE_CHARS), text("description", MAX_DESCRIPTION_CHARS));
            let label = ListingLabel { name: server["name"].as_str()?.to_owned(), title, description };
            Some((label, server["repository"]["url"].as_str().unwrap_or_default().to_owned()))
        };
        Self {
            target: score.target.clone(),
            listings: listings.filter_map(|row| listing(serde_json::from_str(row).ok()?)).collect(),
            tools: score.newest_usable().and_then(|release| release.hash.clone()),
        }
    }

    pub fn hash(&self) -> Hash {
        Hash::of_json(&json!([self.target, self.listings, self.tools]))
    }

    pub fn labels(&self) -> Vec<ListingLabel> {
        self.listings.iter().take(MAX_LABELS).map(|(label, _)| label.clone()).collect()
    }

    fn words(&self, tools: &Contract) -> Words {
        let mut found = Words::default();
        let own_name = match self.target.parse() {
            Ok(Target::Package { package, .. }) => package.short_name().to_owned(),
            Ok(Target::Hosted(url)) => url.path().to_owned(),
            _ => String::new(),
        };
        let mut names = vec![own_name.as_str()];
        let mut other_names = vec![self.target.as_str()];
        for (label, repository) in &self.listings {
            names.extend(label.name.rsplit('/').next().into_iter().chain(label.title.as_deref()));
            other_names.extend([label.name.as_str(), repository.splitn(4, '/').last().unwrap_or_default()]);
        }
        // A scope is the name of a package that is only called `mcp`.
        if words::of_prose(&own_name).next().is_none() {
            names.extend(self.target.strip_prefix("npm:@"));
        }
        found.add(Field::Name, names.iter().flat_map(|name| words::of_identifier(name)));
        let other_names = Vec::from_iter(other_names.iter().chain(&names).map(|name| words::of_identifier(name)));
        let joined = other_names.iter().flat_map(|name| words::joined(name));
        found.add(Field::OtherName, other_names.iter().flatten().cloned().chain(joined));
        let descriptions = self.listings.iter().filter_map(|(label, _)| label.description.as_deref());
        found.add(Field::Purpose, descriptions.flat_map(words::of_prose));
        found.add_tools(tools);
        found
    }
}

impl Words {
    /// A word keeps the first field that it is found in.
    fn add(&mut self, field: Field, words: impl Iterator<Item = String>) {
        let room = self.0.len() + MAX_WORDS_OF_A_FIELD;
        for word in words {
            if self.0.len() < room {
                self.0.entry(word).or_insert(field);
            }
        }
    }

    fn add_tools(&mut self, contract: &Contract) {
        let tools = Vec::from_iter(contract.tools().take(MAX_TOOLS));
        let in_names = commonest_first(tools.iter().map(|tool| words::of_identifier(tool.name())));
        let is_shared = |count: usize| count > 1 && 2 * count >= tools.len();
        self.add(Field::Purpose, in_names.iter().filter(|(_, count)| is_shared(*count)).map(|(word, _)| word.clone()));
        self.add(Field::ToolName, in_names.into_iter().map(|(word, _)| word));
        let descriptions = tools.iter().filter_map(|tool| tool.json()["description"].as_str());
        let of_each = descriptions.map(|text| words::of_prose(text).take(MAX_TOOL_DESCRIPTION_WORDS).collect());
        let in_descriptions = commonest_first(of_each).into_iter().map(|(word, _)| word);
        self.add(Field::ToolDescription, in_descriptions.filter(|word| word.len() > 2));
    }
}

/// Each word, with the number of texts that have it.
fn commonest_first(texts: impl Iterator<Item = Vec<String>>) -> Vec<(String, usize)> {
    let mut counts = BTreeMap::new();
    for mut text in texts {
        text.sort();
        text.dedup();
        for word in text.into_iter().filter(|word| !words::is_generic(word)) {
            *counts.entry(word).or_default() += 1;
        }
    }
    let mut counts: Vec<(String, usize)> = counts.into_iter().collect();
    counts.sort_by_key(|(word, count)| std::cmp::Reverse((*count, word.len())));
    counts
}

impl Writer {
    pub(crate) async fn save_search_words(&mut self, id: SubjectId, described: &Described) -> Result<()> {
        let query = sqlx::query_scalar("SELECT body FROM contracts WHERE hash = $1");
        let body: Option<String> =
            query.bind(described.tools.as_ref().map_or("", Hash::as_str)).fetch_optional(self.connection()).await?;
        let tools = body.and_then(|body| serde_json::from_str(&body).ok()).unwrap_or_default();
        let words = Vec::from_iter(described.words(&tools).0);

        sqlx::query("DELETE FROM search_words WHERE subject_id = $1").bind(id).execute(self.connection()).await?;
        for chunk in words.chunks(WORDS_PER_INSERT) {
            let tuples = Vec::from_iter((1..=chunk.len()).map(|at| format!("($1, ${}, ${})", 2 * at, 2 * at + 1)));
            let sql = format!("INSERT INTO search_words (subject_id, word, field) VALUES {}", tuples.join(", "));
            let query = sqlx::query(sqlx::AssertSqlSafe(sql)).bind(id);
            let query = chunk.iter().fold(query, |query, (word, field)| query.bind(word).bind(*field as i64));
            query.execute(self.connection()).await?;
        }
        Ok(())
    }
}
