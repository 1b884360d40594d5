//! Replays 90 days of a registry on a moved clock, with outages, requests for a pause, and killed workers.

use std::process::Stdio;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;

use crate::percentile;
use crate::replayed_registry::{ReplayedRegistry, list_of};
use crate::support::{Background, Behaviour, Service, eventually};

/// No mishap falls on these two. On them the crawl runs all day, and on the others twice in the evening.
const EARLY_DAY: i64 = 10;
const LAST_DAY: i64 = 90;
const MINUTES_PER_DAY: i64 = 24 * 60;
/// A job that comes every ten minutes is due at each.
const MINUTES_BETWEEN_CRAWLS: usize = 11;
/// Each day, one package in so many has a release.
const PACKAGES_PER_RELEASE: usize = 20;
const NOON: i64 = 12 * 60;
const EVENING: i64 = 22 * 60;
const LAST_CRAWL: i64 = 23 * 60;
/// The days on which an endpoint that never answers is tried, until that is weekly.
const FIRST_TRIES: [i64; 6] = [2, 3, 4, 5, 7, 11];
const DATABASE: &str = "data/test.db";
/// The database as it was before the early day.
const EARLY_COPY: &str = "data/early.db";

struct Replay {
    registry: ReplayedRegistry,
    peak_megabytes: u64,
}

#[derive(Default)]
struct Cost {
    cpu_seconds: f64,
    registry_requests: usize,
    endpoint_requests: usize,
    polls: usize,
    feed_requests: usize,
    downloads: usize,
}

fn time(day: i64, minute: i64) -> Timestamp {
    "2027-01-01T00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_mins((day - 1) * MINUTES_PER_DAY + minute)
}

/// Of the crawls that have ended, with their sandboxes.
fn cpu_seconds_of_children() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    stat.split(' ').skip(15).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

impl Replay {
    fn service(&self) -> &Service {
        &self.registry.service
    }

    fn release_for(&mut self, day: i64) -> Vec<usize> {
        let is_due = |number: &usize| (number + day as usize).is_multiple_of(PACKAGES_PER_RELEASE);
        let due: Vec<usize> = (0..self.registry.releases.len()).filter(is_due).collect();
        due.iter().for_each(|number| self.registry.release(*number, &time(day, 0).strftime("%F").to_string()));
        due
    }

    fn start_crawl(&self, database: &str, at: Timestamp) -> Background {
        self.registry.update_the_feed();
        let words = ["crawl", "--once", "--lease=4", "--per-host=128"];
        let mut command = self.service().command(&words, &at.strftime("%m-%dT%H:%M").to_string());
        command.env("DRIFTLESS_DATABASE_URL", format!("sqlite:{}", self.service().machine.path(database).display()));
        Background::start(command.stdout(Stdio::null()).stderr(Stdio::null()))
    }

    fn crawl(&mut self, database: &str, at: Timestamp, cost: &mut Cost) {
        let before = cpu_seconds_of_children();
        let mut crawl = self.start_crawl(database, at);
        while crawl.0.try_wait().unwrap().is_none() {
            self.peak_megabytes = self.peak_megabytes.max(crawl.peak_megabytes());
            std::thread::sleep(Duration::from_millis(20));
        }
        cost.cpu_seconds += cpu_seconds_of_children() - before;
        cost.endpoint_requests += self.service().endpoints.take_seen().len();
        cost.registry_requests += self.service().registry.take_queries().len();
        for (path, status) in self.service().machine.index.take_requests() {
            match &*path {
                "/npm/_changes" => cost.feed_requests += 1,
                _ if path.starts_with("/npm/") => cost.polls += 1,
                _ => cost.downloads += 1,
            }
            if (database, &*path, status) == (DATABASE, "/npm/_changes", 200) {
                self.registry.announced.clear();
            }
        }
    }

    /// `beside` gets a turn after each crawl, with its minute. Returns the day's CPU time.
    fn measured_day(&mut self, day: i64, mut beside: impl FnMut(&mut Self, i64)) -> f64 {
        self.registry.set_lists(day..=day, day);
        let (mut cost, mut awaited, mut minutes_to_a_score) = (Cost::default(), Vec::new(), Vec::new());
        for minute in (0..MINUTES_PER_DAY).step_by(MINUTES_BETWEEN_CRAWLS) {
            if (NOON..NOON + MINUTES_BETWEEN_CRAWLS as i64).contains(&minute) {
                awaited = self.release_for(day);
            }
            self.crawl(DATABASE, time(day, minute), &mut cost);
            let scored = awaited.extract_if(.., |number| self.registry.is_scored(*number)).count();
            minutes_to_a_score.extend(vec![(minute - NOON) as f64; scored]);
            beside(self, minute);
        }
        assert_eq!(awaited, [0; 0], "releases without a score by midnight");
        let Cost { cpu_seconds, registry_requests, endpoint_requests, polls, feed_requests, downloads } = cost;
        let megabytes = self.service().machine.path(DATABASE).metadata().unwrap().len() as f64 / 1e6;
        println!("Day {day}: {cpu_seconds:.1} s of CPU, a database of {megabytes:.1} MB");
        println!("  requests to the registry {registry_requests}, and to the endpoints' host {endpoint_requests}");
        println!("  requests to the index: documents {polls}, feed {feed_requests}, files {downloads}");
        println!("  from a release to its score: at most {} minutes", percentile(minutes_to_a_score, 100));
        cpu_seconds
    }

