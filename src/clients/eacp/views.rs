//! The views that an agent declares under EACP 1.1. Every path is built here from ids; none comes from the agent.

use std::{
    collections::HashSet,
    sync::{Arc, PoisonError},
};

use reqwest::header::ETAG;
use serde_json::{Value, json};

use super::{Agent, Manifest, set_dialect_entry};
use crate::{
    config::{Dialect, address, dialect::Pointers},
    error::{Error, ErrorKind, Result},
    json,
    model::view::{ColumnKind, OfferedAction, View, ViewColumn, ViewFilter},
    net::{Call, not_json},
};

const MANIFEST_LIMIT: u64 = 512 << 10;
const EXTENSION_VERSION: &str = "1.1";

/// The UI manifest as it was last read.
pub struct Cached {
    instance_id: String,
    tag: String,
    views: Arc<[View]>,
}

impl Manifest {
    pub fn has_views(&self) -> bool {
        self.text("/protocol_version")
            .split('.')
            .nth(1)
            .is_some_and(|minor| !minor.trim_start_matches('0').is_empty())
    }
}

/// Each entry of a list that may be absent. `what` names an entry in the fault.
fn each<T>(
    view: &Value,
    place: &Pointers,
    what: &str,
    read: impl Fn(&Value) -> Option<T>,
) -> Result<Vec<T>, String> {
    let Some(list) = place.find(view) else {
        return Ok(Vec::new());
    };
    let entries = list
        .as_array()
        .ok_or_else(|| format!("its {what}s are not a list"))?;
    let unnamed = |entry, number| {
        format!(
            "{what} {number} has no name; it holds {}",
            json::outline(entry)
        )
    };
    entries
        .iter()
        .zip(1..)
        .map(|(entry, number)| read(entry).ok_or_else(|| unnamed(entry, number)))
        .collect()
}

impl View {
    fn read(json: &Value, dialect: &Dialect) -> Self {
        let id = dialect.views.id.text(json).unwrap_or_default();
        let title = dialect.views.title.text(json).unwrap_or_else(|| {
            if id.is_empty() {
                "(no id)".to_owned()
            } else {
                id.clone()
            }
        });
        let mut view = Self {
            id,
            title,
            json: json.clone(),
            ..Self::default()
        };
        view.fault = view.read_parts(json, dialect).err();
        view
    }

    fn read_parts(&mut self, json: &Value, dialect: &Dialect) -> Result<(), String> {
        address::path(&[&self.id])
            .map_err(|_| format!("it has no usable id; it holds {}", json::outline(json)))?;
        let named = |entry: &Value| {
            let key = entry
                .as_str()
                .map(str::to_owned)
                .or_else(|| dialect.views.key.text(entry))?;
            Some((dialect.views.title.text(entry).unwrap_or(key.clone()), key))
        };
        self.columns = each(json, &dialect.views.columns, "column", |entry| {
            let kinds = [
                (&dialect.columns.number_types, ColumnKind::Number),
                (&dialect.columns.time_types, ColumnKind::Time),
                (&dialect.columns.flag_types, ColumnKind::Flag),
                (&dialect.columns.status_types, ColumnKind::Status),
            ];
            let word = dialect.columns.column_type.text(entry).unwrap_or_default();
            let kind = kinds
                .into_iter()
                .find(|(words, _)| words.has(&word))
                .map_or(ColumnKind::Text, |(_, kind)| kind);
            named(entry).map(|(title, key)| ViewColumn { key, title, kind })
        })?;
        self.filters = each(json, &dialect.views.filters, "filter", |entry| {
            let option = |option: &Value| {
                let value = json::plain(dialect.views.option_value.find(option).unwrap_or(option));
                (
                    value.clone(),
                    dialect.views.title.text(option).unwrap_or(value),
                )
            };
            let options = dialect
                .views
                .filter_options
                .find(entry)
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
                .map(option)
                .collect();
            let is_multiple = dialect
                .views
                .filter_multiple
                .find(entry)
                .is_some_and(|mark| mark == true);
            named(entry).map(|(title, key)| ViewFilter {
                key,
                title,
                options,
                is_multiple,
            })
        })?;
        self.actions = each(json, &dialect.views.actions, "action", |entry| {
            OfferedAction::read(
                entry,
                dialect.views.id.text(entry),
                dialect.views.title.text(entry),
                dialect.actions.schema.find(entry),
            )
        })?;
        self.has_export = dialect
            .views
            .export
            .find(json)
            .is_some_and(|export| export != false);
        Ok(())
    }
}

