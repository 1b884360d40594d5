//! Moves a SQLite database to Postgres.

use futures::TryStreamExt;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Row};

use crate::{Result, Store, StoreError};

const ROWS_PER_INSERT: usize = 200;

impl Store {
    /// Copies one snapshot in one transaction, and leaves this database as it is. Returns each table's row count.
    pub async fn copy_to(&self, postgres: &Self) -> Result<Vec<(String, usize)>> {
        if !self.is_sqlite() || postgres.is_sqlite() {
            return Err(StoreError::Copy("only a SQLite database can be moved, and only to Postgres"));
        }
        let (mut source, mut writer) = (self.readers.begin().await?, postgres.write().await?);
        if sqlx::query("SELECT id FROM subjects UNION ALL SELECT 1 FROM listings LIMIT 1")
            .fetch_optional(&mut *writer.0)
            .await?
            .is_some()
        {
            return Err(StoreError::Copy("the Postgres database is in use already, and was left untouched"));
        }
        // In the order of their making, which puts each table after those that it refers to.
        let tables =
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> '_sqlx_migrations' ORDER BY rowid";
        let mut counts = Vec::new();
        for table in sqlx::query_scalar::<_, String>(tables).fetch_all(&mut *source).await? {
            let columns = sqlx::query_as(
                "SELECT CAST(column_name AS TEXT), CAST(data_type AS TEXT), CAST(is_identity AS TEXT)
                 FROM information_schema.columns WHERE table_schema = current_schema() AND table_name = $1 AND is_generated = 'NEVER'",
            );
            let columns: Vec<Column> = columns.bind(&table).fetch_all(&mut *writer.0).await?;
            if !columns.is_empty() {
                counts.push((table.clone(), copy_table(&mut source, &mut writer.0, &table, &columns).await?));
            }
        }
        writer.commit().await?;
        Ok(counts)
    }
}

/// Its name, its type, and `YES` if Postgres numbers it.
type Column = (String, String, String);

/// The names that go into these statements are those of our own migrations.
async fn copy_table(
    source: &mut AnyConnection,
    target: &mut AnyConnection,
    table: &str,
    columns: &[Column],
) -> Result<usize> {
    let names = columns.iter().map(|(name, ..)| &**name).collect::<Vec<_>>().join(", ");
    sqlx::query(AssertSqlSafe(format!("DELETE FROM {table}"))).execute(&mut *target).await?;
    let mut chunks =
        sqlx::query(AssertSqlSafe(format!("SELECT {names} FROM {table}"))).fetch(source).try_chunks(ROWS_PER_INSERT);
    let mut count = 0;
    while let Some(rows) = chunks.try_next().await.map_err(|error| error.1)? {
        insert(target, &format!("{table} ({names})"), columns, &rows).await?;
        count += rows.len();
    }
    for (name, ..) in columns.iter().filter(|(.., is_identity)| is_identity == "YES") {
        let restart = format!("SELECT setval(pg_get_serial_sequence('{table}', '{name}'), max({name})) FROM {table}");
        sqlx::query(AssertSqlSafe(restart)).execute(&mut *target).await?;
    }
    Ok(count)
}

async fn insert(target: &mut AnyConnection, into: &str, columns: &[Column], rows: &[AnyRow]) -> Result<()> {
    let tuple = |row: usize| {
        (1..=columns.len()).map(|at| format!("${}", row * columns.len() + at)).collect::<Vec<_>>().join(",")
    };
    let tuples = (0..rows.len()).map(tuple).collect::<Vec<_>>().join("),(");
    let mut query = sqlx::query(AssertSqlSafe(format!("INSERT INTO {into} VALUES ({tuples})")));
    for row in rows {
        for (at, (_, kind, _)) in columns.iter().enumerate() {
            query = match &**kind {
                "bigint" => query.bind(row.try_get::<Option<i64>, _>(at)?),
                _ => query.bind(row.try_get::<Option<String>, _>(at)?),
            };
        }
    }
    query.execute(target).await?;
    Ok(())
}
