//! Fills in variables, in each client's own syntax.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::conventions::References;
use crate::variables::{Expansion, Reference, Variables};
use crate::{Entry, Places, conventions};

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{(?<braced>[^}]+)\}|\$(?<bare>[A-Za-z_][A-Za-z0-9_]*)").expect("a valid pattern"));

static LABELLED_REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{(?<braced>(?:env|file):[^}]+)\}").expect("a valid pattern"));

pub(crate) struct Expander<'a> {
    entry: &'a Entry,
    places: &'a Places,
    pub variables: Variables,
    /// Whether a `${…}` stays as it is, since this client does not read it.
    pub has_foreign_syntax: bool,
    /// Whether the variables that the client sets for a server are filled in too, which the client does not do.
    pub fills_server_variables: bool,
}

impl<'a> Expander<'a> {
    pub fn new(entry: &'a Entry, places: &'a Places) -> Self {
        Self {
            entry,
            places,
            variables: Variables::default(),
            has_foreign_syntax: false,
            fills_server_variables: false,
        }
    }

    pub fn expand(&mut self, text: &str) -> String {
        let is_labelled = conventions::of(self.entry.client).references() == References::Labelled;
        let pattern = if is_labelled { &LABELLED_REFERENCE } else { &REFERENCE };
        let filled = pattern.replace_all(text, |found: &Captures| match self.expansion(found) {
            Expansion::Value(value) => value,
            Expansion::Unset => found[0].to_owned(),
            Expansion::NotUnderstood => {
                self.has_foreign_syntax = true;
                found[0].to_owned()
            }
        });
        filled.into_owned()
    }

    fn expansion(&mut self, found: &Captures) -> Expansion {
        let conventions = conventions::of(self.entry.client);
        match found.name("braced") {
            Some(inner) => {
                let reference = Reference::parse(inner.as_str());
                let for_servers =
                    conventions.server_variables(self.places).into_iter().find(|(name, _)| *name == reference.name);
                match for_servers {
                    Some((_, value)) if self.fills_server_variables => Expansion::Value(value),
                    // We may have been started by the client, which lacks it itself.
                    Some(_) => reference.default.map(str::to_owned).into(),
                    None => conventions.expand(reference, self.entry, self.places, &mut self.variables),
                }
            }
            None if conventions.references() == References::BracedOrBare => {
                self.variables.get(&found["bare"], None).into()
            }
            None => Expansion::Unset,
        }
    }
}

/// `expanded` is a piece of JSON text whose references a client has filled in, without escaping their values.
pub(crate) fn with_values_escaped(template: &str, expanded: &str) -> Option<String> {
    let literals = Vec::from_iter(REFERENCE.split(template).flat_map(|part| LABELLED_REFERENCE.split(part)));
    let pattern = Vec::from_iter(literals.iter().map(|literal| regex::escape(literal))).join("(.*?)");
    let values = Regex::new(&format!("(?s)^{pattern}$")).ok()?.captures(expanded)?;
    let mut text = (*literals.first()?).to_owned();
    for (value, literal) in values.iter().flatten().zip(&literals).skip(1) {
        let quoted = serde_json::Value::from(value.as_str()).to_string();
        text.push_str(&quoted[1..quoted.len() - 1]);
        text.push_str(literal);
    }
    Some(text)
}
