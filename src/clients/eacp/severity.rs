//! Tells errors and warnings from ordinary events, by the word or the number of their level.

use std::sync::Arc;

use super::raw;
use crate::{config::Dialect, model::event::Severity, text};

/// How a logger numbers its levels. The scales overlap, so the field's name chooses between them.
#[derive(Clone, Copy)]
enum Scale {
    Python,
    OpenTelemetry,
    /// The name does not tell, so each number has its most common meaning.
    Unknown,
}

impl Scale {
    fn of_field(pointer: &str) -> Self {
        let name = pointer.to_lowercase().replace(['_', '.', '/'], "");

        if name.ends_with("levelno") {
            Self::Python
        } else if name.ends_with("severitynumber") {
            Self::OpenTelemetry
        } else {
            Self::Unknown
        }
    }

    fn severity(self, level: i64) -> Severity {
        match (self, level) {
            (Self::Python, 30..40) => Severity::Warning,
            (Self::Python, 40..) => Severity::Error,

            (Self::OpenTelemetry | Self::Unknown, 13..=16) => Severity::Warning,
            (Self::OpenTelemetry, 17..=24) => Severity::Error,
            // For pino, bunyan and Python, 20 is an everyday level.
            (Self::Unknown, 17..=19 | 21..=24) => Severity::Error,

            // These are syslog's levels.
            (Self::Unknown, 0..=3) => Severity::Error,
            (Self::Unknown, 4) => Severity::Warning,

            // These are the levels of pino and bunyan.
            (Self::Unknown, 40..50) => Severity::Warning,
            (Self::Unknown, 50..=60) => Severity::Error,

            _ => Severity::Ordinary,
        }
    }
}

