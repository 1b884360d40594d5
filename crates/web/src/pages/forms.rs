//! The two forms of a page: HTML with what a link's preview needs, and Markdown.

use askama::Template;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderValue, Uri, header};
use axum::response::{IntoResponse, Response};
use htmd::element_handler::{HandlerResult, Handlers};
use htmd::options::{BulletListMarker, CodeBlockStyle, Options};
use htmd::{Element, HtmlToMarkdown};

use crate::address::MARKDOWN_ENDING;
use crate::http::Call;
use crate::problem::{Problem, Result};
use crate::show::Text;

/// They say nothing in text.
const LEFT_OUT: [&str; 8] = ["button", "fieldset", "label", "select", "svg", "nav", "img", "i"];
const CLASSES_LEFT_OUT: [&str; 4] = ["axis", "scale", "dial", "days-legend"];

#[derive(Template)]
#[template(path = "parts/preview.html")]
struct PreviewTags<'a> {
    /// These two are escaped already.
    title: &'a str,
    description: &'a str,
    origin: String,
    target: Option<String>,
    markdown: String,
}

pub fn markdown_path(path: &str) -> String {
    let page = if path == "/" { "/index" } else { path.trim_end_matches('/') };
    format!("{page}{MARKDOWN_ENDING}")
}

fn markdown_address(address: &str) -> String {
    let (path, query) = address.split_at(address.find('?').unwrap_or(address.len()));
    markdown_path(path) + query
}

/// Only our templates write these marks, since all else is escaped.
fn between<'a>(html: &'a str, start: &str, end: &str) -> &'a str {
    html.split_once(start).and_then(|(_, rest)| rest.split_once(end)).map_or("", |(inner, _)| inner)
}

/// `target` is the server that the page is about.
pub async fn in_the_form_asked(call: &Call, uri: &Uri, target: Option<String>, page: Response) -> Response {
    converted(call, uri, target, page).await.into_response()
}

async fn converted(call: &Call, uri: &Uri, target: Option<String>, page: Response) -> Result<Response> {
    let wants_markdown = uri.path().ends_with(MARKDOWN_ENDING);
    let (mut head, body) = page.into_parts();
    let bytes = to_bytes(body, usize::MAX).await.map_err(Problem::internal)?;
    let html = String::from_utf8(bytes.into()).map_err(Problem::internal)?;
    let text = if wants_markdown {
        if let Some(location) = head.headers.get(header::LOCATION).and_then(|value| value.to_str().ok()) {
            head.headers.insert(header::LOCATION, markdown_address(location).parse().map_err(Problem::internal)?);
        }
        head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/markdown; charset=utf-8"));
        call.app.compute(html.len(), async move { markdown_of(&html) }).await?
    } else if head.status.is_success() {
        let tags = PreviewTags {
            title: between(&html, "<title>", "</title>"),
            description: between(&html, "name=\"description\" content=\"", "\""),
            origin: call.origin(),
            target,
            markdown: markdown_address(uri.path_and_query().map_or("/", |address| address.as_str())),
        };
        html.replacen("</head>", &format!("{}\n</head>", tags.render()?), 1)
    } else {
        html
    };
    Ok(Response::from_parts(head, Body::from(text)))
}

fn markdown_of(html: &str) -> Result<String> {
    let mut main = between(html, "<main id=\"main\">", "</main>").to_owned();
    for (tag, text) in [
        ("<del>", "[removed: "),
        ("</del>", "]"),
        ("<ins>", "[added: "),
        ("</ins>", "]"),
        ("</samp>", "\n"),
        ("</span><span", "</span> <span"),
        ("<th scope=\"row\">", "<td>"),
    ] {
        main = main.replace(tag, text);
    }
    // No run of backticks in a server's text can end an indented block.
    let options = Options {
        code_block_style: CodeBlockStyle::Indented,
        bare_pre_as_code_block: true,
        bullet_list_marker: BulletListMarker::Dash,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(LEFT_OUT.into())
        .add_handler(vec!["div", "ul"], unless_part_of_a_picture)
        .build();
    let markdown = converter.convert(main.as_str()).map_err(Problem::internal)?;
    // An agent follows a link as it is written.
    Ok(["from", "to", "tool", "cursor", "target"]
        .iter()
        .fold(markdown, |text, name| text.replace(&format!("\\&{name}="), &format!("&{name}=")))
        + "\n")
}

fn unless_part_of_a_picture(handlers: &dyn Handlers, element: &Element) -> Option<HandlerResult> {
    let classes = element.node.attr("class");
    if classes.is_some_and(|classes| classes.split(' ').any(|class| CLASSES_LEFT_OUT.contains(&class))) {
        None
    } else {
        handlers.fallback(element)
    }
}
