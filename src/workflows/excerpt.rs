//! A range of events as text for a person, to paste into a ticket or to save.

use std::{path::PathBuf, sync::Arc};

use jiff::{Timestamp, tz::TimeZone};

use super::{Services, blocking, query::Query};
use crate::{
    config::Dialect,
    error::Result,
    files,
    model::event::{Event, join_fields},
    net::Progress,
    text,
};

/// Some rows of the Events tab. They are parsed only when they are written out.
#[derive(Debug)]
pub struct Excerpt {
    pub rows: Vec<ExcerptRow>,
    pub zone: TimeZone,
    /// The names of the fields that are left out.
    pub hidden_fields: Vec<String>,
}

/// One line of an excerpt.
#[derive(Debug)]
pub struct ExcerptRow {
    pub agent_name: Arc<str>,
    /// The time to give unless the row is an event that has its own.
    pub time: Timestamp,
    pub body: ExcerptBody,
}

/// What follows the time and the agent's name.
#[derive(Debug)]
pub enum ExcerptBody {
    Event(Event, Arc<Dialect>),
    /// A change, or a marker between events.
    Remark(String),
}

impl Excerpt {
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.rows.iter().map(|row| self.line(row))
    }

    fn line(&self, row: &ExcerptRow) -> String {
        let (time, body) = match &row.body {
            ExcerptBody::Event(event, dialect) => self.time_and_text(event, dialect),
            ExcerptBody::Remark(remark) => (None, format!("-- {remark}")),
        };

        // The reader may be in another zone, so the offset is part of the time.
        let time = time
            .unwrap_or(row.time)
            .to_zoned_datetime(self.zone.clone());
        let time = time.strftime("%Y-%m-%d %H:%M:%S%.3f%:z");

        let line = text::remove_colours(format!("{time}  {}  {body}", row.agent_name));
        text::safe(&line).into_owned()
    }

    fn time_and_text(&self, event: &Event, dialect: &Dialect) -> (Option<Timestamp>, String) {
        let (details, mut fields) = event.details_and_fields(dialect);
        fields.retain(|field| !self.hidden_fields.contains(&field.name));

        let mut parts = vec![
            details.severity.to_uppercase(),
            details.kind,
            details.message,
            join_fields(&fields),
        ];
        parts.retain(|part| !part.is_empty());

        (details.time, parts.join("  "))
    }
}

/// Saves an excerpt, and answers with a sentence that says where.
#[derive(Debug)]
pub struct SaveExcerpt {
    pub path: PathBuf,
    pub excerpt: Excerpt,
}

impl Query for SaveExcerpt {
    type Output = String;

    async fn run(self, _: &Services, _: Progress<'_>) -> Result<String> {
        let count = text::count(self.excerpt.rows.len(), "line");
        let full_path = std::path::absolute(&self.path).unwrap_or(self.path.clone());

        blocking(move || files::save_lines(&self.path, self.excerpt.lines())).await?;

        Ok(format!("Saved {count} as {}", full_path.display()))
    }
}
