//! Findings and scores as text, Markdown, SARIF and prompts. All that a server sent stays text.

pub mod adapt;
mod call;
pub mod check;
mod detail;
pub mod diff;
mod failure;
mod outdated;
mod overview;
pub mod page;
mod prompt;
pub mod rules;
mod score;
pub mod style;
mod usage;

pub use call::call_text;
pub use detail::Detail;
pub use failure::failure_text;
pub use outdated::Outdated;
pub use overview::{impact_sentence, overview};
pub use prompt::{fix_prompt, fix_prompt_for_diff, maintainer_advice};
pub use score::score_text;
