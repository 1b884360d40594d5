//! Confirms witnesses. It shares no logic with the search: the `jsonschema` crate validates, on the schema as sent.

mod normalise;
mod undeclared;
mod work_limit;

use std::cell::OnceCell;
use std::sync::LazyLock;

use jsonschema::{Draft, Registry, ValidationOptions, Validator};
use serde_json::{Value, json};

/// The address under which a schema's parts are looked up. Nothing is fetched from it.
const ADDRESS: &str = "urn:driftless:schema";

/// Generators write these under any draft, though the validator knows them only in the later ones.
const LATER_FORMATS: [&str; 9] = [
    "uuid",
    "duration",
    "iri",
    "iri-reference",
    "json-pointer",
    "relative-json-pointer",
    "uri-reference",
    "uri-template",
    "idn-hostname",
];

/// Why a value could not be checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unchecked {
    /// The validator cannot read the schema.
    Unreadable,
    /// Validation would pass the limits on work.
    TooMuchWork,
}

/// Whether a schema accepts a value, by the `jsonschema` crate with formats asserted and `nullable` honoured.
/// A keyword that makes no sense, or a reference that leaves the document, constrains nothing.
pub fn accepts(schema: &Value, value: &Value) -> Result<bool, Unchecked> {
    Checker::new(schema).accepts(value)
}

pub(crate) struct Checker {
    schema: Value,
    draft: Draft,
    validator: OnceCell<Option<Validator>>,
}

impl Checker {
    pub fn new(schema: &Value) -> Self {
        let (schema, draft) = normalise::normalise(schema);
        Self { schema, draft, validator: OnceCell::new() }
    }

    pub fn accepts(&self, value: &Value) -> Result<bool, Unchecked> {
        work_limit::within_limits(&self.schema, value, || {
            let validator = self.validator.get_or_init(|| self.options().build(&self.schema).ok());
            validator.as_ref().map(|validator| validator.is_valid(value)).ok_or(Unchecked::Unreadable)
        })?
    }

    /// Whether the subschema at a JSON Pointer accepts a value.
    fn part_accepts(&self, pointer: &str, value: &Value) -> Option<bool> {
        let resource = self.draft.create_resource_ref(&self.schema);
        let registry = Registry::new().add(ADDRESS, resource).ok()?.prepare().ok()?;
        let fragment = percent_encoding::utf8_percent_encode(pointer, percent_encoding::NON_ALPHANUMERIC);
        let part = json!({"$ref": format!("{ADDRESS}#{}", fragment.to_string().replace("%2F", "/"))});
        Some(self.options().with_registry(&registry).build(&part).ok()?.is_valid(value))
    }

    fn options<'r>(&self) -> ValidationOptions<'r> {
        let mut options = jsonschema::options().with_draft(self.draft).should_validate_formats(true);
        if self.draft >= Draft::Draft201909 {
            return options;
        }
        for name in LATER_FORMATS {
            let check = LazyLock::new(move || {
                jsonschema::options().should_validate_formats(true).build(&json!({"format": name})).ok()
            });
            options = options
                .with_format(name, move |text: &str| check.as_ref().is_none_or(|check| check.is_valid(&text.into())));
        }
        options
    }
}

impl Drop for Checker {
    fn drop(&mut self) {
        // A validator is as deep as its longest chain of references.
        if let Some(validator) = self.validator.take() {
            work_limit::with_large_stack(&self.schema, || drop(validator));
        }
    }
}
