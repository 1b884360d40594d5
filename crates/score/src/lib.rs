//! Evidence and a date in, a score out. No clock and no I/O, so anyone can recompute a published score.

mod breaks;
mod changes;
mod days;
mod evidence;
mod history;
pub mod schema;
mod score;
mod steady;
mod summary;
mod upgrade;

pub use changes::{Change, Doubt, changes};
pub use days::{CUT_CREDIT, Day, DayKind, WINDOW_DAYS, day_of, window_start};
pub use evidence::{Evidence, Kind, Observation};
pub use history::{Point, history};
pub use score::{FAILED_VISITS, FORMULA, Release, Score, Status, lowest, score};
pub use steady::{CONFIRMING_CAPTURES, MIN_CAPTURES, unsteady_tools};
pub use summary::{BreakSummary, Summary};
pub use upgrade::{Candidate, Fit, Upgrade, compare, upgrade, upgrade_counting};
