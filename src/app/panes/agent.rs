//! Tab 1: one agent at a glance.

use ratatui::layout::{Constraint, Layout, Rect};
use serde_json::Value;

use super::switch_agent;
use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        component::Component,
        components::list_detail,
        context::Context,
        event_line,
        keys::{Action, KeyContext},
        state::{State, agents::AgentState},
        tab::Tab,
    },
    json,
    model::event::StreamState,
    time,
    widgets::{
        Canvas, Line, Role, Scroll, document,
        table::{Column, Table},
    },
};

#[derive(Clone, Copy, Default, PartialEq)]
enum Focus {
    #[default]
    Cases,
    Events,
    Manifest,
    Status,
}

#[derive(Default)]
pub struct Dashboard {
    focus: Focus,
    selected: Option<String>,
    raw: bool,
    manifest_scroll: Scroll,
    status_scroll: Scroll,
    cases_scroll: Scroll,
}

impl Dashboard {
    fn index(&self, agent: &AgentState) -> usize {
        agent
            .queue
            .cases()
            .iter()
            .position(|case| Some(&case.id) == self.selected.as_ref())
            .unwrap_or(0)
    }

    fn draw_manifest(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let agent = &state.agents[state.current_agent];
        let place = if state.agents.len() > 1 {
            format!(
                " · {} of {}",
                state.current_agent.position() + 1,
                state.agents.len()
            )
        } else {
            String::new()
        };
        let title = chrome::title(format!("Manifest · {}{place}", agent.name()), &agent.info);
        let inner = canvas.panel(area, &title, self.focus == Focus::Manifest);
        let mut lines = chrome::state_lines(&agent.info);
        let address = ("address".to_owned(), agent.connection.address.to_string());
        lines.extend(match &agent.info.value {
            Some(manifest) if self.raw => document::raw(&manifest.json),
            manifest => document::labelled(
                manifest
                    .iter()
                    .flat_map(|manifest| manifest.summary.clone())
                    .chain([address]),
            ),
        });
        canvas.scrolled(inner, &lines, &self.manifest_scroll);
    }

    fn draw_status(&self, canvas: &mut Canvas, area: Rect, agent: &AgentState) {
        let (role, mark, state) = chrome::health(agent);
        let is_stale = agent.status.value.is_some()
            && (agent.info.error.is_some() || agent.status.error.is_some());
        let title = Line::new(Role::Title, "Status ")
            .and(role, format!("{mark} {state}"))
            .and(Role::Warning, if is_stale { " (stale)" } else { "" });
        let inner = canvas.panel(area, &title, self.focus == Focus::Status);
        let mut lines = if agent.info.error.is_none() {
            chrome::state_lines(&agent.status)
        } else {
            Vec::new()
        };
        lines.extend(
            agent
                .readiness
                .error
                .iter()
                .map(|error| Line::error(&error.clone().context("readiness"))),
        );
        let mut shown = agent.status.value.clone().unwrap_or(Value::Null);
        if let Some(readiness) = agent.readiness.value.as_ref().filter(|_| shown.is_object()) {
            let mut rest = readiness.json.clone();
            if readiness.ready && !self.raw {
                agent.dialect().readiness.state.take(&mut rest);
            }
            if json::leaves(&rest)
                .iter()
                .any(|(path, _)| !path.0.is_empty())
            {
                shown["(ready)"] = rest;
            }
        }
        if !shown.is_null() {
            lines.extend(if self.raw {
                document::raw(&shown)
            } else {
                document::fields(&shown)
            });
        }
        canvas.scrolled(inner, &lines, &self.status_scroll);
    }

    fn draw_cases(&self, canvas: &mut Canvas, area: Rect, agent: &AgentState, state: &State) {
        let (cases, focused) = (agent.queue.cases(), self.focus == Focus::Cases);
        let count = agent
            .queue
            .value
            .as_ref()
            .map(|_| format!(" · {}", cases.len()))
            .unwrap_or_default();
        let inner = canvas.panel(
            area,
            &chrome::title(format!("Open cases{count}"), &agent.queue),
            focused,
        );
        if cases.is_empty() {
            let lines = match (chrome::state_lines(&agent.queue), &agent.info.error) {
                (_, Some(_)) => vec![Line::muted("Not known until the agent answers")],
                (lines, _) if lines.is_empty() => {
                    vec![Line::new(Role::Good, "No case needs attention")]
                }
                (lines, _) => lines,
            };
            canvas.paragraph(inner, &lines);
            return;
        }
        let ids = cases
            .iter()
            .take(50)
            .chain(cases.last())
            .map(|case| &case.label);
        let columns = [
            Column::fitting("", ids, 20),
            Column::fixed("", 3),
            Column::flexible(""),
        ];
        let table = Table {
            columns: &columns,
            length: cases.len(),
            selected: Some(self.index(agent)),
            focused,
            scroll: &self.cases_scroll,
        };
        table.draw(canvas, inner, |row| {
            let age = cases[row]
                .created
                .map(|created| time::age(created, state.now))
                .unwrap_or_default();
            vec![
                Line::plain(&cases[row].label),
                Line::muted(age),
                Line::plain(&cases[row].title),
            ]
        });
    }

