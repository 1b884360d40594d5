//! A score, for a terminal.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

use anstyle::AnsiColor;
use driftless_contract::text::{counted, safe_excerpt};
use driftless_contract::{Drift, ReplayResult};
use driftless_diff::{Finding, Impact, SurfaceFinding};
use driftless_score::{
    Change, DayKind, Kind, Score, Span, Status, SurfaceChange, Survival, day_of, window_start, worst_impact_on_tools,
};

use crate::diff::{findings_text, overview_text};
use crate::style::{BOLD, DIM, deprecation_text};
use crate::{Detail, failure_text};

const MAX_TEXT_CHARS: usize = 300;
const BREAK_MARK: char = '▲';

pub fn score_text(score: &Score, detail: Detail) -> String {
    fmt::from_fn(|out| {
        headline(out, score)?;
        score.front_only.iter().try_for_each(|front| writeln!(out, "The score {}", shown(&front.in_words())))?;
        score.deprecation.iter().try_for_each(|notice| writeln!(out, "{}", deprecation_text(notice)))?;
        for removal in &score.announced_removals {
            writeln!(out, "{}: {}.", shown(&removal.tool), shown(&removal.in_words()))?;
        }
        track_record(out, score)?;
        day_marks(out, score)?;
        score.changes.iter().rev().try_for_each(|change| one_change(out, change, detail))?;
        surface_changes(out, score, detail)?;
        earlier_breaks(out, score, detail)?;
        unusable(out, score, detail)?;
        doubts(out, score, detail)?;
        score.drift.iter().try_for_each(|found| drift(out, found, detail))?;
        outlook(out, score)
    })
    .to_string()
}

fn shown(text: &str) -> String {
    safe_excerpt(text, MAX_TEXT_CHARS)
}

fn headline(out: &mut Formatter, score: &Score) -> fmt::Result {
    let colour = match score.status {
        Status::Stable => AnsiColor::Green,
        Status::Building => AnsiColor::Cyan,
        Status::Unstable if score.worst_impact == Some(Impact::Edge) => AnsiColor::Yellow,
        Status::Unstable => AnsiColor::Red,
        Status::Inconclusive => AnsiColor::Yellow,
    };
    let style = colour.on_default().bold();
    let status = score.status.to_string().to_uppercase();
    let version = score.version.as_deref().map(|version| format!(" {}", shown(version))).unwrap_or_default();
    let number = score.score.map(|number| format!(" {number}/100")).unwrap_or_default();
    writeln!(out, "{BOLD}{}{BOLD:#}{version}", shown(&score.target))?;
    let impact = score.impact_in_words().map(|words| format!(" {words}")).unwrap_or_default();
    writeln!(out, "{style}{status}{number}{style:#}  {}{impact}", shown(&score.verdict()))
}

fn track_record(out: &mut Formatter, score: &Score) -> fmt::Result {
    let Some(year) = &score.year else { return Ok(()) };
    // The first line has said all that there is to say of so short a history.
    if year.since >= window_start(score.as_of) {
        return Ok(());
    }
    writeln!(out, "\n{}", year.in_words())?;
    for Survival { days, version, tools, surviving } in &score.track_record {
        let version = shown(version);
        writeln!(
            out,
            "  {days:>3} days ago  {surviving} of {tools} tools still take their ordinary calls  {DIM}{version}{DIM:#}"
        )?;
    }
    if let Some(last) = score.track_record_ends_at() {
        writeln!(out, "  That holds up to {}. What came later gave no usable tool list.", shown(last))?;
    }
    Ok(())
}

/// Newest first.
fn surface_changes(out: &mut Formatter, score: &Score, detail: Detail) -> fmt::Result {
    if !score.surface_changes.is_empty() {
        writeln!(out, "\n{BOLD}Beyond tools{BOLD:#} {DIM}(not scored){DIM:#}")?;
    }
    for SurfaceChange { at, from, to, findings } in score.surface_changes.iter().rev().take(detail.limit()) {
        let findings: Vec<Finding> = findings.iter().map(SurfaceFinding::as_finding).collect();
        writeln!(out, "  {} → {}  {}", shown(from), shown(to), day_of(*at))?;
        write!(out, "{}", findings_text(&findings, 4, detail))?;
    }
    match score.surface_changes.len().saturating_sub(detail.limit()) {
        0 => Ok(()),
        more => writeln!(out, "  and {more} more (--all lists them)"),
    }
}

