//! The filter language, which is matched against a record's JSON text.
//!
//! A term is a word, `"a phrase"`, `/a regex/` or `field.path:value`. A `-` before a term excludes
//! what the term matches. A record must satisfy every term, and case is ignored. Only values are
//! searched: every event has the key "message", so a key would not tell events apart.

mod counts;
mod field;
mod json_values;
mod parse;
mod term;

use std::ops::Range;

use self::term::Term;
pub use self::{
    counts::ValueCounts,
    field::{FieldName, Searched},
};
use crate::{config::Dialect, json};

/// The longest filter that is accepted, in bytes.
const LENGTH_LIMIT: usize = 1000;

/// A parsed filter. The default one has no terms, and matches every record.
#[derive(Clone, Debug, Default)]
pub struct FilterQuery {
    terms: Vec<Term>,
}

impl FilterQuery {
    /// The error is a message for the operator.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > LENGTH_LIMIT {
            return Err(format!("a filter may be at most {LENGTH_LIMIT} bytes long"));
        }

        let terms = parse::parse_terms(text)?;

        Ok(Self { terms })
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// A copy in which a column name, such as `severity`, also stands for whatever an agent with
    /// this dialect calls that field.
    pub fn for_events(&self, dialect: &Dialect) -> Self {
        let mut query = self.clone();

        for term in &mut query.terms {
            let pointers = match term.field_path.join(".").as_str() {
                "severity" | "level" => &dialect.events.severity,
                "type" => &dialect.events.kind,
                "message" => &dialect.events.message,
                "case" | "case_id" => &dialect.events.case_id,
                "job" | "job_id" => &dialect.events.job_id,
                _ => continue,
            };
            term.alternative_paths = pointers.iter().map(field_path).collect();
        }

        query
    }

    /// Whether a record satisfies every term.
    ///
    /// `labels` are the names and values of fields that the record has on the screen but not in its
    /// JSON, such as its agent. Only a term with that field name matches a label. Otherwise a word
    /// that happened to be an agent's name would match all of that agent's records.
    pub fn matches(&self, json: &str, labels: &[(&str, &str)]) -> bool {
        self.terms
            .iter()
            .all(|term| term.is_satisfied_by(json, labels))
    }

    /// The byte ranges to highlight in a row's text, in order and not overlapping.
    pub fn highlights(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = self
            .terms
            .iter()
            .filter(|term| !term.is_excluded)
            .flat_map(|term| term.find_all(text))
            .filter(|range| !range.is_empty())
            .collect();
        ranges.sort_by_key(|range| range.start);

        // A range that touches the one before it is merged into that one.
        ranges.dedup_by(|next, previous| {
            let touches = next.start <= previous.end;
            if touches {
                previous.end = previous.end.max(next.end);
            }
            touches
        });

        ranges
    }
}

/// The names that lead to a pointer's field. As in a term, a key with dots counts as several names.
fn field_path(pointer: &str) -> Vec<String> {
    let keys = json::pointer_names(pointer);

    keys.iter()
        .flat_map(|key| key.split('.'))
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The message begins with an escaped letter. Unescaped, its first word is "Таймаут".
    const EVENT: &str = r#"{
        "severity": "error",
        "message": "\u0422аймаут \"IMAP\" at 09:15",
        "job_id": "job-12",
        "@version": "1",
        "app.example.com/name": "mailer",
        "output": "\u001b[1;31mquota\u001b[0m is used up by @ann:example.org",
        "data": {
            "mailbox": "archive",
            "tries": [1, 25],
            "http.url": "https://x/y",
            "note": "发票金额"
        }
    }"#;

    fn matches(filter: &str) -> bool {
        let query = FilterQuery::parse(filter).unwrap();

        query
            .for_events(&Dialect::standard())
            .matches(EVENT, &[("agent", "mail")])
    }

    #[test]
    fn words_and_phrases_match_in_any_case_and_through_escapes() {
        assert!(matches("ТАЙМАУТ imap"));
        assert!(matches(r#""таймаут \"imap\"""#));
    }

    #[test]
    fn every_word_must_match() {
        assert!(!matches("imap disk"));
    }

    #[test]
    fn the_words_of_a_phrase_must_be_in_order() {
        assert!(!matches(r#""imap таймаут""#));
    }

    #[test]
    fn a_key_does_not_match() {
        assert!(!matches("message"));
    }

    #[test]
    fn a_minus_excludes_what_its_term_matches() {
        assert!(matches("severity:ERROR -disk"));
        assert!(!matches("-imap"));
    }

    #[test]
    fn a_field_term_matches_that_field_and_everything_inside_it() {
        assert!(matches("data.mailbox:archive data:archive data.tries:25"));
        assert!(matches(r#"data.http.url:"https://x/y""#));
        assert!(!matches("severity:archive"));
    }

    #[test]
    fn a_field_term_matches_whole_words_in_scripts_that_have_spaces() {
        assert!(!matches("job_id:job-1"));
        assert!(matches("data.note:金额"));
    }

    #[test]
    fn an_equals_sign_names_a_field_too() {
        assert!(matches("job_id=job-12 -job_id=job-1"));
    }

    #[test]
    fn a_column_name_stands_for_the_agents_field() {
        assert!(matches("level:error job:job-12"));
    }

    #[test]
    fn a_label_is_matched_by_its_name() {
        assert!(matches("agent:mail"));
        assert!(!matches("-agent:mail"));
    }

    #[test]
    fn a_regex_matches_anywhere_or_in_a_field() {
        assert!(matches(r"/^job-\d+$/ message:/a. 09/"));
    }

    #[test]
    fn a_time_and_a_url_are_words_although_they_have_a_colon() {
        assert!(matches("09:15 https://x/y"));
    }

    #[test]
    fn a_bad_filter_is_explained() {
        let filters_and_explanations = [
            ("\"open", "closing"),
            ("/(/", "unclosed group"),
            ("/var/log", "quotes"),
            ("type:", "needs a value"),
            ("a -", "needs a word"),
        ];

        for (filter, explanation) in filters_and_explanations {
            let error = FilterQuery::parse(filter).unwrap_err();

            assert!(error.contains(explanation), "{filter}: {error}");
        }
    }

    #[test]
    fn highlights_are_merged_and_leave_out_exclusions() {
        let query = FilterQuery::parse("ab bc -d /e/").unwrap();

        assert_eq!(query.highlights("ABC d e"), [0..3, 6..7]);
    }

    #[test]
    fn colour_codes_do_not_hide_a_word_or_a_phrase() {
        assert!(matches(r#"output:quota "quota is used" /^quota/"#));
    }

    #[test]
    fn a_colour_code_is_not_matched() {
        assert!(!matches("31m"));
    }

    #[test]
    fn a_key_may_have_an_at_sign_or_a_slash() {
        let filters = [
            "@version:1",
            "@version=1",
            r#"@version:"1""#,
            r"@version:/^\d$/",
            "-@version:2",
            "app.example.com/name:mailer",
        ];

        for filter in filters {
            assert!(matches(filter), "{filter}");
        }
    }

    #[test]
    fn an_address_with_a_colon_is_still_found_as_a_word() {
        assert!(matches("@ann:example.org"));
    }

    #[test]
    fn a_column_name_stands_for_a_key_with_a_dot() {
        let mut dialect = Dialect::standard();
        dialect.events.severity = vec!["/log.level".to_owned()].try_into().unwrap();

        let query = FilterQuery::parse("severity:info").unwrap();

        assert!(
            query
                .for_events(&dialect)
                .matches(r#"{"log.level": "info"}"#, &[])
        );
    }
}
