//! Answers one read-only SQL query over events.
//!
//! The table is in a temporary SQLite database. SQLite holds it in memory while it is small, and
//! then in a private file that it unlinks as soon as it has opened it. No way of ending the program
//! can therefore leave events on disk.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use rusqlite::{
    Connection, ErrorCode, Statement,
    hooks::{AuthAction, AuthContext, Authorization},
    limits::Limit,
    params,
    types::ValueRef,
};
use serde_json::Value;

use crate::{
    clients::eacp::{extractor::FieldExtractor, raw},
    config::Dialect,
    error::{Error, ErrorContext, Result},
    model::event::{Event, Severity},
    text, time,
    workflows::blocking,
};

/// The table's name and columns, as the operator is told them.
const TABLE: &str = "events(agent, sequence, time, severity, type, message, case_id, job_id, json)";

/// The table may take 4 GB of disk, in pages of 4 KB.
const SET_UP: &str = "
    PRAGMA journal_mode = OFF;
    PRAGMA temp_store = FILE;
    PRAGMA cache_size = -8192;
    PRAGMA max_page_count = 1048576;
    CREATE TABLE events(agent TEXT, sequence INTEGER, time TEXT, severity TEXT, type TEXT,
                        message TEXT, case_id TEXT, job_id TEXT, json TEXT);
    BEGIN;";
const INSERT: &str = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
const CANNOT_STORE: &str = "cannot store the events in a temporary table";

const LIMITS: [(Limit, i32); 4] = [
    (Limit::SQLITE_LIMIT_ATTACHED, 0),
    (Limit::SQLITE_LIMIT_LENGTH, 4 * 1024 * 1024),
    (Limit::SQLITE_LIMIT_SQL_LENGTH, 100_000),
    (Limit::SQLITE_LIMIT_COLUMN, 100),
];

/// A running query asks whether to stop after every so many of SQLite's steps.
const STEPS_PER_CHECK: i32 = 1000;
/// A query that is still running after this many checks probably never ends.
const MOST_CHECKS: u64 = 1_000_000;

/// An [`SqlAnswer`] is cut at this many rows or bytes.
const MOST_ROWS: usize = 10_000;
const MOST_ANSWER_BYTES: usize = 16 * 1024 * 1024;

/// The table of events, and the query that will be run on it.
pub struct EventTable {
    connection: Connection,
    query: String,
    columns: Vec<String>,
    /// By agent: finds an event's time, level, type, message, case and job.
    extractors: HashMap<String, FieldExtractor<6>>,
}

/// The first rows of a query's result.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SqlAnswer {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
    /// The result has more rows than these.
    pub is_cut: bool,
}

/// Whether the reader of a query's rows wants another.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    More,
    NoMore,
}

