//! The change feed, and corrections.

use driftless_score::{Kind, score};
use driftless_store::{PublicBecause, SubjectKey};
use serde_json::{Value, json};

use crate::on_both_databases;
use crate::support::site::{NOW, Site, TOKEN, broken_history, seen};
use crate::support::{Behaviour, Service, each, eventually, tools};

on_both_databases!(
    the_feed_tells_each_change_once,
    a_reader_misses_no_change_of_writers_that_commit_out_of_order,
    a_voided_release_is_a_public_correction,
    a_rescore_that_changes_a_verdict_is_a_correction,
    a_void_during_a_visit_stands,
    a_copy_hears_of_stale_scores_and_late_rows,
);

fn kinds(site: &Site, cursor: &str) -> Vec<String> {
    let page = site.api(&format!("changes?cursor={cursor}"));
    page["changes"].as_array().unwrap().iter().map(|change| change["kind"].as_str().unwrap().to_owned()).collect()
}

fn the_feed_tells_each_change_once(service: Service) {
    service.seed_as("npm:notes", "", "06-01", vec![seen("01-01", "1.0.0", tools("a b"))]);
    let site = Site::in_process(&service);
    let export = site.get("/api/v1/export").is(200);
    assert_eq!((&export.json()["target"], export.header("feed-cursor")), (&json!("npm:notes"), "1"));

    service.seed_as("npm:notes", "", "06-02", Vec::new());
    service.seed_as("npm:notes", "", "06-10", vec![seen("06-10", "1.1.0", tools("a"))]);
    service.seed_as("npm:notes", "", "06-11", Vec::new());
    service.seed_as("npm:notes", "", "06-12", vec![seen("06-12", "1.2.0", tools("a b"))]);
    // The break leaves the window, which is no correction.
    service.seed_as("npm:notes", "", "08-01", Vec::new());
    assert_eq!(kinds(&site, "1"), ["break", "update", "restored", "update"]);

    let page = site.api("changes?cursor=1&limit=1");
    let change = &page["changes"][0];
    assert_eq!((&page["next_cursor"], &page["has_more"]), (&json!("3"), &json!(true)));
    assert_eq!((&change["was"], &change["breaks"][0]["tools"]), (&json!("stable 100/100"), &json!(["b"])));
    assert_eq!(site.api("changes?cursor=6"), json!({"changes": [], "next_cursor": "6", "has_more": false}));
    for feed in ["/api/v1/feed.atom", "/api/v1/feed.atom?target=npm:notes"] {
        site.get(feed).is(200).says("npm:notes: 1 tool broke").says("restored in 1.2.0");
    }
}

fn a_reader_misses_no_change_of_writers_that_commit_out_of_order(service: Service) {
    const WRITES: usize = 120;
    let site = Site::in_process(&service);
    let write = || {
        service.with_store(async |store| {
            let one = async |number: usize| {
                let mut writer = store.write().await.unwrap();
                let subject = writer
                    .subject(&SubjectKey::public(format!("npm:p{number}"), Kind::Package, PublicBecause::Listed))
                    .await
                    .unwrap();
                writer
                    .save_score(&subject, &score(&subject.evidence(&[]), "2027-06-30".parse().unwrap()), true)
                    .await
                    .unwrap();
                tokio::time::sleep(std::time::Duration::from_millis(number as u64 * 7 % 11)).await;
                // One in six is rolled back, and must leave no hole.
                if !number.is_multiple_of(6) {
                    writer.commit().await.unwrap();
                }
            };
            futures::future::join_all((0..WRITES).map(one)).await
        })
    };
    let mut ids: Vec<Value> = Vec::new();
    std::thread::scope(|scope| {
        let (writers, mut cursor, mut is_last) = (scope.spawn(write), "0".to_owned(), false);
        while !is_last {
            is_last = writers.is_finished();
            let page = site.api(&format!("changes?limit=1000&cursor={cursor}"));
            ids.extend(page["changes"].as_array().unwrap().iter().map(|change| change["id"].clone()));
            cursor = page["next_cursor"].as_str().unwrap().into();
        }
    });
    assert_eq!(ids, (1..=100).collect::<Vec<_>>());
    service.seed("npm:one-past-a-page", Vec::new());
    assert_eq!(site.get("/api/v1/export").text.lines().count(), 101);
}

