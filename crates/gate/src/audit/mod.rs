//! Probes how a server's tools really behave.

mod effects;
mod plan;
mod probes;

use std::sync::LazyLock;
use std::time::Duration;

use driftless_contract::text::counted;
use driftless_mcp::Fault;
use driftless_report::check::{Level, Problem, ServerReport};
use regex::Regex;

use plan::Repetition;
pub use plan::{Plan, PlanError, Wishes};
pub use probes::{Probe, Purpose};

use crate::reply::{Reply, call, excerpt};
use crate::{Gate, Live, Way};

/// A server that has left this many calls unanswered gets no more.
const MAX_SILENCES: usize = 5;

/// How a refusal is worded. It is asked only of the answer to a bad call.
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)\b(error|invalid|not (a )?valid|required|missing|must|expected|too long|exceeds|failed|cannot)\b")
        .expect("a valid pattern")
});

struct Audit<'a, 'e> {
    gate: &'a Gate<'e>,
    way: Way<'e>,
    live: Option<Live<'e>>,
    report: &'a mut ServerReport,
    patience: Duration,
    made: usize,
    silences: usize,
    has_had_a_result: bool,
}

impl<'e> Gate<'e> {
    /// Waits for late tools, so that the plan has them all.
    pub async fn plan_audit(
        &self,
        live: &mut Live<'e>,
        wishes: &Wishes,
        report: &mut ServerReport,
    ) -> Result<Plan, PlanError> {
        live.settle(self.engine.settings.settle).await;
        live.describe(report);
        let plan = Plan::new(&live.contract, wishes, live.way.server.is_sandboxed())?;
        report.problems.extend(plan.notes.clone());
        Ok(plan)
    }

    pub async fn audit(&self, live: Live<'e>, plan: &Plan, patience: Duration, report: &mut ServerReport) {
        let contract = live.contract.clone();
        let mut audit = Audit {
            gate: self,
            way: live.way.clone(),
            live: Some(live),
            report,
            patience,
            made: 0,
            silences: 0,
            has_had_a_result: false,
        };
        for repetition in &plan.repetitions {
            audit.repeat(repetition).await;
        }
        for probes in plan.probes.chunk_by(|one, other| one.tool == other.tool) {
            audit.probe(probes, contract.tools().find(|tool| tool.name() == probes[0].tool)).await;
        }
        if let Some(live) = audit.live.take() {
            live.close().await;
        }
        if audit.silences >= MAX_SILENCES {
            let message = format!("it left {MAX_SILENCES} calls unanswered, so the audit stopped");
            audit.report.problems.push(Problem::new(Level::Unknown, "unfinished", message));
        } else if audit.made > 0 && !audit.has_had_a_result {
            let message = "no call gave a result, so little was tested; --call gives a tool a real one";
            audit.report.problems.push(Problem::new(Level::Unknown, "no-result", message));
        }
        audit.report.action = counted(audit.made, "call");
    }
}

impl Audit<'_, '_> {
    /// None when the server is of no more use.
    async fn send(&mut self, probe: &Probe) -> Option<Reply> {
        if self.live.is_none() && self.silences < MAX_SILENCES {
            self.live = self.gate.connect(self.way.clone(), self.report).await;
            self.silences = if self.live.is_some() { self.silences } else { MAX_SILENCES };
        }
        let reply =
            call(&mut self.live.as_mut()?.connection.session, &probe.tool, &probe.arguments, self.patience).await;
        self.made += 1;
        self.has_had_a_result |= matches!(reply, Reply::Result(_));
        if let Reply::Lost(fault) = &reply {
            self.live = None;
            self.silences += usize::from(matches!(fault, Fault::TimedOut));
        }
        Some(reply)
    }

    /// One example of each fault of each tool is enough.
    fn note(&mut self, level: Level, rule: &'static str, probe: &Probe, message: &str) {
        let call = excerpt(&probe.shown(), &self.way.server.secrets);
        let problem = Problem::new(level, rule, format!("{call}: {message}")).of_tool(&probe.tool);
        if !self.report.problems.iter().any(|known| (known.rule, &known.tool) == (rule, &problem.tool)) {
            self.report.problems.push(problem);
        }
    }

