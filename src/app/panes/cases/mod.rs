//! Tab 2: the queue of attention cases, and the keys that start each action.

mod action_lines;
mod aim;
mod answer;
mod asking;
mod batch;
mod queue;
mod single;
mod view;

use std::sync::Arc;

use ratatui::layout::Rect;

use self::{
    aim::CaseTarget,
    asking::Asking,
    batch::Batch,
    queue::{Item, Queue, SORTS, has_changed},
};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        components::{filter_bar::FilterBar, list_detail},
        context::Context,
        dialogs::{old_picker::Picker, viewer::Viewer, write_prompt::WritePrompt},
        keys::{Action, KeyContext},
        message::{PendingWrite, Reply, Request, RequestId},
        state::{State, remote::Remote},
        tab::Tab,
    },
    model::{
        case::{ActionKind, Case, Listing},
        ids::{AgentId, ByAgent},
        write::WriteTarget,
    },
    outbox::Outcome,
    widgets::{Canvas, Scroll, TextField},
    workflows::{TargetState, WriteResult},
};

/// A status other than the queue's, with each agent's cases in it and the request for them.
type OtherStatus = (String, ByAgent<(Remote<Listing>, RequestId)>);

#[derive(Default)]
pub struct Cases {
    queue: Queue,
    filter: FilterBar,
    other: Option<OtherStatus>,
    /// The selected case read by itself, from an agent whose list gives only a summary.
    detail: Option<Item>,
    reading_detail: Option<(RequestId, AgentId)>,
    /// The case that was selected until a refresh took it away.
    displaced: Option<String>,
    /// A case that another tab asked for and that is not in the queue.
    sought: Option<(RequestId, AgentId)>,
    picking: Option<(RequestId, Action)>,
    asking: Option<Asking>,
    has_been_shown: bool,
    in_detail: bool,
    raw: bool,
    list_scroll: Scroll,
    detail_scroll: Scroll,
}

impl Cases {
    fn listings<'a>(other: &'a Option<OtherStatus>, state: &'a State) -> Vec<&'a Remote<Listing>> {
        match other {
            Some((_, listings)) => listings.iter().map(|(listing, _)| listing).collect(),
            None => state.agents.iter().map(|agent| &agent.queue).collect(),
        }
    }

    /// The selected case, as fully and as freshly as it is known.
    fn selected(&self) -> Option<&Item> {
        let listed = self.queue.selected()?;
        Some(
            self.detail
                .as_ref()
                .filter(|detail| detail.is(listed) && !has_changed(&detail.case, &listed.case))
                .unwrap_or(listed),
        )
    }

    fn rebuild(&mut self, cx: &mut Context) -> Option<Item> {
        let gone = self.queue.rebuild(
            &Self::listings(&self.other, &cx.state),
            &self.filter.query,
            &cx.state,
        );
        // Until the tab has been looked at, nothing has been read and nothing is selected.
        if !self.has_been_shown {
            self.queue.read = None;
            self.queue.select(0);
            return None;
        }
        self.read_detail(cx);
        gone
    }

    fn refilter(&mut self, cx: &mut Context) {
        if self.rebuild(cx).is_some() {
            self.select(0, cx);
        }
    }

    fn select(&mut self, index: usize, cx: &mut Context) {
        self.queue.select(index);
        self.displaced = None;
        self.detail_scroll.reset();
        self.read_detail(cx);
    }

    fn read_detail(&mut self, cx: &mut Context) {
        let Some(Item { agent, case }) = self.selected().filter(|item| {
            self.detail
                .as_ref()
                .is_none_or(|own| !Arc::ptr_eq(&own.case, &item.case))
        }) else {
            return;
        };
        if case.detail.is_summary {
            self.reading_detail = Some((
                cx.ask(Request::Case {
                    agent: *agent,
                    id: case.id.clone(),
                }),
                *agent,
            ));
        }
    }

    /// Lists the cases in this status, or the queue for `None`. What is already listed stays until it is read again.
    fn show_status(&mut self, status: Option<String>, cx: &mut Context) {
        let old = self
            .other
            .take()
            .filter(|(old, _)| Some(old) == status.as_ref());

        if let Some(status) = status {
            let agents = cx.state.agents.ids();
            let listing_of = |agent| {
                let kept = old
                    .as_ref()
                    .map(|(_, listings)| listings[agent].0.clone())
                    .unwrap_or_default();
                (
                    kept,
                    cx.ask(Request::Cases {
                        agent,
                        status: status.clone(),
                    }),
                )
            };
            let listings = agents.map(listing_of).collect();
            self.other = Some((status, listings));
        }
        self.refilter(cx);
    }