fn a_voided_release_is_a_public_correction(service: Service) {
    service.seed("npm:notes", broken_history());
    let site = Site::in_process(&service);
    let request = json!({"target": "npm:notes", "observation": "1.1.0", "reason": "Our mirror served the wrong file."});
    site.post("voids", &[], request.clone()).is(401);
    site.post("voids", &[("authorization", "Bearer a-guess")], request.clone()).is(401);
    let bearer = format!("Bearer {TOKEN}");
    let void = || site.post("voids", &[("authorization", &bearer)], request.clone());
    assert_eq!(void().is(200).json()["status"], "inconclusive");
    void().is(409);

    // A later scan of that release does not bring the break back, or replace the capture.
    service.seed("npm:notes", vec![seen("06-10", "1.1.0", tools("other"))]);
    let evidence = site.api("evidence?target=npm:notes");
    assert_eq!(each(&evidence["voided"][0]["captures"][0], "name"), "count find ping");
    let correction = &evidence["corrections"][0];
    assert_eq!(correction["reason"], "The operator voided 1.1.0: Our mirror served the wrong file.");
    assert_eq!(
        (&correction["withdrawn"][0]["to"], kinds(&site, "1")),
        (&json!("1.1.0"), vec!["correction".to_owned()])
    );
    let file = service.machine.write("evidence.json", evidence.to_string());
    assert_eq!(
        service.machine.json(&["score", &file, "--now", NOW])["days"],
        site.api("score?target=npm:notes")["days"]
    );
    for path in ["/server?target=npm:notes", "/api/v1/feed.atom"] {
        site.get(path).says("Our mirror served the wrong file.");
    }

    service
        .machine
        .run(&["void", "npm:notes", "1.1.0", "--undo", "--reason", "It was the right file."])
        .exits(0)
        .says("UNSTABLE");
    assert_eq!(kinds(&site, "1"), ["correction", "correction"]);
}

#[test]
fn a_void_never_moves_the_blame_to_another_release() {
    let service = Service::on_sqlite();
    let history =
        [("01-01", "1.0.0", "a b"), ("06-10", "1.1.0", "a"), ("06-11", "1.2.0", "a"), ("06-12", "1.3.0", "a b")];
    service.seed("npm:notes", history.map(|(day, version, names)| seen(day, version, tools(names))).into());
    let void = |more: &[&str]| service.machine.run(&[&["void", "npm:notes"], more].concat());
    void(&["1.1.0", "--reason", "Wrong."]).exits(2).says("would blame 1.2.0");
    void(&["1.1.0", "--reason", " "]).exits(2).says("give a reason");
    void(&["7", "--reason", "Wrong."]).exits(2).says("no observation `7`");
    assert_eq!(service.score("npm:notes")["status"], "unstable");
    void(&["1.1.0", "--through", "1.2.0", "--reason", "Wrong."]).exits(0);
    assert_eq!(service.score("npm:notes")["score"], 100);
}

fn a_rescore_that_changes_a_verdict_is_a_correction(service: Service) {
    service.seed("npm:notes", broken_history());
    let site = Site::in_process(&service);
    let rescore = || service.machine.run(&["rescore", "--now", NOW]).exits(0);
    rescore();
    assert_eq!(kinds(&site, "0"), ["first"]);

    // As a version with a faulty rule would have published it.
    service.with_store(async |store| {
        let subject = store.public_subject("npm:notes").await.unwrap().unwrap();
        let mut faulty = store.stored_score(&subject).await.unwrap().unwrap();
        (faulty.changes[0].findings[0].tool, faulty.score) = ("ping".into(), Some(70));
        let mut writer = store.write().await.unwrap();
        writer.save_score(&subject, &faulty, true).await.unwrap();
        writer.commit().await.unwrap();
    });
    rescore().says("1 changed");
    let correction = &site.api("evidence?target=npm:notes")["corrections"][1];
    assert_eq!(
        (&correction["was"], &correction["withdrawn"][0]["tools"]),
        (&json!("unstable 70/100"), &json!(["ping"]))
    );
    assert_eq!(kinds(&site, "3"), ["correction"]);
}

