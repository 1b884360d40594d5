//! What each rule does to one call.

use serde_json::{Map, Value, json};

use super::pointer::{EACH_ITEM, Pointer};
use super::{Adapter, Rewrite};

impl Adapter {
    /// For the arguments of a call that the locked schema allows.
    pub fn rewrite(&self, arguments: &mut Value) {
        self.rules.iter().for_each(|rule| rule.apply(arguments));
    }

    /// Arguments that are probably rewritten into these. What a rule dropped is missing.
    pub(super) fn undo(&self, arguments: &mut Value) {
        self.rules.iter().rev().for_each(|rule| rule.undo(arguments));
    }
}

impl Rewrite {
    fn apply(&self, arguments: &mut Value) {
        match self {
            Self::Move { from, to } => move_value(arguments, from, to),
            Self::Map { at, values } => for_each_value(arguments, &at.0, &mut |value| {
                if let Some(mapped) = value.as_str().and_then(|text| values.get(text)) {
                    *value = mapped.clone();
                }
            }),
            Self::Set { at, value } => for_each_object(arguments, at.parent(), |members| {
                members.entry(at.name()).or_insert_with(|| value.clone());
            }),
            Self::Drop { at } => for_each_object(arguments, at.parent(), |members| {
                members.shift_remove(at.name());
            }),
        }
    }

    fn undo(&self, arguments: &mut Value) {
        match self {
            Self::Move { from, to } => move_value(arguments, to, from),
            Self::Map { at, values } => for_each_value(arguments, &at.0, &mut |value| {
                if let Some((original, _)) = values.iter().find(|(_, mapped)| *mapped == value) {
                    *value = json!(original);
                }
            }),
            Self::Set { at, value } => for_each_object(arguments, at.parent(), |members| {
                members.retain(|name, own| name != at.name() || own != value);
            }),
            Self::Drop { .. } => {}
        }
    }
}

fn for_each_value(value: &mut Value, steps: &[String], edit: &mut dyn FnMut(&mut Value)) {
    match (steps.split_first(), value) {
        (None, value) => edit(value),
        (Some((step, rest)), Value::Array(items)) if step == EACH_ITEM => {
            items.iter_mut().for_each(|item| for_each_value(item, rest, edit));
        }
        (Some((step, rest)), Value::Object(members)) if step != EACH_ITEM => {
            members.get_mut(step).into_iter().for_each(|inner| for_each_value(inner, rest, edit));
        }
        _ => {}
    }
}

fn for_each_object(value: &mut Value, steps: &[String], mut edit: impl FnMut(&mut Map<String, Value>)) {
    for_each_value(value, steps, &mut |found| found.as_object_mut().into_iter().for_each(&mut edit));
}

fn move_value(arguments: &mut Value, from: &Pointer, to: &Pointer) {
    let Some(route) = from.route_to(to) else { return };
    for_each_object(arguments, route.holder, |holder| {
        if let Some(value) = take(holder, route.from) {
            put(holder, route.to, value);
        }
    });
}

fn take(members: &mut Map<String, Value>, steps: &[String]) -> Option<Value> {
    let (key, rest) = steps.split_first()?;
    if rest.is_empty() {
        return members.shift_remove(key);
    }
    let inner = members.get_mut(key)?.as_object_mut()?;
    let taken = take(inner, rest);
    if inner.is_empty() {
        members.shift_remove(key);
    }
    taken
}

fn put(members: &mut Map<String, Value>, steps: &[String], value: Value) {
    let Some((key, rest)) = steps.split_first() else { return };
    if rest.is_empty() {
        members.insert(key.clone(), value);
    } else if let Value::Object(inner) = members.entry(key).or_insert_with(|| json!({})) {
        put(inner, rest, value);
    }
}
