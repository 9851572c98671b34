//! The marks of a record list, with which one action is run on many records.
//!
//! A mark holds the record as the operator saw it, so that a later change can be told.

use std::{collections::HashSet, sync::Arc};

use serde_json::Value;

use super::RecordList;
use crate::{
    app::context::Context,
    clients::eacp::dialect_hint,
    config::Dialect,
    error::Error,
    text,
    widgets::{Line, Motion, Role},
    workflows::records::Record,
};

/// A record that the operator has marked.
#[derive(Clone)]
pub struct MarkedRecord {
    /// The id keeps the JSON type in which the agent sent it.
    pub id: Value,
    pub as_marked: Arc<Record>,
    /// The filter hides the record, or a refresh has dropped it from the list.
    pub is_hidden: bool,
}

impl RecordList {
    pub fn has_marks(&self) -> bool {
        !self.marks.is_empty()
    }

    pub fn marked_records(&self) -> Vec<MarkedRecord> {
        let shown_ids: HashSet<String> =
            self.rows.iter().filter_map(|row| self.id_of(row)).collect();

        let marked = self.marks.iter().filter_map(|(id_text, record)| {
            Some(MarkedRecord {
                id: self.id_pointers.find(&record.json)?.clone(),
                as_marked: record.clone(),
                is_hidden: !shown_ids.contains(id_text),
            })
        });
        marked.collect()
    }

    /// Marks or unmarks the selected record, and selects the next. A record that has changed since
    /// it was marked is marked again, as it is now.
    pub fn toggle_mark(&mut self, cx: &mut Context) {
        let Some(row) = self.rows.get(self.selected_row).cloned() else {
            return;
        };
        let Some(id) = self.id_of(&row) else {
            cx.error(&self.missing_id_error("This record has no id", cx));
            return;
        };

        let dialect = cx.state.agents[self.agent].dialect();
        match self.marks.get(&id) {
            Some(mark) if row.has_changed_since(mark, dialect) => {
                cx.info(format!("{id} is now marked as it is shown"));
                self.marks.insert(id, row);
            }
            Some(_) => self.unmark(&id),
            None => {
                self.marks.insert(id, row);
            }
        }

        self.move_selection(Motion::Down, cx);
    }

    /// Marks every record that has been read and passes the filter, or else clears the marks.
    pub fn toggle_all_marks(&mut self, cx: &mut Context) {
        if self.has_marks() {
            self.marks.clear();
            return;
        }

        let mut count_without_id = 0;
        for row in &self.rows {
            if let Some(id) = self.id_of(row) {
                self.marks.insert(id, row.clone());
            } else {
                count_without_id += 1;
            }
        }

        if count_without_id > 0 {
            let records = text::count(count_without_id, "record");
            cx.error(&self.missing_id_error(&format!("Not marked: {records} with no id"), cx));
        } else if self.has_more_pages() {
            let records = text::count(self.marks.len(), "record");
            cx.info(format!(
                "Marked {records}. The list has more, which have not been read yet"
            ));
        }
    }

    pub fn unmark(&mut self, id: &str) {
        self.marks.shift_remove(id);
    }

    /// The symbol before a record's row.
    pub(super) fn mark_symbol(&self, record: &Record, dialect: &Dialect) -> Line {
        match self.id_of(record).and_then(|id| self.marks.get(&id)) {
            Some(mark) if record.has_changed_since(mark, dialect) => Line::new(Role::Warning, "≠"),
            Some(_) => Line::new(Role::Key, "*"),
            None => Line::default(),
        }
    }

    fn id_of(&self, record: &Record) -> Option<String> {
        self.id_pointers.text(&record.json)
    }

    fn missing_id_error(&self, message: &str, cx: &Context) -> Error {
        let agent_name = cx.state.agents[self.agent].name();

        Error::failed(message).with_hint(dialect_hint(agent_name, "record_id"))
    }
}
