//! Reads an EACP agent's queue, or its cases of another status.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;

use super::{Agent, cases};
use crate::{
    error::{Error, ErrorKind, Result},
    json,
    model::{
        case::{Case, CaseListing},
        list::{ListKind, Pager},
    },
};

/// No further page is read once a listing has this many cases.
const MAX_CASES: usize = 100_000;

/// No more of the statuses in an agent's queue than this are remembered.
const MAX_QUEUE_STATUSES: usize = 100;

impl Agent {
    /// Reads every page. The oldest case comes first, and ties keep the agent's order.
    pub(super) async fn list_cases(&self, status: Option<&str>) -> Result<CaseListing> {
        let instance_id = self.manifest().await?.instance_id();

        // An agent lists its open cases by default, whatever its word for them is.
        let queue_status = self.dialect().cases.statuses.first();
        let status = status.filter(|status| !json::same_word(status, queue_status));
        let list = ListKind::Cases {
            status: status.map(str::to_owned),
        };

        let mut pager = Pager::new(list.clone());
        let mut cases = self.read_cases(&mut pager, &instance_id).await?;

        // A list that changed while it was read gets a second reading.
        if pager.why_incomplete.is_some() && pager.progress.may_have_changed {
            pager = Pager::new(list);
            cases = self.read_cases(&mut pager, &instance_id).await?;
        }

        if status.is_none() {
            cases = self.open_cases(cases);

            let first_and_last = cases.first().into_iter().chain(cases.last());
            self.learned().listed_ids = first_and_last.map(|case| case.id.clone()).collect();
        }
        cases.sort_by_key(|case| case.created.unwrap_or(Timestamp::MAX));

        match pager.why_incomplete {
            Some(error) if cases.is_empty() => Err(error),
            incomplete => Ok(CaseListing {
                cases: cases.into_iter().map(Arc::new).collect(),
                incomplete,
                page_count: pager.progress.pages_read,
            }),
        }
    }

    /// Reads the list to its end. The pager then says whether it is whole.
    async fn read_cases(&self, pager: &mut Pager, instance_id: &str) -> Result<Vec<Case>> {
        let mut cases_by_id = IndexMap::new();

        while pager.has_more() {
            for record in self.read_page(pager).await.map_err(explain_404)? {
                match cases::parse(&record, instance_id, &self.http.connection) {
                    Some(case) => {
                        cases_by_id.insert(case.id.clone(), case);
                    }
                    None => pager.why_incomplete = Some(self.missing_id_error(&record)),
                }
            }

            if cases_by_id.len() >= MAX_CASES {
                let message = format!("only the first {MAX_CASES} cases are read");
                pager.give_up(Error::failed(message));
            }
        }

        Ok(cases_by_id.into_values().collect())
    }

    /// A case that the agent lists in its queue is open, unless its status is known to be closed.
    fn open_cases(&self, mut cases: Vec<Case>) -> Vec<Case> {
        let closed_statuses = &self.dialect().cases.closed_statuses;
        let is_closed = |status: &String| closed_statuses.has(status);
        cases.retain(|case| case.is_open || !case.status.as_ref().is_some_and(is_closed));

        let mut learned = self.learned();
        for case in &mut cases {
            case.is_open = true;

            if learned.queue_statuses.len() < MAX_QUEUE_STATUSES {
                learned.queue_statuses.extend(case.status.clone());
            }
        }

        cases
    }

    /// Marks a case that was read singly as open, if the queue has held cases with its status.
    pub(super) fn with_queue_status(&self, mut case: Case) -> Case {
        if let Some(status) = &case.status {
            case.is_open |= self.learned().queue_statuses.contains(status);
        }
        case
    }
}

/// No capability announces cases, so a 404 on the list is how an agent says that it has none.
fn explain_404(error: Error) -> Error {
    if error.status() != Some(404) {
        return error;
    }

    let message = "this agent does not offer attention cases";
    Error::new(ErrorKind::NotOffered, message)
}
