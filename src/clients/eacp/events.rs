//! Reads an EACP agent's events, from its history and from its stream.
//!
//! An agent marks an event as masked once it has removed all personal data from it. The text of an
//! event without that mark goes no further than this file.

use std::{borrow::Cow, sync::Arc};

use super::{Agent, extractor::FieldExtractor, paging::Page, raw, severity::SeverityReader};
use crate::{
    config::{Dialect, dialect::Pointers},
    error::Result,
    json::envelope,
    model::event::{Event, EventRecord, Severity},
    net::{
        Call,
        sse::{self, EventText},
    },
    text,
};

/// Turns the text of events into records.
///
/// Every event passes through here, so no JSON tree is built. Only the five fields that are needed
/// of every event are extracted.
pub struct EventReader {
    extractor: FieldExtractor<5>,
    /// Finds what an envelope holds. It is used only on text that has no mark.
    wrappers: FieldExtractor<1>,
    /// Where the default pointers to an event's number go on to its id. An id may be that of
    /// something else, so the stream's number is preferred to it.
    first_id_pointer: usize,
    severities: SeverityReader,
    dialect: Arc<Dialect>,
}

impl EventReader {
    pub fn new(dialect: &Arc<Dialect>) -> Self {
        let fields = &dialect.events;
        let extractor = FieldExtractor::new([
            &fields.masked,
            &fields.sequence,
            &fields.severity,
            &fields.kind,
            &fields.case_id,
        ]);

        let wrapper_keys = envelope::WRAPPER_KEYS.into_iter().chain(["event"]);

        let first_id_pointer = match fields.sequence.iter().position(|pointer| pointer == "/id") {
            Some(index) if !dialect.is_configured("event_sequence") => index,
            _ => usize::MAX,
        };

        Self {
            extractor,
            first_id_pointer,
            wrappers: FieldExtractor::new([&Pointers::to_keys(wrapper_keys)]),
            severities: SeverityReader::new(dialect),
            dialect: dialect.clone(),
        }
    }

    /// Reads a batch from the stream, and leaves out the heartbeats.
    pub fn read_batch(&self, items: Vec<sse::StreamItem>) -> Vec<EventRecord> {
        let item_count = items.len();
        let mut records: Vec<EventRecord> = items
            .into_iter()
            .filter_map(|item| self.read_item(item))
            .collect();

        // The events of a batch share one allocation. If any item was dropped, the others get
        // copies of their text, so that the dropped text does not stay in memory.
        let event_count = records.iter().filter_map(EventRecord::event).count();
        if event_count < item_count {
            for record in &mut records {
                if let EventRecord::Event(event) = record {
                    event.raw = EventText::from(&*event.raw);
                }
            }
        }

        records
    }

    fn read_item(&self, item: sse::StreamItem) -> Option<EventRecord> {
        match item {
            sse::StreamItem::Heartbeat => None,
            sse::StreamItem::Skipped { id } => Some(EventRecord::Malformed(id)),
            sse::StreamItem::Event { data, id, name } => {
                let has_heartbeat_name = self.is_heartbeat(name.as_deref());
                let record = self.read(data, id, name)?;

                // An event that is masked and numbered is a real one, whatever its name.
                let is_real_event = record.event().is_some() && record.sequence().is_some();
                if has_heartbeat_name && !is_real_event {
                    return None;
                }

                Some(record)
            }
        }
    }

    /// Reads one event, or returns `None` for a heartbeat. The stream's id and name for the event
    /// are used where its JSON has no number or no type.
    pub fn read(
        &self,
        json: impl Into<EventText>,
        stream_id: Option<u64>,
        stream_name: Option<String>,
    ) -> Option<EventRecord> {
        let json: EventText = json.into();
        let Some(fields) = self.extractor.extract(&json) else {
            return match crate::json::mend(&json) {
                Cow::Owned(mended) => self.read(mended.as_str(), stream_id, stream_name),
                Cow::Borrowed(_) => Some(EventRecord::Malformed(stream_id)),
            };
        };
        let [masked, sequence, level, kind, case_id] = fields.values;
        let [_, sequence_pointer, level_pointer, _, _] = fields.pointer_indices;
        let own_sequence = sequence.and_then(parse_sequence);
        let sequence = if sequence_pointer < self.first_id_pointer {
            own_sequence.or(stream_id)
        } else {
            stream_id.or(own_sequence)
        };
        let kind = kind.and_then(raw::as_string);

        if masked.is_none()
            && let Some(inner) = self.wrapped_event(&json, own_sequence)
        {
            return self.read(inner, stream_id, stream_name);
        }

        let is_masked = masked == Some("true");
        if !is_masked && self.is_heartbeat(kind.as_deref()) {
            return None;
        }
        if !is_masked {
            return Some(EventRecord::Withheld(sequence));
        }
        if json.len() > sse::EVENT_LIMIT {
            return Some(EventRecord::Malformed(sequence));
        }

        let name = match kind {
            Some(_) => None,
            None => stream_name.map(Arc::new),
        };
        let severity = match level {
            Some(level) => self.severities.read(level, level_pointer),
            None => Severity::Ordinary,
        };

        Some(EventRecord::Event(Event {
            sequence,
            severity,
            case_digest: case_id.map(digest_of_id),
            name,
            raw: json,
        }))
    }

