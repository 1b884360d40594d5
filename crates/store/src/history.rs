//! A subject's observations without their tool lists, and which of them a score needs.

use driftless_score::{CHART_DAYS, MIN_CAPTURES, Observation, TRACK_RECORD_AGES, days_before, start_of, window_start};
use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};

use crate::error::Result;
use crate::records::Body;
use crate::weight::Share;
use crate::{Standing, Store, Subject};

const DAY: SignedDuration = SignedDuration::from_hours(24);

/// Visits that found the same come as one row, so a long history costs little more than a short one.
const GROUPS: &str = "
    SELECT version, standing, voided, times, body FROM (
        SELECT result_id, version, standing, voided,
            string_agg(CAST(at AS TEXT) || ' ' || CAST(captured_at AS TEXT), ',') AS times
        FROM observations WHERE subject_id = $1 GROUP BY result_id, version, standing, voided
    ) AS own JOIN results ON results.id = result_id";

#[derive(sqlx::FromRow)]
struct GroupRow {
    version: String,
    standing: Standing,
    voided: Option<String>,
    times: String,
    body: String,
}

/// What some observations have in common.
#[derive(Clone)]
pub(crate) struct Group {
    /// None for visits to an endpoint.
    pub version: Option<String>,
    pub standing: Standing,
    pub voided: Option<String>,
    pub body: Body,
}

impl Group {
    pub fn share(&self) -> Share {
        Share::of(self.standing, self.voided.is_some())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Occurrence {
    pub at: Timestamp,
    pub captured_at: Timestamp,
    /// An index into [`History::groups`].
    pub group: usize,
}

pub struct History {
    pub(crate) groups: Vec<Group>,
    /// Oldest first.
    pub(crate) occurrences: Vec<Occurrence>,
}

/// A visit whose break awaits its confirming captures.
pub struct HeldVisit {
    pub last_captured_at: Timestamp,
    pub captures: usize,
}

#[derive(Clone, Copy)]
pub enum Needed {
    All,
    /// For the score of this day or the next, which is that of the whole evidence.
    ToScore(Date),
}

impl Store {
    pub async fn history(&self, subject: &Subject) -> Result<History> {
        let rows: Vec<GroupRow> = sqlx::query_as(GROUPS).bind(subject.id).fetch_all(&self.readers).await?;
        let mut groups = Vec::new();
        let mut occurrences = Vec::new();
        for GroupRow { version, standing, voided, times, body } in rows {
            for pair in times.split(',') {
                occurrences.push(Occurrence::parse(pair, groups.len()).ok_or(sqlx::Error::RowNotFound)?);
            }
            let version = Some(version).filter(|version| !version.is_empty());
            groups.push(Group { version, standing, voided, body: serde_json::from_str(&body)? });
        }
        occurrences.sort_by_key(|one| (one.at, &groups[one.group].version));
        Ok(History { groups, occurrences })
    }
}

impl Occurrence {
    fn parse(pair: &str, group: usize) -> Option<Self> {
        let time = |millis: &str| Timestamp::from_millisecond(millis.parse().ok()?).ok();
        let (at, captured_at) = pair.split_once(' ')?;
        Some(Self { at: time(at)?, captured_at: time(captured_at)?, group })
    }
}

impl History {
    pub fn held_visit(&self) -> Option<HeldVisit> {
        let held = self.occurrences.iter().find(|one| self.groups[one.group].standing == Standing::Held)?;
        let captures = self.groups[held.group].body.captures.len();
        Some(HeldVisit { last_captured_at: held.captured_at.max(held.at), captures })
    }

    /// Makes it as it will be once this observation's `voided` is stored.
    pub(crate) fn set_voiding(&mut self, observation: &Observation) {
        for one in self.occurrences.iter_mut().filter(|one| one.at == observation.at) {
            let group = &self.groups[one.group];
            if group.version == observation.version {
                let changed = Group { voided: observation.voided.clone(), ..group.clone() };
                one.group = self.groups.len();
                self.groups.push(changed);
            }
        }
    }

    /// Only a suspected break is given more captures.
    pub(crate) fn has_had_a_break(&self) -> bool {
        self.groups.iter().any(|group| group.body.captures.len() > MIN_CAPTURES)
    }

    /// Of a run of equal visits before the days that are scored, these are the first, the last, and those around each
    /// day that the track record looks at.
    pub(crate) fn needed(&self, needed: Needed, with_the_chart: bool) -> Vec<Occurrence> {
        let Needed::ToScore(as_of) = needed else { return self.occurrences.clone() };
        let first_scored_day = if with_the_chart { days_before(as_of, CHART_DAYS) } else { as_of };
        let first_window = start_of(window_start(first_scored_day));
        let ages = TRACK_RECORD_AGES.map(|days| start_of(days_before(as_of, days)));
        let is_needed = |position: usize| {
            let Some([before, one, after]) = self.occurrences.get(position.saturating_sub(1)..=position + 1) else {
                return true;
            };
            let Group { version, standing, voided, .. } = &self.groups[one.group];
            let is_a_counted_visit = version.is_none() && *standing == Standing::Counts && voided.is_none();
            let is_inside_a_run = is_a_counted_visit && before.group == one.group && after.group == one.group;
            // A day to spare, for a job that runs past midnight.
            let is_near_an_age = ages.iter().any(|age| (before.at - DAY..=after.at).contains(age));
            !is_inside_a_run || after.at >= first_window || is_near_an_age
        };
        let positions = (0..self.occurrences.len()).filter(|position| is_needed(*position));
        positions.map(|position| self.occurrences[position]).collect()
    }
}
