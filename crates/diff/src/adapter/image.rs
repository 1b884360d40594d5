//! The schema of the locked calls once they are rewritten. It may allow more than those, and never fewer.

use serde_json::{Value, json};

use super::Rewrite;
use super::pointer::{EACH_ITEM, Pointer};
use crate::embedded::Embedded;
use crate::wording::quoted;

/// References and unions around one value, over a whole path.
const MAX_UNFOLDINGS: usize = 1000;
/// They only narrow, so leaving them out of an edited subschema loses no call.
const NARROWING: [&str; 9] = [
    "minProperties",
    "maxProperties",
    "propertyNames",
    "dependentRequired",
    "uniqueItems",
    "contains",
    "minContains",
    "maxContains",
    "not",
];
/// They can bring in parameters or values that an edit would miss.
const NOT_EDITABLE: [&str; 11] = [
    "allOf",
    "if",
    "dependentSchemas",
    "dependencies",
    "patternProperties",
    "unevaluatedProperties",
    "unevaluatedItems",
    "prefixItems",
    "enum",
    "const",
    "oneOf",
];
const ANNOTATIONS: [&str; 7] = ["description", "title", "default", "examples", "deprecated", "$comment", "nullable"];

/// Why there is no such schema.
pub(super) type Obstacle = String;
type Edit<'a, 'e> = &'a mut dyn FnMut(&mut Editor<'e>, &mut Value) -> Result<(), Obstacle>;

/// A parameter, out of the object that declared it.
struct Taken {
    schema: Value,
    is_required: bool,
}

struct Editor<'e> {
    embedded: &'e Embedded,
    unfoldings: usize,
}

pub(super) fn image(locked: &Value, rules: &[Rewrite]) -> Result<Value, Obstacle> {
    if rules.is_empty() {
        return Ok(locked.clone());
    }
    let embedded = Embedded::new(locked).ok_or_else(too_intricate)?;
    let mut editor = Editor { embedded: &embedded, unfoldings: 0 };
    let mut root = Embedded::reference();
    editor.inline(&mut root)?;
    for rule in rules {
        editor.apply(&mut root, rule)?;
    }
    Ok(embedded.around(root))
}

fn too_intricate() -> Obstacle {
    "its path goes through a union, a map, a tuple, an `allOf` or an `if`, which driftless cannot rewrite".to_owned()
}

impl<'e> Editor<'e> {
    fn apply(&mut self, root: &mut Value, rule: &Rewrite) -> Result<(), Obstacle> {
        let mut is_found = false;
        let at = match rule {
            Rewrite::Move { from, to } => {
                let route = from.route_to(to).ok_or("a move cannot enter or leave a list")?;
                // A call may fit two alternatives at once, and so have both ends.
                let mut without_source = root.clone();
                self.each_object(&mut without_source, route.holder, &mut |editor, holder| {
                    editor.take(holder, route.from).map(drop)
                })?;
                let overwritten = format!("it would overwrite {}", quoted(&to.to_string()));
                self.each_value(&mut without_source, &to.0, &mut |_, _| Err(overwritten.clone()))?;
                self.each_object(root, route.holder, &mut |editor, holder| {
                    let Some(taken) = editor.take(holder, route.from)? else { return Ok(()) };
                    is_found = true;
                    editor.put(holder, route.to, taken)
                })?;
                from
            }
            Rewrite::Drop { at } => {
                self.each_object(root, at.parent(), &mut |_, object| {
                    is_found |= remove_property(object, at.name()).is_some();
                    Ok(())
                })?;
                at
            }
            Rewrite::Set { at, value } => {
                self.each_object(root, at.parent(), &mut |_, object| {
                    is_found = true;
                    set_constant(object, at, value)
                })?;
                at
            }
            Rewrite::Map { at, values } => {
                self.each_value(root, &at.0, &mut |_, schema| {
                    is_found = true;
                    let unmapped = json!({"allOf": [schema, {"not": {"enum": Vec::from_iter(values.keys())}}]});
                    *schema = json!({"anyOf": [unmapped, {"enum": Vec::from_iter(values.values())}]});
                    Ok(())
                })?;
                at
            }
        };
        if is_found { Ok(()) } else { Err(format!("the locked call has no {}", quoted(&at.to_string()))) }
    }

