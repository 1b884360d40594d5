//! A diff's findings, for people and for CI.

mod text;

pub use text::findings_text;
