//! Evidence and a date in, a score out. No clock and no I/O, so anyone can recompute a published score.
//!
//! The formula reads in this order:
//!
//! 1. `steady`: which tools of an observation can be relied on.
//! 2. `evidence::pairing`: which captures of two observations are comparable.
//! 3. `timeline`: when each of those tools broke.
//! 4. `days`: the credit of each day in the window. The score is their mean.
//! 5. `status`: whether there is enough evidence to show that number.
//!
//! `track_record` and `year` look further back, and are shown beside the score.

mod advance_notice;
mod calendar;
mod changes;
mod days;
mod doubts;
mod evidence;
mod history;
mod reported;
pub mod schema;
mod score;
mod status;
mod steady;
mod summary;
mod surface_changes;
mod timeline;
mod track_record;
mod upgrade;
mod year;

pub use advance_notice::AdvanceNotice;
pub use calendar::{WINDOW_DAYS, day_of, is_by_start_of, start_of, window_start};
pub use changes::{Change, changes, suspected_changes};
pub use days::{Day, DayKind, REDUCED_CREDIT};
pub use doubts::Doubt;
pub use evidence::capture_sets::CaptureSet;
pub use evidence::pairing::{Confirmation, ConfirmationOutcome};
pub use evidence::{Evidence, Gap, Kind, Observation, TOO_HEAVY};
pub use history::{CHART_DAYS, Point, history};
pub use reported::REPORT_LAPSE_DAYS;
pub use score::{FORMULA, Release, Score, score, worst_impact_on_tools};
pub use status::{MAX_FAILED_VISITS, Status, worst};
pub use steady::{CONFIRMING_CAPTURES, MIN_CAPTURES, unsteady_tools};
pub use summary::{BreakSummary, ListingLabel, Summary};
pub use surface_changes::{SurfaceChange, compare_surface};
pub use track_record::{Survival, TRACK_RECORD_AGES, days_before};
pub use upgrade::{Candidate, Fit, Upgrade, compare, doubted, upgrade, upgrade_with_filter};
pub use year::{Span, YEAR_DAYS, Year};
