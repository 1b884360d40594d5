//! The API's page, read from its OpenAPI document.

use askama::Template;
use axum::response::Response;
use serde_json::Value;

use super::render;
use crate::http::Call;
use crate::problem::Result;

/// By operation: a request, and what a service with a few example servers answers. A test keeps them true.
const SAMPLES: &str = include_str!("../../../../web/static/samples.json");

#[derive(Template)]
#[template(path = "api.html")]
struct ReferencePage<'a> {
    reference: &'a Reference,
    origin: String,
}

pub struct Reference {
    sections: Vec<(String, Vec<Operation>)>,
    shapes: Vec<Shape>,
}

struct Operation {
    id: String,
    method: String,
    path: String,
    summary: String,
    description: String,
    inputs: Vec<Field>,
    response: Type,
    sample: Value,
}

impl Operation {
    fn command(&self, origin: &str) -> String {
        let mut words = vec!["curl".to_owned(), format!("{origin}{}", text(&self.sample["path"]))];
        if let Some(header) = self.sample["header"].as_str() {
            words.extend(["--header".to_owned(), header.to_owned()]);
        }
        words.extend(self.sample.get("body").into_iter().flat_map(|body| ["--json".to_owned(), body.to_string()]));
        shell_words::join(words)
    }

    fn answer(&self) -> Option<String> {
        let answer = self.sample.get("answer")?;
        Some(answer.as_str().map_or_else(|| format!("{answer:#}"), str::to_owned))
    }
}

impl ReferencePage<'_> {
    fn recipe(&self) -> String {
        include_str!("../../../../web/static/copy.py").replace("SERVICE", &self.origin)
    }
}

struct Shape {
    name: String,
    description: String,
    fields: Vec<Field>,
    /// What it is, when it has no fields.
    kind: Type,
}

struct Field {
    name: String,
    kind: Type,
    is_required: bool,
    description: String,
}

/// A type in words, and the shape that it refers to, if any.
struct Type {
    words: String,
    shape: Option<String>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl Type {
    fn of(schema: &Value) -> Self {
        if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
            return Self { words: name.into(), shape: Some(name.into()) };
        }
        let choices: Vec<Self> = items(&schema["anyOf"]).chain(items(&schema["oneOf"])).map(Self::of).collect();
        if !choices.is_empty() {
            let shape = choices.iter().find_map(|choice| choice.shape.clone());
            let words = choices.into_iter().map(|choice| choice.words).collect();
            return Self { shape, ..Self::union(words) };
        }
        let values: Vec<String> = items(&schema["enum"]).chain(schema.get("const")).map(Value::to_string).collect();
        if !values.is_empty() {
            return Self::union(values);
        }
        if let Some(item) = schema.get("items").map(Self::of) {
            return Self { words: format!("[{}]", item.words), ..item };
        }
        let name = |kind: &Value| text(if kind == "string" { schema.get("format").unwrap_or(kind) } else { kind });
        Self::union(match &schema["type"] {
            Value::Array(kinds) => kinds.iter().map(name).collect(),
            Value::Null => vec!["any".into()],
            kind => vec![name(kind)],
        })
    }

    fn union(words: Vec<String>) -> Self {
        Self { words: words.join(" | "), shape: None }
    }

    /// That of the first response, which is the successful one. A body that is not JSON goes by its media type.
    fn of_response(responses: &Value) -> Self {
        let content = members(responses).next().and_then(|(_, response)| members(&response["content"]).next());
        match content {
            Some((media_type, body)) if body["schema"].is_null() => Self { words: media_type.clone(), shape: None },
            Some((_, body)) => Self::of(&body["schema"]),
            None => Self::of(&Value::Null),
        }
    }
}

fn fields(schema: &Value) -> Vec<Field> {
    let field = |(name, field): (&String, &Value)| Field {
        name: name.clone(),
        kind: Type::of(field),
        is_required: items(&schema["required"]).any(|required| required == name),
        description: text(&field["description"]),
    };
    members(&schema["properties"]).map(field).collect()
}

fn operation(method: &str, path: &str, json: &Value, samples: &Value) -> Operation {
    let parameter = |json: &Value| Field {
        name: text(&json["name"]),
        kind: Type::of(&json["schema"]),
        is_required: json["required"] == true,
        description: text(&json["description"]),
    };
    let mut inputs: Vec<Field> = items(&json["parameters"]).map(parameter).collect();
    inputs.extend(fields(&json["requestBody"]["content"]["application/json"]["schema"]));
    Operation {
        id: text(&json["operationId"]),
        method: method.to_uppercase(),
        path: path.into(),
        summary: text(&json["summary"]),
        description: text(&json["description"]),
        inputs,
        response: Type::of_response(&json["responses"]),
        sample: samples[text(&json["operationId"])].clone(),
    }
}

impl Reference {
    pub fn page(&self, call: &Call) -> Result<Response> {
        render(&ReferencePage { reference: self, origin: call.origin() })
    }

    pub fn of(document: &Value) -> Self {
        let samples: Value = serde_json::from_str(SAMPLES).unwrap_or_default();
        let mut sections: Vec<(String, Vec<Operation>)> = Vec::new();
        for (path, methods) in members(&document["paths"]) {
            for (method, json) in members(methods) {
                let section = text(&json["tags"][0]);
                let operation = operation(method, path, json, &samples);
                match sections.iter_mut().find(|(known, _)| *known == section) {
                    Some((_, operations)) => operations.push(operation),
                    None => sections.push((section, vec![operation])),
                }
            }
        }
        let shape = |(name, schema): (&String, &Value)| Shape {
            name: name.clone(),
            description: text(&schema["description"]),
            fields: fields(schema),
            kind: Type::of(schema),
        };
        let mut shapes: Vec<Shape> = members(&document["components"]["schemas"]).map(shape).collect();
        shapes.sort_by(|one, other| one.name.cmp(&other.name));
        Self { sections, shapes }
    }
}
