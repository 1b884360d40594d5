//! Finds the scored servers for whatever someone has typed or pasted.

use driftless_contract::Target;
use driftless_store::{Search, is_generic};

use crate::app::App;
use crate::freshness::Card;
use crate::problem::Result;
use crate::sought::Sought;

const MAX_WORDS_TRIED: usize = 4;

/// What a search for something sought comes down to.
#[derive(Default)]
pub struct Query {
    pub phrase: String,
    named: Vec<String>,
}

impl Query {
    pub fn with<'a>(&'a self, filters: &Search<'a>) -> Search<'a> {
        Search { text: &self.phrase, named: &self.named, ..filters.clone() }
    }
}

impl App {
    pub async fn query_for(&self, text: &str) -> Result<Query> {
        if text.trim().is_empty() {
            return Ok(Query::default());
        }
        let sought = Sought::of(text);
        let mut query = Query { phrase: String::new(), named: sought.spellings() };
        for target in &sought.targets {
            if let Target::Listing(name) = target {
                let members = self.store.members(&[name]).await?.into_values().flatten();
                query.named.extend(members.map(|member| member.target));
            }
        }
        if !sought.targets.is_empty() {
            // It is no target's name, so that an unknown listing finds nothing.
            query.named.push(String::new());
            if sought.phrases.is_empty() || self.count_unfiltered(&query).await? > 0 {
                return Ok(query);
            }
        }
        let mut phrases = sought.phrases.into_iter().peekable();
        while let Some(phrase) = phrases.next() {
            query.phrase = phrase;
            if phrases.peek().is_some() && self.count_unfiltered(&query).await? > 0 {
                break;
            }
        }
        Ok(query)
    }

    /// For words that find nothing together: the words as one, or else the one that finds the fewest servers.
    pub async fn looser_query(&self, text: &str) -> Result<Option<Query>> {
        let Some(text) = Sought::of(text).public_text.filter(|text| !text.contains(':')) else { return Ok(None) };
        let words = Vec::from_iter(
            text.split([' ', '/']).filter(|word| word.len() > 2 && !is_generic(word)).take(MAX_WORDS_TRIED),
        );
        let mut found = Vec::new();
        for phrase in
            [words.concat()].into_iter().chain(words.iter().map(|word| (*word).to_owned())).filter(|_| words.len() > 1)
        {
            let query = Query { phrase, named: Vec::new() };
            found.push((self.count_unfiltered(&query).await?, query));
        }
        Ok(found.into_iter().filter(|(count, _)| *count > 0).min_by_key(|(count, _)| *count).map(|(_, query)| query))
    }

    pub async fn count_unfiltered(&self, query: &Query) -> Result<usize> {
        Ok(self.store.count_matches(&query.with(&Search::default())).await?)
    }

    /// One page, and the cursor of the next.
    pub async fn find(&self, query: &Query, filters: &Search<'_>) -> Result<(Vec<Card>, Option<String>)> {
        let found = self.store.search(&query.with(filters)).await?;
        Ok((found.briefs.into_iter().map(|brief| Card::of(brief, self.now())).collect(), found.next))
    }
}
