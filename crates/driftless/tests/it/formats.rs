//! What the first release stored opens whole. The dumps and their answers are never edited.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::site::Site;
use crate::support::{Postgres, Ran, Service, Team, fixture_path, fixture_text};

/// Later versions may add fields.
fn holds(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => {
            expected.iter().all(|(key, value)| found.get(key).is_some_and(|found| holds(found, value)))
        }
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(found, value)| holds(found, value))
        }
        _ => found == expected,
    }
}

#[test]
fn a_sqlite_database_of_the_first_format_gives_the_same_answers() {
    assert_the_same_answers(Service::on_sqlite());
}

#[test]
fn a_postgres_database_of_the_first_format_gives_the_same_answers() {
    assert_the_same_answers(Service::on(Postgres::empty()));
}

#[test]
fn an_approval_that_the_first_release_stored_still_holds() {
    let team = Team::new();
    let script = fixture_path("notes.js").display().to_string();
    team.configure(json!({"notes": {"command": "node", "args": [script]}}));
    team.run("lock").exits(3).says("not-approved");
    let folder = team.folder();
    let approved = format!(r#"["{folder}","{folder}/.mcp.json","notes",{{"args":["{script}"],"command":"node"}}]"#);
    team.machine.write(&format!("data/driftless/approved/{}", blake3::hash(approved.as_bytes())), "");
    team.run("lock").exits(0);
}

fn assert_the_same_answers(service: Service) {
    let mut team = Team::new();
    team.machine.database = service.machine.database.clone();
    team.write("driftless.lock", fixture_text("format-1.lock"));
    let dump = |dialect: &str| {
        let sql = fixture_text(&format!("format-1/{dialect}.sql")).replace("PROJECT_FOLDER", &team.folder());
        service.machine.write("data/dump.sql", sql)
    };
    let mut restore = Command::new(if service.postgres.is_some() { "psql" } else { "sqlite3" });
    match &service.postgres {
        Some(postgres) => restore.args(["--set=ON_ERROR_STOP=1", "--file", &dump("postgres"), &postgres.url()]),
        None => restore.arg(service.machine.path("data/test.db")).arg(format!(".read {}", dump("sqlite"))),
    };
    Ran::of(&mut restore).exits(0);

    let answers: Value = serde_json::from_str(&fixture_text("format-1/answers.json")).unwrap();
    let site = Site::in_process(&service);
    for (question, expected) in answers.as_object().unwrap() {
        let found = match question.starts_with('/') {
            true => site.get(question).is(200).json(),
            false => team.run(&format!("{question} --format json --now 2027-06-30T18:00Z")).json(),
        };
        assert!(holds(&found, expected), "{question}: {found:#}");
    }
    assert_eq!(service.machine.json(&["rescore"]), json!({"rescored": 3, "changed": []}));
}
