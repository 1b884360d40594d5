//! What `serve` answers to those who read.

use driftless_contract::{Failure, Phase, Reason};
use driftless_score::Observation;
use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::on_both_databases;
use crate::support::site::{NOW, Site, broken_history, seen};
use crate::support::{Behaviour, Npm, Service, each, remote_entry, tool, tools};

on_both_databases!(
    search_filters_sorts_and_pages,
    nothing_private_is_served,
    the_sub_registry_adds_scores_to_the_registrys_rows
);

#[test]
fn history_diff_and_upgrade_advice_follow_the_evidence() {
    let service = Service::on_sqlite();
    service.seed("npm:notes", broken_history());
    let site = Site::in_process(&service);

    let evidence = serde_json::from_value(site.api("evidence?target=npm:notes")).unwrap();
    let history = site.api("history?target=npm:notes&days=366");
    assert_eq!(history["days"].as_array().unwrap().len(), 91);
    for day in history["days"].as_array().unwrap() {
        let then = driftless_score::score(&evidence, day["date"].as_str().unwrap().parse().unwrap());
        assert_eq!((&day["status"], &day["score"]), (&json!(then.status), &json!(then.score)), "{day}");
    }

    let diff = site.api("diff?target=npm:notes&from=1.0.0");
    assert_eq!((&diff["to"], each(&diff["findings"], "rule")), (&json!("1.1.0"), "required-added tool-added".into()));
    assert_eq!(site.api("diff?target=npm:notes&from=1.0.0&to=1.0.1")["breaking"], false);
    let newest_safe =
        |tools: &str| site.api(&format!("upgrade?target=npm:notes&from=1.0.0&tools={tools}"))["newest_safe"].clone();
    assert_eq!([newest_safe(""), newest_safe("find,ping"), newest_safe("ping")], ["1.0.1", "1.0.1", "1.1.0"]);
    site.get("/api/v1/upgrade?target=npm:notes&from=1.0.0&tools=fnid").is(404).says("no tool `fnid`");
    site.get("/api/v1/diff?target=npm:notes&from=9").is(404).says("was not captured");

    let hash = site.api("score?target=npm:notes")["releases"][0]["hash"].as_str().unwrap().to_owned();
    assert_eq!(each(&site.api(&format!("contracts/{hash}"))["tools"], "name"), "find ping");
}

#[test]
fn a_version_that_cannot_be_judged_is_never_advised() {
    let service = Service::on_sqlite();
    let mut varying = seen("06-01", "1.1.0", tools("a b"));
    varying.captures.extend(seen("06-01", "", tools("a")).captures);
    let failed = Observation { captures: Vec::new(), ..seen("06-20", "1.2.0", tools("")) };
    service.seed("npm:notes", vec![seen("04-01", "1.0.0", tools("a b")), varying, failed]);
    let site = Site::in_process(&service);
    let advice = site.api("upgrade?target=npm:notes&from=1.0.0&tools=b");
    assert_eq!(
        (&advice["newest_safe"], each(&advice["candidates"], "fit")),
        (&json!("1.0.0"), "could_not_tell could_not_tell".into())
    );
    assert_eq!(site.api("upgrade?target=npm:notes&from=1.0.0&tools=a")["newest_safe"], "1.1.0");
}

