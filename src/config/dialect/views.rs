//! The names in the views that an EACP agent declares.

use super::{Entries, EntryError, Pointers, Words};

/// A view that an agent declares, with its filters.
#[derive(Clone, Debug)]
pub struct ViewNames {
    pub ui_version_header: String,
    pub list: Pointers,
    pub id: Pointers,
    pub key: Pointers,
    pub title: Pointers,
    pub columns: Pointers,
    pub filters: Pointers,
    pub actions: Pointers,
    pub export: Pointers,
    pub filter_options: Pointers,
    pub filter_multiple: Pointers,
    pub option_value: Pointers,
}

impl ViewNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            ui_version_header: entries.get("ui_version_header")?,
            list: entries.get("view_list")?,
            id: entries.get("view_id")?,
            key: entries.get("view_key")?,
            title: entries.get("view_title")?,
            columns: entries.get("view_columns")?,
            filters: entries.get("view_filters")?,
            actions: entries.get("view_actions")?,
            export: entries.get("view_export")?,
            filter_options: entries.get("filter_options")?,
            filter_multiple: entries.get("filter_multiple")?,
            option_value: entries.get("option_value")?,
        })
    }
}

/// The type of a view's column.
#[derive(Clone, Debug)]
pub struct ColumnNames {
    pub column_type: Pointers,
    pub number_types: Words,
    pub time_types: Words,
    pub flag_types: Words,
    pub status_types: Words,
}

impl ColumnNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            column_type: entries.get("column_type")?,
            number_types: entries.get("number_types")?,
            time_types: entries.get("time_types")?,
            flag_types: entries.get("flag_types")?,
            status_types: entries.get("status_types")?,
        })
    }
}

/// An action on a view's record, and the body that runs it.
#[derive(Clone, Debug)]
pub struct ActionNames {
    pub schema: Pointers,
    pub record_key: String,
    pub input_key: String,
    pub version_key: String,
}

impl ActionNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            schema: entries.get("action_schema")?,
            record_key: entries.get("action_record_key")?,
            input_key: entries.get("action_input_key")?,
            version_key: entries.get("action_version_key")?,
        })
    }
}

/// One record of a view.
#[derive(Clone, Debug)]
pub struct RecordNames {
    pub list: Pointers,
    pub id: Pointers,
    pub version: Pointers,
    pub cells: Pointers,
}

impl RecordNames {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            list: entries.get("record_list")?,
            id: entries.get("record_id")?,
            version: entries.get("record_version")?,
            cells: entries.get("record_cells")?,
        })
    }
}