/// The levels that most events have, as JSON.
const EVERYDAY_LEVELS: [&str; 4] = [r#""info""#, r#""INFO""#, r#""debug""#, r#""DEBUG""#];

/// Reads the levels of one agent's events.
pub struct SeverityReader {
    dialect: Arc<Dialect>,
    /// The scale of each field that the dialect names for the level, in the dialect's order.
    scales: Vec<Scale>,
    /// The dialect lists numbers of its own, which take the place of every scale.
    has_own_numbers: bool,
    /// The dialect lists no everyday level, so these need not be compared with its words.
    are_everyday_levels_ordinary: bool,
}

impl SeverityReader {
    pub fn new(dialect: &Arc<Dialect>) -> Self {
        let fields = &dialect.events;
        let mut listed_levels = fields.errors.0.iter().chain(&fields.warnings.0);

        let is_listed = |level: &str| fields.errors.has(level) || fields.warnings.has(level);

        Self {
            are_everyday_levels_ordinary: !is_listed("info") && !is_listed("debug"),
            dialect: dialect.clone(),
            scales: fields.severity.iter().map(Scale::of_field).collect(),
            has_own_numbers: listed_levels.any(|level| level.parse::<i64>().is_ok()),
        }
    }

    /// Reads a level that was found at the dialect's pointer with this index.
    pub fn read(&self, level: &str, pointer_index: usize) -> Severity {
        if self.are_everyday_levels_ordinary && EVERYDAY_LEVELS.contains(&level) {
            return Severity::Ordinary;
        }

        match raw::as_string(level) {
            Some(word) => self.read_text(&word, pointer_index),
            None => self.read_text(level, pointer_index),
        }
    }

    fn read_text(&self, level: &str, pointer_index: usize) -> Severity {
        // Nearly every level is one plain word.
        let is_plain_word = level.bytes().all(|byte| byte.is_ascii_alphabetic());
        let listed = self.look_up(level);
        if is_plain_word || listed != Severity::Ordinary {
            return listed;
        }

        let level = text::without_colours(level);
        let level = level.trim();

        match (level.parse(), self.scales.get(pointer_index)) {
            (Ok(_), _) if self.has_own_numbers => self.look_up(level),
            (Ok(number), Some(scale)) => scale.severity(number),
            _ => self.look_up(without_open_telemetry_affixes(level)),
        }
    }

    fn look_up(&self, level: &str) -> Severity {
        if self.dialect.events.errors.has(level) {
            Severity::Error
        } else if self.dialect.events.warnings.has(level) {
            Severity::Warning
        } else {
            Severity::Ordinary
        }
    }
}

/// OpenTelemetry also spells `ERROR` as `ERROR2` to `ERROR4`, and as `SEVERITY_NUMBER_ERROR`.
fn without_open_telemetry_affixes(word: &str) -> &str {
    word.trim_start_matches("SEVERITY_NUMBER_")
        .trim_end_matches(['2', '3', '4'])
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        clients::eacp::events::EventReader, model::event::Event, workflows::filter::FilterQuery,
    };

    fn event(dialect: Dialect, field: &str, level: &Value) -> Event {
        let json = json!({"pii_masked": true, field: level}).to_string();
        let record = EventReader::new(&Arc::new(dialect)).read(json.as_str(), None, None);

        record.unwrap().event().unwrap().clone()
    }

    /// Checks each level in a JSON list.
    fn assert_severity(field: &str, levels: &Value, expected: Severity) {
        for level in levels.as_array().unwrap() {
            let event = event(Dialect::standard(), field, level);

            assert_eq!(event.severity, expected, "{field}: {level}");
        }
    }

    fn is_found(level: &Value, filter: &str) -> bool {
        let event = event(Dialect::standard(), "level", level);
        let query = FilterQuery::parse(filter).unwrap();

        query
            .for_events(&Dialect::standard())
            .matches(&event.raw, &event.labels("mail"))
    }

    #[test]
    fn a_number_has_its_most_common_meaning() {
        assert_severity(
            "level",
            &json!([0, 3, 17, 21, 50, "50", 60]),
            Severity::Error,
        );
        assert_severity("level", &json!([4, 13, 40]), Severity::Warning);
        assert_severity(
            "level",
            &json!([-4, 6, 9, 10, 20, 30, 200]),
            Severity::Ordinary,
        );
    }

    #[test]
    fn pythons_field_is_read_on_pythons_scale() {
        assert_severity("levelno", &json!([40, 50]), Severity::Error);
        assert_severity("levelno", &json!([30]), Severity::Warning);
        assert_severity("levelno", &json!([0, 20]), Severity::Ordinary);
    }

    #[test]
    fn open_telemetrys_field_is_read_on_its_scale() {
        assert_severity("severityNumber", &json!([17, 20, 24]), Severity::Error);
        assert_severity("severity_number", &json!([13, 16]), Severity::Warning);
        assert_severity("severityNumber", &json!([0, 1, 4, 9]), Severity::Ordinary);
    }

    #[test]
    fn the_words_of_syslog_and_open_telemetry_are_known() {
        let errors = json!([
            "emerg",
            "ALERT",
            "crit",
            "panic",
            "ERROR2",
            "SEVERITY_NUMBER_FATAL"
        ]);

        assert_severity("level", &errors, Severity::Error);
        assert_severity("level", &json!(["notice", "INFO2", ""]), Severity::Ordinary);
    }

    #[test]
    fn a_coloured_or_padded_level_is_read() {
        let errors = json!(["\x1b[31merror\x1b[39m", "ERROR   "]);

        assert_severity("level", &errors, Severity::Error);
    }

    #[test]
    fn the_numbers_in_a_dialect_replace_the_scales() {
        let mut dialect = Dialect::standard();
        dialect.events.errors.0 = vec!["8".to_owned()];
        let severity = |level: u8| event(dialect.clone(), "level", &json!(level)).severity;

        assert_eq!(severity(8), Severity::Error);
        assert_eq!(severity(0), Severity::Ordinary);
    }

    #[test]
    fn a_dialect_can_make_an_everyday_level_a_warning() {
        let mut dialect = Dialect::standard();
        dialect.events.warnings.0 = vec!["info".to_owned()];

        let event = event(dialect, "level", &json!("INFO"));

        assert_eq!(event.severity, Severity::Warning);
    }

    #[test]
    fn a_severe_number_is_shown_as_a_word() {
        let event = event(Dialect::standard(), "level", &json!(50));

        assert_eq!(event.details(&Dialect::standard()).severity, "error");
    }

    #[test]
    fn the_filter_finds_a_level_by_its_meaning() {
        assert!(is_found(&json!(50), "severity:error level:error level:50"));
        assert!(is_found(&json!("crit"), "severity:error"));
        assert!(is_found(&json!(40), "severity:warn severity:warning"));
        assert!(!is_found(&json!(30), "severity:error"));
    }
}
