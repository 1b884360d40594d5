//! 45 days of a changing registry, through the real scheduler and store.

use jiff::{ToSpan, civil::date};
use serde_json::json;

use crate::on_both_databases;
use crate::support::{Behaviour, Npm, Ran, Service, npm_entry, remote_entry, tools};

/// The score from counts of days in the window, worked out apart from the scorer. A lost day loses one of two tools.
fn expected(window: impl Iterator<Item = i32>, first: i32, lost: &[i32], left_out: &[i32]) -> (&'static str, i32) {
    let days: Vec<i32> = window.filter(|day| !left_out.contains(day)).collect();
    let quarters = |day: &i32| {
        if *day < first {
            2
        } else if lost.contains(day) {
            1
        } else {
            4
        }
    };
    let status = match days.iter().map(quarters).min() {
        Some(1) => "unstable",
        Some(2) => "building",
        _ => "stable",
    };
    (status, 25 * days.iter().map(quarters).sum::<i32>() / days.len() as i32)
}

fn every_days_scores_are_the_expected_ones(service: Service) {
    let set = |name: &str, names: &str| service.endpoints.set(&format!("/{name}"), Behaviour::Lists(tools(names)));
    let release = |date: &str, version, names| {
        service.machine.index.publish(date, Npm::server("notes", version, json!({"tools": tools(names)})))
    };
    let [steady, breaks, outage] =
        ["steady", "breaks", "outage"].map(|name| service.host(name, Behaviour::Lists(tools("a b"))));
    let newcomer = set("newcomer", "a b");
    release("2026-06-01", "1.0.0", "a b");
    service.registry.publish("2027-01-01", "notes", npm_entry("notes"));

    for day in 1..=45 {
        let today = (date(2026, 12, 31) + day.days()).to_string();
        match day {
            5 => drop(set("breaks", "a")),
            8 => release(&today, "2.0.0", "a"),
            10 => drop(service.endpoints.set("/outage", Behaviour::Status(502))),
            12 => drop(set("outage", "a b c")),
            14 => release(&today, "2.0.1", "a b"),
            20 => service.registry.publish(&today, "newcomer", remote_entry(&newcomer)),
            _ => {}
        }
        // Every visit is due by 22:00. The break of day 5 is confirmed in the night that follows.
        let times: &[&str] = if day == 6 { &["00:10", "02:20", "05:30", "23:00"] } else { &["23:00"] };
        times.iter().for_each(|time| drop(service.crawl(&format!("{}T{time}", &today[5..]))));

        let window = || day - 29..=day;
        let package_lost: Vec<i32> = match day {
            ..8 => vec![],
            8..14 => (-100..=8).collect(),
            _ => vec![8],
        };
        let mut cases = vec![
            (&*steady, expected(window(), 1, &[], &[])),
            (&*outage, expected(window(), 1, &[], &[10, 11])),
            (
                &*breaks,
                if day == 5 {
                    expected(window(), 1, &[], &[5])
                } else {
                    expected(window(), 1, if day < 5 { &[] } else { &[1, 2, 3, 4, 5] }, &[])
                },
            ),
            ("npm:notes", expected(window(), -100, &package_lost, &[])),
        ];
        cases.extend((day >= 20).then(|| (&*newcomer, expected(window(), 20, &[], &[]))));
        for (target, (status, number)) in cases {
            let score = service.score(target);
            assert_eq!(
                json!([score["as_of"], score["status"], score["score"]]),
                json!([today, status, number]),
                "{target}, day {day}"
            );
        }
    }
}

on_both_databases!(every_days_scores_are_the_expected_ones);

#[test]
fn every_package_gets_its_newest_capture_and_then_its_window_before_any_gets_its_track_record() {
    let service = Service::on_sqlite();
    for name in ["one", "two"] {
        for (date, version) in [("2026-06-01", "1.0.0"), ("2026-12-01", "2.0.0"), ("2027-01-10", "3.0.0")] {
            service.machine.index.publish(date, Npm::server(name, version, json!({"tools": tools("a")})));
        }
        service.registry.publish("2027-01-01", name, npm_entry(name));
    }
    Ran::of(&mut service.command(&["crawl", "--once", "--workers=1"], "01-20T09:00")).exits(0);
    let downloads = service.machine.index.take_requests().into_iter().filter(|(path, _)| path.ends_with(".tgz"));
    let majors = downloads.map(|(path, _)| (1..=3).find(|major| path.contains(&format!("{major}.0.0"))).unwrap());
    assert_eq!(majors.collect::<Vec<_>>(), [3, 3, 2, 2, 1, 1]);
    for target in ["npm:one", "npm:two"] {
        let score = service.score(target);
        assert_eq!((&score["status"], &score["track_record"][0]["version"]), (&json!("stable"), &json!("1.0.0")));
    }
}

#[test]
fn a_package_whose_other_work_is_put_off_is_still_watched_for_releases() {
    let service = Service::on_sqlite();
    let release = |name, version| Npm::server(name, version, json!({"tools": tools("a")}));
    for name in ["one", "two"] {
        service.machine.index.publish("2026-12-01", release(name, "1.0.0"));
        service.registry.publish("2027-01-01", name, npm_entry(name));
    }
    service.crawl("01-20T09:00");
    service.execute("UPDATE schedule SET priority = -1 WHERE job = 'poll'; UPDATE subjects SET refreshed_at = NULL");
    service.machine.index.publish("2027-01-21", release("two", "1.1.0"));
    let only_polls = Ran::of(&mut service.command(&["crawl", "--once", "--workers=0"], "01-22T09:00")).exits(0);
    assert_eq!(only_polls.json()["status"]["backlog"]["backfill"]["due"], 1);
    assert_eq!(only_polls.json()["status"]["put_off"], 1);
    service.crawl("01-22T09:01");
    assert_eq!(service.score("npm:two")["version"], "1.1.0");
    let resumed = service.with_store(async |store| store.public_subject("npm:one").await.unwrap().unwrap());
    assert!(resumed.refreshed_at.is_some());
}
