//! The credit that each day of the window earns.

use std::collections::{BTreeSet, HashMap};

use jiff::{Timestamp, ToSpan, civil::Date, tz::Offset};
use num_rational::BigRational;
use num_traits::{ToPrimitive, Zero};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Kind;
use crate::breaks::History;
use crate::schema::CalendarDay;

pub const WINDOW_DAYS: i32 = 30;

/// The credit of a day without evidence, and the most that a day which lost a tool can earn, as a fraction.
pub const CUT_CREDIT: (usize, usize) = (1, 2);

/// The UTC day of an instant.
pub fn day_of(at: Timestamp) -> Date {
    Offset::UTC.to_datetime(at).date()
}

pub fn window_start(as_of: Date) -> Date {
    as_of.saturating_sub((WINDOW_DAYS - 1).days())
}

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
    credit: BigRational,
}

impl Window {
    pub fn of(history: &History, kind: Kind, as_of: Date) -> Self {
        let mut window = Self { days: Vec::new(), credit: BigRational::zero() };
        let mut judge = Judge { history, kind, still_broken: HashMap::new() };
        for date in window_start(as_of).series(1.day()).take_while(|date| *date <= as_of) {
            let (kind, credit, lost) = judge.day(date);
            window.days.push(Day { date, kind, credit: credit.as_ref().and_then(ToPrimitive::to_f64), lost });
            window.credit += credit.unwrap_or_default();
        }
        window
    }

    pub fn count(&self, kind: DayKind) -> usize {
        self.days.iter().filter(|day| day.kind == kind).count()
    }

    pub fn percent(&self) -> Option<u8> {
        let counted = self.days.len() - self.count(DayKind::LeftOut);
        (counted > 0).then(|| (&self.credit * fraction(100, counted)).floor().to_u8())?
    }
}

fn fraction(numerator: usize, denominator: usize) -> BigRational {
    BigRational::new(numerator.into(), denominator.into())
}

struct Judge<'h, 'a> {
    history: &'h History<'a>,
    kind: Kind,
    /// Many days share a contract, and comparing schemas is the costly part.
    still_broken: HashMap<(usize, &'a str), bool>,
}

impl<'a> Judge<'_, 'a> {
    fn day(&mut self, date: Date) -> (DayKind, Option<BigRational>, Vec<String>) {
        let history = self.history;
        let Some((first, _)) = history.usable().next().filter(|(first, _)| history.day(*first) <= date) else {
            return (DayKind::NoEvidence, Some(fraction(CUT_CREDIT.0, CUT_CREDIT.1)), Vec::new());
        };
        let by_midnight =
            history.steps.partition_point(|step| Offset::UTC.to_datetime(step.observation.at) <= date.into());
        let contract = history.usable().map(|(position, _)| position).rfind(|&position| position < by_midnight);
        let contract = contract.unwrap_or(first);

        let lost = self.lost_tools(date, contract);
        if !lost.is_empty() {
            let steady = &history.steps[contract].tools.steady;
            let credit = fraction(CUT_CREDIT.0 * steady.difference(&lost).count(), CUT_CREDIT.1 * steady.len());
            return (DayKind::Lost, Some(credit), lost.into_iter().map(str::to_owned).collect());
        }
        let left_out = match self.kind {
            Kind::Package => by_midnight > contract + 1,
            Kind::Hosted => !history.usable().any(|(position, _)| history.day(position) == date),
        };
        if left_out { (DayKind::LeftOut, None, Vec::new()) } else { (DayKind::Clean, Some(fraction(1, 1)), Vec::new()) }
    }

    fn lost_tools(&mut self, date: Date, contract: usize) -> BTreeSet<&'a str> {
        let history = self.history;
        let newest = history.usable().next_back().map_or(contract, |(position, _)| position);
        let mut is_still_broken = |tool: &'a str| {
            *self.still_broken.entry((contract, tool)).or_insert_with(|| history.is_broken(tool, contract, newest))
        };
        history
            .breaks
            .iter()
            .filter(|broken| history.day(broken.to) == date || (broken.to > contract && is_still_broken(broken.tool)))
            .map(|broken| broken.tool)
            .collect()
    }
}
