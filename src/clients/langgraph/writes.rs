//! A LangGraph server as a destination of the outbox.

use std::collections::HashSet;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Server, settings::AssistantChange, step::Step};
use crate::{
    clients::{Attempt, ReadBack, Resend, WriteEndpoint},
    error::{Error, Result},
    model::write::StoredWrite,
    net::{Http, Progress},
};

/// The `context` of a write that this client encoded. It is stored, so its names must not change.
#[derive(Serialize, Deserialize)]
pub enum WriteContext {
    #[serde(rename = "langgraph_step")]
    LangGraphStep(Step),
    #[serde(rename = "langgraph_assistant")]
    LangGraphAssistant(AssistantChange),
}

impl WriteContext {
    fn of(write: &StoredWrite) -> Result<Self> {
        Self::deserialize(&write.client_context())
            .map_err(|_| Error::failed("this write was not made for a LangGraph server"))
    }
}

#[async_trait]
impl WriteEndpoint for Server {
    fn http(&self) -> &Http {
        &self.http
    }

    fn recognises(&self, write: &StoredWrite) -> bool {
        WriteContext::of(write).is_ok()
    }

    async fn confirm_identity(&self, write: &StoredWrite) -> Result<()> {
        match WriteContext::of(write)? {
            // Each attempt begins by reading the thread, which no other server has.
            WriteContext::LangGraphStep(_) => Ok(()),
            WriteContext::LangGraphAssistant(change) => {
                self.same_assistant(&change).await?;
                Ok(())
            }
        }
    }

    fn is_same_change(&self, earlier: &StoredWrite, later: &StoredWrite) -> bool {
        match WriteContext::of(later) {
            Ok(WriteContext::LangGraphAssistant(_)) => changes_of(earlier) == changes_of(later),
            // A step takes one answer, and a reason may be part of that answer.
            _ => true,
        }
    }

    async fn send(&self, write: &StoredWrite, key: &str, progress: Progress<'_>) -> Attempt {
        match WriteContext::of(write) {
            Ok(WriteContext::LangGraphStep(step)) => {
                self.pass_step(&step, write, key, progress).await
            }
            Ok(WriteContext::LangGraphAssistant(change)) => {
                self.patch_assistant(&change, write, key, progress).await
            }
            Err(error) => Attempt::NotSent(error),
        }
    }

    async fn read_back(&self, write: &StoredWrite, key: &str) -> Result<ReadBack> {
        match WriteContext::of(write)? {
            WriteContext::LangGraphStep(step) => self.read_back_step(&step, key).await,
            WriteContext::LangGraphAssistant(change) => {
                self.read_back_assistant(&change, key).await
            }
        }
    }

    fn resend_policy(&self, _write: &StoredWrite) -> Resend {
        Resend::OnlyIfUntouched
    }

    async fn clean_up(&self, write: &StoredWrite, key: &str) {
        if let Ok(WriteContext::LangGraphStep(_)) = WriteContext::of(write) {
            self.delete_claims_with("key", key).await;
        }
    }
}

/// The changes that a write makes to an assistant's context, in no order.
fn changes_of(write: &StoredWrite) -> HashSet<Value> {
    HashSet::deserialize(&write.json_body()["context_changes"]).unwrap_or_default()
}
