//! Findings and scores as text, Markdown, SARIF and prompts. All that a server sent stays text.

pub mod check;
pub mod diff;
mod failure;
mod outdated;
mod prompt;
pub mod rules;
mod score;
pub mod style;

pub use failure::failure_text;
pub use outdated::Outdated;
pub use prompt::fix_prompt;
pub use score::score_text;
