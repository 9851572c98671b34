//! Reads an agent's declarations of its views. A malformed view is kept, with a note of what is
//! wrong with it.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    clients::eacp::work::entry_name,
    config::{Dialect, address},
    json,
    model::view::{ColumnKind, FilterOption, OfferedAction, View, ViewColumn, ViewFilter},
};

/// What is wrong with a declaration, in words for the operator.
type Defect = String;

pub fn read_all(declarations: &[Value], dialect: &Dialect) -> Vec<View> {
    let mut views = Vec::new();
    let mut seen_ids = HashSet::new();

    for declaration in declarations {
        let mut view = read_view(declaration, dialect);

        let is_new_id = seen_ids.insert(view.id.clone());
        if !is_new_id && view.is_usable() {
            view.defect = Some("an earlier view has the same id".to_owned());
        }
        views.push(view);
    }

    views
}

fn read_view(declaration: &Value, dialect: &Dialect) -> View {
    let id = dialect.views.id.text(declaration).unwrap_or_default();
    let title = match dialect.views.title.text(declaration) {
        Some(title) => title,
        None if id.is_empty() => "(no id)".to_owned(),
        None => id.clone(),
    };

    let mut view = View {
        id,
        title,
        json: declaration.clone(),
        ..View::default()
    };
    if let Err(defect) = fill_in(&mut view, declaration, dialect) {
        view.defect = Some(defect);
    }

    view
}

/// Adds the view's columns, filters, actions and export. It stops at the first defect.
fn fill_in(view: &mut View, declaration: &Value, dialect: &Dialect) -> Result<(), Defect> {
    // The id becomes a part of each request's path.
    if address::path(&[&view.id]).is_err() {
        let fields = json::describe_without_data(declaration);
        return Err(format!("it has no usable id; it holds {fields}"));
    }

    let columns = dialect.views.columns.find(declaration);
    view.columns = read_list(columns, "column", |entry| read_column(entry, dialect))?;

    let filters = dialect.views.filters.find(declaration);
    view.filters = read_list(filters, "filter", |entry| read_filter(entry, dialect))?;

    let actions = dialect.views.actions.find(declaration);
    view.actions = read_list(actions, "action", |entry| read_action(entry, dialect))?;

    let export = dialect.views.export.find(declaration);
    view.has_export = !matches!(export, None | Some(Value::Bool(false)));

    Ok(())
}

/// Reads a list that a view may leave out. `noun` is the word for one entry in a defect, and
/// `read_entry` returns `None` for an entry that has no name.
fn read_list<T>(
    list: Option<&Value>,
    noun: &str,
    read_entry: impl Fn(&Value) -> Option<T>,
) -> Result<Vec<T>, Defect> {
    let entries = match list {
        None => return Ok(Vec::new()),
        Some(Value::Array(entries)) => entries,
        Some(_) => return Err(format!("its {noun}s are not a list")),
    };

    let mut items = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let Some(item) = read_entry(entry) else {
            let fields = json::describe_without_data(entry);
            return Err(format!(
                "{noun} {} has no name; it holds {fields}",
                index + 1
            ));
        };
        items.push(item);
    }

    Ok(items)
}

fn read_column(entry: &Value, dialect: &Dialect) -> Option<ViewColumn> {
    let key = entry_name(entry, &dialect.views.key)?;

    Some(ViewColumn {
        title: title_or(entry, &key, dialect),
        key,
        kind: column_kind(entry, dialect),
    })
}

/// A type that the console does not know is shown as text.
fn column_kind(entry: &Value, dialect: &Dialect) -> ColumnKind {
    let names = &dialect.columns;
    let declared_type = names.column_type.text(entry).unwrap_or_default();

    if names.number_types.has(&declared_type) {
        ColumnKind::Number
    } else if names.time_types.has(&declared_type) {
        ColumnKind::Time
    } else if names.flag_types.has(&declared_type) {
        ColumnKind::Flag
    } else if names.status_types.has(&declared_type) {
        ColumnKind::Status
    } else {
        ColumnKind::Text
    }
}

fn read_filter(entry: &Value, dialect: &Dialect) -> Option<ViewFilter> {
    let key = entry_name(entry, &dialect.views.key)?;

    let options = match dialect.views.filter_options.find(entry) {
        Some(Value::Array(options)) => options.as_slice(),
        _ => &[],
    };
    let options = options.iter().map(|option| read_option(option, dialect));

    let has_multiple_flag = dialect.views.filter_multiple.find(entry) == Some(&Value::Bool(true));
    let filter_type = dialect.columns.column_type.text(entry).unwrap_or_default();

    Some(ViewFilter {
        title: title_or(entry, &key, dialect),
        key,
        options: options.collect(),
        is_multiple: has_multiple_flag || json::same_word(&filter_type, "multi_select"),
    })
}

/// An option is just its value, a list of its value and label, or an object.
fn read_option(option: &Value, dialect: &Dialect) -> FilterOption {
    if let Some([value, label]) = option.as_array().map(Vec::as_slice) {
        return FilterOption {
            label: json::plain_text(label),
            value: json::plain_text(value),
        };
    }

    let value = dialect.views.option_value.find(option).unwrap_or(option);
    let value = json::plain_text(value);

    FilterOption {
        label: title_or(option, &value, dialect),
        value,
    }
}

fn read_action(entry: &Value, dialect: &Dialect) -> Option<OfferedAction> {
    let name = entry_name(entry, &dialect.views.id)?;
    let title = dialect.views.title.text(entry);
    let schema = dialect.actions.schema.find(entry);

    Some(OfferedAction::declared(name, title, schema))
}

fn title_or(entry: &Value, default: &str, dialect: &Dialect) -> String {
    let title = dialect.views.title.text(entry);

    title.unwrap_or_else(|| default.to_owned())
}
