//! Drawing a form: its rows, the help for the selected one, and whatever is being typed or chosen.

use ratatui::layout::{Margin, Rect};
use serde_json::Value;

use super::{Choice, FormEditor, Mode};
use crate::{
    form::{Form, Row, Widget, secrets::MASK},
    json::{self, Path},
    text,
    widgets::{
        Canvas, Line, Role, Scroll, TextField, cells, dialog_width, split_bottom, split_left,
        split_top,
        table::{Column, Table},
        wrap,
    },
};

const EDIT_ROWS: usize = 10;

impl FormEditor {
    pub fn draw(&self, canvas: &mut Canvas, area: Rect, form: &Form) {
        if let Mode::Find {
            field,
            rows,
            matches,
            index,
            scroll,
        } = &self.mode
        {
            let (list, bar) = split_bottom(area, 1);
            let columns = [
                Column::fixed("", usize::from(area.width) / 3),
                Column::flexible(""),
            ];
            let table = Table {
                columns: &columns,
                length: matches.len(),
                selected: Some(*index),
                focused: true,
                scroll,
            };
            table.draw(canvas, list, |n| {
                vec![
                    Line::plain(&rows[matches[n]].title),
                    Line::muted(rows[matches[n]].path.to_string()),
                ]
            });
            canvas.paragraph(
                list,
                &Vec::from_iter(matches.is_empty().then(|| Line::muted("No field matches"))),
            );
            return field.draw_labelled(canvas, bar, &Line::new(Role::Key, "Find: "), true);
        }
        let Some(selected) = self.row(form) else {
            canvas.paragraph(area, &[Line::muted("There are no fields")]);
            return;
        };
        let (list, help) = split_bottom(area, (usize::from(area.height) / 4).clamp(3, 6));
        canvas.line(
            help,
            0,
            &Line::new(Role::Border, "─".repeat(area.width.into())),
        );
        // What is being typed has its own verdict. The form's is about the value before it.
        let is_typing = matches!(self.mode, Mode::Edit { .. });
        canvas.paragraph(split_top(help, 1).1, &help_lines(selected, form, is_typing));

        let rows = form.rows();
        let top = usize::from(!rows[0].path.0.is_empty());
        let label = |row: &Row| {
            let fold = if !row.is_container() {
                ""
            } else if row.open {
                "▾ "
            } else {
                "▹ "
            };
            let indent = "  ".repeat((row.path.0.len() - top).min(12));
            format!(
                "{indent}{fold}{}{}",
                row.title,
                if row.required { "*" } else { "" }
            )
        };
        let label_width = rows
            .iter()
            .map(|row| text::width(&label(row)))
            .max()
            .unwrap_or(0)
            .max(12)
            + 4;
        let label_width = label_width.min(usize::from(area.width) * 2 / 5);
        let columns = [
            Column::fixed("", 1),
            Column::fixed("", label_width),
            Column::flexible(""),
        ];
        let focused = matches!(self.mode, Mode::Browse);
        let table = Table {
            columns: &columns,
            length: rows.len(),
            selected: Some(self.index(form)),
            focused,
            scroll: &self.scroll,
        };
        let value_width = usize::from(area.width).saturating_sub(label_width + 7);
        let place = table.draw(canvas, list, |n| {
            let role = if rows[n].is_container() {
                Role::Title
            } else {
                Role::Text
            };
            let mark = if is_typing && rows[n].path == selected.path {
                Line::default()
            } else {
                mark(&rows[n], form)
            };
            vec![
                mark,
                Line::new(role, label(&rows[n])),
                value_cell(&rows[n], form, value_width),
            ]
        });
        let place = split_left(place.unwrap_or(list), label_width + 7).1;
        match &self.mode {
            Mode::Edit {
                row, field, fault, ..
            } => {
                let note = if row.secret {
                    "Left empty, the secret stays as it is"
                } else {
                    ""
                };
                draw_field(
                    canvas,
                    area,
                    place,
                    field,
                    &fault
                        .as_ref()
                        .map_or(Line::muted(note), |fault| Line::new(Role::Error, fault)),
                );
            }
            Mode::NewKey { map, field } => draw_field(
                canvas,
                area,
                place,
                field,
                &Line::muted(format!("The name of the new key {map}")),
            ),
            Mode::Choose {
                path,
                choice,
                labels,
                index,
                scroll,
            } => {
                let ticked = |n: usize| match choice {
                    Choice::Several(values)
                        if path
                            .get(form.current())
                            .and_then(Value::as_array)
                            .is_some_and(|held| held.contains(&values[n])) =>
                    {
                        "[x] "
                    }
                    Choice::Several(_) => "[ ] ",
                    _ => "",
                };
                draw_choices(
                    canvas,
                    area,
                    &selected.title,
                    labels.len(),
                    *index,
                    scroll,
                    |n| format!("{}{}", ticked(n), labels[n]),
                );
            }
            Mode::Browse | Mode::Find { .. } => {}
        }
    }
}

