//! The findings about one connection. They hold names, types, counts and statuses, and never a value from a reply.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use serde_json::Value;

use super::shapes::Expected;
use crate::{
    config::{Dialect, dialect::Pointers},
    error::{Error, Result},
    json::Path,
    net::Http,
    text,
};

const DEPTH: usize = 3;
const MOST_SAMPLES: usize = 200;
const MOST_GUESSES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    Ok,
    Note,
    Miss,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub grade: Grade,
    pub topic: String,
    pub text: String,
}

pub struct Examination<'a> {
    pub http: &'a Http,
    /// Its table in the config.
    pub table: String,
    pub findings: Vec<Finding>,
    /// For each entry, the pointers that have been seen to work, and those that would mend a miss.
    working: IndexMap<&'static str, IndexSet<String>>,
    mends: IndexMap<&'static str, IndexSet<String>>,
    /// Lines that need the operator's choice, and so are printed as comments.
    guesses: IndexSet<String>,
    /// Lines that would mend a miss, for the connection's own table and not for its dialect.
    pub table_lines: Vec<String>,
    pub unconfirmed: Vec<&'static str>,
}

/// A key that is data, such as an address or an id, must not be printed.
fn is_name(key: &str) -> bool {
    let is_plain = key
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-$".contains(c));
    let is_one_style = !key.contains('_') || key == key.to_lowercase() || key == key.to_uppercase();
    is_plain
        && is_one_style
        && (1..=40).contains(&key.len())
        && key.chars().filter(char::is_ascii_digit).count() <= 3
}

/// Each place in the samples that has a value of this type, the shallowest first.
fn places(samples: &[Value], expected: &Expected) -> IndexSet<String> {
    let mut level: Vec<_> = samples
        .iter()
        .map(|sample| (Path::default(), sample))
        .collect();
    let mut found = IndexSet::new();
    for _ in 0..DEPTH {
        let children = level.iter().flat_map(|(path, value)| {
            value
                .as_object()
                .into_iter()
                .flatten()
                .map(move |(key, child)| (path, key, child))
        });
        // The keys of a map differ from one record to the next, or are not spelled as their parent is.
        let is_field = |path: &Path, key: &str| {
            let is_capital = |name: &str| name.starts_with(|c: char| c.is_ascii_uppercase());
            let mut holders = samples.iter().filter_map(|sample| path.get(sample));
            path.0.last().is_none_or(|parent| {
                is_capital(&parent.to_string()) == is_capital(key)
                    && holders.all(|holder| holder.get(key).is_some())
            })
        };
        level = children
            .filter(|(path, key, _)| is_name(key) && is_field(path, key))
            .map(|(path, key, child)| (path.key(key), child))
            .collect();
        found.extend(
            level
                .iter()
                .filter(|(_, value)| expected.kind.fits(value))
                .map(|(path, _)| path.pointer()),
        );
    }
    found
}

impl<'a> Examination<'a> {
    pub fn new(http: &'a Http, table: String) -> Self {
        Self {
            http,
            table,
            findings: Vec::new(),
            working: IndexMap::new(),
            mends: IndexMap::new(),
            guesses: IndexSet::new(),
            table_lines: Vec::new(),
            unconfirmed: Vec::new(),
        }
    }

