//! What a reply says about its place in the list: in its body, or in its headers.

use reqwest::header::{self, HeaderMap};
use serde_json::Value;

use super::reply::{Field, Reply, plain_name};
use crate::{config::Dialect, json, model::list::Query};

// Each table holds keys as `plain_name` gives them, the most telling first.

/// Keys that hold a link, a cursor or a number for the next page. Null means that there is none.
#[rustfmt::skip]
const NEXT_KEYS: [&str; 15] = [
    "nextcursor", "nextpagetoken", "nextpagecursor", "nexttoken", "continuationtoken",
    "continuation", "nextmarker", "endcursor", "nextlink", "nexturl", "nextpageurl",
    "nextpagelink", "nextpage", "nextoffset", "next",
];
/// Keys that hold the next cursor for some agents, and repeat the request's cursor for others.
const AMBIGUOUS_CURSOR_KEYS: [&str; 3] = ["cursor", "after", "pagetoken"];
#[rustfmt::skip]
const TOTAL_KEYS: [&str; 10] = [
    "totalcount", "totalitems", "totalelements", "totalrecords", "totalresults", "totalentries",
    "totalrows", "totaldocs", "totalsize", "total",
];
/// Keys that count the whole list for some agents, and the page for others.
const AMBIGUOUS_TOTAL_KEYS: [&str; 2] = ["count", "itemcount"];
const HAS_MORE_KEYS: [&str; 6] = [
    "hasmore",
    "hasnext",
    "hasnextpage",
    "hasmorepages",
    "more",
    "istruncated",
];
const IS_LAST_KEYS: [&str; 3] = ["last", "islast", "islastpage"];
const PAGE_NUMBER_KEYS: [&str; 6] = [
    "page",
    "currentpage",
    "pagenumber",
    "pageindex",
    "pageno",
    "number",
];
const PAGE_COUNT_KEYS: [&str; 5] = ["totalpages", "pagecount", "numpages", "lastpage", "pages"];
const PAGE_SIZE_KEYS: [&str; 6] = [
    "perpage",
    "pagesize",
    "size",
    "limit",
    "take",
    "itemsperpage",
];
const OFFSET_KEYS: [&str; 4] = ["offset", "skip", "startindex", "startat"];

/// Whether a key, as `plain_name` gives it, is one of those that describe paging.
pub fn is_paging_key(name: &str) -> bool {
    let tables: [&[&str]; 10] = [
        &NEXT_KEYS,
        &AMBIGUOUS_CURSOR_KEYS,
        &TOTAL_KEYS,
        &AMBIGUOUS_TOTAL_KEYS,
        &HAS_MORE_KEYS,
        &IS_LAST_KEYS,
        &PAGE_NUMBER_KEYS,
        &PAGE_COUNT_KEYS,
        &PAGE_SIZE_KEYS,
        &OFFSET_KEYS,
    ];

    tables.iter().any(|table| table.contains(&name))
}

/// A value, and the key under which the agent gave it. The key suggests a parameter's name.
#[derive(Clone, Debug)]
pub struct Named<T> {
    pub key: String,
    pub value: T,
}

/// What a reply states about paging. Whatever it does not state is `None`.
#[derive(Debug, Default)]
pub struct PageFacts {
    /// The query of the link to the next page. The rest of the link is never used.
    pub next_query: Option<Query>,
    pub next_cursor: Option<Named<String>>,
    /// Whether another page follows, if the reply says so, or has a place for a link or a cursor.
    pub has_more: Option<bool>,
    /// The reply has a flag that says that more follows, and not just a cursor.
    pub insists_on_more: bool,
    /// The number of records in the whole list.
    pub total: Option<u64>,
    pub page_count: Option<u64>,
    pub page_size: Option<u64>,
    /// The number of this page.
    pub page_number: Option<Named<u64>>,
    /// The offset of this page.
    pub offset: Option<Named<u64>>,
}

impl PageFacts {
    pub fn read(
        reply: &Reply,
        headers: &HeaderMap,
        record_count: usize,
        dialect: &Dialect,
    ) -> Self {
        let metadata = Metadata::new(reply, headers);
        let number = |keys: &[&str]| metadata.number(keys).map(|number| number.value);

        let mut facts = Self {
            total: read_total(reply, &metadata, record_count, dialect),
            page_count: number(&PAGE_COUNT_KEYS),
            page_size: number(&PAGE_SIZE_KEYS),
            page_number: metadata.number(&PAGE_NUMBER_KEYS),
            offset: metadata.number(&OFFSET_KEYS),
            ..Self::default()
        };

        for next in next_values(reply, &metadata, dialect) {
            facts.add_next(next);
        }
        if facts.has_more.is_none() {
            let mut cursors = metadata.named(&AMBIGUOUS_CURSOR_KEYS);
            if let Some(cursor) = cursors.find(|cursor| link_or_cursor(&cursor.value).is_some()) {
                facts.add_next(cursor.clone());
            }
        }

        let is_last = metadata.flag(&IS_LAST_KEYS);
        let says_more = metadata.flag(&HAS_MORE_KEYS).or(is_last.map(|last| !last));
        facts.has_more = says_more.or(facts.has_more);
        facts.insists_on_more = says_more == Some(true);

        facts
    }

