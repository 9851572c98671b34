//! How each list is requested, and the request for one page of it.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::{facts::PageFacts, reply::Reply};
use crate::{
    clients::eacp::{Agent, dialect_hint, extractor::FieldExtractor},
    config::{
        Dialect, address,
        dialect::{ListParams, Pointers, Resource},
    },
    error::{Error, Result},
    json,
    model::list::{ListKind, Pager, Position, Query, hash_of},
    net::{Call, not_json},
};

/// Where one list is, and what its records are known by.
pub struct ListRoute<'a> {
    pub resource: Resource,
    pub path: String,
    /// The filters that the list is asked for with, apart from a status.
    pub query: Query,
    pub params: &'a ListParams,
    /// The pointers that are particular to this list. The dialect's general ones are tried first.
    list_pointers: &'a Pointers,
    /// Where a record has the value that no other record of the list has.
    id_pointers: &'a Pointers,
}

impl ListRoute<'_> {
    /// The request for a page. `position` is `None` for the first page.
    fn call(&self, pager: &Pager, position: Option<&Position>) -> Call {
        let mut query = self.query.clone();
        if let Some(status) = &pager.status_check.sent {
            query.push((self.params.status.clone(), status.clone()));
        }

        // A link may leave out the filters, so it replaces only the parameters that it has.
        let position_query = position.map(Position::query).unwrap_or_default();
        query.retain(|(name, _)| !has_param(&position_query, name));
        query.extend(position_query);

        Call {
            query,
            ..Call::get(&self.path)
        }
    }

    /// What tells a record from the others on its list.
    pub fn identities(&self, page: &Page) -> Vec<Identity> {
        let extractor = FieldExtractor::new([self.id_pointers]);
        // Several entries of a log may be about one thing, and carry its id.
        let is_log = matches!(self.resource, Resource::Ledger | Resource::History);

        let identify = |record: &RawValue| {
            let fields = extractor.extract(record.get());
            let id = fields.and_then(|fields| fields.values[0]);
            let identifying_part = match id {
                Some(id) if !is_log => id,
                _ => record.get(),
            };

            Identity {
                digest: hash_of(identifying_part),
                has_id: id.is_some(),
            }
        };
        page.records.iter().map(|record| identify(record)).collect()
    }
}

/// What a record is recognised by when it comes again.
pub struct Identity {
    /// Equal for two records only if they are the same record, or have no id and look alike.
    pub digest: u64,
    pub has_id: bool,
}

fn has_param(query: &Query, name: &str) -> bool {
    query.iter().any(|(other, _)| other == name)
}

/// One page of a list.
pub struct Page {
    pub records: Vec<Box<RawValue>>,
    pub facts: PageFacts,
    /// Whether the reply held bytes that were not UTF-8, which have been replaced.
    pub had_invalid_utf8: bool,
}

/// Whether the agent has refused a request for its parameters.
pub fn is_refusal(error: &Error) -> bool {
    matches!(error.status(), Some(400 | 422))
}

impl Agent {
    pub(super) fn list_route(&self, list: &ListKind) -> Result<ListRoute<'_>> {
        let dialect = self.dialect();
        let route = |resource, path: &str, list_pointers, id_pointers| ListRoute {
            resource,
            path: path.to_owned(),
            query: Query::new(),
            params: dialect.params.of(resource),
            list_pointers,
            id_pointers,
        };

        let Dialect {
            cases,
            jobs,
            records,
            history,
            events,
            ..
        } = dialect;
        Ok(match list {
            ListKind::Cases { .. } => {
                route(Resource::Cases, "/attention-cases", &cases.list, &cases.id)
            }
            ListKind::Jobs { .. } => route(Resource::Jobs, "/jobs", &jobs.list, &jobs.id),
            ListKind::Ledger => route(Resource::Ledger, "/ledger", &jobs.ledger_list, &records.id),
            ListKind::SettingsHistory { .. } => route(
                Resource::History,
                "/settings/history",
                &history.list,
                &history.version,
            ),
            ListKind::View { id, filters } => {
                let path = address::path(&["ui", "views", id, "data"])?;
                ListRoute {
                    query: filters.clone(),
                    ..route(Resource::Records, &path, &records.list, &records.id)
                }
            }
            ListKind::Events { after } => ListRoute {
                query: vec![(events.after_param.clone(), after.to_string())],
                ..route(Resource::Events, "/events", &events.list, &events.sequence)
            },
        })
    }

    /// Fetches one page. If the agent refuses the page size, it is left to choose its own.
    pub(super) async fn fetch_page(
        &self,
        route: &ListRoute<'_>,
        pager: &Pager,
        position: Option<&Position>,
    ) -> Result<Page> {
        let call = route.call(pager, position);
        let limit_param = &route.params.limit;

        if !limit_param.is_empty() && !has_param(&call.query, limit_param) {
            let sized_call = call.clone().param(limit_param, pager.page_size);
            match self.request_page(route, &sized_call).await {
                Err(error) if is_refusal(&error) => {}
                result => return result,
            }
        }

        self.request_page(route, &call).await
    }

    pub(super) async fn request_page(&self, route: &ListRoute<'_>, call: &Call) -> Result<Page> {
        let dialect = self.dialect();

        let (headers, body) = self.http.fetch_with_headers(call).await?;
        let text = String::from_utf8_lossy(&body);
        let mended = json::mend(&text);
        let whole: &RawValue =
            serde_json::from_str(&mended).map_err(|cause| not_json(call, &cause))?;

        let reply = Reply::new(whole);
        let found = reply.records([&dialect.paging.items, route.list_pointers]);
        let record_count = found.as_ref().map_or(0, Vec::len);
        let facts = PageFacts::read(&reply, &headers, record_count, dialect);

        let records = match found {
            Some(records) => records,
            None if facts.total == Some(0) || reply.is_empty_list() => Vec::new(),
            None => return Err(self.no_list_error(call, whole)),
        };
        if records.is_empty() && reply.reports_failure() {
            let message = format!(
                "the reply to {} reports an error, and has no list",
                call.path
            );
            return Err(Error::failed(message).with_hint("See the agent's own log"));
        }

        Ok(Page {
            facts,
            records,
            // `from_utf8_lossy` copies the text only if it had to replace something.
            had_invalid_utf8: matches!(text, Cow::Owned(_)),
        })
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
}