#[test]
fn every_score_says_how_fresh_it_is() {
    let service = Service::on_sqlite();
    service.seed("npm:young", vec![seen("06-19", "1.0.0", tools("a"))]);
    service.seed_as("npm:forgotten", "", "06-20", vec![seen("01-01", "1.0.0", tools("a"))]);
    let failure = Some(Failure::new(Phase::Start, Reason::StartFailed, "it exited").with_stderr("no such module"));
    let failed = Observation { failure, captures: Vec::new(), ..seen("06-29", "2.0.0", tools("")) };
    service.seed("npm:crashing", vec![seen("01-01", "1.0.0", tools("a")), failed]);
    service
        .seed("https://quiet.example/mcp", (1..=27).map(|day| seen(&format!("06-{day:02}"), "", tools("a"))).collect());
    let site = Site::in_process(&service);
    for (target, message, words) in [
        ("npm:young", "day 12 of 30", "Checked today"),
        ("npm:forgotten", "stable 100/100, stale", "Stale: last checked on 20 Jun 2027"),
        ("npm:crashing", "could not tell, failing", "Checked today; failing: does not start"),
        ("https://quiet.example/mcp", "stable 100/100, stale", "Stale: last checked on 27 Jun 2027"),
    ] {
        assert_eq!(site.api(&format!("badge.json?target={target}"))["message"], message);
        site.get(&format!("/api/v1/badge.svg?target={target}")).is(200).says(message);
        assert_eq!(site.api(&format!("score?target={target}"))["freshness"]["text"], words);
        for page in ["/server", "/compare", "/report", "/"] {
            site.get(&format!("{page}?target={target}")).is(200).says(words);
        }
    }
    site.get("/report?target=npm:crashing").says("no such module").says("Make this MCP server list its tools");
    assert_eq!(
        site.api("badge.json?target=npm:unknown"),
        json!({"schemaVersion": 1, "label": "MCP stability", "message": "not scanned", "color": "5f6672"})
    );
}

fn search_filters_sorts_and_pages(service: Service) {
    service.seed("npm:@acme/github-git-tools", vec![seen("01-01", "1.0.0", tools("a"))]);
    service.seed("pypi:mcp-git", broken_history());
    service.seed("npm:gitlab", vec![seen("06-19", "1.0.0", tools("a"))]);
    service.seed("https://mcp.acme.example/v1", vec![seen("06-30", "", tools(""))]);
    let site = Site::in_process(&service);
    let [acme, git, lab, hosted] =
        ["npm:@acme/github-git-tools", "pypi:mcp-git", "npm:gitlab", "https://mcp.acme.example/v1"];
    for (query, expected) in [
        ("q=GIT", &[acme, git, lab][..]),
        ("q=git+acm", &[acme]),
        ("q=git&sort=lowest", &[git, acme, lab]),
        ("q=git&status=building", &[lab]),
        ("q=%25'%00", &[hosted, lab, git, acme]),
        ("q=nothing", &[]),
        ("source=hosted", &[hosted]),
        ("sort=highest", &[acme, git, lab, hosted]),
        ("sort=broken", &[git, acme, lab, hosted]),
        ("sort=name", &[hosted, acme, lab, git]),
    ] {
        assert_eq!(site.walk(&format!("search?limit=1&{query}")), expected, "{query}");
    }
    assert_eq!(site.walk("scores?limit=3"), [hosted, acme, lab, git]);

    let batch =
        site.post("scores/batch", &[], json!({"targets": ["pypi:MCP_Git", "npm:none", "?", lab, lab]})).is(200).json();
    let found: Vec<&Value> = batch["scores"].as_array().unwrap().iter().map(|score| &score["target"]).collect();
    assert_eq!(json!(found), json!([git, null, null, lab, lab]));
    assert_eq!(
        site.post("scores/batch", &[], json!({"targets": vec![git; 1000]})).json()["scores"][999]["target"],
        git
    );
    site.post("scores/batch", &[], json!({"targets": vec![git; 1001]})).is(400).says("at most 1000");

    let stats = site.api("stats");
    assert_eq!(
        (&stats["servers"], &stats["rules"], &stats["notices"]),
        (&json!(4), &json!({"required-added": 1}), &json!({"silent": 1}))
    );
}

fn nothing_private_is_served(service: Service) {
    let own = seen("06-01", "1.0.0", tools("confidential"));
    let hash = own.captures[0].hash().clone();
    service.seed_as("npm:confidential", "own", "06-30", vec![own.clone()]);
    service.seed_as("npm:shared", "own", "06-30", vec![own]);
    service.seed("npm:shared", vec![seen("06-01", "1.0.0", tools("open"))]);
    let site = Site::in_process(&service);
    for route in ["score", "evidence", "fix", "history", "scans", "feed.atom"] {
        site.get(&format!("/api/v1/{route}?target=npm:confidential")).is(404);
    }
    site.get(&format!("/api/v1/contracts/{hash}")).is(404);
    assert_eq!(site.api("stats")["servers"], 1);
    let routes = ["scores", "search", "changes", "export?evidence=true", "evidence?target=npm:shared"]
        .map(|route| format!("/api/v1/{route}"));
    for path in routes.iter().map(String::as_str).chain(["/", "/server?target=npm:shared"]) {
        assert!(!site.get(path).is(200).says("shared").text.contains("confidential"), "{path}");
    }
}