    /// Takes in a value that leads to the next page, or says by being empty that there is none.
    fn add_next(&mut self, next: Named<Value>) {
        if next.value.is_object() {
            return;
        }
        let Some(text) = link_or_cursor(&next.value) else {
            // An empty value does not undo another one that leads to a page.
            self.has_more = Some(next.value == true || self.has_more == Some(true));
            return;
        };
        self.has_more = Some(true);

        if let Some(query) = query_of_link(&text) {
            self.next_query.get_or_insert(query);
        } else if !text.contains("://") {
            self.next_cursor.get_or_insert(Named {
                key: next.key,
                value: text,
            });
        }
    }
}

/// The values in a reply's body and headers that may describe paging.
struct Metadata(Vec<Named<Value>>);

impl Metadata {
    fn new(reply: &Reply, headers: &HeaderMap) -> Self {
        let in_body = reply.paging_fields().into_iter().filter_map(body_value);
        let in_headers = headers.iter().filter_map(|(name, value)| {
            let value = value.to_str().ok()?;
            if name == header::LINK {
                return next_in_link_header(value).map(next_link);
            }

            Some(Named {
                key: json::snake_case(name.as_str().strip_prefix("x-")?),
                value: value.into(),
            })
        });

        Self(in_body.chain(in_headers).collect())
    }

    /// The values under any of these keys, in the order of the keys.
    fn named<'a>(&'a self, keys: &'a [&str]) -> impl Iterator<Item = &'a Named<Value>> {
        keys.iter()
            .flat_map(|key| self.0.iter().filter(|entry| plain_name(&entry.key) == *key))
    }

    fn number(&self, keys: &[&str]) -> Option<Named<u64>> {
        self.named(keys).find_map(|entry| {
            Some(Named {
                key: entry.key.clone(),
                value: whole_number(&entry.value)?,
            })
        })
    }

    fn flag(&self, keys: &[&str]) -> Option<bool> {
        self.named(keys)
            .find_map(|entry| json::plain_text(&entry.value).parse().ok())
    }
}

/// A field as metadata. Links may be objects with an `href`, under their relation or in a list.
fn body_value(field: &Field) -> Option<Named<Value>> {
    let name = plain_name(&field.key);
    let text = field.value.get();

    if name == "links" {
        let links = json::parse(text).ok()?;
        let is_next = |link: &&Value| json::field(link, "rel").is_some_and(|rel| rel == "next");
        let link = json::items(&links).find(is_next)?;

        return json::field(link, "href")?.as_str().map(next_link);
    }
    if text.starts_with(['[', '{']) {
        return None;
    }

    // `{"next": {"cursor": …}}` is read like `{"next_cursor": …}`.
    let is_in_next = field.sections.last().is_some_and(|last| last == "next");
    let key = match name.as_str() {
        "href" if is_in_next => "next_link".to_owned(),
        "url" | "link" | "cursor" | "page" | "offset" if is_in_next => format!("next_{name}"),
        _ => field.key.clone(),
    };

    Some(Named {
        key,
        value: json::parse_keeping_digits(text).ok()?,
    })
}

fn next_link(link: &str) -> Named<Value> {
    Named {
        key: "next_link".to_owned(),
        value: link.into(),
    }
}

/// The target of the `rel="next"` entry in a `Link` header.
fn next_in_link_header(header: &str) -> Option<&str> {
    header.split('<').find_map(|entry| {
        let (target, parameters) = entry.split_once('>')?;
        let mut words = parameters.split(|character: char| !character.is_ascii_alphabetic());
        let is_next = words.any(|word| word.eq_ignore_ascii_case("next"));

        is_next.then_some(target)
    })
}

/// The values that lead to the next page: first those that the dialect points to.
fn next_values(reply: &Reply, metadata: &Metadata, dialect: &Dialect) -> Vec<Named<Value>> {
    let mut values = Vec::new();

    for pointer in dialect.paging.next.iter() {
        let value = reply.value_at(pointer);
        if let Some(value) = value.and_then(|value| json::parse_keeping_digits(value.get()).ok()) {
            let key = json::pointer_names(pointer).pop().unwrap_or_default();
            values.push(Named { key, value });
        }
    }

    values.extend(metadata.named(&NEXT_KEYS).cloned());
    values
}

/// With `list_total = []`, no total is read. That is for an agent whose total is a sum of money.
fn read_total(
    reply: &Reply,
    metadata: &Metadata,
    record_count: usize,
    dialect: &Dialect,
) -> Option<u64> {
    if dialect.paging.total.is_empty() {
        return None;
    }

    let pointed_at = reply
        .values_at(&dialect.paging.total)
        .into_iter()
        .find_map(|value| whole_number(&json::parse(value.get()).ok()?));
    let named = metadata.number(&TOTAL_KEYS).map(|total| total.value);
    let count = metadata
        .number(&AMBIGUOUS_TOTAL_KEYS)
        .map(|count| count.value);

    pointed_at
        .or(named)
        .or(count.filter(|count| *count > record_count as u64))
}

/// Some encodings write a large integer as a string, and a header has only strings.
fn whole_number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

/// The text of a link or a cursor. Null and the empty string are neither.
fn link_or_cursor(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => Some(number.to_string()),
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        _ => None,
    }
}

fn query_of_link(link: &str) -> Option<Query> {
    let without_fragment = link.split('#').next()?;
    let (_address, query) = without_fragment.split_once('?')?;

    let pairs = url::form_urlencoded::parse(query.as_bytes());
    query.contains('=').then(|| pairs.into_owned().collect())
}
