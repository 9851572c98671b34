//! Checks a list against the filters that it was asked for with.
//!
//! An agent may ignore a filter, or not know the word that it was given. Neither may pass for an
//! answer. A status is then applied here if it can be, and otherwise the operator is told.

use serde_json::Value;

use super::route::{ListRoute, Page, is_refusal};
use crate::{
    clients::eacp::{Agent, dialect_hint},
    config::{
        Dialect,
        dialect::{Pointers, Resource, Words},
    },
    error::{Error, Result},
    json,
    model::{
        list::{ListKind, Pager, Query},
        view::ViewFilter,
    },
};

/// The values of a filter that no record has, because they stand for every record.
const WORDS_FOR_EVERYTHING: [&str; 3] = ["all", "any", ""];

/// No more of an agent's status words than this are remembered for a message.
const MAX_STATUS_WORDS: usize = 12;

/// The status that a list of cases or jobs was asked for with.
struct StatusFilter<'a> {
    /// One word, or several with commas between them.
    wanted: String,
    resource: Resource,
    /// "case" or "job".
    noun: &'static str,
    pointers: &'a Pointers,
    known_words: &'a Words,
}

impl<'a> StatusFilter<'a> {
    fn of(list: &ListKind, dialect: &'a Dialect) -> Option<Self> {
        match list {
            ListKind::Cases { status } => Some(Self {
                wanted: status.clone()?,
                resource: Resource::Cases,
                noun: "case",
                pointers: &dialect.cases.status,
                known_words: &dialect.cases.statuses,
            }),
            ListKind::Jobs { status } => Some(Self {
                wanted: status.clone()?,
                resource: Resource::Jobs,
                noun: "job",
                pointers: &dialect.jobs.status,
                known_words: &dialect.jobs.statuses,
            }),
            _ => None,
        }
    }

    fn status_of(&self, record: &str) -> Option<String> {
        self.pointers.text(&json::parse(record).ok()?)
    }

    fn statuses_on(&self, page: &Page) -> Vec<String> {
        page.records
            .iter()
            .filter_map(|record| self.status_of(record.get()))
            .collect()
    }

    fn admits(&self, status: &str) -> bool {
        let mut wanted_words = self.wanted.split(',');

        means_everything(&self.wanted) || wanted_words.any(|word| json::same_word(word, status))
    }

    /// Whether the agent has used only words of the dialect, and the wanted word is one too.
    fn shares_vocabulary(&self, statuses: &[String]) -> bool {
        self.known_words.has(&self.wanted)
            && statuses.iter().all(|status| self.known_words.has(status))
    }
}

impl Agent {
    /// Fetches a list's first page. If the agent refuses the status, or lists nothing for it, the
    /// unfiltered list shows whether that means "none".
    pub(super) async fn fetch_first_page(
        &self,
        route: &ListRoute<'_>,
        pager: &mut Pager,
    ) -> Result<Page> {
        let Some(filter) = StatusFilter::of(&pager.list, self.dialect()) else {
            return self.fetch_page(route, pager, None).await;
        };

        let mut answer = self.ask_for_status(route, pager, &filter.wanted).await;
        if !is_blank_answer(&answer) {
            return answer;
        }

        pager.status_check.sent = None;
        let unfiltered = match self.fetch_page(route, pager, None).await {
            // An agent that insists on a status has understood the parameter.
            Err(error) if is_refusal(&error) => return answer,
            result => result?,
        };
        let statuses = filter.statuses_on(&unfiltered);

        // The agent may know the word only in its own spelling, such as `JOB_STATE_FAILED`.
        let respelled = statuses
            .first()
            .map(|sample| spelled_like(&filter.wanted, sample));
        if let Some(word) = respelled.filter(|word| *word != filter.wanted) {
            answer = self.ask_for_status(route, pager, &word).await;
            if !is_blank_answer(&answer) {
                return answer;
            }
        }

        let has_match = statuses.iter().any(|status| filter.admits(status));
        let is_truly_empty = answer.is_ok() && !has_match && filter.shares_vocabulary(&statuses);
        if is_truly_empty {
            return answer;
        }

        // The unfiltered list can be filtered here. It has every job, but only the open cases.
        if has_match || filter.resource == Resource::Jobs {
            pager.status_check.sent = None;
            return Ok(unfiltered);
        }

        // If the agent refused the status, its own error is the clearer one.
        answer?;

        let message = format!(
            "the agent lists no case for the status \"{}\", but it may not know that word",
            filter.wanted
        );
        Err(Error::failed(message).with_hint(dialect_hint(self.name(), "case_statuses")))
    }

    async fn ask_for_status(
        &self,
        route: &ListRoute<'_>,
        pager: &mut Pager,
        word: &str,
    ) -> Result<Page> {
        pager.status_check.sent = Some(word.to_owned());

        self.fetch_page(route, pager, None).await
    }

    /// Returns those of a page's records that were asked for.
    pub(super) async fn apply_filters(
        &self,
        records: Vec<String>,
        pager: &mut Pager,
    ) -> Result<Vec<String>> {
        if let Some(filter) = StatusFilter::of(&pager.list, self.dialect()) {
            return Ok(self.apply_status(&filter, records, pager));
        }

        if let ListKind::View { id, filters } = &pager.list
            && !filters.is_empty()
            && pager.why_incomplete.is_none()
        {
            pager.why_incomplete = self.find_ignored_filter(id, filters, &records).await?;
        }
        Ok(records)
    }

