//! Lists that come in pages, by cursor or by offset.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde_json::{Value, value::RawValue};

use super::{Agent, dialect_hint, raw};
use crate::{
    config::{Dialect, address, dialect::Pointers},
    error::{Error, Result},
    json,
    model::list::{ListKind, PAGE_SIZE, Pager},
    net::{Call, not_json},
};

/// The JSON pointer to a whole reply, for an agent that answers with a bare list.
const WHOLE_REPLY: &str = "";

/// One page of a list.
pub struct Page {
    pub records: Vec<Box<RawValue>>,
    pub next: NextPage,
    /// Whether the reply held bytes that were not UTF-8, which have been replaced.
    pub had_invalid_utf8: bool,
}

/// What a reply says about the page that follows it.
#[derive(Debug, PartialEq)]
pub enum NextPage {
    /// The reply's cursor is null or empty, so this is the last page.
    End,
    /// The next page is requested with this cursor.
    Cursor(String),
    /// The reply has no cursor field, but gives the number of records in the whole list.
    Total(u64),
    /// The reply has neither a cursor field nor a total.
    NotStated,
}

/// How one kind of list is requested, and where its records are in the reply.
struct ListRoute<'a> {
    first_page: Call,
    /// The pointers that are particular to this list. The dialect's general ones are tried first.
    list_pointers: &'a Pointers,
}

impl Agent {
    /// Fetches one page of up to `size` records.
    ///
    /// The records are looked for under the dialect's general pointers, then under `list_pointers`,
    /// and last in the reply as a whole.
    pub(super) async fn fetch_page(
        &self,
        call: Call,
        list_pointers: &Pointers,
        size: usize,
    ) -> Result<Page> {
        let dialect = self.dialect();
        let call = call.param(&dialect.paging.limit_param, size);

        let body = self.http.fetch(&call).await?;
        let text = String::from_utf8_lossy(&body);
        let mended = json::mend(&text);
        let reply: &RawValue =
            serde_json::from_str(&mended).map_err(|cause| not_json(&call, &cause))?;

        let general_pointers = dialect.paging.items.iter();
        let records = general_pointers
            .chain(list_pointers.iter())
            .chain([WHOLE_REPLY])
            .find_map(|pointer| parse_at(reply, pointer))
            .ok_or_else(|| self.no_list_error(&call, reply))?;

        Ok(Page {
            records,
            next: read_next(reply, dialect),
            // `from_utf8_lossy` copies the text only if it had to replace something.
            had_invalid_utf8: matches!(text, Cow::Owned(_)),
        })
    }

    /// Reads the page that the pager is at, and moves the pager forward.
    pub(super) async fn read_page(&self, pager: &mut Pager) -> Result<Vec<String>> {
        if pager.is_finished {
            return Ok(Vec::new());
        }

        let route = self.list_route(&pager.list)?;
        let path = route.first_page.path.clone();
        let call = self.with_position(route.first_page, pager);

        let page = self
            .fetch_page(call, route.list_pointers, PAGE_SIZE)
            .await?;
        let records: Vec<String> = page
            .records
            .iter()
            .map(|record| record.get().to_owned())
            .collect();
        advance(pager, records.len(), page.next);

        // An agent that ignores the cursor or the offset would otherwise be read for ever.
        if !records.is_empty() {
            let is_repeated_page = pager.record_and_check_repeat(&records);
            if is_repeated_page {
                self.stop_paging(pager, &path);
                return Ok(Vec::new());
            }
        }
        if pager.has_more() {
            let is_repeated_position = pager.record_and_check_repeat(position(pager));
            if is_repeated_position {
                self.stop_paging(pager, &path);
            }
        }

        pager.count_page(!records.is_empty());
        Ok(records)
    }

    /// Adds the pager's cursor or offset to the request for a list's first page.
    fn with_position(&self, call: Call, pager: &Pager) -> Call {
        let paging = &self.dialect().paging;

        match &pager.cursor {
            Some(cursor) => call.param(&paging.cursor_param, cursor),
            None if pager.offset > 0 => call.param(&paging.offset_param, pager.offset),
            None => call,
        }
    }

