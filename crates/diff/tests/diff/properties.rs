//! Seeded properties. `DRIFTLESS_TEST_ROUNDS` runs more rounds than the default.

use driftless_diff::{Finding, Impact, example_call};
use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::generate::{call, corrupt, edit, model, respell, schema, value};
use crate::{judged, taking};

/// Runs the rounds. Each says whether it put the property to the test, and a fair share must.
pub fn rounds(mut round: impl FnMut(&mut Rng) -> bool) {
    let count = std::env::var("DRIFTLESS_TEST_ROUNDS").map_or(300, |count| count.parse().unwrap());
    let telling = (0..count).filter(|&seed| round(&mut Rng::with_seed(seed))).count();
    assert!(telling as u64 > count / 10, "only {telling} of {count} rounds tested anything");
}

fn document(parameter: &Value, definition: &Value) -> Value {
    let mut document = taking(parameter);
    document["$defs"] = json!({"d": definition});
    document
}

fn any_schema(rng: &mut Rng) -> Value {
    if rng.bool() { schema(rng, 2) } else { model(rng, 3) }
}

pub fn edited(rng: &mut Rng, old: &Value) -> Value {
    let mut new = old.clone();
    (0..rng.usize(1..3)).for_each(|_| edit(rng, &mut new));
    new
}

fn validator(schema: &Value) -> jsonschema::Validator {
    jsonschema::options().should_validate_formats(true).build(schema).unwrap()
}

#[test]
fn a_respelling_is_safe_in_both_directions() {
    rounds(|rng| {
        let old = document(&any_schema(rng), &schema(rng, 1));
        let (mut new, mut moved) = (old.clone(), Map::new());
        respell(rng, &mut new["properties"]["x"], &mut moved);
        new["$defs"].as_object_mut().unwrap().extend(moved);
        for (from, to) in [(&old, &old), (&old, &new), (&new, &old)] {
            assert_eq!(judged(from, to), [], "\n{from}\n{to}");
        }
        old != new
    });
}

#[test]
fn every_witness_is_confirmed() {
    rounds(|rng| {
        let (parameter, definition) = (any_schema(rng), schema(rng, 1));
        let [old, new] = [edited(rng, &parameter), parameter].map(|side| document(&side, &definition));
        let findings = judged(&old, &new);
        for finding in &findings {
            assert!(!finding.message.contains("validator"), "{finding:?}\n{old}\n{new}");
        }
        for finding in findings.iter().filter(|finding| finding.is_breaking()) {
            let arguments = &finding.witness.as_ref().unwrap().arguments;
            let is_ignored = finding.rule.starts_with("parameter") && arguments.pointer(&finding.path).is_some();
            let holds = validator(&old).is_valid(arguments) && (is_ignored || !validator(&new).is_valid(arguments));
            assert!(holds, "{finding:?}\n{old}\n{new}");
        }
        findings.iter().any(Finding::is_breaking)
    });
}

#[test]
fn no_call_escapes_a_rejection_of_every_call() {
    rounds(|rng| {
        let parameter = model(rng, 3);
        let new = if rng.bool() { edited(rng, &parameter) } else { model(rng, 1) };
        let [old, new] = [&parameter, &new].map(|side| document(side, &json!({})));
        // A call with a lost parameter may still be valid.
        let findings = judged(&old, &new);
        let rejections = findings.iter().filter(|finding| !finding.rule.starts_with("parameter"));
        let rejects_all = Impact::worst_of(rejections) == Some(Impact::EveryCall);
        let (before, after) = (validator(&old), validator(&new));
        for call in (0..60).map(|_| json!({"x": call(rng, &parameter)})) {
            assert!(!(rejects_all && before.is_valid(&call) && after.is_valid(&call)), "{call}\n{old}\n{new}");
        }
        rejects_all
    });
}

/// Whether any call was put to the test.
fn safe_means_accepted(old: &Value, new: &Value, values: impl Iterator<Item = Value>) -> bool {
    if !judged(old, new).is_empty() {
        return false;
    }
    let (before, after) = (validator(old), validator(new));
    let calls = values.map(|value| json!({"x": value})).filter(|call| before.is_valid(call));
    calls.inspect(|call| assert!(after.is_valid(call), "{call}\n{old}\n{new}")).count() > 0
}

#[test]
fn a_safe_change_rejects_no_declared_call() {
    rounds(|rng| {
        let old = model(rng, 3);
        let new = document(&edited(rng, &old), &json!({}));
        safe_means_accepted(&taking(&old), &new, (0..60).map(|_| call(rng, &old)))
    });
}

#[test]
fn a_safe_change_rejects_no_free_form_value() {
    rounds(|rng| {
        let (old, definition) = (schema(rng, 2), schema(rng, 1));
        let new = if rng.bool() { edited(rng, &old) } else { schema(rng, 1) };
        // Under a double negation nothing is declared, so an agent may send any valid value.
        let [old, new] = [json!({"not": {"not": old}}), new].map(|side| document(&side, &definition));
        safe_means_accepted(&old, &new, (0..150).map(|_| value(rng, 2)))
    });
}

#[test]
fn nonsense_gets_an_answer_and_no_accusation_without_a_witness() {
    rounds(|rng| {
        let mut old = document(&any_schema(rng), &schema(rng, 1));
        let mut new = old.clone();
        corrupt(rng, &mut new["properties"]);
        corrupt(rng, &mut old);
        let findings = [judged(&old, &new), judged(&new, &old)].concat();
        assert!(findings.iter().all(|finding| finding.witness.is_some() == finding.is_breaking()), "{old}\n{new}");
        assert!(example_call(&new).is_none_or(|call| call.is_object()));
        !findings.is_empty()
    });
}
