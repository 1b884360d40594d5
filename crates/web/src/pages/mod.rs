//! The pages. Each is a struct with a template in `web/templates/`, and works without JavaScript.

mod about;
mod assets;
mod chart;
mod compare;
mod fields;
mod for_programs;
mod forms;
mod home;
mod invitation;
mod preview;
mod reference;
mod report;
mod scan;
mod server;
mod side_by_side;
mod year_chart;

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::http::Uri;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use self::fields::Fields;
use self::forms::in_the_form_asked;
use crate::address::{KINDS_IN_PATHS, MARKDOWN_ENDING, STEP_SEPARATOR, split_path};
use crate::app::App;
use crate::http::Call;
use crate::problem::{Problem, Result};

pub fn routes(openapi: &Value) -> Router<App> {
    let reference = Arc::new(reference::Reference::of(openapi));
    let pages = [
        page("/", home::show),
        page("/server", server::show),
        page("/compare", compare::show),
        page("/step", compare::show_step),
        page("/report", report::show),
        page("/side-by-side", side_by_side::show),
        page("/scan", scan::show),
        page("/registry", about::registry),
        page("/method", about::method),
        page("/rules", about::rules),
        page("/api", move |call, _| std::future::ready(reference.page(&call))),
    ];
    let mut routes = pages.into_iter().fold(Router::new(), Router::merge);
    for kind in KINDS_IN_PATHS {
        routes = routes.route(&format!("/{kind}/{{*name}}"), get(by_path));
    }
    routes
        .route("/scan", post(scan::submit))
        .route("/card.png", get(preview::card))
        .merge(for_programs::routes())
        .route("/static/{name}", get(assets::serve))
        .fallback(not_found)
}

/// At its path, and in Markdown beside it.
fn page<F: Future<Output = Result<Response>> + Send + 'static>(
    path: &str,
    show: impl Fn(Call, Fields) -> F + Clone + Send + Sync + 'static,
) -> Router<App> {
    let handler = get(move |call: Call, uri: Uri| async move {
        let fields = Fields::of_query(&uri);
        let target = fields.only_target();
        let page = show(call.clone(), fields).await.unwrap_or_else(error_page);
        in_the_form_asked(&call, &uri, target, page).await
    });
    Router::new().route(&forms::markdown_path(path), handler.clone()).route(path, handler)
}

async fn by_path(call: Call, uri: Uri) -> Response {
    let path = percent_decode_str(uri.path()).decode_utf8_lossy();
    let (target, rest) = split_path(path.strip_suffix(MARKDOWN_ENDING).unwrap_or(&path)).unwrap_or_default();
    let fields = Fields::of_query(&uri).with("target", &target);
    let step = rest
        .strip_prefix("compare/")
        .and_then(|versions| versions.split_once(STEP_SEPARATOR).or(versions.split_once("..")));
    let page = match (rest, step) {
        (_, Some((from, to))) => compare::show_step(call.clone(), fields.with("from", from).with("to", to)).await,
        ("", _) if target.starts_with("registry:") => server::show_listing(call.clone(), fields).await,
        ("", _) => server::show(call.clone(), fields).await,
        ("compare", _) => compare::show(call.clone(), fields).await,
        ("report", _) => report::show(call.clone(), fields).await,
        _ => Err(no_such_page()),
    };
    in_the_form_asked(&call, &uri, Some(target), page.unwrap_or_else(error_page)).await
}

fn render(page: &impl Template) -> Result<Response> {
    Ok(Html(page.render()?).into_response())
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    problem: &'a Problem,
    /// What was typed, to be corrected.
    typed: &'a str,
}

fn error_page(problem: Problem) -> Response {
    error_page_about(&problem, "")
}

fn error_page_about(problem: &Problem, typed: &str) -> Response {
    problem.respond_with(render(&ErrorPage { problem, typed }))
}

fn no_such_page() -> Problem {
    Problem::not_found("There is no such page.")
}

async fn not_found(uri: Uri) -> Response {
    let is_api = uri.path().starts_with("/api/") || uri.path().starts_with("/v0");
    if is_api {
        Problem::not_found("There is no such route. /api lists them.").into_response()
    } else {
        error_page(no_such_page())
    }
}
