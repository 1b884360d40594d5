//! The crawl: from a registry's listings to scores, as a polite guest.

use std::time::Duration;

use driftless_score::Kind;
use driftless_store::{PublicBecause, SubjectKey};
use serde_json::json;

use crate::on_both_databases;
use crate::support::{Behaviour, Endpoints, Npm, Postgres, Python, Ran, Service, each, npm_entry, remote_entry, tools};

fn lists(names: &str) -> Behaviour {
    Behaviour::Lists(tools(names))
}

fn a_hosted_break_is_published_only_after_hours(service: Service) {
    let (lasting, brief) = (service.host("lasting", lists("a b")), service.host("brief", lists("a b")));
    service.crawl("01-01T09:00");
    service.endpoints.set("/lasting", lists("a"));
    service.endpoints.set("/brief", lists("a"));
    service.crawl("01-02T22:30");
    service.endpoints.set("/brief", lists("a b"));
    for now in ["01-02T22:45", "01-02T23:35", "01-03T01:40", "01-03T04:30"] {
        assert_eq!(each(&service.crawl(now)["status"]["held"], "target").matches(&lasting).count(), 1, "{now}");
        assert_eq!(service.score(&lasting)["changes"], json!([]), "{now}");
        assert_eq!(service.machine.json(&["evidence", &lasting])["observations"].as_array().unwrap().len(), 1);
    }
    service.machine.run(&["status"]).says("Breaks held until they are confirmed");
    assert_eq!(service.crawl("01-03T04:45")["status"]["held_breaks"], 0);
    assert_eq!(service.score(&lasting)["status"], "unstable");
    assert_eq!(
        (&service.score(&brief)["status"], &service.score(&brief)["could_not_tell"]),
        (&json!("building"), &json!(["b"]))
    );
}

fn a_host_gets_few_visits_at_once_and_the_pause_it_asks_for(service: Service) {
    let urls: Vec<String> = (0..12).map(|number| service.host(&format!("s{number}"), lists("a"))).collect();
    service.endpoints.set_delay(Duration::from_millis(30));
    Ran::of(&mut service.command(&["crawl", "--once", "--per-host=3"], "01-01T09:00")).exits(0);
    assert_eq!(service.observations(&urls), [1; 12]);
    assert!((2..=3).contains(&service.endpoints.most_at_once().0));

    let busy = Endpoints::on_host(2);
    let url = [busy.set("/busy", Behaviour::RetryAfter(7200))];
    service.registry.publish("2027-01-02", "busy", remote_entry(&url[0]));
    service.crawl("01-02T09:00");
    busy.set("/busy", lists("a"));
    service.crawl("01-02T10:55");
    assert_eq!((busy.take_seen().len(), service.observations(&url)), (1, vec![0]));
    service.crawl("01-02T11:05");
    assert_eq!(service.observations(&url), [1]);
}

fn a_dead_endpoint_is_visited_less_and_less(service: Service) {
    let url = [service.host("dead", Behaviour::Status(410))];
    (1..=12).for_each(|day| drop(service.crawl(&format!("01-{day:02}T23:00"))));
    // Days 1, 2, 3, 4, 6 and 10.
    assert_eq!(service.observations(&url), [6]);
}

fn requested_scans_go_first_and_backfill_last(service: Service) {
    service.host("regular", lists("a"));
    service.crawl("01-01T09:00");
    service.registry.publish("2027-01-02", "new", remote_entry(&service.endpoints.set("/new", lists("a"))));
    let requested = service.endpoints.set("/requested", lists("a"));
    service.with_store(async |store| {
        let mut writer = store.write().await.unwrap();
        let subject =
            writer.subject(&SubjectKey::public(&requested, Kind::Hosted, PublicBecause::Listed)).await.unwrap();
        writer.request(&subject, "2027-01-02T22:59Z".parse().unwrap()).await.unwrap();
        writer.commit().await.unwrap();
    });
    service.endpoints.take_seen();
    Ran::of(&mut service.command(&["crawl", "--once", "--endpoints=1"], "01-02T23:00")).exits(0);
    let mut order: Vec<String> = service.endpoints.take_seen().into_iter().map(|seen| seen.path).collect();
    order.dedup();
    assert_eq!(order, ["/requested", "/regular", "/new"]);
    assert_eq!(service.with_store(async |store| store.open_requests().await.unwrap()), 0);
}