    /// The event inside an envelope. Only its text is kept, since its mark says nothing of the rest.
    ///
    /// An event has a mark and a number, which the envelope may repeat. That tells it
    /// from the data of an event that has no mark.
    fn wrapped_event<'a>(&self, json: &'a str, outer_sequence: Option<u64>) -> Option<&'a str> {
        let wrapped = self.wrappers.extract(json)?;
        let [inner] = wrapped.values;
        let inner = inner?;

        let [masked, sequence, ..] = self.extractor.extract(inner)?.values;
        let sequence = sequence.and_then(parse_sequence)?;
        let has_same_number = outer_sequence.is_none_or(|outer| outer == sequence);

        (masked.is_some() && has_same_number).then_some(inner)
    }

    /// Reads a page of the history.
    pub(super) fn read_page(&self, page: &Page) -> Vec<EventRecord> {
        let mut records = Vec::new();

        for json in &page.records {
            let Some(record) = self.read(json.get(), None, None) else {
                continue;
            };

            let had_invalid_utf8 =
                page.had_invalid_utf8 && json.get().contains(char::REPLACEMENT_CHARACTER);
            if had_invalid_utf8 {
                records.push(EventRecord::Malformed(record.sequence()));
            } else {
                records.push(record);
            }
        }

        records
    }

    fn is_heartbeat(&self, name_or_type: Option<&str>) -> bool {
        name_or_type.is_some_and(|word| self.dialect.events.heartbeats.has(word))
    }
}

/// An event's number may be sent as a JSON number or as a string.
fn parse_sequence(value: &str) -> Option<u64> {
    value.trim_matches('"').parse().ok()
}

/// An id has the same digest whether it is sent as a JSON number or as a string.
fn digest_of_id(id: &str) -> u32 {
    match raw::as_string(id) {
        Some(string) => text::digest(&string),
        None => text::digest(id),
    }
}

impl Agent {
    /// Opens the live stream. With `after`, the agent is asked to resume after that event.
    pub async fn event_stream(&self, after: Option<u64>) -> Result<sse::SseStream> {
        let mut call = Call::get("/events/stream");

        if let Some(after) = after {
            call = call.param(&self.dialect().events.after_param, after);
            call.headers
                .push(("Last-Event-ID".to_owned(), after.to_string()));
        }

        sse::SseStream::open_events_or_lines(&self.http, call).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STREAM_ID: Option<u64> = Some(9);

    /// Reads the text as an event that the stream has named "named".
    fn read(json: &str) -> Option<EventRecord> {
        let reader = EventReader::new(&Arc::new(Dialect::standard()));

        reader.read(json, STREAM_ID, Some("named".into()))
    }

    #[test]
    fn only_the_boolean_true_marks_an_event_as_masked() {
        for mark in ["false", "\"true\"", "1", "null"] {
            let record = read(&format!(r#"{{"seq": 4, "pii_masked": {mark}}}"#));

            assert_eq!(record, Some(EventRecord::Withheld(Some(4))), "{mark}");
        }
    }

    #[test]
    fn of_two_marks_the_one_that_the_dialect_prefers_decides() {
        let record = read(r#"{"masked": true, "pii_masked": false}"#);

        assert_eq!(record, Some(EventRecord::Withheld(STREAM_ID)));
    }

    #[test]
    fn a_mark_inside_the_events_data_does_not_count() {
        let record = read(r#"{"data": {"pii_masked": true}}"#);

        assert_eq!(record, Some(EventRecord::Withheld(STREAM_ID)));
    }

    #[test]
    fn the_fields_of_an_event_are_read_in_any_spelling() {
        let record =
            read(r#"{"PiiMasked": true, "Sequence": "4", "Level": "LEVEL_ERROR"}"#).unwrap();

        assert_eq!(record.sequence(), Some(4));
        assert_eq!(record.event().unwrap().severity, Severity::Error);
    }

    #[test]
    fn of_two_spellings_of_the_mark_the_exact_one_decides() {
        let texts = [
            r#"{"piiMasked": true, "pii_masked": false}"#,
            r#"{"pii_masked": false, "piiMasked": true}"#,
        ];

        for text in texts {
            assert_eq!(read(text), Some(EventRecord::Withheld(STREAM_ID)), "{text}");
        }
    }

    #[test]
    fn only_the_marked_event_is_kept_of_an_envelope() {
        let event = r#"{"seq": 4, "pii_masked": true}"#;

        let record = read(&format!(r#"{{"result": {event}, "user": "Ann"}}"#)).unwrap();

        assert_eq!(&*record.event().unwrap().raw, event);
    }

    #[test]
    fn an_envelope_that_is_marked_as_not_masked_is_withheld() {
        let record = read(r#"{"pii_masked": false, "data": {"seq": 4, "pii_masked": true}}"#);

        assert_eq!(record, Some(EventRecord::Withheld(STREAM_ID)));
    }

    #[test]
    fn the_streams_number_is_preferred_to_an_id() {
        let record = read(r#"{"id": 4, "pii_masked": true}"#).unwrap();

        assert_eq!(record.sequence(), STREAM_ID);
    }

    #[test]
    fn anything_but_one_json_object_is_malformed() {
        let texts = [
            "not json",
            "[1]",
            r#"{"pii_masked": true} x"#,
            r#"{"pii_masked": true"#,
        ];

        for text in texts {
            assert_eq!(
                read(text),
                Some(EventRecord::Malformed(STREAM_ID)),
                "{text}"
            );
        }
    }

    #[test]
    fn a_ping_gives_no_record() {
        assert_eq!(read(r#"{"type": "ping"}"#), None);
    }

    #[test]
    fn an_event_with_no_number_type_or_message_can_still_be_shown() {
        let record =
            read(r#"{"redacted": true, "level": "WARN", "disk": {"free": "2%"}}"#).unwrap();
        let event = record.event().unwrap();
        let details = event.details(&Dialect::standard());

        assert_eq!(event.severity, Severity::Warning);
        assert_eq!(event.sequence, STREAM_ID);
        assert_eq!(details.kind, "named");
        assert_eq!(details.other_fields, "disk.free=2%");
    }
}
