//! Rules about which parameters exist and which are needed.

use crate::rule::{Example, Rule, Scope, Severity};

pub static PARAMETER_REMOVED: Rule = Rule {
    id: "parameter-removed",
    severity: Severity::Breaking,
    summary: "A declared parameter, at any depth, is no longer declared. A call that sends it is rejected, or the \
        value is silently ignored.",
    advice: "Keep declaring and honouring the parameter, and mark it deprecated.",
    example: Some(Example {
        scope: Scope::Input,
        old: r#"{"properties": {"city": {}, "days": {}}}"#,
        fires: r#"{"properties": {"city": {}}}"#,
        passes: r#"{"properties": {"city": {}, "days": {"deprecated": true}}}"#,
    }),
};

pub static PARAMETER_RENAMED: Rule = Rule {
    id: "parameter-renamed",
    severity: Severity::Breaking,
    summary: "A parameter is gone, and a new one beside it looks like the same parameter under another name.",
    advice: "Accept both names, require neither in the schema, and mark the old one deprecated.",
    example: Some(Example {
        scope: Scope::Input,
        old: r#"{"properties": {"userId": {}}}"#,
        fires: r#"{"properties": {"user_id": {}}}"#,
        passes: r#"{"properties": {"userId": {}, "user_id": {}}}"#,
    }),
};

pub static PARAMETERS_EMPTIED: Rule = Rule {
    id: "parameters-emptied",
    severity: Severity::Breaking,
    summary: "A tool that had parameters now declares none. When this happens to every tool at once, the usual cause \
        is a schema library that no longer matches the SDK.",
    advice: "List the tools of the published package and compare them with your source. Pin the versions of the SDK \
        and the schema library.",
    example: Some(Example {
        scope: Scope::Input,
        old: r#"{"properties": {"city": {}, "days": {}}}"#,
        fires: r#"{"type": "object"}"#,
        passes: r#"{"properties": {"days": {}, "city": {}}}"#,
    }),
};

pub static REQUIRED_ADDED: Rule = Rule {
    id: "required-added",
    severity: Severity::Breaking,
    summary: "A call must now send a parameter that it could leave out. A `default` does not help, because \
        validators do not fill it in.",
    advice: "Make the parameter optional, and apply the default in the server.",
    example: Some(Example {
        scope: Scope::Input,
        old: r#"{"properties": {"city": {}}}"#,
        fires: r#"{"properties": {"city": {}, "days": {"default": 3}}, "required": ["days"]}"#,
        passes: r#"{"properties": {"city": {}, "days": {"default": 3}}}"#,
    }),
};

pub static DEPENDENCY_ADDED: Rule = Rule {
    id: "dependency-added",
    severity: Severity::Breaking,
    summary: "Sending one parameter now obliges the caller to send another.",
    advice: "Give the second parameter a default in the server, or tie it only to new parameters.",
    example: Some(Example {
        scope: Scope::Input,
        old: r#"{"properties": {"start": {}, "end": {}}}"#,
        fires: r#"{"properties": {"start": {}, "end": {}}, "dependentRequired": {"start": ["end"]}}"#,
        passes: r#"{"properties": {"start": {}, "end": {}, "zone": {}}, "dependentRequired": {"zone": ["end"]}}"#,
    }),
};

pub static OBJECT_CLOSED: Rule = Rule {
    id: "object-closed",
    severity: Severity::Breaking,
    summary: "A map or free-form object no longer takes keys that it took.",
    advice: "Keep accepting the old keys. Closing an object that declares its properties is safe.",
    example: Some(Example {
        scope: Scope::Parameter,
        old: r#"{"type": "object"}"#,
        fires: r#"{"type": "object", "additionalProperties": false}"#,
        passes: r#"{"type": "object", "additionalProperties": true}"#,
    }),
};

pub static PARAMETER_ADDED: Rule = Rule {
    id: "parameter-added",
    severity: Severity::Info,
    summary: "A parameter is new.",
    advice: "Nothing to do while it is optional.",
    example: Some(Example {
        scope: Scope::Input,
        old: r#"{"properties": {"city": {}}}"#,
        fires: r#"{"properties": {"city": {}, "days": {}}}"#,
        passes: r#"{"properties": {"city": true}}"#,
    }),
};
