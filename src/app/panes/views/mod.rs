//! Tab 8: whatever views an agent declares. Nothing here names a view, a column or a filter of any agent.

mod filters;

use std::{collections::HashMap, mem, sync::Arc};

use ratatui::layout::Rect;

use self::filters::{Asking, Chosen};
use super::{sections, switch_agent};
use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        component::Component,
        components::record_list::RecordList,
        context::Context,
        dialogs::{
            offer::{OnRecord, Press},
            old_picker::Picker,
            viewer::Viewer,
        },
        keys::{Action, KeyContext},
        message::{Reply, Request, RequestId},
        state::{State, remote::Remote},
        tab::Tab,
    },
    clients::eacp::set_dialect_entry,
    error::{Error, Result},
    model::{
        ids::AgentId,
        list::{Export, ListKind, Pager},
        view::View,
    },
    widgets::{Canvas, Line, Role, TextField},
    workflows::TargetState,
};

#[derive(Default)]
pub struct Views {
    agent: AgentId,
    is_shown: bool,
    declared: Remote<Arc<[View]>>,
    loading: Option<RequestId>,
    index: usize,
    /// By the view's id.
    chosen: HashMap<String, Chosen>,
    list: Option<RecordList>,
    asking: Option<Asking>,
    /// The question for an action, with what each answer would start.
    picking: Option<(RequestId, Vec<Press>)>,
    /// The other agents' views, each as it was left.
    parked: HashMap<AgentId, Self>,
}

impl Views {
    fn all(&self) -> &[View] {
        self.declared.value.as_deref().unwrap_or_default()
    }

    fn view(&self) -> Option<&View> {
        self.all()
            .get(self.index)
            .filter(|view| view.fault.is_none())
    }

    fn chosen(&self) -> Chosen {
        self.view()
            .and_then(|view| self.chosen.get(&view.id))
            .cloned()
            .unwrap_or_default()
    }

    fn load(&mut self, cx: &mut Context) {
        if self.agent != cx.state.current_agent {
            let mut parked = mem::take(&mut self.parked);
            let next = Self {
                agent: cx.state.current_agent,
                is_shown: self.is_shown,
                asking: None,
                picking: None,
                ..parked.remove(&cx.state.current_agent).unwrap_or_default()
            };
            parked.insert(self.agent, mem::replace(self, next));
            self.parked = parked;
        }
        self.loading = Some(cx.ask(Request::Views { agent: self.agent }));
    }

    fn open_view(&mut self, cx: &mut Context) {
        let dialect = cx.state.agents[self.agent].dialect();
        let list = |view: &View| {
            let pager = Pager::new(ListKind::View {
                id: view.id.clone(),
                filters: self.chosen(),
            });
            RecordList::new(self.agent, pager, &dialect.records.id, view.columns.clone())
        };
        (self.list, self.asking) = (self.view().map(list), None);
        self.list.iter_mut().for_each(|list| list.load(cx));
    }

    fn take_views(&mut self, views: &Arc<[View]>, cx: &mut Context) {
        let old = self.all().get(self.index).cloned();
        self.declared.set(Ok(views.clone()));
        let same = old
            .as_ref()
            .and_then(|old| views.iter().position(|view| view.id == old.id));
        self.index = same
            .or(views.iter().position(|view| view.fault.is_none()))
            .unwrap_or(0);
        for view in views.iter() {
            self.chosen
                .entry(view.id.clone())
                .or_default()
                .retain(|(key, _)| view.filters.iter().any(|filter| filter.key == *key));
        }
        match &mut self.list {
            Some(list) if old.as_ref() == views.get(self.index) => list.load_if_short(cx),
            _ => self.open_view(cx),
        }
    }

    fn presses(&self, state: &State) -> Result<Vec<Press>> {
        let agent_state = &state.agents[self.agent];
        let (view, list) = self
            .view()
            .zip(self.list.as_ref())
            .filter(|(view, _)| !view.actions.is_empty())
            .ok_or_else(|| Error::failed("This view declares no actions"))?;
        let read = list
            .selected()
            .ok_or_else(|| Error::failed("No record is selected"))?;
        let id = agent_state
            .dialect()
            .records
            .id
            .find(&read.json)
            .ok_or_else(|| {
                Error::failed("This record has no id")
                    .with_hint(set_dialect_entry(agent_state.name(), "record_id"))
            })?;
        crate::outbox::writable(&agent_state.connection)?;
        let on = OnRecord {
            view: view.id.clone(),
            id: id.clone(),
            read: read.clone(),
            is_displaced: list.is_displaced,
        };
        Ok(view
            .actions
            .iter()
            .map(|offer| Press {
                agent: self.agent,
                instance_id: list.instance_id.clone(),
                offer: offer.clone(),
                on: Some(on.clone()),
            })
            .collect())
    }

    fn choose_action(&mut self, cx: &mut Context) -> Result<()> {
        let presses = self.presses(&cx.state)?;
        if let [only] = &presses[..] {
            return only.clone().start(cx);
        }
        self.picking = Some((
            Picker::new("Action", presses.iter().map(|press| &press.offer.title)).open(cx),
            presses,
        ));
        Ok(())
    }
}