/// One line for each, newest first. They are not scored.
fn earlier_breaks(out: &mut Formatter, score: &Score, detail: Detail) -> fmt::Result {
    let hit = |findings: &[Finding]| {
        let tools: BTreeSet<&str> = findings.iter().map(|finding| &*finding.tool).collect();
        format!("{} broke: {}", counted(tools.len(), "tool"), worst_impact_on_tools(findings).unwrap_or_default())
    };
    let mut lines = Vec::new();
    for Change { at, from, to, findings, .. } in &score.earlier_changes {
        lines.push((*at, format!("{} → {}  {}  {}", shown(from), shown(to), day_of(*at), hit(findings))));
    }
    for Span { from, to, to_at, findings, .. } in &score.spans {
        lines.push((*to_at, format!("somewhere after {}, by {}  {}", shown(from), shown(to), hit(findings))));
    }
    lines.sort_by_key(|(at, _)| Reverse(*at));
    if !lines.is_empty() {
        writeln!(
            out,
            "\n{BOLD}Earlier breaks{BOLD:#} {DIM}(not scored; `scan --since DATE` shows each in full){DIM:#}"
        )?;
    }
    lines.iter().take(detail.limit()).try_for_each(|(_, line)| writeln!(out, "  {line}"))?;
    match lines.len().saturating_sub(detail.limit()) {
        0 => Ok(()),
        more => writeln!(out, "  and {more} more (--all lists them)"),
    }
}

fn day_marks(out: &mut Formatter, score: &Score) -> fmt::Result {
    let Some(first) = score.days.first() else { return Ok(()) };
    write!(out, "\n  {DIM}{}{DIM:#} ", first.date)?;
    for day in &score.days {
        let style = match day.kind {
            DayKind::Clean => AnsiColor::Green.on_default(),
            DayKind::Lost => AnsiColor::Red.on_default(),
            DayKind::LeftOut => AnsiColor::Yellow.on_default(),
            DayKind::NoEvidence => DIM,
        };
        write!(out, "{style}{}{style:#}", day.kind.mark())?;
    }
    let kinds = [DayKind::Clean, DayKind::Lost, DayKind::LeftOut, DayKind::NoEvidence].into_iter();
    let present = kinds.filter(|kind| score.days.iter().any(|day| day.kind == *kind));
    let summary = score.summary();
    let mut legend: Vec<String> = present.map(|kind| format!("{} {}", kind.mark(), summary.meaning_of(kind))).collect();
    writeln!(out, " {DIM}{}{DIM:#}", score.as_of)?;
    let pointers: String = summary.break_days().iter().map(|broke| if *broke { BREAK_MARK } else { ' ' }).collect();
    if pointers.contains(BREAK_MARK) {
        writeln!(out, "{:13}{}", "", pointers.trim_end())?;
        legend.push(format!("{BREAK_MARK} the day of a break"));
    }
    writeln!(out, "{:13}{DIM}{}{DIM:#}", "", legend.join("   "))
}

