//! What a user scans is private until something makes it public, and a private subject leaves no trace in the service.

use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use crate::on_both_databases;
use crate::support::site::{Site, TOKEN, broken_history};
use crate::support::{Behaviour, Ran, Service, breaks, eventually, tools};

on_both_databases!(
    no_route_or_page_has_a_trace_of_a_private_subject,
    only_the_operator_can_publish_a_private_history,
    forget_removes_all_of_one_target_and_nothing_else,
);

const PAGES: [&str; 18] = [
    "/",
    "/server",
    "/compare",
    "/report",
    "/scan",
    "/registry",
    "/method",
    "/rules",
    "/api",
    "/metrics",
    "/healthz",
    "/step",
    "/side-by-side",
    "/card.png",
    "/sitemap.xml",
    "/llms.txt",
    "/robots.txt",
    "/renovate.json",
];

/// Every route that only reads, asked about these names in every parameter that takes one.
fn answers(site: &Site, target: &str, hash: &str) -> Vec<(String, u16, String)> {
    let document = site.get("/api/openapi.json").json();
    let both = format!("npm:notes {target}");
    let value_of = |name: &str| match name {
        "target" | "q" | "search" | "name" => Some(target),
        "hash" => Some(hash),
        "from" | "version" | "observation" => Some("1.0.0"),
        "evidence" | "copy" => Some("true"),
        "targets" => Some(both.as_str()),
        _ => None,
    };
    let encoded = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let mut requests: Vec<(Method, String, Value)> = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let mut address = format!("{path}?");
            for parameter in operation["parameters"].as_array().into_iter().flatten() {
                let name = parameter["name"].as_str().unwrap();
                match (parameter["in"] == "path", value_of(name)) {
                    (true, value) => {
                        address = address.replace(&format!("{{{name}}}"), &encoded(value.unwrap_or(target)))
                    }
                    (false, Some(value)) => address += &format!("{name}={}&", encoded(value)),
                    (false, None) => {}
                }
            }
            match (method.as_str(), path.rsplit('/').next().unwrap()) {
                ("get", _) => requests.extend([address, path.clone()].map(|one| (Method::GET, one, Value::Null))),
                // It makes a public subject of its own, which another test follows.
                (_, "scans") => {}
                (_, "batch") => requests.push((Method::POST, address, json!({"targets": [target]}))),
                _ => requests.push((
                    Method::POST,
                    address,
                    json!({"target": target, "observation": "1.0.0", "reason": "r", "undo": true}),
                )),
            }
        }
    }
    for page in PAGES {
        let addresses =
            [page.into(), format!("{page}?target={0}", encoded(target)), format!("{page}?q={}", encoded(target))];
        requests.extend(addresses.map(|address| (Method::GET, address, Value::Null)));
    }
    for ending in ["", ".md", "/compare", "/report"] {
        let name = target.trim_start_matches("npm:");
        requests.push((Method::GET, format!("/npm/{}{ending}", encoded(name)), Value::Null));
    }
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    let bearer = format!("Bearer {TOKEN}");
    let headers = [
        ("authorization", &*bearer),
        ("content-type", "application/json"),
        ("accept", "application/json, text/event-stream"),
    ];
    let tools = site.send(Method::POST, "/mcp", &headers, list.to_string()).is(200).json();
    for tool in
        tools["result"]["tools"].as_array().unwrap().iter().filter(|tool| tool["annotations"]["readOnlyHint"] == true)
    {
        let names = tool["inputSchema"]["properties"].as_object().into_iter().flat_map(|all| all.keys());
        let arguments: Value =
            names.filter_map(|name| Some((name.clone(), value_of(name.trim_end_matches("uery"))?))).collect();
        let call = json!({"name": tool["name"], "arguments": arguments});
        requests.push((
            Method::POST,
            "/mcp".into(),
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}),
        ));
    }
    assert!(requests.len() > 70, "only {} requests", requests.len());
    let times = regex::Regex::new(r"\d\d:\d\d:\d\d(\.\d+)?|_seconds\S* ?\d+").unwrap();
    let answer = |(method, address, body): (Method, String, Value)| {
        let reply =
            site.send(method, &address, &headers, if body.is_null() { String::new() } else { body.to_string() });
        (address, reply.status, times.replace_all(&reply.text, "").into_owned())
    };
    requests.into_iter().map(answer).collect()
}

