//! The crawl as a guest of the registry, the package indexes and image registries.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::on_both_databases;
use crate::support::images::Images;
use crate::support::site::Site;
use crate::support::{Background, Behaviour, Loopback, Npm, Python, Ran, Service, eventually, npm_entry, tools};

/// The mock registry has seven rows on a page.
fn list_pages(service: &Service, pages: usize) {
    (1..pages * 7).for_each(|number| service.registry.publish("2027-01-01", &format!("s{number}"), json!({})));
}

fn first_cursor(service: &Service) -> Option<String> {
    service.registry.take_queries()[0].remove("cursor")
}

fn image_entry(name: &str) -> Value {
    json!({"packages": [{"registryType": "oci", "identifier": name, "transport": {"type": "stdio"}}]})
}

fn a_sync_goes_on_from_its_page_after_a_kill_and_after_outages(service: Service) {
    list_pages(&service, 8);
    service.registry.fail_after(Some((2, 0)));
    let mut worker = Background::start(service.command(&["worker", "--lease=2"], "01-01T08:00").stderr(Stdio::null()));
    eventually("two pages are stored", || service.machine.json(&["status"])["listings"]["nothing_listed"] == 14);
    worker.stop(Signal::KILL);
    for (hour, cursor) in [(10, 14), (11, 21), (12, 28), (13, 35), (14, 42)] {
        service.registry.take_queries();
        service.registry.fail_after(Some((1, 503)));
        service.try_crawl(&format!("01-01T{hour}:00")).exits(3);
        assert_eq!(first_cursor(&service), Some(cursor.to_string()));
    }
    service.registry.fail_after(Some((0, 503)));
    (15..21).for_each(|hour| drop(service.try_crawl(&format!("01-01T{hour}:00")).exits(3)));
    service.registry.fail_after(None);
    service.registry.take_queries();
    assert_eq!(service.crawl("01-01T22:00")["status"]["listings"], json!({"nothing_listed": 55}));
    assert_eq!(first_cursor(&service), Some("49".into()));
}

fn the_version_before_a_deleted_one_is_the_latest_again(service: Service) {
    ["2027-01-01", "2027-01-02"].iter().for_each(|date| service.registry.publish(date, "notes", json!({})));
    service.crawl("01-03T09:00");
    service.registry.delete_last_row("2027-01-04");
    service.crawl("01-04T09:00");
    let latest = Site::in_process(&service).get("/v0.1/servers/io.example%2Fnotes/versions/latest").is(200).json();
    assert_eq!(latest["server"]["version"], "1.0.0");
}

fn an_index_that_asks_for_a_pause_is_left_alone_by_every_worker(service: Service) {
    (0..40).for_each(|number| {
        service.registry.publish("2027-01-01", &format!("s{number}"), npm_entry(&format!("s{number}")))
    });
    service.machine.index.ask_for_a_pause(Some(3600));
    let first = Ran::of(&mut service.command(&["crawl", "--once", "--workers=2"], "01-01T09:00")).exits(0);
    assert_eq!(first.json()["status"]["outcomes"], json!({"deferred": 40}));
    assert!((1..=4).contains(&service.machine.index.take_requests().len()));
    service.registry.publish("2027-01-02", "late", npm_entry("late"));
    assert_eq!(service.crawl("01-01T09:30")["status"]["outcomes"], json!({"deferred": 41}));
    assert_eq!(service.machine.index.take_requests(), []);
    service.machine.index.ask_for_a_pause(None);
    assert_eq!(service.crawl("01-01T10:05")["status"]["outcomes"], json!({"not_found": 41}));
}

