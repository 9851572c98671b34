//! Reads an EACP agent's settings and their schema, and builds the request that changes them.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Agent, Manifest,
    body::{BodyBuilder, WriteKind},
    dialect_hint,
    settings_reply::{SettingsReply, SettingsShape},
    version,
};
use crate::{
    config::dialect::Pointers,
    error::{Error, ErrorContext, ErrorKind, Result},
    form::Schema,
    json::{self, describe_without_data},
    model::{
        agent::Feature,
        settings::{LoadedSettings, SaveReceipt, SettingsWrite},
        write::{StoredWrite, WriteTarget},
    },
    net::{Body, Call, not_json},
};

const SETTINGS_PATH: &str = "/settings";
const SCHEMA_PATH: &str = "/settings/schema";

/// The header that makes a write conditional on an ETag, and its key in the write's context.
pub(super) const IF_MATCH: &str = "If-Match";

/// A reply with one of these keys is the schema itself, and not an object that wraps the schema.
const SCHEMA_KEYWORDS: [&str; 3] = ["properties", "type", "$ref"];

/// A reply to a request for the settings, before the settings have been found in it.
struct FetchedSettings {
    body: Value,
    etag: Option<String>,
}

impl Agent {
    pub(super) async fn load_settings(&self) -> Result<LoadedSettings> {
        let manifest = self.manifest().await?;
        if !manifest.offers("settings") {
            return Err(Feature::Settings.not_offered_by(super::SUBJECT));
        }

        let (schema, reply) =
            tokio::try_join!(self.settings_schema(&manifest), self.fetch_settings())?;
        let settings = match SettingsReply::keyed(&reply.body, self.dialect()) {
            Some(settings) => settings,
            None => self.flat_settings(&reply.body, &schema)?,
        };

        let settings = settings.with_etag(reply.etag);
        self.learned().settings_shape = Some(settings.shape);

        Ok(LoadedSettings {
            instance_id: manifest.instance_id(),
            profile_name: None,
            schema,
            version: settings.version,
            values: settings.values,
            patch_style: self.dialect().settings.patch,
            receipt: SaveReceipt::default(),
        })
    }

    /// Reads the settings. The schema is requested only if they cannot be found without it.
    pub(super) async fn current_settings(&self) -> Result<SettingsReply> {
        let reply = self.fetch_settings().await?;
        let settings = match SettingsReply::keyed(&reply.body, self.dialect()) {
            Some(settings) => settings,
            None => {
                let schema = self.settings_schema(&self.manifest().await?).await?;
                self.flat_settings(&reply.body, &schema)?
            }
        };

        let settings = settings.with_etag(reply.etag);
        self.learned().settings_shape = Some(settings.shape.clone());

        Ok(settings)
    }

    /// How the agent wrote its settings when they were last read. They are read now if they never
    /// were.
    pub(super) async fn settings_shape(&self) -> Result<SettingsShape> {
        let learned_shape = self.learned().settings_shape.clone();

        match learned_shape {
            Some(shape) => Ok(shape),
            None => Ok(self.current_settings().await?.shape),
        }
    }

    async fn fetch_settings(&self) -> Result<FetchedSettings> {
        let call = Call::get(SETTINGS_PATH);
        let (headers, body) = self.http.fetch_with_headers(&call).await?;

        Ok(FetchedSettings {
            body: json::parse(&body).map_err(|cause| not_json(&call, &cause))?,
            etag: version::etag_of(&headers),
        })
    }

    fn flat_settings(&self, reply: &Value, schema: &Schema) -> Result<SettingsReply> {
        SettingsReply::flat(reply, schema, self.dialect()).ok_or_else(|| {
            let shape = describe_without_data(reply);
            let message = format!("no settings were found in the reply, which is {shape}");
            Error::failed(message).with_hint(dialect_hint(self.name(), "settings_values"))
        })
    }