    fn statuses(state: &State) -> Vec<String> {
        let all: indexmap::IndexSet<_> = state
            .agents
            .iter()
            .flat_map(|agent| agent.case_statuses().iter().cloned())
            .collect();
        all.into_iter().collect()
    }

    fn aim(&self) -> Option<CaseTarget> {
        let Item { agent, case } = self.selected()?.clone();
        let read = self
            .queue
            .read
            .as_ref()
            .map_or(&case, |read| &read.case)
            .clone();
        Some(CaseTarget {
            agent,
            read,
            case,
            is_queued: self.other.is_none(),
            displaced: self.displaced.clone(),
        })
    }

    fn start_write(&mut self, kind: ActionKind, cx: &mut Context) {
        if !self.queue.marks.is_empty()
            && let Some(action) = kind.without_input()
        {
            let prompt = WritePrompt::new(Batch::new(action, &self.queue), &cx.state);
            return cx.open(prompt);
        }

        let Some(aim) = self.aim() else {
            return cx.info("No case is selected");
        };
        match aim.refusal(kind, &cx.state) {
            Some(error) => cx.error(&error),
            None => self.asking = aim.start(kind, cx),
        }
    }

    fn toggle_mark(&mut self, cx: &mut Context) {
        let Some(item) = self.selected().cloned() else {
            return;
        };
        match self.queue.marks.iter().position(|mark| mark.is(&item)) {
            Some(place) if has_changed(&self.queue.marks[place].case, &item.case) => {
                cx.info(format!(
                    "{} is now marked at version {}",
                    item.case.label,
                    item.case.version_text()
                ));
                self.queue.marks[place] = item;
            }
            Some(place) => drop(self.queue.marks.remove(place)),
            None => self.queue.marks.push(item),
        }
        self.select(self.queue.index + 1, cx);
    }

    fn take_report(&mut self, flight: &PendingWrite, report: &WriteResult, cx: &mut Context) {
        let Some(agent) = flight.connection.agent() else {
            return;
        };
        let is_target = |item: &Item| item.agent == agent && item.case.target() == flight.target;
        let is_done = matches!(report.outcome, Outcome::Done(_));
        let was_selected = self.queue.selected().is_some_and(is_target);
        if is_done {
            self.queue.marks.retain(|mark| !is_target(mark));
            if was_selected {
                self.select(self.queue.index + 1, cx);
            }
        }
        // The operator's own change is no news.
        if let Some(Ok(TargetState::Case(case))) = &report.target_state
            && self.queue.read.as_ref().is_some_and(is_target)
            && is_done
        {
            self.queue.read = Some(Item {
                agent,
                case: case.clone(),
            });
        }
        match self.other.as_ref().map(|(status, _)| status.clone()) {
            Some(status) => self.show_status(Some(status), cx),
            None => drop(self.rebuild(cx)),
        }
    }

    fn take_reply(
        &mut self,
        ticket: RequestId,
        reply: &crate::error::Result<Reply>,
        cx: &mut Context,
    ) {
        let mut listings = self
            .other
            .iter_mut()
            .flat_map(|(_, listings)| listings.iter_mut());
        if let Some((listing, _)) = listings.find(|(_, own)| *own == ticket) {
            match reply {
                Ok(Reply::Cases(cases)) => listing.set(Ok(cases.clone())),
                Ok(_) => {}
                Err(error) => listing.set(Err(error.clone())),
            }
            self.rebuild(cx);
        } else if let Some((_, agent)) = self.reading_detail.take_if(|(own, _)| *own == ticket)
            && let Ok(Reply::Case(case)) = reply
        {
            let detail = Item {
                agent,
                case: case.clone(),
            };
            let is_fuller =
                |read: &mut Item| read.is(&detail) && !has_changed(&detail.case, &read.case);
            self.queue.read = self
                .queue
                .read
                .take_if(is_fuller)
                .map(|_| detail.clone())
                .or(self.queue.read.take());
            self.detail = Some(detail);
        } else if let Some((_, agent)) = self.sought.take_if(|(own, _)| *own == ticket) {
            match reply {
                Ok(Reply::Case(case)) => self.show_outside_queue(agent, case, cx),
                Ok(_) => {}
                Err(error) => cx.error(error),
            }
        }
    }