pub fn action_body(
    record_id: &Value,
    version: Option<&Value>,
    input: &Value,
    actor: &str,
    reason: &str,
    dialect: &Dialect,
) -> Value {
    let mut body = json!({&dialect.actions.record_key: record_id, &dialect.actions.input_key: input, &dialect.audit.actor_key: actor, &dialect.audit.reason_key: reason});
    if let Some(version) = version {
        body[&dialect.actions.version_key] = version.clone();
    }
    body
}

impl Agent {
    pub fn views_call(&self) -> Call {
        Call {
            headers: vec![(
                self.dialect().views.ui_version_header.clone(),
                EXTENSION_VERSION.to_owned(),
            )],
            size_limit: Some(MANIFEST_LIMIT),
            ..Call::get("/ui/manifest")
        }
    }

    /// A 1.0 agent is not asked, and a manifest that has not changed is not sent again.
    pub async fn views(&self, manifest: &Manifest) -> Result<Arc<[View]>> {
        if !manifest.has_views() {
            return Err(Error::new(
                ErrorKind::NotOffered,
                "this agent speaks EACP 1.0, which has no views",
            ));
        }
        let (mut call, instance_id, dialect) =
            (self.views_call(), manifest.instance_id(), self.dialect());
        let cache = || {
            self.cached_views
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let known = cache()
            .as_ref()
            .filter(|cached| cached.instance_id == instance_id)
            .map(|cached| (cached.tag.clone(), cached.views.clone()));
        call.headers.extend(
            known
                .as_ref()
                .map(|(tag, _)| ("If-None-Match".to_owned(), tag.clone())),
        );
        let (headers, body) = match (self.http.fetch_with_headers(&call).await, known) {
            (Err(error), Some((_, views))) if error.status() == Some(304) => return Ok(views),
            (Err(error), _) if error.status() == Some(404) => {
                return Err(Error::new(
                    ErrorKind::NotOffered,
                    "this agent declares no views",
                ));
            }
            (fetched, _) => fetched.map_err(|error| error.context("the manifest of views"))?,
        };
        let reply: Value =
            serde_json::from_slice(&body).map_err(|cause| not_json(&call, &cause))?;
        let listed = dialect
            .views
            .list
            .find(&reply)
            .unwrap_or(&reply)
            .as_array()
            .ok_or_else(|| {
                Error::failed(format!(
                    "no views were found in a manifest that holds {}",
                    json::outline(&reply)
                ))
                .with_hint(set_dialect_entry(self.name(), "view_list"))
            })?;
        let mut seen = HashSet::new();
        let read = |entry| {
            let view = View::read(entry, dialect);
            let twice = (!seen.insert(view.id.clone()))
                .then(|| "an earlier view has the same id".to_owned());
            View {
                fault: view.fault.or(twice),
                ..view
            }
        };
        let views: Arc<[View]> = listed.iter().map(read).collect();
        let tag = headers.get(ETAG).and_then(|tag| tag.to_str().ok());
        *cache() = tag.map(|tag| Cached {
            instance_id,
            tag: tag.to_owned(),
            views: views.clone(),
        });
        Ok(views)
    }

    pub async fn record(&self, view_id: &str, id: &str) -> Result<Value> {
        let record = self
            .http
            .json(&Call::get(address::path(&[
                "ui", "views", view_id, "records", id,
            ])?))
            .await?;
        // Where the id cannot be found, neither could a version that a write must carry.
        if self.dialect().records.id.find(&record).is_none() {
            return Err(Error::failed(format!(
                "the record has no id; it holds {}",
                json::outline(&record)
            ))
            .with_hint(set_dialect_entry(self.name(), "record_id")));
        }
        Ok(self.http.without_sent_secrets(record))
    }
}
