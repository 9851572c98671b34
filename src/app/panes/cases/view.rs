//! Drawing the queue and the selected case.

use ratatui::layout::Rect;

use super::{
    Cases,
    queue::{Item, SORTS, Sort, has_changed},
};
use crate::{
    app::{event_line, state::State, tab::Tab},
    json,
    model::{
        case::{Case, SectionBody},
        ids::AgentId,
    },
    text, time,
    widgets::{Canvas, Line, Role, document, markdown, split_top, table::Table},
};

const CASE_EVENTS: usize = 20;

/// What differs between two versions of a case, field by field.
pub fn differences(read: &Case, present: &Case) -> Vec<Line> {
    let mut lines = document::changes(&json::fine_changes(&read.json(), &present.json()));
    if read.instance_id != present.instance_id {
        lines.insert(
            0,
            Line::new(
                Role::Error,
                format!(
                    "  The agent is now another instance, {}",
                    present.instance_id
                ),
            ),
        );
    }
    lines
}

impl Cases {
    pub(super) fn draw_list(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let (queue, listings) = (&self.queue, Self::listings(&self.other, state));
        let queue_status = state.agents[AgentId::FIRST]
            .case_statuses()
            .first()
            .map_or("open", String::as_str);
        let status = self
            .other
            .as_ref()
            .map_or(queue_status, |(status, _)| status);
        let mut letters = status.chars();
        let mut title = format!(
            "{}{} cases · ",
            letters.next().unwrap_or(' ').to_uppercase(),
            letters.as_str()
        );
        title += &if self.filter.query.is_empty() {
            queue.total.to_string()
        } else {
            format!("{} of {}", queue.rows.len(), queue.total)
        };
        let is_loading = listings.iter().any(|listing| listing.is_loading());
        let shortfalls: Vec<_> = listings
            .iter()
            .zip(state.agents.iter())
            .filter_map(|(listing, agent)| Some((agent, listing.shortfall()?)))
            .collect();
        let sort = SORTS
            .iter()
            .find(|(sort, _)| *sort == queue.sort && *sort != Sort::Oldest);
        let title = Line::new(Role::Title, title)
            .and(
                Role::Warning,
                if !shortfalls.is_empty() {
                    ", incomplete"
                } else if is_loading {
                    ", loading"
                } else {
                    ""
                },
            )
            .and(
                Role::Key,
                if queue.marks.is_empty() {
                    String::new()
                } else {
                    format!(" · {} marked", queue.marks.len())
                },
            )
            .and(
                Role::Muted,
                sort.map(|(_, name)| format!(" · {name}"))
                    .unwrap_or_default(),
            );
        let inner = canvas.panel(area, &title, !self.in_detail);
        let mut list = self.filter.draw(canvas, inner, state.keymap);
        let notes = shortfalls.iter().map(|(agent, error)| {
            Line::new(Role::Warning, format!("{}: ", agent.name())).join(Line::error(error))
        });
        if queue.rows.is_empty() {
            let why = match () {
                () if queue.total > 0 => Line::muted("No case matches the filter"),
                () if is_loading => Line::muted("Loading…"),
                () if !shortfalls.is_empty() => Line::default(),
                () if !super::super::is_offered(Tab::Cases, state) => {
                    Line::muted("No agent offers attention cases")
                }
                () if self.other.is_some() => Line::muted(format!("No case is {status}")),
                () => Line::new(Role::Good, "The queue is clear"),
            };
            canvas.paragraph(list, &notes.chain([why]).collect::<Vec<_>>());
            return;
        }
        for note in notes.take(usize::from(list.height) / 3) {
            canvas.line(list, 0, &note);
            list = split_top(list, 1).1;
        }
        let table = Table {
            columns: &queue.columns,
            length: queue.rows.len(),
            selected: Some(queue.index),
            focused: !self.in_detail,
            scroll: &self.list_scroll,
        };
        table.draw(canvas, list, |row| self.cells(&queue.rows[row], state));
    }

