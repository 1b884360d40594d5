//! `proxy install` and `proxy uninstall`, in each form of a client's file.

use serde_json::{Value, json};

use super::{Mirror, find, received, refusal};
use crate::support::{StdioClient, Team, each_at_once, fixture_path, tools};

/// `SCRIPT` runs the server by itself, `MIRROR` with arguments, and `URL` is where it is hosted.
const FILES: [(&str, &str); 13] = [
    (".mcp.json", "{\n\t\"mcpServers\": {\n\t\t\"s\": {\n\t\t\t\"command\": \"SCRIPT\"\n\t\t}\n\t}\n}\n"),
    (".mcp.json", r#"{"mcpServers":{"s":{"args":[],"command":"SCRIPT"}}}"#),
    (".mcp.json", r#"{"mcpServers": {"s": {"type": "http", "url": "URL", "headers": {"X-Key": "${KEY}"}}}}"#),
    (
        ".vscode/mcp.json",
        "// kept\r\n{\"servers\": {\"s\": {\r\n  \"command\": \"node\", // kept\r\n  \"args\": [\r\n    // kept\r\n    MIRROR,\r\n  ],\r\n}}}",
    ),
    (
        ".gemini/settings.json",
        "{\"mcpServers\": {\"s\": {\n  \"httpUrl\": \"URL\", // kept\n  \"includeTools\": [\"a\"],\n  \"headers\": {},\n  \"trust\": true\n}}}",
    ),
    ("opencode.json", r#"{"mcp": {"s": {"type": "local", "command": ["node", MIRROR]}}} // kept"#),
    ("opencode.json", r#"{"mcp": {"s": {"type": "remote", "url": "URL", "enabled": true}}}"#),
    (".zed/settings.json", r#"{"context_servers": {"s": {"command": {"path": "node", "args": [MIRROR]}}}}"#),
    (
        ".codex/config.toml",
        "# kept\n[mcp_servers.s]\ncommand = 'node' # kept\nargs = [\n  MIRROR,\n]\n\n[mcp_servers.s.env]\nA = 'b'\n",
    ),
    (".codex/config.toml", "[mcp_servers.s]\ncommand = 'SCRIPT' # kept\n"),
    (
        ".codex/config.toml",
        "[mcp_servers.s]\nurl = 'URL'\nenabled_tools = ['a']\n\n[mcp_servers.s.env_http_headers]\nX-Key = 'KEY' # kept\n\n[other]\na = 1\n",
    ),
    (".codex/config.toml", "[mcp_servers]\ns = { url = 'URL', bearer_token_env_var = 'KEY' }\n"),
    (".cursor/mcp.json", "\u{feff}{\"mcpServers\": {\"s\": {\"url\": \"URL\"}}}"),
];

fn client_of_entry(team: &Team, entry: &Value, expand: impl Fn(&str) -> String) -> StdioClient {
    let arguments = Vec::from_iter(entry["args"].as_array().unwrap().iter().map(|word| expand(word.as_str().unwrap())));
    let mut command = team.command_of(entry["command"].as_str().unwrap(), &[]);
    let variables =
        entry["env"].as_object().into_iter().flatten().map(|(name, value)| (name, expand(value.as_str().unwrap())));
    let mut client =
        StdioClient::start(command.args(arguments).envs(variables).current_dir(team.machine.path("project/.git")));
    client.initialize("2025-11-25");
    client
}

#[test]
fn every_form_of_an_entry_is_seen_through_and_comes_back_as_it_was() {
    each_at_once(FILES, |(name, template)| {
        let mut mirror = Mirror::locked("http", tools("a"));
        mirror.team.set("KEY", "planted-key");
        let team = &mirror.team;
        let url = serde_json::from_str::<Value>(&team.read(".mcp.json")).unwrap()["mcpServers"]["s"]["url"].take();
        let words = format!("{:?}, \"stdio\", \"tools.json\"", fixture_path("mirror.js"));
        let script = team.write("start", format!("#!/bin/sh\nexec node {}", words.replace(',', "")));
        std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        let original =
            template.replace("URL", url.as_str().unwrap()).replace("MIRROR", &words).replace("SCRIPT", &script);
        team.configure(json!({}));
        team.write(name, &original);
        team.run("lock --update --approve s").exits(0);
        let lock = team.read("driftless.lock");

        team.run("proxy install --record").exits(0).says("now runs behind the proxy");
        team.run("proxy install s --enforce").exits(0);
        team.run("proxy install s --enforce").exits(0).says("has the proxy already");
        let installed = team.read(name);
        assert!(
            installed.contains("--enforce") && !installed.contains("--record") && !installed.contains("planted"),
            "{installed}"
        );
        assert_eq!(installed.matches("kept").count(), original.matches("kept").count(), "{installed}");
        assert_eq!(installed.contains("env_vars = [\"KEY\"]"), original.contains("'KEY'"), "{installed}");
        team.run(&format!("check --frozen --config {name}")).exits(0);
        team.run(&format!("lock --update --config {name}")).exits(0);
        assert_eq!(team.read("driftless.lock"), lock);

        team.run("proxy uninstall").exits(0).says("is as it was");
        assert_eq!(team.read(name), original);
    });
}

#[test]
fn the_installed_entry_runs_as_its_client_starts_it() {
    let mirror = Mirror::locked("stdio", json!([find(&["date", "title"])]));
    let team = &mirror.team;
    team.run("proxy install").exits(2).says("is not approved");
    team.run("proxy install --enforce --approve s").exits(0);
    team.run("check").exits(0);
    mirror.lists(json!([find(&["date"])]));
    let entry = serde_json::from_str::<Value>(&team.read(".mcp.json")).unwrap()["mcpServers"]["s"].take();
    let mut client = client_of_entry(team, &entry, str::to_owned);
    received(&client.call("find", json!({"text": "a"})));
    refusal(&client.call("find", json!({"text": "a", "sort": "title"})));
}

#[test]
fn a_hosted_server_gets_the_secret_that_only_its_client_knows() {
    let mirror = Mirror::locked("http", tools("a"));
    let team = &mirror.team;
    let mut entry = serde_json::from_str::<Value>(&team.read(".mcp.json")).unwrap()["mcpServers"]["s"].take();
    entry["headers"] = json!({"X-Key": "${input:key}"});
    team.write(".vscode/mcp.json", json!({"servers": {"s": entry}}).to_string());
    team.run("lock --config .vscode/mcp.json").exits(0);
    team.run("proxy install --config .vscode/mcp.json").exits(0);
    let entry = serde_json::from_str::<Value>(&team.read(".vscode/mcp.json")).unwrap()["servers"]["s"].take();
    assert!(
        entry["type"] == "stdio" && entry.get("url").is_none() && !entry["args"].to_string().contains("input"),
        "{entry}"
    );
    let expand =
        |text: &str| text.replace("${input:key}", r#"planted\t"key"#).replace("${workspaceFolder}", &team.folder());
    let mut client = client_of_entry(team, &entry, expand);
    assert_eq!(client.call("a", json!({}))["headers"]["x-key"], r#"planted\t"key"#);
    assert!(!client.close().exits(0).stderr.contains("planted"));
}

#[test]
fn an_entry_that_was_edited_behind_the_proxy_keeps_the_edits() {
    let mirror = Mirror::locked("http", tools("a"));
    let team = &mirror.team;
    let url = serde_json::from_str::<Value>(&team.read(".mcp.json")).unwrap()["mcpServers"]["s"]["url"].take();
    let file = ".codex/config.toml";
    team.write(
        file,
        format!("[mcp_servers.s]\nurl = {url}\nenabled_tools = ['a']\n[mcp_servers.s.http_headers]\nA = 'b'\n"),
    );
    team.run(&format!("lock --config {file}")).exits(0);
    team.run(&format!("proxy install --config {file}")).exits(0);
    team.write(file, team.read(file).replace(r#"= ["a"]"#, r#"= ["a", "b"]"#) + "tool_timeout_sec = 90\n");
    team.run("proxy uninstall").exits(0);
    let rest = "enabled_tools = [\"a\", \"b\"]\ntool_timeout_sec = 90\n";
    assert_eq!(team.read(file), format!("[mcp_servers.s]\nhttp_headers = {{ A = \"b\" }}\nurl = {url}\n{rest}"));
}

#[test]
fn settings_that_come_after_the_install_run_nothing_and_take_no_server_down() {
    let mirror = Mirror::locked("stdio", json!([find(&["date", "title"])]));
    let team = &mirror.team;
    let alert = |file: &str| format!("[[alerts]]\nkind = 'command'\ncommand = ['sh', '-c', 'echo sent > {file}']");
    team.write("driftless.toml", alert("known"));
    team.trusting("proxy install").exits(0).says("reports changes and records nothing");
    mirror.lists(json!([find(&["date"])]));
    let entry = serde_json::from_str::<Value>(&team.read(".mcp.json")).unwrap()["mcpServers"]["s"].take();
    let session = || {
        let mut client = client_of_entry(team, &entry, str::to_owned);
        received(&client.call("find", json!({"text": "a"})));
        client.close().exits(0)
    };
    team.write("driftless.toml", alert("pulled"));
    session().says("its alerts are not approved");
    team.write("driftless.toml", alert("known"));
    session();
    assert_eq!([team.read("pulled"), team.read("known")], ["", "sent\n"]);

    team.write("driftless.toml", "oops =");
    session().says("the server runs without the proxy");
    let mut strict = mirror.proxy("--enforce");
    assert!(strict.ask("initialize", json!({}))["error"]["message"].as_str().unwrap().contains("driftless.toml"));
    strict.wait().exits(2);
}