#[test]
fn reinstating_a_release_brings_no_unconfirmed_break() {
    let service = Service::on_sqlite();
    service.seed("npm:notes", vec![seen("01-01", "1.0.0", tools("a")), seen("06-10", "1.1.0", tools("a b"))]);
    let void =
        |more: &[&str]| service.machine.run(&[&["void", "npm:notes", "1.1.0", "--reason=Wrong."], more].concat());
    void(&[]).exits(0);
    service.seed("npm:notes", vec![seen("06-11", "1.2.0", tools("a"))]);
    void(&["--undo"]).exits(2).says("would blame 1.2.0");
}

#[test]
fn blame_that_moves_with_new_evidence_is_a_correction() {
    let service = Service::on_sqlite();
    service.seed("npm:notes", vec![seen("01-01", "1.0.0", tools("a b")), seen("06-11", "1.2.0", tools("a"))]);
    service.seed("npm:notes", vec![seen("06-10", "1.1.0", tools("a"))]);
    let site = Site::in_process(&service);
    assert_eq!(kinds(&site, "1"), ["correction", "break"]);
    assert_eq!(site.api("evidence?target=npm:notes")["corrections"][0]["withdrawn"][0]["to"], "1.2.0");
}

fn a_void_during_a_visit_stands(service: Service) {
    let url = service.host("notes", Behaviour::Lists(tools("a")));
    service.seed_as(&url, "", "06-29", vec![seen("06-28", "", tools("a b")), seen("06-29", "", tools("a"))]);
    let visit = service.score(&url)["changes"][0]["to"].as_str().unwrap().to_owned();
    service.endpoints.set_delay(std::time::Duration::from_secs(1));
    std::thread::scope(|scope| {
        scope.spawn(|| service.crawl("06-30T09:00"));
        eventually("the visit has begun", || !service.endpoints.take_seen().is_empty());
        service.machine.run(&["void", &url, &visit, "--reason=Wrong."]).exits(0);
    });
    let score = service.score(&url);
    assert!(score["changes"].as_array().unwrap().iter().all(|change| change["to"] != visit), "{score:#}");
}

fn a_copy_hears_of_stale_scores_and_late_rows(service: Service) {
    service.host("gone", Behaviour::Lists(tools("a")));
    service.host("kept", Behaviour::Status(401));
    service.crawl("01-01T09:00");
    service.registry.set_status("2027-01-02", "gone", "deleted");
    service.crawl("01-02T00:30");
    let site = Site::in_process(&service);
    let changes = site.api("changes?cursor=2")["changes"].take();
    let last = changes.as_array().unwrap().iter().rfind(|change| change["score"]["status"] != "inconclusive").unwrap();
    assert_eq!((&last["kind"], &last["freshness"]["stale"]), (&json!("update"), &json!(true)));
    let rows = site.get("/v0.1/servers?updated_since=2027-01-02T00:15:00Z").is(200).json();
    assert_eq!(
        (&rows["metadata"]["count"], &rows["servers"][0]["server"]["name"]),
        (&json!(1), &json!("io.example/gone"))
    );
}

#[test]
fn a_building_score_keeps_only_its_newest_step_in_the_feed() {
    let service = Service::on_sqlite();
    service.seed_as("npm:notes", "", "06-01", vec![seen("06-01", "1.0.0", tools("a"))]);
    ["06-02", "06-03", "06-04"].iter().for_each(|day| service.seed_as("npm:notes", "", day, Vec::new()));
    let site = Site::in_process(&service);
    assert_eq!(kinds(&site, "0"), ["first", "update"]);
    assert_eq!(site.api("changes?cursor=2")["changes"][0]["score"]["headline"], "day 4 of 30");
}

#[test]
fn the_breaks_of_a_first_score_are_news_of_their_own_dates() {
    let service = Service::on_sqlite();
    service.seed("npm:notes", broken_history());
    let feed = Site::in_process(&service).get("/api/v1/feed.atom").says("<updated>2027-06-10T12:00:00Z</updated>");
    feed.says("npm:notes: 1 tool broke").says("find /scope: ");
    service.seed("npm:old", vec![seen("01-01", "1.0.0", tools("a b")), seen("02-01", "1.1.0", tools("a"))]);
    let site = Site::in_process(&service);
    site.get("/api/v1/feed.atom?target=npm:old").says("<updated>2027-02-01T12:00:00Z</updated>").says("b: removed");
    site.get("/npm/old/report").says("Earlier breaks").says("b: removed");
}