    fn each_value(&mut self, schema: &mut Value, steps: &[String], edit: Edit<'_, 'e>) -> Result<(), Obstacle> {
        let Some((step, rest)) = steps.split_first() else { return edit(self, schema) };
        self.each_branch(schema, &mut |editor, branch| {
            let inner = match step.as_str() {
                EACH_ITEM => branch.get_mut("items"),
                key => branch.get_mut("properties").and_then(|properties| properties.get_mut(key)),
            };
            inner.map_or(Ok(()), |inner| editor.each_value(inner, rest, edit))
        })
    }

    fn each_object(&mut self, schema: &mut Value, steps: &[String], edit: Edit<'_, 'e>) -> Result<(), Obstacle> {
        self.each_value(schema, steps, &mut |editor, found| {
            editor.each_branch(found, &mut |editor, branch| match may_be(branch, "object") {
                true => edit(editor, branch),
                false => Ok(()),
            })
        })
    }

    /// Each alternative that can hold other values, made fit to edit.
    fn each_branch(&mut self, schema: &mut Value, edit: Edit<'_, 'e>) -> Result<(), Obstacle> {
        self.inline(schema)?;
        if !may_be(schema, "object") && !may_be(schema, "array") {
            return Ok(());
        }
        make_editable(schema)?;
        let has_own_parts = ["properties", "required", "items"].iter().any(|key| schema.get(key).is_some());
        match schema.get_mut("anyOf").and_then(Value::as_array_mut) {
            None => edit(self, schema),
            Some(_) if has_own_parts => Err(too_intricate()),
            Some(branches) => {
                branches.iter_mut().try_for_each(|branch| self.each_branch(branch, edit))?;
                // It would now forbid the properties of the branches.
                remove_keys(schema, &["additionalProperties"]);
                Ok(())
            }
        }
    }

    /// Replaces a reference, or an `allOf` of one, with a copy of what it leads to.
    fn inline(&mut self, schema: &mut Value) -> Result<(), Obstacle> {
        loop {
            self.unfoldings += 1;
            let (key, inner) = match (schema["$ref"].as_str(), schema["allOf"].as_array().map(Vec::as_slice)) {
                _ if self.unfoldings > MAX_UNFOLDINGS => return Err(too_intricate()),
                (Some(reference), _) => ("$ref", self.embedded.target_of(reference).ok_or_else(too_intricate)?),
                (None, Some([only])) => ("allOf", only),
                _ => return Ok(()),
            };
            let mut siblings = schema.as_object().into_iter().flat_map(|members| members.keys());
            let is_harmless = |name: &str| {
                name == key
                    || ANNOTATIONS.contains(&name)
                    || ["type", "$schema", "$defs", "definitions"].contains(&name)
            };
            if !siblings.all(|name| is_harmless(name)) || !inner.is_object() {
                return Err(too_intricate());
            }
            let is_nullable = schema["nullable"] == true;
            *schema = inner.clone();
            if is_nullable {
                schema["nullable"] = json!(true);
            }
        }
    }

    /// For an object between the holder of a move and one of its ends.
    fn open_plain_object(&mut self, schema: &mut Value) -> Result<(), Obstacle> {
        self.inline(schema)?;
        make_editable(schema)?;
        let is_plain = schema["type"] == "object" && schema["nullable"] != true && schema.get("anyOf").is_none();
        if is_plain && has_properties(schema) { Ok(()) } else { Err(too_intricate()) }
    }

    fn take(&mut self, object: &mut Value, steps: &[String]) -> Result<Option<Taken>, Obstacle> {
        let Some((key, rest)) = steps.split_first() else { return Ok(None) };
        let Some(mut outer) = remove_property(object, key) else { return Ok(None) };
        if rest.is_empty() {
            return Ok(Some(outer));
        }
        self.open_plain_object(&mut outer.schema)?;
        let taken = self.take(&mut outer.schema, rest)?;
        let taken = taken.map(|inner| Taken { is_required: inner.is_required && outer.is_required, ..inner });
        if has_properties(&outer.schema) {
            outer.is_required &= outer.schema["required"].as_array().is_some_and(|names| !names.is_empty());
            add_property(object, key, outer);
        }
        Ok(taken)
    }

