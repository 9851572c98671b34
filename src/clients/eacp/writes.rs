//! An EACP agent as a destination of the outbox.
//!
//! The protocol promises that a repeated `Idempotency-Key` runs once for cases, commands and views.
//! It does not promise that for the settings or the model binding, so those are read back before a
//! retry.

use async_trait::async_trait;
use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Agent, body, settings::IF_MATCH};
use crate::{
    clients::{
        Attempt, ReadBack, Resend, WriteEndpoint,
        endpoint::{self, IDEMPOTENCY_KEY},
    },
    error::{Error, Result},
    form::patch,
    json,
    model::{
        view::ModelBinding,
        write::{StoredWrite, WriteTarget},
    },
    net::{Http, Progress},
};

/// The context of a write to the model binding. The write's body holds the gateway's key and is not
/// stored, so a read-back compares the agent's binding with these two instead.
#[derive(Serialize, Deserialize)]
pub struct BindingChange {
    pub before: Option<ModelBinding>,
    pub after: Option<ModelBinding>,
}

#[async_trait]
impl WriteEndpoint for Agent {
    fn http(&self) -> &Http {
        &self.http
    }

    /// Every other client gives its writes a context. Of this client's writes, only two have one: a
    /// change to the model binding, and a change to settings whose version is an ETag.
    fn recognises(&self, write: &StoredWrite) -> bool {
        write.client_context().is_null()
            || write.context.get(IF_MATCH).is_some()
            || write.target == WriteTarget::ModelBinding
    }

    async fn confirm_identity(&self, write: &StoredWrite) -> Result<()> {
        let instance_id = self.manifest().await?.instance_id();

        endpoint::require_identity("instance", &write.identity, &instance_id)
    }

    fn is_same_change(&self, earlier: &StoredWrite, later: &StoredWrite) -> bool {
        self.input_of(earlier) == self.input_of(later) && file_of(earlier) == file_of(later)
    }

    async fn send(&self, write: &StoredWrite, key: &str, progress: Progress<'_>) -> Attempt {
        let reply = self.send_with_key(write, key, progress).await;

        match Attempt::from_reply(reply).detect_reused_key() {
            Attempt::Refused(error) if self.is_version_conflict(&error) => Attempt::Conflict(error),
            Attempt::Refused(error) => {
                Attempt::Refused(body::with_advice(error, write, &self.http.connection))
            }
            other => other,
        }
    }

    async fn read_back(&self, write: &StoredWrite, _key: &str) -> Result<ReadBack> {
        match write.target {
            WriteTarget::Settings => self.read_back_settings(write).await,
            WriteTarget::ModelBinding => self.read_back_binding(write).await,
            // A case that has changed does not say who changed it. Only a resend with the same key
            // can tell.
            _ => Ok(ReadBack::Inconclusive),
        }
    }

    /// Where keys are not promised, a resend is still harmless: the settings carry their expected
    /// version, and the binding's read-back fails if someone else has changed it.
    fn resend_policy(&self, _write: &StoredWrite) -> Resend {
        Resend::SameKeyIsSafe
    }

    /// The id of the operation that a command started.
    fn receipt(&self, write: &StoredWrite, reply: &Value) -> Option<String> {
        match write.target {
            WriteTarget::Command(_) => self.operation_id(reply),
            _ => None,
        }
    }
}

impl Agent {
    /// What a JSON body asks for, without its reason, actor and version, and without the name of
    /// its target. A write whose keys the config has renamed since thus still compares as the same.
    fn input_of(&self, write: &StoredWrite) -> Value {
        let dialect = self.dialect();
        let (input_key, target_name) = match &write.target {
            WriteTarget::Case(_) => (&dialect.cases.correction_fields_key, None),
            WriteTarget::Settings => (&dialect.settings.values_key, None),
            WriteTarget::Command(name) => (&dialect.commands.parameters_key, Some(name)),
            WriteTarget::Record { id, .. } => (&dialect.actions.input_key, Some(id)),
            _ => return Value::Null,
        };

        body::requested_change(write, input_key, target_name.map(String::as_str), dialect)
    }

    async fn send_with_key(
        &self,
        write: &StoredWrite,
        key: &str,
        progress: Progress<'_>,
    ) -> Result<Value> {
        let mut call = endpoint::call_for(write, &self.http)?.header(IDEMPOTENCY_KEY, key);
        if let Some(etag) = write.context[IF_MATCH].as_str() {
            call = call.header(IF_MATCH, etag);
        }

        endpoint::wait_for_reply(&call, self.http.open(&call), &self.http, progress).await
    }

    fn is_version_conflict(&self, error: &Error) -> bool {
        let Some(problem) = error.problem() else {
            return false;
        };

        match (problem.status, &problem.code) {
            // A 409 has other causes too, such as a case in the wrong state, so its code decides.
            (409, Some(code)) => self.dialect().errors.conflict_codes.has(code),
            (412, _) => true,
            _ => false,
        }
    }

    async fn read_back_settings(&self, write: &StoredWrite) -> Result<ReadBack> {
        let current = self.current_settings().await?;
        if current.version.is_some() && current.version == write.expected_version {
            return Ok(ReadBack::Untouched);
        }

        let key = self.settings_key().await?;
        let sent_values = match key.as_str() {
            "" => body::requested_change(write, "", None, self.dialect()),
            key => write.json_body()[key].take(),
        };
        let sent_fields = json::as_fields(&sent_values).map(Value::Object);
        if sent_fields.is_some_and(|fields| patch::is_applied(&fields, &current.values)) {
            return Ok(ReadBack::Landed(Value::Null));
        }
        Ok(ReadBack::Inconclusive)
    }

    async fn read_back_binding(&self, write: &StoredWrite) -> Result<ReadBack> {
        let Ok(change) = BindingChange::deserialize(&write.context) else {
            return Ok(ReadBack::Inconclusive);
        };

        let reply = self.binding().await?;
        let current = reply.map(|reply| ModelBinding::read(&reply, self.dialect()));
        let is_as_before = current == change.before;
        let is_as_requested = ModelBinding::is_stored_as(change.after.as_ref(), current.as_ref());

        match (is_as_before, is_as_requested) {
            // Only the gateway's key was to change, and that cannot be read.
            (true, true) => Ok(ReadBack::Inconclusive),
            (false, true) => Ok(ReadBack::Landed(Value::Null)),
            (true, false) => Ok(ReadBack::Untouched),
            (false, false) => Err(Error::failed(
                "someone else has changed the binding since, and a retry would overwrite theirs",
            )),
        }
    }
}

/// The contents of the file in a multipart body, where it is the last part.
fn file_of(write: &StoredWrite) -> Option<&[u8]> {
    const END_OF_HEADERS: &[u8] = b"\r\n\r\n";

    let body = write.body.as_ref()?;
    let (_media_type, boundary) = body.content_type.split_once("boundary=")?;

    let mut boundaries = memmem::rfind_iter(&body.bytes, boundary);
    let part_end = boundaries.next()?;
    let part_start = boundaries.next()?;
    let part = &body.bytes[part_start..part_end];

    let contents_start = memmem::find(part, END_OF_HEADERS)? + END_OF_HEADERS.len();
    part[contents_start..].strip_suffix(b"\r\n--")
}
