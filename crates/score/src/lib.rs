//! Evidence and a date in, a score out. No clock and no I/O, so anyone can recompute a published score.

mod breaks;
mod changes;
mod days;
mod evidence;
mod score;
mod steady;

pub use changes::{Change, Doubt, changes};
pub use days::{Day, DayKind, WINDOW_DAYS, day_of, window_start};
pub use evidence::{Evidence, Kind, Observation};
pub use score::{FORMULA, Release, Score, Status, lowest, score};
pub use steady::{MIN_CAPTURES, unsteady_tools};