impl EventTable {
    /// Makes an empty table. Fails at once unless `query` is one valid statement that only reads.
    pub fn new(query: &str) -> Result<Self> {
        // An empty path asks SQLite for a temporary database.
        let mut connection = Connection::open("").context(CANNOT_STORE)?;
        connection.execute_batch(SET_UP).context(CANNOT_STORE)?;
        for (limit, value) in LIMITS {
            connection.set_limit(limit, value).context(CANNOT_STORE)?;
        }

        let columns = distinct_names(prepare_read_only(&mut connection, query)?.column_names());
        connection
            .authorizer(None::<fn(AuthContext<'_>) -> Authorization>)
            .context(CANNOT_STORE)?;

        Ok(Self {
            connection,
            query: query.to_owned(),
            columns,
            extractors: HashMap::new(),
        })
    }

    /// The names of the result's columns. No two are the same.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Adds an event of the agent with this name and dialect.
    pub fn add(&mut self, event: &Event, agent: &str, dialect: &Dialect) -> Result<()> {
        let extractor = self
            .extractors
            .entry(agent.to_owned())
            .or_insert_with(|| extractor_for(dialect));
        let values = extractor.extract(&event.raw).map(|fields| fields.values);
        let plain_text = |value| text::remove_colours(raw::as_text(value).into_owned());
        let [time, level, kind, message, case_id, job_id] = values
            .unwrap_or_default()
            .map(|value| value.map(plain_text));

        // Times of one length compare correctly as text.
        let time = time.as_deref().and_then(time::parse_str);
        let time = time.map(|time| format!("{time:.3}"));
        let severity = match event.severity {
            Severity::Error => Some("error".to_owned()),
            Severity::Warning => Some("warning".to_owned()),
            Severity::Ordinary => level,
        };
        let kind = kind.or_else(|| event.name.as_deref().cloned());
        let sequence = event.sequence.and_then(|number| i64::try_from(number).ok());
        let json: &str = &event.raw;

        let row = params![
            agent, sequence, time, severity, kind, message, case_id, job_id, json
        ];
        self.connection.execute(INSERT, row).context(CANNOT_STORE)?;
        Ok(())
    }

    /// Runs the query on a thread of its own. Dropping the future stops the query.
    pub async fn answer(self) -> Result<SqlAnswer> {
        // The query watches this value, which is dropped with the future.
        let interest = Arc::new(());
        let watched_interest = Arc::downgrade(&interest);

        blocking(move || self.first_rows(watched_interest)).await
    }

    /// Runs the query on this thread, and passes on each row as it is found.
    pub fn for_each_row(self, mut on_row: impl FnMut(Vec<Value>) -> Result<()>) -> Result<()> {
        let interest = Arc::new(());

        self.run(Arc::downgrade(&interest), |row| {
            on_row(row)?;
            Ok(Wanted::More)
        })
    }

    fn first_rows(self, interest: Weak<()>) -> Result<SqlAnswer> {
        let mut answer = SqlAnswer {
            columns: self.columns.clone(),
            ..SqlAnswer::default()
        };
        let mut bytes = 0;

        self.run(interest, |row| {
            if answer.rows.len() >= MOST_ROWS || bytes >= MOST_ANSWER_BYTES {
                answer.is_cut = true;
                return Ok(Wanted::NoMore);
            }

            let texts = row.iter().filter_map(Value::as_str);
            bytes += size_of_val(&*row) + texts.map(str::len).sum::<usize>();
            answer.rows.push(row);
            Ok(Wanted::More)
        })?;

        Ok(answer)
    }

    /// The query is stopped as soon as nobody holds the `Arc` behind `interest`.
    fn run(
        mut self,
        interest: Weak<()>,
        mut on_row: impl FnMut(Vec<Value>) -> Result<Wanted>,
    ) -> Result<()> {
        let mut check_count = 0;
        let should_stop = move || {
            check_count += 1;
            check_count > MOST_CHECKS || interest.strong_count() == 0
        };
        self.connection
            .progress_handler(STEPS_PER_CHECK, Some(should_stop))
            .map_err(query_error)?;

        let mut statement = prepare_read_only(&mut self.connection, &self.query)?;
        let mut rows = statement.query([]).map_err(query_error)?;

        while let Some(row) = rows.next().map_err(query_error)? {
            let cells = (0..self.columns.len()).map(|column| row.get_ref(column).map(json_of));
            let cells: rusqlite::Result<Vec<Value>> = cells.collect();

            if on_row(cells.map_err(query_error)?)? == Wanted::NoMore {
                break;
            }
        }
        Ok(())
    }
}

fn extractor_for(dialect: &Dialect) -> FieldExtractor<6> {
    let fields = &dialect.events;

    FieldExtractor::new([
        &fields.time,
        &fields.severity,
        &fields.kind,
        &fields.message,
        &fields.case_id,
        &fields.job_id,
    ])
}

/// From this call on, the connection refuses everything but reading.
fn prepare_read_only<'a>(connection: &'a mut Connection, query: &str) -> Result<Statement<'a>> {
    connection
        .authorizer(Some(allow_only_reading))
        .map_err(query_error)?;
    let statement = connection.prepare(query).map_err(query_error)?;

    // The authorizer is not asked about VACUUM.
    if statement.column_count() == 0 || !statement.readonly() {
        return Err(not_a_select());
    }
    if statement.parameter_count() > 0 {
        return Err(Error::usage("the query has a parameter").with_hint("Write its value instead"));
    }
    Ok(statement)
}

fn allow_only_reading(context: AuthContext<'_>) -> Authorization {
    match context.action {
        AuthAction::Function {
            function_name: "load_extension",
        } => Authorization::Deny,
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Function { .. }
        | AuthAction::Recursive => Authorization::Allow,
        _ => Authorization::Deny,
    }
}

fn not_a_select() -> Error {
    Error::usage("the query must be one SELECT statement")
        .with_hint(format!("It can read only the table {TABLE}"))
}

fn query_error(cause: rusqlite::Error) -> Error {
    match (&cause, cause.sqlite_error_code()) {
        (rusqlite::Error::MultipleStatement | rusqlite::Error::Empty, _)
        | (_, Some(ErrorCode::AuthorizationForStatementDenied)) => not_a_select(),
        (_, Some(ErrorCode::OperationInterrupted)) => {
            Error::failed("the query was stopped, because it takes too many steps")
                .with_hint("Simplify it, or choose fewer events")
        }
        (rusqlite::Error::SqlInputError { msg, .. }, _) => {
            Error::usage(format!("the query is not valid: {msg}"))
                .with_hint(format!("The table is {TABLE}"))
        }
        (_, Some(ErrorCode::Unknown)) => Error::usage(format!("the query is not valid: {cause}"))
            .with_hint(format!("The table is {TABLE}")),
        _ => Error::failed(format!("the query failed: {cause}")),
    }
}

/// Numbers a repeated name, so that no column is lost when a row becomes a JSON object.
fn distinct_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut distinct: Vec<String> = Vec::new();

    for name in names {
        let mut candidate = name.to_owned();
        let mut number = 1;

        while distinct.contains(&candidate) {
            number += 1;
            candidate = format!("{name}:{number}");
        }
        distinct.push(candidate);
    }
    distinct
}

/// A blob becomes its bytes in hexadecimal.
fn json_of(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) => String::from_utf8_lossy(bytes).into(),
        ValueRef::Blob(bytes) => {
            let digits: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            digits.into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_that_nobody_waits_for_is_stopped() {
        let endless =
            "with recursive n(i) as (select 1 union all select i from n) select max(i) from n";
        let table = EventTable::new(endless).unwrap();

        let error = table.first_rows(Weak::new()).unwrap_err();

        assert!(error.message.contains("stopped"), "{error}");
    }
}
