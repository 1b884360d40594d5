//! Shows long work: as a bar on a terminal, and as plain lines anywhere else.

use std::time::Duration;

use driftless_contract::text::{counted, printable};
use driftless_scan::{Progress, ProgressDisplay, ProgressLine};
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{BARS, say};

pub struct StderrProgress;

impl ProgressDisplay for StderrProgress {
    fn start(&self, subject: &str, activity: &str) -> Box<dyn ProgressLine> {
        let subject = printable(subject);
        let line = Line { bar: BARS.add(ProgressBar::new(0)).with_prefix(subject.clone()), subject };
        line.set_template("{spinner:.cyan} {prefix} {wide_msg:.dim}");
        line.bar.enable_steady_tick(Duration::from_millis(100));
        line.bar.set_message(activity.to_owned());
        Box::new(line)
    }
}

/// The bar is cleared when this is dropped.
struct Line {
    bar: ProgressBar,
    subject: String,
}

impl Line {
    fn set_template(&self, template: &str) {
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.bar.set_style(style.progress_chars("━╸─"));
        }
    }
}

impl ProgressLine for Line {
    fn show(&self, progress: Progress) {
        let message = match progress {
            Progress::Planned(count) => {
                self.set_template("{spinner:.cyan} {prefix} {bar:20.cyan} {pos}/{len} {wide_msg:.dim}");
                self.bar.inc_length(count as u64);
                format!("making {}", counted(count, "observation"))
            }
            Progress::Observed(observation) => {
                self.bar.inc(1);
                let tools = observation.captures.first().map(|capture| counted(capture.tools().count(), "tool"));
                format!("{}: {}", observation.label(), tools.as_deref().unwrap_or(observation.outcome()))
            }
            Progress::Confirming { from, to } => format!("confirming a possible break from {from} to {to}"),
            // It stays on the screen, since the rest can take as long again.
            Progress::Scored(score) => {
                let impact = score.impact_in_brief().map(|impact| format!("; {impact}")).unwrap_or_default();
                let line = format!("{}: {} for the last 30 days{impact}", self.subject, score.headline());
                return say(&line);
            }
            Progress::CheckingDrift => "installing the latest release with today's dependencies".into(),
        };
        match self.bar.is_hidden() {
            true => say(&format!("{}: {}", self.subject, printable(&message))),
            false => self.bar.set_message(printable(&message)),
        }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        BARS.remove(&self.bar);
    }
}
