//! Reads an agent's lists page by page, and makes sure that a short list is not taken for whole.
//!
//! `route` requests a page, `reply` finds its records, and `facts` what it says about paging.
//! `next` decides how to go on, and `filters` checks the records against what was asked for.

mod facts;
mod filters;
mod next;
mod reply;
mod route;
#[cfg(test)]
mod tests;
mod trial;

use std::collections::HashSet;

use serde_json::value::RawValue;

pub use self::{filters::spelled_like, route::Page, trial::TrialPage};
use self::{
    next::NextPage,
    route::{ListRoute, is_refusal},
};
use super::{Agent, dialect_hint};
use crate::{
    config::dialect::Resource,
    error::{DOCTOR_COMMAND, Error, Result},
    model::list::{Pager, Position},
};

/// The sizes below the console's own at which agents most often cap a page.
const USUAL_PAGE_SIZES: [usize; 3] = [20, 25, 50];

impl Agent {
    /// Reads the page that the pager is at, and moves the pager forward.
    pub(super) async fn read_page(&self, pager: &mut Pager) -> Result<Vec<String>> {
        let page = self.turn_page(pager).await?;

        let records = page.iter().flat_map(|page| &page.records);
        let texts = records.map(|record| record.get().to_owned()).collect();
        self.apply_filters(texts, pager).await
    }

    /// Reads the next page, without the records that earlier pages held. Returns `None` if the list
    /// has ended, or cannot be read any further.
    pub(super) async fn turn_page(&self, pager: &mut Pager) -> Result<Option<Page>> {
        if pager.is_finished {
            return Ok(None);
        }

        let route = self.list_route(&pager.list)?;
        let position_before = pager.progress.last.clone();
        let page = if pager.progress.pages_read == 0 {
            Some(self.fetch_first_page(&route, pager).await?)
        } else {
            self.fetch_later_page(&route, pager).await?
        };
        let Some(mut page) = page else {
            return Ok(None);
        };

        let record_count = page.records.len();
        let mut new_records = Vec::new();
        if may_have_moved_up(&route, &page, pager) {
            new_records = self
                .recover_moved_records(&route, &page, position_before, pager)
                .await?;
        }

        count_records(&route, &page, pager);
        new_records.extend(take_new_records(&route, &mut page, pager));
        page.records = new_records;

        self.plan_next_page(&route, &page, record_count, pager);
        pager.count_page(!page.records.is_empty());
        Ok(Some(page))
    }

    /// When a list shrinks, records move up to a page that has been read, and would be missed. The
    /// page before `page` is therefore read again.
    async fn recover_moved_records(
        &self,
        route: &ListRoute<'_>,
        page: &Page,
        position_before: Option<Position>,
        pager: &mut Pager,
    ) -> Result<Vec<Box<RawValue>>> {
        let has_moved_over_a_page = shrinkage(page, pager) > pager.progress.first_page.len() as u64;
        if has_moved_over_a_page && position_before.is_some() {
            let message = "the list changed while it was read, so it may be incomplete";
            pager.why_incomplete = Some(Error::failed(message).with_hint("Read it again"));
            pager.progress.may_have_changed = true;
        }

        let mut page_before = self
            .fetch_page(route, pager, position_before.as_ref())
            .await?;
        keep_unseen(route, &mut page_before, pager);

        Ok(take_new_records(route, &mut page_before, pager))
    }

    /// Tries each way of asking for the next page, until one brings a page that is new.
    async fn fetch_later_page(
        &self,
        route: &ListRoute<'_>,
        pager: &mut Pager,
    ) -> Result<Option<Page>> {
        let is_second_page = pager.progress.pages_read == 1;
        // The list exists, so a 404 does not mean that the agent has no such list.
        let is_wrong_position =
            |error: &Error| error.status() == Some(404) || (is_second_page && is_refusal(error));
        let mut symptom = "makes no progress".to_owned();

        for position in pager.progress.next.clone() {
            match self.fetch_page(route, pager, Some(&position)).await {
                Ok(page) if is_repeat(route, &page, pager) => {}
                Ok(page) => {
                    pager.progress.last = Some(position);
                    return Ok(Some(page));
                }
                Err(error) if is_wrong_position(&error) => {
                    symptom = format!("fails with HTTP {}", error.status().unwrap_or_default());
                    pager.progress.may_have_changed = true;
                }
                Err(error) => return Err(error),
            }
        }

        if pager.progress.is_next_page_a_guess {
            self.end_after_only_page(route, pager);
        } else {
            self.stop_paging(route, pager, &symptom);
        }
        Ok(None)
    }

    /// Ends a list that says nothing of paging, and that ignores every usual way to a second page.
    /// Nothing can show whether it is whole, so it is doubted if it has the length of a usual page.
    fn end_after_only_page(&self, route: &ListRoute, pager: &mut Pager) {
        let count = pager.progress.first_page.len();
        let is_paged = !route.params.limit.is_empty() && route.resource != Resource::Events;
        if !is_paged || !USUAL_PAGE_SIZES.contains(&count) {
            pager.is_finished = true;
            return;
        }

        let message = format!(
            "the list may be incomplete: {} sent exactly {count} records, and no second page was \
             found",
            route.path
        );
        let hint = format!(
            "Run `{DOCTOR_COMMAND}`. If the agent always sends the whole list, set {} = \
             \"\" under [agents.{}.dialect]",
            route.resource.entry("limit_param"),
            self.name()
        );
        pager.give_up(Error::failed(message).with_hint(hint));
    }

