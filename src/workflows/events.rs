//! Reading events that the live feed has skipped.

use std::path::PathBuf;

use crate::{
    clients::AgentBackend,
    error::Result,
    files,
    model::{event::EventPage, ids::AgentId},
    net::{Progress, sse::Data},
    text,
    workflows::{Services, blocking, query::Query},
};

/// About how many events of a gap are read at one time.
const GAP_STRETCH: usize = 1000;

/// The next stretch of the gap between two event numbers. Its `last` is `None` once nothing of the gap is left.
pub async fn read_gap(agent: &dyn AgentBackend, after: u64, until: u64) -> Result<EventPage> {
    let mut stretch = EventPage {
        records: Vec::new(),
        last: Some(after),
        at_end: false,
    };

    while let Some(after) = stretch.last
        && stretch.records.len() < GAP_STRETCH
    {
        let page = agent.events_after(after).await?;

        stretch.last = page.last.filter(|last| *last < until && !page.at_end);
        stretch.records.extend(
            page.records
                .into_iter()
                .filter(|record| record.sequence() <= Some(until)),
        );
    }
    Ok(stretch)
}

/// Reads the next stretch of a gap. See [`read_gap`].
#[derive(Debug)]
pub struct LoadGap {
    pub agent: AgentId,
    pub after: u64,
    pub until: u64,
}

impl Query for LoadGap {
    type Output = EventPage;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<EventPage> {
        read_gap(&*services.agents[self.agent], self.after, self.until).await
    }
}

/// Saves events as JSON Lines, and answers with a sentence that says where.
#[derive(Debug)]
pub struct SaveEvents {
    pub path: PathBuf,
    pub lines: Vec<Data>,
}

impl Query for SaveEvents {
    type Output = String;

    async fn run(self, _: &Services, _: Progress<'_>) -> Result<String> {
        let count = text::count(self.lines.len(), "event");
        let full_path = std::path::absolute(&self.path).unwrap_or(self.path.clone());

        blocking(move || {
            let lines = self.lines.iter().map(|line| text::safe_json(line));
            files::save_lines(&self.path, lines)
        })
        .await?;

        Ok(format!("Saved {count} as {}", full_path.display()))
    }
}
