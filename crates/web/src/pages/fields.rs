//! A request's query or form, without the fields that were left empty.

use axum::http::Uri;
use driftless_contract::Target;
use serde::de::DeserializeOwned;
use url::form_urlencoded::{Serializer, parse};

use crate::http::parameters;
use crate::lookup::public_target;
use crate::problem::{Problem, Result};

#[derive(Clone, Default)]
pub struct Fields(Vec<(String, String)>);

impl Fields {
    pub fn of(encoded: &[u8]) -> Self {
        parse(encoded).fold(Self::default(), |fields, (name, value)| fields.and(&name, &value))
    }

    pub fn of_query(uri: &Uri) -> Self {
        Self::of(uri.query().unwrap_or_default().as_bytes())
    }

    /// Postgres cannot take a NUL.
    pub fn and(mut self, name: &str, value: &str) -> Self {
        self.0.extend((!value.trim().is_empty()).then(|| (name.to_owned(), value.replace('\0', "\u{fffd}"))));
        self
    }

    pub fn with(self, name: &str, value: &str) -> Self {
        self.without(name).and(name, value)
    }

    pub fn without(mut self, unwanted: &str) -> Self {
        self.0.retain(|(name, _)| name != unwanted);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn encoded(&self) -> String {
        Serializer::new(String::new()).extend_pairs(&self.0).finish()
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        parameters(self.0.iter().map(|(name, value)| (name, value))).map_err(|_| mistyped())
    }

    pub fn all(&self, wanted: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(name, _)| name == wanted).map(|(_, value)| &**value)
    }

    pub fn first(&self, wanted: &str) -> Option<&str> {
        self.all(wanted).next()
    }

    pub fn target(&self) -> Result<Target> {
        public_target(self.first("target").ok_or_else(mistyped)?.trim()).map_err(|problem| {
            match problem.is_not_found() {
                true => problem,
                false => mistyped(),
            }
        })
    }

    pub fn only_target(&self) -> Option<String> {
        self.target().ok().filter(|_| self.all("target").count() == 1).map(|target| target.to_string())
    }
}

fn mistyped() -> Problem {
    Problem::bad_request("A part of this address is missing or mistyped. Look the server up here.")
}
