//! The three cells of a form's row: its mark, its label and its value.

use serde_json::Value;

use crate::{
    form::{Finding, Form, Row, Widget, parse, secrets::MASK},
    json::{self, Path},
    text,
    widgets::{Line, Role},
};

/// Rows that are nested deeper than this are indented no further.
const MAX_INDENT_LEVELS: usize = 12;

/// A finding is shown as an error if it blocks saving, and otherwise as a warning.
pub fn finding_role(finding: &Finding) -> Role {
    if finding.blocks_saving {
        Role::Error
    } else {
        Role::Warning
    }
}

pub fn is_changed(row: &Row, form: &Form) -> bool {
    row.path.get(form.current()) != row.path.get(form.original())
}

/// `!` if the row is invalid, `≠` if someone else changed it too, and `~` if it is changed.
pub fn mark(row: &Row, form: &Form) -> Line {
    // A closed section stands for the fields inside it.
    let covers = |path: &Path| *path == row.path || (!row.open && path.starts_with(&row.path));

    if let Some(finding) = form.findings().iter().find(|finding| covers(&finding.path)) {
        Line::new(finding_role(finding), "!")
    } else if form.clashes().iter().any(|clash| covers(&clash.path)) {
        Line::new(Role::Warning, "≠")
    } else if is_changed(row, form) {
        Line::new(Role::Added, "~")
    } else {
        Line::default()
    }
}

pub fn label(row: &Row, top_depth: usize) -> Line {
    let role = if row.is_container() {
        Role::Title
    } else {
        Role::Text
    };

    Line::new(role, label_text(row, top_depth))
}

/// `top_depth` is the length of the paths of the rows that are not indented.
pub fn label_text(row: &Row, top_depth: usize) -> String {
    let levels = row.path.0.len() - top_depth;
    let indent = "  ".repeat(levels.min(MAX_INDENT_LEVELS));

    let fold_mark = if !row.is_container() {
        ""
    } else if row.open {
        "▾ "
    } else {
        "▹ "
    };
    let required_mark = if row.required { "*" } else { "" };

    format!("{indent}{fold_mark}{}{required_mark}", row.title)
}

/// The row's value, then the name of its variant, then what is wrong with it.
pub fn value(row: &Row, form: &Form, width: usize) -> Line {
    let findings = form.findings();
    let finding = findings.iter().find(|finding| finding.path == row.path);

    // A long value is cut shorter, so that the finding beside it can be read.
    let room = if finding.is_some() { width / 2 } else { width };
    let shown = ShownValue::of(row, form);
    let mut line = Line::new(shown.role, text::clip(&shown.text, room));

    if let Some(variant) = row.variants.get(row.variant) {
        let gap = if shown.text.is_empty() { "" } else { "  " };
        line = line.and(Role::Key, format!("{gap}‹{variant}›"));
    }
    if let Some(finding) = finding {
        line = line.and(finding_role(finding), format!("  {}", finding.message));
    }

    line
}

/// The value of a checklist's criterion.
pub fn verdict(row: &Row, form: &Form) -> Line {
    if row.path.get(form.current()) == Some(&Value::Bool(true)) {
        Line::new(Role::Good, "[x] met")
    } else {
        Line::plain("[ ] not met")
    }
}

/// A row's value as the operator sees it, before it is cut to fit.
struct ShownValue {
    role: Role,
    text: String,
}

impl ShownValue {
    fn of(row: &Row, form: &Form) -> Self {
        if !row.secret
            && let Some(unfinished) = form.unfinished(&row.path)
        {
            return Self {
                role: Role::Warning,
                text: unfinished.to_owned(),
            };
        }

        // A secret's real value tells whether it is empty or null. `value_text` masks any other.
        let document = if row.secret {
            form.current()
        } else {
            form.masked()
        };
        let Some(value) = row.path.get(document) else {
            return Self::muted(unset_text(row));
        };
        if let Some(summary) = summary(row, value) {
            return Self::muted(summary);
        }

        Self {
            role: value_role(row, form),
            text: value_text(row, value),
        }
    }

    fn muted(text: String) -> Self {
        Self {
            role: Role::Muted,
            text,
        }
    }
}

fn value_role(row: &Row, form: &Form) -> Role {
    if is_changed(row, form) {
        Role::Added
    } else if row.read_only {
        Role::Muted
    } else {
        Role::Text
    }
}

fn unset_text(row: &Row) -> String {
    if row.widget == Widget::Section && row.open {
        return String::new();
    }

    match &row.default {
        Some(default) if !row.secret => format!("(unset; default {default})"),
        _ => "(unset)".to_owned(),
    }
}

/// What stands in for a value that is empty, or whose parts have rows of their own.
fn summary(row: &Row, value: &Value) -> Option<String> {
    let summary = match (value, &row.widget) {
        (Value::Null, _) => "null".to_owned(),
        (Value::String(text), _) if text.is_empty() => "(empty)".to_owned(),
        (Value::Array(items), Widget::List) => text::count(items.len(), "item"),
        (Value::Object(map), Widget::Section) if row.open && !map.is_empty() => String::new(),
        (Value::Object(map), Widget::Section) => text::count(map.len(), "key"),
        _ => return None,
    };

    Some(summary)
}

fn value_text(row: &Row, value: &Value) -> String {
    if row.secret {
        return MASK.to_owned();
    }
    if parse::has_rounded_integer(value) {
        return format!("(rounded) {value}");
    }

    match (value, &row.widget) {
        (Value::Bool(true), _) => "[x] true".to_owned(),
        (Value::Bool(false), _) => "[ ] false".to_owned(),
        (_, Widget::Choice(options)) => option_label(options, value),
        (Value::Array(items), Widget::MultipleChoice(options)) if !items.is_empty() => {
            let labels = items.iter().map(|item| option_label(options, item));
            labels.collect::<Vec<_>>().join(", ")
        }
        (_, Widget::Text { .. }) => json::plain_text(value),
        _ => value.to_string(),
    }
}

/// The label of the option that has this value. A value that is no option is shown as it is.
fn option_label(options: &[(Value, String)], value: &Value) -> String {
    match options.iter().find(|(option, _)| option == value) {
        Some((_, label)) => label.clone(),
        None => json::plain_text(value),
    }
}
