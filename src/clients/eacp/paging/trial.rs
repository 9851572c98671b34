//! Reads a list in the ways that the doctor tries out, by the same rules as any other reading.

use serde_json::Value;

use super::route::{ListRoute, Page};
use crate::{
    clients::eacp::Agent,
    config::dialect::Resource,
    error::Result,
    json,
    model::list::{ListKind, Pager, Query},
    net::Call,
};

/// No more records of a page than this are kept, however many the agent sends.
const MAX_RECORDS: usize = 1000;

/// One page of a list, parsed.
#[derive(Clone)]
pub struct TrialPage {
    pub resource: Resource,
    pub path: String,
    pub records: Vec<Value>,
    /// A digest of each record's id.
    pub ids: Vec<u64>,
    pub next_cursor: Option<String>,
}

impl TrialPage {
    fn new(route: &ListRoute, page: Page) -> Self {
        let identities = route.identities(&page);
        let records = page.records.iter().take(MAX_RECORDS);

        Self {
            resource: route.resource,
            path: route.path.clone(),
            records: records
                .filter_map(|record| json::parse_keeping_digits(record.get()).ok())
                .collect(),
            ids: identities.iter().map(|identity| identity.digest).collect(),
            next_cursor: page.facts.next_cursor.map(|cursor| cursor.value),
        }
    }
}

/// How far the client gets into a list with the present dialect.
pub struct TrialPaging {
    pub first: TrialPage,
    /// Whether the first page may have been cut off.
    pub may_continue: bool,
    /// Whether the first page shows that more follows, or is doubted for its length.
    pub must_continue: bool,
    pub second: Option<TrialPage>,
}

impl Agent {
    /// Asks for a list with exactly these parameters.
    pub async fn try_list(&self, list: &ListKind, query: Query) -> Result<TrialPage> {
        let route = self.list_route(list)?;
        let page = self.request_page(&route, &call(&route, query)).await?;

        Ok(TrialPage::new(&route, page))
    }

    /// Like `try_list`, but returns the whole reply.
    pub async fn list_reply(&self, list: &ListKind, query: Query) -> Result<Value> {
        let route = self.list_route(list)?;

        self.http.json(&call(&route, query)).await
    }

    /// Reads the first two pages of a list. Fails only if the first cannot be read.
    pub async fn try_paging(
        &self,
        list: &ListKind,
        page_size: usize,
    ) -> Result<Option<TrialPaging>> {
        let route = self.list_route(list)?;
        let mut pager = Pager::new(list.clone());
        pager.page_size = page_size;

        let Some(first) = self.turn_page(&mut pager).await? else {
            return Ok(None);
        };
        let may_continue = pager.has_more() || pager.why_incomplete.is_some();
        let is_more_stated = may_continue && !pager.progress.is_next_page_a_guess;

        let second = self.turn_page(&mut pager).await.ok().flatten();
        let must_continue = is_more_stated || (second.is_none() && pager.why_incomplete.is_some());

        Ok(Some(TrialPaging {
            first: TrialPage::new(&route, first),
            may_continue,
            must_continue,
            second: second.map(|page| TrialPage::new(&route, page)),
        }))
    }
}

fn call(route: &ListRoute, query: Query) -> Call {
    Call {
        query,
        ..Call::get(&route.path)
    }
}
