//! The query parameters with which each of an agent's lists is requested.
//!
//! Each parameter has a general entry, such as `limit_param`. A config may also set it for one
//! list, by putting the list's prefix before that name: `case_limit_param`.

use serde::de::DeserializeOwned;

use super::{Entries, EntryError};

/// The general entries that can also be set for one list.
const GENERAL_ENTRIES: [&str; 6] = [
    "limit_param",
    "cursor_param",
    "offset_param",
    "page_param",
    "first_page",
    "status_param",
];

/// A kind of list that an EACP agent serves in pages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    Cases,
    Jobs,
    Ledger,
    /// The records of any declared view.
    Records,
    /// The history of the settings.
    History,
    Events,
}

impl Resource {
    const ALL: [Self; 6] = [
        Self::Cases,
        Self::Jobs,
        Self::Ledger,
        Self::Records,
        Self::History,
        Self::Events,
    ];

    /// The name of this list's own form of a general entry, such as `case_limit_param`.
    pub fn entry(self, general_entry: &str) -> String {
        let prefix = match self {
            Self::Cases => "case",
            Self::Jobs => "job",
            Self::Ledger => "ledger",
            Self::Records => "record",
            Self::History => "history",
            Self::Events => "event",
        };

        format!("{prefix}_{general_entry}")
    }
}

/// Whether this is the name of one list's own form of a general entry.
pub(super) fn is_list_entry(name: &str) -> bool {
    Resource::ALL.iter().any(|resource| {
        GENERAL_ENTRIES
            .iter()
            .any(|general_entry| resource.entry(general_entry) == name)
    })
}

/// The names of the query parameters of one list.
#[derive(Clone, Debug)]
pub struct ListParams {
    /// Empty if no page size is to be sent.
    pub limit: String,
    pub cursor: String,
    pub offset: String,
    /// Empty unless the list is known to be paged by number.
    pub page: String,
    /// The number of the first page, for replies that do not state their own number.
    pub first_page: u64,
    pub status: String,
}

impl ListParams {
    fn read(entries: &Entries, resource: Resource) -> Result<Self, EntryError> {
        Ok(Self {
            limit: own_or_general(entries, resource, "limit_param")?,
            cursor: own_or_general(entries, resource, "cursor_param")?,
            offset: own_or_general(entries, resource, "offset_param")?,
            page: own_or_general(entries, resource, "page_param")?,
            first_page: own_or_general(entries, resource, "first_page")?,
            status: own_or_general(entries, resource, "status_param")?,
        })
    }
}

fn own_or_general<T: DeserializeOwned>(
    entries: &Entries,
    resource: Resource,
    general_entry: &str,
) -> Result<T, EntryError> {
    let own_entry = resource.entry(general_entry);

    if entries.0.contains_key(&own_entry) {
        entries.get(&own_entry)
    } else {
        entries.get(general_entry)
    }
}

/// The query parameters of every list.
#[derive(Clone, Debug)]
pub struct AllListParams {
    cases: ListParams,
    jobs: ListParams,
    ledger: ListParams,
    records: ListParams,
    history: ListParams,
    events: ListParams,
}

impl AllListParams {
    pub(super) fn read(entries: &Entries) -> Result<Self, EntryError> {
        Ok(Self {
            cases: ListParams::read(entries, Resource::Cases)?,
            jobs: ListParams::read(entries, Resource::Jobs)?,
            ledger: ListParams::read(entries, Resource::Ledger)?,
            records: ListParams::read(entries, Resource::Records)?,
            history: ListParams::read(entries, Resource::History)?,
            events: ListParams::read(entries, Resource::Events)?,
        })
    }

    pub fn of(&self, resource: Resource) -> &ListParams {
        match resource {
            Resource::Cases => &self.cases,
            Resource::Jobs => &self.jobs,
            Resource::Ledger => &self.ledger,
            Resource::Records => &self.records,
            Resource::History => &self.history,
            Resource::Events => &self.events,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Dialect;

    #[test]
    fn a_lists_own_entry_wins_over_the_general_one_for_that_list_only() {
        let overrides = [
            ("limit_param".to_owned(), "size".into()),
            ("job_limit_param".to_owned(), "take".into()),
        ];

        let dialect = Dialect::with_overrides(overrides).unwrap();

        assert_eq!(dialect.params.of(Resource::Jobs).limit, "take");
        assert_eq!(dialect.params.of(Resource::Cases).limit, "size");
    }
}
