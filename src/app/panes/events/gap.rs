//! Loads the events of a gap when the operator opens the gap's row.

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        keys::{Action, KeyContext},
        pending::Loading,
        state::scrollback::RowId,
    },
    model::{
        event::{EventPage, Gap},
        ids::AgentId,
    },
    text,
    workflows::events::LoadGap,
};

/// Loads one gap at a time.
#[derive(Default)]
pub struct GapLoader {
    request: Option<GapRequest>,
}

/// A gap whose events have been requested.
struct GapRequest {
    row: RowId,
    agent: AgentId,
    page: Loading<EventPage>,
}

impl GapLoader {
    /// Requests the first events of the gap in this row, unless a gap is already being loaded.
    pub fn load(&mut self, row: RowId, agent: AgentId, gap: Gap, cx: &mut Context) {
        if self.request.is_some() {
            return;
        }

        let page = cx.query(LoadGap {
            agent,
            after: gap.after,
            until: gap.until,
        });
        self.request = Some(GapRequest { row, agent, page });

        cx.info("Loading the gap…");
    }

    pub fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let Some(request) = &mut self.request else {
            return;
        };
        let Some(result) = request.page.resolve(broadcast) else {
            return;
        };

        match result {
            Ok(page) => request.on_loaded(page, cx),
            Err(error) => cx.error(&error),
        }
        self.request = None;
    }
}

impl GapRequest {
    fn on_loaded(&self, page: EventPage, cx: &mut Context) {
        let loaded = text::count(page.records.len(), "event");
        cx.state.agents[self.agent].count_dropped(&page.records);
        cx.state.events.fill_gap(self.row, page.records, page.last);

        if page.last.is_some() {
            let key = cx.state.keymap.key(KeyContext::Events, Action::Open);
            cx.info(format!("Loaded {loaded} above this row. {key} loads more"));
        } else {
            cx.info(format!("Loaded {loaded} above this row. The gap is closed"));
        }
    }
}
