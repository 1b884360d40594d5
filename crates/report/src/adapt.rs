//! What `adapt` proposes, and why it refuses the rest.

use std::fmt::{self, Formatter};

use driftless_contract::text::{counted, printable_lines, safe_excerpt};
use driftless_diff::adapter::{Adapter, Refusal};
use driftless_diff::{Finding, Severity};
use serde::Serialize;
use serde_json::{Value, json};

use crate::check::{CheckReport, ServerReport};
use crate::style::{BOLD, severity_style};
use crate::{Detail, call_text};

const MAX_REASONS: usize = 3;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[default]
    Proposed,
    /// It is in the settings already.
    Written,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct AdaptedTool {
    pub tool: String,
    pub breaks: Vec<Finding>,
    /// None when nothing suggests one.
    pub adapter: Option<Adapter>,
    pub origin: Origin,
    pub refusal: Option<Refusal>,
    /// Why a rewritten call may do or return something else.
    pub cautions: Vec<Finding>,
}

#[derive(Default)]
pub struct AdaptReport {
    pub server: ServerReport,
    pub tools: Vec<AdaptedTool>,
    /// The server's adapters with the proposals, as the settings spell them.
    pub settings: String,
    /// Whether those are written and approved.
    pub is_approved: bool,
}

impl AdaptedTool {
    pub fn fits(&self) -> bool {
        self.adapter.is_some() && self.refusal.is_none()
    }

    fn write(&self, out: &mut Formatter) -> fmt::Result {
        let (severity, state) = match (self.fits(), &self.refusal) {
            (true, _) => (Severity::Info, "verified"),
            (false, Some(_)) => (Severity::Breaking, "refused"),
            (false, None) => (Severity::Breaking, "no rule"),
        };
        let style = severity_style(severity);
        let target = self.adapter.as_ref().and_then(|adapter| adapter.to.as_deref());
        let target = target.map(|name| format!(" → {}", shown(name))).unwrap_or_default();
        writeln!(out, "{style}{state:<8}{style:#}  {BOLD}{}{BOLD:#}{target}", shown(&self.tool))?;
        let mut lines = Vec::from_iter(self.breaks.iter().take(MAX_REASONS).map(|finding| shown(&finding.message)));
        if let Some(Refusal { why, call, rewritten }) = &self.refusal {
            let whose = if self.origin == Origin::Written { "Your adapter" } else { "The likeliest adapter" };
            lines.push(format!("{whose} does not fit: {}", shown(why)));
            lines.extend(call.iter().map(|call| format!("  the lock allows  {}", call_text(call))));
            lines.extend(rewritten.iter().map(|call| format!("  which becomes    {}", call_text(call))));
        }
        lines.extend(self.cautions.iter().map(|caution| format!("Take care: {}", shown(&caution.message))));
        lines.iter().try_for_each(|line| writeln!(out, "          {line}"))
    }
}

fn shown(text: &str) -> String {
    safe_excerpt(text, 400)
}

impl AdaptReport {
    /// The new adapters that fit.
    pub fn proposals(&self) -> impl Iterator<Item = &Adapter> {
        let new = self.tools.iter().filter(|tool| tool.fits() && tool.origin == Origin::Proposed);
        new.filter_map(|tool| tool.adapter.as_ref())
    }

    pub fn awaits_approval(&self) -> bool {
        !self.is_approved && self.tools.iter().any(AdaptedTool::fits)
    }

    /// Breaking while a broken tool has no adapter that fits.
    pub fn severity(&self) -> Severity {
        let is_unmended = |tool: &AdaptedTool| !tool.fits() && !tool.breaks.is_empty();
        match self.server.tools {
            None => Severity::Unknown,
            Some(_) if self.tools.iter().any(is_unmended) => Severity::Breaking,
            Some(_) => Severity::Info,
        }
    }

    pub fn json(&self) -> Value {
        let tool = |tool: &AdaptedTool| {
            let mut json = json!(tool);
            json["verified"] = json!(tool.fits());
            json
        };
        let tools = Vec::from_iter(self.tools.iter().map(tool));
        let problems = crate::check::problems_json(&self.server.problems);
        let name = &self.server.name;
        json!({"server": name, "tools": tools, "settings": self.settings, "approved": self.is_approved, "problems": problems})
    }

    pub fn text(&self) -> String {
        if self.server.tools.is_none() {
            return CheckReport::from(self.server.clone()).text(Detail::All);
        }
        if self.tools.is_empty() {
            return format!(
                "No locked tool of {} is broken, so there is nothing to adapt.\n",
                shown(&self.server.name)
            );
        }
        let fitting = self.tools.iter().filter(|tool| tool.fits()).count();
        fmt::from_fn(|out| {
            self.tools.iter().try_for_each(|tool| tool.write(out))?;
            if fitting > 0 {
                writeln!(out, "\n{}", printable_lines(self.settings.trim()))?;
            }
            writeln!(
                out,
                "\n{BOLD}{}, {fitting} with a verified adapter.{BOLD:#}",
                counted(self.tools.len(), "changed tool")
            )?;
            if fitting > 0 {
                writeln!(out, "A schema that fits does not prove the same meaning: read each rule.")?;
            }
            Ok(())
        })
        .to_string()
    }
}
