//! Reading events that the live feed has skipped.

use crate::{clients::AgentBackend, error::Result, model::event::EventPage};

/// About how many events of a gap are read at one time.
const GAP_STRETCH: usize = 1000;

/// The next stretch of the gap between two event numbers. Its `last` is `None` once nothing of the gap is left.
pub async fn read_gap(agent: &dyn AgentBackend, after: u64, until: u64) -> Result<EventPage> {
    let mut stretch = EventPage { records: Vec::new(), last: Some(after), at_end: false };

    while let Some(after) = stretch.last
        && stretch.records.len() < GAP_STRETCH
    {
        let page = agent.events_after(after).await?;

        stretch.last = page.last.filter(|last| *last < until && !page.at_end);
        stretch.records.extend(page.records.into_iter().filter(|record| record.sequence() <= Some(until)));
    }
    Ok(stretch)
}