#[test]
fn an_index_that_is_down_is_left_alone_for_some_minutes() {
    let service = Service::on_sqlite();
    (0..60).for_each(|number| {
        service.registry.publish("2027-01-01", &format!("s{number}"), npm_entry(&format!("s{number}")))
    });
    service.crawl("01-01T09:00");
    service.machine.index.take_requests();
    service.machine.index.set_outage(Some("/"));
    service.try_crawl("01-02T23:00").exits(3);
    assert!(service.machine.index.take_requests().len() < 100, "60 polls would each try three times");
    service.machine.index.set_outage(None);
    assert_eq!(service.crawl("01-02T23:10")["status"]["outcomes"], json!({"not_found": 60}));
}

on_both_databases!(
    a_sync_goes_on_from_its_page_after_a_kill_and_after_outages,
    the_version_before_a_deleted_one_is_the_latest_again,
    an_index_that_asks_for_a_pause_is_left_alone_by_every_worker,
);

#[test]
fn a_cursor_that_the_registry_refuses_is_given_up() {
    let service = Service::on_sqlite();
    list_pages(&service, 3);
    service.registry.fail_after(Some((1, 503)));
    service.try_crawl("01-01T09:00").exits(3);
    service.registry.fail_after(None);
    service.registry.suffer(&[400]);
    assert_eq!(service.crawl("01-01T10:00")["status"]["listings"], json!({"nothing_listed": 20}));
}

#[test]
fn an_image_registry_that_asks_for_a_pause_is_left_alone() {
    let service = Service::on_sqlite();
    for number in 0..30 {
        let url = service.endpoints.set(&format!("/v2/n{number}/tags/list"), Behaviour::RetryAfter(600));
        let image = format!("{}/n{number}:1", url.split('/').nth(2).unwrap());
        service.registry.publish("2027-01-01", &format!("n{number}"), image_entry(&image));
    }
    assert_eq!(service.crawl("01-01T09:00")["status"]["outcomes"], json!({"deferred": 30}));
    assert!((1..=4).contains(&service.endpoints.take_seen().len()));
}

#[test]
fn the_user_agent_names_the_operator() {
    let service = Service::on_sqlite();
    service.host("a", Behaviour::Lists(tools("a")));
    Ran::of(&mut service.command(&["crawl", "--once", "--contact=ops@example.com"], "01-01T09:00")).exits(0);
    assert!(service.endpoints.take_seen()[0].user_agent.ends_with("; +mailto:ops@example.com)"));
    service.machine.run(&["worker", "--contact=me"]).exits(2).says("expected an address");
}

mod sandboxed {
    use super::*;

    fn publish(service: &Service, date: &str, name: &str, version: &str) {
        service.machine.index.publish(date, Npm::server(name, version, json!({"tools": tools("a")})));
    }

    fn polls(service: &Service, name: &str, times: impl Iterator<Item = String>) -> usize {
        service.machine.index.take_requests();
        times.for_each(|now| drop(service.crawl(&now)));
        service.machine.index.take_requests().iter().filter(|(path, _)| *path == format!("/npm/{name}")).count()
    }

    #[test]
    fn without_a_feed_a_package_is_polled_at_its_own_pace() {
        for (date, expected) in [("2026-12-30", 12..=12), ("2026-12-15", 2..=3), ("2026-06-01", 0..=1)] {
            let service = Service::on_sqlite();
            publish(&service, date, "notes", "1.0.0");
            service.registry.publish("2027-01-01", "notes", npm_entry("notes"));
            service.crawl("01-01T09:00");
            let count = polls(&service, "notes", (10..22).map(|hour| format!("01-01T{hour}:{hour}")));
            assert!(expected.contains(&count), "{count} polls of a package from {date}");
        }
    }

    #[test]
    fn a_change_feed_replaces_the_hourly_polls() {
        let service = Service::on_sqlite();
        let feed = |changes: Value| {
            service.machine.index.hold("/npm/_changes", json!({"results": changes, "last_seq": 7}).to_string().into());
        };
        feed(json!([]));
        publish(&service, "2026-12-30", "notes", "1.0.0");
        service.registry.publish("2027-01-01", "notes", npm_entry("notes"));
        service.crawl("01-01T07:00");
        service.crawl("01-01T08:10");
        assert!(polls(&service, "notes", (10..16).map(|hour| format!("01-01T{hour}:00"))) <= 2);
        publish(&service, "2027-01-01", "notes", "1.1.0");
        feed(json!([{"id": "other"}, {"id": "notes"}]));
        service.crawl("01-01T15:11");
        assert_eq!(service.observations(&["npm:notes".into()]), [2]);
    }

