//! `adapt`, and the adapters in the proxy and in `check`.

use serde_json::{Value, json};

use super::{Mirror, find, received, refusal, taking};
use crate::support::{each, tool};

fn read_sheet(parameter: &str) -> Value {
    taking("read_sheet", json!({parameter: {"type": "string", "description": "Path of the workbook"}}), &[parameter])
}

#[test]
fn an_adapter_takes_effect_once_it_is_approved_and_while_it_fits() {
    let locked = json!([tool("issue_close", &["id"]), tool("issue_reopen", &["id"]), read_sheet("filepath")]);
    let mirror = Mirror::locked("http", locked.clone());
    let team = &mirror.team;
    let issue =
        taking("issue", json!({"action": {"enum": ["close", "reopen"]}, "id": {"type": "string"}}), &["action", "id"]);
    mirror.lists(json!([issue, read_sheet("path")]));
    let settings = "\u{feff}# Ours\r\n[servers.s]\r\nignore = [ 'tool-added' ] # on purpose\r\n";
    team.write("driftless.toml", settings);

    let mut client = mirror.client("--enforce");
    team.trusting("adapt s")
        .exits(0)
        .says(r#"{ move = "/filepath", to = "/path" }"#)
        .says("does not prove the same meaning");
    assert_eq!(team.read("driftless.toml"), settings);
    refusal(&client.call("read_sheet", json!({"filepath": "a"})));

    team.trusting("adapt s --yes").exits(0).says("3 with a verified adapter");
    let written = team.read("driftless.toml");
    assert!(written.starts_with(settings) && !written.replace("\r\n", "").contains('\n'), "{written}");
    assert_eq!(received(&client.call("read_sheet", json!({"filepath": "a"})))["arguments"], json!({"path": "a"}));
    let merged = json!({"name": "issue", "arguments": {"id": "7", "action": "reopen"}});
    assert_eq!(received(&client.call("issue_reopen", json!({"id": "7"}))), merged);
    refusal(&client.call("issue_reopen", json!({"id": "7", "action": "close"})));
    assert_eq!(client.tools(), locked);
    assert_eq!(each(&mirror.client("").tools(), "name"), "issue issue_close issue_reopen read_sheet");

    team.trusting("check").exits(0).says("3 adapted").says("only behind the proxy");
    team.trusting("watch --once").exits(0);
    assert_eq!(
        each(&team.trusting("check --format json").json()["servers"][0]["adapted"], "tool"),
        "issue_close issue_reopen read_sheet"
    );

    team.write("driftless.toml", written.replace(r#"value = "reopen""#, r#"value = "close""#));
    team.trusting("check").exits(1).says("its adapter is not approved");
    assert_eq!(received(&mirror.client("").call("issue_reopen", json!({"id": "7"})))["name"], "issue_reopen");
    team.trusting("check --approve driftless.toml").exits(0);

    mirror.lists(json!([issue, read_sheet("file")]));
    team.trusting("check").exits(1).says("its adapter does not fit");
    team.trusting("adapt s --yes").exits(0);
    assert_eq!(team.read("driftless.toml").matches("read_sheet").count(), 1);
    mirror.lists(locked);
    assert!(!team.trusting("check").exits(0).stdout.contains("adapt"));
}

#[test]
fn a_rule_that_does_not_fit_is_refused_with_its_call() {
    let mirror = Mirror::locked("stdio", json!([find(&["date", "title", "size"])]));
    let team = &mirror.team;
    mirror.lists(json!([find(&["date", "name"])]));
    team.trusting("adapt s --yes").exits(1).says("no rule");
    assert_eq!(team.read("driftless.toml"), "");

    let adapter =
        |rule: &str| team.write("driftless.toml", format!("[[servers.s.adapters]]\ntool = 'find'\nrules = [{rule}]"));
    adapter("{ map = '/sort', values = { title = 'name' } }");
    let json = team.trusting("adapt s --yes --format json").exits(1).json();
    assert_eq!(json["tools"][0]["refusal"]["call"]["arguments"]["sort"], "size");
    adapter("{ rename = '/sort' }");
    team.trusting("adapt s").exits(2).says("line 3: a rule is { move, to }");
    adapter("{ drop = '/sort' }");
    team.trusting("adapt s --yes").exits(0);
    assert_eq!(
        received(&mirror.client("").call("find", json!({"text": "a", "sort": "size"})))["arguments"],
        json!({"text": "a"})
    );
}
