//! Turns the documented query parameters of each list into dialect entries.

use serde_json::Value;

use super::{bodies::take_named, schema::Field};
use crate::{
    config::dialect::Resource,
    workflows::doctor::{config_advice::Entries, eacp::parameters::Role},
};

/// The route of each list.
pub const LISTS: [(Resource, &str); 6] = [
    (Resource::Cases, "/attention-cases"),
    (Resource::Jobs, "/jobs"),
    (Resource::Ledger, "/ledger"),
    (Resource::History, "/settings/history"),
    (Resource::Events, "/events"),
    (Resource::Records, "/ui/views/*/data"),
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
        && let Some(after) = take_for(&mut parameters, Role::EventsAfter)
    {
        entries.insert(EVENTS_AFTER_ENTRY.to_owned(), after.name.into());
    }

    let mut roles = vec![
        ("limit_param", Role::PageSize),
        ("cursor_param", Role::Cursor),
        ("offset_param", Role::Offset),
    ];
    if matches!(resource, Resource::Cases | Resource::Jobs) {
        roles.push(("status_param", Role::Status));
    }
    for (entry, role) in roles {
        if let Some(parameter) = take_for(&mut parameters, role) {
            entries.insert(entry.to_owned(), parameter.name.into());
        }
    }

    // Pages by number need their first number, and are used only where there is no other way.
    // The client finds the usual name, and the first number with it, by itself.
    let has_other_paging = ["cursor_param", "offset_param"]
        .iter()
        .any(|entry| entries.contains_key(*entry));
    if !has_other_paging
        && let Some(page) = take_for(&mut parameters, Role::PageNumber)
        && page.name != "page"
        && let Some(first_page) = first_page(&page)
    {
        entries.insert("page_param".to_owned(), page.name.into());
        entries.insert("first_page".to_owned(), first_page.into());
    }

    entries
}

/// Removes the parameter that has this role.
fn take_for<'a>(parameters: &mut Vec<Field<'a>>, role: Role) -> Option<Field<'a>> {
    let names: Vec<&str> = role.plain_names().split_whitespace().collect();

    take_named(parameters, &names)
}

/// Whether an entry says how the next page is asked for.
pub fn leads_to_next_page(general_entry: &str) -> bool {
    ["cursor_param", "offset_param", "page_param", "first_page"].contains(&general_entry)
}

fn first_page(page: &Field) -> Option<i64> {
    let stated = page
        .schema
        .keyword("default")
        .or(page.schema.keyword("minimum"));

    stated?.as_i64().filter(|number| matches!(number, 0 | 1))
}
