//! An assistant's `context` as its settings.
//!
//! The server replaces the context whole, validates nothing, and cannot refuse a stale write. So a
//! stored write holds only the changed fields, and each attempt lays them over a context that it
//! has just found unchanged.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{
    Server, assistants::profile_of, step::possible_secrets, wire::Assistant, writes::WriteContext,
};
use crate::{
    clients::{Attempt, ReadBack, endpoint},
    config::{address, dialect::PatchStyle},
    error::{Error, ErrorContext, ErrorKind, Result},
    form::Schema,
    json::{self, Change},
    model::{
        list::{PAGE_SIZE, Pager},
        settings::{LoadedSettings, LostUpdate, SaveReceipt, SettingsWrite},
        write::{StoredWrite, WriteTarget},
    },
    net::{Body, Call, Progress},
};

/// The metadata field that holds a change's key, actor and reason. The server copies an assistant's
/// metadata into each of its runs, where a bare `actor` would read as the person who started the
/// run.
const AUDIT_FIELD: &str = "eva_console_settings_change";

/// What a stored write remembers of the assistant that it changes.
#[derive(Debug, Serialize, Deserialize)]
pub struct AssistantChange {
    assistant_id: String,
    /// A default assistant has the same id on every server. Its time of creation tells the servers
    /// apart.
    created_at: Value,
    /// The version that the operator read.
    version: u64,
    /// The highest version at that time. It is above `version` if the assistant was rolled back.
    highest_version: u64,
}

/// The stored body of a change.
#[derive(Serialize, Deserialize)]
struct ChangedFields {
    context_changes: Vec<Change>,
}

/// Stands for the server's reply to a change. The reply itself repeats the whole context, secrets
/// included.
#[derive(Serialize, Deserialize)]
struct Saved {
    assistant_id: String,
    version: Option<u64>,
    expected_version: u64,
}

impl Server {
    pub(super) async fn load_settings(&self, profile: Option<&str>) -> Result<LoadedSettings> {
        let assistant = self
            .find_assistant(profile.or(self.options.assistant.as_deref()))
            .await?;

        let path = address::path(&["assistants", &assistant.assistant_id, "schemas"])?;
        let mut schemas: Map<String, Value> = self.read(&Call::get(path)).await?;
        let schema = match schemas.remove("context_schema").filter(Value::is_object) {
            // A context often declares an API key as a plain string.
            Some(root) => tokio::task::spawn_blocking(|| Schema::new(root).with_secrets_by_name())
                .await
                .context("cannot read the schema")?,
            None => Schema::inferred(),
        };

        Ok(LoadedSettings {
            profile_name: Some(profile_of(&assistant).name),
            instance_id: assistant.assistant_id,
            schema: Arc::new(schema),
            version: Some(assistant.version.into()),
            values: assistant.context.into(),
            patch_style: PatchStyle::Exact,
            receipt: SaveReceipt::default(),
        })
    }

    pub(super) async fn encode_assistant_change(
        &self,
        write: &SettingsWrite,
    ) -> Result<StoredWrite> {
        let id = &write.instance_id;
        let highest_version = self
            .versions(id, 1, 0)
            .await?
            .first()
            .map_or(0, |newest| newest.version);

        let assistant = self.assistant(id).await?;
        let is_as_read = write.version == Some(assistant.version.into())
            && write.before.as_object() == Some(&assistant.context);
        if !is_as_read {
            return Err(has_changed(&assistant));
        }

        let change_at = |path: &json::Path| Change {
            path: path.clone(),
            old: None,
            new: path.get(&write.intended).cloned(),
        };
        let fields = ChangedFields {
            context_changes: write.patch.paths.iter().map(change_at).collect(),
        };
        let change = AssistantChange {
            assistant_id: id.clone(),
            created_at: assistant.created_at,
            version: assistant.version,
            highest_version: highest_version.max(assistant.version),
        };

        Ok(StoredWrite {
            identity: id.clone(),
            target: WriteTarget::Settings,
            action: SettingsWrite::ACTION.to_owned(),
            method: "PATCH".to_owned(),
            path: address::path(&["assistants", id])?,
            body: Some(Body::json(&json!(fields))),
            holds_secret: !write.patch.secrets.is_empty(),
            secrets: write.patch.secrets.clone(),
            expected_version: write.version.clone(),
            actor: write.actor.clone(),
            reason: write.reason.trim().to_owned(),
            draft: write.draft.clone(),
            context: json!(WriteContext::LangGraphAssistant(change)),
        })
    }

    /// The assistant as it is now. Fails if it is not the one that the change was made for.
    pub(super) async fn same_assistant(&self, change: &AssistantChange) -> Result<Assistant> {
        let assistant = self.assistant(&change.assistant_id).await?;
        if assistant.created_at != change.created_at {
            return Err(Error::failed(
                "the assistant at this address is not the one that this write was made for",
            ));
        }
        Ok(assistant)
    }

    pub(super) async fn patch_assistant(
        &self,
        change: &AssistantChange,
        write: &StoredWrite,
        key: &str,
        progress: Progress<'_>,
    ) -> Attempt {
        let call = match self.patch_call(change, write, key).await {
            Ok(call) => call,
            Err(error) => return Attempt::from_failed_check(error),
        };

        let reply =
            endpoint::wait_for_reply(&call, self.http.open(&call), &self.http, progress).await;
        Attempt::from_reply(reply.map(|assistant| change.saved_as(assistant["version"].as_u64())))
    }