    fn show_case(&mut self, agent: AgentId, id: &str, cx: &mut Context) {
        // An event names a case by an id that may stand for several, and then the first of them is shown.
        let queued = cx.state.agents[agent]
            .queue
            .cases()
            .iter()
            .find(|case| case.id == id || case.event_case_id == id);
        let Some(id) = queued.map(|case| case.id.clone()) else {
            cx.info(format!("{id} is not in the queue. Looking for it…"));
            return self.sought = Some((
                cx.ask(Request::Case {
                    agent,
                    id: id.to_owned(),
                }),
                agent,
            ));
        };

        (self.filter, self.other) = (FilterBar::default(), None);
        self.rebuild(cx);
        let place = self
            .queue
            .rows
            .iter()
            .position(|item| item.agent == agent && item.case.id == id);
        self.select(place.unwrap_or(0), cx);
    }

    /// On this case alone, whatever is marked, and only if it is still in the queue.
    fn act_on(&mut self, agent: AgentId, id: &str, kind: ActionKind, cx: &mut Context) {
        self.show_case(agent, id, cx);
        let Some(aim) = self
            .aim()
            .filter(|aim| aim.agent == agent && aim.case.id == id && aim.is_queued)
        else {
            return;
        };
        match aim.refusal(kind, &cx.state) {
            Some(error) => cx.error(&error),
            None => self.asking = aim.start(kind, cx),
        }
    }

    /// Lists the cases of its status, with it alone until the others arrive.
    fn show_outside_queue(&mut self, agent: AgentId, case: &Arc<Case>, cx: &mut Context) {
        let status = case.status.clone().unwrap_or_default();
        cx.info(format!("{} is {status}", case.label));
        let keeps_only_the_queue = cx.state.agents[agent].case_statuses().len() == 1;
        if keeps_only_the_queue && !case.is_open {
            return;
        }

        self.filter = FilterBar::default();
        self.show_status(Some(status), cx);
        if let Some((_, listings)) = &mut self.other {
            listings[agent].0.set(Ok(Listing {
                cases: vec![case.clone()],
                incomplete: None,
            }));
        }
        self.rebuild(cx);
        let place = self
            .queue
            .rows
            .iter()
            .position(|item| item.agent == agent && item.case.id == case.id);
        self.select(place.unwrap_or(0), cx);
    }
}