    fn cells(&self, item: &Item, state: &State) -> Vec<Line> {
        let (case, target) = (&item.case, item.case.target());
        let mark = match self.queue.mark_of(item) {
            _ if state.outbox.is_sending(item.agent, &target) => Line::new(Role::Warning, "…"),
            _ if state.unsettled_write(item.agent, &target).is_some() => {
                Line::new(Role::Warning, "?")
            }
            Some(mark) if has_changed(&mark.case, case) => Line::new(Role::Warning, "≠"),
            Some(_) => Line::new(Role::Key, "*"),
            None => Line::default(),
        };
        let found = |role, text: &str| {
            Line::new(role, text).highlighted(&self.filter.query.highlights(text))
        };
        let age = Line::muted(
            case.created
                .map(|created| time::age(created, state.now))
                .unwrap_or_default(),
        );
        let agent = found(Role::Muted, state.agents[item.agent].name());
        vec![
            mark,
            found(Role::Text, &case.label),
            age,
            agent,
            found(Role::Text, &case.title),
            found(Role::Muted, &case.reason_code),
        ]
    }

    pub(super) fn draw_detail(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let Some(item @ Item { agent, case }) = self.selected() else {
            canvas.panel(area, &Line::muted("No case"), false);
            return;
        };
        let version = format!("version {}", case.version_text());
        let title = [case.label.as_str(), &version, &case.reason_code]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>();
        let inner = canvas.panel(
            area,
            &Line::new(Role::Title, title.join(" · ")),
            self.in_detail,
        );
        let mut lines = Vec::new();
        lines.extend(self.displaced.iter().map(|id| {
            Line::new(
                Role::Warning,
                format!("{id}, which was selected, has left the queue."),
            )
        }));
        let earlier = self
            .queue
            .mark_of(item)
            .into_iter()
            .chain(&self.queue.read)
            .find(|read| has_changed(&read.case, case));
        if let Some(read) = earlier {
            lines.push(Line::new(
                Role::Warning,
                format!(
                    "Changed since you read version {}:",
                    read.case.version_text()
                ),
            ));
            lines.extend(differences(&read.case, case));
        }
        lines.extend(if self.raw {
            document::raw(&case.json())
        } else {
            sections(*agent, case, inner, state)
        });
        canvas.scrolled(inner, &lines, &self.detail_scroll);
    }
}

/// The case's own sections, then its events and the facts about it.
fn sections(agent: AgentId, case: &Case, area: Rect, state: &State) -> Vec<Line> {
    let mut lines = vec![Line::new(Role::Title, &case.title)];
    if let Some(warning) = &case.detail.warning {
        lines.push(Line::new(Role::Warning, format!("! {warning}.")));
    }

    let mut add_section = |title: &str, body: Vec<Line>| {
        if !body.is_empty() && !title.is_empty() {
            // A short pane has no rows to spare.
            if area.height > 16 {
                lines.push(Line::default());
            }
            lines.push(Line::new(Role::Key, title));
        }
        lines.extend(body);
    };

    for section in &case.detail.sections {
        let body = match &section.body {
            SectionBody::Markdown(source) if source.trim().is_empty() => Vec::new(),
            SectionBody::Markdown(source) => markdown::rows(source, area.width.into(), Role::Text),
            SectionBody::Fields(fields) => document::fields(fields),
            SectionBody::Rows(rows) => document::labelled(rows.iter().cloned()),
        };
        add_section(&section.title, body);
    }
    add_section("Events", event_lines(agent, case, area.width, state));
    add_section("About", fact_lines(agent, case, state));
    lines
}

/// The case's latest events, oldest first.
fn event_lines(agent: AgentId, case: &Case, width: u16, state: &State) -> Vec<Line> {
    let style = event_line::Style::within(width, &state.zone);

    let mut lines = Vec::new();
    for row in state
        .events
        .of_case(agent, &case.event_case_id)
        .take(CASE_EVENTS)
    {
        let text = event_line::line(row, state, &style).text();
        lines.push(Line::plain(text::clip(text.trim_end(), width.into())));
    }
    lines.reverse();
    lines
}

fn fact_lines(agent: AgentId, case: &Case, state: &State) -> Vec<Line> {
    let mut facts = vec![(
        "agent".to_owned(),
        state.agents[agent].described(&case.instance_id),
    )];
    if let Some(status) = &case.status {
        facts.push(("status".to_owned(), status.clone()));
    }
    if let Some(created) = case.created {
        facts.push((
            "created".to_owned(),
            time::date_and_clock(created, &state.zone),
        ));
    }
    facts.extend(case.detail.facts.iter().cloned());

    document::labelled(facts)
}
