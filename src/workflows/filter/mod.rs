//! The filter language, which is matched against a record's JSON text.
//!
//! A term is a word, `"a phrase"`, `/a regex/`, `field:value`, `field=value` or `field>number`. A
//! `-` before a term excludes what the term matches. A record must satisfy every term, or one of
//! several that are joined by `OR`. Case is ignored. Only values are searched: every event has the
//! key "message", so a key would not tell events apart.

mod comparison;
mod completion;
mod counts;
mod field;
mod field_check;
mod json_values;
mod parse;
mod pattern;
mod term;

use std::ops::Range;

use jiff::Timestamp;

use self::term::{Condition, FieldCondition, Term, ValueTest};
pub use self::{
    completion::{Completer, Completions},
    counts::{ValueCount, ValueCounts},
    field::{FieldName, Searched},
    field_check::FieldCheck,
};
use crate::{config::Dialect, model::case::Case};

/// The longest filter that is accepted, in bytes.
const LENGTH_LIMIT: usize = 1000;

/// A parsed filter. The default one has no terms, and matches every record.
#[derive(Clone, Debug, Default)]
pub struct FilterQuery {
    /// A record must satisfy at least one term of each group.
    groups: Vec<Vec<Term>>,
    /// The moment from which ages are measured. With `None`, it is the moment of each match.
    now: Option<Timestamp>,
}

impl FilterQuery {
    /// The error is a message for the operator.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > LENGTH_LIMIT {
            return Err(format!("a filter may be at most {LENGTH_LIMIT} bytes long"));
        }

        Ok(Self {
            groups: parse::parse_groups(text)?,
            now: None,
        })
    }

    /// The filter that matches every record which has this field.
    pub fn having(field: FieldName) -> Self {
        let term = Term {
            is_excluded: false,
            condition: Condition::Field(FieldCondition {
                field,
                test: ValueTest::Exists,
                as_text: None,
            }),
        };

        Self {
            groups: vec![vec![term]],
            now: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// Measures ages from this moment, so that matching reads no clock.
    pub fn set_now(&mut self, now: Timestamp) {
        self.now = Some(now);
    }

    fn terms(&self) -> impl Iterator<Item = &Term> {
        self.groups.iter().flatten()
    }

    /// A copy in which a column name, such as `severity`, also stands for whatever an agent with
    /// this dialect calls that field.
    pub fn for_events(&self, dialect: &Dialect) -> Self {
        let mut query = self.clone();

        for term in query.groups.iter_mut().flatten() {
            match &mut term.condition {
                Condition::Anywhere(_) => {}
                Condition::Field(condition) => condition.field.use_event_names(dialect),
                Condition::Age { time, .. } => time.set_aliases(dialect.events.time.iter()),
            }
        }

        query
    }

    /// Whether a record satisfies the filter.
    ///
    /// `labels` are the names and values of fields that the record has on the screen but not in its
    /// JSON, such as its agent. Only a term with that field name matches a label. Otherwise a word
    /// that happened to be an agent's name would match all of that agent's records.
    pub fn matches(&self, json: &str, labels: &[(&str, &str)]) -> bool {
        self.matches_record(Searched::new(json, labels))
    }

    /// Whether a case of the agent with this name satisfies the filter.
    pub fn matches_case(&self, case: &Case, agent: &str) -> bool {
        Searched::with_case(case, agent, |record| self.matches_record(record))
    }

    pub fn matches_record(&self, record: Searched) -> bool {
        let is_satisfied = |term: &Term| term.is_satisfied_by(record, self.now);

        self.groups
            .iter()
            .all(|group| group.iter().any(is_satisfied))
    }

    /// The byte ranges to highlight in a row's text, in order and not overlapping.
    pub fn highlights(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = self
            .terms()
            .filter(|term| !term.is_excluded)
            .filter_map(Term::pattern)
            .flat_map(|pattern| pattern.find_all(text))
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The message begins with an escaped letter. Unescaped, its first word is "Таймаут".
    const EVENT: &str = r#"{
        "severity": "error",
        "message": "\u0422аймаут \"IMAP\" at 09:15",
        "job_id": "job-12",
        "@version": "1",
        "timestamp": "2026-12-25T09:00:00Z",
        "command": "scp ann@host:/var/mail/ . retry=on-error",
        "app.example.com/name": "mailer",
        "output": "\u001b[1;31mquota\u001b[0m is used up by @ann:example.org",
        "data": {
            "mailbox": "archive",
            "tries": [1, 25],
            "duration_ms": "2500.5",
            "trace": 9007199254740993,
            "http.url": "https://x/y",
            "note": "发票金额"
        }
    }"#;

    fn matches(filter: &str) -> bool {
        let mut query = FilterQuery::parse(filter).unwrap();
        query.set_now("2026-12-26T12:00:00Z".parse().unwrap());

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
    fn an_equals_sign_asks_for_the_whole_value() {
        assert!(matches("job_id=JOB-12 job_id!=job"));
        assert!(!matches("job_id=job"));
        assert!(matches(r#"message="таймаут \"imap\" at 09:15""#));
    }

    #[test]
    fn an_exact_agent_is_the_connection_whatever_the_record_says() {
        let query = FilterQuery::parse("agent=invoices").unwrap();
        let record = r#"{"agent": "invoices", "title": "agent=invoices"}"#;

        assert!(query.matches(record, &[("agent", "invoices")]));
        assert!(!query.matches(record, &[("agent", "invoices-de")]));
    }

    #[test]
    fn a_pair_that_names_no_field_is_found_as_text() {
        assert!(matches("retry=on-error"));
        assert!(!matches("retry=on"));
    }

    #[test]
    fn numbers_are_compared_also_in_strings_and_lists() {
        assert!(matches("duration_ms>2000 duration_ms<=2500.5 tries>=25"));
        assert!(!matches("tries>25"));
        assert!(!matches("mailbox<1"));
    }

    #[test]
    fn long_whole_numbers_are_compared_exactly() {
        assert!(matches("trace>9007199254740992"));
    }

    #[test]
    fn an_age_is_measured_from_the_records_time() {
        assert!(matches("age>1d age<1d4h"));
        assert!(!matches("age<90m"));
    }

    #[test]
    fn or_joins_only_the_terms_beside_it() {
        assert!(matches("disk OR quota OR cpu agent=mail"));
        assert!(!matches("agent=other disk OR quota"));
    }

    #[test]
    fn a_last_name_finds_a_field_at_any_depth() {
        assert!(matches("mailbox:archive mailbox=archive"));
    }

    #[test]
    fn a_remote_path_is_found_as_text() {
        assert!(matches("ann@host:/var ann@host:/var/ ann@host:/var/mail"));
        assert!(!matches("ann@host:/etc"));
    }

    #[test]
    fn code_with_angle_brackets_is_a_word() {
        let query = FilterQuery::parse("Vec<u8> a->b").unwrap();

        assert!(query.matches(r#"{"message": "a->b is a Vec<u8>"}"#, &[]));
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
            ("a OR", "each side"),
            ("OR a", "each side"),
            ("amount>lots", "needs a number"),
            ("age>1y", "such as 30m"),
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
