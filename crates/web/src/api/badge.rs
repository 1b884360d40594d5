//! Badges. They hold only our own words.

use askama::Template;
use axum::Json;
use axum::http::{HeaderValue, header};
use driftless_score::Status;
use schemars::JsonSchema;
use serde::Serialize;

use super::catalog::Svg;
use super::inputs::{Named, StepName};
use crate::app::App;
use crate::http::Call;
use crate::problem::Result;
use crate::steps::StepVerdict;

const LABEL: &str = "MCP stability";
const STEP_LABEL: &str = "MCP tools";
const GREY: &str = "5f6672";
const GREEN: &str = "15803d";
const BLUE: &str = "1d63d8";
const RED: &str = "c62a2f";
const AMBER: &str = "946200";

#[derive(Serialize, JsonSchema, Template)]
#[serde(rename_all = "camelCase")]
#[template(path = "badge.svg")]
pub struct Badge {
    schema_version: u8,
    label: &'static str,
    message: String,
    color: &'static str,
}

impl Badge {
    /// A README that names an unknown target gets a badge that says so, and not a broken image.
    async fn of(app: &App, target: &str) -> Result<Self> {
        let (message, color) = match app.card(target).await {
            Ok(card) => {
                let color = match card.summary.status {
                    _ if card.freshness.stale => GREY,
                    _ if card.is_edge_only() => AMBER,
                    Status::Stable => GREEN,
                    Status::Building => BLUE,
                    Status::Unstable => RED,
                    Status::Inconclusive => AMBER,
                };
                (card.flagged_headline(), color)
            }
            Err(problem) if problem.is_not_found() => ("not scanned".into(), GREY),
            Err(problem) => return Err(problem),
        };
        Ok(Self { schema_version: 1, label: LABEL, message, color })
    }

    /// Of the label and of the message. The template fits the text to them, whatever the reader's fonts.
    fn widths(&self) -> (usize, usize) {
        let tenths_of_a_pixel = |c: char| if "ijlt ,/f".contains(c) { 39 } else { 69 };
        let width = |text: &str| text.chars().map(tenths_of_a_pixel).sum::<usize>() / 10;
        (width(self.label) + 4, width(&self.message))
    }
}

pub async fn svg(Call { app, .. }: Call, Named { target }: Named) -> Result<Svg> {
    cacheable(&Badge::of(&app, &target.0).await?)
}

pub async fn step(call: Call, StepName { target, from, to }: StepName) -> Result<Svg> {
    let (message, color) = match call.step(&target.0, &from, &to).await {
        Ok(step) => {
            let color = match step.answer.verdict {
                StepVerdict::Safe => GREEN,
                StepVerdict::Breaks => RED,
                StepVerdict::EdgeValuesOnly | StepVerdict::CouldNotTell => AMBER,
                StepVerdict::Queued => BLUE,
            };
            (step.answer.headline, color)
        }
        Err(problem) if problem.is_not_found() || problem.is_too_many() => ("not scanned".into(), GREY),
        Err(problem) => return Err(problem),
    };
    let badge = Badge { schema_version: 1, label: STEP_LABEL, message, color };
    if [BLUE, GREY].contains(&color) { Ok(Svg::new(badge.render()?)) } else { cacheable(&badge) }
}

fn cacheable(badge: &Badge) -> Result<Svg> {
    let mut svg = Svg::new(badge.render()?);
    svg.0.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("max-age=300"));
    Ok(svg)
}

pub async fn shields(Call { app, .. }: Call, Named { target }: Named) -> Result<Json<Badge>> {
    Badge::of(&app, &target.0).await.map(Json)
}
