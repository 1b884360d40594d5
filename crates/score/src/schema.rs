//! Stand-ins that describe dates and times in JSON Schema, for `#[schemars(with = …)]`.

use schemars::JsonSchema;

#[derive(JsonSchema)]
#[schemars(inline, extend("format" = "date-time"))]
pub struct Instant(pub String);

#[derive(JsonSchema)]
#[schemars(inline, extend("format" = "date"))]
pub struct CalendarDay(pub String);