    fn apply_status(
        &self,
        filter: &StatusFilter,
        records: Vec<String>,
        pager: &mut Pager,
    ) -> Vec<String> {
        let check = &mut pager.status_check;
        let mut kept = Vec::new();

        for record in records {
            match filter.status_of(&record) {
                Some(status) if !filter.admits(&status) => {
                    let has_room = check.other_statuses.len() < MAX_STATUS_WORDS;
                    if has_room && !check.other_statuses.contains(&status) {
                        check.other_statuses.push(status);
                    }
                }
                // If the agent has not filtered the list, a record with no status cannot be judged.
                None if check.sent.is_none() => check.has_unreadable_status = true,
                _ => kept.push(record),
            }
        }
        check.has_match |= !kept.is_empty();

        if pager.is_finished && pager.why_incomplete.is_none() {
            pager.why_incomplete = self.doubt_about_status(filter, pager);
        }
        kept
    }

    /// Why a list that has been filtered here cannot be trusted, if it cannot.
    fn doubt_about_status(&self, filter: &StatusFilter, pager: &Pager) -> Option<Error> {
        let check = &pager.status_check;
        let StatusFilter { wanted, noun, .. } = filter;
        let others = check.other_statuses.join(", ");

        let doubt = |message: String, entry: &str| {
            Some(Error::failed(message).with_hint(dialect_hint(self.name(), entry)))
        };

        if check.has_unreadable_status {
            let message = format!("a {noun} has no readable status, so the list may be incomplete");
            return doubt(message, &format!("{noun}_status"));
        }
        if check.has_match || check.other_statuses.is_empty() {
            return None;
        }

        if filter.resource == Resource::Cases {
            let message = format!(
                "the agent ignored the status \"{wanted}\", and listed cases that are {others}"
            );
            return doubt(message, &filter.resource.entry("status_param"));
        }
        if filter.shares_vocabulary(&check.other_statuses) {
            return None;
        }

        let message = format!("no job has the status \"{wanted}\"; the agent's words are {others}");
        doubt(message, "job_statuses")
    }

    /// A filter can be checked if it has options, and a record has a field of the same name. No
    /// record is left out, because only the agent knows what an option covers.
    async fn find_ignored_filter(
        &self,
        view_id: &str,
        filters: &Query,
        records: &[String],
    ) -> Result<Option<Error>> {
        let views = self.views(&self.manifest().await?).await?;
        let view = views.iter().find(|view| view.id == view_id);
        let records: Vec<Value> = records
            .iter()
            .filter_map(|record| json::parse(record).ok())
            .collect();

        let ignored = view.iter().flat_map(|view| &view.filters).find(|declared| {
            let mut values = records
                .iter()
                .filter_map(|record| self.cell(record, &declared.key));
            values.any(|value| contradicts(&json::plain_text(value), declared, filters))
        });

        Ok(ignored.map(|declared| {
            let message = format!(
                "the agent ignored the filter \"{}\", so other records are listed too",
                declared.key
            );
            Error::failed(message).with_hint("Tell the agent's author")
        }))
    }

    fn cell<'a>(&self, record: &'a Value, key: &str) -> Option<&'a Value> {
        let cells = self.dialect().records.cells.find(record);

        json::field(record, key).or_else(|| json::field(cells?, key))
    }
}

/// Whether a record's value is one of the filter's options, but not one of those that were chosen.
fn contradicts(value: &str, declared: &ViewFilter, filters: &Query) -> bool {
    let chosen: Vec<&str> = filters
        .iter()
        .filter(|(key, _)| *key == declared.key)
        .map(|(_, word)| word.as_str())
        .collect();

    let is_option = declared
        .options
        .iter()
        .any(|option| json::same_word(&option.value, value));
    let is_chosen = chosen
        .iter()
        .any(|word| means_everything(word) || json::same_word(word, value));

    !chosen.is_empty() && is_option && !is_chosen
}

fn means_everything(word: &str) -> bool {
    WORDS_FOR_EVERYTHING
        .iter()
        .any(|known| known.eq_ignore_ascii_case(word))
}

/// Whether the agent has refused the request, or has answered with no records and no further page.
fn is_blank_answer(answer: &Result<Page>) -> bool {
    match answer {
        Ok(page) => page.records.is_empty() && page.facts.has_more != Some(true),
        Err(error) => is_refusal(error),
    }
}

/// A word with the case and the enum's prefix that the agent's own word has. Beside
/// `JOB_STATE_RUNNING`, "failed" becomes `JOB_STATE_FAILED`.
pub fn spelled_like(word: &str, sample: &str) -> String {
    let bare_sample = json::readings(sample).last().unwrap_or(sample);
    let prefix = sample.strip_suffix(bare_sample).unwrap_or_default();
    let bare_word = json::readings(word).last().unwrap_or(word).to_lowercase();

    let mut letters = bare_word.chars();
    let spelled: String = if !bare_sample.chars().any(char::is_lowercase) {
        bare_word.to_uppercase()
    } else if bare_sample.starts_with(char::is_uppercase) {
        let initial = letters.next().into_iter().flat_map(char::to_uppercase);
        initial.chain(letters).collect()
    } else {
        bare_word
    };

    format!("{prefix}{spelled}")
}
