//! The queries of the Events tab: loading events that the feed has skipped, and saving events.

use std::{path::PathBuf, sync::Arc};

use crate::{
    clients::AgentBackend,
    error::Result,
    files,
    model::{
        event::{EventPage, EventRecord},
        ids::AgentId,
    },
    net::{Progress, sse::EventText},
    text,
    workflows::{Services, blocking, query::Query, timeline::History},
};

/// About how many events of a gap are loaded at one time.
const EVENTS_PER_LOAD: usize = 1000;

/// Reads the first part of the gap between two event numbers. The result's `last` is where the
/// rest of the gap begins, or `None` if the whole gap has been read.
pub async fn read_gap(agent: &Arc<dyn AgentBackend>, after: u64, until: u64) -> Result<EventPage> {
    let history = History::of(agent);
    let mut records = Vec::new();
    let mut continue_after = Some(after);

    while let Some(after) = continue_after
        && records.len() < EVENTS_PER_LOAD
    {
        let page = history.page_after(after).await?;

        continue_after = match page.last {
            Some(last) if last < until && !page.at_end => Some(last),
            _ => None,
        };

        let is_in_gap = |record: &EventRecord| record.sequence() <= Some(until);
        records.extend(page.records.into_iter().filter(is_in_gap));
    }

    Ok(EventPage {
        records,
        last: continue_after,
        at_end: false,
    })
}

/// Reads the first part of a gap. See [`read_gap`].
#[derive(Debug)]
pub struct LoadGap {
    pub agent: AgentId,
    pub after: u64,
    pub until: u64,
}

impl Query for LoadGap {
    type Output = EventPage;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<EventPage> {
        read_gap(&services.agents[self.agent], self.after, self.until).await
    }
}

/// Saves events as JSON Lines, and answers with a sentence that says where.
#[derive(Debug)]
pub struct SaveEvents {
    pub path: PathBuf,
    pub lines: Vec<EventText>,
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
