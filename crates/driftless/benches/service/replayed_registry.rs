//! An invented registry, with about the real one's shares of endpoints that answer, ask for a sign-in, or fail.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{Behaviour, Npm, Service, npm_entry, remote_entry, tools};

/// Of each hundred listings. The rest name a package.
const ANSWERING: usize = 35;
const SIGNED_IN: usize = 20;
const FAILING: usize = 8;
/// One listing in so many has a package that runs. The index lacks the others, which are polled and need no sandbox.
const LISTINGS_PER_PACKAGE: usize = 1250;
/// Each day, one endpoint in so many gets a new tool.
const ENDPOINTS_PER_CHANGE: usize = 200;

pub struct ReplayedRegistry {
    pub service: Service,
    pub answering: Vec<String>,
    pub not_answering: Vec<String>,
    late_listings: Vec<Value>,
    /// How many releases each package has.
    pub releases: Vec<usize>,
    /// What the change feed has yet to give.
    pub announced: BTreeSet<usize>,
}

/// As text, which the mock need not write again for each request.
pub fn list_of(names: &str) -> Behaviour {
    Behaviour::ListsText(tools(names).to_string().into())
}

impl ReplayedRegistry {
    pub fn new(listings: usize) -> Self {
        let service = Service::on_sqlite();
        let (mut answering, mut not_answering, mut late_listings) = (Vec::new(), Vec::new(), Vec::new());
        let packages = listings.div_ceil(LISTINGS_PER_PACKAGE);
        for number in 0..listings {
            let endpoint = |urls: &mut Vec<String>, behaviour| {
                urls.push(service.endpoints.set(&format!("/{number}"), behaviour));
                remote_entry(&urls[urls.len() - 1])
            };
            let mut server: Value = match number % 100 {
                _ if number % LISTINGS_PER_PACKAGE == 99 => npm_entry(&format!("p{}", number / LISTINGS_PER_PACKAGE)),
                place if place < ANSWERING => endpoint(&mut answering, list_of(&format!("a b c t{number}"))),
                place if place < ANSWERING + SIGNED_IN => endpoint(&mut not_answering, Behaviour::Status(401)),
                place if place < ANSWERING + SIGNED_IN + FAILING => {
                    endpoint(&mut not_answering, Behaviour::Status(404))
                }
                _ => npm_entry(&format!("gone{number}")),
            };
            server["name"] = format!("io.example/s{number}").into();
            server["version"] = "1".into();
            if (ANSWERING..ANSWERING + SIGNED_IN + FAILING).contains(&(number % 100)) {
                late_listings.push(server);
            } else {
                service.registry.add_raw(json!({"server": server}));
            }
        }
        let releases = vec![0; packages];
        let mut registry =
            Self { service, answering, not_answering, late_listings, releases, announced: BTreeSet::new() };
        (0..packages).for_each(|number| registry.release(number, "2026-06-01"));
        registry
    }

    /// Listed on the first day, they would all be tried on the tenth, which would then cost more than the last.
    pub fn list_those_that_do_not_answer(&mut self, at: Timestamp) {
        let official = json!({"status": "active", "isLatest": true, "publishedAt": at, "updatedAt": at});
        for server in self.late_listings.drain(..) {
            let row = json!({"server": server, "_meta": {"io.modelcontextprotocol.registry/official": official}});
            self.service.registry.add_raw(row);
        }
    }

    /// Gives the endpoints that get a new tool on one of these days their list of `today`.
    pub fn set_lists(&self, days: RangeInclusive<i64>, today: i64) {
        for day in days {
            let names = if day <= today { "a b c d" } else { "a b c" };
            for url in self.answering.iter().skip(day as usize).step_by(ENDPOINTS_PER_CHANGE) {
                let number = url.rsplit('/').next().unwrap();
                self.service.endpoints.set(&format!("/{number}"), list_of(&format!("{names} t{number}")));
            }
        }
    }

    pub fn release(&mut self, number: usize, date: &str) {
        let version = format!("1.0.{}", self.releases[number]);
        let package = Npm::server(&format!("p{number}"), &version, json!({"tools": tools("a")}));
        self.service.machine.index.publish(date, package);
        self.releases[number] += 1;
        self.announced.insert(number);
    }

    pub fn update_the_feed(&self) {
        let changes: Value = self.announced.iter().map(|number| json!({"id": format!("p{number}")})).collect();
        self.service.machine.index.hold("/npm/_changes", json!({"results": changes, "last_seq": 1}).to_string().into());
    }

    pub fn is_scored(&self, number: usize) -> bool {
        self.service.score(&format!("npm:p{number}"))["version"] == format!("1.0.{}", self.releases[number] - 1)
    }
}