    /// Reads the schema. If the agent has none, the schema is inferred from the values.
    ///
    /// Any other failure is an error, because secrets could not be recognised without the schema.
    async fn settings_schema(&self, manifest: &Manifest) -> Result<Arc<Schema>> {
        if !manifest.offers("settings_schema") {
            return Ok(Arc::new(Schema::inferred()));
        }

        let reply = match self.http.json(&Call::get(SCHEMA_PATH)).await {
            Ok(reply) => reply,
            Err(error) if error.status() == Some(404) => return Ok(Arc::new(Schema::inferred())),
            Err(error) => return Err(error),
        };

        let root = schema_in(&reply, &self.dialect().settings.schema);

        // Compiling a large schema takes long enough to hold up other tasks.
        tokio::task::spawn_blocking(|| Arc::new(Schema::new(root)))
            .await
            .context("cannot read the schema")
    }

    /// Builds the request that the outbox stores and sends.
    pub(super) async fn build_settings_write(&self, write: &SettingsWrite) -> Result<StoredWrite> {
        // An agent that keeps no version cannot refuse a stale write, so the console checks.
        if write.version.is_none() {
            self.check_settings_unchanged(&write.before).await?;
        }

        let dialect = self.dialect();
        let reason = write.reason.trim();
        let shape = self.settings_shape().await?;

        let mut builder = BodyBuilder::new(WriteKind::Settings, dialect);
        builder.set_audit(&write.actor, reason);
        if let Some(version) = &write.version {
            builder.set(&dialect.settings.version_key, version.clone());
        }
        builder.set_input(&self.settings_key().await?, changes_as_sent(write, &shape))?;
        let body = builder.finish(&write.extra_fields)?;

        let stored = StoredWrite {
            identity: write.instance_id.clone(),
            target: WriteTarget::Settings,
            action: SettingsWrite::ACTION.to_owned(),
            method: "PATCH".to_owned(),
            path: SETTINGS_PATH.to_owned(),
            body: Some(Body::json(&body)),
            secrets: write.patch.secrets.clone(),
            holds_secret: !write.patch.secrets.is_empty(),
            expected_version: write.version.clone(),
            actor: write.actor.clone(),
            reason: reason.to_owned(),
            draft: write.draft.clone(),
            context: precondition(write, &shape)?,
        };
        Ok(stored.with_secrets_of(&write.extra_fields))
    }

    /// Fails with a conflict unless the agent still has these values.
    async fn check_settings_unchanged(&self, expected_values: &Value) -> Result<()> {
        if self.current_settings().await?.values != *expected_values {
            return Err(changed_since_read());
        }

        Ok(())
    }
}

fn changed_since_read() -> Error {
    Error::new(
        ErrorKind::Conflict,
        "the settings have changed since they were read",
    )
}

/// The patch, or for an agent that has its settings as pairs, a pair for each changed setting.
fn changes_as_sent(write: &SettingsWrite, shape: &SettingsShape) -> Value {
    let Some(keys) = &shape.pairs else {
        return write.patch.values.clone();
    };

    json::entries(&write.patch.values)
        .map(|(name, patch)| json!({&keys.name: name, &keys.value: patch}))
        .collect()
}

/// The context of a write to settings whose version is their ETag. For any others it is null.
fn precondition(write: &SettingsWrite, shape: &SettingsShape) -> Result<Value> {
    let Some(etag) = &shape.etag else {
        return Ok(Value::Null);
    };
    if version::in_etag(etag) != write.version {
        return Err(changed_since_read());
    }

    Ok(json!({IF_MATCH: etag}))
}

/// The schema in a reply. It may be bare, in an envelope, under a key, or a string of JSON there.
fn schema_in(reply: &Value, pointers: &Pointers) -> Value {
    let is_schema = |part: &Value| SCHEMA_KEYWORDS.iter().any(|key| part.get(key).is_some());
    let has_schema = |part: &Value| is_schema(part) || pointers.find(part).is_some();

    let holder = json::envelope::resource(reply, &[], &has_schema);
    if is_schema(holder) {
        return holder.clone();
    }

    match pointers.find(holder) {
        Some(schema @ Value::Object(_)) => schema.clone(),
        Some(Value::String(text)) => json::parse(text).unwrap_or_else(|_| holder.clone()),
        _ => holder.clone(),
    }
}
