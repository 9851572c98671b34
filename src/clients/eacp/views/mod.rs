//! Requests for the views that an agent declares under EACP 1.1.
//!
//! The console builds every path from ids. It never follows a path that the agent supplies.

mod declaration;

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Agent, Manifest,
    body::{BodyBuilder, KeyCase},
    dialect_hint, version,
};
use crate::{
    config::{Dialect, address},
    error::{Error, ErrorKind, Result},
    json,
    model::view::View,
    net::{Call, not_json},
};

const MAX_MANIFEST_BYTES: u64 = 512 * 1024;
/// The version of EACP's views that the console asks for.
const VIEWS_VERSION: &str = "1.1";

/// The views as they were last read.
#[derive(Clone)]
pub struct CachedViews {
    instance_id: String,
    /// The dialect in which the views were read.
    dialect: Arc<Dialect>,
    etag: String,
    views: Arc<[View]>,
}

impl Manifest {
    /// Whether the agent speaks EACP 1.1 or later.
    pub fn has_views(&self) -> bool {
        let version = self.text("/protocol_version");
        let minor = version.split('.').nth(1).unwrap_or_default();

        minor.chars().any(|digit| digit != '0')
    }
}

/// Fills in the record and the input of the request that runs a view's action.
pub fn fill_action_body(
    body: &mut BodyBuilder,
    record_id: &Value,
    input: &Value,
    case: KeyCase,
) -> Result<()> {
    let dialect = body.dialect;
    let record_key = case.spell("action_record_key", &dialect.actions.record_key, dialect);

    if dialect.bodies.record_as_list {
        body.set(&record_key, json!([record_id]));
    } else {
        body.set(&record_key, record_id.clone());
    }

    body.set_input(&dialect.actions.input_key, input.clone())
}

impl Agent {
    /// The request for the manifest of views.
    pub fn views_call(&self) -> Call {
        let version_header = self.dialect().views.ui_version_header.clone();

        Call {
            headers: vec![(version_header, VIEWS_VERSION.to_owned())],
            size_limit: Some(MAX_MANIFEST_BYTES),
            ..Call::get("/ui/manifest")
        }
    }

    /// The views that the agent declares. An EACP 1.0 agent is not asked. The request is
    /// conditional, so an unchanged manifest is not downloaded again.
    pub async fn views(&self, manifest: &Manifest) -> Result<Arc<[View]>> {
        if !manifest.has_views() {
            let message = "this agent speaks EACP 1.0, which has no views";
            return Err(Error::new(ErrorKind::NotOffered, message));
        }

        let instance_id = manifest.instance_id();
        let cached = self.learned().views.clone();
        let dialect = self.current_dialect();
        let cached = cached.filter(|cached| {
            cached.instance_id == instance_id && Arc::ptr_eq(&cached.dialect, &dialect)
        });

        let mut call = self.views_call();
        if let Some(cached) = &cached {
            call = call.header("If-None-Match", &cached.etag);
        }

        let (headers, body) = match self.http.fetch_with_headers(&call).await {
            Ok(response) => response,
            Err(error) => return views_after_error(error, cached),
        };
        let reply = json::parse(&body).map_err(|cause| not_json(&call, &cause))?;
        let views = self.read_views(&reply)?;

        self.learned().views = version::etag_of(&headers).map(|etag| CachedViews {
            instance_id,
            dialect,
            etag,
            views: views.clone(),
        });

        Ok(views)
    }

    /// Reads one record of a view in full.
    pub async fn record(&self, view_id: &str, id: &str) -> Result<Value> {
        let path = address::path(&["ui", "views", view_id, "records", id])?;
        let reply = self.http.json_keeping_digits(&Call::get(path)).await?;
        let id_pointers = &self.dialect().records.id;
        let record = id_pointers.holder(&reply, &["record", "row"]).clone();

        // If the dialect does not find the id, it would also miss the version that a write needs.
        if id_pointers.find(&record).is_none() {
            let message = format!(
                "the record has no id; it holds {}",
                json::describe_without_data(&record)
            );
            let hint = dialect_hint(self.name(), "record_id");
            return Err(Error::failed(message).with_hint(hint));
        }

        Ok(self.http.without_sent_secrets(record))
    }

    /// The reply either holds the list of views, or is that list.
    fn read_views(&self, reply: &Value) -> Result<Arc<[View]>> {
        let pointers = &self.dialect().views.list;
        let manifest = pointers.holder(reply, &["manifest", "ui"]);
        let list = pointers.find(manifest).unwrap_or(manifest);

        let Some(declarations) = list.as_array() else {
            let fields = json::describe_without_data(reply);
            let message = format!("no views were found in a manifest that holds {fields}");
            let hint = dialect_hint(self.name(), "view_list");
            return Err(Error::failed(message).with_hint(hint));
        };

        Ok(declaration::read_all(declarations, self.dialect()).into())
    }
}

/// Interprets a failed request for the manifest of views. A 304 means that the cache is current.
fn views_after_error(error: Error, cached: Option<CachedViews>) -> Result<Arc<[View]>> {
    match (error.status(), cached) {
        (Some(304), Some(cached)) => Ok(cached.views),
        (Some(404), _) => Err(Error::new(
            ErrorKind::NotOffered,
            "this agent declares no views",
        )),
        _ => Err(error.context("the manifest of views")),
    }
}
