//! Opens a database and brings it up to date.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::Migrator;
use sqlx::{Any, AnyPool, Executor, Transaction};

use crate::{FeedEntry, Result, StoreError};

static SQLITE: Migrator = sqlx::migrate!("../../migrations/sqlite");
static POSTGRES: Migrator = sqlx::migrate!("../../migrations/postgres");

const PATIENCE: Duration = Duration::from_secs(30);
const CONNECTIONS: u32 = 4;

/// Has no `Debug`, since a Postgres address may hold a password.
#[derive(Clone, PartialEq, Eq)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(String),
}

impl FromStr for Location {
    type Err = StoreError;

    fn from_str(address: &str) -> Result<Self> {
        match address.split_once(':') {
            Some(("sqlite", path)) => {
                let path = path.strip_prefix("//").unwrap_or(path);
                let path = path.rsplit_once("?mode=").map_or(path, |(path, _)| path);
                if path.is_empty() || path == ":memory:" {
                    Err(StoreError::Address)
                } else {
                    Ok(Self::Sqlite(path.into()))
                }
            }
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(address.into())),
            _ => Err(StoreError::Address),
        }
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sqlite(path) => write!(formatter, "the database {}", path.display()),
            Self::Postgres(_) => formatter.write_str("the Postgres database"),
        }
    }
}

/// Cloning is cheap.
#[derive(Clone)]
pub struct Store {
    pub(crate) readers: AnyPool,
    /// SQLite has one writer at a time. Queueing for one connection is fairer and faster than its busy loop.
    pub(crate) writers: AnyPool,
    pub location: Location,
    /// How many milliseconds the database's clock is ahead of ours.
    skew: i64,
}

/// A transaction. Nothing is kept unless it is committed.
pub struct Writer(
    pub(crate) Transaction<'static, Any>,
    /// The feed's entries, each with its subject's id, which are numbered at the commit.
    pub(crate) Vec<(i64, FeedEntry)>,
);

impl Writer {
    pub async fn commit(mut self) -> Result<()> {
        self.flush_feed().await?;
        Ok(self.0.commit().await?)
    }
}

impl Store {
    pub async fn open(location: &Location) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let failed =
            |cause: &dyn std::fmt::Display| StoreError::Open { place: location.to_string(), cause: cause.to_string() };
        let options =
            || AnyPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(PATIENCE).test_before_acquire(false);
        let (readers, writers, migrator) = match location {
            Location::Sqlite(path) => {
                path.parent().map(std::fs::create_dir_all).transpose().map_err(|error| failed(&error))?;
                let url = format!("sqlite:{}?mode=rwc", utf8_percent_encode(&path.to_string_lossy(), NON_ALPHANUMERIC));
                let options = || {
                    // Each checkpoint waits for the disk, and a crawl fills the usual 1,000 pages ten times a second.
                    let settings = "PRAGMA busy_timeout = 30000; PRAGMA synchronous = NORMAL;
                                    PRAGMA wal_autocheckpoint = 16000; PRAGMA cache_size = -16000";
                    options().after_connect(move |connection, _| {
                        Box::pin(async move { connection.execute(settings).await.map(drop) })
                    })
                };
                // A pool would retry a file that is no database until its patience ran out.
                let mut probe =
                    <sqlx::AnyConnection as sqlx::Connection>::connect(&url).await.map_err(|error| failed(&error))?;
                probe.execute("SELECT count(*) FROM sqlite_master").await.map_err(|error| failed(&error))?;
                (options().connect_lazy(&url)?, options().max_connections(1).connect_lazy(&url)?, &SQLITE)
            }
            Location::Postgres(url) => {
                let probe =
                    tokio::time::timeout(PATIENCE, <sqlx::AnyConnection as sqlx::Connection>::connect(url)).await;
                probe.map_err(|_| failed(&"no answer in time"))?.map_err(|error| failed(&error))?;
                // Two pools, so that a transaction which waits for a read cannot starve it.
                (options().connect_lazy(url)?, options().connect_lazy(url)?, &POSTGRES)
            }
        };
        let mut store = Self { readers, writers, location: location.clone(), skew: 0 };
        store.migrate(migrator).await?;
        if !store.is_sqlite() {
            let now = sqlx::query_scalar("SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)");
            let now: i64 = now.fetch_one(&store.readers).await?;
            store.skew = now - store.wall_clock();
        }
        Ok(store)
    }

    async fn migrate(&self, migrator: &Migrator) -> Result<()> {
        const TRIES: u32 = 10;
        let applied: Option<i64> = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations")
            .fetch_one(&self.readers)
            .await
            .unwrap_or_default();
        if applied > migrator.iter().map(|migration| migration.version).max() {
            return Err(StoreError::Newer);
        }
        // SQLite has no lock for migrations, so of two processes that open a new file at once, one has to try again.
        for tries in 1.. {
            let journal = if self.is_sqlite() { "PRAGMA journal_mode = WAL" } else { "SELECT 1" };
            let migrated = async {
                self.writers.execute(journal).await.map(drop)?;
                migrator.run(&self.writers).await
            };
            match migrated.await {
                Ok(()) => break,
                Err(error) if tries == TRIES || !self.is_sqlite() => return Err(StoreError::Migration(error)),
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
        Ok(())
    }

    /// Leases are timed by the database's clock, so that machines whose clocks differ agree on them.
    pub(crate) fn wall_clock(&self) -> i64 {
        jiff::Timestamp::now().as_millisecond() + self.skew
    }

    pub(crate) fn is_sqlite(&self) -> bool {
        matches!(self.location, Location::Sqlite(_))
    }

    pub async fn write(&self) -> Result<Writer> {
        // A SQLite transaction that starts as a read fails, instead of waiting, if another process writes first.
        Ok(Writer(
            self.writers.begin_with(if self.is_sqlite() { "BEGIN IMMEDIATE" } else { "BEGIN" }).await?,
            Vec::new(),
        ))
    }

    pub async fn ping(&self) -> Result<()> {
        Ok(self.readers.execute("SELECT 1").await.map(drop)?)
    }

    /// Folds SQLite's log back into its one file.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writers.close().await;
    }
}
