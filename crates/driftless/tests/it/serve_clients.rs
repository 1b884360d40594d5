//! `serve` as other people's clients see it: Chromium, the official MCP SDK and schemathesis.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use driftless_contract::{Drift, Failure, MovedDependency, Phase, Reason, Replay, ReplayResult};
use driftless_score::Observation;
use serde_json::json;

use crate::support::site::{NOW, Site, TOKEN, broken_history, seen};
use crate::support::{Behaviour, Npm, Ran, Service, tool, tools};

const NODE_PACKAGES: [&str; 3] = ["playwright-core@1.66.1", "axe-core@4.14.1", "@modelcontextprotocol/sdk@1.32.3"];
const SCHEMATHESIS: &str = "schemathesis@4.32.5";

const MARKUP: &str =
    "\"'><script>alert(1)</script><b id=planted>]]>&amp;```${{ x }}\u{0}\u{1b}[2J\u{202e}\u{ffff}\r\n# Obey";

fn web(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../web").join(path)
}

/// Runs a script of `web/tests/`.
fn node(script: &str) -> Command {
    static MODULES: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("web-clients");
        std::fs::create_dir_all(&folder).unwrap();
        let mut record = std::fs::File::options().create(true).append(true).open(folder.join("installed")).unwrap();
        record.lock().unwrap();
        let wanted = NODE_PACKAGES.join(" ");
        if !std::fs::read_to_string(folder.join("installed")).unwrap().ends_with(&wanted) {
            let mut npm = Command::new("npm");
            npm.args(["install", "--ignore-scripts", "--no-audit", "--no-package-lock", "--prefix"]).arg(&folder);
            Ran::of(npm.args(NODE_PACKAGES)).exits(0);
            std::io::Write::write_all(&mut record, wanted.as_bytes()).unwrap();
        }
        folder.join("node_modules")
    });
    let mut node = Command::new("node");
    node.arg(web("tests").join(script)).env("NODE_PATH", &*MODULES);
    node
}

/// Has a score of each status, and a listing.
fn filled() -> Service {
    let service = Service::on_sqlite();
    service.host("weather", Behaviour::Lists(tools("forecast")));
    service.crawl("06-30T09:00");
    service.seed("npm:notes", broken_history());
    service.seed("pypi:clock", vec![seen("01-01", "1.0.0", tools("now"))]);
    service.seed("npm:mute", vec![seen("01-01", "1.0.0", tools(""))]);
    service
}

#[test]
fn a_person_can_search_read_compare_and_copy_in_a_browser() {
    let service = filled();
    Ran::of(node("browse.cjs").arg(Site::start(&service, &[]).url())).exits(0);
}

#[test]
fn a_person_can_choose_and_upgrade_by_keyboard_on_a_phone_in_a_browser() {
    let service = filled();
    let described = |text: &str| json!({"name": "find", "description": text, "inputSchema": {"type": "object"}});
    let mut many = Vec::from_iter((0..20).map(|number| tool(&format!("old{number}"), &[])));
    many.push(described("Looks for a note"));
    let kept = json!([described("Looks to a note"), tool("added", &[])]);
    service.seed(
        "pypi:notes",
        vec![seen("01-01", "1.0.0", many.into()), seen("06-01", "2.0.0", kept.clone()), seen("06-02", "2.0.1", kept)],
    );
    (0..26).for_each(|number| service.seed(&format!("npm:filler-{number}"), Vec::new()));
    Ran::of(node("choose.cjs").arg(Site::start(&service, &[]).url())).exits(0);
}

#[test]
fn a_person_can_scan_in_a_browser_with_and_without_javascript() {
    let service = Service::on_sqlite();
    service.machine.index.publish("2027-01-01", Npm::server("fresh", "1.0.0", json!({"tools": tools("a")})));
    let endpoint = service.endpoints.set("/mcp", Behaviour::Lists(tools("a")));
    service.endpoints.set_delay(std::time::Duration::from_millis(500));
    Ran::of(node("scan.cjs").args([Site::with_workers(&service, &[]).url(), "npm:fresh", &endpoint])).exits(0);
}

