//! Reads an EACP agent's settings and their schema, and builds the request that changes them.

use std::sync::Arc;

use serde_json::Value;

use super::{
    Agent, Manifest,
    body::{BodyBuilder, WriteKind},
    dialect_hint,
};
use crate::{
    error::{Error, ErrorContext, ErrorKind, Result},
    form::Schema,
    json::describe_without_data,
    model::{
        agent::Feature,
        settings::{LoadedSettings, SaveReceipt, SettingsWrite},
        write::{StoredWrite, WriteTarget},
    },
    net::{Body, Call},
};

const SETTINGS_PATH: &str = "/settings";
const SCHEMA_PATH: &str = "/settings/schema";

/// A reply with one of these keys is the schema itself, and not an object that wraps the schema.
const SCHEMA_KEYWORDS: [&str; 3] = ["properties", "type", "$ref"];

impl Agent {
    pub(super) async fn load_settings(&self) -> Result<LoadedSettings> {
        let manifest = self.manifest().await?;
        if !manifest.offers("settings") {
            return Err(Feature::Settings.not_offered_by(super::SUBJECT));
        }

        let (schema, (version, values)) = tokio::try_join!(
            self.settings_schema(&manifest),
            self.settings_version_and_values()
        )?;

        Ok(LoadedSettings {
            instance_id: manifest.instance_id(),
            profile_name: None,
            schema,
            version,
            values,
            patch_style: self.dialect().settings.patch,
            receipt: SaveReceipt::default(),
        })
    }

    /// Returns the version, if the agent keeps one, and the values.
    pub(super) async fn settings_version_and_values(&self) -> Result<(Option<Value>, Value)> {
        let reply = self.http.json(&Call::get(SETTINGS_PATH)).await?;
        let names = &self.dialect().settings;

        if let Some(values) = names.values.find(&reply)
            && (values.is_object() || values.is_array())
        {
            let version = names.version.find(&reply);
            let version = version.filter(|version| version.is_number() || version.is_string());

            return Ok((version.cloned(), values.clone()));
        }

        // Some agents reply with the values alone.
        if reply.is_object() {
            return Ok((None, reply));
        }

        let shape = describe_without_data(&reply);
        let message = format!("no settings were found in the reply, which is {shape}");
        Err(Error::failed(message).with_hint(dialect_hint(self.name(), "settings_values")))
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

        let is_bare_schema = SCHEMA_KEYWORDS
            .iter()
            .any(|keyword| reply.get(keyword).is_some());
        let root = match self.dialect().settings.schema.find(&reply) {
            Some(wrapped) if wrapped.is_object() && !is_bare_schema => wrapped.clone(),
            _ => reply,
        };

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

        let mut builder = BodyBuilder::new(WriteKind::Settings, dialect);
        builder.set_audit(&write.actor, reason);
        if let Some(version) = &write.version {
            builder.set(&dialect.settings.version_key, version.clone());
        }
        builder.set_input(&self.settings_key().await?, write.patch.values.clone())?;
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
            context: Value::Null,
        };
        Ok(stored.with_secrets_of(&write.extra_fields))
    }

    /// Fails with a conflict unless the agent still has these values.
    async fn check_settings_unchanged(&self, expected_values: &Value) -> Result<()> {
        let (_version, values) = self.settings_version_and_values().await?;

        if values != *expected_values {
            let message = "the settings have changed since they were read";
            return Err(Error::new(ErrorKind::Conflict, message));
        }

        Ok(())
    }
}
