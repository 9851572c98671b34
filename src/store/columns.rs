//! Converts write targets and draft keys to and from SQLite. Each is stored as its `Display` text.

use rusqlite::{
    ToSql,
    types::{Assign, FromSql, FromSqlResult, ValueRef},
};

use crate::model::{draft::DraftKey, write::WriteTarget};

impl ToSql for WriteTarget {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        self.to_string().to_sql(parameter)
    }
}

impl FromSql for WriteTarget {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str().map(Self::from_stored)
    }
}

impl ToSql for DraftKey {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        self.as_str().to_sql(parameter)
    }
}

impl FromSql for DraftKey {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        String::column_result(value).map(Self::from_stored)
    }
}
