//! Faults of the database. No variant holds its address, which may hold a password.

use sqlx::migrate::MigrateError;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("--database takes sqlite:FILE or postgres://USER@HOST/NAME")]
    Address,
    #[error("cannot open {place}: {cause}; name another with --database")]
    Open { place: String, cause: String },
    #[error("the database was written by a newer driftless, and was left untouched; upgrade driftless")]
    Newer,
    #[error("cannot bring the database up to date: {0}")]
    Migration(MigrateError),
    #[error("{0}")]
    Copy(&'static str),
    #[error("the database failed: {0}")]
    Query(#[from] sqlx::Error),
    #[error("the database holds a damaged row: {0}")]
    Damaged(#[from] serde_json::Error),
}
