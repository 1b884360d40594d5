//! Gets the approvals that a command needs: from its options, or by asking.

use driftless_clients::Entry;

use crate::{ApprovalRequest, Gate, GateError, Locked};

/// Whoever can be asked.
pub trait Approver {
    /// False when there is nobody to ask.
    fn approves(&self, request: &ApprovalRequest) -> impl Future<Output = bool>;
}

/// Returns whether it is approved now.
async fn decide(request: &ApprovalRequest, is_given: bool, approver: &impl Approver) -> Result<bool, GateError> {
    let is_approved = is_given || approver.approves(request).await;
    if is_approved {
        request.approve()?;
    }
    Ok(is_approved)
}

impl Gate<'_> {
    /// To name a personal server as one to work on is to approve it.
    pub(crate) async fn seek_approval(
        &self,
        entries: &[&Entry],
        named: &[String],
        approver: &impl Approver,
    ) -> Result<(), GateError> {
        let mut waiting = Vec::new();
        for entry in entries.iter().filter(|entry| entry.disabled_by.is_none()) {
            if let Some(request) = ApprovalRequest::for_entry(&self.places, entry) {
                waiting.push((*entry, request));
            }
        }
        for name in self.options.approved_entries() {
            refuse_if_ambiguous(name, waiting.iter().map(|(entry, _)| *entry))?;
        }
        for (entry, request) in &waiting {
            let is_in_the_options = self.options.approved_entries().any(|name| entry.is_named_by(name));
            let is_named = entry.is_personal() && named.iter().any(|name| entry.is_named_by(name));
            decide(request, is_in_the_options || is_named, approver).await?;
        }
        Ok(())
    }

    pub(crate) async fn seek_approval_of_settings(&mut self, approver: &impl Approver) -> Result<(), GateError> {
        if !self.settings.is_trusted
            && let Some(request) = self.settings.approval_request(&self.places)
        {
            let is_given = self.options.approved.contains(&request.name);
            self.settings.is_trusted = decide(&request, is_given, approver).await?;
        }
        Ok(())
    }

    /// For the entries of these servers.
    pub async fn seek_approval_to_run(
        &self,
        chosen: &[&Locked],
        named: &[String],
        approver: &impl Approver,
    ) -> Result<(), GateError> {
        let entries: Vec<&Entry> = chosen.iter().filter_map(|locked| self.entry_in_force(locked).ok()).collect();
        self.seek_approval(&entries, named, approver).await
    }

    /// For all that a check of these servers would run.
    pub async fn seek_approval_to_check(
        &mut self,
        chosen: &[&Locked],
        named: &[String],
        approver: &impl Approver,
    ) -> Result<(), GateError> {
        self.seek_approval_to_run(chosen, named, approver).await?;
        for locked in chosen {
            if let Some(request) = self.unapproved_adapters(&locked.name) {
                decide(&request, self.options.approved.contains(&request.name), approver).await?;
            }
        }
        self.seek_approval_of_settings(approver).await
    }
}

/// One `--approve` must not cover two different entries, of which the user may have read only one.
fn refuse_if_ambiguous<'a>(name: &str, waiting: impl Iterator<Item = &'a Entry>) -> Result<(), GateError> {
    let mut meant = waiting.filter(|entry| entry.is_named_by(name));
    let Some(one) = meant.next() else { return Ok(()) };
    let Some(other) = meant.find(|other| !other.has_same_definition(one)) else { return Ok(()) };
    let advice = format!("say which you have read, as in --approve {}:{name}", one.client.id());
    Err(GateError::Input(format!("{} and {} both have a `{name}`; {advice}", one.place, other.place)))
}
