//! Makes each route and its entry in the OpenAPI document from one handler's types, so that they cannot differ.

use axum::body::{Body, Bytes};
use axum::extract::rejection::{BytesRejection, RawPathParamsRejection};
use axum::extract::{RawPathParams, RawQuery};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::app::App;
use crate::http::{Call, Problem, Result, parameters};

/// What a handler returns.
pub trait Answer: IntoResponse {
    const STATUS: StatusCode = StatusCode::OK;

    /// OpenAPI's `content`.
    fn content(schemas: &mut SchemaGenerator) -> Value;
}

impl<T: Serialize + JsonSchema> Answer for Json<T> {
    fn content(schemas: &mut SchemaGenerator) -> Value {
        json!({"application/json": {"schema": schemas.subschema_for::<T>()}})
    }
}

pub struct Accepted<T>(pub T);

impl<T: Serialize> IntoResponse for Accepted<T> {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self.0)).into_response()
    }
}

impl<T: Serialize + JsonSchema> Answer for Accepted<T> {
    const STATUS: StatusCode = StatusCode::ACCEPTED;

    fn content(schemas: &mut SchemaGenerator) -> Value {
        Json::<T>::content(schemas)
    }
}

macro_rules! media {
    ($name:ident, $media_type:literal) => {
        pub struct $name(pub Response);

        impl $name {
            pub fn new(body: impl Into<Body>) -> Self {
                Self(([(header::CONTENT_TYPE, concat!($media_type, "; charset=utf-8"))], body.into()).into_response())
            }
        }

        impl IntoResponse for $name {
            fn into_response(self) -> Response {
                self.0
            }
        }

        impl Answer for $name {
            fn content(_: &mut SchemaGenerator) -> Value {
                json!({$media_type: {}})
            }
        }
    };
}

media!(Plain, "text/plain");
media!(Svg, "image/svg+xml");
media!(Atom, "application/atom+xml");
media!(Lines, "application/x-ndjson");

/// Its id, which stays fixed; its path; and what it does.
pub type About = (&'static str, &'static str, &'static str);

pub struct Catalog {
    routes: Router<App>,
    paths: Value,
    answers: SchemaGenerator,
    inputs: SchemaGenerator,
    section: &'static str,
}

impl Catalog {
    pub fn new() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|settings| {
            settings.definitions_path = "/components/schemas".into();
            settings.meta_schema = None;
        });
        Self {
            routes: Router::new(),
            paths: json!({}),
            answers: settings.clone().for_serialize().into_generator(),
            inputs: settings.with(|settings| settings.inline_subschemas = true).into_generator(),
            section: "",
        }
    }

    pub fn section(self, section: &'static str) -> Self {
        Self { section, ..self }
    }

    /// The fields of `Q` are the parameters, in the path where it names them and otherwise in the query.
    pub fn get<Q, R, F>(mut self, about @ (_, path, _): About, handler: fn(Call, Q) -> F) -> Self
    where
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        R: Answer,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let shape = self.inputs.subschema_for::<Q>().to_value();
        let fields = shape["properties"].as_object().into_iter().flatten();
        let described: Value = fields.map(|(name, schema)| parameter(path, name, schema.clone(), &shape)).collect();
        self.describe::<R>("get", about)["parameters"] = described;
        let route = move |call: Call,
                          in_path: Result<RawPathParams, RawPathParamsRejection>,
                          RawQuery(query): RawQuery| async move {
            let in_path = in_path.map_err(|rejection| Problem::bad_request(rejection.body_text()))?;
            let in_query = url::form_urlencoded::parse(query.as_deref().unwrap_or_default().as_bytes());
            let given = parameters(in_query.chain(in_path.iter().map(|(name, value)| (name.into(), value.into()))))?;
            handler(call, given).await.map(IntoResponse::into_response)
        };
        Self { routes: self.routes.route(path, routing::get(route)), ..self }
    }

    pub fn post<B, R, F>(self, about: About, handler: fn(Call, B) -> F) -> Self
    where
        B: DeserializeOwned + JsonSchema + Send + 'static,
        R: Answer,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        self.post_for(Access::Anyone, about, handler)
    }

    pub fn post_for<B, R, F>(mut self, access: Access, about @ (_, path, _): About, handler: fn(Call, B) -> F) -> Self
    where
        B: DeserializeOwned + JsonSchema + Send + 'static,
        R: Answer,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let body =
            json!({"required": true, "content": {"application/json": {"schema": self.inputs.subschema_for::<B>()}}});
        let operation = self.describe::<R>("post", about);
        operation["requestBody"] = body;
        if access == Access::Operator {
            operation["security"] = json!([{"operator": []}]);
        }
        let route = move |call: Call, body: Result<Bytes, BytesRejection>| async move {
            if access == Access::Operator && !call.is_operator() {
                return Err(Problem::new(
                    StatusCode::UNAUTHORIZED,
                    "This needs the operator's token, as a bearer token.",
                ));
            }
            let body = body.map_err(|rejection| Problem::new(rejection.status(), rejection.body_text()))?;
            // By way of a map, since serde would take an array for a struct.
            let given =
                serde_json::from_slice::<Map<String, Value>>(&body).and_then(|map| serde_json::from_value(map.into()));
            let given = given.map_err(|error| Problem::bad_request(format!("Bad body: {error}.")))?;
            handler(call, given).await.map(IntoResponse::into_response)
        };
        Self { routes: self.routes.route(path, routing::post(route)), ..self }
    }

    fn describe<R: Answer>(&mut self, method: &str, (id, path, about): About) -> &mut Value {
        let problem = json!({"application/problem+json": {"schema": self.answers.subschema_for::<Problem>()}});
        let (summary, description) = about.split_once(". ").unwrap_or((about.trim_end_matches('.'), ""));
        let operation = &mut self.paths[path][method];
        *operation = json!({
            "operationId": id, "tags": [self.section], "summary": summary, "description": description,
            "responses": {
                R::STATUS.as_str(): {"description": summary, "content": R::content(&mut self.answers)},
                "default": {"description": "A problem", "content": problem},
            },
        });
        operation
    }

    pub fn finish(mut self) -> (Router<App>, Value) {
        let document = json!({
            "openapi": "3.1.0",
            "info": {"title": "driftless", "version": "1", "description": "Stability scores for MCP servers."},
            "paths": self.paths,
            "components": {
                "schemas": self.answers.take_definitions(true),
                "securitySchemes": {"operator": {"type": "http", "scheme": "bearer"}},
            },
        });
        (self.routes, document)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Anyone,
    Operator,
}

/// A parameter that is optional is left out; it is never null.
fn parameter(path: &str, name: &str, mut schema: Value, shape: &Value) -> Value {
    if let Some(first) = schema["type"].get(0).cloned() {
        schema["type"] = first;
    }
    if let Some(values) = schema.get_mut("enum").and_then(Value::as_array_mut) {
        values.retain(|value| !value.is_null());
    }
    let description = schema.as_object_mut().and_then(|schema| schema.remove("description")).unwrap_or("".into());
    let place = if path.contains(&format!("{{{name}}}")) { "path" } else { "query" };
    let required = shape["required"].as_array().is_some_and(|required| required.contains(&name.into()));
    json!({"name": name, "in": place, "required": required, "description": description, "schema": schema})
}
