//! Choosing the values of a view's declared filters. The agent applies them, not the console.

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::{
            line_dialog::LineDialog,
            picker::{Choice, Picker},
        },
        pending::Pending,
        state::drafts::ANSWER,
    },
    model::{
        draft::DraftKey,
        view::{View, ViewFilter},
    },
    widgets::{Line, table::Column},
};

const MAX_TITLE_WIDTH: usize = 30;

/// The values that the operator has chosen for the filters of one view.
#[derive(Clone, Default, PartialEq)]
pub struct ChosenFilters {
    /// Keys and values, as they are sent. A filter's key is repeated for each of its values.
    query: Vec<(String, String)>,
}

impl ChosenFilters {
    pub fn into_query(self) -> Vec<(String, String)> {
        self.query
    }

    /// Drops the values of every filter that is not among `declared`.
    pub fn keep_only(&mut self, declared: &[ViewFilter]) {
        self.query
            .retain(|(key, _)| declared.iter().any(|filter| filter.key == *key));
    }

    /// The view's title with the filters that are set, such as `Senders · State: new, blocked`.
    pub fn title_of(&self, view: &View) -> String {
        let mut title = view.title.clone();

        for filter in &view.filters {
            let labels = self.labels_of(filter);
            if !labels.is_empty() {
                title.push_str(&format!(" · {}: {labels}", filter.title));
            }
        }

        title
    }

    fn values_of<'a>(&'a self, filter: &'a ViewFilter) -> impl Iterator<Item = &'a str> {
        self.query
            .iter()
            .filter(|(key, _)| *key == filter.key)
            .map(|(_, value)| value.as_str())
    }

    /// The labels of the filter's chosen values, with commas between them.
    fn labels_of(&self, filter: &ViewFilter) -> String {
        let labels: Vec<&str> = self
            .values_of(filter)
            .map(|value| filter.label_of(value))
            .collect();

        labels.join(", ")
    }

    fn set(&mut self, filter: &ViewFilter, values: Vec<String>) {
        self.query.retain(|(key, _)| *key != filter.key);

        for value in values {
            self.query.push((filter.key.clone(), value));
        }
    }
}

/// A row of the picker that asks which filter to change.
#[derive(Clone)]
enum FilterChoice {
    Change(ViewFilter),
    ClearAll,
}

/// A row of the picker that asks for a filter's values.
#[derive(Clone)]
enum ValueChoice {
    /// Turns the filter off.
    Any,
    Value(String),
}

/// The dialog that asks for a filter's values. Its kind depends on the filter.
enum ValueDialog {
    PickOne(Pending<ValueChoice>),
    TickSeveral(Pending<Vec<ValueChoice>>),
    /// For a filter that declares no options.
    TypeText(Pending<String>),
}

/// A filter whose values are being asked for.
struct ValueQuestion {
    filter: ViewFilter,
    dialog: ValueDialog,
}

/// The two steps of changing a filter: choosing the filter, and then its values.
///
/// The default value waits for no dialog.
#[derive(Default)]
pub struct FilterDialogs {
    /// The filters that were set when the first dialog opened.
    chosen: ChosenFilters,
    filter_choice: Pending<FilterChoice>,
    value_question: Option<ValueQuestion>,
}

impl FilterDialogs {
    pub fn open(filters: &[ViewFilter], chosen: ChosenFilters, cx: &mut Context) -> Self {
        let mut dialogs = Self {
            chosen,
            ..Self::default()
        };

        // A filter without options keeps the first step even when it is the only one, because an
        // empty text cannot be confirmed. Only "(clear all)" turns such a filter off.
        match filters {
            [only] if !only.options.is_empty() => dialogs.ask_for_values(only.clone(), cx),
            _ => dialogs.ask_which_filter(filters, cx),
        }

        dialogs
    }

