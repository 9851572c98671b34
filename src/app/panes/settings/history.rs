//! The history of an agent's settings, read a page at a time as the operator scrolls.

use std::sync::Arc;

use ratatui::layout::Rect;
use serde_json::Value;

use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::{Reply, Request, RequestId},
        state::{State, remote::Remote},
    },
    form::Schema,
    json,
    model::{ids::AgentId, list::Pager},
    text,
    widgets::{
        Canvas, Line, Scroll, dialog_width, document, split_bottom, split_top,
        table::{Column, Table},
    },
    workflows::settings,
};

/// The next page is asked for when the selection comes this near the end.
const READ_AHEAD: usize = 20;

pub struct History {
    agent: AgentId,
    schema: Arc<Schema>,
    entries: Remote<Vec<Value>>,
    pager: Option<Pager>,
    loading: Option<RequestId>,
    selected: usize,
    in_detail: bool,
    scroll: Scroll,
    detail_scroll: Scroll,
    closed: bool,
}

impl History {
    pub fn new(schema: Arc<Schema>, instance_id: &str, cx: &mut Context) -> Self {
        let (agent, (entries, scroll, detail_scroll)) =
            (cx.state.current_agent, Default::default());
        let loading = Some(cx.ask(Request::SettingsHistory {
            agent,
            schema: schema.clone(),
            pager: settings::history_pager(instance_id).into(),
        }));
        Self {
            agent,
            schema,
            entries,
            pager: None,
            loading,
            selected: 0,
            in_detail: false,
            scroll,
            detail_scroll,
            closed: false,
        }
    }

    fn entries(&self) -> &[Value] {
        self.entries.value.as_deref().unwrap_or_default()
    }

    fn values<'a>(&'a self, state: &State) -> Option<&'a Value> {
        state.agents[self.agent]
            .dialect()
            .history
            .values
            .find(self.entries().get(self.selected)?)
            .filter(|values| values.is_object())
    }

    fn load_into_form(&mut self, cx: &mut Context) {
        let (Some(values), Some(open)) = (self.values(&cx.state), super::open(&cx.state)) else {
            return cx.info("The agent does not give the values of this change");
        };
        // Beside a list of what changed, the values are all of them. Alone, they may be only those that changed.
        let is_whole = cx.state.agents[self.agent]
            .dialect()
            .history
            .changes
            .find(&self.entries()[self.selected])
            .is_some();
        let mut changes = json::changes(open.form.masked(), values);
        let kept = changes
            .extract_if(.., |change| change.new.is_none() && !is_whole)
            .count();
        let kept = if kept > 0 {
            format!(
                " (but for {}, which it does not name)",
                text::count(kept, "field")
            )
        } else {
            String::new()
        };
        super::load_changes(changes, &format!("That change's values{kept}"), cx);
        cx.broadcast(Broadcast::SettingsEdited);
        self.closed = true;
    }
}

impl Component for History {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::History, KeyContext::Dialog, KeyContext::List]
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match action {
            Action::Confirm => self.values(state).is_some(),
            other => {
                matches!(other, Action::Move(_) | Action::NextPane | Action::Copy)
                    && !self.entries().is_empty()
            }
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) if self.in_detail => self.detail_scroll.by(motion),
            Action::Move(motion) => {
                self.selected = self
                    .scroll
                    .step(self.selected, self.entries().len(), motion);
                self.detail_scroll.reset();
                let is_near_end =
                    self.selected + READ_AHEAD >= self.entries().len() && self.loading.is_none();
                if let Some(pager) = self
                    .pager
                    .clone()
                    .filter(|pager| is_near_end && pager.has_more())
                {
                    self.loading = Some(cx.ask(Request::SettingsHistory {
                        agent: self.agent,
                        schema: self.schema.clone(),
                        pager: Box::new(pager),
                    }));
                }
            }
            Action::NextPane => self.in_detail = !self.in_detail,
            Action::Copy if let Some(entry) = self.entries().get(self.selected) => {
                cx.copy(format!("{entry:#}"))
            }
            Action::Confirm => self.load_into_form(cx),
            Action::Back => self.closed = true,
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) {
        let Broadcast::OldReply(ticket, reply) = broadcast else {
            return;
        };
        match reply {
            _ if self.loading.take_if(|own| own == ticket).is_none() => {}
            Ok(Reply::SettingsHistory(page)) => {
                self.entries
                    .value
                    .get_or_insert_default()
                    .extend(page.entries.iter().cloned());
                (self.entries.error, self.pager) =
                    (page.pager.stuck.clone(), Some(page.pager.clone()));
            }
            Ok(_) => {}
            Err(error) => self.entries.set(Err(error.clone())),
        }
    }

    fn is_closed(&self) -> bool {
        self.closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let (agent, entries) = (&state.agents[self.agent], self.entries());
        let more = if self.pager.as_ref().is_some_and(Pager::has_more) {
            "+"
        } else {
            ""
        };
        let inner = canvas.dialog(
            area,
            &format!(
                "Settings history · {} · {}{more}",
                agent.name(),
                entries.len()
            ),
            dialog_width(area, 140),
            34,
        );
        let rest = canvas.paragraph(inner, &chrome::state_lines(&self.entries));
        let Some(selected) = entries.get(self.selected) else {
            canvas.paragraph(
                rest,
                &Vec::from_iter(
                    self.entries
                        .value
                        .as_ref()
                        .map(|_| Line::muted("No change has been recorded")),
                ),
            );
            return;
        };
        let (list, detail) = split_bottom(rest, usize::from(rest.height) / 2);
        let third = usize::from(list.width) / 4;
        let columns = [
            Column::fixed("version", 7).optional(),
            Column::fixed("when", 16),
            Column::fixed("who", third.min(18)),
            Column::flexible("why"),
            Column::fixed("what", third),
        ];
        let table = Table {
            columns: &columns,
            length: entries.len(),
            selected: Some(self.selected),
            focused: !self.in_detail,
            scroll: &self.scroll,
        };
        table.draw(canvas, list, |row| {
            let mut cells = settings::history_row(&entries[row], agent.dialect(), &state.zone);
            cells[1].truncate(cells[1].floor_char_boundary(16));
            cells.map(Line::plain).into()
        });
        canvas.scrolled(
            split_top(detail, 1).1,
            &document::fields(selected),
            &self.detail_scroll,
        );
    }
}
