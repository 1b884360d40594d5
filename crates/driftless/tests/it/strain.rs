//! One heavy server, many visitors or a wrong clock stop nothing else.

use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use driftless_score::{Observation, day_of, history as history_of, score};
use driftless_store::{MAX_HISTORY_WEIGHT, Needed};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::on_both_databases;
use crate::support::site::{Site, seen};
use crate::support::{Background, Behaviour, Machine, Service, Team, each, eventually, tool, tools};

fn with_default(default: &str) -> Behaviour {
    Behaviour::ListsText(format!(r#"[{{"name":"a","inputSchema":{{"type":"object","default":{default}}}}}]"#).into())
}

fn described(text: &str) -> Value {
    json!([{"name": "a", "description": text, "inputSchema": {"type": "object"}}])
}

fn daily_visits_of_a_megabyte(first_day: &str, days: i64) -> Vec<Observation> {
    let visit = seen(first_day, "", described(&"word ".repeat(200_000)));
    let later = |days: i64| Observation { at: visit.at + jiff::SignedDuration::from_hours(24 * days), ..visit.clone() };
    (0..days).map(later).collect()
}

fn many_parameters(count: usize, schema: &Value) -> Value {
    (0..count).map(|number| (format!("p{number}"), schema.clone())).collect()
}

#[test]
fn a_list_is_weighed_before_it_is_parsed_and_a_large_one_gets_more_room() {
    let service = Service::on_sqlite();
    let zeros = |count: usize| with_default(&format!("[{}0]", "0,".repeat(count)));
    let urls = [5_000, 50_000, 200_000, 2_000_000].map(|count| service.host(&format!("s{count}"), zeros(count)));
    service.crawl("01-01T09:00");
    let outcomes = urls.map(|url| service.score(&url)["latest_outcome"].take());
    assert_eq!(json!(outcomes), json!(["captured", "captured", "captured", "limit_exceeded"]));
}

#[test]
fn the_deepest_list_that_is_captured_can_be_scored_again_and_locked() {
    let (service, team) = (Service::on_sqlite(), Team::new());
    let nested = |depth: usize| with_default(&("[".repeat(depth) + &"]".repeat(depth)));
    let too_deep = service.endpoints.set("/deeper", nested(96));
    service.machine.run(&["capture", &too_deep]).says("nested deeper than 100 levels");
    let url = service.endpoints.set("/deep", nested(95));
    assert_eq!(service.scan(&url, "01-01T09:00")["latest_outcome"], "captured");
    let evidence = service.machine.write("evidence.json", service.evidence(&url).to_string());
    service.machine.run(&["score", &evidence, "--as-of", "2027-01-01"]).exits(0);
    team.configure(json!({"s": {"type": "http", "url": url}}));
    team.trusting("lock").exits(0);
    team.trusting("check").exits(0);
}

#[test]
fn half_an_emoji_loses_no_list() {
    let service = Service::on_sqlite();
    let text = described("Finds HALF").to_string().replace("HALF", r"\ud83d");
    let hosted = service.endpoints.set("/s", Behaviour::ListsText(text.as_str().into()));
    let own = service.machine.own_server("own", &json!({}));
    service.machine.write("own/fixture.json", format!(r#"{{"tools":{text}}}"#));
    for target in [hosted, own] {
        assert_eq!(service.machine.json(&["capture", &target])["tools"], described("Finds \u{fffd}"));
    }
}

#[test]
fn tools_that_share_a_name_are_not_said_to_vary() {
    let machine = Machine::new();
    let target = machine.own_server("own", &json!({"tools": [tool("a", &[]), tool("a", &["text"]), tool("b", &[])]}));
    machine.run(&["capture", &target, "--format=text"]).says("different tools share these names: a");
    assert!(
        machine.json(&["scan", &target])["doubts"][0]["why"].to_string().contains("different tools share this name")
    );
}

#[test]
fn parameters_that_share_a_definition_have_one_finding_however_many_they_are() {
    let machine = Machine::new();
    let [old, new] = [100, 10].map(|length| {
        let shared = json!({"type": "object", "properties": {"v": {"type": "string", "maxLength": length}}});
        let schema =
            json!({"$defs": {"x": shared}, "properties": many_parameters(3000, &json!({"$ref": "#/$defs/x"}))});
        machine.write(&format!("{length}.json"), json!([{"name": "a", "inputSchema": schema}]).to_string())
    });
    let findings = machine.run(&["diff", &old, &new, "--format=json"]).exits(1).json()["findings"].take();
    assert_eq!(each(&findings, "rule"), "length-narrowed");
}

#[test]
fn a_signal_ends_a_command_that_is_comparing_schemas() {
    let machine = Machine::new();
    let [old, new] = ["string", "integer"].map(|kind| {
        let properties = many_parameters(3000, &json!({"type": kind}));
        let schema =
            json!({"required": Vec::from_iter(properties.as_object().unwrap().keys()), "properties": properties});
        let list: Value = (0..30).map(|number| json!({"name": format!("t{number}"), "inputSchema": schema})).collect();
        machine.write(&format!("{kind}.json"), list.to_string())
    });
    let mut diff = Background::start(machine.command(&["diff", &old, &new]).stdout(Stdio::null()));
    eventually("it has read both lists", || diff.peak_megabytes() > 80);
    std::thread::sleep(Duration::from_millis(200));
    assert_eq!(diff.stop(Signal::TERM), Some(143));
}

fn visits_and_scores_go_on_after_a_crawl_on_a_clock_that_was_ahead(service: Service) {
    let url = service.host("a", Behaviour::Lists(tools("a")));
    service.crawl("01-01T09:00");
    service.crawl("12-01T09:00");
    service.machine.run(&["status", "--now", "2027-01-02T09:00Z"]).says("dated 2027-12-01, which is in the future");
    assert_eq!(Site::in_process(&service).api(&format!("score?target={url}"))["freshness"]["stale"], true);
    let notice = service.crawl("01-02T09:00")["status"]["clock"].take();
    assert_eq!(notice, "A crawl ran on a clock that read 2027-12-01. On 2027-01-02 that was undone; visits voided: 1.");
    service.crawl("01-03T23:00");
    let score = service.score(&url);
    assert_eq!((&score["as_of"], &score["observed_days"]), (&json!("2027-01-03"), &json!(3)));
}

#[test]
fn a_crawl_on_a_clock_that_was_ahead_is_undone_even_if_it_never_rolled() {
    let service = Service::on_sqlite();
    let url = service.host("a", Behaviour::Lists(tools("a")));
    service.crawl("01-01T09:00");
    service.crawl("12-01T09:00");
    service.execute("UPDATE schedule SET due_at = 0 WHERE job = 'roll'");
    service.crawl("01-02T23:00");
    assert_eq!(service.score(&url)["observed_days"], 2);
}

#[test]
fn a_clock_that_was_ahead_for_a_week_is_undone_once_the_registry_agrees_with_ours() {
    let service = Service::on_sqlite();
    let url = service.host("a", Behaviour::Lists(tools("a")));
    let crawl = ["crawl", "--once", "--registry", &service.registry.url(), "--allow-net=127.0.0.0/8"];
    for days in [-1, 365, 368, 372] {
        let ahead = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days);
        service.machine.json(&[&crawl[..], &["--now", &ahead.to_string()]].concat());
    }
    assert!(service.machine.json(&crawl)["status"]["clock"].to_string().contains("visits voided: 3"));
    assert_eq!(service.score(&url)["observed_days"], 2);
}

fn a_clock_that_is_behind_voids_nothing(service: Service) {
    let url = service.host("a", Behaviour::Lists(tools("a")));
    (10..16).for_each(|day| drop(service.crawl(&format!("06-{day}T23:00"))));
    let new = service.host("new", Behaviour::Lists(tools("a")));
    for behind in ["01-01T09:00", "01-01T09:30", "06-11T09:00"] {
        service.try_crawl(behind).says("its clock or this one is wrong");
    }
    assert_eq!((&service.score(&url)["observed_days"], service.score(&new)), (&json!(6), Value::Null));

    service.machine.run(&["retry", "--clock-is-right", "--now=2027-01-01T10:00Z"]).exits(0).says("visits voided: 6");
    service.crawl("01-01T10:01");
    assert_eq!(service.score(&url)["as_of"], "2027-01-01");
}

fn the_visits_that_are_loaded_give_the_score_of_them_all(service: Service) {
    let (mut random, first_day) = (fastrand::Rng::with_seed(17), jiff::civil::date(2026, 4, 1));
    let lists = [tools("a b"), tools("a"), tools("a b c"), json!([tool("a", &["text"])]), tools("")];
    for number in 0..12 {
        let url = format!("https://s{number}.example/");
        let (mut visits, mut list) = (Vec::new(), &lists[0]);
        for day in first_day.series(jiff::Span::new().days(1)).take(450) {
            if random.u8(..60) == 0 {
                list = random.choice(&lists).unwrap();
            }
            let at = format!("{day}T{:02}:00:00Z", random.u8(..3) * 11).parse().unwrap();
            let is_missed = random.u8(..12) < number;
            visits.extend((!is_missed).then(|| Observation { at, ..seen("01-01", "", list.clone()) }));
        }
        if number % 2 == 0 {
            let confirming = visits[0].captures.clone();
            visits[0].captures.extend(confirming);
        }
        service.seed(&url, visits);
        service.execute("UPDATE observations SET voided = 'why' WHERE at / 86400000 % 97 = 0");
        service.with_store(async |store| {
            let subject = store.public_subject(&url).await.unwrap().unwrap();
            let whole = store.evidence(&subject).await.unwrap();
            for as_of in [(4, 2), (5, 17), (6, 24)].map(|(month, day)| jiff::civil::date(2027, month, day)) {
                let history = store.history(&subject).await.unwrap();
                let loaded = store.load(&history, Needed::ToScore(as_of), MAX_HISTORY_WEIGHT).await.unwrap();
                let (has_a_costly_page, loaded) = (loaded.has_a_costly_page, subject.evidence(&loaded.records));
                assert_eq!(has_a_costly_page, number % 2 == 0);
                let old =
                    |all: &[Observation]| all.iter().filter(|one| (as_of - day_of(one.at)).get_days() > 120).count();
                assert!(number > 6 || old(&loaded.observations) < old(&whole.observations) / 3);
                for day in [as_of, as_of.tomorrow().unwrap()] {
                    assert_eq!(score(&loaded, day), score(&whole, day), "{url} on {day}");
                    assert!(!has_a_costly_page || history_of(&loaded, day, 90) == history_of(&whole, day, 90));
                }
            }
        });
    }
}

fn a_page_is_served_from_what_was_stored_with_its_score(service: Service) {
    let url = service.host("a", Behaviour::Lists(tools("a b")));
    service.crawl("01-01T23:00");
    service.endpoints.set("/a", Behaviour::Lists(tools("a")));
    for now in ["01-02T23:00", "01-03T00:01", "01-03T02:02", "01-03T05:03"] {
        service.crawl(now);
    }
    let page = || Site::in_process(&service).get(&format!("/server?target={url}")).is(200).says("b()").text;
    let stored = page();
    service.execute("UPDATE contracts SET body = body || '{oops'");
    assert_eq!(page(), stored, "no tool list is loaded");
    service.execute("UPDATE contracts SET body = replace(body, '{oops', ''); UPDATE scores SET page = NULL");
    assert_eq!(page(), stored, "a score of an earlier release has no stored page");
    service.execute("UPDATE scores SET page = '{}'");
    assert_eq!(page(), stored, "another version may store another form");
}

fn a_history_is_loaded_from_the_newest_list_until_one_does_not_fit(service: Service) {
    let (url, long) = ("https://s.example/", "word ".repeat(2000));
    let list = |name: &str| described(&format!("{name} {long}"));
    let names = ["new", "old", "old", "newer", "new"];
    service.seed(url, (1..).zip(names).map(|(day, name)| seen(&format!("06-0{day}"), "", list(name))).collect());
    service.with_store(async |store| {
        let history = store.history(&store.public_subject(url).await.unwrap().unwrap()).await.unwrap();
        for (lists, usable) in [(1, 1), (2, 2), (3, 5)] {
            let loaded = store.load(&history, Needed::All, lists * 12_000).await.unwrap();
            let outcomes = Vec::from_iter(loaded.records.iter().map(|record| record.observation.outcome()));
            assert_eq!(outcomes, [vec!["voided"; 5 - usable], vec!["captured"; usable]].concat());
            assert_eq!(loaded.is_cut, usable < 5);
        }
    });
    service.execute("UPDATE observations SET standing = 4 WHERE at = (SELECT max(at) FROM observations)");
    service.with_store(async |store| {
        let history = store.history(&store.public_subject(url).await.unwrap().unwrap()).await.unwrap();
        let records = store.load(&history, Needed::All, 12_000).await.unwrap().records;
        assert_eq!(records[3].observation.outcome(), "captured", "a report takes no room from our own captures");
    });
}

#[test]
fn the_score_of_a_history_that_is_too_heavy_can_be_recomputed() {
    let service = Service::on_sqlite();
    let heavy = |day: usize| with_default(&format!("[{}{day}]", "0,".repeat(600_000)));
    let url = service.host("a", heavy(0));
    for day in 1..=3 {
        service.endpoints.set("/a", heavy(day));
        service.crawl(&format!("01-0{day}T23:00"));
    }
    let score = service.score(&url);
    assert_eq!([0, 1, 2].map(|day| &score["releases"][day]["outcome"]), ["voided", "captured", "captured"]);
    assert_eq!(score["reason"], "the window's tool lists weigh too much to be compared together");
    let evidence =
        Site::in_process(&service).get(&format!("/api/v1/evidence?target={url}")).says("weigh too much").text;
    let evidence = service.machine.write("evidence.json", evidence);
    let recomputed = service.machine.json(&["score", &evidence, "--as-of", "2027-01-03"]);
    assert_eq!((&recomputed["days"], &recomputed["releases"]), (&score["days"], &score["releases"]));

    let void = |day: usize, option| {
        let label = score["releases"][day]["label"].as_str().unwrap();
        service.machine.run(&["void", &url, label, "--reason=heavy", option])
    };
    void(0, "--undo").says("that would change nothing");
    void(2, "--format=json").exits(0);
    assert_eq!(service.score(&url)["releases"][0]["outcome"], "captured", "a voided list takes no room");
}

#[test]
fn a_large_list_that_changes_a_little_each_day_keeps_its_history() {
    let (service, url) = (Service::on_sqlite(), "https://s.example/");
    let large = json!({"name": "large", "inputSchema": {"type": "object", "default": vec![0; 300_000]}});
    let list = |day: usize| json!([large, described(&format!("News of day {day}"))[0]]);
    service.seed(url, (23..=30).map(|day| seen(&format!("06-{day}"), "", list(day))).collect());
    assert_eq!(service.score(url)["observed_days"], 8, "eight such lists would weigh 240 MB");
}

#[test]
fn a_break_from_a_clock_that_was_ahead_is_withdrawn_for_that_reason() {
    let service = Service::on_sqlite();
    let url = service.host("a", Behaviour::Lists(tools("a b")));
    service.crawl("01-01T09:00");
    service.endpoints.set("/a", Behaviour::Lists(tools("a")));
    for now in ["12-01T09:00", "12-01T10:01", "12-01T12:02", "12-01T15:03"] {
        service.crawl(now);
    }
    service.endpoints.set("/a", Behaviour::Lists(tools("a b")));
    service.crawl("01-02T23:00");
    Site::in_process(&service).get(&format!("/server?target={url}")).says("no longer counts: it was dated by a clock");
}

#[test]
fn evidence_that_repeats_a_list_is_streamed_from_one_copy() {
    let (service, url) = (Service::on_sqlite(), "https://s.example/");
    service.seed(url, daily_visits_of_a_megabyte("01-01", 150));
    let site = Site::start(&service, &[]);
    let before = site.process().peak_megabytes();
    let stalled = Vec::from_iter((0..4).map(|_| site.stall_on(&format!("/api/v1/evidence?target={url}"))));
    assert!(stalled.iter().all(|(status, _)| *status == 200));
    assert!(site.process().peak_megabytes() < before + 100, "each answer has 300 MB");
}

#[test]
fn evidence_that_is_longer_than_any_other_file_can_be_scored() {
    let (service, url) = (Service::on_sqlite(), "https://s.example/");
    service.seed(url, daily_visits_of_a_megabyte("05-20", 40));
    let evidence = Site::in_process(&service).get(&format!("/api/v1/evidence?target={url}")).text;
    assert!(evidence.len() > 64 << 20);
    let file = service.machine.write("evidence.json", evidence);
    assert_eq!(service.machine.json(&["score", &file, "--as-of=2027-06-30"]), service.score(url));
}

#[test]
fn streamed_evidence_is_what_the_command_prints_and_has_a_validator() {
    let service = Service::on_sqlite();
    service.seed("npm:notes", crate::support::site::broken_history());
    service.execute("UPDATE observations SET voided = 'why' WHERE at = (SELECT min(at) FROM observations)");
    let entry = json!({"name": "same"});
    let lists = [json!([]), json!([entry, 7, entry]), json!([7, entry])];
    let surface = Some(std::sync::Arc::new(serde_json::from_value(json!({"instructions": "Ask."})).unwrap()));
    let release = |(day, list)| Observation {
        surface: surface.clone(),
        ..seen(&format!("06-2{day}"), &format!("9.{day}"), list)
    };
    service.seed("npm:notes", (1..).zip(lists).map(release).collect());
    let (site, path) = (Site::in_process(&service), "/api/v1/evidence?target=npm:notes");
    let reply = site.get(path);
    assert_eq!(reply.json(), service.evidence("npm:notes"));
    assert_eq!(site.api("export?evidence=true")["evidence"], reply.json());
    site.send(reqwest::Method::GET, path, &[("if-none-match", reply.header("etag"))], String::new()).is(304);
}

#[test]
fn a_damaged_list_that_is_voided_spoils_no_evidence() {
    let service = Service::on_sqlite();
    service.seed("npm:notes", vec![seen("04-01", "1.0.0", tools("lost")), seen("05-01", "2.0.0", tools("a"))]);
    service.execute("UPDATE observations SET voided = 'why' WHERE version = '1.0.0'");
    service.execute("UPDATE contracts SET body = '{oops' WHERE body LIKE '%lost%'");
    assert_eq!(Site::in_process(&service).api("export?evidence=true")["evidence"]["voided"][0]["captures"], json!([]));
}

#[test]
fn a_void_that_brings_back_older_lists_blames_no_unconfirmed_visit() {
    let (service, url) = (Service::on_sqlite(), "https://s.example/");
    let heavy = |day: usize| json!([{"name": "a", "inputSchema": {"type": "object"}, "_meta": vec![day; 850_000]}]);
    let lists = [tools("a b"), heavy(2), heavy(3), tools("a")];
    service.seed(url, (1..).zip(lists).map(|(day, list)| seen(&format!("06-2{day}"), "", list)).collect());
    let void = ["void", url, "2027-06-22T12:00:00Z", "--through=2027-06-23T12:00:00Z", "--reason=heavy"];
    service.machine.run(&void).says("that would blame 2027-06-24");
}

#[test]
fn a_page_of_huge_scores_ends_early_and_the_next_goes_on() {
    let service = Service::on_sqlite();
    ["npm:a", "npm:b", "npm:c"]
        .iter()
        .for_each(|target| service.seed(target, vec![seen("04-01", "1.0.0", tools("a"))]));
    service.execute("UPDATE scores SET body = printf('{%7000000s', '') || substr(body, 2)");
    let site = Site::in_process(&service);
    let first = site.api("scores");
    let second = site.api(&format!("scores?cursor={}", first["next_cursor"].as_str().unwrap()));
    assert_eq!([each(&first["scores"], "target"), each(&second["scores"], "target")], ["npm:a npm:b", "npm:c"]);
    assert_eq!(site.get("/api/v1/export").text.lines().count(), 3);
}

on_both_databases!(
    a_page_is_served_from_what_was_stored_with_its_score,
    a_history_is_loaded_from_the_newest_list_until_one_does_not_fit,
    the_visits_that_are_loaded_give_the_score_of_them_all,
    visits_and_scores_go_on_after_a_crawl_on_a_clock_that_was_ahead,
    a_clock_that_is_behind_voids_nothing
);

#[test]
fn the_json_of_the_api_spells_out_what_could_hide_text() {
    let (service, hidden) = (Service::on_sqlite(), "\u{9b}\u{202e}\u{200b}\u{e0041}\u{7f}");
    service.seed(
        "npm:notes",
        vec![seen("04-01", "1.0.0", tools(&format!("a b{hidden}"))), seen("06-10", "2.0.0", tools("a"))],
    );
    let site = Site::in_process(&service);
    for route in ["score?", "evidence?", "diff?from=1.0.0&", "export?evidence=true&"] {
        let reply = site.get(&format!("/api/v1/{route}target=npm:notes")).is(200);
        assert!(!reply.text.contains(|c| hidden.contains(c)), "{route}");
        assert!(reply.json().to_string().contains(hidden), "{route}");
    }
}

#[test]
fn a_damaged_score_spoils_no_list() {
    let service = Service::on_sqlite();
    ["npm:a", "npm:b"].iter().for_each(|target| service.seed(target, vec![seen("04-01", "1.0.0", tools("a"))]));
    service.execute("UPDATE scores SET body = '{oops' WHERE subject_id = 1");
    let site = Site::in_process(&service);
    assert_eq!(each(&site.api("scores")["scores"], "target"), "npm:b");
    assert_eq!(site.api("export?evidence=true")["score"]["target"], "npm:b");
}

#[test]
fn a_batch_that_would_be_huge_is_refused() {
    let service = Service::on_sqlite();
    let names: Vec<String> = (0..200).map(|number| format!("t{number}")).collect();
    service
        .seed("npm:notes", vec![seen("04-01", "1.0.0", tools(&names.join(" "))), seen("06-10", "2.0.0", tools("a"))]);
    let site = Site::in_process(&service);
    site.post("scores/batch", &[], json!({"targets": vec!["npm:notes"; 1000]})).is(413).says("Ask for fewer");
    site.post("scores/batch", &[], json!({"targets": vec!["npm:notes"; 10]})).is(200);
}

#[test]
fn clients_that_never_read_hold_little_and_are_dropped() {
    let service = Service::on_sqlite();
    service.seed("npm:large", vec![seen("04-01", "1.0.0", described(&"word ".repeat(2_500_000)))]);
    service.seed("npm:small", vec![seen("04-01", "1.0.0", tools("a"))]);
    let site = Site::start(&service, &[]);
    let evidence = "/api/v1/evidence?target=npm:large";
    let mut answers: Vec<_> = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..12).map(|_| scope.spawn(|| site.stall_on(evidence))).collect();
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    });
    answers.sort_by_key(|(status, _)| *status);
    assert_eq!((answers[0].0, answers[11].0), (200, 503));
    site.get("/server?target=npm:small").is(200);

    std::thread::sleep(Duration::from_secs(25));
    let mut rest = Vec::new();
    let _ = answers[0].1.read_to_end(&mut rest);
    assert!(rest.len() < 20_000_000, "the whole answer was kept for it");
    site.get(evidence).is(200);
}