fn the_sub_registry_adds_scores_to_the_registrys_rows(service: Service) {
    let open = service.host("weather", Behaviour::Lists(tools("a")));
    let locked = service.endpoints.set("/locked", Behaviour::Status(401));
    let both = json!({"remotes": [remote_entry(&locked)["remotes"][0], remote_entry(&open)["remotes"][0]]});
    service.registry.publish("2027-01-02", "weather", both);
    service.registry.publish("2027-01-01", "bare", json!({}));
    service.crawl("06-30T09:00");
    let site = Site::start(&service, &[]);

    let latest = site.get("/v0.1/servers/io.example%2Fweather/versions/latest").is(200).json();
    let scores = &latest["_meta"]["dev.driftless/stability"];
    assert_eq!((&latest["server"]["version"], &scores["lowest"]["headline"]), (&json!("1.0.1"), &json!("day 1 of 30")));
    assert_eq!(
        (scores, each(&scores["members"], "status")),
        (&site.api("listing?name=io.example/weather"), "building inconclusive".into())
    );
    assert_eq!(site.api("score?target=registry:io.example/weather")["target"], open);
    assert_eq!(site.walk("search?q=example+weather").len(), 2);
    site.get("/server?target=registry:io.example/weather").is(200).says("Day 1 of 30").says("needs a sign-in");
    site.get("/api/v1/listing?name=io.example/bare").is(404).says("it names no package or endpoint");

    let rows = |query: &str| {
        let page = site.get(&format!("/v0.1/servers{query}")).is(200).json();
        let servers: Value = page["servers"].as_array().unwrap().iter().map(|row| row["server"].clone()).collect();
        (each(&servers, "version"), page["metadata"]["nextCursor"].clone())
    };
    assert_eq!(rows("?limit=2"), ("1.0.0 1.0.2".into(), json!("io.example/weather:1.0.0")));
    assert_eq!(rows("?cursor=io.example/weather:1.0.0"), ("1.0.1".into(), Value::Null));
    assert_eq!([rows("?search=EATH&version=latest").0, rows("?search=%25").0], ["1.0.1", ""]);
    assert_eq!(rows("?updated_since=2027-01-01T00:00:00Z").0, "1.0.1");
    assert_eq!(rows("/io.example%2Fweather/versions").0, "1.0.0 1.0.1");
    site.get("/v0.1/servers/io.example%2Fweather/versions/7").is(404);

    // Our own client needs only another base URL.
    let through_us = ["capture", "registry:io.example/weather", "--registry", site.url(), "--allow-net", "127.0.0.0/8"];
    service.machine.run(&through_us).says("/weather");
}

#[test]
fn answers_are_tagged_compressed_and_open_to_other_origins() {
    let service = Service::on_sqlite();
    service.seed("npm:notes", broken_history());
    let (site, path) =
        (Site::start(&service, &["--public-url", "https://scores.example"]), "/api/v1/score?target=npm:notes");
    let get = |headers: &[(&str, &str)]| site.send(Method::GET, path, headers, String::new());
    let plain = get(&[("origin", "https://other.example")]);
    assert_eq!(plain.header("access-control-allow-origin"), "*");
    assert_eq!(get(&[("if-none-match", plain.header("etag"))]).is(304).text, "");
    assert_eq!(get(&[("accept-encoding", "gzip")]).header("content-encoding"), "gzip");
    let asking = [
        ("origin", "https://other.example"),
        ("access-control-request-method", "POST"),
        ("access-control-request-headers", "content-type"),
    ];
    assert_eq!(
        site.send(Method::OPTIONS, "/api/v1/scans", &asking, String::new()).header("access-control-allow-headers"),
        "content-type"
    );
    site.get("/server?target=npm:notes").says("https://scores.example/api/v1/badge.svg?target=npm:notes");

    service.seed("npm:notes", vec![seen("06-20", "1.2.0", tools("find ping count"))]);
    get(&[("if-none-match", plain.header("etag"))]).is(200);
}