impl Component for Cases {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if self.filter.field.is_some() {
            &[KeyContext::Filter, KeyContext::Field]
        } else {
            &[KeyContext::Cases, KeyContext::List]
        }
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::OnCase(ActionKind::Resolve | ActionKind::Resume)
                if !self.queue.marks.is_empty() =>
            {
                true
            }
            Action::OnCase(kind)
                if !self.queue.marks.is_empty() && kind.without_input().is_some() =>
            {
                self.queue.marks.iter().any(|mark| mark.case.offers(kind))
            }
            Action::OnCase(kind) => self
                .aim()
                .is_some_and(|aim| aim.refusal(kind, state).is_none()),
            Action::Source => self
                .selected()
                .is_some_and(|item| item.case.has_source_file),
            Action::Mark | Action::MarkAll => {
                self.other.is_none() && self.selected().is_some() && !state.config.read_only
            }
            Action::Raw | Action::Copy | Action::Open | Action::NextPane => {
                self.selected().is_some()
            }
            Action::AskEva => self.selected().is_some() && state.config.eva.is_some(),
            Action::NextAgent | Action::PreviousAgent => false,
            _ => true,
        }
    }

    /// A case may have its own word for an action, such as "retry" for resuming a failed run.
    fn hint(&self, action: Action) -> Option<&'static str> {
        let Action::OnCase(kind) = action else {
            return None;
        };
        let is_for_marks = !self.queue.marks.is_empty() && kind.without_input().is_some();

        let item = if is_for_marks {
            self.queue.marks.iter().find(|mark| mark.case.offers(kind))
        } else {
            self.selected()
        };
        Some(item?.case.action(kind)?.verb)
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::OnCase(kind) => self.start_write(kind, cx),
            _ if !self.offers(action, &cx.state) => {}
            Action::Move(motion) if self.in_detail && self.filter.field.is_none() => {
                self.detail_scroll.by(motion)
            }
            Action::Move(motion) => self.select(
                self.list_scroll
                    .step(self.queue.index, self.queue.rows.len(), motion),
                cx,
            ),
            Action::NextPane => self.in_detail = !self.in_detail,
            Action::Open => self.in_detail = true,
            Action::Back if self.in_detail && self.filter.field.is_none() => self.in_detail = false,
            Action::Back if !self.filter.is_in_use() => self.queue.marks.clear(),
            Action::Filter | Action::Confirm | Action::Back => {
                self.in_detail = false;
                if self.filter.act(action) {
                    self.refilter(cx);
                }
            }
            Action::Mark => self.toggle_mark(cx),
            Action::MarkAll if self.queue.marks.is_empty() => {
                self.queue.marks = self.queue.rows.clone()
            }
            Action::MarkAll => self.queue.marks.clear(),
            Action::Raw => self.raw = !self.raw,
            Action::AskEva if let Some(Item { agent, case }) = self.selected() => {
                super::ask_eva::about(*agent, &format!("case {}", case.id), &case.title, cx)
            }
            Action::Copy if let Some(Item { case, .. }) = self.selected() => {
                cx.copy(if self.raw || self.in_detail {
                    format!("{:#}", case.json())
                } else {
                    case.id.clone()
                });
            }
            Action::Source if let Some(Item { agent, case }) = self.selected() => {
                let download = crate::workflows::triage::DownloadSource {
                    agent: *agent,
                    case_id: case.id.clone(),
                };
                Viewer::open_file(format!("Source file of {}", case.id), download, "", cx);
            }
            Action::Sort => {
                let present = SORTS
                    .iter()
                    .position(|(sort, _)| *sort == self.queue.sort)
                    .unwrap_or(0);
                self.picking = Some((
                    Picker::new("Sort", SORTS.map(|(_, name)| name))
                        .selecting(present)
                        .open(cx),
                    action,
                ));
            }
            Action::CaseStatus => {
                let statuses = Self::statuses(&cx.state);
                let present = statuses
                    .iter()
                    .position(|status| self.other.as_ref().is_some_and(|(own, _)| own == status));
                self.picking = Some((
                    Picker::new("Status", statuses)
                        .selecting(present.unwrap_or(0))
                        .open(cx),
                    action,
                ));
            }
            Action::Refresh if let Some((status, _)) = &self.other => {
                self.show_status(Some(status.clone()), cx)
            }
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.filter.field.as_mut()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        if self.filter.read_field() {
            self.refilter(cx);
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        self.asking = self
            .asking
            .take()
            .and_then(|asking| asking.receive(broadcast, cx));
        match broadcast {
            Broadcast::QueueRead if self.other.is_none() => {
                // Our own write may show in the list before its reply comes.
                let is_ours =
                    |gone: &Item| cx.state.outbox.is_sending(gone.agent, &gone.case.target());
                let ours = self.queue.selected().is_some_and(is_ours);
                let unmarked = self
                    .queue
                    .drop_lost_marks(&cx.state)
                    .filter(|mark| !is_ours(mark));
                // With the last mark gone, r is about the selected case again, which the operator may not expect.
                let last_mark = unmarked.clone().filter(|_| self.queue.marks.is_empty());
                unmarked.iter().for_each(|mark| {
                    cx.info(format!(
                        "{} was marked, and has left the queue",
                        mark.case.label
                    ))
                });
                if let Some(gone) = self.rebuild(cx).filter(|_| !ours).or(last_mark) {
                    self.displaced = Some(gone.case.label.clone());
                }
            }
            Broadcast::TabShown(Tab::Cases) => {
                self.has_been_shown = true;
                self.read_detail(cx);
            }
            Broadcast::ShowCase { agent, id } => self.show_case(*agent, id, cx),
            Broadcast::ActOnCase { agent, id, action } => self.act_on(*agent, id, *action, cx),
            Broadcast::WriteFinished(flight, report)
                if matches!(flight.target, WriteTarget::Case(_)) =>
            {
                self.take_report(flight, report, cx)
            }
            Broadcast::OldReply(ticket, reply) => self.take_reply(*ticket, reply, cx),
            Broadcast::Picked(ticket, index) => {
                match self.picking.take_if(|(own, _)| own == ticket) {
                    Some((_, Action::Sort)) => {
                        self.queue.sort = SORTS[*index].0;
                        self.rebuild(cx);
                    }
                    Some(_) => {
                        self.queue.marks.clear();
                        self.show_status(
                            Self::statuses(&cx.state)
                                .into_iter()
                                .nth(*index)
                                .filter(|_| *index > 0),
                            cx,
                        );
                    }
                    None => {}
                }
            }
            _ => {}
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let [list, detail] = list_detail::split(area, 52);
        self.draw_detail(canvas, detail, state);
        self.draw_list(canvas, list, state);
    }
}
