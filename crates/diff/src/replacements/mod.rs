//! Says which call does the job of a tool that is gone. Like a rename, this changes a finding's wording and no more.

mod host;
mod jobs;
mod names;
mod parameters;

use driftless_contract::Tool;
use serde_json::Value;

use self::host::Host;
use self::jobs::{Job, Jobs};
use crate::wording::{literal, quoted};
use crate::{Finding, Witness};

/// The tools that may have taken over a removed tool's work.
pub struct Successors<'a> {
    hosts: foldhash::HashMap<&'a str, Host<'a>>,
    jobs: Jobs<'a>,
}

impl<'a> Successors<'a> {
    pub fn new(added: &[Tool<'a>], kept: &[(Tool<'a>, Tool<'a>)]) -> Self {
        let added = added.iter().map(|new| (None, *new));
        let changed = kept.iter().filter(|(old, new)| old.input_schema() != new.input_schema());
        let mut successors = Self { hosts: Default::default(), jobs: Jobs::default() };
        for (before, tool) in added.chain(changed.map(|(old, new)| (Some(*old), *new))) {
            if let Some(host) = Host::new(tool) {
                successors.jobs.add(&host, before);
                successors.hosts.insert(tool.name(), host);
            }
        }
        successors
    }

    /// Adds the replacement to the finding that `old` is gone, if there is one.
    pub fn explain(&self, old: Tool, mut finding: Finding) -> Finding {
        let Some(witness) = &finding.witness else { return finding };
        match (self.jobs.done_by(old), finding.renamed_to.as_deref()) {
            // The two guesses disagree, so one is wrong.
            (Some(job), Some(new_name)) if job.host != new_name => {}
            (Some(job), _) => {
                if let Some(call) = self.merged_call(old, witness, job) {
                    finding.message = merge_message(&finding, job);
                    finding.selector = Some(job.selector.clone());
                    finding.replacement = Some(call);
                }
            }
            (None, Some(new_name)) => finding.replacement = self.renamed_call(old, witness, new_name),
            (None, None) => {}
        }
        finding
    }

    fn merged_call(&self, old: Tool, witness: &Witness, job: &Job) -> Option<Witness> {
        self.hosts.get(job.host)?.call_after_merge(old, &witness.arguments, &job.selector, &job.value)
    }

    fn renamed_call(&self, old: Tool, witness: &Witness, new_name: &str) -> Option<Witness> {
        self.hosts.get(new_name)?.call_after_rename(old, &witness.arguments)
    }
}

/// Whether the host means each parameter of a merged tool for this job, as far as its descriptions say.
pub fn has_parameters_for_the_job(old: Tool, host: Tool, selector: &str, job: &str) -> bool {
    let Some((before, after)) = parameters::parameters(old).zip(parameters::parameters(host)) else { return false };
    let Some(selector) = after.get(&crate::similarity::folded(selector)) else { return false };
    before.keys().filter_map(|name| after.get(name)).all(|parameter| !parameter.is_for_other_jobs(selector, job))
}

fn merge_message(finding: &Finding, job: &Job) -> String {
    let choice = quoted(&format!("{}: {}", job.selector, literal(&Value::from(job.value.as_str()))));
    match finding.renamed_to {
        Some(_) => format!("{}, with {choice}", finding.message),
        None => format!("{}; probably merged into {} with {choice}", finding.message, quoted(job.host)),
    }
}