    /// A mishap in the first crawl, and none in the second.
    fn ordinary_day(&mut self, day: i64) {
        self.release_for(day);
        if day == FIRST_TRIES[0] {
            self.registry.list_those_that_do_not_answer(time(day, NOON));
        }
        self.registry.set_lists(day..=day, day);
        let Service { machine, registry, endpoints, .. } = self.service();
        match day % 7 {
            0 => drop(endpoints.set("/0", Behaviour::RetryAfter(600))),
            1 => registry.fail_after(Some((usize::from(day == 1) * 200, 503))),
            2 => machine.index.set_outage(Some("/")),
            4 => machine.index.ask_for_a_pause(Some(600)),
            5 => {
                let mut doomed = self.start_crawl(DATABASE, time(day, EVENING));
                eventually("it is visiting", || !endpoints.take_seen().is_empty());
                std::thread::sleep(Duration::from_millis(20 * day as u64));
                doomed.stop(Signal::KILL);
            }
            _ => {}
        }
        let mut cost = Cost::default();
        self.crawl(DATABASE, time(day, EVENING + 5), &mut cost);
        let Service { machine, registry, endpoints, .. } = self.service();
        endpoints.set("/0", list_of("a b c t0"));
        registry.fail_after(None);
        machine.index.set_outage(None);
        machine.index.ask_for_a_pause(None);
        self.crawl(DATABASE, time(day, LAST_CRAWL), &mut cost);
        eprintln!("day {day}: {:.1} s of CPU", cost.cpu_seconds);
    }

    fn assert_nothing_is_lost_or_repeated(&self) {
        let ReplayedRegistry { service, answering, not_answering, releases, .. } = &self.registry;
        let assert_counts = |targets: &[String], expected: Vec<usize>| {
            let counts = targets.iter().zip(service.observations(targets)).zip(expected);
            let wrong: Vec<_> = counts.filter(|((_, count), expected)| count != expected).collect();
            assert!(wrong.is_empty(), "{} have other counts, such as {:?}", wrong.len(), wrong[0]);
        };
        let tries = FIRST_TRIES.len() + ((LAST_DAY - FIRST_TRIES[FIRST_TRIES.len() - 1]) / 7) as usize;
        assert_counts(answering, vec![LAST_DAY as usize; answering.len()]);
        assert_counts(not_answering, vec![tries; not_answering.len()]);
        assert_counts(&Vec::from_iter((0..releases.len()).map(|number| format!("npm:p{number}"))), releases.clone());
    }
}

pub fn run(listings: usize) {
    let began = Instant::now();
    let mut replay = Replay { registry: ReplayedRegistry::new(listings), peak_megabytes: 0 };
    (1..EARLY_DAY).for_each(|day| replay.ordinary_day(day));
    std::fs::copy(replay.service().machine.path(DATABASE), replay.service().machine.path(EARLY_COPY)).unwrap();
    replay.measured_day(EARLY_DAY, |_, _| {});
    (EARLY_DAY + 1..LAST_DAY).for_each(|day| replay.ordinary_day(day));

    // The machine's speed drifts, so the early day is crawled once more, in turns with the last.
    let mut early = Cost::default();
    let last = replay.measured_day(LAST_DAY, |replay, minute| {
        replay.registry.set_lists(EARLY_DAY..=LAST_DAY, EARLY_DAY);
        replay.crawl(EARLY_COPY, time(EARLY_DAY, minute), &mut early);
        replay.registry.set_lists(EARLY_DAY..=LAST_DAY, LAST_DAY);
    });
    let (ratio, early) = (last / early.cpu_seconds, early.cpu_seconds);
    println!("Day {EARLY_DAY}, side by side with it: {early:.1} s of CPU. The ratio is {ratio:.2}.");
    println!("{} MB of memory at most; {} s in all.", replay.peak_megabytes, began.elapsed().as_secs());
    replay.assert_nothing_is_lost_or_repeated();
    println!("Nothing was lost or counted twice.");
}
