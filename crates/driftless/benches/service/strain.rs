//! The ordinary API load alone, and then beside costly visitors, stalled clients and a crawl of heavy servers.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::percentile;
use crate::support::site::{Site, seen};
use crate::support::{Behaviour, Service, eventually, remote_entry, tools};

const VISITORS: usize = 200;
const STALLED_CLIENTS: usize = 200;
const HEAVY_SERVERS: usize = 10;
const HEALTHY_SERVERS: usize = 100;
const CHANGED_DAYS: i64 = 137;
const LOAD_TIME: Duration = Duration::from_secs(30);
const RESTLESS: &str = "https://restless.example/mcp";

fn seed_restless(service: &Service) {
    let visit = |day: i64| {
        let tool = |number| {
            let schema = json!({"type": "object", "properties": {"limit": {"type": "integer", "maximum": 1000 - day}}});
            json!({"name": format!("t{number}"), "description": "Words. ".repeat(100), "inputSchema": schema})
        };
        let date = jiff::civil::date(2027, 2, 13).saturating_add(jiff::Span::new().days(day));
        seen(&date.strftime("%m-%d").to_string(), "", (0..20).map(tool).collect::<Value>())
    };
    service.seed(RESTLESS, (0..CHANGED_DAYS).map(visit).collect());
}

/// Past the limit of a list, near it, or slow to compare. Each differs from one day to the next.
fn heavy_list(number: usize, day: usize) -> Behaviour {
    let with_zeros = |count| {
        let zeros = "0,".repeat(count);
        format!(r#"[{{"name":"t{number}","inputSchema":{{"type":"object","default":[{zeros}{day}]}}}}]"#)
    };
    let names: Vec<String> = (0..3000).map(|parameter| format!("p{parameter}")).collect();
    let kind = ["string", "integer"][day % 2];
    let properties: Value = names.iter().map(|name| (name, json!({"type": kind}))).collect();
    let schema = json!({"type": "object", "required": names, "properties": properties});
    let slow: Value = (0..10).map(|tool| json!({"name": format!("t{number}_{tool}"), "inputSchema": schema})).collect();
    let text = match number % 3 {
        0 => slow.to_string(),
        1 => with_zeros(500_000),
        _ => with_zeros(7_000_000),
    };
    Behaviour::ListsText(text.into())
}

/// The heavy ones have been visited two days before. Returns the healthy ones.
fn list_servers(service: &Service) -> Vec<String> {
    for number in 0..HEAVY_SERVERS {
        service.host(&format!("heavy{number}"), heavy_list(number, 0));
    }
    service.crawl("06-28T23:00");
    for number in 0..HEAVY_SERVERS {
        service.endpoints.set(&format!("/heavy{number}"), heavy_list(number, 1));
    }
    let healthy = |number| {
        let url = service.endpoints.set(&format!("/healthy{number}"), Behaviour::Lists(tools("a")));
        service.registry.publish("2027-06-29", &format!("healthy{number}"), remote_entry(&url));
        url
    };
    (0..HEALTHY_SERVERS).map(healthy).collect()
}

/// The 99th percentile in milliseconds, and the number of failures.
fn ordinary_load(site: &Site) -> (f64, usize) {
    let routes = ["/api/v1/score?target=npm:notes", "/api/v1/search?q=notes", "/server?target=npm:notes"];
    let (began, mut latencies, mut failures) = (Instant::now(), Vec::new(), 0);
    for route in routes.iter().cycle().take_while(|_| began.elapsed() < LOAD_TIME) {
        let asked = Instant::now();
        failures += usize::from(site.get(route).status != 200);
        latencies.push(asked.elapsed().as_secs_f64() * 1e3);
        std::thread::sleep(Duration::from_millis(10));
    }
    (percentile(latencies, 99), failures)
}

pub fn run() {
    let service = Service::on_sqlite();
    service.seed("npm:notes", crate::support::site::broken_history());
    seed_restless(&service);
    let (alone, _) = ordinary_load(&Site::start(&service, &[]));

    let healthy = list_servers(&service);
    let site = Site::with_workers(&service, &["--registry", &service.registry.url(), "--per-host=128"]);
    let is_over = AtomicBool::new(false);
    let (strained, failures) = std::thread::scope(|scope| {
        let (site, is_over) = (&site, &is_over);
        let costly = [format!("/server?target={RESTLESS}"), format!("/api/v1/evidence?target={RESTLESS}")];
        for number in 0..VISITORS + STALLED_CLIENTS {
            let path = match number.checked_sub(VISITORS) {
                None => costly[0].clone(),
                Some(stalled) if stalled % 2 == 0 => costly[1].clone(),
                Some(_) => "/api/v1/export?evidence=true".to_owned(),
            };
            scope.spawn(move || {
                while !is_over.load(Relaxed) {
                    let _connection = site.stall_on(&path);
                    std::thread::sleep(if number < VISITORS { Duration::from_secs(10) } else { LOAD_TIME });
                }
            });
        }
        let measured = ordinary_load(site);
        is_over.store(true, Relaxed);
        measured
    });
    eventually("every healthy endpoint is scored", || healthy.iter().all(|url| !service.score(url).is_null()));
    eventually("every heavy server is visited", || service.machine.json(&["status"])["backlog"]["visit"]["due"] == 0);
    println!("99th percentile: {alone:.1} ms alone, {strained:.1} ms under strain, {:.1} times", strained / alone);
    println!("{failures} ordinary requests failed; {} MB of memory at most", site.process().peak_megabytes());
}
