//! Turns the documented query parameters of each list into dialect entries.

use serde_json::Value;

use super::{bodies::take_named, schema::Field};
use crate::{config::dialect::Resource, workflows::doctor::config_advice::Entries};

/// The route of each list.
pub const LISTS: [(Resource, &str); 6] = [
    (Resource::Cases, "/attention-cases"),
    (Resource::Jobs, "/jobs"),
    (Resource::Ledger, "/ledger"),
    (Resource::History, "/settings/history"),
    (Resource::Events, "/events"),
    (Resource::Records, "/ui/views/*/data"),
];

const LIMIT: &[&str] = &[
    "limit",
    "page_size",
    "per_page",
    "size",
    "take",
    "$top",
    "max_results",
];
const CURSOR: &[&str] = &[
    "cursor",
    "page_token",
    "next_token",
    "continuation_token",
    "next_cursor",
    "starting_after",
    "after",
];
const OFFSET: &[&str] = &["offset", "skip", "$skip", "start"];
const PAGE: &[&str] = &["page", "page_number", "page_index", "page_no"];
const STATUS: &[&str] = &["status", "state", "statuses", "states"];
const EVENTS_AFTER: &[&str] = &[
    "after",
    "after_sequence",
    "after_seq",
    "since_sequence",
    "since_seq",
    "after_id",
    "since_id",
    "since",
];

/// The one entry for a parameter that has no form for each list.
const EVENTS_AFTER_ENTRY: &str = "events_after_param";

/// The entry that sets a general entry for one list only.
pub fn entry_of(resource: Resource, general_entry: &str) -> String {
    if general_entry == EVENTS_AFTER_ENTRY {
        general_entry.to_owned()
    } else {
        resource.entry(general_entry)
    }
}

/// What one list's parameters call for, by the names of the general entries.
pub fn entries(resource: Resource, mut parameters: Vec<Field>) -> Entries {
    let mut entries = Entries::new();

    // A time is no position in a list, though it may be called `since`, `start` or `after`.
    parameters.retain(|parameter| {
        let format = parameter.schema.keyword("format").and_then(Value::as_str);
        !format.is_some_and(|format| format.starts_with("date"))
    });

    if resource == Resource::Events
        && let Some(after) = take_named(&mut parameters, EVENTS_AFTER)
    {
        entries.insert(EVENTS_AFTER_ENTRY.to_owned(), after.name.into());
    }

    let mut roles = vec![
        ("limit_param", LIMIT),
        ("cursor_param", CURSOR),
        ("offset_param", OFFSET),
    ];
    if matches!(resource, Resource::Cases | Resource::Jobs) {
        roles.push(("status_param", STATUS));
    }
    for (entry, names) in roles {
        if let Some(parameter) = take_named(&mut parameters, names) {
            entries.insert(entry.to_owned(), parameter.name.into());
        }
    }

    // Pages by number need their first number, and are used only where there is no other way.
    let has_other_paging = ["cursor_param", "offset_param"]
        .iter()
        .any(|entry| entries.contains_key(*entry));
    if !has_other_paging
        && let Some(page) = take_named(&mut parameters, PAGE)
        && let Some(first_page) = first_page(&page)
    {
        entries.insert("page_param".to_owned(), page.name.into());
        entries.insert("first_page".to_owned(), first_page.into());
    }

    entries
}

fn first_page(page: &Field) -> Option<i64> {
    let stated = page
        .schema
        .keyword("default")
        .or(page.schema.keyword("minimum"));

    stated?.as_i64().filter(|number| matches!(number, 0 | 1))
}
