//! The headers of each request to an endpoint.

use std::collections::HashMap;

use driftless_contract::Contract;
use driftless_contract::text::safe_excerpt;
use driftless_net::Response;
use driftless_net::header::{HeaderMap, HeaderValue};
use serde_json::Value;

use crate::param_headers::{ParamHeaders, encoded};
use crate::{Fault, REVISION_KEY, STATELESS_REVISION};

const SESSION_ID: &str = "mcp-session-id";
pub(super) const EVENT_STREAM: &str = "text/event-stream";

pub(super) struct RequestHeaders {
    /// The entry's own, with its credentials.
    pub configured: HeaderMap,
    pub session_id: Option<HeaderValue>,
    /// By tool, for those that mark a parameter.
    param_headers: HashMap<String, Result<ParamHeaders, &'static str>>,
}

impl RequestHeaders {
    pub fn new(configured: HeaderMap) -> Self {
        Self { configured, session_id: None, param_headers: HashMap::new() }
    }

    pub fn learn_tools(&mut self, tools: &Contract) {
        let marked =
            tools.tools().filter_map(|tool| Some((tool.name().to_owned(), ParamHeaders::of(tool.input_schema()?))));
        self.param_headers =
            marked.filter(|(_, headers)| !headers.as_ref().is_ok_and(ParamHeaders::is_empty)).collect();
    }

    pub fn learn_session(&mut self, response: &Response) {
        if let Some(id) = response.headers().get(SESSION_ID) {
            self.session_id = Some(id.clone());
        }
    }

    pub fn with(&self, revision: Option<&str>, extra: &[(&'static str, Option<&str>)]) -> HeaderMap {
        let mut headers = self.configured.clone();
        if let Some(id) = &self.session_id {
            headers.insert(SESSION_ID, id.clone());
        }
        for (name, value) in extra.iter().chain(&[("mcp-protocol-version", revision)]) {
            if let Some(value) = value.and_then(|value| HeaderValue::from_str(value).ok()) {
                headers.insert(*name, value);
            }
        }
        headers
    }

    pub fn of_stream(&self, revision: Option<&str>) -> HeaderMap {
        self.with(revision, &[("accept", Some(EVENT_STREAM))])
    }

    pub fn of_post(&self, message: &Value, revision: Option<&str>) -> Result<HeaderMap, Fault> {
        let (method, params) = (message["method"].as_str(), &message["params"]);
        let own_revision = params["_meta"][REVISION_KEY].as_str();
        let revision = own_revision.or(revision);
        let is_stateless = own_revision.is_some() || revision == Some(STATELESS_REVISION);
        let mut headers = self.with(
            revision,
            &[
                ("accept", Some("application/json, text/event-stream")),
                ("content-type", Some("application/json")),
                ("mcp-method", method.filter(|_| is_stateless)),
            ],
        );
        let subject = ["name", "uri", "taskId"].into_iter().find_map(|key| params[key].as_str());
        let Some(name) = subject.filter(|_| is_stateless) else { return Ok(headers) };
        if let Some(value) = encoded(name) {
            headers.insert("mcp-name", value);
        }
        match self.param_headers.get(name).filter(|_| method == Some("tools/call")) {
            Some(Ok(marked)) => marked.add_to(&mut headers, &params["arguments"]),
            Some(Err(why)) => {
                let tool = safe_excerpt(name, 100);
                return Err(Fault::CallNotMade(format!("no client may call `{tool}`, for its `x-mcp-header`: {why}")));
            }
            None => {}
        }
        Ok(headers)
    }
}
