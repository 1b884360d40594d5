//! Fills in variables, in each client's own syntax.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::variables::{Expansion, Reference, Variables};
use crate::{Entry, Places, conventions};

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{(?<braced>[^}]+)\}|\$(?<bare>[A-Za-z_][A-Za-z0-9_]*)").expect("a valid pattern"));

pub(crate) struct Expander<'a> {
    entry: &'a Entry,
    places: &'a Places,
    pub variables: Variables,
    /// Whether a `${…}` stays as it is, since this client does not read it.
    pub has_foreign_syntax: bool,
}

impl<'a> Expander<'a> {
    pub fn new(entry: &'a Entry, places: &'a Places) -> Self {
        Self { entry, places, variables: Variables::default(), has_foreign_syntax: false }
    }

    pub fn expand(&mut self, text: &str) -> String {
        let filled = REFERENCE.replace_all(text, |found: &Captures| match self.expansion(found) {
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
                conventions.expand(Reference::parse(inner.as_str()), self.entry, self.places, &mut self.variables)
            }
            None if conventions.expands_bare_variables() => self.variables.get(&found["bare"], None).into(),
            None => Expansion::Unset,
        }
    }
}
