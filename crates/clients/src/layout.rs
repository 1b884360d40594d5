//! Where each part of a JSON or TOML file stands in its text.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::{Entry, FileError, TextFile, conventions};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Language {
    Json,
    Toml,
}

#[derive(Default)]
pub(crate) struct Node {
    pub span: Range<usize>,
    /// In the order written.
    pub members: Vec<Member>,
    pub items: Vec<Range<usize>>,
}

pub(crate) struct Member {
    pub key: String,
    pub start: usize,
    pub value: Node,
}

impl Entry {
    /// The entry as a text of its file spells it, and all the rest of that file.
    pub(crate) fn split_from(&self, text: &str) -> Result<(Value, Value), FileError> {
        let file = TextFile::of_bytes(&self.file, text.as_bytes())?;
        let uses_toml = conventions::of(self.client).uses_toml();
        let mut rest: Value = if uses_toml { file.toml().or_else(|_| file.json())? } else { file.json()? };
        let written = self.keys.iter().try_fold(&mut rest, |json, key| json.get_mut(key)).map(Value::take);
        Ok((written.ok_or_else(|| file.error(format!("it no longer has `{}`", self.name)))?, rest))
    }
}

impl Node {
    /// The value that these keys lead to.
    pub fn find(text: &str, keys: &[String]) -> Option<(Language, Self)> {
        let as_json = || jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?.value;
        let (language, root) = match DeTable::parse(text) {
            Ok(table) => (Language::Toml, Self::of_table(0..0, table.get_ref())),
            Err(_) => (Language::Json, Self::of_json(&as_json()?)),
        };
        let enter = |node: Self, key: &String| Some(node.members.into_iter().rfind(|member| member.key == *key)?.value);
        Some((language, keys.iter().try_fold(root, enter)?))
    }

    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members.iter().rfind(|member| member.key == key)
    }

    fn of_json(value: &ast::Value) -> Self {
        let span = |value: &ast::Value| value.start()..value.end();
        let properties = value.as_object().into_iter().flat_map(|object| &object.properties);
        let member = |property: &ast::ObjectProp| Member {
            key: property.name.as_str().to_owned(),
            start: property.start(),
            value: Self::of_json(&property.value),
        };
        let items = value.as_array().into_iter().flat_map(|array| &array.elements).map(span).collect();
        Self { span: span(value), members: properties.map(member).collect(), items }
    }

    fn of_toml(value: &Spanned<DeValue>) -> Self {
        match value.get_ref() {
            DeValue::Table(table) => Self::of_table(value.span(), table),
            DeValue::Array(items) => {
                Self { span: value.span(), items: items.iter().map(Spanned::span).collect(), ..Self::default() }
            }
            _ => Self { span: value.span(), ..Self::default() },
        }
    }

    /// The span of a table with a header is that header alone.
    fn of_table(span: Range<usize>, table: &DeTable) -> Self {
        let mut members = Vec::new();
        for (key, value) in table {
            members.push(Member {
                key: key.get_ref().to_string(),
                start: key.span().start,
                value: Self::of_toml(value),
            });
        }
        members.sort_by_key(|member| member.start);
        let end = members.iter().map(|member| member.value.span.end).fold(span.end, usize::max);
        Self { span: span.start..end, members, items: Vec::new() }
    }
}

impl Language {
    /// On one line.
    pub fn value(self, value: &Value) -> String {
        match value {
            Value::Array(items) => {
                format!("[{}]", Vec::from_iter(items.iter().map(|item| self.value(item))).join(", "))
            }
            Value::Object(members) => {
                format!(
                    "{{ {} }}",
                    Vec::from_iter(members.iter().map(|(key, inner)| self.member(key, inner))).join(", ")
                )
            }
            // JSON's escapes are TOML's too.
            scalar => scalar.to_string(),
        }
    }

    pub fn member(self, key: &str, value: &Value) -> String {
        let is_bare =
            !key.is_empty() && key.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
        match self {
            Self::Json => format!("{}: {}", Value::from(key), self.value(value)),
            Self::Toml if is_bare => format!("{key} = {}", self.value(value)),
            Self::Toml => format!("{} = {}", Value::from(key), self.value(value)),
        }
    }

    /// What goes between a member of a table and one that is added beside it.
    pub fn separator(self, text: &str, table: &Node, member: &Member, line_end: &str) -> String {
        let has_braces = self == Self::Json || text[table.span.start..].starts_with('{');
        let before = text[..member.start].rsplit('\n').next().unwrap_or_default();
        match (has_braces, before.trim().is_empty()) {
            (true, true) => format!(",{line_end}{before}"),
            (true, false) => ", ".to_owned(),
            (false, true) => format!("{line_end}{before}"),
            (false, false) => line_end.to_owned(),
        }
    }
}
