//! Finding a server, choosing among several, and the forms of a page.

use driftless_contract::{Failure, Phase, Reason};
use driftless_score::Observation;
use reqwest::Method;
use serde_json::{Value, json};

use crate::on_both_databases;
use crate::support::site::{Site, broken_history, seen};
use crate::support::{Behaviour, Service, each, remote_entry, tool, tools};

on_both_databases!(whatever_people_have_finds_its_server, alternatives_do_the_same_job);

const PLAYWRIGHT: &str = "npm:@playwright/mcp";

fn with_well_known_servers(service: &Service) -> String {
    let mut fetch = tool("fetch", &[]);
    fetch["description"] = json!("Reads a page without a browser");
    for (target, tools) in [
        ("pypi:fetcher", json!([fetch])),
        ("npm:git-tools", tools("git_log git_diff")),
        ("pypi:mcp-server-git", tools("git_log git_status")),
        ("npm:@azure-devops/mcp", tools("list_repos open_browser list_builds")),
        (PLAYWRIGHT, tools("browser_click browser_navigate browser_type")),
        ("npm:@acme/puppet", tools("browser_click browser_navigate")),
        ("npm:@acme/mail", tools("send_mail list_repos")),
    ] {
        service.seed(target, vec![seen("01-01", "1.0.0", tools)]);
    }
    let url = service.endpoints.set("/e/1", Behaviour::Lists(tools("now")));
    let mut listing = remote_entry(&url);
    listing["title"] = json!("Sky Watch");
    listing["description"] = json!("Forecasts for any city");
    listing["repository"] = json!({"url": "https://github.example/meteo/sky-source"});
    service.registry.publish("2027-01-01", "weather", listing);
    service.with_store(async |store| {
        // They are made up, so no index is asked for them.
        for target in store.public_targets(0, 100).await.unwrap() {
            let subject = store.public_subject(&target).await.unwrap().unwrap();
            let mut writer = store.write().await.unwrap();
            writer.plan(&subject, "2028-01-01T00:00:00Z".parse().unwrap()).await.unwrap();
            writer.commit().await.unwrap();
        }
    });
    service.crawl("06-30T09:00");
    url
}

fn encoded(name: &str, text: &str) -> String {
    url::form_urlencoded::Serializer::new(String::new()).append_pair(name, text).finish()
}

fn whatever_people_have_finds_its_server(service: Service) {
    let hosted = with_well_known_servers(&service);
    let site = Site::in_process(&service);
    let configuration =
        r#"{"a": {"command": "uvx", "args": ["mcp-server-git"]}, "b": {"command": "npx", "args": ["git-tools"]}}"#;
    for (text, expected) in [
        ("npx -y @playwright/mcp@latest", &[PLAYWRIGHT][..]),
        ("Playwright MCP server", &[PLAYWRIGHT]),
        ("pkg:npm/%40playwright/mcp@1.0.0", &[PLAYWRIGHT]),
        ("https://github.example/microsoft/playwright-mcp", &[PLAYWRIGHT]),
        ("mcp-server-git==2026.10.10", &["pypi:mcp-server-git", "npm:git-tools"]),
        (configuration, &["npm:git-tools", "pypi:mcp-server-git"]),
        ("AzureDevOps", &["npm:@azure-devops/mcp"]),
        ("browsers", &[PLAYWRIGHT, "npm:@acme/puppet", "npm:@azure-devops/mcp", "pypi:fetcher"]),
        ("city forecast", &[&hosted]),
        ("git@github.example:meteo/sky-source.git", &[&hosted]),
        ("registry:io.example/weather", &[&hosted]),
        (&format!("{hosted}/?key=1"), &[&hosted]),
        (&format!("{hosted}2"), &[]),
    ] {
        assert_eq!(site.walk(&format!("search?limit=1&{}", encoded("q", text))), expected, "{text}");
    }

    let look_up = |text: &str| site.send(Method::POST, "/scan", &[], encoded("target", text));
    assert_eq!(look_up("npx -y @playwright/mcp@latest").header("location"), "/npm/@playwright/mcp");
    for text in ["python -m mcp_server_git --key planted", "uv run mcp-server-git", "args: [mcp-server-git]"] {
        assert_eq!(look_up(text).header("location"), "/pypi/mcp-server-git", "{text}");
    }
    site.get(look_up("mcp-server-git==0.9.0").header("location")).says("/pypi/mcp-server-git/compare/0.9.0...1.0.0");
    site.get("/?q=browser+automation").says("These have “browser”").says("/npm/@playwright/mcp");
    site.get("/npm/@playwright/mcp.md").says("[@acme/puppet]").says(r"| browser\_click");
    look_up(configuration).is(200).says("2 servers");
    look_up("npm:no/name").is(404).says(r#"value="npm:no/name""#);
    look_up(r#"{"command": "node", "env": {"KEY": "a"}}"#).is(404).says("names no package");

    let hiding = site.get("/?q=playwright&status=unstable").says("Your filters hide 1 match");
    assert!(!hiding.text.contains("Scan npm:playwright"));
    site.get("/?q=git-tols").says("Scan npm:git-tols");
    for page in ["/?q=sky", &format!("/server?target={hosted}")] {
        site.get(page).says(r#"href="/registry/io.example/weather">Sky Watch (io.example/weather)"#);
    }
    site.get("/registry/io.example/weather").is(200).says("Forecasts for any city");
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "search_servers", "arguments": {"query": "city"}}});
    let headers = [("content-type", "application/json"), ("accept", "application/json, text/event-stream")];
    let answer = site.send(Method::POST, "/mcp", &headers, call.to_string()).says("io.example/weather");
    assert!(!answer.text.contains("Forecasts"));
}

