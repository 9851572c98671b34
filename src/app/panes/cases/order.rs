//! The order of the queue's cases.

use std::{cmp::Ordering, collections::HashMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::queue::AgentCase;
use crate::{app::state::State, model::case::Case, workflows::filter::FieldName};

/// What the cases are sorted by.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SortOrder {
    #[default]
    Oldest,
    Newest,
    Agent,
    Cause,
    Title,
    /// By this field, with its lowest value first.
    Lowest(String),
    /// By this field, with its highest value first.
    Highest(String),
}

impl SortOrder {
    pub const USUAL: [Self; 5] = [
        Self::Oldest,
        Self::Newest,
        Self::Agent,
        Self::Cause,
        Self::Title,
    ];

    pub fn name(&self) -> String {
        match self {
            Self::Oldest => "oldest first".to_owned(),
            Self::Newest => "newest first".to_owned(),
            Self::Agent => "by agent".to_owned(),
            Self::Cause => "by cause".to_owned(),
            Self::Title => "by title".to_owned(),
            Self::Lowest(field) => format!("lowest {field} first"),
            Self::Highest(field) => format!("highest {field} first"),
        }
    }

    pub fn field(&self) -> Option<&str> {
        match self {
            Self::Lowest(field) | Self::Highest(field) => Some(field),
            _ => None,
        }
    }
}

/// A field's value, in a form that can be compared.
enum SortValue {
    Number(f64),
    /// In lower case.
    Text(String),
    Missing,
}

impl SortValue {
    fn new(value: Option<String>) -> Self {
        let Some(text) = value.filter(|text| !text.is_empty() && text != "null") else {
            return Self::Missing;
        };

        match text.trim().parse::<f64>() {
            Ok(number) if number.is_finite() => Self::Number(number),
            _ => Self::Text(text.to_lowercase()),
        }
    }

    /// Numbers come before texts and missing values come last, whichever way the order runs.
    fn compare(&self, other: &Self, order: &SortOrder) -> Ordering {
        let ascending = match (self, other) {
            (Self::Number(one), Self::Number(other)) => one.total_cmp(other),
            (Self::Text(one), Self::Text(other)) => one.cmp(other),
            _ => return self.rank().cmp(&other.rank()),
        };

        match order {
            SortOrder::Highest(_) => ascending.reverse(),
            _ => ascending,
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Number(_) => 0,
            Self::Text(_) => 1,
            Self::Missing => 2,
        }
    }
}

/// Sorts cases. It keeps the values of the field that it last sorted by, because the queue is
/// sorted after every change, and reading the JSON of thousands of cases takes long.
#[derive(Default)]
pub struct Sorter {
    field: String,
    /// By the address in memory of each reading. Holding the reading keeps that address its own.
    values: HashMap<usize, (Arc<Case>, SortValue)>,
}

impl Sorter {
    /// Rows that are equal in this order stay oldest first.
    pub fn sort(&mut self, rows: &mut Vec<AgentCase>, order: &SortOrder, state: &State) {
        rows.sort_by_key(|row| row.case.created.unwrap_or(Timestamp::MAX));

        if order.field() != Some(&self.field) {
            self.field = order.field().unwrap_or_default().to_owned();
            self.values.clear();
        }

        match order {
            SortOrder::Oldest => {}
            SortOrder::Newest => rows.reverse(),
            SortOrder::Agent => rows.sort_by_key(|row| row.agent),
            SortOrder::Cause => rows.sort_by(|a, b| a.case.reason_code.cmp(&b.case.reason_code)),
            SortOrder::Title => rows.sort_by_cached_key(|row| row.case.title.to_lowercase()),
            SortOrder::Lowest(_) | SortOrder::Highest(_) => self.sort_by_field(rows, order, state),
        }
    }

    fn sort_by_field(&mut self, rows: &mut Vec<AgentCase>, order: &SortOrder, state: &State) {
        let field = FieldName::new(&self.field);

        let mut valued_rows = Vec::with_capacity(rows.len());
        for row in rows.drain(..) {
            let value = match self.values.remove(&Arc::as_ptr(&row.case).addr()) {
                Some((_, known)) => known,
                None => SortValue::new(row.field_value(&field, state)),
            };
            valued_rows.push((row, value));
        }

        valued_rows.sort_by(|(_, one), (_, other)| one.compare(other, order));

        self.values.clear();
        for (row, value) in valued_rows {
            let address = Arc::as_ptr(&row.case).addr();
            self.values.insert(address, (row.case.clone(), value));
            rows.push(row);
        }
    }
}