    fn draw_events(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let agent = &state.agents[state.current_agent];
        let title =
            Line::new(Role::Title, "Events ").join(chrome::link(&agent.stream, &state.zone));
        let inner = canvas.panel(area, &title, self.focus == Focus::Events);
        let list =
            event_line::draw_warnings(canvas, inner, event_line::warnings(agent, &state.zone));
        let own = state
            .events
            .rows()
            .iter()
            .rev()
            .filter(|row| row.agent == state.current_agent && row.event().is_some());
        let newest: Vec<_> = own.take(list.height.into()).collect();
        let style = event_line::Style::within(list.width, &state.zone);
        for (place, row) in newest.iter().rev().enumerate() {
            canvas.line(list, place, &event_line::line(row, state, &style));
        }
        if newest.is_empty() {
            canvas.line(
                list,
                0,
                &Line::muted(if agent.stream == StreamState::NotOffered {
                    "This agent offers no events"
                } else {
                    "No events yet"
                }),
            );
        }
    }
}

impl Component for Dashboard {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Agent, KeyContext::List]
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        match (action, self.focus) {
            (Action::Open, Focus::Cases) => {
                !state.agents[state.current_agent].queue.cases().is_empty()
            }
            (Action::Open, focus) => focus == Focus::Events,
            (Action::Move(_) | Action::Copy, focus) => focus != Focus::Events,
            _ => !matches!(action, Action::Filter | Action::Back),
        }
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        let agent = &cx.state.agents[cx.state.current_agent];
        let cases = agent.queue.cases();
        let selected = cases.get(self.index(agent)).map(|case| case.id.clone());
        match (action, self.focus) {
            (Action::NextAgent | Action::PreviousAgent, _) => {
                switch_agent(action, cx);
                *self = Self {
                    focus: self.focus,
                    raw: self.raw,
                    ..Self::default()
                };
            }
            (Action::NextPane, Focus::Cases) => self.focus = Focus::Events,
            (Action::NextPane, Focus::Events) => self.focus = Focus::Manifest,
            (Action::NextPane, Focus::Manifest) => self.focus = Focus::Status,
            (Action::NextPane, Focus::Status) => self.focus = Focus::Cases,
            (Action::Raw, _) => self.raw = !self.raw,
            (Action::Move(motion), Focus::Manifest) => self.manifest_scroll.by(motion),
            (Action::Move(motion), Focus::Status) => self.status_scroll.by(motion),
            (Action::Move(motion), Focus::Cases) => {
                self.selected = cases
                    .get(
                        self.cases_scroll
                            .step(self.index(agent), cases.len(), motion),
                    )
                    .map(|case| case.id.clone());
            }
            (Action::Open, Focus::Cases) if let Some(id) = selected => {
                cx.broadcast(Broadcast::TabShown(Tab::Cases));
                cx.broadcast(Broadcast::ShowCase {
                    agent: cx.state.current_agent,
                    id,
                });
            }
            (Action::Open, Focus::Events) => cx.broadcast(Broadcast::TabShown(Tab::Events)),
            (Action::Copy, Focus::Cases) if let Some(id) = selected => cx.copy(id),
            (Action::Copy, Focus::Manifest) if let Some(manifest) = &agent.info.value => {
                cx.copy(format!("{:#}", manifest.json))
            }
            (Action::Copy, Focus::Status) if let Some(status) = &agent.status.value => {
                cx.copy(format!("{status:#}"))
            }
            _ => {}
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let agent = &state.agents[state.current_agent];
        let halves = Layout::horizontal([Constraint::Fill(9), Constraint::Fill(11)]);
        let [top, bottom] = Layout::vertical([
            Constraint::Length((area.height * 2 / 5).min(14)),
            Constraint::Fill(1),
        ])
        .areas(area);
        let ([manifest, status], [cases, events]) = (
            halves.areas(top),
            list_detail::split(
                bottom,
                if area.width >= crate::app::components::list_detail::SIDE_BY_SIDE_WIDTH {
                    40
                } else {
                    45
                },
            ),
        );
        self.draw_manifest(canvas, manifest, state);
        self.draw_status(canvas, status, agent);
        self.draw_cases(canvas, cases, agent, state);
        self.draw_events(canvas, events, state);
    }
}