    #[test]
    fn a_release_whose_file_came_late_is_captured_within_hours() {
        let service = Service::on_sqlite();
        publish(&service, "2026-06-01", "notes", "1.0.0");
        service.registry.publish("2027-01-01", "notes", npm_entry("notes"));
        service.machine.index.lose(Some(".tgz".into()));
        for now in ["01-01T09:00", "01-01T10:05"] {
            assert_eq!(service.crawl(now)["status"]["outcomes"], json!({"install_failed": 1}));
        }
        service.machine.index.lose(None);
        assert_eq!(service.crawl("01-01T12:00")["status"]["outcomes"], json!({"install_failed": 1}));
        assert_eq!(service.crawl("01-01T14:10")["status"]["outcomes"], json!({"captured": 1}));
    }

    #[test]
    fn a_wheel_that_is_only_considered_is_not_downloaded() {
        let machine = Service::on_sqlite().machine;
        let wheels = [
            Python::server("notes", "1.0", tools("a")).metadata("Requires-Dist: helper"),
            Python::library("helper", "1.0"),
            Python::library("helper", "2.0").metadata("Requires-Dist: notes>5"),
        ];
        for wheel in &wheels {
            machine.index.publish_wheel("2026-06-01", wheel);
            machine.index.offer_metadata(wheel);
        }
        assert_eq!(machine.json(&["capture", "pypi:notes"])["tools"], tools("a"));
        let requests = machine.index.take_requests().into_iter().map(|(path, _)| path);
        let rejected: Vec<String> = requests.filter(|path| path.contains("helper-2.0")).collect();
        assert_eq!(rejected, ["/files/helper-2.0-py3-none-any.whl.metadata"]);
    }

    #[test]
    fn the_operators_login_pulls_a_public_image_and_opens_no_private_one() {
        let images = Images::start();
        images.push_server("1.0.0", "a");
        for (is_public, outcome) in [(true, "captured"), (false, "not_found")] {
            let (behind, signed_in) = (images.address.clone(), Arc::new(Mutex::new(0)));
            let count = signed_in.clone();
            let front = Loopback::serve(Router::new().fallback(async move |uri: Uri, headers: HeaderMap| {
                let has_login = headers.get(header::AUTHORIZATION).is_some_and(|login| login == "Basic YTpi");
                *count.lock().unwrap() += usize::from(has_login);
                match (has_login, is_public, uri.path().contains("/blobs/")) {
                    (false, false, _) => StatusCode::UNAUTHORIZED.into_response(),
                    (false, true, true) => StatusCode::TOO_MANY_REQUESTS.into_response(),
                    _ => Redirect::temporary(&format!("http://{behind}{uri}")).into_response(),
                }
            }));
            let (service, host) = (Service::on_sqlite(), front.address.to_string());
            service.machine.write("docker/config.json", json!({"auths": {&host: {"auth": "YTpi"}}}).to_string());
            service.registry.publish("2027-01-01", "notes", image_entry(&format!("{host}/team/notes:1.0.0")));
            let mut crawl = service.command(&["crawl", "--once"], "01-01T09:00");
            let status = Ran::of(crawl.env("DOCKER_CONFIG", service.machine.path("docker"))).exits(0).json();
            assert_eq!(status["status"]["outcomes"], json!({outcome: 1}));
            assert_eq!(*signed_in.lock().unwrap() > 0, is_public);
            assert!(!service.machine.has_stored("YTpi"));
        }
    }
}
