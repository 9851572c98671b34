//! How the operator has arranged the queue, and the keys that change it.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{CasesPane, groups::Grouping, order::SortOrder, queue::Queue};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::picker::{Choice, Picker},
        keys::{Action, KeyContext},
    },
    json::{self, Path, Step},
    text,
    widgets::{Line, table::Column},
    workflows::preferences::Preference,
};

/// How many cases of each agent and cause are read to find the fields that can be chosen.
const SAMPLE_SIZE: usize = 3;
/// How many cases are read for that in all.
const MAX_SAMPLED_CASES: usize = 500;
const EXAMPLE_WIDTH: usize = 28;
const MAX_FIELD_NAME_WIDTH: usize = 40;
/// These fields have columns of their own.
const BUILT_IN_FIELDS: [&str; 3] = ["title", "reason_code", "cause"];

/// The queue's groups, order and columns. It is stored, so its names must not change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Arrangement {
    pub grouping: Option<Grouping>,
    pub order: SortOrder,
    /// The usual columns that the operator has hidden.
    pub hidden_columns: Vec<QueueColumn>,
    /// The fields that the operator has added as columns.
    pub fields: Vec<String>,
}

impl Preference for Arrangement {
    const NAME: &'static str = "cases.arrangement";
}

/// A column that the operator can show or hide.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QueueColumn {
    Age,
    Agent,
    Cause,
    Field(String),
}

impl QueueColumn {
    const USUAL: [(&'static str, Self); 3] = [
        ("age", Self::Age),
        ("agent", Self::Agent),
        ("cause", Self::Cause),
    ];
}

impl Arrangement {
    pub fn shows(&self, column: &QueueColumn) -> bool {
        match column {
            QueueColumn::Field(name) => self.fields.contains(name),
            usual => !self.hidden_columns.contains(usual),
        }
    }

    fn set_columns(&mut self, shown: Vec<QueueColumn>) {
        let usual = QueueColumn::USUAL.into_iter().map(|(_, column)| column);
        self.hidden_columns = usual.filter(|column| !shown.contains(column)).collect();

        self.fields.clear();
        for column in shown {
            if let QueueColumn::Field(name) = column {
                self.fields.push(name);
            }
        }
    }
}

impl CasesPane {
    /// Goes from no groups to groups by cause, then by agent, and back.
    pub(super) fn switch_grouping(&mut self, cx: &mut Context) {
        let has_several_agents = cx.state.agents.len() > 1;
        let grouping = match self.arrangement.get().grouping {
            None => Some(Grouping::Cause),
            Some(Grouping::Cause) if has_several_agents => Some(Grouping::Agent),
            Some(_) => None,
        };

        self.arrangement
            .change(cx, |arrangement| arrangement.grouping = grouping);
        self.queue.folds.fold_all();
        self.rebuild(cx);
        self.select(0, cx);

        let key = |action| cx.state.keymap.key(KeyContext::Cases, action);
        let notice = match grouping {
            Some(grouping) => format!(
                "Grouped by {}. {} marks a group, and {} unfolds all",
                grouping.name(),
                key(Action::Mark),
                key(Action::FoldAll)
            ),
            None => "The queue is no longer grouped".to_owned(),
        };
        cx.info(notice);
    }

    pub(super) fn pick_order(&mut self, cx: &mut Context) {
        let arrangement = self.arrangement.get();

        let mut orders = SortOrder::USUAL.to_vec();
        for field in choosable_fields(&self.queue, arrangement).into_keys() {
            orders.push(SortOrder::Lowest(field.clone()));
            orders.push(SortOrder::Highest(field));
        }

        let choices = orders.into_iter().map(|order| (order.name(), order));
        self.picking_order = Picker::new("Sort", choices)
            .starting_at(|order| *order == arrangement.order)
            .open(cx);
    }

    pub(super) fn pick_columns(&mut self, cx: &mut Context) {
        let arrangement = self.arrangement.get();
        let fields = choosable_fields(&self.queue, arrangement);
        let columns = vec![
            Column::fixed("column", widest_choice(&fields)),
            Column::flexible("for example"),
        ];

        let mut choices = Vec::new();
        for (name, value) in QueueColumn::USUAL {
            let cells = vec![name.to_owned()];
            choices.push(Choice { cells, value });
        }
        for (name, example) in fields {
            choices.push(Choice {
                cells: vec![name.clone(), example],
                value: QueueColumn::Field(name),
            });
        }

        let intro = Line::muted("The case and its title are always shown.");
        self.picking_columns = Picker::table("Columns", columns, choices)
            .with_intro(vec![intro])
            .starting_at(|column| !arrangement.shows(column))
            .open_as_checklist(|column| arrangement.shows(column), cx);
    }

    pub(super) fn resolve_arrangement(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        let has_loaded = self.arrangement.on_broadcast(broadcast, cx);
        if has_loaded {
            self.rebuild(cx);
        }

        if let Some(order) = self.picking_order.resolve(broadcast) {
            self.arrangement
                .change(cx, |arrangement| arrangement.order = order);
            self.rebuild(cx);
        }

        if let Some(shown) = self.picking_columns.resolve(broadcast) {
            self.arrangement
                .change(cx, |arrangement| arrangement.set_columns(shown));
            self.rebuild(cx);
        }
    }
}

/// The width of the longest field name with its tick.
fn widest_choice(fields: &IndexMap<String, String>) -> usize {
    let names = fields.keys().map(String::as_str).chain(["cause"]);
    let widest = names.map(text::width).max().unwrap_or_default();

    "[x] ".len() + widest.min(MAX_FIELD_NAME_WIDTH)
}

/// The name of each field, with an example of its values. The fields in use come first, so that
/// they can be given up when no case has them. Then come those of the selected case.
fn choosable_fields(queue: &Queue, arrangement: &Arrangement) -> IndexMap<String, String> {
    let in_use = arrangement.fields.iter().map(String::as_str);
    let mut fields: IndexMap<String, String> = in_use
        .chain(arrangement.order.field())
        .map(|name| (name.to_owned(), String::new()))
        .collect();

    let mut seen_of_kind = HashMap::new();
    let mut sample: Vec<_> = queue.selected().into_iter().collect();
    for row in &queue.rows {
        let kind = (row.agent, &row.case.reason_code);
        let seen: &mut usize = seen_of_kind.entry(kind).or_default();
        *seen += 1;

        if *seen <= SAMPLE_SIZE && sample.len() < MAX_SAMPLED_CASES {
            sample.push(row);
        }
    }

    for row in sample {
        add_fields_of(row.case.searched_json(), &mut fields);
    }
    fields
}

fn add_fields_of(case_json: &str, fields: &mut IndexMap<String, String>) {
    let document = json::parse_keeping_digits(case_json).unwrap_or_default();

    for (path, value) in json::leaves(&document) {
        let name = field_name(&path);
        let is_built_in = BUILT_IN_FIELDS
            .iter()
            .any(|built_in| json::same_name(built_in, &name));
        if is_built_in || name.is_empty() || value.is_object() || value.is_array() {
            continue;
        }

        let example = fields.entry(name).or_default();
        if example.is_empty() {
            *example = text::clip(&json::plain_text(value), EXAMPLE_WIDTH).into_owned();
        }
    }
}

/// A field's name as a filter writes it, in which a list adds no step.
fn field_name(path: &Path) -> String {
    let mut keys = Vec::new();
    for step in path.steps() {
        if let Step::Key(key) = step {
            keys.push(key.as_str());
        }
    }

    keys.join(".")
}
