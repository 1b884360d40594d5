//! Runs `verdicts.txt`: blocks of a title, an old schema, a new one and the expected findings.

use serde_json::Value;

use crate::{taking, verdict};

#[test]
fn each_change_gets_its_verdict() {
    let mut wrong = Vec::new();
    for block in include_str!("verdicts.txt").split("\n\n").filter(|block| !block.starts_with('#')) {
        let [title, old, new, expected] = block.lines().collect::<Vec<_>>()[..] else { panic!("{block}") };
        let [old, new] = [old, new].map(|side| {
            let parse = |json| serde_json::from_str::<Value>(json).expect(title);
            side.strip_prefix("x: ").map_or_else(|| parse(side), |parameter| taking(&parse(parameter)))
        });
        let got = verdict(&old, &new);
        if got != expected.replace("safe", "") {
            wrong.push(format!("{title}: expected {expected}, got {got:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
