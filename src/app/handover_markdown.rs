//! Writes a handover as Markdown, for the `report` command and for the console's viewer.
//!
//! Every text from outside passes through [`plain`], and none of it starts a line. It can therefore
//! make no heading, link, image or tag.

use indexmap::IndexMap;
use jiff::{Timestamp, tz::TimeZone};

use super::write_description::WriteDescription;
use crate::{
    model::write::WriteTarget,
    outbox::EntryState,
    text, time,
    workflows::handover::{AnnotatedCase, Cause, Handover, Trouble, WriteGroup},
};

/// How many of a batch's cases are named for each agent.
const MOST_NAMED_CASES: usize = 5;
const MOST_CAUSES: usize = 30;
/// A title, an error or a setting's values are cut to this width.
const MOST_QUOTED_WIDTH: usize = 300;
const NOT_READ: &str = "These could not be read.";

/// The handover as a Markdown document, with its times in `zone`.
pub fn render(handover: &Handover, zone: &TimeZone) -> String {
    let mut document = Document {
        handover,
        zone,
        lines: Vec::new(),
    };

    document.add_heading();
    document.add_gaps();
    document.add_trouble();
    document.add_unknown_writes();
    document.add_open_cases();
    document.add_notes();
    document.add_writes();

    document.lines.join("\n") + "\n"
}

/// A handover that is being written.
struct Document<'a> {
    handover: &'a Handover,
    zone: &'a TimeZone,
    lines: Vec<String>,
}