    fn put(&mut self, object: &mut Value, steps: &[String], taken: Taken) -> Result<(), Obstacle> {
        let Some((key, rest)) = steps.split_first() else { return Ok(()) };
        let existing = remove_property(object, key);
        if rest.is_empty() {
            add_property(object, key, taken);
            return Ok(());
        }
        let mut outer = Taken { schema: json!({"type": "object"}), is_required: false };
        if let Some(existing) = existing {
            outer = existing;
            self.open_plain_object(&mut outer.schema)?;
        }
        let is_required = taken.is_required;
        if !outer.is_required {
            // The move may be all that makes the object.
            remove_keys(&mut outer.schema, &["required"]);
        }
        self.put(&mut outer.schema, rest, taken)?;
        outer.is_required |= is_required;
        add_property(object, key, outer);
        Ok(())
    }
}

fn set_constant(object: &mut Value, at: &Pointer, value: &Value) -> Result<(), Obstacle> {
    let is_free_form = !at.parent().is_empty() && !has_properties(object) && object["maxProperties"] != 0;
    if is_free_form || at.name() == EACH_ITEM {
        return Err(too_intricate());
    }
    let constant = exactly(value);
    let schema = match remove_property(object, at.name()) {
        Some(sent) if sent.is_required => sent.schema,
        Some(sent) => json!({"anyOf": [sent.schema, constant]}),
        None => constant,
    };
    add_property(object, at.name(), Taken { schema, is_required: true });
    Ok(())
}

/// An object's members are spelt out, so that the new schema has to declare them.
fn exactly(value: &Value) -> Value {
    let Some(members) = value.as_object().filter(|members| !members.is_empty()) else {
        return json!({"enum": [value]});
    };
    let properties: Value = members.iter().map(|(name, inner)| (name, exactly(inner))).collect();
    json!({"type": "object", "properties": properties, "required": Vec::from_iter(members.keys())})
}

fn may_be(schema: &Value, kind: &str) -> bool {
    let is_of_kind = |value: &Value| if kind == "object" { value.is_object() } else { value.is_array() };
    let has_type = match &schema["type"] {
        Value::Array(names) => names.iter().any(|name| name == kind),
        name => name == kind || name.is_null(),
    };
    let has_member = schema["enum"].as_array().is_none_or(|members| members.iter().any(is_of_kind));
    schema.is_object() && has_type && has_member && schema.get("const").is_none_or(is_of_kind)
}

fn make_editable(schema: &mut Value) -> Result<(), Obstacle> {
    let members = schema.as_object_mut().ok_or_else(too_intricate)?;
    // Rewritten, two alternatives may overlap.
    if !members.contains_key("anyOf")
        && let Some(branches) = members.remove("oneOf")
    {
        members.insert("anyOf".to_owned(), branches);
    }
    remove_keys(schema, &NARROWING);
    let is_a_map = schema["additionalProperties"].as_object().is_some_and(|values| !values.is_empty());
    let is_malformed = schema.get("properties").is_some_and(|all| !all.is_object()) || schema["items"].is_array();
    let has_other_parts = NOT_EDITABLE.iter().any(|key| schema.get(key).is_some());
    if is_a_map || is_malformed || has_other_parts { Err(too_intricate()) } else { Ok(()) }
}

fn remove_keys(schema: &mut Value, keys: &[&str]) {
    if let Some(members) = schema.as_object_mut() {
        members.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

fn has_properties(schema: &Value) -> bool {
    schema["properties"].as_object().is_some_and(|all| !all.is_empty())
}

fn remove_property(object: &mut Value, name: &str) -> Option<Taken> {
    let schema = object.get_mut("properties")?.as_object_mut()?.shift_remove(name)?;
    let mut is_required = false;
    if let Some(names) = object.get_mut("required").and_then(Value::as_array_mut) {
        is_required = names.iter().any(|required| required == name);
        names.retain(|required| required != name);
    }
    if !has_properties(object) {
        // Or it would count as free-form.
        object["maxProperties"] = json!(0);
    }
    Some(Taken { schema, is_required })
}

fn add_property(object: &mut Value, name: &str, taken: Taken) {
    remove_keys(object, &["maxProperties"]);
    object["properties"][name] = taken.schema;
    if taken.is_required {
        let mut names = object["required"].as_array().cloned().unwrap_or_default();
        names.push(json!(name));
        object["required"] = names.into();
    }
}
