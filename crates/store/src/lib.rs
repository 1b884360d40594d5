//! Captures and scores, in SQLite or Postgres. Each query is written once, in the SQL that both accept.

mod blocks;
mod claims;
mod copy;
mod corrections;
mod directory;
mod error;
mod feed;
mod listings;
mod open;
mod outbox;
mod public;
mod publish;
mod records;
mod schedule;
mod scores;
mod search;
mod status;
mod subjects;
mod watch;

use jiff::Timestamp;

pub use claims::{Claim, Ending, Lease, Work};
pub use corrections::{PublicEvidence, VoidError, Voiding};
pub use directory::{ListingFilter, ListingRow, Member};
pub use error::StoreError;
pub use feed::{EntryKind, FeedEntry};
pub use listings::ListingVersion;
pub use open::{Location, Store, Writer};
pub use outbox::Letter;
pub use public::{Brief, ScoreText};
pub use records::{Details, Record, Standing};
pub use schedule::{Job, Priority, ScanState};
pub use search::{Found, Search, Sort};
pub use status::{Backlog, ServiceStatus};
pub use subjects::Subject;
pub use watch::{Hour, ToolChange, WatchedCheck};

type Result<T> = std::result::Result<T, StoreError>;

fn timestamp(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}