on_both_databases!(
    a_hosted_break_is_published_only_after_hours,
    a_host_gets_few_visits_at_once_and_the_pause_it_asks_for,
    a_dead_endpoint_is_visited_less_and_less,
    requested_scans_go_first_and_backfill_last,
);

#[test]
fn private_addresses_are_refused_in_every_spelling_and_after_a_redirect() {
    let (service, admitted) = (Service::on_sqlite(), Endpoints::on_host(2));
    let url = service.endpoints.set("/private", lists("a"));
    for (number, host) in ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"].iter().enumerate() {
        service.registry.publish("2027-01-01", &format!("s{number}"), remote_entry(&url.replace("127.0.0.1", host)));
    }
    service.registry.publish(
        "2027-01-01",
        "redirect",
        remote_entry(&admitted.set("/out", Behaviour::RedirectsTo(url))),
    );
    let crawled = service.machine.json(&[
        "crawl",
        "--once",
        "--registry",
        &service.registry.url(),
        "--allow-net",
        "127.0.0.2/32",
    ]);
    assert_eq!(crawled["status"]["listings"], json!({"refused": 6}));
    assert_eq!((service.endpoints.take_seen().len(), admitted.take_seen().len()), (0, 1));
}

#[test]
fn what_the_operator_blocks_is_left_alone() {
    let (service, other) = (Service::on_sqlite(), Endpoints::on_host(2));
    let url = service.host("blocked", lists("a"));
    service.registry.publish("2027-01-01", "redirect", remote_entry(&other.set("/out", Behaviour::RedirectsTo(url))));
    service.registry.publish("2027-01-01", "package", npm_entry("notes"));
    service.machine.run(&["block", "127.0.0.1"]).exits(0);
    service.machine.run(&["block", "npm:notes@1.0.0"]).exits(0).says("127.0.0.1\nnpm:notes\n");
    assert_eq!(service.crawl("01-01T09:00")["status"]["listings"], json!({"blocked": 3}));
    assert_eq!((service.endpoints.take_seen().len(), service.machine.index.take_requests().len()), (0, 0));
    service.machine.run(&["block", "--remove", "127.0.0.1"]).exits(0);
    assert_eq!(service.crawl("01-02T23:00")["status"]["listings"], json!({"scored": 2, "blocked": 1}));
}

#[test]
fn a_database_moves_to_postgres_whole_and_is_rescored_there() {
    let (mut service, postgres) = (Service::on_sqlite(), Postgres::empty());
    let url = service.host("notes", lists("a"));
    service.crawl("01-01T09:00");
    let snapshot = |service: &Service| {
        // Before any job is due, since a wait grows from one snapshot to the next.
        let status = service.machine.json(&["status", "--now=2027-01-01T09:00Z"]);
        (service.score(&url), service.machine.json(&["evidence", &url]), status)
    };
    let before = snapshot(&service);
    service.machine.run(&["move-database", "--to", &postgres.url()]).exits(0);
    service.machine.run(&["move-database", "--to", &postgres.url()]).exits(2).says("in use already");
    service.machine.database = postgres.url();
    assert_eq!(snapshot(&service), before);

    service.with_store(async |store| {
        let (subject, mut score) =
            (store.public_subject(&url).await.unwrap().unwrap(), store.public_score(&url).await.unwrap().unwrap());
        score.score = Some(7);
        let mut writer = store.write().await.unwrap();
        writer.save_score(&subject, &score, true).await.unwrap();
        writer.commit().await.unwrap();
    });
    service.machine.run(&["rescore"]).exits(0).says("building 7 → building 51");
    assert_eq!(service.score(&url), before.0);
    service.registry.publish("2027-01-02", "new", remote_entry(&service.endpoints.set("/new", lists("b"))));
    assert_eq!(service.crawl("01-02T23:00")["status"]["listings"], json!({"scored": 2}));
}

mod sandboxed {
    use super::*;