impl Document<'_> {
    fn add_heading(&mut self) {
        let handover = self.handover;
        let full_time = |time| self.format_time(time, "%Y-%m-%d %H:%M %Z");
        let summary = format!(
            "From {}, for {} to {}. It covers {}.",
            plain(&handover.actor),
            full_time(handover.since),
            full_time(handover.until),
            text::count(handover.agents.len(), "agent"),
        );

        self.lines = vec!["# Handover".to_owned(), String::new(), summary];
    }

    /// `when_empty` stands in for the items if there are none.
    fn add_section(&mut self, title: &str, items: Vec<String>, when_empty: &str) {
        self.lines
            .extend([String::new(), format!("## {title}"), String::new()]);

        if items.is_empty() {
            self.lines.push(when_empty.to_owned());
        }
        self.lines.extend(items);
    }

    fn add_gaps(&mut self) {
        let gaps = &self.handover.gaps;
        if gaps.is_empty() {
            return;
        }

        let items = gaps.iter().map(|gap| format!("- {}", quoted(gap)));
        self.add_section("Missing from this report", items.collect(), "");
    }

    fn add_trouble(&mut self) {
        let items = self.handover.trouble.iter().map(trouble_item).collect();

        self.add_section("Agents in trouble", items, "None.");
    }

    fn add_unknown_writes(&mut self) {
        let title = "Writes with an unknown outcome";
        let Some(groups) = &self.handover.unknown_writes else {
            self.add_section(title, Vec::new(), NOT_READ);
            return;
        };

        let mut items: Vec<String> = groups
            .iter()
            .flat_map(|group| self.write_item(group))
            .collect();
        if !items.is_empty() {
            let advice = "Each may have been applied. Check its target before you act on it again.";
            items.extend([String::new(), advice.to_owned()]);
        }

        self.add_section(title, items, "None.");
    }

    fn add_open_cases(&mut self) {
        let causes = &self.handover.open_by_cause;
        let total: usize = causes.iter().map(|cause| cause.count).sum();

        let shown = causes.iter().take(MOST_CAUSES);
        let mut items: Vec<String> = shown.flat_map(|cause| self.cause_item(cause)).collect();

        let rest = causes.get(MOST_CAUSES..).unwrap_or_default();
        if !rest.is_empty() {
            let case_count: usize = rest.iter().map(|cause| cause.count).sum();
            let cases = text::count(case_count, "case");
            let other_causes = text::count(rest.len(), "other cause");

            items.push(format!("- {cases} of {other_causes}"));
        }

        if self.handover.is_queue_complete {
            self.add_section(&format!("Open cases: {total}"), items, "None.");
        } else {
            let title = format!("Open cases: at least {total}");
            self.add_section(&title, items, "None in the queues that could be read.");
        }
    }

    fn cause_item(&self, cause: &Cause) -> [String; 2] {
        let name = match cause.cause.trim() {
            "" => "No cause given".to_owned(),
            name => quoted(name),
        };
        let by_agent: Vec<String> = cause
            .agents
            .iter()
            .map(|share| format!("{} on {}", share.count, plain(&share.agent)))
            .collect();

        let oldest = &cause.oldest;
        let age = match oldest.created_at {
            Some(created) => format!(" ({})", time::age(created, self.handover.until)),
            None => String::new(),
        };

        [
            format!(
                "- {} · {name}: {}",
                text::count(cause.count, "case"),
                by_agent.join(", ")
            ),
            format!(
                "  - Oldest{age}: {} on {}, {}",
                quoted(&oldest.case),
                plain(&oldest.agent),
                quoted(&oldest.title)
            ),
        ]
    }

    fn add_notes(&mut self) {
        let title = "My notes and snoozes";
        let Some(cases) = &self.handover.notes else {
            self.add_section(title, Vec::new(), NOT_READ);
            return;
        };

        let items = cases.iter().flat_map(|case| self.note_item(case)).collect();
        self.add_section(title, items, "None.");
    }

    fn note_item(&self, case: &AnnotatedCase) -> Vec<String> {
        let about = match (case.is_open, &case.title) {
            (Some(true), Some(title)) => quoted(title),
            (Some(false), _) => "no longer open".to_owned(),
            _ => "which may have been closed".to_owned(),
        };
        let name = format!("{} on {}", quoted(&case.case), plain(&case.agent));

        let mut lines = vec![format!("- Case {name}, {about}")];
        if let Some(note) = &case.note {
            lines.push(format!("  - Note: {}", plain(note)));
        }
        if let Some(until) = case.snoozed_until {
            lines.push(format!("  - Snoozed until {}", self.short_time(until)));
        }
        lines
    }

    fn add_writes(&mut self) {
        let title = "What I did";
        let Some(groups) = &self.handover.writes else {
            self.add_section(title, Vec::new(), "The outbox could not be read.");
            return;
        };

        let items = groups.iter().flat_map(|group| self.write_item(group));
        self.add_section(title, items.collect(), "Nothing was written in this time.");
    }

    fn write_item(&self, group: &WriteGroup) -> Vec<String> {
        let mut headline = format!(
            "- {} {}",
            self.short_time(group.first_at),
            what_was_done(group)
        );
        if group.actor != self.handover.actor {
            headline += &format!(", as {}", plain(&group.actor));
        }
        if !group.reason.trim().is_empty() {
            headline += &format!(": {}", plain(&group.reason));
        }

        let mut lines = vec![headline];
        lines.extend(
            write_details(group)
                .iter()
                .map(|detail| format!("  - {detail}")),
        );
        lines
    }

    /// The time of day, with its date unless that is the handover's.
    fn short_time(&self, time: Timestamp) -> String {
        let date_of = |time| self.zone.to_datetime(time).date();

        if date_of(time) == date_of(self.handover.until) {
            self.format_time(time, "%H:%M")
        } else {
            self.format_time(time, "%Y-%m-%d %H:%M")
        }
    }

    fn format_time(&self, time: Timestamp, format: &str) -> String {
        time.to_zoned_datetime(self.zone.clone())
            .strftime(format)
            .to_string()
    }
}

fn trouble_item(trouble: &Trouble) -> String {
    let state = trouble.state.replace('_', " ");
    let item = format!("- **{}** ({state})", plain(&trouble.agent));

    match &trouble.error {
        Some(error) => format!("{item}: {}", quoted(error)),
        None => item,
    }
}

/// The targets of a group's writes, for each connection.
fn targets_by_connection(group: &WriteGroup) -> IndexMap<&str, Vec<WriteTarget>> {
    let mut targets: IndexMap<&str, Vec<WriteTarget>> = IndexMap::new();

    for write in &group.writes {
        let target = WriteTarget::from_stored(&write.target);
        targets.entry(&write.connection).or_default().push(target);
    }

    // The writes of a batch leave in no fixed order.
    targets.sort_keys();
    targets
}

fn is_batch_of_cases(group: &WriteGroup) -> bool {
    group.writes.len() > 1 && matches!(group.target(), WriteTarget::Case(_))
}