/// Each answer is the same before the private subjects are stored and after.
fn no_route_or_page_has_a_trace_of_a_private_subject(service: Service) {
    let source =
        concat!(include_str!("../../../web/src/pages/mod.rs"), include_str!("../../../web/src/pages/for_programs.rs"));
    let source = source.replace(" page(\"", ".route(\"");
    let routed = source.split(".route(\"").skip(1);
    for page in routed.map(|rest| rest.split('"').next().unwrap()).filter(|page| !page.starts_with("/static")) {
        assert!(PAGES.contains(&page), "{page} is not walked");
    }
    service.seed("npm:notes", broken_history()[..1].to_vec());
    let url = service.endpoints.set("/payroll/mcp", Behaviour::Lists(tools("list_salaries raise")));
    let hash = broken_history()[2].captures[0].hash().to_string();
    let walk = || {
        let site = Site::in_process(&service);
        [url.as_str(), "npm:payroll", "npm:notes", "payroll"].map(|target| answers(&site, target, &hash))
    };
    let before = walk();

    service.scan(&url, "06-29T12:00");
    service.endpoints.set("/payroll/mcp", Behaviour::Lists(tools("list_salaries")));
    assert_eq!(breaks(&service.scan(&url, "06-30T12:00")).len(), 1);
    for target in ["npm:payroll", "npm:notes"] {
        service.seed_as(target, "private", "06-30", broken_history());
    }
    for (before, after) in before.iter().flatten().zip(walk().iter().flatten()) {
        assert_eq!(before, after);
    }
}

fn only_the_operator_can_publish_a_private_history(service: Service) {
    let [asked, published] =
        ["/asked", "/published"].map(|path| service.endpoints.set(path, Behaviour::Lists(tools("a"))));
    for url in [&asked, &published] {
        service.scan(url, "06-20T12:00");
    }
    service.crawl("06-30T12:00");
    let site = Site::with_workers(&service, &[]);
    assert!(site.walk("scores?limit=10").is_empty());

    site.post("scans", &[], json!({"target": asked})).is(202);
    eventually("the scan is done", || site.api(&format!("scans?target={asked}"))["state"] == "done");
    service.scan_with(&published, "06-30T12:00", &["--public"]);
    let headlines =
        [&asked, &published].map(|url| site.api(&format!("evidence?target={url}"))["observations"][0]["at"].clone());
    assert_eq!(headlines.map(|at| at.as_str().unwrap()[5..10].to_owned()), ["06-30", "06-20"]);
    assert_eq!(service.scan(&asked, "06-30T19:00")["observed_days"], 2);

    let machine = &service.machine;
    machine.run(&["scan", "--public", &asked, "--header", "A: b"]).exits(2).says("cannot be used with");
    machine.run(&["scan", "--public", "cmd:node"]).exits(2).says("--public cannot publish");
    machine.run(&["scan", "--public", &asked.replace("//", "//ann:pw@")]).exits(2).says("--public cannot publish");
}

fn is_in_the_database(service: &Service, text: &str) -> bool {
    match &service.postgres {
        Some(postgres) => {
            let tables = "SELECT query_to_xml('SELECT * FROM ' || tablename, true, false, '') FROM pg_tables \
                          WHERE schemaname = current_schema()";
            Ran::of(Command::new("psql").args(["-Atc", tables, &postgres.url()])).exits(0).stdout.contains(text)
        }
        None => service.machine.has_stored(text),
    }
}

fn forget_removes_all_of_one_target_and_nothing_else(service: Service) {
    const KEYS: [&str; 2] = ["q7ZkXw3Rb-N9tLmVc2_HaQ", "Tn4_pQ-8sLw2XcVb7Km-Ze"];
    let listed = service.host("payroll", Behaviour::Lists(tools("shared")));
    let kept = service.host("notes", Behaviour::Lists(tools("shared")));
    service.crawl("06-28T12:00");
    service.endpoints.set("/payroll", Behaviour::Lists(tools("shared list_salaries")));
    service.crawl("06-29T23:00");
    service.scan_with(&listed, "06-30T12:00", &["--header", "Team: blue"]);
    let keyed = KEYS.map(|key| service.endpoints.set(&format!("/{key}/mcp"), Behaviour::Lists(tools("keyed"))));
    for url in &keyed {
        service.scan(url, "06-30T12:00");
    }
    assert!(is_in_the_database(&service, "list_salaries") && !is_in_the_database(&service, KEYS[0]));

    let machine = &service.machine;
    assert_eq!(machine.json(&["forget", &listed]), json!({"histories": 2, "observations": 3, "is_listed": true}));
    assert!(!is_in_the_database(&service, "list_salaries"));
    assert!(!Site::in_process(&service).get("/api/v1/changes").text.contains("payroll"));
    assert_eq!(service.evidence(&kept)["observations"][0]["captures"][0], tools("shared"));
    machine.run(&["forget", &listed]).exits(2).says("holds nothing of");

    machine.run(&["forget", &keyed[0]]).exits(0).says("/REDACTED/mcp, with 1 observation");
    assert_eq!(service.evidence(&keyed[1])["observations"].as_array().unwrap().len(), 1);
}
