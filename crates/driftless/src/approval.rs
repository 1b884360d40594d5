//! Asks the user at a terminal whether an entry may run.

use std::io::IsTerminal;

use driftless_contract::text::printable;
use driftless_gate::{ApprovalRequest, Approver};

use crate::input::read_line;
use crate::output::say;

pub struct TerminalApprover;

impl Approver for TerminalApprover {
    async fn approves(&self, request: &ApprovalRequest) -> bool {
        if !has_a_user() {
            return false;
        }
        say(&format!("{} asks for this:\n{}", printable(&request.place), request.shown()));
        agrees(&format!("Let `{}` run and send as it says, with your variables?", printable(&request.name))).await
    }
}

fn has_a_user() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// False when there is nobody to ask.
pub async fn agrees(question: &str) -> bool {
    if !has_a_user() {
        return false;
    }
    say(&format!("{question} [y/N]"));
    let answer = read_line().await.unwrap_or_default();
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
