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
use std::marker::PhantomData;

use crate::app::App;
use crate::http::{Call, parameters};
use crate::problem::{Problem, Result};

/// What a handler returns.
pub trait DocumentedResponse: IntoResponse {
    const STATUS: StatusCode = StatusCode::OK;

    /// OpenAPI's `content`.
    fn content(schemas: &mut SchemaGenerator) -> Value;
}

impl<T: Serialize + JsonSchema> DocumentedResponse for Json<T> {
    fn content(schemas: &mut SchemaGenerator) -> Value {
        json!({"application/json": {"schema": schemas.subschema_for::<T>()}})
    }
}

/// JSON that is written at once, so that what it was made from need not be kept.
pub struct Written<T>(Response, PhantomData<fn() -> T>);

impl<T: Serialize> Written<T> {
    pub fn of(value: &T) -> Result<Self> {
        let body = serde_json::to_vec(value)?;
        Ok(Self(([(header::CONTENT_TYPE, "application/json")], body).into_response(), PhantomData))
    }

    pub fn streamed(mut response: Response) -> Self {
        response.headers_mut().insert(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"));
        Self(response, PhantomData)
    }
}

impl<T> IntoResponse for Written<T> {
    fn into_response(self) -> Response {
        self.0
    }
}

impl<T: Serialize + JsonSchema> DocumentedResponse for Written<T> {
    fn content(schemas: &mut SchemaGenerator) -> Value {
        Json::<T>::content(schemas)
    }
}

pub struct Accepted<T>(pub T);

impl<T: Serialize> IntoResponse for Accepted<T> {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self.0)).into_response()
    }
}

impl<T: Serialize + JsonSchema> DocumentedResponse for Accepted<T> {
    const STATUS: StatusCode = StatusCode::ACCEPTED;

    fn content(schemas: &mut SchemaGenerator) -> Value {
        Json::<T>::content(schemas)
    }
}

macro_rules! text_response {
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

        impl DocumentedResponse for $name {
            fn content(_: &mut SchemaGenerator) -> Value {
                json!({$media_type: {}})
            }
        }
    };
}

text_response!(Plain, "text/plain");
text_response!(Svg, "image/svg+xml");
text_response!(Atom, "application/atom+xml");
text_response!(Lines, "application/x-ndjson");

/// Its id, which stays fixed; its path; and what it does.
pub type RouteInfo = (&'static str, &'static str, &'static str);

pub struct Catalog {
    routes: Router<App>,
    paths: Value,
    response_schemas: SchemaGenerator,
    input_schemas: SchemaGenerator,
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
            response_schemas: settings.clone().for_serialize().into_generator(),
            input_schemas: settings.with(|settings| settings.inline_subschemas = true).into_generator(),
            section: "",
        }
    }

    pub fn section(self, section: &'static str) -> Self {
        Self { section, ..self }
    }

    /// The fields of `Q` are the parameters, in the path where it names them and otherwise in the query.
    pub fn get<Q, R, F>(mut self, info @ (_, path, _): RouteInfo, handler: fn(Call, Q) -> F) -> Self
    where
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        R: DocumentedResponse,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let query_schema = self.input_schemas.subschema_for::<Q>().to_value();
        let fields = query_schema["properties"].as_object().into_iter().flatten();
        let described: Value =
            fields.map(|(name, schema)| parameter(path, name, schema.clone(), &query_schema)).collect();
        self.describe::<R>("get", info)["parameters"] = described;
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

    pub fn post<B, R, F>(self, info: RouteInfo, handler: fn(Call, B) -> F) -> Self
    where
        B: DeserializeOwned + JsonSchema + Send + 'static,
        R: DocumentedResponse,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        self.post_for(Access::Anyone, info, handler)
    }

    pub fn post_for<B, R, F>(
        mut self,
        access: Access,
        info @ (_, path, _): RouteInfo,
        handler: fn(Call, B) -> F,
    ) -> Self
    where
        B: DeserializeOwned + JsonSchema + Send + 'static,
        R: DocumentedResponse,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let schema = self.input_schemas.subschema_for::<B>();
        let body = json!({"required": true, "content": {"application/json": {"schema": schema}}});
        let operation = self.describe::<R>("post", info);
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
            let given: B = parse_body(&body).map_err(|error| Problem::bad_request(format!("Bad body: {error}.")))?;
            handler(call, given).await.map(IntoResponse::into_response)
        };
        Self { routes: self.routes.route(path, routing::post(route)), ..self }
    }

    fn describe<R: DocumentedResponse>(&mut self, method: &str, (id, path, about): RouteInfo) -> &mut Value {
        let problem = json!({"application/problem+json": {"schema": self.response_schemas.subschema_for::<Problem>()}});
        let (summary, description) = about.split_once(". ").unwrap_or((about.trim_end_matches('.'), ""));
        let operation = &mut self.paths[path][method];
        *operation = json!({
            "operationId": id, "tags": [self.section], "summary": summary, "description": description,
            "responses": {
                R::STATUS.as_str(): {"description": summary, "content": R::content(&mut self.response_schemas)},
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
                "schemas": self.response_schemas.take_definitions(true),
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

/// By way of a map, since serde would take an array for a struct.
fn parse_body<B: DeserializeOwned>(body: &[u8]) -> serde_json::Result<B> {
    let object: Map<String, Value> = serde_json::from_slice(body)?;
    serde_json::from_value(Value::Object(object))
}

/// A parameter that is optional is left out; it is never null.
fn parameter(path: &str, name: &str, mut schema: Value, query_schema: &Value) -> Value {
    if let Some(first) = schema["type"].get(0).cloned() {
        schema["type"] = first;
    }
    if let Some(values) = schema.get_mut("enum").and_then(Value::as_array_mut) {
        values.retain(|value| !value.is_null());
    }
    let description = schema.as_object_mut().and_then(|schema| schema.remove("description")).unwrap_or("".into());
    let place = if path.contains(&format!("{{{name}}}")) { "path" } else { "query" };
    let required = query_schema["required"].as_array().is_some_and(|required| required.contains(&name.into()));
    json!({"name": name, "in": place, "required": required, "description": description, "schema": schema})
}
