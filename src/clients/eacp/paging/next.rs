//! Decides whether a list goes on after a page, and how the next page is asked for.
//!
//! A first page often shows that more follows, but not the parameter that asks for it. The likely
//! ones are then tried in turn, and the one that brings new records is kept for the whole list.

use indexmap::IndexSet;

use super::{
    facts::{Named, PageFacts},
    reply::plain_name,
};
use crate::{
    config::dialect::ListParams,
    json,
    model::list::{PAGE_SIZE, Pager, Position},
};

const USUAL_CURSOR_PARAM: &str = "cursor";
const USUAL_OFFSET_PARAM: &str = "offset";
const USUAL_PAGE_PARAM: &str = "page";

/// Agents cap their pages at a round number: a multiple of this, and larger than it.
const ROUND_NUMBER: usize = 5;

/// Whether more of a list follows a page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NextPage {
    None,
    /// The reply does not say, but the page may have been cut off at the agent's page size.
    Possible,
    Expected,
}

/// `pager` has already counted the page, which holds `record_count` records.
pub fn after_page(facts: &PageFacts, record_count: usize, pager: &Pager) -> NextPage {
    match has_more(facts, record_count, pager) {
        Some(true) => NextPage::Expected,
        Some(false) => NextPage::None,
        None => guess_from_length(record_count, facts.page_size),
    }
}

/// Returns `None` for a first page that shows nothing either way.
fn has_more(facts: &PageFacts, record_count: usize, pager: &Pager) -> Option<bool> {
    let progress = &pager.progress;
    if facts.has_more.is_some() {
        return facts.has_more;
    }

    // An agent that gives links or cursors ends the list by giving none.
    let came_by_link_or_cursor = matches!(
        progress.last,
        Some(Position::Link(_) | Position::Cursor { .. })
    );

    if came_by_link_or_cursor || record_count == 0 {
        Some(false)
    } else if let Some(total) = progress.latest_total {
        Some(pager.offset < total)
    } else if let Some(page_count) = facts.page_count {
        Some(progress.pages_read < page_count)
    } else if progress.pages_read > 1 {
        Some(record_count >= progress.first_page.len())
    } else {
        None
    }
}

/// Judges a first page by whether it looks full.
fn guess_from_length(record_count: usize, stated_page_size: Option<u64>) -> NextPage {
    let is_round = record_count > ROUND_NUMBER && record_count.is_multiple_of(ROUND_NUMBER);
    let looks_full = match stated_page_size {
        Some(size) => record_count as u64 == size,
        None => is_round,
    };

    if !looks_full {
        NextPage::None
    } else if record_count == PAGE_SIZE {
        NextPage::Expected
    } else {
        NextPage::Possible
    }
}

/// The ways to ask for the next page, the likeliest first.
pub fn positions(facts: &PageFacts, pager: &Pager, params: &ListParams) -> Vec<Position> {
    let link = facts.next_query.clone().map(Position::Link);

    let position = match pager.progress.last.clone() {
        None => return second_page_positions(facts, pager.offset, params),
        Some(Position::Link(_)) => link,
        Some(Position::Cursor { param, .. }) => {
            let cursor = facts.next_cursor.as_ref();
            cursor.map(|cursor| by_cursor(&param, cursor))
        }
        Some(Position::Offset { param, .. }) => Some(by_offset(&param, pager.offset)),
        Some(Position::Page { param, number }) => Some(by_number(&param, number.saturating_add(1))),
    };

    position.into_iter().collect()
}

/// The configured ways come first, then those that the reply suggests, and then the usual ones.
fn second_page_positions(facts: &PageFacts, offset: u64, params: &ListParams) -> Vec<Position> {
    let mut positions = configured_positions(facts, offset, params);
    positions.extend(facts.next_query.clone().map(Position::Link));

    if let Some(cursor) = &facts.next_cursor {
        let names = cursor_params(cursor);
        positions.extend(names.iter().map(|name| by_cursor(name, cursor)));
    }
    if let Some(stated) = &facts.page_number {
        let second = stated.value.saturating_add(1);
        let names = [USUAL_PAGE_PARAM, &stated.key, "page[number]"];
        positions.extend(names.map(|name| by_number(name, second)));
    }
    if let Some(stated) = &facts.offset {
        positions.push(by_offset(&stated.key, offset));
    }

    if positions.is_empty() {
        positions = vec![
            by_offset(USUAL_OFFSET_PARAM, offset),
            // If pages are numbered from 1, this repeats the first page, and the next is tried.
            by_number(USUAL_PAGE_PARAM, 1),
            by_number(USUAL_PAGE_PARAM, 2),
            by_offset("skip", offset),
        ];
    }

    let distinct: IndexSet<Position> = positions.into_iter().collect();
    distinct.into_iter().collect()
}

fn configured_positions(facts: &PageFacts, offset: u64, params: &ListParams) -> Vec<Position> {
    let mut positions = Vec::new();

    if !params.page.is_empty() {
        let stated = facts.page_number.as_ref().map(|number| number.value);
        let first = stated.unwrap_or(params.first_page);
        positions.push(by_number(&params.page, first.saturating_add(1)));
    }
    if let Some(cursor) = &facts.next_cursor
        && params.cursor != USUAL_CURSOR_PARAM
    {
        positions.push(by_cursor(&params.cursor, cursor));
    }
    if facts.next_cursor.is_none() && params.offset != USUAL_OFFSET_PARAM {
        positions.push(by_offset(&params.offset, offset));
    }

    positions
}

/// The parameters that may take a cursor back. The likeliest is the cursor's key without its
/// "next", so `nextPageToken` suggests `pageToken`.
fn cursor_params(cursor: &Named<String>) -> Vec<String> {
    let key = cursor.key.as_str();
    let snake_key = json::snake_case(key);
    let stem = snake_key.strip_prefix("next_").unwrap_or(&snake_key);
    let camel_stem = json::camel_case(stem);
    let is_number = cursor.value.parse::<u64>().is_ok();

    let names = match plain_name(key).as_str() {
        "next" if is_number => vec![USUAL_CURSOR_PARAM, USUAL_PAGE_PARAM, USUAL_OFFSET_PARAM],
        "next" => vec![USUAL_CURSOR_PARAM, key, "after"],
        "endcursor" => vec!["after", USUAL_CURSOR_PARAM],
        _ if key.contains('_') => vec![stem, USUAL_CURSOR_PARAM, key, "after"],
        _ => vec![camel_stem.as_str(), USUAL_CURSOR_PARAM, key, stem],
    };
    names.into_iter().map(str::to_owned).collect()
}

fn by_cursor(param: &str, cursor: &Named<String>) -> Position {
    Position::Cursor {
        param: param.to_owned(),
        cursor: cursor.value.clone(),
    }
}

fn by_offset(param: &str, offset: u64) -> Position {
    Position::Offset {
        param: param.to_owned(),
        offset,
    }
}

fn by_number(param: &str, number: u64) -> Position {
    Position::Page {
        param: param.to_owned(),
        number,
    }
}