fn alternatives_do_the_same_job(service: Service) {
    with_well_known_servers(&service);
    let site = Site::in_process(&service);
    let of = |target: &str| {
        let found = site.api(&format!("alternatives?target={target}"))["alternatives"].take();
        each(&found.as_array().unwrap().iter().map(|one| one["score"].clone()).collect::<Value>(), "target")
    };
    assert_eq!(
        [of(PLAYWRIGHT), of("pypi:mcp-server-git"), of("npm:@acme/mail")],
        ["npm:@acme/puppet", "npm:git-tools", ""]
    );

    let both = site.api("side-by-side?targets=pypi:fetcher+npm:git-tools");
    assert_eq!(both["servers"][1]["tools"], json!(["git_log", "git_diff"]));
    site.get("/api/v1/side-by-side?targets=pypi:fetcher").is(404).says("2 to 4");
    site.get("/side-by-side?target=playwright&target=nothing")
        .is(200)
        .says("browser_type")
        .says("matches no scored server");
}

#[test]
fn a_page_has_a_plain_address_a_markdown_form_and_a_preview() {
    let service = Service::on_sqlite();
    service.seed("npm:@acme/notes", broken_history());
    service.seed("npm:read.md", vec![seen("01-01", "1.0.0", tools("a"))]);
    let site = Site::in_process(&service);
    let page = site.get("/npm/@acme/notes").is(200).says("Its history here starts on 1 Apr 2027");
    page.says(r#"content="http://scores.test/card.png?target=npm:@acme/notes""#).says(r#"href="/npm/@acme/notes.md""#);
    site.get("/npm/@acme/notes/compare/1.0.0...1.0.1").is(200).says("Every old call still fits");
    site.get("/npm/@acme/notes/compare/v1.0.0..v1.0.1").is(200).says("Every old call still fits");
    for (path, words) in [
        ("/index.md?q=notes", "[@acme/notes](/npm/@acme/notes)"),
        ("/npm/%40acme%2Fnotes.md", "Last break: **10 Jun 2027**"),
        ("/npm/@acme/notes/compare/1.0.0...1.1.0.md", "    find {\"text\":"),
        ("/npm/@acme/notes/report.md", "## What broke"),
        ("/server.md?target=npm:read.md", "# read.md"),
        ("/registry.md", "30 Jun 2027"),
        (
            "/method.md",
            "curl 'http://scores.test/api/v1/evidence?target=npm:NAME' | driftless score - --as-of 2027-06-30",
        ),
        ("/rules.md", "tool-removed breaking"),
        ("/api.md", "curl 'http://scores.test/api/v1/score?target=npm:notes'"),
    ] {
        let reply = site.get(path).is(200).says(words);
        assert!(reply.header("content-type").starts_with("text/markdown") && !reply.text.contains("<div"), "{path}");
    }
    for path in
        ["/npm/other", "/npm/other/report", "/compare?target=npm:other", "/compare?target=npm:@acme/notes&from=0.9.0"]
    {
        site.get(path).is(404).says("Scan it now");
    }
    site.get("/?status=x").is(400).says("mistyped");
    site.get("/sitemap.xml").says("<loc>http://scores.test/npm/@acme/notes</loc>").says("/server?target=npm:read.md");
    site.get("/llms.txt").says("(http://scores.test/method.md)");
    site.get("/robots.txt").says("Sitemap: http://scores.test/sitemap.xml");
    assert_ne!(site.get("/card.png?target=npm:@acme/notes").says("PNG").text, site.get("/card.png").text);
}

#[test]
fn the_example_of_the_method_is_what_the_formula_gives() {
    let service = Service::on_sqlite();
    service.seed("npm:notes", broken_history());
    let broken = service.score("npm:notes")["score"].take();
    let mut find = tool("find", &["text", "scope"]);
    find["inputSchema"]["required"] = json!(["text"]);
    service.seed("npm:notes", vec![seen("06-20", "1.1.1", json!([find, tool("ping", &[]), tool("count", &[])]))]);
    let page = Site::in_process(&service).get("/method").says(&format!("so the score is {broken},"));
    page.says(&format!("and the score is {}.", service.score("npm:notes")["score"]));
}

#[test]
fn a_share_of_stable_servers_is_of_the_judged() {
    let service = Service::on_sqlite();
    service.seed("npm:broken", broken_history());
    service.seed("npm:old", vec![seen("01-01", "1.0.0", tools("a"))]);
    service.seed("npm:young", vec![seen("06-29", "1.0.0", tools("a"))]);
    Site::in_process(&service).get("/registry").says("<dt>Of 2 judged are stable</dt><dd>50%</dd>");
}

#[test]
fn the_report_speaks_to_the_maintainer() {
    let service = Service::on_sqlite();
    let mut history = broken_history();
    history[2].notes = vec!["the install script of `keytar` failed".into()];
    service.seed("npm:notes", history);
    let failure = Some(Failure::new(Phase::Start, Reason::AuthRequired, "it answered 401"));
    service.seed(
        "https://a.example/mcp",
        vec![Observation { failure, captures: Vec::new(), ..seen("06-30", "", tools("")) }],
    );
    let site = Site::in_process(&service);
    let report = site.get("/npm/notes/report").says("<code>scope</code>").says("<code>keytar</code> failed");
    report
        .says("[![MCP stability](http://scores.test/api/v1/badge.svg?target=npm:notes)](http://scores.test/npm/notes)");
    assert!(!site.get("/report?target=https://a.example/mcp").says("driftless publish").text.contains("--header"));
}

#[test]
fn an_announced_removal_warns_and_then_shows_its_notice() {
    let service = Service::on_sqlite();
    let mut going = tool("b", &[]);
    going["description"] = json!("Deprecated: will be removed on 2027-06-15.");
    let announcing = |day, version| seen(day, version, json!([tool("a", &[]), going]));
    service.seed(
        "npm:told",
        vec![seen("01-01", "1.0.0", tools("a b")), announcing("05-01", "1.1.0"), announcing("05-20", "1.2.0")],
    );
    let site = Site::in_process(&service);
    site.get("/npm/told").says("it is to be removed on 2027-06-15");

    service.seed("npm:told", vec![seen("06-10", "1.3.0", tools("a"))]);
    service.seed("npm:silent", vec![seen("01-01", "1.0.0", tools("a b")), seen("06-10", "1.3.0", tools("a"))]);
    site.get("/npm/told").says("announced 40 days ahead for 2027-06-15, and came early");
    assert_eq!(service.score("npm:told")["score"], service.score("npm:silent")["score"]);

    let team = crate::support::Team::new();
    team.configure(
        json!({"s": {"type": "http", "url": service.endpoints.set("/s", Behaviour::Lists(json!([going])))}}),
    );
    team.trusting("lock").exits(0);
    team.trusting("check --strict").exits(0).says("removal-announced").says("2027-06-15");
}