/// For example "Resolved 52 cases on mail, billing".
fn what_was_done(group: &WriteGroup) -> String {
    let count = group.writes.len();
    let connections: Vec<&str> = targets_by_connection(group).into_keys().collect();

    let target = if is_batch_of_cases(group) {
        WriteTarget::Case(text::count(count, "case"))
    } else {
        group.target()
    };
    let description = WriteDescription::of_action(&group.action, &target);

    let mut sentence = if group.state == EntryState::Done.name() {
        description.done()
    } else {
        format!("Tried to {}", description.to_do())
    };
    sentence += &format!(" on {}", connections.join(", "));
    if count > connections.len() && !is_batch_of_cases(group) {
        sentence += &format!(", in {count} writes");
    }

    plain(&sentence)
}

/// The lines under a group: how it ended, which cases it was, and what it changed.
fn write_details(group: &WriteGroup) -> Vec<String> {
    let mut details = Vec::new();

    if group.state != EntryState::Done.name() {
        details.push(outcome(group));
    }

    if is_batch_of_cases(group) {
        for (connection, targets) in targets_by_connection(group) {
            details.push(format!(
                "On {}: {}",
                plain(connection),
                name_cases(&targets)
            ));
        }
    }

    match &group.changes {
        Some(changes) => {
            for change in changes {
                details.push(format!("Field {}", quoted(&change.to_string())));
            }
        }
        None if group.target() == WriteTarget::Settings => {
            details.push("The old and new values are not stored".to_owned());
        }
        None => {}
    }

    details
}

fn outcome(group: &WriteGroup) -> String {
    let outcome = match &group.writes[..] {
        [write] => format!("Write {}: {}", write.id, group.state),
        _ => format!("All of them: {}", group.state),
    };

    if group.last_answer.is_empty() {
        outcome
    } else {
        format!("{outcome}. Last answer: {}", quoted(&group.last_answer))
    }
}

fn name_cases(targets: &[WriteTarget]) -> String {
    let id_of = |target: &WriteTarget| match target {
        WriteTarget::Case(id) => quoted(id),
        other => quoted(&other.to_string()),
    };
    let ids: Vec<String> = targets.iter().take(MOST_NAMED_CASES).map(id_of).collect();

    match targets.len() - ids.len() {
        0 => ids.join(", "),
        rest => format!("{} and {rest} more", ids.join(", ")),
    }
}

/// Like [`plain`], for text that may be of any length.
fn quoted(text: &str) -> String {
    plain(&text::clip(&on_one_line(text), MOST_QUOTED_WIDTH))
}

fn on_one_line(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();

    words.join(" ")
}

/// The text on one line, with every character escaped that Markdown could take for markup there.
fn plain(text: &str) -> String {
    let characters: Vec<char> = text::safe(&on_one_line(text)).chars().collect();
    let is_word_at = |index: Option<usize>| {
        let character = index.and_then(|index| characters.get(index));
        character.is_some_and(|character| character.is_alphanumeric())
    };

    let mut escaped = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let is_markup = match character {
            // Inside a word, as in MISSING_FIELD, an underscore means nothing.
            '_' => !(is_word_at(index.checked_sub(1)) && is_word_at(Some(index + 1))),
            other => r"\`*[]<>|~&".contains(other),
        };

        if is_markup {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser};

    use super::*;

    #[test]
    fn markup_in_outside_text_is_read_back_as_that_text() {
        let title = r"![x](http://e/x) <b>&amp; *a* _b_ `c` ~~d~~ \ | # e_f";

        let markdown = plain(title);

        let mut read_back = String::new();
        for event in Parser::new_ext(&markdown, Options::ENABLE_STRIKETHROUGH) {
            if let Event::Text(text) = event {
                read_back += &text;
            }
        }
        assert_eq!(read_back, title);
    }

    #[test]
    fn outside_text_cannot_start_a_line() {
        assert_eq!(plain("a\r\n\n# b\u{2028}- c"), "a # b - c");
    }

    #[test]
    fn what_could_not_be_read_is_not_shown_as_empty() {
        let markdown = render(&Handover::default(), &TimeZone::UTC);

        assert!(markdown.contains("## Open cases: at least 0"));
        assert!(markdown.contains("unknown outcome\n\nThese could not be read."));
    }
}