    fn every_listing_ends_with_a_score_or_a_reason(service: Service) {
        let Service { registry, machine, .. } = &service;
        let publish = |name, server| registry.publish("2027-01-01", name, server);
        machine.index.publish("2026-06-01", Npm::server("notes", "1.0.0", json!({"tools": tools("a")})));
        machine.index.publish("2026-06-01", Npm::server("crashes", "1.0.0", json!({"crashes": "boom"})));
        machine.index.publish_wheel("2026-06-01", &Python::server("py-notes", "1.0", tools("a")));
        publish("moved", remote_entry(&service.endpoints.set("/outdated", lists("a"))));
        let url = service.host("moved", lists("a"));
        service.host("locked", Behaviour::Status(401));
        service.host("spam", lists("a"));
        registry.set_status("2027-01-01", "spam", "deleted");
        publish("same-url", remote_entry(&url));
        publish("notes", npm_entry("notes"));
        publish("same-package", npm_entry("notes"));
        registry.set_status("2027-01-01", "same-package", "deprecated");
        publish("crashes", npm_entry("crashes"));
        publish("absent", npm_entry("absent"));
        publish("gem", json!({"packages": [{"registryType": "gem", "identifier": "Notes"}]}));
        publish("blanks", remote_entry("https://{tenant}.example/mcp"));
        publish("empty", json!({"description": "a\u{0}b", "packages": null, "remotes": 7}));
        registry.add_raw(json!({"name": "io.example/legacy", "version_detail": {"version": "1", "is_latest": true},
        "packages": [{"registry_name": "pypi", "name": "Py.Notes"}]}));
        for bad in [
            json!(7),
            json!({"server": {"name": "no slash"}}),
            json!({"server": {"name": "io.example/big", "x": "x".repeat(300_000)}}),
        ] {
            registry.add_raw(bad);
        }
        registry.suffer(&[429, 200, 503]);

        let status = &service.crawl("01-01T09:00")["status"];
        let expected = json!({"scored": 5, "auth_required": 1, "start_failed": 1, "not_found": 1, "unsupported": 2, "nothing_listed": 1});
        assert_eq!(status["listings"], expected);
        assert_eq!(
            [
                &service.score("npm:notes")["score"],
                &service.score("pypi:py-notes")["score"],
                &service.score(&url)["score"]
            ],
            [100, 100, 51]
        );
        let seen = service.endpoints.take_seen();
        let listed: Vec<&str> =
            seen.iter().filter(|seen| seen.method == "tools/list").map(|seen| &*seen.path).collect();
        assert_eq!(listed, ["/moved", "/moved"]);
        assert!(seen.iter().all(|seen| seen.user_agent.starts_with("driftless/") && seen.method != "tools/call"));
        machine
            .run(&["status", "--now", "2027-01-01T09:30Z"])
            .exits(0)
            .says("auth_required")
            .says("visited_within_26h");
    }

    fn later_passes_ask_only_for_what_changed(service: Service) {
        service.machine.index.publish("2026-06-01", Npm::server("notes", "1.0.0", json!({"tools": tools("a")})));
        service.registry.publish("2027-01-01", "notes", npm_entry("notes"));
        let gone = [service.host("gone", lists("a"))];
        service.crawl("01-01T09:00");
        service.machine.index.take_requests();
        service.registry.take_queries();

        service.registry.set_status("2027-01-02", "gone", "deleted");
        assert_eq!(service.crawl("01-02T23:00")["status"]["listings"], json!({"scored": 1, "deleted": 1}));
        assert!(service.registry.take_queries()[0]["updated_since"].starts_with("2027-01-01T08:5"));
        let mut requests = service.machine.index.take_requests();
        requests.sort();
        assert_eq!(requests, [("/npm/_changes".into(), 404), ("/npm/notes".into(), 304)]);
        assert_eq!((service.observations(&gone), &service.score(&gone[0])["as_of"]), (vec![1], &json!("2027-01-01")));
        assert_eq!(service.score("npm:notes")["as_of"], "2027-01-02");

        service.crawl("01-08T10:00");
        assert!(!service.registry.take_queries()[0].contains_key("updated_since"));
    }

    on_both_databases!(every_listing_ends_with_a_score_or_a_reason, later_passes_ask_only_for_what_changed);
}