fn one_change(out: &mut Formatter, change: &Change, detail: Detail) -> fmt::Result {
    let (from, to) = (shown(&change.from), shown(&change.to));
    let label = change.notice.label.map_or("", |label| label.as_str());
    writeln!(out, "\n{BOLD}{from} → {to}{BOLD:#}  {}  {label}: {}", day_of(change.at), shown(&change.notice.reason))?;
    change.advance_notice.iter().try_for_each(|notice| writeln!(out, "  It was {}.", notice.in_words()))?;
    write!(out, "{}{}", overview_text(&change.findings, 2), findings_text(&change.findings, 2, detail))?;
    let results = [ReplayResult::Confirmed, ReplayResult::Tolerated, ReplayResult::Unclear].into_iter();
    let tally = results.map(|result| (change.replays.iter().filter(|replay| replay.result == result).count(), result));
    let tally: Vec<String> =
        tally.filter(|(count, _)| *count > 0).map(|(count, result)| format!("{count} {result}")).collect();
    if !tally.is_empty() {
        let calls = change.findings.iter().filter(|finding| finding.witness.is_some()).count();
        let replayed = change.replays.len();
        let share = if replayed < calls { format!(" ({replayed} of {calls} calls)") } else { String::new() };
        writeln!(out, "  Replayed in the sandbox{share}: {}.", tally.join(", "))?;
    }
    if let Some(unclear) = change.replays.iter().find(|replay| replay.result == ReplayResult::Unclear) {
        writeln!(out, "  {DIM}An answer that settles nothing: {}{DIM:#}", safe_excerpt(&unclear.new_answer, 100))?;
    }
    let restored = match (&change.restored_in, change.restored_tools.len()) {
        (Some(version), _) => format!("Restored in {}.", shown(version)),
        (None, 0) => "Not restored since.".to_owned(),
        (None, _) => format!("Restored since: only {}.", detail.listed(&change.restored_tools, MAX_TEXT_CHARS)),
    };
    writeln!(out, "  Last before the break: {from}. {restored}")
}

/// The newest failure in full, and the others that left days out by name.
fn unusable(out: &mut Formatter, score: &Score, detail: Detail) -> fmt::Result {
    let Some((newest, earlier)) = score.releases.split_last() else { return Ok(()) };
    if let Some(failure) = &newest.failure {
        write!(out, "\n{BOLD}{} gave no tool list{BOLD:#}\n{}", shown(&newest.label), failure_text(failure, 2))?;
        if score.kind == Kind::Package {
            writeln!(out, "  {DIM}`scan --refresh` tries it again.{DIM:#}")?;
        }
    }
    let opens = score.days.first().map(|day| day.date);
    let failed = earlier.iter().filter(|release| !release.usable && Some(day_of(release.at)) >= opens);
    let failed: Vec<String> = failed.map(|release| format!("{} ({})", release.label, release.outcome)).collect();
    if !failed.is_empty() {
        writeln!(out, "\nNot judged: {}.", detail.listed(&failed, MAX_TEXT_CHARS))?;
    }
    if !newest.notes.is_empty() {
        writeln!(out)?;
    }
    newest.notes.iter().try_for_each(|note| writeln!(out, "{DIM}{}: {}{DIM:#}", shown(&newest.label), shown(note)))
}

fn doubts(out: &mut Formatter, score: &Score, detail: Detail) -> fmt::Result {
    if !score.doubts.is_empty() {
        writeln!(out, "\n{BOLD}Could not tell{BOLD:#} {DIM}(not scored){DIM:#}")?;
    }
    for doubt in score.doubts.iter().take(detail.limit()) {
        writeln!(out, "  {}  {DIM}{}{DIM:#}", shown(&doubt.tool), shown(&doubt.why))?;
    }
    match score.doubts.len().saturating_sub(detail.limit()) {
        0 => Ok(()),
        more => writeln!(out, "  and {} (--all lists them)", counted(more, "more tool")),
    }
}

fn drift(out: &mut Formatter, drift: &Drift, detail: Detail) -> fmt::Result {
    writeln!(out, "\n{BOLD}Dependency drift{BOLD:#} {DIM}(not scored){DIM:#}")?;
    match &drift.failure {
        Some(failure) => {
            write!(out, "  Installed today, {} fails:\n{}", shown(&drift.version), failure_text(failure, 4))?
        }
        None => writeln!(
            out,
            "  Installed today, {} differs in {}.",
            shown(&drift.version),
            detail.listed(&drift.changed_tools, MAX_TEXT_CHARS)
        )?,
    }
    match drift.moved.iter().map(ToString::to_string).collect::<Vec<_>>() {
        moved if moved.is_empty() => Ok(()),
        moved => writeln!(out, "  Moved since its release: {}.", detail.listed(&moved, MAX_TEXT_CHARS)),
    }
}

fn outlook(out: &mut Formatter, score: &Score) -> fmt::Result {
    let Some(date) = score.stable_on else { return Ok(()) };
    let condition = score.condition_of_stable_on();
    writeln!(out, "\nThe score is whole on {BOLD}{date}{BOLD:#}, {condition}.")
}
