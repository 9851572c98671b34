//! Events at the client's edge. The text of one that has no masking mark goes no further than this file.

use std::sync::Arc;

use serde_json::value::RawValue;

use super::{
    Agent,
    paging::Next,
    raw::{Picker, Text},
    set_dialect_entry,
};
use crate::{
    config::Dialect,
    error::{Error, ErrorKind, Result},
    model::{
        event::{Event, EventPage, EventRecord, Severity},
        list::PAGE_SIZE,
    },
    net::{
        Call,
        sse::{self, Data},
    },
    text,
};

/// Turns the text of events into records.
pub struct Reader {
    picker: Picker<5>,
    dialect: Arc<Dialect>,
}

impl Reader {
    pub fn new(dialect: &Arc<Dialect>) -> Self {
        let names = &dialect.events;
        let picker = Picker::new([
            &names.masked,
            &names.sequence,
            &names.severity,
            &names.kind,
            &names.case_id,
        ]);
        Self {
            picker,
            dialect: dialect.clone(),
        }
    }

    /// Heartbeats are left out.
    pub fn streamed(&self, items: Vec<sse::Item>) -> Vec<EventRecord> {
        let count = items.len();
        let record = |item| match item {
            sse::Item::Heartbeat => None,
            sse::Item::Skipped { id } => Some(EventRecord::Malformed(id)),
            sse::Item::Event { data, id, name } => {
                let is_heartbeat = name
                    .as_ref()
                    .is_some_and(|name| self.dialect.events.heartbeats.has(name));
                self.read(data, id, name).filter(|record| {
                    !is_heartbeat || (record.event().is_some() && record.sequence().is_some())
                })
            }
        };
        let mut records: Vec<_> = items.into_iter().filter_map(record).collect();
        // What was dropped must not live on in the text that these events share.
        if records.iter().filter_map(EventRecord::event).count() < count {
            for record in &mut records {
                if let EventRecord::Event(event) = record {
                    event.raw = Data::from(&*event.raw);
                }
            }
        }
        records
    }

    pub fn read(
        &self,
        raw: impl Into<Data>,
        id: Option<u64>,
        name: Option<String>,
    ) -> Option<EventRecord> {
        let raw: Data = raw.into();
        let Some([masked, sequence, severity, kind, case]) = self.picker.pick(&raw) else {
            return Some(EventRecord::Malformed(id));
        };
        let sequence = sequence
            .and_then(|value| value.get().trim_matches('"').parse().ok())
            .or(id);
        let (kind, severity) = (kind.and_then(string), severity.and_then(string));
        let is_masked = masked.is_some_and(|mark| mark.get() == "true");
        if !is_masked
            && kind
                .as_ref()
                .is_some_and(|kind| self.dialect.events.heartbeats.has(&kind.0))
        {
            return None;
        }
        Some(match (is_masked, raw.len() <= sse::EVENT_LIMIT) {
            (false, _) => EventRecord::Withheld(sequence),
            (true, false) => EventRecord::Malformed(sequence),
            (true, true) => EventRecord::Event(Event {
                sequence,
                severity: match severity {
                    Some(Text(word)) if self.dialect.events.errors.has(&word) => Severity::Error,
                    Some(Text(word)) if self.dialect.events.warnings.has(&word) => {
                        Severity::Warning
                    }
                    _ => Severity::Ordinary,
                },
                case: case.map(|id| text::digest(&string(id).map_or(id.get().into(), |id| id.0))),
                name: name.filter(|_| kind.is_none()).map(Arc::new),
                raw,
            }),
        })
    }
}

fn string(value: &RawValue) -> Option<Text<'_>> {
    match value.get().strip_prefix('"')?.strip_suffix('"')? {
        plain if !plain.contains('\\') => Some(Text(plain.into())),
        _ => serde_json::from_str(value.get()).ok(),
    }
}