    fn plan_next_page(
        &self,
        route: &ListRoute,
        page: &Page,
        record_count: usize,
        pager: &mut Pager,
    ) {
        let next_page = next::after_page(&page.facts, record_count, pager);
        if next_page == NextPage::None {
            pager.is_finished = true;
            self.compare_with_total(route, pager);
            return;
        }

        let positions = next::positions(&page.facts, pager, route.params);
        // An agent that leads back to where it has been would otherwise be read for ever.
        pager.remember(pager.progress.last.clone());
        let is_stuck = positions
            .iter()
            .all(|position| pager.has_seen(Some(position)));

        if is_stuck {
            self.stop_paging(route, pager, "makes no progress");
        }
        pager.progress.next = positions;
        pager.progress.is_next_page_a_guess = next_page == NextPage::Possible;
    }

    /// A list may grow or shrink while it is read, so only its lowest total must be reached.
    fn compare_with_total(&self, route: &ListRoute, pager: &mut Pager) {
        let read = pager.progress.distinct_count;
        let Some(total) = pager.progress.lowest_total else {
            return;
        };
        // The total of the events may count those before the ones that were asked for.
        if read >= total || route.resource == Resource::Events {
            return;
        }

        let message = format!(
            "the list is incomplete: {} has {total} records, but only {read} could be read",
            route.path
        );
        let hint = dialect_hint(self.name(), "list_next or list_total");
        pager.progress.may_have_changed = true;
        pager.give_up(Error::failed(message).with_hint(hint));
    }

    /// Ends a list that cannot be read on, and names the dialect entry that is probably wrong.
    fn stop_paging(&self, route: &ListRoute, pager: &mut Pager, symptom: &str) {
        let entries = match pager.progress.last.as_ref().or(pager.progress.next.first()) {
            Some(Position::Cursor { .. }) => route.resource.entry("cursor_param"),
            Some(Position::Page { .. } | Position::Link(_)) => route.resource.entry("page_param"),
            Some(Position::Offset { .. }) | None => format!(
                "list_next, {} or {}",
                route.resource.entry("offset_param"),
                route.resource.entry("page_param")
            ),
        };

        let message = format!(
            "paging {} {symptom}, so the list may be incomplete",
            route.path
        );
        let hint = dialect_hint(self.name(), &entries);
        pager.give_up(Error::failed(message).with_hint(hint));
    }
}

/// Whether a page is mostly the first page again, as it is when a parameter is ignored. A few
/// repeated records only mean that the list has grown at its head.
fn is_repeat(route: &ListRoute, page: &Page, pager: &Pager) -> bool {
    let first_page = &pager.progress.first_page;
    let identities = route.identities(page);
    let digests: HashSet<u64> = identities.iter().map(|identity| identity.digest).collect();

    let repeated = first_page
        .iter()
        .filter(|digest| digests.contains(digest))
        .count();
    repeated * 2 > first_page.len()
}

/// Whether records may have moved to the page before. In the queue, one case may close while
/// another opens, which no total shows, so there any page that is found by counting is suspect.
fn may_have_moved_up(route: &ListRoute, page: &Page, pager: &Pager) -> bool {
    let is_found_by_counting = match pager.progress.last {
        Some(Position::Offset { .. } | Position::Page { .. }) => true,
        Some(Position::Link(_)) => page.facts.total.is_some() || page.facts.page_number.is_some(),
        Some(Position::Cursor { .. }) | None => false,
    };

    (route.resource == Resource::Cases && is_found_by_counting) || shrinkage(page, pager) > 0
}

/// By how many records the list has shrunk since the last page. A cursor is not affected by that.
fn shrinkage(page: &Page, pager: &Pager) -> u64 {
    let is_by_cursor = matches!(pager.progress.last, Some(Position::Cursor { .. }));

    match (pager.progress.latest_total, page.facts.total) {
        (Some(total_before), Some(total)) if !is_by_cursor => total_before.saturating_sub(total),
        _ => 0,
    }
}

fn count_records(route: &ListRoute, page: &Page, pager: &mut Pager) {
    let progress = &mut pager.progress;

    if progress.pages_read == 0 {
        let identities = route.identities(page);
        progress.first_page = identities.iter().map(|identity| identity.digest).collect();
    }
    progress.pages_read += 1;
    pager.offset += page.records.len() as u64;

    if let Some(total) = page.facts.total {
        progress.latest_total = Some(total);
        progress.lowest_total = Some(
            progress
                .lowest_total
                .map_or(total, |lowest| lowest.min(total)),
        );
    }
}

/// Leaves out of a page that is read again every record that looks like one already read.
fn keep_unseen(route: &ListRoute, page: &mut Page, pager: &Pager) {
    let identities = route.identities(page);
    let records = std::mem::take(&mut page.records);

    for (record, identity) in records.into_iter().zip(identities) {
        if !pager.has_seen(identity.digest) {
            page.records.push(record);
        }
    }
}

/// Takes the records that no earlier page held. Records that have no id may look alike, and are
/// all kept.
fn take_new_records(route: &ListRoute, page: &mut Page, pager: &mut Pager) -> Vec<Box<RawValue>> {
    let identities = route.identities(page);
    let records = std::mem::take(&mut page.records);

    let mut new_records = Vec::new();
    for (record, identity) in records.into_iter().zip(&identities) {
        if !identity.has_id || !pager.has_seen(identity.digest) {
            new_records.push(record);
        }
    }
    for identity in identities {
        pager.remember(identity.digest);
    }

    pager.progress.distinct_count += new_records.len() as u64;
    new_records
}
