//! The credit that each day of the window earns.

use std::collections::BTreeSet;

use jiff::{ToSpan, civil::Date};
use num_rational::BigRational;
use num_traits::{ToPrimitive, Zero};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::calendar::{is_by_start_of, window_start};
use crate::evidence::Kind;
use crate::schema::CalendarDay;
use crate::timeline::{Break, Position, Timeline};

/// The credit of a day without evidence, and the most that a day which lost a tool can earn, as a fraction.
pub const REDUCED_CREDIT: (usize, usize) = (1, 2);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DayKind {
    /// Before the first usable observation.
    NoEvidence,
    /// An agent written on this day would not work today, or a tool broke on it.
    Lost,
    LeftOut,
    Clean,
}

impl DayKind {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::NoEvidence => "no evidence yet",
            Self::Lost => "lost a tool",
            Self::LeftOut => "left out",
            Self::Clean => "clean",
        }
    }

    /// A mark that tells the kinds apart without colour.
    pub fn mark(self) -> char {
        match self {
            Self::NoEvidence => '·',
            Self::Lost => '✗',
            Self::LeftOut => '?',
            Self::Clean => '■',
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Day {
    #[schemars(with = "CalendarDay")]
    pub date: Date,
    pub kind: DayKind,
    /// Rounded for display; null when the day is left out. The score uses exact fractions.
    pub credit: Option<f64>,
    pub lost: Vec<String>,
}

pub(crate) struct Window {
    pub days: Vec<Day>,
    credit_of_lost_days: BigRational,
}

impl Window {
    pub fn of(timeline: &Timeline, kind: Kind, as_of: Date) -> Self {
        let classifier = DayClassifier { timeline, kind };
        let mut days = Vec::new();
        let mut credit_of_lost_days = BigRational::zero();
        for date in window_start(as_of).series(1.day()).take_while(|date| *date <= as_of) {
            let outcome = classifier.classify(date);
            if let DayOutcome::Lost { credit, .. } = &outcome {
                credit_of_lost_days += credit;
            }
            days.push(outcome.to_day(date));
        }
        Self { days, credit_of_lost_days }
    }

    pub fn count(&self, kind: DayKind) -> usize {
        self.days.iter().filter(|day| day.kind == kind).count()
    }

    pub fn observed_days(&self) -> usize {
        self.count(DayKind::Lost) + self.count(DayKind::Clean)
    }

    /// The mean credit of the days that are not left out, as a percentage, rounded down.
    pub fn percent(&self) -> Option<u8> {
        let counted_days = self.days.len() - self.count(DayKind::LeftOut);
        if counted_days == 0 {
            return None;
        }
        let (part, whole) = REDUCED_CREDIT;
        let other_parts = self.count(DayKind::Clean) * whole + self.count(DayKind::NoEvidence) * part;
        let total_credit = &self.credit_of_lost_days + fraction(other_parts, whole);
        let percent = total_credit * fraction(100, counted_days);
        percent.floor().to_u8()
    }
}

/// A [`DayKind`], with the facts that its credit depends on.
enum DayOutcome<'a> {
    NoEvidence,
    Lost {
        tools: BTreeSet<&'a str>,
        /// The reduced credit, times the share of its contract's steady tools that is not lost.
        credit: BigRational,
    },
    LeftOut,
    Clean,
}

impl DayOutcome<'_> {
    fn shown_credit(&self) -> Option<f64> {
        match self {
            Self::NoEvidence => Some(REDUCED_CREDIT.0 as f64 / REDUCED_CREDIT.1 as f64),
            Self::Lost { credit, .. } => credit.to_f64(),
            Self::LeftOut => None,
            Self::Clean => Some(1.0),
        }
    }

    fn to_day(&self, date: Date) -> Day {
        let kind = match self {
            Self::NoEvidence => DayKind::NoEvidence,
            Self::Lost { .. } => DayKind::Lost,
            Self::LeftOut => DayKind::LeftOut,
            Self::Clean => DayKind::Clean,
        };
        let lost = match self {
            Self::Lost { tools, .. } => tools.iter().copied().map(str::to_owned).collect(),
            _ => Vec::new(),
        };
        Day { date, kind, credit: self.shown_credit(), lost }
    }
}

fn fraction(numerator: usize, denominator: usize) -> BigRational {
    BigRational::new(numerator.into(), denominator.into())
}

struct DayClassifier<'t, 'a> {
    timeline: &'t Timeline<'a>,
    kind: Kind,
}

impl<'a> DayClassifier<'_, 'a> {
    fn classify(&self, date: Date) -> DayOutcome<'a> {
        let Some(contract) = self.contract_on(date) else {
            return DayOutcome::NoEvidence;
        };
        let lost = self.lost_tools(date, contract);
        if !lost.is_empty() {
            let steady = &self.timeline.entries[contract].tools.steady;
            let kept = steady.difference(&lost).count();
            let credit = fraction(REDUCED_CREDIT.0 * kept, REDUCED_CREDIT.1 * steady.len());
            return DayOutcome::Lost { tools: lost, credit };
        }
        if self.is_left_out(date, contract) { DayOutcome::LeftOut } else { DayOutcome::Clean }
    }

    /// The observation that an agent written on this day relies on: the newest usable one when the day begins.
    /// The first usable observation also serves for its own day.
    fn contract_on(&self, date: Date) -> Option<Position> {
        let first = self.timeline.usable().next()?;
        if self.timeline.day(first) > date {
            return None;
        }
        let newest_known = self.timeline.usable_before(self.entries_by_start_of(date));
        Some(newest_known.unwrap_or(first))
    }

    /// How many observations had been made when the day began.
    fn entries_by_start_of(&self, date: Date) -> usize {
        self.timeline.entries.partition_point(|entry| is_by_start_of(date, entry.at))
    }

    /// The tools that broke on this day, and those that broke after its contract and are broken still.
    fn lost_tools(&self, date: Date, contract: Position) -> BTreeSet<&'a str> {
        let timeline = self.timeline;
        let is_still_broken = |broken: &Break| timeline.still_broken_in(broken.tool, contract, broken.to).is_some();
        let mut lost = BTreeSet::new();
        for broken in &timeline.breaks {
            let broke_on_this_day = timeline.day(broken.to) == date;
            let broke_after_contract = broken.to > contract;
            if broke_on_this_day || (broke_after_contract && !lost.contains(broken.tool) && is_still_broken(broken)) {
                lost.insert(broken.tool);
            }
        }
        lost
    }

    fn is_left_out(&self, date: Date, contract: Position) -> bool {
        match self.kind {
            // A release newer than the contract was out when the day began, so that release is unusable.
            Kind::Package => self.entries_by_start_of(date) > contract + 1,
            // No visit on this day was usable.
            Kind::Hosted => !self.timeline.entries_on(date).iter().any(|entry| entry.tools.is_usable()),
        }
    }
}