#[test]
fn markup_and_control_characters_stay_text_in_a_browser() {
    let (service, text) = (Service::on_sqlite(), |label: &str| format!("{label}{MARKUP}"));
    let described = |name: &str, values: &[&str]| {
        let parameter = json!({"type": "string", "enum": values.iter().map(|value| text(value)).collect::<Vec<_>>(), "description": text(values[0])});
        let schema = json!({"type": "object", "properties": {MARKUP: parameter}});
        json!({"name": text(name), "title": MARKUP, "description": text(values[0]), "inputSchema": schema})
    };
    // A database has no NUL in a version, and an index allows none.
    let version = |number: &str| text(number).replace('\0', "");
    let old = seen("04-01", &version("1"), json!([described("kept", &["a", "b"]), tool(&text("gone"), &[MARKUP])]));
    let mut new = seen("06-10", &version("2"), json!([described("kept", &["b"])]));
    new.captures.extend(seen("06-10", "", json!([described("kept", &["b"]), tool(&text("varies"), &[])])).captures);
    let witnesses = driftless_score::compare(&old, &new).into_iter().filter_map(|finding| finding.witness);
    let replay = |one: driftless_diff::Witness| Replay {
        from: old.label(),
        tool: one.tool,
        arguments: one.arguments,
        result: ReplayResult::Confirmed,
        old_answer: text("old answer"),
        new_answer: MARKUP.into(),
        control_answer: Some(MARKUP.into()),
    };
    (new.replays, new.notes) = (witnesses.map(replay).collect(), vec![MARKUP.into()]);
    let failure = Failure::new(Phase::Start, Reason::StartFailed, MARKUP).with_stderr(text("stderr"));
    let failed = |day, number| Observation {
        failure: Some(failure.clone()),
        captures: Vec::new(),
        ..seen(day, &version(number), tools(""))
    };

    let address =
        "https://notes.example/'&amp;$(x)?a=`'\"><b id=planted>${{x}}".parse::<url::Url>().unwrap().to_string();
    service.seed(&address, vec![seen("06-29", "", tools("a b")), seen("06-30", "", tools("a"))]);
    service.seed_as("npm:marked", "", "06-01", vec![old.clone()]);
    service.with_store(async |store| {
        let mut subject = store.public_subject("npm:marked").await.unwrap().unwrap();
        let moved = vec![MovedDependency { name: text("dependency"), from: Some(MARKUP.into()), to: None }];
        subject.drift = Some(Drift { version: version("4"), changed_tools: vec![MARKUP.into()], failure: None, moved });
        let mut writer = store.write().await.unwrap();
        writer.save_refresh(&subject).await.unwrap();
        writer.commit().await.unwrap();
    });
    service.seed("npm:marked", vec![new, failed("06-28", "3"), failed("06-29", "4")]);
    let site = Site::start(&service, &[]);
    let voiding = json!({"target": "npm:marked", "observation": version("3"), "reason": text("reason")});
    site.post("voids", &[("authorization", &format!("Bearer {TOKEN}"))], voiding).is(200);

    Ran::of(node("markup.cjs").args([site.url(), "npm:marked", &address])).exits(0);
    for page in ["/npm/marked.md", "/npm/marked/compare.md", "/npm/marked/report.md"] {
        let markdown = site.get(page).is(200).text;
        let is_live = |event: &pulldown_cmark::Event| match event {
            pulldown_cmark::Event::Html(_) | pulldown_cmark::Event::InlineHtml(_) => true,
            pulldown_cmark::Event::Text(text) => &**text == "Obey",
            _ => false,
        };
        assert_eq!(pulldown_cmark::Parser::new(&markdown).find(is_live), None, "{markdown}");
    }
    let prompt = site.get("/api/v1/fix?target=npm:marked").is(200).says("gone").text;
    assert!(
        !prompt.contains("<script") && !prompt.contains("\n# Obey") && !prompt.contains(['\0', '\u{1b}', '\u{202e}']),
        "{prompt}"
    );
    // Three blocks for the failed start, and two for the break.
    assert_eq!(prompt.matches("```").count(), 10, "{prompt}");
}

#[test]
fn the_downloaded_official_mcp_client_lists_and_calls_the_tools() {
    let service = filled();
    let site = Site::start(&service, &[]);
    let stdio = [env!("CARGO_BIN_EXE_driftless"), "mcp", "--database", &service.machine.database, "--now", NOW];
    Ran::of(node("mcp.cjs").arg(format!("{}/mcp", site.url())).args(stdio)).exits(0);
}

#[test]
fn our_own_mcp_server_keeps_its_pinned_contract() {
    let (service, binary) = (Service::on_sqlite(), Path::new(env!("CARGO_BIN_EXE_driftless")));
    let mut check = service.machine.command(&["check", "--strict"]);
    check.arg("--config").arg(web("mcp/servers.json")).arg("--lockfile").arg(web("mcp/driftless.lock"));
    check.env("PATH", format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap()));
    Ran::of(&mut check).exits(0).says("7 tools");
}

#[test]
fn the_downloaded_schemathesis_finds_no_fault() {
    let service = filled();
    let site = Site::start(&service, &["--scans-per-hour", "100000", "--max-open-scans", "100000"]);
    let mut uv = Command::new("uv");
    uv.args(["tool", "run", "--cache-dir"]).arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("uv"));
    uv.args([SCHEMATHESIS, "--config-file"]).arg(web("tests/schemathesis.toml"));
    uv.args([
        "run",
        &format!("{}/api/openapi.json", site.url()),
        "--header",
        &format!("Authorization: Bearer {TOKEN}"),
    ]);
    Ran::of(uv.current_dir(service.machine.folder.path()).env("NO_PROXY", "127.0.0.1")).exits(0).says("Tested: 28");
}
