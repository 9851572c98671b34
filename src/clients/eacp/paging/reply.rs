//! Finds the records in the reply to a list request, whatever wraps them.

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::facts::is_paging_key;
use crate::{clients::eacp::raw, config::dialect::Pointers, json};

/// How many objects deep a list or its metadata is looked for.
const MAX_DEPTH: usize = 4;

/// The keys under which a reply describes its paging.
#[rustfmt::skip]
const PAGING_SECTIONS: [&str; 16] = [
    "meta", "metadata", "responsemetadata", "pagination", "paging", "pager", "page", "pageinfo",
    "pageable", "info", "resultinfo", "links", "view", "cursor", "cursors", "next",
];

/// The keys under which a reply reports a failure.
const FAILURE_SECTIONS: [&str; 2] = ["error", "errors"];

/// Other keys whose arrays accompany the list, and are not the list.
#[rustfmt::skip]
const SIDE_SECTIONS: [&str; 8] = [
    "warnings", "messages", "included", "columns", "filters", "facets", "sort", "unreachable",
];

/// The keys whose values say nothing about a list, in a reply that leaves an empty list out.
#[rustfmt::skip]
const NEUTRAL_KEYS: [&str; 9] = [
    "success", "ok", "object", "kind", "requestid", "timestamp", "limit", "offset", "previous",
];

/// A value in a reply that is not an object, and the keys that lead to it.
pub struct Field<'a> {
    /// The keys of the objects around the value, outermost first, as [`plain_name`] gives them.
    pub sections: Vec<String>,
    /// The value's own key, as the agent spells it.
    pub key: String,
    pub value: &'a RawValue,
}

impl Field<'_> {
    fn is_under(&self, names: &[&str]) -> bool {
        let is_named = |name: &String| names.contains(&name.as_str());

        self.sections.iter().any(is_named) || is_named(&plain_name(&self.key))
    }

    /// Whether the value describes the reply, and so cannot be its list.
    fn is_metadata(&self) -> bool {
        self.is_under(&FAILURE_SECTIONS)
            || self.is_under(&SIDE_SECTIONS)
            || (self.is_under(&PAGING_SECTIONS) && !self.is_page_content())
    }

    /// An object called "page" or "view" may hold the records as well as describe them.
    fn is_page_content(&self) -> bool {
        let is_in_page =
            matches!(self.sections.as_slice(), [only] if only == "page" || only == "view");

        is_in_page && self.is_array()
    }

    fn is_array(&self) -> bool {
        self.value.get().starts_with('[')
    }

    /// What follows the opening bracket of an array.
    fn first_in_array(&self) -> Option<char> {
        let inside = self.value.get().strip_prefix('[')?;

        inside.trim_start().chars().next()
    }

    fn is_blank(&self) -> bool {
        matches!(self.value.get(), "null" | "false" | "\"\"") || self.first_in_array() == Some(']')
    }

    fn reports_failure(&self) -> bool {
        let denies_success = ["success", "ok"].contains(&plain_name(&self.key).as_str())
            && self.value.get() == "false";

        denies_success || (self.is_under(&FAILURE_SECTIONS) && !self.is_blank())
    }
}

/// The reply to a list request, taken apart as far as its arrays.
pub struct Reply<'a> {
    whole: &'a RawValue,
    /// The outermost fields come first.
    fields: Vec<Field<'a>>,
}

impl<'a> Reply<'a> {
    pub fn new(whole: &'a RawValue) -> Self {
        let mut fields = Vec::new();
        collect_fields(whole, &[], &mut fields);
        fields.sort_by_key(|field| field.sections.len());

        Self { whole, fields }
    }

    pub fn value_at(&self, pointer: &str) -> Option<&'a RawValue> {
        raw::value_at(self.whole, &json::pointer_names(pointer))
    }

    /// The value at each of the pointers that leads somewhere.
    pub fn values_at(&self, pointers: &Pointers) -> Vec<&'a RawValue> {
        pointers
            .iter()
            .filter_map(|pointer| self.value_at(pointer))
            .collect()
    }

    /// The array that the dialect points to, or the reply itself, or its one array of objects.
    pub fn records(&self, pointers: [&Pointers; 2]) -> Option<Vec<Box<RawValue>>> {
        let named_array = pointers
            .into_iter()
            .flat_map(|pointers| self.values_at(pointers))
            .chain([self.whole])
            .find(|value| value.get().starts_with('['));
        let array = named_array.or_else(|| self.only_array_of_objects())?;

        serde_json::from_str(array.get()).ok()
    }

    fn only_array_of_objects(&self) -> Option<&'a RawValue> {
        let mut arrays = self
            .content()
            .filter(|field| field.first_in_array() == Some('{'));
        let first = arrays.next()?;

        arrays.next().is_none().then_some(first.value)
    }

    /// Whether a reply in which no records were found has nothing that could be records.
    pub fn is_empty_list(&self) -> bool {
        if !self.whole.get().starts_with('{') {
            return false;
        }

        let empty_array = self
            .content()
            .find(|field| field.first_in_array() == Some(']'));
        let is_beside_empty_array = |field: &Field| {
            !field.is_array()
                && empty_array.is_some_and(|array| array.sections.starts_with(&field.sections))
        };

        self.content().all(|field| {
            let name = plain_name(&field.key);

            field.is_blank()
                || is_beside_empty_array(field)
                || is_paging_key(&name)
                || NEUTRAL_KEYS.contains(&name.as_str())
        })
    }

    /// Whether the body says that the request failed, although its status is a success.
    pub fn reports_failure(&self) -> bool {
        self.fields.iter().any(Field::reports_failure)
    }

    /// The fields that may describe paging: those in a paging section, and those beside the list
    /// or around it. A "total" anywhere else is the total of something else.
    pub fn paging_fields(&self) -> Vec<&Field<'a>> {
        let arrays: Vec<&Field> = self.content().filter(|field| field.is_array()).collect();
        let is_around_list = |field: &Field| {
            field.sections.is_empty()
                || arrays
                    .iter()
                    .any(|array| array.sections.starts_with(&field.sections))
        };

        self.fields
            .iter()
            .filter(|field| field.is_under(&PAGING_SECTIONS) || is_around_list(field))
            .collect()
    }

    fn content(&self) -> impl Iterator<Item = &Field<'a>> {
        self.fields.iter().filter(|field| !field.is_metadata())
    }
}

fn collect_fields<'a>(object: &'a RawValue, sections: &[String], fields: &mut Vec<Field<'a>>) {
    let entries: IndexMap<String, &RawValue> =
        serde_json::from_str(object.get()).unwrap_or_default();

    for (key, value) in entries {
        let mut sections = sections.to_vec();

        if value.get().starts_with('{') && sections.len() + 1 < MAX_DEPTH {
            sections.push(plain_name(&key));
            collect_fields(value, &sections, fields);
        } else {
            fields.push(Field {
                sections,
                key,
                value,
            });
        }
    }
}

/// A key in lower case, with no separators and no namespace. `@odata.nextLink` gives `nextlink`.
pub fn plain_name(key: &str) -> String {
    let local_name = key.rsplit(['.', ':']).next().unwrap_or(key);

    local_name
        .chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