#[test]
fn errors_are_problem_documents() {
    let service = Service::on_sqlite();
    let site = Site::start(&service, &[]);
    for (reply, status, cause) in [
        (site.get("/api/v1/score"), 400, "missing field `target`"),
        (site.get("/api/v1/score?target=notes"), 400, "npm:NAME"),
        (site.get("/api/v1/score?target=npm:notes"), 404, "no public score"),
        (site.get("/api/v1/scores?limit=0"), 400, "limit: expected 1 to 1000"),
        (site.get("/api/v1/scores?cursor=%C3%A9"), 404, "cursor"),
        (site.get("/api/v1/changes?cursor=7"), 404, "ahead of this feed"),
        (site.get("/api/v2/score"), 404, "no such route"),
        (site.get(&format!("/api/v1/search?q={}", "a".repeat(20_000))), 414, "at most"),
        (site.post("score", &[], json!({})), 405, "Allow"),
        (site.post("scans", &[], json!(["npm:notes"])), 400, "Bad body"),
        (site.post("scans", &[], json!({"target": "a".repeat(1 << 20)})), 413, "at most"),
    ] {
        let reply = reply.is(status).says(cause);
        assert_eq!(
            (reply.header("content-type"), &reply.json()["status"]),
            ("application/problem+json", &json!(status))
        );
    }
    site.get("/server?target=npm:notes").is(404).says("Scan it now");
    site.get("/nowhere").is(404).says("<h1>Not Found</h1>");
    let taken = site.url().trim_start_matches("http://");
    service.machine.run(&["serve", "--workers=0", "--listen", taken]).exits(2).says("cannot listen on");
}

mod sandboxed {
    use super::*;

    #[test]
    fn the_served_evidence_gives_the_served_score() {
        let service = Service::on_sqlite();
        for (date, version, required) in
            [("2027-04-01", "1.0.0", &["text"][..]), ("2027-06-10", "1.1.0", &["text", "scope"])]
        {
            let fixture = json!({"tools": [tool("find", required), tool("ping", &[])]});
            service.machine.index.publish(date, Npm::server("notes", version, fixture));
        }
        service.machine.run(&["scan", "npm:notes", "--now", NOW]).exits(1);
        let site = Site::start(&service, &["--disputes", "mailto:scores@example.com"]);

        let mut served = site.api("score?target=npm:notes@1.0.0");
        assert_eq!((&served["headline"], &served["freshness"]["stale"]), (&json!("unstable 75/100"), &json!(false)));
        let evidence = service.machine.write("evidence.json", site.api("evidence?target=npm:notes").to_string());
        served.as_object_mut().unwrap().retain(|key, _| !["headline", "verdict", "freshness"].contains(&&**key));
        assert_eq!(service.machine.json(&["score", &evidence, "--as-of", "2027-06-30"]), served);

        site.get("/api/v1/fix?target=npm:notes").is(200).says("driftless diff npm:notes@1.0.0");
        site.get("/").is(200).says("/npm/notes").says("Latest breaks");
        let page = site.get("/server?target=npm:notes").is(200).says("1 tool broke in the last 30 days.");
        page.says("Replay confirmed").says("npx -y notes@1.0.0").says("mailto:scores@example.com").says("10 Jul 2027");
        site.get("/healthz").is(200);
        site.get("/metrics").is(200).says("driftless_scores{status=\"unstable\"} 1");
        assert_eq!(site.stop(Signal::TERM), Some(0));
    }
}

#[test]
fn a_comparison_calls_no_move_safe_for_a_tool_that_it_does_not_know() {
    let service = Service::on_sqlite();
    service.seed("npm:notes", broken_history());
    let compare =
        |tools: &str| Site::in_process(&service).get(&format!("/compare?target=npm:notes&from=1.0.0&{tools}"));
    compare("tool=ping").says("You can move to");
    assert!(!compare("tool=ping&tool=fnid").says("Could not tell for fnid").text.contains("You can move to"));
}