    async fn patch_call(
        &self,
        change: &AssistantChange,
        write: &StoredWrite,
        key: &str,
    ) -> Result<Call> {
        let assistant = self.same_assistant(change).await?;
        if assistant.version != change.version {
            return Err(has_changed(&assistant));
        }

        let fields = ChangedFields::deserialize(write.json_body())
            .context("the stored change cannot be read")?;
        let mut context = Value::Object(assistant.context);
        for Change { path, new, .. } in fields.context_changes {
            path.put(&mut context, new);
        }

        // A new context makes the server drop the rest of `config`, so that is sent again. The
        // server mirrors the context into `configurable`, except an empty one: runs would then keep
        // the old values.
        let mut config = assistant.config;
        config.shift_remove("configurable");
        if context == json!({}) {
            config.insert("configurable".to_owned(), json!({}));
        }

        let mut call = endpoint::call_for(write, &self.http)?;
        call.secrets.extend(possible_secrets(&context));
        call.body = Some(Body::json(&json!({
            "context": context,
            "config": config,
            "metadata": {AUDIT_FIELD: {"key": key, "actor": write.actor, "reason": write.reason}},
        })));
        Ok(call)
    }

    pub(super) async fn read_back_assistant(
        &self,
        change: &AssistantChange,
        key: &str,
    ) -> Result<ReadBack> {
        let assistant = self.assistant(&change.assistant_id).await?;
        let versions = self.versions(&change.assistant_id, PAGE_SIZE, 0).await?;

        // Metadata is merged, so later versions carry the key too. The oldest that has it is the
        // write's own.
        if let Some(saved) = versions
            .iter()
            .rfind(|version| version.metadata[AUDIT_FIELD]["key"] == key)
        {
            return Ok(ReadBack::Landed(change.saved_as(Some(saved.version))));
        }

        let has_new_version = versions
            .iter()
            .any(|version| version.version > change.highest_version);
        if assistant.version == change.version && !has_new_version {
            return Ok(ReadBack::Untouched);
        }
        Ok(ReadBack::Inconclusive)
    }

    /// A version between the one that was read and the one that was saved is a change that the save
    /// has replaced.
    pub(super) async fn receipt_of_save(&self, reply: &Value) -> SaveReceipt {
        let Ok(Saved {
            assistant_id,
            version: Some(version),
            expected_version,
        }) = Saved::deserialize(reply)
        else {
            return SaveReceipt::default();
        };
        if version <= expected_version {
            return SaveReceipt {
                version: Some(version.into()),
                lost_update: None,
            };
        }

        let history = self
            .versions(&assistant_id, PAGE_SIZE, 0)
            .await
            .unwrap_or_default();
        let replaced = history
            .into_iter()
            .find(|earlier| earlier.version == version - 1);
        let lost_update = LostUpdate {
            version: (version - 1).into(),
            values: replaced.map(|earlier| earlier.context.into()),
        };
        SaveReceipt {
            version: Some(version.into()),
            lost_update: Some(lost_update),
        }
    }

    pub(super) async fn history_page(
        &self,
        assistant_id: &str,
        pager: &mut Pager,
    ) -> Result<Vec<String>> {
        // One more than is shown, because each version is compared with the one before it.
        let versions = self
            .versions(assistant_id, PAGE_SIZE + 1, pager.offset)
            .await?;
        pager.offset += PAGE_SIZE as u64;
        pager.is_finished = versions.len() <= PAGE_SIZE;

        let mut entries = Vec::new();
        for (index, version) in versions.iter().enumerate().take(PAGE_SIZE) {
            let is_new = pager.remember(version.version);
            if is_new {
                entries.push(history_entry(version, versions.get(index + 1)).to_string());
            }
        }

        if entries.is_empty() && pager.has_more() {
            pager.give_up(Error::failed(
                "the server gives the same versions again, so the history may be incomplete",
            ));
        }
        pager.count_page(!entries.is_empty());

        Ok(entries)
    }
}

impl AssistantChange {
    fn saved_as(&self, version: Option<u64>) -> Value {
        json!(Saved {
            assistant_id: self.assistant_id.clone(),
            version,
            expected_version: self.highest_version + 1
        })
    }
}

fn history_entry(version: &Assistant, previous: Option<&Assistant>) -> Value {
    let values = Value::Object(version.context.clone());
    let old_values = Value::Object(
        previous
            .map(|previous| previous.context.clone())
            .unwrap_or_default(),
    );
    let changes: Vec<String> = json::changes_by_item(&old_values, &values)
        .iter()
        .map(ToString::to_string)
        .collect();

    let mut entry = json!({
        "version": version.version,
        "changed_at": version.created_at,
        "changes": changes,
        "values": values,
    });

    // A version that another client wrote inherits the audit of the one before it, which is not its
    // own.
    let audit = &version.metadata[AUDIT_FIELD];
    if previous.is_none_or(|previous| previous.metadata[AUDIT_FIELD] != *audit) {
        entry["actor"] = audit["actor"].clone();
        entry["reason"] = audit["reason"].clone();
    }
    entry
}

fn has_changed(assistant: &Assistant) -> Error {
    Error::new(
        ErrorKind::Conflict,
        format!(
            "the assistant has changed, and is now at version {}",
            assistant.version
        ),
    )
}
