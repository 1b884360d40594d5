//! Two to four servers, side by side.

use askama::Template;
use axum::response::Response;
use driftless_contract::text::{counted, shortened};
use driftless_store::Search;

use super::{Fields, render};
use crate::address::Addressed;
use crate::choosing::{Contender, MAX_SIDE_BY_SIDE};
use crate::http::Call;
use crate::problem::Result;
use crate::show::{Dated, Strip, Text};

const MAX_TOOLS_NAMED: usize = 100;

#[derive(Template)]
#[template(path = "side_by_side.html")]
struct SideBySidePage {
    servers: Vec<Contender>,
    /// What was asked for and is not shown, each with the reason.
    left_out: Vec<(String, &'static str)>,
}

impl SideBySidePage {
    fn address_without(&self, unwanted: &str) -> String {
        let others = self.servers.iter().map(|server| &server.score.summary.target).filter(|other| *other != unwanted);
        format!(
            "/side-by-side?{}",
            others.fold(Fields::default(), |fields, other| fields.and("target", other)).encoded()
        )
    }
}

/// Each `target` is read as the search box reads it, and stands for its best match.
pub async fn show(Call { app, .. }: Call, fields: Fields) -> Result<Response> {
    let mut page = SideBySidePage { servers: Vec::new(), left_out: Vec::new() };
    for text in fields.all("target").take(3 * MAX_SIDE_BY_SIDE) {
        if page.servers.len() == MAX_SIDE_BY_SIDE {
            page.left_out.push((shortened(text, 100), "is left out, since four fit side by side"));
            continue;
        }
        let (found, _) = app.find(&app.query_for(text).await?, &Search { limit: 1, ..Search::default() }).await?;
        match found.first().map(|card| &card.summary.target) {
            Some(target) if page.servers.iter().any(|shown| shown.score.summary.target == *target) => {}
            Some(target) => page.servers.push(app.contender(target).await?),
            None => page.left_out.push((shortened(text, 100), "matches no scored server")),
        }
    }
    render(&page)
}
