//! Decides whether a list goes on after a page, and how the next page is asked for.
//!
//! A first page often shows that more follows, but not the parameter that asks for it. The likely
//! ones are then tried in turn, and the one that brings new records is kept for the whole list.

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

/// An agent's own page size is taken to be a multiple of this, and larger than it.
const ROUND_NUMBER: usize = 5;

/// Whether more of a list follows a page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sequel {
    None,
    /// The reply does not say, but the page may have been cut off at the agent's page size.
    Possible,
    Expected,
}

/// `pager` has already counted the page, which holds `record_count` records.
pub fn sequel(facts: &PageFacts, record_count: usize, pager: &Pager) -> Sequel {
    let trail = &pager.trail;
    let expected_if = |has_more| {
        if has_more {
            Sequel::Expected
        } else {
            Sequel::None
        }
    };

    if let Some(has_more) = facts.has_more {
        return expected_if(has_more);
    }
    // An agent that has led the way so far ends the list by no longer doing so.
    let was_led = matches!(
        trail.last,
        Some(Position::Link(_) | Position::Cursor { .. })
    );
    if was_led || record_count == 0 {
        return Sequel::None;
    }
    if let Some(total) = trail.latest_total {
        return expected_if(pager.offset < total);
    }
    if let Some(page_count) = facts.page_count {
        return expected_if(trail.pages_read < page_count);
    }

    if trail.pages_read > 1 {
        return expected_if(record_count >= trail.first_page.len());
    }
    match facts.page_size {
        Some(size) if record_count as u64 != size => Sequel::None,
        _ if record_count == PAGE_SIZE => Sequel::Expected,
        Some(_) => Sequel::Possible,
        None if record_count > ROUND_NUMBER && record_count.is_multiple_of(ROUND_NUMBER) => {
            Sequel::Possible
        }
        None => Sequel::None,
    }
}

/// The ways to ask for the next page, the likeliest first.
pub fn positions(facts: &PageFacts, pager: &Pager, params: &ListParams) -> Vec<Position> {
    let link = facts.next_query.clone().map(Position::Link);

    let position = match pager.trail.last.clone() {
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

/// What the dialect has been told comes first, then what the reply shows, and then what is usual.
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

    let mut distinct = Vec::new();
    for position in positions {
        if !distinct.contains(&position) {
            distinct.push(position);
        }
    }
    distinct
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
