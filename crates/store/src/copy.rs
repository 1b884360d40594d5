//! Moves a SQLite database to Postgres.

use futures::TryStreamExt;
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Row};

use crate::error::Result;
use crate::{Store, StoreError};

const ROWS_PER_INSERT: usize = 200;

impl Store {
    /// Copies one snapshot in one transaction, and leaves this database as it is. Returns each table's row count.
    pub async fn copy_to(&self, postgres: &Self) -> Result<Vec<(String, usize)>> {
        if !self.is_sqlite() || postgres.is_sqlite() {
            return Err(StoreError::Copy("only a SQLite database can be moved, and only to Postgres"));
        }
        let mut source = self.readers.begin().await?;
        let mut writer = postgres.write().await?;
        let any_row = sqlx::query("SELECT id FROM subjects UNION ALL SELECT 1 FROM listings LIMIT 1");
        if any_row.fetch_optional(writer.connection()).await?.is_some() {
            return Err(StoreError::Copy("the Postgres database is in use already, and was left untouched"));
        }
        // In the order of their making, which puts each table after those that it refers to.
        let tables =
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> '_sqlx_migrations' ORDER BY rowid";
        let mut counts = Vec::new();
        for table in sqlx::query_scalar::<_, String>(tables).fetch_all(&mut *source).await? {
            let columns = sqlx::query_as(
                "SELECT CAST(column_name AS TEXT) AS name, CAST(data_type AS TEXT) AS data_type,
                     CAST(is_identity AS TEXT) AS is_identity
                 FROM information_schema.columns WHERE table_schema = current_schema() AND table_name = $1 AND is_generated = 'NEVER'",
            );
            let columns: Vec<Column> = columns.bind(&table).fetch_all(writer.connection()).await?;
            if !columns.is_empty() {
                let rows = copy_table(&mut source, writer.connection(), &table, &columns).await?;
                counts.push((table, rows));
            }
        }
        writer.commit().await?;
        Ok(counts)
    }
}

#[derive(sqlx::FromRow)]
struct Column {
    name: String,
    data_type: String,
    /// `YES` if Postgres numbers it.
    is_identity: String,
}

/// The names that go into these statements are those of our own migrations.
async fn copy_table(
    source: &mut AnyConnection,
    target: &mut AnyConnection,
    table: &str,
    columns: &[Column],
) -> Result<usize> {
    let names = columns.iter().map(|column| column.name.as_str()).collect::<Vec<_>>().join(", ");
    sqlx::query(AssertSqlSafe(format!("DELETE FROM {table}"))).execute(&mut *target).await?;
    let mut chunks =
        sqlx::query(AssertSqlSafe(format!("SELECT {names} FROM {table}"))).fetch(source).try_chunks(ROWS_PER_INSERT);
    let mut count = 0;
    while let Some(rows) = chunks.try_next().await.map_err(|error| error.1)? {
        insert(target, &format!("{table} ({names})"), columns, &rows).await?;
        count += rows.len();
    }
    for Column { name, .. } in columns.iter().filter(|column| column.is_identity == "YES") {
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
        for Column { name, data_type, .. } in columns {
            query = match data_type.as_str() {
                "bigint" => query.bind(row.try_get::<Option<i64>, _>(name.as_str())?),
                _ => query.bind(row.try_get::<Option<String>, _>(name.as_str())?),
            };
        }
    }
    query.execute(target).await?;
    Ok(())
}
