//! Loads the events of a gap when the operator opens the gap's row.

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        keys::{Action, KeyContext},
        message::Task,
        pending::Loading,
        state::State,
    },
    model::{
        event::{EventPage, Gap},
        ids::AgentId,
    },
    text,
    workflows::events::LoadGap,
};

/// Loads one gap at a time, part by part, until it is closed or the memory is full.
#[derive(Default)]
pub struct GapLoader {
    request: Option<GapRequest>,
}

/// A gap whose events have been requested.
struct GapRequest {
    agent: AgentId,
    /// The gap as it was before its first part was loaded.
    whole_gap: Gap,
    loaded_count: usize,
    page: Loading<EventPage>,
}

impl GapLoader {
    pub fn is_loading(&self) -> bool {
        self.request.is_some()
    }

    /// From 0 to 1, or `None` if no gap is being loaded.
    pub fn fraction_loaded(&self, state: &State) -> Option<f64> {
        let request = self.request.as_ref()?;
        let width = |gap: Gap| gap.until.saturating_sub(gap.after) as f64;
        let rest = state.events.gap(request.agent).map_or(0.0, width);

        Some(1.0 - rest / width(request.whole_gap))
    }

    /// Starts on this agent's gap, unless a gap is already being loaded.
    pub fn load(&mut self, agent: AgentId, gap: Gap, cx: &mut Context) {
        if self.is_loading() {
            return;
        }

        self.request = Some(GapRequest {
            agent,
            whole_gap: gap,
            loaded_count: 0,
            page: request_first_part(agent, gap, cx),
        });
    }

    pub fn stop(&mut self, cx: &mut Context) {
        if let Some(id) = self.request.take().and_then(|request| request.page.id()) {
            cx.run(Task::Cancel(id));
        }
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
        if !request.page.is_waiting() {
            self.request = None;
        }
    }
}

impl GapRequest {
    fn on_loaded(&mut self, page: EventPage, cx: &mut Context) {
        self.loaded_count += page.records.len();
        cx.state.agents[self.agent].count_dropped(&page.records);
        cx.state
            .events
            .fill_gap(self.agent, page.records, page.last);

        let loaded = text::count(self.loaded_count, "event");
        match cx.state.events.gap(self.agent) {
            None => cx.info(format!("Loaded {loaded} above this row. The gap is closed")),
            Some(_) if cx.state.events.is_nearly_full() => {
                let key = cx.state.keymap.key(KeyContext::Events, Action::Open);
                cx.info(format!(
                    "Loaded {loaded} above this row. {key} loads more, in place of the oldest"
                ));
            }
            Some(rest) => self.page = request_first_part(self.agent, rest, cx),
        }
    }
}

fn request_first_part(agent: AgentId, gap: Gap, cx: &mut Context) -> Loading<EventPage> {
    cx.query(LoadGap {
        agent,
        after: gap.after,
        until: gap.until,
    })
}
