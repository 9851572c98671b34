//! Lists that come in pages, by cursor or by offset.

use std::{
    borrow::Cow,
    collections::HashSet,
    hash::{BuildHasher, RandomState},
};

use serde_json::{Value, value::RawValue};

use super::{Agent, raw, set_dialect_entry};
use crate::{
    config::dialect::Pointers,
    error::{Error, Result},
    json,
    net::{Call, not_json},
};

pub const PAGE_SIZE: usize = 100;

pub struct Page {
    pub records: Vec<Box<RawValue>>,
    pub next: Next,
    /// Bytes that were not UTF-8 have been replaced.
    pub is_damaged: bool,
}

#[derive(Debug, PartialEq)]
pub enum Next {
    End,
    Cursor(String),
    Total(u64),
    /// The reply has neither a cursor key nor a total.
    Unsaid,
}

impl Agent {
    /// `own_name` is where this resource's records may be, besides the usual places.
    pub(super) async fn page(&self, call: Call, own_name: &Pointers, size: usize) -> Result<Page> {
        let dialect = self.dialect();
        let call = call.param(&dialect.limit_param, size);
        let body = self.http.fetch(&call).await?;
        let text = String::from_utf8_lossy(&body);
        let reply: &RawValue = serde_json::from_str(&text).map_err(|cause| not_json(&call, &cause))?;
        let at = |pointer| raw::at(reply, &json::pointer_names(pointer));
        let mut places = dialect.list_items.iter().chain(own_name.iter()).chain([""]).filter_map(at);
        let Some(records) = places.find_map(|place| serde_json::from_str(place.get()).ok()) else {
            let found = json::outline(&serde_json::from_str(reply.get()).unwrap_or_default());
            return Err(Error::failed(format!("no list was found in the reply to {}, which holds {found}", call.path))
                .next(set_dialect_entry(self.name(), "list_items")));
        };
        let value = |place: &RawValue| serde_json::from_str::<Value>(place.get()).ok();
        let cursors: Vec<Value> = dialect.list_next.iter().filter_map(at).filter_map(value).collect();
        let total = dialect.list_total.iter().filter_map(at).find_map(|place| value(place)?.as_u64());
        let next =
            match cursors.iter().find(|cursor| cursor.is_number() || cursor.as_str().is_some_and(|c| !c.is_empty())) {
                Some(cursor) => Next::Cursor(json::plain(cursor)),
                None if cursors.is_empty() => total.map_or(Next::Unsaid, Next::Total),
                None => Next::End,
            };
        Ok(Page { records, next, is_damaged: matches!(text, Cow::Owned(_)) })
    }
}

/// Walks a list from its start.
#[derive(Clone, Debug)]
pub struct Pager {
    first: Call,
    own_name: Pointers,
    next: Option<Call>,
    read: u64,
    hasher: RandomState,
    seen: HashSet<u64>,
    /// Set when the agent answered with a page that it had given before. The list may be incomplete.
    pub stuck: Option<Error>,
}

impl Pager {
    pub fn new(first: Call, own_name: &Pointers) -> Self {
        let (hasher, seen) = Default::default();
        Self { next: Some(first.clone()), first, own_name: own_name.clone(), read: 0, hasher, seen, stuck: None }
    }

    pub fn has_more(&self) -> bool {
        self.next.is_some()
    }

    pub async fn next(&mut self, agent: &Agent) -> Result<Option<Vec<Box<RawValue>>>> {
        let Some(call) = self.next.clone() else { return Ok(None) };
        let Page { records, next, .. } = agent.page(call, &self.own_name, PAGE_SIZE).await?;
        let dialect = agent.dialect();
        self.read += records.len() as u64;
        let by_offset = || Some(self.first.clone().param(&dialect.offset_param, self.read));
        self.next = match &next {
            Next::Cursor(cursor) => Some(self.first.clone().param(&dialect.cursor_param, cursor)),
            Next::Total(total) if self.read < *total => by_offset(),
            Next::Unsaid if records.len() == PAGE_SIZE => by_offset(),
            _ => None,
        };
        let texts: Vec<&str> = records.iter().map(|record| record.get()).collect();
        let same_page = !texts.is_empty() && !self.seen.insert(self.hasher.hash_one(texts));
        let same_place = self.next.as_ref().is_some_and(|call| !self.seen.insert(self.hasher.hash_one(&call.query)));
        if same_page || same_place {
            let entry = if matches!(next, Next::Cursor(_)) { "cursor_param" } else { "list_next or offset_param" };
            let message = format!("paging {} makes no progress, so the list may be incomplete", self.first.path);
            self.stuck = Some(Error::failed(message).next(set_dialect_entry(agent.name(), entry)));
            self.next = None;
        }
        Ok((!same_page).then_some(records))
    }
}
