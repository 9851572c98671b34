//! An agent's settings, their schema and their history.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Agent, Manifest, set_dialect_entry};
use crate::{
    error::{Error, ErrorContext, ErrorKind, Result},
    form::Schema,
    model::{
        agent::Feature,
        settings::{LoadedSettings, SaveReceipt, SettingsWrite},
        write::{StoredWrite, WriteTarget},
    },
    net::{Body, Call},
};

const PATH: &str = "/settings";

impl Agent {
    pub(super) async fn load_settings(&self) -> Result<LoadedSettings> {
        let manifest = self.manifest().await?;
        if !manifest.offers("settings") {
            return Err(Feature::Settings.not_offered_by(super::SUBJECT));
        }

        let (schema, (version, values)) =
            tokio::try_join!(self.settings_schema(&manifest), self.settings_values())?;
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

    /// The version, if the agent keeps one, and the values.
    pub(super) async fn settings_values(&self) -> Result<(Option<Value>, Value)> {
        let (dialect, reply) = (self.dialect(), self.http.json(&Call::get(PATH)).await?);
        let version = dialect
            .settings
            .version
            .find(&reply)
            .filter(|version| version.is_number() || version.is_string());
        match dialect
            .settings
            .values
            .find(&reply)
            .filter(|values| values.is_object() || values.is_array())
        {
            Some(values) => Ok((version.cloned(), values.clone())),
            None if reply.is_object() => Ok((None, reply)),
            None => Err(Error::failed(format!(
                "no settings were found in the reply, which is {}",
                crate::json::outline(&reply)
            ))
            .with_hint(set_dialect_entry(self.name(), "settings_values"))),
        }
    }

    /// A schema that is announced and cannot be read is an error, because without it secrets could not be recognised.
    async fn settings_schema(&self, manifest: &Manifest) -> Result<Arc<Schema>> {
        if !manifest.offers("settings_schema") {
            return Ok(Arc::new(Schema::inferred()));
        }

        let reply = match self.http.json(&Call::get("/settings/schema")).await {
            Err(error) if error.status() == Some(404) => return Ok(Arc::new(Schema::inferred())),
            other => other?,
        };

        let is_bare_schema = ["properties", "type", "$ref"]
            .iter()
            .any(|keyword| reply.get(keyword).is_some());
        let root = match self.dialect().settings.schema.find(&reply) {
            Some(wrapped) if wrapped.is_object() && !is_bare_schema => wrapped.clone(),
            _ => reply,
        };
        tokio::task::spawn_blocking(|| Arc::new(Schema::new(root)))
            .await
            .context("cannot read the schema")
    }

    pub(super) async fn settings_write(&self, write: &SettingsWrite) -> Result<StoredWrite> {
        // An agent that keeps no version cannot refuse a stale write, so the console compares the values itself.
        if write.version.is_none() {
            let (_, values) = self.settings_values().await?;
            if values != write.before {
                return Err(Error::new(
                    ErrorKind::Conflict,
                    "the settings have changed since they were read",
                ));
            }
        }

        let dialect = self.dialect();
        let reason = write.reason.trim();
        let mut body =
            json!({&dialect.audit.actor_key: write.actor, &dialect.audit.reason_key: reason});
        if let Some(version) = &write.version {
            body[&dialect.settings.version_key] = version.clone();
        }
        body[&dialect.settings.values_key] = write.patch.values.clone();

        Ok(StoredWrite {
            identity: write.instance_id.clone(),
            target: WriteTarget::Settings,
            action: SettingsWrite::ACTION.to_owned(),
            method: "PATCH".to_owned(),
            path: PATH.to_owned(),
            body: Some(Body::json(&body)),
            secrets: write.patch.secrets.clone(),
            holds_secret: !write.patch.secrets.is_empty(),
            expected_version: write.version.clone(),
            actor: write.actor.clone(),
            reason: reason.to_owned(),
            draft: write.draft.clone(),
            context: Value::Null,
        })
    }
}
