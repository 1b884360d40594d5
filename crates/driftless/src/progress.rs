//! Shows long work: as a bar on a terminal, and as plain lines anywhere else.

use std::time::Duration;

use driftless_contract::text::{counted, printable};
use driftless_crawler::scan::Progress;
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::say;

/// The bar is cleared when this is dropped.
pub struct Meter {
    bar: ProgressBar,
    subject: String,
}

impl Meter {
    pub fn start(subject: &str, doing: &str) -> Self {
        let meter = Self { bar: ProgressBar::new(0).with_prefix(printable(subject)), subject: printable(subject) };
        meter.set_template("{spinner:.cyan} {prefix} {wide_msg:.dim}");
        meter.bar.enable_steady_tick(Duration::from_millis(100));
        meter.bar.set_message(doing.to_owned());
        meter
    }

    fn set_template(&self, template: &str) {
        if let Ok(style) = ProgressStyle::with_template(template) {
            self.bar.set_style(style.progress_chars("━╸─"));
        }
    }

    pub fn show(&self, progress: Progress) {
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
            Progress::Confirming { from, to } => format!("confirming a break from {from} to {to}"),
            Progress::CheckingDrift => "installing the latest release with today's dependencies".into(),
        };
        match self.bar.is_hidden() {
            true => say(&format!("{}: {}", self.subject, printable(&message))),
            false => self.bar.set_message(printable(&message)),
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