    /// Ends a list whose pages repeat, and names the dialect entry that is probably wrong.
    fn stop_paging(&self, pager: &mut Pager, path: &str) {
        let dialect_entry = if pager.cursor.is_some() {
            "cursor_param"
        } else {
            "list_next or offset_param"
        };

        let message = format!("paging {path} makes no progress, so the list may be incomplete");
        let hint = dialect_hint(self.name(), dialect_entry);
        pager.give_up(Error::failed(message).with_hint(hint));
    }

    fn no_list_error(&self, call: &Call, reply: &RawValue) -> Error {
        let json = json::parse(reply.get()).unwrap_or_default();
        let message = format!(
            "no list was found in the reply to {}, which holds {}",
            call.path,
            json::describe_without_data(&json)
        );

        Error::failed(message).with_hint(dialect_hint(self.name(), "list_items"))
    }

    fn list_route(&self, list: &ListKind) -> Result<ListRoute<'_>> {
        let dialect = self.dialect();
        let status_param = &dialect.paging.status_param;

        let route = match list {
            ListKind::Cases { status } => ListRoute {
                first_page: Call::get("/attention-cases").param(status_param, status),
                list_pointers: &dialect.cases.list,
            },
            ListKind::Jobs { status } => ListRoute {
                first_page: match status {
                    Some(status) => Call::get("/jobs").param(status_param, status),
                    None => Call::get("/jobs"),
                },
                list_pointers: &dialect.jobs.list,
            },
            ListKind::Ledger => ListRoute {
                first_page: Call::get("/ledger"),
                list_pointers: &dialect.jobs.ledger_list,
            },
            ListKind::View { id, filters } => ListRoute {
                first_page: Call {
                    query: filters.clone(),
                    ..Call::get(address::path(&["ui", "views", id, "data"])?)
                },
                list_pointers: &dialect.records.list,
            },
            ListKind::SettingsHistory { .. } => ListRoute {
                first_page: Call::get("/settings/history"),
                list_pointers: &dialect.history.list,
            },
        };
        Ok(route)
    }
}

/// Returns `None` if the reply has no value at `pointer`, or the value is not a `T`.
fn parse_at<T: DeserializeOwned>(reply: &RawValue, pointer: &str) -> Option<T> {
    let value = raw::value_at(reply, &json::pointer_names(pointer))?;

    serde_json::from_str(value.get()).ok()
}

fn read_next(reply: &RawValue, dialect: &Dialect) -> NextPage {
    let paging = &dialect.paging;
    let cursor_fields: Vec<Value> = paging
        .next
        .iter()
        .filter_map(|pointer| parse_at(reply, pointer))
        .collect();

    if let Some(cursor) = cursor_fields.iter().find(|value| is_cursor(value)) {
        return NextPage::Cursor(json::plain_text(cursor));
    }
    if !cursor_fields.is_empty() {
        return NextPage::End;
    }

    let total = paging
        .total
        .iter()
        .find_map(|pointer| parse_at(reply, pointer));
    total.map_or(NextPage::NotStated, NextPage::Total)
}

fn is_cursor(value: &Value) -> bool {
    match value {
        Value::Number(_) => true,
        Value::String(text) => !text.is_empty(),
        _ => false,
    }
}

/// Moves the pager past a page that held `record_count` records.
fn advance(pager: &mut Pager, record_count: usize, next: NextPage) {
    pager.offset += record_count as u64;
    pager.is_finished = match next {
        NextPage::Cursor(_) => false,
        NextPage::Total(total) => pager.offset >= total,
        NextPage::NotStated => record_count != PAGE_SIZE,
        NextPage::End => true,
    };
    pager.cursor = match next {
        NextPage::Cursor(cursor) => Some(cursor),
        _ => None,
    };
}

/// The pager's cursor or offset as text, by which a repeated position is recognised.
fn position(pager: &Pager) -> String {
    match &pager.cursor {
        Some(cursor) => cursor.clone(),
        None => format!("offset {}", pager.offset),
    }
}
