//! Words and links for templates.

use driftless_contract::text::counted;
use driftless_contract::{Failure, Limitation};
use driftless_diff::rules;
use driftless_score::{DayKind, Summary, day_of};
use jiff::{Timestamp, civil::Date};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Leaves a target readable in a query, and safe in Markdown and a shell's quotes.
const IN_QUERY: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':').remove(b'/').remove(b'@');

pub trait Dated {
    /// `25 Dec 2026`.
    fn in_words(&self) -> String;
}

impl Dated for Date {
    fn in_words(&self) -> String {
        self.strftime("%-d %b %Y").to_string()
    }
}

impl Dated for Timestamp {
    fn in_words(&self) -> String {
        day_of(*self).in_words()
    }
}

pub trait Text {
    fn in_query(&self) -> String;
    /// A target's index, or `hosted`.
    fn source(&self) -> &str;
    /// A target without its source.
    fn bare_name(&self) -> &str;
    /// A version as it is, and the time of a visit in words.
    fn as_version(&self) -> String;
    fn capitalised(&self) -> String;
    fn as_outcome(&self) -> &str;
    /// The pieces of a word diff, each with `del`, `ins` or nothing.
    fn diff_pieces(&self) -> Vec<(&'static str, &str)>;
}

impl Text for str {
    fn in_query(&self) -> String {
        utf8_percent_encode(self, IN_QUERY).to_string()
    }

    fn source(&self) -> &str {
        match self.split_once(':') {
            Some(("pypi", _)) => "PyPI",
            Some(("mcpb", _)) => "MCPB",
            Some(("cargo", _)) => "Cargo",
            Some(("nuget", _)) => "NuGet",
            Some(("http" | "https", _)) | None => "hosted",
            Some((source, _)) => source,
        }
    }

    fn bare_name(&self) -> &str {
        match self.split_once(':') {
            Some(("http", _)) | None => self,
            Some((_, name)) => name.trim_start_matches("//"),
        }
    }

    fn as_version(&self) -> String {
        match self.parse::<Timestamp>() {
            Ok(time) => time.strftime("%-d %b %H:%M").to_string(),
            Err(_) => self.to_owned(),
        }
    }

    fn capitalised(&self) -> String {
        let mut chars = self.chars();
        chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
    }

    fn as_outcome(&self) -> &str {
        outcome_words(self)
    }

    fn diff_pieces(&self) -> Vec<(&'static str, &str)> {
        let (mut pieces, mut rest) = (Vec::new(), self);
        let marks = [("[-", "-]", "del"), ("{+", "+}", "ins")];
        while let Some((start, close, kind)) =
            marks.iter().filter_map(|(open, close, kind)| Some((rest.find(open)?, close, kind))).min()
        {
            let (marked, after) = rest[start + 2..].split_once(close).unwrap_or((&rest[start + 2..], ""));
            pieces.extend([("", &rest[..start]), (*kind, marked)]);
            rest = after;
        }
        pieces.push(("", rest));
        pieces
    }
}

/// What our own set-up may have caused is said of us, and not of the server.
pub fn failure_words(failure: &Failure) -> &'static str {
    failure.likely_limitation().map_or(outcome_words(failure.reason.as_str()), Limitation::summary)
}

pub fn outcome_words(outcome: &str) -> &str {
    match outcome {
        "captured" => "lists its tools",
        "install_failed" => "does not install",
        "start_failed" => "does not start",
        "needs_config" => "needs settings",
        "auth_required" => "needs a sign-in",
        "timeout" => "does not answer in time",
        "limit_exceeded" => "exceeds a limit",
        "protocol_error" => "does not speak MCP",
        "not_found" => "was not found",
        "unreachable" => "cannot be reached",
        "voided" => "was voided",
        other => other,
    }
}

/// Whether a rule's message is a word diff.
pub fn is_about_wording(rule: &str) -> bool {
    [&rules::DESCRIPTION_CHANGED, &rules::INSTRUCTIONS_CHANGED, &rules::SURFACE_REWORDED]
        .iter()
        .any(|known| known.id == rule)
}

/// `12,345`.
pub fn grouped(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// The days of a score, as a row of marks.
pub trait Strip {
    /// Each day's CSS class.
    fn classes(&self) -> Vec<&'static str>;
    /// The CSS class of each kind of day that occurs, and how many there are of it, in words.
    fn legend(&self) -> Vec<(&'static str, String)>;

    fn strip_in_words(&self) -> String {
        self.legend().into_iter().map(|(_, words)| words).collect::<Vec<_>>().join(", ")
    }
}

const BREAK_DAY_CLASS: &str = "lost break-day";
const DAY_CLASSES: [(DayKind, &str); 4] = [
    (DayKind::Clean, "clean"),
    (DayKind::Lost, "lost"),
    (DayKind::LeftOut, "left-out"),
    (DayKind::NoEvidence, "no-evidence"),
];

impl Strip for Summary {
    fn classes(&self) -> Vec<&'static str> {
        let class = |mark| DAY_CLASSES.into_iter().find(|(kind, _)| kind.mark() == mark).map(|(_, class)| class);
        let days = self.strip.chars().filter_map(class).zip(self.break_days());
        days.map(|(class, is_break_day)| if is_break_day { BREAK_DAY_CLASS } else { class }).collect()
    }

    fn legend(&self) -> Vec<(&'static str, String)> {
        let mut legend = Vec::new();
        for (kind, class) in DAY_CLASSES {
            let count = self.strip.matches(kind.mark()).count();
            if count > 0 {
                legend.push((class, format!("{}: {}", self.meaning_of(kind).capitalised(), counted(count, "day"))));
            }
        }
        if !self.breaks.is_empty() {
            legend.push((BREAK_DAY_CLASS, "The day of a break".into()));
        }
        legend
    }
}
