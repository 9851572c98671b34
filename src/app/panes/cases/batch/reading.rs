//! The dialog that reads cases in full before a batch, for agents whose lists hold only summaries.

use std::{collections::VecDeque, sync::Arc};

use indexmap::IndexMap;
use ratatui::layout::Rect;

use super::CaseSet;
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::RequestId,
        panes::cases::changes::has_changed,
        pending::{Loading, Pending},
        state::State,
    },
    model::{
        case::{ActionKind, Case},
        ids::AgentId,
    },
    text,
    widgets::{Canvas, Line, dialog_width, wrap},
    workflows::triage::ReadCase,
};

const WIDTH: u16 = 72;
/// For each agent.
const READS_AT_ONCE: usize = 4;

/// Replies with the set, in which each summary that could be read is replaced by its case.
pub struct ReadingDialog {
    id: RequestId,
    set: CaseSet,
    /// For each agent, the positions in the set of the cases that have not been asked for yet.
    waiting: IndexMap<AgentId, VecDeque<usize>>,
    reads: Vec<Read>,
    is_closed: bool,
}

/// A case that has been asked for.
struct Read {
    position: usize,
    loading: Loading<Arc<Case>>,
}

/// Whether the list has told too little about the case for this action.
pub fn needs_reading(case: &Case, kind: ActionKind) -> bool {
    let needs_details = matches!(kind, ActionKind::Select | ActionKind::Correct);

    case.detail.is_summary && (needs_details || case.version.is_none())
}

impl ReadingDialog {
    /// No reply comes if the operator closes the dialog.
    pub fn open(set: CaseSet, kind: ActionKind, cx: &mut Context) -> Pending<CaseSet> {
        let mut waiting: IndexMap<AgentId, VecDeque<usize>> = IndexMap::new();
        for (position, row) in set.cases.iter().enumerate() {
            if needs_reading(&row.case, kind) {
                waiting.entry(row.agent).or_default().push_back(position);
            }
        }

        let id = cx.new_request_id();
        let agents: Vec<AgentId> = waiting.keys().copied().collect();
        let mut dialog = Self {
            id,
            set,
            waiting,
            reads: Vec::new(),
            is_closed: false,
        };
        for agent in agents {
            for _ in 0..READS_AT_ONCE {
                dialog.read_next(agent, cx);
            }
        }

        cx.open(dialog);
        Pending::new(id)
    }

    fn read_next(&mut self, agent: AgentId, cx: &mut Context) {
        let Some(position) = self.waiting.get_mut(&agent).and_then(VecDeque::pop_front) else {
            return;
        };

        let id = self.set.cases[position].case.id.clone();
        let loading = cx.query(ReadCase { agent, id });
        self.reads.push(Read { position, loading });
    }

    /// A case that has changed since it was listed stays a summary, which the batch skips.
    fn on_case_read(&mut self, position: usize, full: Arc<Case>) {
        let listed = &mut self.set.cases[position].case;

        let is_as_listed = match listed.version {
            Some(_) => !has_changed(listed, &full),
            None => listed.instance_id == full.instance_id,
        };
        if is_as_listed && full.id == listed.id {
            *listed = full;
        }
    }

    fn finish(&mut self, cx: &mut Context) {
        let set = std::mem::take(&mut self.set);

        cx.broadcast(Broadcast::Reply(self.id, Box::new(set)));
        self.reads.clear();
        self.is_closed = true;
    }

    fn agents_waited_for(&self, state: &State) -> String {
        let is_waited_for = |agent: &&AgentId| {
            let mut rows = self.reads.iter().map(|read| &self.set.cases[read.position]);
            rows.any(|row| row.agent == **agent)
        };
        let agents = self.waiting.keys().filter(is_waited_for);
        let names: Vec<&str> = agents.map(|agent| state.agents[*agent].name()).collect();

        names.join(", ")
    }
}

impl Component for ReadingDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Choice, KeyContext::Dialog]
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        action == Action::Confirm
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Confirm).then_some("continue without the rest")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Confirm => self.finish(cx),
            Action::Back => self.is_closed = true,
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let answered = self.reads.iter_mut().find_map(|read| {
            let result = read.loading.resolve(broadcast)?;
            Some((read.position, result))
        });
        let Some((position, result)) = answered else {
            return;
        };

        self.reads.retain(|read| read.position != position);
        if let Ok(full) = result {
            self.on_case_read(position, full);
        }

        self.read_next(self.set.cases[position].agent, cx);
        if self.reads.is_empty() {
            self.finish(cx);
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let waiting_count: usize = self.waiting.values().map(VecDeque::len).sum();
        let cases = text::count(waiting_count + self.reads.len(), "case");
        let agents = self.agents_waited_for(state);

        let width = dialog_width(area, WIDTH);
        let progress = Line::plain(format!("{cases} to go, waiting for {agents}."));
        let rows = wrap(&[progress], width);

        let inner = canvas.dialog(area, "Reading the cases", width, rows.len());
        canvas.paragraph(inner, &rows);
    }
}