/// In the value's own place, growing down as the text does, with `note` under it.
fn draw_field(canvas: &mut Canvas, area: Rect, place: Rect, field: &TextField, note: &Line) {
    let notes = if note.width() == 0 {
        Vec::new()
    } else {
        wrap(std::slice::from_ref(note), place.width)
    };
    let height = cells(field.height(place.width).min(EDIT_ROWS) + notes.len()).min(area.height);
    let block = Rect {
        y: place.y.min(area.bottom() - height),
        height,
        ..place
    };
    canvas.blank(block);
    let (text, below) = split_bottom(
        block,
        notes.len().min(usize::from(height).saturating_sub(1)),
    );
    canvas.paragraph(below, &notes);
    // In the gap before the value, to show where the keys go.
    canvas.line(
        Rect {
            x: text.x.saturating_sub(2),
            width: 1,
            ..text
        },
        0,
        &Line::new(Role::Key, ">"),
    );
    field.draw(canvas, text, true);
}

fn draw_choices(
    canvas: &mut Canvas,
    area: Rect,
    title: &str,
    length: usize,
    index: usize,
    scroll: &Scroll,
    label: impl Fn(usize) -> String,
) {
    let widest = (0..length)
        .map(|n| text::width(&label(n)))
        .chain([text::width(title)])
        .max()
        .unwrap_or(0);
    let inner = canvas.dialog(
        area.inner(Margin::new(1, 0)),
        title,
        dialog_width(area, cells(widest + 4)),
        length,
    );
    Table {
        columns: &[Column::flexible("")],
        length,
        selected: Some(index),
        focused: true,
        scroll,
    }
    .draw(canvas, inner, |n| vec![Line::plain(label(n))]);
}

fn is_changed(path: &Path, form: &Form) -> bool {
    path.get(form.current()) != path.get(form.original())
}

fn mark(row: &Row, form: &Form) -> Line {
    let concerns = |path: &Path| *path == row.path || (!row.open && path.starts_with(&row.path));
    match form
        .findings()
        .iter()
        .find(|finding| concerns(&finding.path))
    {
        Some(finding) => Line::new(
            if finding.blocks {
                Role::Error
            } else {
                Role::Warning
            },
            "!",
        ),
        None if form.clashes().iter().any(|clash| concerns(&clash.path)) => {
            Line::new(Role::Warning, "≠")
        }
        None if is_changed(&row.path, form) => Line::new(Role::Added, "~"),
        None => Line::default(),
    }
}

