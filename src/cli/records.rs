//! Prints the records of jobs, the ledger and views: as a table, as fields, or as JSON lines.

use std::sync::Arc;

use jiff::tz::TimeZone;
use serde_json::Value;

use super::{
    all_agents,
    output::{self, Output},
    report_failures,
};
use crate::{
    clients::AgentBackend,
    config::Dialect,
    error::{ErrorKind, Result},
    model::{
        agent::Feature,
        list::{ListKind, Pager},
        view::ViewColumn,
    },
    widgets::document,
    workflows::{
        Services,
        records::{self, Record},
    },
};

pub fn print_record(record: &Value, output: &mut Output) -> Result<()> {
    if output.json {
        output.record(&record.to_string())
    } else {
        output.lines(&document::fields(record))
    }
}

/// Prints the same list of each chosen agent, in the order of the config. An agent that fails does
/// not keep the others from being listed.
pub async fn print_list_of_each_agent(
    services: &Services,
    feature: Feature,
    list: ListKind,
    output: &mut Output,
) -> Result<()> {
    let mut failures = Vec::new();

    for agent in all_agents(services).await? {
        if !output.json {
            output.line(&format!("{}:", agent.name()))?;
            output.flush()?;
        }

        let printing = async {
            agent.info().await?.require(feature)?;
            let origin = Some(agent.name());
            print_pages(&**agent, origin, list.clone(), Vec::new(), output).await
        };
        match printing.await {
            Ok(()) => {}
            Err(error) if error.kind == ErrorKind::ClosedPipe => return Err(error),
            Err(error) => failures.push(error.context(agent.name())),
        }
    }

    report_failures(failures)
}

/// Prints a whole list, one page at a time, so that a long list needs no more memory than a short
/// one. If no column is declared, the columns are inferred from the first page.
pub async fn print_list(
    agent: &dyn AgentBackend,
    list: ListKind,
    declared_columns: Vec<ViewColumn>,
    output: &mut Output,
) -> Result<()> {
    print_pages(agent, None, list, declared_columns, output).await
}

/// With an `origin`, each JSON record names it as its agent.
async fn print_pages(
    agent: &dyn AgentBackend,
    origin: Option<&str>,
    list: ListKind,
    declared_columns: Vec<ViewColumn>,
    output: &mut Output,
) -> Result<()> {
    let mut pager = Pager::new(list);
    let mut table = PagedTable::new(declared_columns, agent.dialect());

    while pager.has_more() {
        let page = records::next_records(agent, &mut pager).await?;

        if output.json {
            for record in &page {
                match origin {
                    Some(name) => output.record_from(name, &record.raw)?,
                    None => output.record(&record.raw)?,
                }
            }
        } else if !page.is_empty() {
            table.print_page(&page, output)?;
        }
        output.flush()?;
    }

    if let Some(why_incomplete) = pager.why_incomplete {
        return Err(why_incomplete);
    }
    if !output.json && !table.has_started {
        output::note("There are no such records.");
    }
    Ok(())
}

/// A table that is printed while its pages arrive.
struct PagedTable<'a> {
    columns: Vec<ViewColumn>,
    dialect: &'a Dialect,
    zone: TimeZone,
    /// The columns' widths so far, so that each page lines up with the one before.
    widths: Vec<usize>,
    has_started: bool,
}

impl<'a> PagedTable<'a> {
    fn new(declared_columns: Vec<ViewColumn>, dialect: &'a Dialect) -> Self {
        Self {
            columns: declared_columns,
            dialect,
            zone: TimeZone::system(),
            widths: Vec::new(),
            has_started: false,
        }
    }

    fn print_page(&mut self, page: &[Arc<Record>], output: &mut Output) -> Result<()> {
        let mut rows = Vec::new();

        if !self.has_started {
            self.choose_columns(page);
            rows.push(self.titles());
            self.has_started = true;
        }
        for record in page {
            rows.push(self.cells(record));
        }

        output.rows(&rows, &mut self.widths)
    }

    /// Keeps the declared columns, unless there are none or the records do not have them.
    fn choose_columns(&mut self, first_page: &[Arc<Record>]) {
        let values = first_page.iter().map(|record| &record.json);
        if let Some(error) = records::column_mismatch(&self.columns, values, self.dialect) {
            output::note(format!("warning: {error}"));
            self.columns.clear();
        }

        if self.columns.is_empty() {
            self.columns = records::inferred_columns(first_page, self.dialect);
        }
    }

    fn titles(&self) -> Vec<String> {
        self.columns
            .iter()
            .map(|column| column.title.to_uppercase())
            .collect()
    }

    fn cells(&self, record: &Record) -> Vec<String> {
        self.columns
            .iter()
            .map(|column| records::cell_text(&record.json, column, self.dialect, &self.zone))
            .collect()
    }
}