    /// Returns all of the view's filters, if this broadcast carries the operator's final answer.
    pub fn resolve(&mut self, broadcast: &Broadcast, cx: &mut Context) -> Option<ChosenFilters> {
        match self.filter_choice.resolve(broadcast) {
            Some(FilterChoice::ClearAll) => return Some(ChosenFilters::default()),
            Some(FilterChoice::Change(filter)) => self.ask_for_values(filter, cx),
            None => {}
        }

        let question = self.value_question.as_mut()?;
        let values = question.resolve(broadcast)?;

        let draft_key = DraftKey::view_filter(&question.filter.key);
        cx.state.drafts.set(&draft_key, ANSWER, String::new());

        self.chosen.set(&question.filter, values);
        Some(self.chosen.clone())
    }

    fn ask_which_filter(&mut self, filters: &[ViewFilter], cx: &mut Context) {
        let mut choices = Vec::new();
        for filter in filters {
            choices.push(Choice {
                cells: vec![filter.title.clone(), self.chosen.labels_of(filter)],
                value: FilterChoice::Change(filter.clone()),
            });
        }
        if !self.chosen.query.is_empty() {
            choices.push(Choice {
                cells: vec!["(clear all)".to_owned(), String::new()],
                value: FilterChoice::ClearAll,
            });
        }

        let titles = choices.iter().map(|choice| &choice.cells[0]);
        let columns = vec![
            Column::fitting("filter", titles, MAX_TITLE_WIDTH),
            Column::flexible("now"),
        ];
        self.filter_choice = Picker::table("Filters", columns, choices).open(cx);
    }

    fn ask_for_values(&mut self, filter: ViewFilter, cx: &mut Context) {
        let is_chosen = |choice: &ValueChoice| match choice {
            ValueChoice::Any => false,
            ValueChoice::Value(value) => self.chosen.values_of(&filter).any(|set| set == value),
        };

        let dialog = if filter.options.is_empty() {
            ValueDialog::TypeText(self.ask_for_text(&filter, cx))
        } else if filter.is_multiple {
            ValueDialog::TickSeveral(value_picker(&filter).open_with_ticks(is_chosen, cx))
        } else {
            ValueDialog::PickOne(value_picker(&filter).starting_at(is_chosen).open(cx))
        };

        self.value_question = Some(ValueQuestion { filter, dialog });
    }

    fn ask_for_text(&self, filter: &ViewFilter, cx: &mut Context) -> Pending<String> {
        let note = if filter.is_multiple {
            "The values to filter by, with commas between them"
        } else {
            "The value to filter by"
        };

        let draft_key = DraftKey::view_filter(&filter.key);
        let initial_text = match cx.state.drafts.get(&draft_key, ANSWER) {
            "" => self.chosen.labels_of(filter),
            draft => draft.to_owned(),
        };

        LineDialog::new(&filter.title, Line::muted(note), &initial_text)
            .kept_as(&draft_key, ANSWER)
            .open(cx)
    }
}

fn value_picker(filter: &ViewFilter) -> Picker<ValueChoice> {
    let mut choices = vec![("(any)", ValueChoice::Any)];
    for option in &filter.options {
        choices.push((&option.label, ValueChoice::Value(option.value.clone())));
    }

    Picker::new(&filter.title, choices)
}

impl ValueQuestion {
    /// Returns the filter's new values, if this broadcast carries the dialog's answer.
    fn resolve(&mut self, broadcast: &Broadcast) -> Option<Vec<String>> {
        let values = match &mut self.dialog {
            ValueDialog::PickOne(answer) => picked_values(vec![answer.resolve(broadcast)?]),
            ValueDialog::TickSeveral(answer) => picked_values(answer.resolve(broadcast)?),
            ValueDialog::TypeText(answer) => typed_values(answer.resolve(broadcast)?, &self.filter),
        };

        Some(values)
    }
}

/// "(any)" overrules whatever is ticked with it.
fn picked_values(choices: Vec<ValueChoice>) -> Vec<String> {
    let mut values = Vec::new();

    for choice in choices {
        match choice {
            ValueChoice::Any => return Vec::new(),
            ValueChoice::Value(value) => values.push(value),
        }
    }

    values
}

fn typed_values(text: String, filter: &ViewFilter) -> Vec<String> {
    if !filter.is_multiple {
        return vec![text];
    }

    text.split(',')
        .map(str::trim)
        .filter(|value| !value.is_empty())
        .map(str::to_owned)
        .collect()
}
