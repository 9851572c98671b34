//! Lists that come in pages, by cursor or by offset.

use std::borrow::Cow;

use serde_json::{Value, value::RawValue};

use super::{Agent, raw, set_dialect_entry};
use crate::{
    config::{address, dialect::Pointers},
    error::{Error, Result},
    json,
    model::list::{ListKind, PAGE_SIZE, Pager},
    net::{Call, not_json},
};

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
        let call = call.param(&dialect.paging.limit_param, size);
        let body = self.http.fetch(&call).await?;
        let text = String::from_utf8_lossy(&body);
        let reply: &RawValue =
            serde_json::from_str(&text).map_err(|cause| not_json(&call, &cause))?;
        let at = |pointer| raw::at(reply, &json::pointer_names(pointer));
        let mut places = dialect
            .paging
            .items
            .iter()
            .chain(own_name.iter())
            .chain([""])
            .filter_map(at);
        let Some(records) = places.find_map(|place| serde_json::from_str(place.get()).ok()) else {
            let found = json::outline(&serde_json::from_str(reply.get()).unwrap_or_default());
            return Err(Error::failed(format!(
                "no list was found in the reply to {}, which holds {found}",
                call.path
            ))
            .with_hint(set_dialect_entry(self.name(), "list_items")));
        };
        let value = |place: &RawValue| serde_json::from_str::<Value>(place.get()).ok();
        let cursors: Vec<Value> = dialect
            .paging
            .next
            .iter()
            .filter_map(at)
            .filter_map(value)
            .collect();
        let total = dialect
            .paging
            .total
            .iter()
            .filter_map(at)
            .find_map(|place| value(place)?.as_u64());
        let next = match cursors
            .iter()
            .find(|cursor| cursor.is_number() || cursor.as_str().is_some_and(|c| !c.is_empty()))
        {
            Some(cursor) => Next::Cursor(json::plain(cursor)),
            None if cursors.is_empty() => total.map_or(Next::Unsaid, Next::Total),
            None => Next::End,
        };
        Ok(Page {
            records,
            next,
            is_damaged: matches!(text, Cow::Owned(_)),
        })
    }
}

impl Agent {
    /// Reads the page that the pager is at, and moves the pager forward.
    pub(super) async fn read_page(&self, pager: &mut Pager) -> Result<Vec<String>> {
        if pager.is_finished {
            return Ok(Vec::new());
        }

        let (mut call, own_name) = self.list_route(&pager.list)?;
        let path = call.path.clone();
        if let Some(cursor) = &pager.cursor {
            call = call.param(&self.dialect().paging.cursor_param, cursor);
        } else if pager.offset > 0 {
            call = call.param(&self.dialect().paging.offset_param, pager.offset);
        }

        let page = self.page(call, own_name, PAGE_SIZE).await?;
        let records: Vec<String> = page
            .records
            .iter()
            .map(|record| record.get().to_owned())
            .collect();

        pager.offset += records.len() as u64;
        pager.is_finished = match page.next {
            Next::Cursor(_) => false,
            Next::Total(total) => pager.offset >= total,
            Next::Unsaid => records.len() != PAGE_SIZE,
            Next::End => true,
        };
        pager.cursor = match page.next {
            Next::Cursor(cursor) => Some(cursor),
            _ => None,
        };

        let position = pager
            .cursor
            .clone()
            .unwrap_or_else(|| format!("offset {}", pager.offset));
        let is_same_page = !records.is_empty() && pager.is_repeat(&records);
        let is_same_position = pager.has_more() && pager.is_repeat(position);
        if is_same_page || is_same_position {
            let entry = if pager.cursor.is_some() {
                "cursor_param"
            } else {
                "list_next or offset_param"
            };
            let error = Error::failed(format!(
                "paging {path} makes no progress, so the list may be incomplete"
            ));
            pager.give_up(error.with_hint(set_dialect_entry(self.name(), entry)));
        }

        Ok(if is_same_page { Vec::new() } else { records })
    }

    /// The request for a list's first page, and the places in the reply that are particular to that list.
    fn list_route(&self, list: &ListKind) -> Result<(Call, &Pointers)> {
        let dialect = self.dialect();

        Ok(match list {
            ListKind::Cases { status } => (
                Call::get("/attention-cases").param(&dialect.paging.status_param, status),
                &dialect.cases.list,
            ),
            ListKind::Jobs {
                status: Some(status),
            } => (
                Call::get("/jobs").param(&dialect.paging.status_param, status),
                &dialect.jobs.list,
            ),
            ListKind::Jobs { status: None } => (Call::get("/jobs"), &dialect.jobs.list),
            ListKind::Ledger => (Call::get("/ledger"), &dialect.jobs.ledger_list),
            ListKind::View { id, filters } => {
                let path = address::path(&["ui", "views", id, "data"])?;
                (
                    Call {
                        query: filters.clone(),
                        ..Call::get(path)
                    },
                    &dialect.records.list,
                )
            }
            ListKind::SettingsHistory { .. } => {
                (Call::get("/settings/history"), &dialect.history.list)
            }
        })
    }
}
