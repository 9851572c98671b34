//! Beside a design chat: the document's operations and schemas, as the file has them now.

use std::sync::Arc;

use ratatui::layout::Rect;
use serde_json::Value;

use crate::{
    app::{
        broadcast::Broadcast,
        chrome,
        components::filter_bar::FilterBar,
        context::Context,
        dialogs::viewer::Viewer,
        keys::{Action, KeyContext},
        message::{Reply, Request, RequestId},
        state::{State, remote::Remote},
    },
    cards::openapi::{self, Operation, rules::Focus},
    json, text,
    widgets::{
        Canvas, Line, Role, Scroll,
        table::{Column, Table},
    },
    workflows::design::{DocumentSnapshot, syntax::Syntax},
};

struct Row {
    /// `None` for a schema.
    operation: Option<Operation>,
    name: String,
    about: String,
}

#[derive(Default)]
pub struct Preview {
    pub has_keys: bool,
    snapshot: Remote<Arc<DocumentSnapshot>>,
    focus: Focus,
    reading: Option<RequestId>,
    rows: Vec<Row>,
    index: usize,
    pub filter: FilterBar,
    scroll: Scroll,
}

fn extensions(object: &Value) -> String {
    openapi::extensions(object)
        .map(|(key, value)| {
            format!(
                "{key}: {}  ",
                text::clip(
                    &if value.is_object() || value.is_array() {
                        "…".to_owned()
                    } else {
                        json::plain(value)
                    },
                    30
                )
            )
        })
        .collect()
}

impl Preview {
    pub fn read(&mut self, focus: Option<Focus>, cx: &mut Context) {
        if self.reading.is_none() || focus.is_some() {
            self.reading = Some(cx.ask(Request::Design { focus }));
        }
    }

    pub fn receive(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        match broadcast {
            Broadcast::Tick => self.read(None, cx),
            Broadcast::OldReply(ticket, _)
                if self.reading.take_if(|own| own == ticket).is_none() => {}
            Broadcast::OldReply(_, Ok(Reply::Design(snapshot, focus))) => {
                let is_new = self
                    .snapshot
                    .value
                    .as_ref()
                    .is_none_or(|old| !Arc::ptr_eq(old, snapshot));
                self.snapshot.set(Ok(snapshot.clone()));
                self.focus = focus.clone();
                if is_new {
                    self.rebuild();
                }
            }
            Broadcast::OldReply(_, Err(error)) => self.snapshot.set(Err(error.clone())),
            _ => {}
        }
    }

    pub fn rebuild(&mut self) {
        let Some(DocumentSnapshot { document, .. }) = self.snapshot.value.as_deref() else {
            return;
        };
        let selected = self.rows.get(self.index).map(|row| row.name.clone());
        let operations = openapi::operations(document).map(|(name, operation)| {
            let about = extensions(&document["paths"][&name.path])
                + &extensions(operation)
                + operation["summary"].as_str().unwrap_or_default();
            Row {
                name: name.to_string(),
                operation: Some(name),
                about,
            }
        });
        let schemas = openapi::entries(&document["components"]["schemas"]).map(|(name, schema)| {
            let properties: Vec<_> = openapi::entries(&schema["properties"])
                .take(12)
                .map(|(name, _)| name.as_str())
                .collect();
            Row {
                operation: None,
                name: name.clone(),
                about: extensions(schema) + &properties.join(", "),
            }
        });
        let passes = |row: &Row| {
            self.filter.query.matches(
                &serde_json::json!({"name": row.name, "about": row.about}).to_string(),
                &[],
            )
        };
        self.rows = operations.chain(schemas).filter(passes).collect();
        self.index = self
            .rows
            .iter()
            .position(|row| Some(&row.name) == selected.as_ref())
            .unwrap_or(0);
    }

