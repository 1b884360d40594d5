//! Captures and scores, in SQLite or Postgres. Each query is written once, in the SQL that both accept.

mod error;
mod open;
mod records;
mod scores;
mod subjects;

use jiff::Timestamp;

pub use error::StoreError;
pub use open::{Location, Store, Writer};
pub use records::{Details, Record, Standing};
pub use subjects::Subject;

type Result<T> = std::result::Result<T, StoreError>;

fn timestamp(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}