fn value_cell(row: &Row, form: &Form, width: usize) -> Line {
    let label_of = |options: &[(Value, String)], value: &Value| {
        options
            .iter()
            .find(|(option, _)| option == value)
            .map_or_else(|| json::plain(value), |(_, label)| label.clone())
    };
    let role = if is_changed(&row.path, form) {
        Role::Added
    } else if row.read_only {
        Role::Muted
    } else {
        Role::Text
    };
    let held = if row.secret {
        row.path.get(form.current())
    } else {
        row.path.get(form.masked())
    };
    let (role, shown) = match (held, &row.widget) {
        _ if let Some(text) = form.unfinished(&row.path).filter(|_| !row.secret) => {
            (Role::Warning, text.to_owned())
        }
        (None, Widget::Section) if row.open => (role, String::new()),
        (None, _) => (
            Role::Muted,
            row.default
                .as_ref()
                .filter(|_| !row.secret)
                .map_or("(unset)".to_owned(), |default| {
                    format!("(unset; default {default})")
                }),
        ),
        (Some(Value::Null), _) => (Role::Muted, "null".to_owned()),
        (Some(Value::String(text)), _) if text.is_empty() => (Role::Muted, "(empty)".to_owned()),
        (Some(Value::Array(items)), Widget::List) => {
            (Role::Muted, text::count(items.len(), "item"))
        }
        (Some(Value::Object(map)), Widget::Section) => (
            Role::Muted,
            if row.open && !map.is_empty() {
                String::new()
            } else {
                text::count(map.len(), "key")
            },
        ),
        (Some(_), _) if row.secret => (role, MASK.to_owned()),
        (Some(Value::Bool(on)), _) => (role, if *on { "[x] true" } else { "[ ] false" }.to_owned()),
        (Some(value), Widget::Choice(options)) => (role, label_of(options, value)),
        (Some(Value::Array(items)), Widget::Several(options)) if !items.is_empty() => (
            role,
            items
                .iter()
                .map(|item| label_of(options, item))
                .collect::<Vec<_>>()
                .join(", "),
        ),
        (Some(value), Widget::Text { .. }) => (role, json::plain(value)),
        (Some(value), _) => (role, value.to_string()),
    };
    let variant = row
        .variants
        .get(row.variant)
        .map(|name| format!("  ‹{name}›"))
        .unwrap_or_default();
    let finding = form
        .findings()
        .iter()
        .find(|finding| finding.path == row.path);
    // A long value gives way, so that what is wrong with it can be read.
    let room = if finding.is_some() { width / 2 } else { width };
    let line = Line::new(role, text::clip(&shown, room)).and(
        Role::Key,
        if shown.is_empty() {
            variant.trim_start()
        } else {
            &variant
        },
    );
    match finding {
        Some(finding) => line.and(
            if finding.blocks {
                Role::Error
            } else {
                Role::Warning
            },
            format!("  {}", finding.message),
        ),
        None => line,
    }
}

fn help_lines(row: &Row, form: &Form, is_typing: bool) -> Vec<Line> {
    let kind = match &row.widget {
        _ if row.secret => "secret",
        Widget::Section if row.grows => "map",
        Widget::Section => "section",
        Widget::List => "list",
        Widget::Text { .. } => "text",
        Widget::Integer => "whole number",
        Widget::Number => "number",
        Widget::Boolean => "true or false",
        Widget::Choice(_) => "one choice",
        Widget::Several(_) => "several choices",
        Widget::Json => "JSON",
    };
    let shown = |value: Option<&Value>| {
        if value.is_some() && form.may_hold_secret(&row.path) {
            MASK.to_owned()
        } else {
            text::clip(&json::exact(value), 60).into_owned()
        }
    };
    let flags = [
        (row.required, "required"),
        (row.nullable, "may be null"),
        (row.read_only, "read-only"),
        (row.unlisted, "not in the schema"),
    ];
    let mut facts = vec![kind.to_owned()];
    facts.extend(
        flags
            .into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, word)| word.to_owned()),
    );
    facts.extend(row.limits.iter().cloned());
    facts.extend(
        row.default
            .as_ref()
            .map(|default| format!("default {}", shown(Some(default)))),
    );
    facts.extend(
        (is_changed(&row.path, form) && !row.is_container())
            .then(|| format!("was {}", shown(row.path.get(form.original())))),
    );
    let mut lines = vec![
        Line::new(
            Role::Key,
            if row.path.0.is_empty() {
                "the document".to_owned()
            } else {
                row.path.to_string()
            },
        )
        .and(Role::Muted, format!(" · {}", facts.join(" · "))),
    ];
    for finding in form
        .findings()
        .iter()
        .filter(|finding| finding.path == row.path && !is_typing)
    {
        lines.push(Line::new(
            if finding.blocks {
                Role::Error
            } else {
                Role::Warning
            },
            &finding.message,
        ));
    }
    for clash in form.clashes().iter().filter(|clash| clash.path == row.path) {
        lines.push(Line::new(
            Role::Warning,
            format!(
                "Someone else set this to {}. Undo takes theirs",
                shown(clash.new.as_ref())
            ),
        ));
    }
    lines.push(Line::plain(text::clip(&row.description, 2000)));
    lines
}