impl Component for Views {
    fn key_contexts(&self) -> &'static [KeyContext] {
        self.list
            .as_ref()
            .and_then(RecordList::contexts)
            .unwrap_or(&[
                KeyContext::Views,
                KeyContext::Records,
                KeyContext::Sections,
                KeyContext::List,
            ])
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::NextAgent | Action::PreviousAgent => true,
            Action::NextSection | Action::PreviousSection | Action::Section(_) => {
                self.all().len() > 1
            }
            Action::RunRecordAction => self.presses(state).is_ok(),
            Action::ViewFilters => self.view().is_some_and(|view| !view.filters.is_empty()),
            Action::Export => self.view().is_some_and(|view| view.has_export),
            other => self.list.as_ref().is_some_and(|list| list.offers(other)),
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        let view = self.view().cloned().unwrap_or_default();
        match action {
            Action::RunRecordAction => self
                .choose_action(cx)
                .unwrap_or_else(|error| cx.error(&error)),
            Action::Refresh => {
                self.list.iter_mut().for_each(|list| list.load(cx));
                self.load(cx);
            }
            _ if !self.offers(action, &cx.state) => {}
            Action::NextAgent | Action::PreviousAgent => {
                switch_agent(action, cx);
                self.load(cx);
            }
            Action::NextSection | Action::PreviousSection | Action::Section(_) => {
                self.index = sections::step(self.index, self.all().len(), action);
                self.open_view(cx);
            }
            Action::ViewFilters => {
                self.asking = Some(Asking::start(&view.filters, &self.chosen(), cx))
            }
            Action::Export => {
                let export = Export::View {
                    id: view.id.clone(),
                    filters: self.chosen(),
                };
                Viewer::open_export(&view.id, self.agent, export, cx);
            }
            _ if let Some(list) = &mut self.list => {
                list.act(action, cx);
                if let Some(id) = list
                    .selected_id()
                    .filter(|_| matches!(action, Action::Open | Action::NextPane))
                {
                    list.read_detail(
                        Request::Record {
                            agent: self.agent,
                            view: view.id,
                            id,
                        },
                        cx,
                    );
                }
            }
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.list.as_mut()?.filter.field.as_mut()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.list.iter_mut().for_each(|list| list.field_changed(cx));
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let parked = self.parked.values_mut().flat_map(|other| &mut other.list);
        self.list
            .iter_mut()
            .chain(parked)
            .for_each(|list| list.receive(broadcast, cx));
        if let Some((asking, id)) = self
            .asking
            .take()
            .zip(self.view().map(|view| view.id.clone()))
        {
            let (before, chosen) = (self.chosen(), self.chosen.entry(id).or_default());
            self.asking = asking.receive(broadcast, chosen, cx);
            if *chosen != before {
                self.open_view(cx);
            }
        }
        match broadcast {
            Broadcast::TabShown(tab) => {
                self.is_shown = *tab == Tab::Views;
                if self.is_shown {
                    self.load(cx);
                }
            }
            Broadcast::AgentReached(agent)
                if self.is_shown
                    && *agent == self.agent
                    && self
                        .declared
                        .error
                        .as_ref()
                        .is_some_and(|error| !error.is_not_offered()) =>
            {
                self.load(cx)
            }
            Broadcast::OldReply(ticket, Ok(Reply::Views(views)))
                if self.loading == Some(*ticket) =>
            {
                self.take_views(views, cx)
            }
            Broadcast::OldReply(ticket, Err(error)) if self.loading == Some(*ticket) => {
                self.declared.set(Err(error.clone()))
            }
            Broadcast::Picked(ticket, place)
                if let Some((_, mut presses)) = self.picking.take_if(|(own, _)| own == ticket) =>
            {
                presses
                    .swap_remove(*place)
                    .start(cx)
                    .unwrap_or_else(|error| cx.error(&error));
            }
            Broadcast::WriteFinished(flight, report) if flight.connection == self.agent.into() => {
                let is_of_this_view = self
                    .view()
                    .is_some_and(|view| flight.target.is_record_of(&view.id));
                match (&mut self.list, &report.target_state) {
                    (Some(list), Some(Ok(TargetState::Record(record)))) if is_of_this_view => {
                        list.replace(record)
                    }
                    (Some(list), _) if is_of_this_view => list.load_if_short(cx),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let names: Vec<_> = self
            .all()
            .iter()
            .map(|view| (view.title.as_str(), view.fault.is_none()))
            .collect();
        let (area, mut lines) = (
            sections::draw(canvas, area, &names, self.index, state),
            chrome::state_lines(&self.declared),
        );
        if let Some((view, list)) = self.view().zip(self.list.as_ref()) {
            let area = canvas.paragraph(area, &lines);
            return list.draw(
                canvas,
                area,
                &(view.title.clone() + &filters::summary(&view.filters, &self.chosen())),
                state,
            );
        }
        lines.extend(
            self.all()
                .get(self.index)
                .and_then(|view| view.usable().err())
                .as_ref()
                .map(Line::error),
        );
        lines.extend(
            lines
                .is_empty()
                .then(|| Line::muted("This agent declares no views")),
        );
        let inner = canvas.panel(area, &Line::new(Role::Title, "Views"), false);
        canvas.paragraph(inner, &lines);
    }
}