    pub fn contexts(&self) -> &'static [KeyContext] {
        if self.filter.field.is_some() {
            &[KeyContext::Filter, KeyContext::Field]
        } else {
            &[KeyContext::Preview, KeyContext::List]
        }
    }

    pub fn offers(&self, action: Action) -> bool {
        match action {
            Action::Open => !self.rows.is_empty(),
            Action::FocusOperation => {
                !self.focus.operations.is_empty()
                    || self
                        .rows
                        .get(self.index)
                        .is_some_and(|row| row.operation.is_some())
            }
            other => matches!(
                other,
                Action::Move(_)
                    | Action::Filter
                    | Action::Confirm
                    | Action::Back
                    | Action::Unfocus
                    | Action::Preview
            ),
        }
    }

    pub fn act(&mut self, action: Action, cx: &mut Context) {
        match (
            action,
            self.rows
                .get(self.index)
                .zip(self.snapshot.value.as_deref()),
        ) {
            (Action::Move(motion), _) => {
                self.index = self.scroll.step(self.index, self.rows.len(), motion)
            }
            (Action::Open, Some((row, DocumentSnapshot { document, .. }))) => {
                let whole = row
                    .operation
                    .as_ref()
                    .and_then(|name| name.within(document))
                    .unwrap_or(&document["components"]["schemas"][&row.name]);
                let viewer = Viewer::new(
                    &row.name,
                    Syntax::Yaml
                        .render(whole)
                        .lines()
                        .map(Line::plain)
                        .collect(),
                );
                cx.open(viewer);
            }
            (Action::FocusOperation, Some((row, _))) => {
                let mut focus = self.focus.clone();
                match &row.operation {
                    Some(operation) => {
                        focus = Focus {
                            operations: vec![operation.clone()],
                            schemas: Vec::new(),
                        }
                    }
                    None => focus.schemas.extend(
                        (!focus.operations.is_empty() && !focus.schemas.contains(&row.name))
                            .then(|| row.name.clone()),
                    ),
                }
                self.read(Some(focus), cx);
            }
            (Action::Unfocus, _) => self.read(Some(Focus::default()), cx),
            (Action::Preview, _) => self.has_keys = false,
            (Action::Back, _) if !self.filter.is_in_use() => self.has_keys = false,
            _ if self.filter.act(action) => self.rebuild(),
            _ => {}
        }
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, name: &str, state: &State) {
        let is_new = self
            .snapshot
            .value
            .as_ref()
            .is_some_and(|snapshot| snapshot.bytes.is_none());
        let inner = canvas.panel(
            area,
            &chrome::title(
                format!("{name}{}", if is_new { " (not written yet)" } else { "" }),
                &self.snapshot,
            ),
            self.has_keys,
        );
        let (inner, mut lines) = (
            self.filter.draw(canvas, inner, state.keymap),
            chrome::state_lines(&self.snapshot),
        );
        if let Some(DocumentSnapshot { document, .. }) = self.snapshot.value.as_deref() {
            let [title, version] =
                ["title", "version"].map(|key| json::plain(&document["info"][key]));
            let about = format!(
                "{version} · OpenAPI {}  {}",
                json::plain(&document["openapi"]),
                extensions(document)
            );
            lines.push(
                Line::new(Role::Title, text::safe(&text::clip(&title, 60)) + " ")
                    .and(Role::Muted, text::safe(&text::clip(&about, 100))),
            );
            lines.extend((!self.focus.operations.is_empty()).then(|| {
                Line::new(
                    Role::Warning,
                    format!("Only this may change: {}", self.focus.summary()),
                )
            }));
            lines.extend(self.rows.is_empty().then(|| {
                Line::muted(if self.filter.is_in_use() {
                    "Nothing matches"
                } else {
                    "No operations or schemas yet"
                })
            }));
        }
        let list = canvas.paragraph(inner, &lines);
        let near = self
            .rows
            .iter()
            .skip(self.index.saturating_sub(60))
            .take(120)
            .map(|row| {
                format!(
                    "{:7}{}",
                    "",
                    row.operation.as_ref().map_or(&row.name, |name| &name.path)
                )
            });
        let columns = [
            Column::fitting("", near, usize::from(list.width) * 2 / 3),
            Column::flexible(""),
        ];
        let table = Table {
            columns: &columns,
            length: self.rows.len(),
            selected: Some(self.index).filter(|_| self.has_keys),
            focused: self.has_keys,
            scroll: &self.scroll,
        };
        table.draw(canvas, list, |row| {
            let Row {
                operation,
                name,
                about,
            } = &self.rows[row];
            let name = match operation {
                Some(operation) => {
                    Line::new(Role::Key, format!("{:6} ", operation.method.to_uppercase()))
                        .and(Role::Text, &operation.path)
                }
                None => Line::muted("schema ").and(Role::Text, name),
            };
            vec![name, Line::muted(about)]
        });
    }
}