    pub fn dialect(&self) -> &'a Dialect {
        &self.http.connection.dialect
    }

    pub fn add(&mut self, grade: Grade, topic: &str, text: impl Into<String>) {
        self.findings.push(Finding {
            grade,
            topic: topic.to_owned(),
            text: text.into(),
        });
    }

    /// A name that is sent cannot be seen in any reply, so only its entry can be given.
    pub fn miss_sent_name(&mut self, topic: &str, text: &str, entry: &str) {
        self.add(Grade::Miss, topic, format!("{text}; see {entry}"));
        self.guesses.insert(format!(
            "{entry} = \"NAME\"   # the name that the service's own documents give"
        ));
    }

    /// A failure is a miss. The service's own words are left out, since they may quote its data.
    pub fn read<T>(&mut self, topic: &str, result: Result<T>) -> Option<T> {
        let described = |error: Error| {
            let what = error.problem().map(|problem| {
                let code = problem
                    .code
                    .as_deref()
                    .filter(|code| is_name(code))
                    .unwrap_or_default();
                format!("HTTP {} {code}", problem.status)
                    .trim_end()
                    .to_owned()
            });
            Error {
                message: what.unwrap_or(error.message),
                ..error
            }
            .to_string()
        };
        result
            .map_err(|error| self.add(Grade::Miss, topic, described(error)))
            .ok()
    }

    pub fn has_miss(&self) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.grade == Grade::Miss)
    }

    /// Where the entry leads in these samples: where it says, or else where it would once it was mended.
    pub fn locate(
        &mut self,
        topic: &str,
        samples: &[Value],
        expected: &Expected,
        taken: &[String],
    ) -> Option<String> {
        let hits = self.hits(samples, expected);
        if let Some(first) = hits.first().cloned() {
            self.working.entry(expected.entry).or_default().extend(hits);
            return Some(first);
        }
        let is_free = |place: &String| {
            !taken
                .iter()
                .any(|other| place == other || place.starts_with(&format!("{other}/")))
        };
        let free: Vec<_> = places(samples, expected)
            .into_iter()
            .filter(is_free)
            .collect();
        let bare = |place: &str| {
            place
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .replace(['_', '-'], "")
                .to_lowercase()
        };
        let familiar = expected.familiar.split(' ').find_map(|name| {
            free.iter()
                .find(|place| bare(place) == name && expected.may_be_at(place))
        });
        let lack = format!(
            "{} does not lead to {}",
            expected.entry,
            expected.kind.name()
        );
        match familiar {
            Some(place) => {
                self.add(
                    Grade::Miss,
                    topic,
                    format!("{lack}, and {place} looks like it"),
                );
                self.mends
                    .entry(expected.entry)
                    .or_default()
                    .insert(place.clone());
            }
            None if !expected.is_needed => {}
            None if free.is_empty() => self.add(
                Grade::Miss,
                topic,
                format!("{lack}, and nothing else in the reply is one"),
            ),
            None => {
                self.add(
                    Grade::Miss,
                    topic,
                    format!(
                        "{lack}; of that type: {}",
                        free.iter()
                            .take(MOST_GUESSES)
                            .cloned()
                            .collect::<Vec<_>>()
                            .join(", ")
                    ),
                );
                self.guesses.extend(
                    free.iter()
                        .take(MOST_GUESSES)
                        .map(|place| format!("{} = [\"{place}\"]", expected.entry)),
                );
            }
        }
        familiar
            .or(free
                .first()
                .filter(|_| expected.is_needed && free.len() == 1))
            .cloned()
    }

    /// The client takes the first pointer that leads anywhere, so only that one counts for a sample.
    fn hits(&self, samples: &[Value], expected: &Expected) -> Vec<String> {
        let pointers = self.dialect().pointers(expected.entry);
        let hit = |sample: &Value| {
            let (pointer, value) =
                pointers
                    .iter()
                    .flat_map(Pointers::iter)
                    .find_map(|pointer| {
                        Some((
                            pointer,
                            sample.pointer(pointer).filter(|value| !value.is_null())?,
                        ))
                    })?;
            expected.kind.fits(value).then(|| pointer.to_owned())
        };
        samples.iter().filter_map(hit).collect()
    }

    /// Tries each entry against the samples, and returns where each leads.
    pub fn shape<'e>(
        &mut self,
        topic: &str,
        samples: &[Value],
        entries: impl IntoIterator<Item = &'e Expected> + Clone,
    ) -> IndexMap<&'static str, String> {
        if samples.is_empty() {
            self.add(
                Grade::Note,
                topic,
                "there is none to look at, so its entries are unconfirmed",
            );
            return IndexMap::new();
        }
        let mut taken: Vec<_> = entries
            .clone()
            .into_iter()
            .flat_map(|expected| self.hits(samples, expected))
            .collect();
        let (before, mut found, mut absent) = (self.findings.len(), IndexMap::new(), Vec::new());
        for expected in entries {
            match self.locate(topic, samples, expected, &taken) {
                Some(place) => {
                    taken.push(place.clone());
                    found.insert(expected.entry, place);
                }
                None => absent.push(expected.entry),
            }
        }
        if self.findings.len() == before {
            let absent = if absent.is_empty() {
                String::new()
            } else {
                format!("; not seen, and optional: {}", absent.join(", "))
            };
            self.add(
                Grade::Ok,
                topic,
                format!(
                    "{} read, and understood{absent}",
                    text::count(samples.len(), "sample")
                ),
            );
        }
        found
    }

    /// A record that is read by itself may come inside an envelope that its list does not have.
    pub fn shape_if_wrapped(
        &mut self,
        topic: &str,
        whole: Option<Value>,
        id: Option<&String>,
        entries: &[Expected],
    ) {
        if let Some(whole) = whole.filter(|whole| id.is_some_and(|id| whole.pointer(id).is_none()))
        {
            self.shape(topic, &[whole], entries);
        }
    }

    /// To go into the config as they are. A mend keeps the pointers that work for other replies.
    pub fn config_lines(&self) -> Vec<String> {
        let mend = |(entry, places): (&&str, &IndexSet<String>)| {
            let all: IndexSet<_> = places
                .iter()
                .chain(self.working.get(entry).into_iter().flatten())
                .map(|place| Value::from(place.as_str()).to_string())
                .collect();
            format!("{entry} = [{}]", Vec::from_iter(all).join(", "))
        };
        let mut lines: Vec<_> = self.mends.iter().map(mend).collect();
        lines.extend(
            (!self.guesses.is_empty())
                .then(|| "# For each entry below, keep the one line that is right:".to_owned()),
        );
        lines.extend(self.guesses.iter().map(|line| format!("# {line}")));
        if !lines.is_empty() {
            lines.insert(0, format!("[{}.dialect]", self.table));
        }

        if !self.table_lines.is_empty() {
            lines.push(format!("[{}]", self.table));
            lines.extend(self.table_lines.iter().cloned());
        }
        lines
    }
}

/// The objects in the lists that `place` leads to, in all the samples.
pub fn inside(samples: &[Value], place: Option<&String>) -> Vec<Value> {
    let lists = samples
        .iter()
        .filter_map(|sample| sample.pointer(place?))
        .flat_map(|held| match held {
            Value::Object(kinds) => kinds.values().collect(),
            list => vec![list],
        });
    lists
        .filter_map(Value::as_array)
        .flatten()
        .filter(|entry| entry.is_object())
        .take(MOST_SAMPLES)
        .cloned()
        .collect()
}
