//! What a user typed in, a stored score out. The command line and the service's jobs run the same steps.

mod backfill;
mod clock;
mod confirmation;
mod error;
mod forget;
pub mod hold;
mod image;
mod observe;
mod progress;
pub mod reports;
mod rescore;
pub mod resolve;
mod scanner;
mod tags;
mod user_scan;
mod visibility;
mod visit;

pub use backfill::{Backfill, Reach, is_refresh_due};
pub use clock::Clock;
pub use error::ScanError;
pub use forget::{Forgotten, forget};
pub use image::ImageScan;
pub use observe::Captured;
pub use progress::{Progress, ProgressDisplay, ProgressLine};
pub use rescore::{Rescored, on_own_thread, rescore, retry, score_again, score_again_within, score_with_page};
pub use scanner::Scanner;
pub use user_scan::{ScanDates, Turns, UserScan};
pub use visibility::{OwnSettings, may_publish};
pub use visit::{is_unchanged, shows_a_break, time_of_visit};
