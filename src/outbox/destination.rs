//! The services that take writes, and the little that the outbox needs to know of each.

use super::{
    Write, hall_context,
    read_back::{self, Sign},
};
use crate::{
    clients::{
        eacp::{Agent, work},
        hall::Hall,
    },
    error::{Error, Result},
    net::Http,
};

#[derive(Clone, Copy)]
pub enum Destination<'a> {
    Agent(&'a Agent),
    Hall(&'a Hall),
}

impl<'a> From<&'a Agent> for Destination<'a> {
    fn from(agent: &'a Agent) -> Self {
        Self::Agent(agent)
    }
}

impl<'a> From<&'a Hall> for Destination<'a> {
    fn from(hall: &'a Hall) -> Self {
        Self::Hall(hall)
    }
}

impl<'a> Destination<'a> {
    pub fn http(self) -> &'a Http {
        match self {
            Self::Agent(agent) => &agent.http,
            Self::Hall(hall) => &hall.http,
        }
    }

    /// Refuses unless the address still leads to the instance, or the token to the account, that a write was made for.
    pub(super) async fn confirm_identity(self, identity: &str) -> Result<()> {
        let (kind, present) = match self {
            Self::Agent(agent) => ("instance", agent.manifest().await?.instance_id()),
            Self::Hall(hall) => ("account", hall.account().await?.id),
        };
        if present == identity {
            return Ok(());
        }
        Err(Error::failed(format!(
            "this write was made for {kind} \"{identity}\", and the connection now reaches \"{present}\""
        )))
    }

    pub(super) async fn read_back(self, write: &Write) -> Result<Sign> {
        match self {
            Self::Agent(agent) => read_back::sign(agent, write).await,
            Self::Hall(hall) => hall_context::sign(hall, write).await,
        }
    }

    pub(super) fn is_version_conflict(self, error: &Error) -> bool {
        matches!(self, Self::Agent(agent) if agent.is_version_conflict(error))
    }

    /// What names the thing that a write made, where that is of use later.
    pub(super) fn receipt(self, write: &Write, reply: &serde_json::Value) -> Option<String> {
        match self {
            Self::Hall(hall) if write.action == "reply" => hall
                .dialect()
                .posted_message_id
                .text(reply)
                .or_else(|| Some(crate::json::plain(reply.pointer("/message/id")?))),
            Self::Agent(agent) if write.path == work::COMMANDS => agent.dialect().operation_id.text(reply),
            _ => None,
        }
    }
}
