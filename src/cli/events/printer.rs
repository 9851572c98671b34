//! Prints events, one to a line.

use jiff::tz::TimeZone;

use super::{reading::Reading, selection::Selection};
use crate::{
    cli::output::Output,
    error::Result,
    model::{
        event::{Event, EventRecord},
        list::PageCount,
    },
    text, time,
    workflows::timeline::{History, MergedRecord},
};

/// The position of the agent, when there is just one.
const ONLY_SOURCE: usize = 0;

/// Prints the events that the selection takes.
pub struct EventPrinter<'a> {
    pub selection: &'a mut Selection,
    pub output: &'a mut Output,
    pub zone: TimeZone,
    /// How many more events `--count` allows.
    left_to_print: u64,
    /// The width of the longest agent's name.
    name_width: usize,
}

impl<'a> EventPrinter<'a> {
    pub fn new(
        selection: &'a mut Selection,
        output: &'a mut Output,
        zone: TimeZone,
        count: Option<u64>,
    ) -> Self {
        let names = selection.sources.iter().map(|source| source.agent.name());

        Self {
            name_width: names.map(text::width).max().unwrap_or(0),
            selection,
            output,
            zone,
            left_to_print: count.unwrap_or(u64::MAX),
        }
    }

    pub fn is_done(&self) -> bool {
        self.left_to_print == 0
    }

    fn only_history(&self) -> History {
        History::of(&self.selection.sources[ONLY_SOURCE].agent)
    }

    pub async fn print_latest(&mut self, count: usize) -> Result<()> {
        let records = self.only_history().latest(count).await?;

        self.print_records(&records)
    }

    pub async fn print_history_after(&mut self, mut after: u64) -> Result<()> {
        let history = self.only_history();
        let mut page_count = PageCount::default();

        while !self.is_done() {
            let page = history.page_after(after).await?;
            self.print_records(&page.records)?;

            match page.last {
                Some(last) if !page.at_end => after = last,
                _ => break,
            }
            page_count
                .add(!page.records.is_empty())
                .map_err(|error| error.with_hint(format!("Continue with --after {after}")))?;
        }

        Ok(())
    }

    pub async fn print_all(&mut self, reading: &mut Reading) -> Result<()> {
        while !self.is_done()
            && let Some(records) = reading.next().await
        {
            self.print_merged(&records)?;
        }

        reading.note_limits();
        Ok(())
    }

    /// Prints records of the only agent.
    pub fn print_records(&mut self, records: &[EventRecord]) -> Result<()> {
        for record in records {
            self.print_if_selected(ONLY_SOURCE, record)?;
        }

        // Flushing once for the whole batch saves a system call for each event.
        self.output.flush()
    }

    pub fn print_merged(&mut self, records: &[MergedRecord]) -> Result<()> {
        for merged in records {
            self.print_if_selected(merged.source, &merged.timed.record)?;
        }

        self.output.flush()
    }

    fn print_if_selected(&mut self, source: usize, record: &EventRecord) -> Result<()> {
        if self.is_done() {
            return Ok(());
        }
        let Some(event) = self.selection.select(source, record) else {
            return Ok(());
        };
        self.left_to_print -= 1;

        if !self.output.json {
            self.output
                .line(self.format_event(source, event).trim_end())
        } else if self.selection.names_agents {
            let name = self.selection.agent(source).name();
            self.output.record_from(name, &event.raw)
        } else {
            self.output.record(&event.raw)
        }
    }

    fn format_event(&self, source: usize, event: &Event) -> String {
        let agent = self.selection.agent(source);
        let details = event.details(agent.dialect());

        let name = if self.selection.names_agents {
            text::pad(agent.name(), self.name_width + 1)
        } else {
            String::new()
        };
        let number = match event.sequence {
            Some(number) => number.to_string(),
            None => "-".to_owned(),
        };
        let time = match details.time {
            Some(time) => time::date_and_clock(time, &self.zone),
            None => "-".to_owned(),
        };

        format!(
            "{name}{number:>6}  {time}  {:<7} {:<16} {}  {}",
            details.severity, details.kind, details.message, details.other_fields
        )
    }
}