impl Agent {
    pub async fn event_page(&self, after: u64) -> Result<EventPage> {
        let dialect = &self.http.connection.dialect;
        let (call, mut size) = (
            Call::get("/events").param(&dialect.events.after_param, after),
            PAGE_SIZE,
        );
        let page = loop {
            match self.page(call.clone(), &dialect.events.list, size).await {
                // Large events are allowed, and a hundred of them are more than one reply may hold.
                Err(error) if error.kind == ErrorKind::TooLarge && size > 1 => size /= 10,
                other => break other?,
            }
        };
        let reader = Reader::new(dialect);
        let read = |raw: &str| match reader.read(raw, None, None)? {
            record if page.is_damaged && raw.contains(char::REPLACEMENT_CHARACTER) => {
                Some(EventRecord::Malformed(record.sequence()))
            }
            record => Some(record),
        };
        let mut records: Vec<_> = page
            .records
            .iter()
            .filter_map(|raw| read(raw.get()))
            .collect();
        if !records.is_empty() && records.iter().all(|record| record.sequence().is_none()) {
            return Err(
                Error::failed("the events in the history have no readable number")
                    .with_hint(set_dialect_entry(self.name(), "event_sequence")),
            );
        }
        // One earlier number is an agent that reads "after" as "from". More is one that did not read it at all.
        if records
            .iter()
            .filter(|record| record.sequence().is_some_and(|n| n <= after))
            .count()
            > 1
        {
            return Err(Error::failed(format!(
                "the agent ignores the request for events after {after}"
            ))
            .with_hint(set_dialect_entry(self.name(), "events_after_param")));
        }
        records.retain(|record| {
            record
                .sequence()
                .is_none_or(|sequence| sequence > after || after == 0)
        });
        if records.iter().all(|record| record.sequence().is_some()) {
            records.sort_by_key(EventRecord::sequence);
        }
        let last = records
            .iter()
            .filter_map(EventRecord::sequence)
            .max()
            .filter(|last| *last > after);
        Ok(EventPage {
            at_end: page.next == Next::End || last.is_none(),
            records,
            last,
        })
    }

    pub async fn event_stream(&self, after: Option<u64>) -> Result<sse::Stream> {
        let mut call = Call::get("/events/stream");
        if let Some(after) = after {
            call = call.param(&self.dialect().events.after_param, after);
            call.headers
                .push(("Last-Event-ID".to_owned(), after.to_string()));
        }
        sse::Stream::open(&self.http, call).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(raw: &str) -> Option<EventRecord> {
        Reader::new(&Arc::new(Dialect::standard())).read(raw, Some(9), Some("named".into()))
    }

    #[test]
    fn only_the_boolean_true_is_a_mark() {
        for mark in ["false", "\"true\"", "1", "null"] {
            assert_eq!(
                read(&format!(r#"{{"seq": 4, "pii_masked": {mark}}}"#)),
                Some(EventRecord::Withheld(Some(4)))
            );
        }
        assert_eq!(
            read(r#"{"masked": true, "pii_masked": false}"#),
            Some(EventRecord::Withheld(Some(9)))
        );
        assert_eq!(
            read(r#"{"data": {"pii_masked": true}}"#),
            Some(EventRecord::Withheld(Some(9)))
        );
    }

    #[test]
    fn what_is_not_one_object_is_malformed_and_a_ping_is_nothing() {
        for raw in [
            "not json",
            "[1]",
            r#"{"pii_masked": true} x"#,
            r#"{"pii_masked": true"#,
        ] {
            assert_eq!(read(raw), Some(EventRecord::Malformed(Some(9))), "{raw}");
        }
        assert_eq!(read(r#"{"type": "ping"}"#), None);
    }

    #[test]
    fn an_event_of_any_shape_reads_well() {
        let Some(EventRecord::Event(event)) =
            read(r#"{"redacted": true, "level": "WARN", "disk": {"free": "2%"}}"#)
        else {
            panic!("not an event");
        };
        let details = event.details(&Dialect::standard());
        assert_eq!(
            (event.severity, event.sequence),
            (Severity::Warning, Some(9))
        );
        assert_eq!(
            (details.kind.as_str(), details.rest.as_str()),
            ("named", "disk.free=2%")
        );
    }
}
