//! The names that a query parameter may have, and the search for one that works.

use futures_util::{StreamExt, stream};
use indexmap::IndexSet;

use super::lists::List;
use crate::{
    config::dialect::Resource,
    json,
    workflows::doctor::{examination::Examination, samples},
};

/// How many candidates are tried at the same time.
const TRIALS_AT_ONCE: usize = 4;
/// The most names from an OpenAPI document that are tried for one parameter.
const MAX_DOCUMENTED_NAMES: usize = 6;

/// What a query parameter does.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    PageSize,
    Cursor,
    Offset,
    PageNumber,
    Status,
    EventsAfter,
}

impl Role {
    const ALL: [Self; 6] = [
        Self::PageSize,
        Self::Cursor,
        Self::Offset,
        Self::PageNumber,
        Self::Status,
        Self::EventsAfter,
    ];

    /// The usual names, the likeliest first.
    fn usual_names(self) -> Vec<&'static str> {
        let names = [self.plain_names(), self.vague_names()];

        names.into_iter().flat_map(str::split_whitespace).collect()
    }

    /// The names that can be trusted with no trial, with spaces between them.
    pub fn plain_names(self) -> &'static str {
        match self {
            Self::PageSize => {
                "limit page_size per_page size take page[size] page[limit] max_results $top"
            }
            Self::Cursor => {
                "cursor page_token after next_token continuation_token next_cursor page[cursor] \
                 page[after] starting_after"
            }
            Self::Offset => "offset skip start $skip page[offset] start_index skip_count",
            Self::PageNumber => "page page_number page_index page[number] page_no page_num",
            Self::Status => {
                "status state filter[status] filter[state] statuses states status_filter"
            }
            Self::EventsAfter => {
                "after after_sequence after_seq since_sequence since_seq after_id since_id since"
            }
        }
    }

    /// The names that often mean something else, and so count only if they are seen to work.
    fn vague_names(self) -> &'static str {
        match self {
            Self::PageSize => "count top first",
            Self::Cursor => "marker",
            Self::EventsAfter => "from_sequence from_seq last_event_id starting_after cursor from",
            Self::Offset | Self::PageNumber | Self::Status => "",
        }
    }

    fn has_name(self, name: &str) -> bool {
        let usual_names = self.usual_names();
        usual_names.iter().any(|usual| json::same_name(usual, name))
    }

    /// A search for a status word can look like a filter, and an offset like an event's number.
    /// So a documented name is tried only if it does not plainly do something else.
    fn may_have_name(self, name: &str) -> bool {
        if self.has_name(name) {
            return true;
        }
        if self == Self::Status {
            return name.to_lowercase().contains("stat");
        }

        !Self::ALL.iter().any(|other| other.has_name(name))
    }

    /// The names to try for this list: those in the agent's OpenAPI document, and the usual ones.
    pub fn names(self, exam: &Examination, list: &List) -> Vec<String> {
        let route = match list.first.resource {
            Resource::Records => "/ui/views/*/data",
            _ => &list.first.path,
        };
        let documented = exam.documented_parameters.get(route);
        let mut names: IndexSet<String> = documented
            .into_iter()
            .flatten()
            .filter(|name| self.may_have_name(name) && is_printable(name))
            .take(MAX_DOCUMENTED_NAMES)
            .cloned()
            .collect();

        for usual in self.usual_names() {
            names.insert(usual.to_owned());
            names.insert(json::camel_case(usual));
        }
        names.into_iter().collect()
    }
}

fn is_printable(name: &str) -> bool {
    samples::looks_like_name(&name.replace(['[', ']', '.'], ""))
}

/// The first candidate that `trial` gives back. Later ones are not sent once it is found.
pub async fn first_that_works<T, Trial>(
    candidates: Vec<T>,
    trial: impl FnMut(T) -> Trial,
) -> Option<T>
where
    Trial: Future<Output = Option<T>>,
{
    let mut results = stream::iter(candidates).map(trial).buffered(TRIALS_AT_ONCE);

    while let Some(result) = results.next().await {
        if result.is_some() {
            return result;
        }
    }
    None
}
