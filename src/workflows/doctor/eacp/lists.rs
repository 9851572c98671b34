//! Reads samples from a list of any kind, as the client reads them.

use std::slice;

use serde_json::Value;

use crate::{
    clients::eacp::{Agent, TrialPage},
    config::{address, dialect::Pointers},
    error::{ErrorKind, Result},
    json,
    model::list::{ListKind, PAGE_SIZE, Query},
    net::{Call, Http},
    workflows::doctor::{examination::Examination, shapes},
};

/// One of an agent's lists, with its first page.
pub struct List<'a> {
    pub agent: &'a Agent,
    pub topic: String,
    pub kind: ListKind,
    /// The page that the agent sends when it is left to choose.
    pub first: TrialPage,
}

impl<'a> List<'a> {
    /// Reads the first page, and records a failure.
    pub async fn read(
        exam: &mut Examination<'_>,
        agent: &'a Agent,
        topic: &str,
        kind: ListKind,
    ) -> Option<Self> {
        // No capability announces these lists, so a 404 is how an agent says that it has none.
        let is_optional = matches!(
            kind,
            ListKind::Cases { .. } | ListKind::Ledger | ListKind::SettingsHistory { .. }
        );

        let first = match first_page(agent, &kind).await {
            Err(error) if is_optional && error.status() == Some(404) => {
                exam.note(topic, "The agent does not offer this list.");
                return None;
            }
            Err(error) if error.kind == ErrorKind::Failed => {
                look_for_records(exam, agent, topic, &kind).await;
                return None;
            }
            page => exam.require(topic, page)?,
        };

        Some(Self {
            agent,
            topic: topic.to_owned(),
            kind,
            first,
        })
    }

    pub fn records(&self) -> &[Value] {
        &self.first.records
    }

    /// Asks for the list with exactly these parameters.
    pub async fn ask(&self, query: Query) -> Result<TrialPage> {
        self.agent.try_list(&self.kind, query).await
    }
}

pub fn param(name: &str, value: impl ToString) -> (String, String) {
    (name.to_owned(), value.to_string())
}

/// An agent may refuse a name that it does not know, so at first none is sent. It may also insist
/// on a parameter, so the client's own request is the second try.
async fn first_page(agent: &Agent, kind: &ListKind) -> Result<TrialPage> {
    match agent.try_list(kind, Query::new()).await {
        Err(error) if matches!(error.status(), Some(400 | 422)) => {
            let paging = agent.try_paging(kind, PAGE_SIZE).await?;
            paging.map(|paging| paging.first).ok_or(error)
        }
        result => result,
    }
}

/// Searches a reply in which the client has found no list.
async fn look_for_records(exam: &mut Examination<'_>, agent: &Agent, topic: &str, kind: &ListKind) {
    let Some(reply) = exam.require(topic, agent.list_reply(kind, Query::new()).await) else {
        return;
    };

    let earlier_finding_count = exam.findings.len();
    exam.check_field(topic, slice::from_ref(&reply), &shapes::LIST_ITEMS);

    if exam.findings.len() == earlier_finding_count {
        exam.miss(topic, "The reply reports an error instead of a list.");
    }
}

/// How one record of a list is read by itself.
pub struct DetailRoute<'a> {
    /// The segments of the path, up to the id.
    pub segments: &'a [&'a str],
    /// What an envelope may call the record, such as "case".
    pub nouns: &'a [&'a str],
    pub id: &'a Pointers,
}

impl DetailRoute<'_> {
    /// Reads the first listed record again, as the detail pane does, and opens its envelope.
    pub async fn read(
        &self,
        exam: &mut Examination<'_>,
        topic: &str,
        listed: &[Value],
    ) -> Option<Value> {
        let id = self.id.text(listed.first()?)?;
        let mut reply = self.fetch(exam.http, &id).await;

        // The original message would quote the path, and a finding must not hold the id.
        if let Err(error) = &mut reply
            && error.kind == ErrorKind::Failed
        {
            error.message =
                "the reply is not JSON, or the id cannot be used in an address".to_owned();
        }

        let reply = exam.require(topic, reply)?;
        Some(self.id.holder(&reply, self.nouns).clone())
    }

    async fn fetch(&self, http: &Http, id: &str) -> Result<Value> {
        let segments = [self.segments, &[id]].concat();
        let call = Call::get(address::path(&segments)?);

        http.json_keeping_digits(&call).await
    }
}

/// The text of the field at `pointer`, in each record that has it.
pub fn texts_at(records: &[Value], pointer: &str) -> Vec<String> {
    records
        .iter()
        .filter_map(|record| json::lookup(record, pointer))
        .map(json::plain_text)
        .collect()
}
