//! Finds the parameter that filters cases or jobs by status, and learns the agent's status words.

use indexmap::IndexSet;

use super::{
    lists::{List, param, texts_at},
    parameters::{Role, first_that_works},
};
use crate::{
    clients::eacp::spelled_like,
    config::{
        Dialect,
        dialect::{Resource, Words},
    },
    json,
    workflows::doctor::{examination::Examination, samples},
};

/// A field with more values than this is not taken for a status.
const MAX_WORDS: usize = 16;

/// A word that is no agent's status. A filter that works lists nothing for it, or refuses it.
const NO_SUCH_STATUS: &str = "none-such";

/// The words that are asked for, to see statuses that the first page does not show.
const CASE_WORDS: [&str; 4] = ["all", "resumed", "resolved", "closed"];
const JOB_WORDS: [&str; 8] = [
    "queued",
    "pending",
    "running",
    "processing",
    "succeeded",
    "completed",
    "failed",
    "cancelled",
];

/// A list of cases or jobs, and the statuses on its first page.
struct Statuses<'a> {
    list: &'a List<'a>,
    pointer: &'a str,
    listed: IndexSet<String>,
}

/// `pointer` is where a record has its status.
pub async fn check(exam: &mut Examination<'_>, list: &List<'_>, pointer: &str) {
    let statuses = Statuses {
        list,
        pointer,
        listed: texts_at(list.records(), pointer).into_iter().collect(),
    };
    if statuses.listed.is_empty() {
        return;
    }

    let filter = statuses.check_filter(exam).await;
    let seen = statuses.all_words(filter.as_deref()).await;
    learn_words(exam, list, seen);
}

impl Statuses<'_> {
    /// The statuses of the records that are listed for a word. `None` if the request fails.
    async fn ask(&self, name: &str, word: &str) -> Option<Vec<String>> {
        let page = self.list.ask(vec![param(name, word)]).await.ok()?;
        Some(texts_at(&page.records, self.pointer))
    }

    /// Gives the name back if it lists the records of a status, and no others.
    async fn try_filter(&self, name: String) -> Option<String> {
        let word = self.listed.first()?;
        let answer = self.ask(&name, word).await?;
        if answer.is_empty() || answer.iter().any(|status| status != word) {
            return None;
        }
        if self.listed.len() > 1 {
            return Some(name);
        }

        // Every record has this status anyway, so only another word can show the effect. An agent
        // may ignore a word that it does not know, so a likely one is tried too.
        let likely_word = match self.list.first.resource {
            Resource::Cases => spelled_like("resolved", word),
            _ => spelled_like("failed", word),
        };
        for other in [&likely_word, NO_SUCH_STATUS] {
            let answer = self.ask(&name, other).await.unwrap_or_default();
            if !answer.contains(word) {
                return Some(name);
            }
        }
        None
    }

    /// Returns the name of the filter that works.
    async fn check_filter(&self, exam: &mut Examination<'_>) -> Option<String> {
        let resource = self.list.first.resource;
        let topic = &self.list.topic;
        let entry = resource.entry("status_param");

        let configured = &exam.dialect().params.of(resource).status;
        if let Some(name) = self.try_filter(configured.clone()).await {
            return Some(name);
        }

        let names = Role::Status.names(exam, self.list);
        let Some(name) = first_that_works(names, |name| self.try_filter(name)).await else {
            exam.miss_ignored_parameter(topic, "The agent ignores the filter by status.", &entry);
            return None;
        };

        let finding = format!("The agent filters by {name}, and not by {configured}.");
        exam.miss(topic, finding);
        exam.advice.suggest(&entry, &*name);
        Some(name)
    }

    /// The listed statuses, and then those of the records that the filter brings.
    async fn all_words(&self, filter: Option<&str>) -> IndexSet<String> {
        let mut seen = self.listed.clone();
        let (Some(filter), Some(sample)) = (filter, self.listed.first()) else {
            return seen;
        };

        let usual_words: &[&str] = match self.list.first.resource {
            Resource::Cases => &CASE_WORDS,
            _ => &JOB_WORDS,
        };
        for usual in usual_words {
            let word = spelled_like(usual, sample);
            if !seen.contains(&word) {
                seen.extend(self.ask(filter, &word).await.unwrap_or_default());
            }
        }
        seen
    }
}

/// Suggests the agent's own words, if it uses one that the dialect lacks.
fn learn_words(exam: &mut Examination, list: &List, seen: IndexSet<String>) {
    let dialect = exam.dialect();
    let resource = list.first.resource;
    let entry = resource.entry("statuses");
    let known = known_words(dialect, resource);

    let are_words = seen.len() <= MAX_WORDS && seen.iter().all(|word| is_word(word));
    if !are_words || seen.iter().all(|word| known.has(word)) {
        return;
    }

    // Words that were learned earlier stay. The built-in ones go, because an empty answer to a word
    // that the agent does not know would look like "none".
    let is_built_in =
        Dialect::built_in().is_ok_and(|built_in| built_in.value(&entry) == dialect.value(&entry));
    let mut words = if is_built_in {
        Vec::new()
    } else {
        known.0.clone()
    };
    for word in seen {
        if !words.iter().any(|other| json::same_word(other, &word)) {
            words.push(word);
        }
    }

    if resource == Resource::Cases {
        put_queue_word_first(&mut words, list, dialect);
    }

    let finding = format!("The agent's statuses include {}.", words.join(", "));
    exam.note(&list.topic, finding);
    exam.advice.suggest(&entry, words);
}

fn known_words(dialect: &Dialect, resource: Resource) -> &Words {
    match resource {
        Resource::Cases => &dialect.cases.statuses,
        _ => &dialect.jobs.statuses,
    }
}

fn is_word(status: &str) -> bool {
    samples::looks_like_name(&status.replace([' ', '.'], ""))
}

/// The first word stands for the queue. It changes only to a status that the queue has shown, and
/// that is not known to be closed.
fn put_queue_word_first(words: &mut Vec<String>, list: &List, dialect: &Dialect) {
    let cases = &dialect.cases;
    let present_word = cases.statuses.first();
    let is_present_word = |word: &String| json::same_word(word, present_word);

    let mut listed = list
        .records()
        .iter()
        .filter_map(|case| cases.status.text(case));
    let queue_word = words
        .iter()
        .find(|word| is_present_word(word))
        .cloned()
        .or_else(|| listed.find(|status| !cases.closed_statuses.has(status)))
        .unwrap_or_else(|| present_word.to_owned());

    words.retain(|word| *word != queue_word);
    words.insert(0, queue_word);
}
