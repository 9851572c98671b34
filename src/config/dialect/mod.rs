//! The names that the console assumes and that no specification states, such as the field that
//! holds a case's version.
//!
//! The defaults are in `assets/dialect.toml`. A connection may override any of them, in one flat
//! table. Here the entries are grouped by the resource that they describe.

mod agent;
mod bodies;
mod eva;
mod hall;
mod list_params;
mod replaceable;
mod values;
mod views;

use serde::de::DeserializeOwned;

pub use self::{
    bodies::Constants,
    list_params::{ListParams, Resource},
    replaceable::ReplaceableDialect,
    values::{PatchStyle, Pointers, Route, Words},
};
use super::plain_errors;
use crate::error::Error;

const DEFAULTS: &str = include_str!("../../../assets/dialect.toml");

/// The names that one connection uses.
#[derive(Clone, Debug)]
pub struct Dialect {
    pub paging: agent::PagingNames,
    pub params: list_params::AllListParams,
    pub readiness: agent::ReadinessNames,
    pub errors: agent::ErrorNames,
    pub cases: agent::CaseNames,
    pub candidates: agent::CandidateNames,
    pub events: agent::EventNames,
    pub settings: agent::SettingsNames,
    pub history: agent::HistoryNames,
    pub jobs: agent::JobNames,
    pub commands: agent::CommandNames,
    pub operations: agent::OperationNames,
    pub audit: agent::AuditNames,
    pub binding: agent::BindingNames,
    pub bodies: bodies::BodyShapes,
    pub views: views::ViewNames,
    pub columns: views::ColumnNames,
    pub actions: views::ActionNames,
    pub records: views::RecordNames,
    pub account: hall::AccountNames,
    pub messages: hall::MessageNames,
    pub tasks: hall::TaskNames,
    pub submissions: hall::SubmissionNames,
    pub files: hall::FileNames,
    pub eva_routes: eva::EvaRoutes,
    pub eva_requests: eva::EvaRequestNames,
    pub eva_stream: eva::EvaStreamNames,
    pub eva_replies: eva::EvaReplyNames,
    pub module: eva::ModuleNames,

    entries: Entries,
    /// The names of the entries that the config sets.
    configured: Vec<String>,
}

/// A mistake in one entry of a dialect.
#[derive(Debug)]
pub struct EntryError {
    pub entry: String,
    pub problem: String,
}

/// Every entry, under its name in the config.
#[derive(Clone, Debug)]
struct Entries(toml::Table);

impl Dialect {
    /// The default dialect, with some of its entries replaced.
    pub fn with_overrides(
        overrides: impl IntoIterator<Item = (String, toml::Value)>,
    ) -> Result<Self, EntryError> {
        Self::read(Entries::defaults()?, Vec::new())?.changed(overrides)
    }

    /// This dialect, with some of its entries replaced.
    pub fn changed(
        &self,
        changes: impl IntoIterator<Item = (String, toml::Value)>,
    ) -> Result<Self, EntryError> {
        let mut entries = self.entries.clone();
        let mut configured = self.configured.clone();
        for (name, value) in changes {
            configured.push(name.clone());
            entries.replace(name, value)?;
        }

        Self::read(entries, configured)
    }

    /// The entry with this name, as a config would have it.
    pub fn value(&self, entry: &str) -> Option<&toml::Value> {
        self.entries.0.get(entry)
    }

    /// The default dialect.
    pub fn built_in() -> Result<Self, Error> {
        Self::with_overrides([]).map_err(|error| Error::failed(error.problem).context(error.entry))
    }

    #[cfg(test)]
    pub fn standard() -> Self {
        Self::with_overrides([]).unwrap()
    }

    pub fn has_same_entries(&self, other: &Self) -> bool {
        self.entries.0 == other.entries.0
    }

    /// The entry with this name, if it is a list of pointers.
    pub fn pointers(&self, entry: &str) -> Option<Pointers> {
        self.entries.get(entry).ok()
    }

    /// Whether the config sets this entry, even if only to its default.
    pub fn is_configured(&self, entry: &str) -> bool {
        self.configured.iter().any(|name| name == entry)
    }

    fn read(entries: Entries, configured: Vec<String>) -> Result<Self, EntryError> {
        Ok(Self {
            paging: agent::PagingNames::read(&entries)?,
            params: list_params::AllListParams::read(&entries)?,
            readiness: agent::ReadinessNames::read(&entries)?,
            errors: agent::ErrorNames::read(&entries)?,
            cases: agent::CaseNames::read(&entries)?,
            candidates: agent::CandidateNames::read(&entries)?,
            events: agent::EventNames::read(&entries)?,
            settings: agent::SettingsNames::read(&entries)?,
            history: agent::HistoryNames::read(&entries)?,
            jobs: agent::JobNames::read(&entries)?,
            commands: agent::CommandNames::read(&entries)?,
            operations: agent::OperationNames::read(&entries)?,
            audit: agent::AuditNames::read(&entries)?,
            binding: agent::BindingNames::read(&entries)?,
            bodies: bodies::BodyShapes::read(&entries)?,
            views: views::ViewNames::read(&entries)?,
            columns: views::ColumnNames::read(&entries)?,
            actions: views::ActionNames::read(&entries)?,
            records: views::RecordNames::read(&entries)?,
            account: hall::AccountNames::read(&entries)?,
            messages: hall::MessageNames::read(&entries)?,
            tasks: hall::TaskNames::read(&entries)?,
            submissions: hall::SubmissionNames::read(&entries)?,
            files: hall::FileNames::read(&entries)?,
            eva_routes: eva::EvaRoutes::read(&entries)?,
            eva_requests: eva::EvaRequestNames::read(&entries)?,
            eva_stream: eva::EvaStreamNames::read(&entries)?,
            eva_replies: eva::EvaReplyNames::read(&entries)?,
            module: eva::ModuleNames::read(&entries)?,
            entries,
            configured,
        })
    }
}

impl Entries {
    fn defaults() -> Result<Self, EntryError> {
        let table = DEFAULTS
            .parse()
            .map_err(|error: toml::de::Error| EntryError {
                entry: String::new(),
                problem: error.to_string(),
            })?;

        Ok(Self(table))
    }

    fn replace(&mut self, name: String, value: toml::Value) -> Result<(), EntryError> {
        if !self.0.contains_key(&name) && !list_params::is_list_entry(&name) {
            return Err(no_such_entry(&name));
        }

        self.0.insert(name, value);
        Ok(())
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T, EntryError> {
        let value = self.0.get(name).ok_or_else(|| no_such_entry(name))?;

        serde_path_to_error::deserialize(value.clone()).map_err(|error| EntryError {
            entry: name.to_owned(),
            problem: plain_errors::reword(error.inner().message(), name, error.path()),
        })
    }
}

fn no_such_entry(name: &str) -> EntryError {
    EntryError {
        entry: name.to_owned(),
        problem: "no such dialect entry; docs/compatibility.md lists them".to_owned(),
    }
}