    async fn repeat(&mut self, repetition: &Repetition) {
        let mut sizes = Vec::new();
        for probe in repetition.calls() {
            match (self.send(probe).await, probe.purpose) {
                (Some(Reply::Result(answer)), Purpose::PairedRead) => sizes.push(Some(effects::size(&answer.value))),
                (Some(Reply::Refusal(_)), Purpose::PairedRead) => sizes.push(None),
                (Some(Reply::Result(_)), _) => {}
                _ => {
                    return self.note(
                        Level::Note,
                        "not-probed",
                        probe,
                        "it did not succeed, so idempotence was not tested",
                    );
                }
            }
        }
        for (at, read) in repetition.reads.iter().enumerate() {
            // A read of what is not yet written may fail, which is as good as empty.
            let rounds = [0, 1, 2, 3].map(|round| sizes[round * repetition.reads.len() + at]);
            if rounds[2].and(rounds[3]).is_some() && effects::shows_two_effects(rounds.map(Option::unwrap_or_default)) {
                let message = format!(
                    "it claims to be idempotent, but `{}` shows an effect of each of two equal calls",
                    read.tool
                );
                self.note(Level::Failure, "not-idempotent", &repetition.write, &message);
            }
        }
    }

    async fn probe(&mut self, probes: &[Probe], tool: Option<driftless_contract::Tool<'_>>) {
        let secrets = self.way.server.secrets.clone();
        let (mut refused_minimal, mut good_text) = (None, None);
        for probe in probes {
            let mut reply = self.send(probe).await;
            // The sandbox ends a process that has run for long, whichever call is in flight.
            if matches!(reply, Some(Reply::Lost(Fault::Closed))) && self.way.server.is_sandboxed() {
                reply = self.send(probe).await;
            }
            match reply {
                None => return,
                Some(Reply::Lost(Fault::TimedOut)) => {
                    // A tool may be waiting for a network that the sandbox does not have.
                    return self.note(
                        Level::Unknown,
                        "no-answer",
                        probe,
                        "no answer in time; --call-timeout gives it longer",
                    );
                }
                Some(Reply::Lost(Fault::Closed)) if self.way.url.is_none() => {
                    self.note(Level::Failure, "crashed", probe, "the server exited");
                }
                Some(Reply::Lost(fault)) => {
                    self.note(Level::Unknown, "no-answer", probe, &excerpt(&fault.to_string(), &secrets))
                }
                Some(Reply::Refusal(text)) if probe.purpose == Purpose::Minimal => {
                    refused_minimal = Some((probe, text))
                }
                Some(Reply::Refusal(_)) => {}
                Some(Reply::Result(answer)) if probe.is_valid => {
                    for (rule, message) in answer.faults(tool, &secrets) {
                        self.note(Level::Failure, rule, probe, &message);
                    }
                    if let Some((minimal, text)) =
                        refused_minimal.take_if(|_| probe.purpose == Purpose::Good && !answer.is_dressed_error())
                    {
                        let message = format!(
                            "it fails without its optional parameters, and works with them: {}",
                            excerpt(&text, &secrets)
                        );
                        self.note(Level::Warning, "optional-is-required", minimal, &message);
                    }
                    good_text.get_or_insert(answer.text);
                }
                Some(Reply::Result(answer)) => {
                    let complains = |text: &str| text.len() < 500 && COMPLAINT.is_match(text);
                    let is_refusal = answer.is_dressed_error()
                        || (complains(&answer.text) && !good_text.as_deref().is_some_and(complains));
                    let (rule, what) = match is_refusal {
                        true => ("error-as-success", "an error came without `isError`"),
                        false => ("bad-input-accepted", "its own schema forbids this call, and it answered"),
                    };
                    self.note(Level::Failure, rule, probe, &format!("{what}: {}", excerpt(&answer.text, &secrets)));
                }
            }
        }
        if let Some((probe, text)) = refused_minimal {
            let message = format!(
                "a valid call was refused, so its results were not judged; --call gives a better one: {}",
                excerpt(&text, &secrets)
            );
            self.note(Level::Note, "no-good-call", probe, &message);
        }
    }
}
