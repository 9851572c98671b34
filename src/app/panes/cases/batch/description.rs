//! What the prompt shows about a batch: the counts, the decision, a row for each case, and at the
//! end a summary.

use std::{cmp::Reverse, collections::HashSet};

use indexmap::IndexMap;

use super::{BatchIntent, Member, MemberStatus};
use crate::{
    app::{
        dialogs::write_prompt::room_in_batch_row,
        keys::{Action, KeyContext},
        panes::cases::action_lines,
        state::State,
    },
    model::case::{ActionKind, ChosenAction},
    text,
    widgets::{Line, Motion, Role, document},
    workflows::decision,
};

/// A longer version is a hash, whose start is enough to tell it from another.
const VERSION_WIDTH: usize = 10;
const WHOLE_TITLE_WIDTH: usize = 400;
const MOST_GROUPS_COUNTED: usize = 12;

/// How many members of a finished batch have ended in each way.
#[derive(Default)]
struct Totals {
    done: usize,
    /// These are also counted as done.
    still_open: usize,
    failed_runs: usize,
    unknown: usize,
    unticked: usize,
    not_done: usize,
}

impl BatchIntent {
    pub(super) fn description_lines(&self, state: &State) -> Vec<Line> {
        let skip_reasons: Vec<_> = self.skip_reasons(state).collect();

        let mut lines = document::labelled(self.facts(&skip_reasons, state));
        lines.extend(self.caution_lines());
        lines.extend(self.input_lines());

        // The rows that need a second look come first, where a long list cannot hide them.
        let mut ordinary_rows = Vec::new();
        for (member, skip_reason) in self.members.iter().zip(skip_reasons) {
            let start = row_start(member, state);
            let room = room_in_batch_row(&start, state);

            let remark = self.remark_on(member, skip_reason.as_deref(), room);
            let needs_look = is_warning_or_error(&remark);
            let row = start.join(remark);

            if needs_look {
                lines.push(row);
            } else {
                ordinary_rows.push(row);
            }
        }
        lines.extend(ordinary_rows);

        lines
    }

    pub(super) fn summary_line(&self, state: &State) -> Line {
        let Totals {
            done,
            still_open,
            failed_runs,
            unknown,
            unticked,
            not_done,
        } = self.totals();

        let marked = self.and_still_marked();
        let mut line = Line::new(Role::Good, format!("Finished: {done} done."));
        if still_open > 0 {
            let text = format!(" {still_open} still open{marked}.");
            line = line.and(Role::Warning, text);
        }
        if unknown > 0 {
            let outbox = state.keymap.outbox_key();
            let text = format!(" {unknown} with an unknown outcome: {outbox} opens the outbox.");
            line = line.and(Role::Error, text);
        }
        if failed_runs > 0 {
            let text = format!(" {failed_runs} sent, but the run failed.");
            line = line.and(Role::Error, text);
        }
        if unticked > 0 {
            line = line.and(Role::Text, format!(" {unticked} left out, as you chose."));
        }
        if not_done > 0 {
            let recall = state
                .keymap
                .key(KeyContext::Prompt, Action::Move(Motion::Up));
            let text = format!(
                " {not_done} not done{marked}. {recall} recalls the reason in the next \
                 prompt."
            );
            line = line.and(Role::Warning, text);
        }

        line
    }

    fn totals(&self) -> Totals {
        let mut totals = Totals::default();

        for member in &self.members {
            match member.status {
                MemberStatus::Done(_) | MemberStatus::Resumed => totals.done += 1,
                MemberStatus::StillOpen | MemberStatus::NotResumed(_) => {
                    totals.done += 1;
                    totals.still_open += 1;
                }
                MemberStatus::RunFailed(_) => totals.failed_runs += 1,
                MemberStatus::Unknown(_) => totals.unknown += 1,
                _ if member.is_unticked => totals.unticked += 1,
                _ => totals.not_done += 1,
            }
        }

        totals
    }

    /// Whether the batch would write something that the operator has had no chance to see.
    pub(super) fn has_warning(&self) -> bool {
        let is_surprising =
            |member: &Member| member.is_hidden_by_filter || self.other_label(member).is_some();

        self.members.iter().any(is_surprising) || self.question_count() > 1
    }

    /// How many cases are written to, by agent and by cause, and then what is written by whom.
    fn facts(&self, skip_reasons: &[Option<String>], state: &State) -> Vec<(&str, String)> {
        let mut sent = Vec::new();
        for (member, skip_reason) in self.members.iter().zip(skip_reasons) {
            if skip_reason.is_none() {
                sent.push(&member.marked);
            }
        }

        let agents = sent.iter().map(|row| state.agents[row.agent].name());
        let causes = sent.iter().map(|row| match row.case.reason_code.as_str() {
            "" => "none given",
            cause => cause,
        });
        let mut facts = vec![("agents", counted(agents)), ("causes", counted(causes))];

        let skipped_count = self.members.len() - sent.len();
        if skipped_count > 0 {
            facts.push((
                "skipped",
                format!("{skipped_count} of {}", self.members.len()),
            ));
        }
        facts.extend(action_lines::candidate_fact(
            &self.decision.action,
            &self.decision.origin,
        ));
        facts.push(("actor", state.config.actor.clone()));

        facts
    }

    /// The answer or the changes that every case gets.
    fn input_lines(&self) -> Vec<Line> {
        let decision = &self.decision;

        if let Some(masked) = &decision.masked_answer {
            return action_lines::of_form_answer(masked);
        }

        // Each row shows what a card changes in that case.
        if self.is_from_card && decision.action.kind() == ActionKind::Correct {
            return Vec::new();
        }

        let changes = decision.changes();
        if !changes.is_empty() {
            let heading = format!("Your changes, as made on {}:", decision.origin.label);
            let mut lines = vec![Line::new(Role::Title, heading)];
            lines.extend(document::changes(&changes));
            return lines;
        }

        match decision.action {
            ChosenAction::Answer(_) | ChosenAction::Decide(_) => {
                action_lines::of(&decision.action, &decision.origin)
            }
            _ => Vec::new(),
        }
    }

    /// How many differently worded questions get the answer.
    fn question_count(&self) -> usize {
        let answered = self
            .members
            .iter()
            .filter(|member| matches!(member.action, Ok(ChosenAction::Answer(_))));
        let questions: HashSet<&String> =
            answered.map(|member| &member.marked.case.title).collect();

        questions.len()
    }

    /// The member's label for the selected candidate, if it is not the one that was picked.
    fn other_label<'a>(&self, member: &'a Member) -> Option<&'a str> {
        let picked = self.decision.candidate()?;
        let own = self.decision.candidate_in(&member.marked.case)?;

        (member.action.is_ok() && own.label != picked.label).then_some(own.label.as_str())
    }

    /// Each warning that comes with the cases, once, with the number of cases that it concerns.
    fn caution_lines(&self) -> Vec<Line> {
        let mut case_counts = IndexMap::<&str, usize>::new();

        for member in &self.members {
            let case = &member.marked.case;
            let Some(action) = case.action(self.decision.action.kind()) else {
                continue;
            };

            if let Some(caution) = action.caution {
                *case_counts.entry(caution).or_default() += 1;
            }
            if let Some(warning) = &case.detail.warning {
                *case_counts.entry(warning).or_default() += 1;
            }
        }

        let mut lines = Vec::new();
        for (caution, count) in case_counts {
            let cases = text::count(count, "case");
            lines.push(Line::new(Role::Warning, format!("! {caution} ({cases}).")));
        }

        let question_count = self.question_count();
        if question_count > 1 {
            let warning =
                format!("! This one answer goes to {question_count} different questions.");
            lines.push(Line::new(Role::Warning, warning));
        }

        lines
    }

    /// The end of a member's row. `skip_reason` matters only until the batch has been sent.
    fn remark_on(&self, member: &Member, skip_reason: Option<&str>, room: usize) -> Line {
        match &member.status {
            MemberStatus::Unconfirmed => match skip_reason {
                Some(why) => skipped(why),
                None => self.preview_of(member, room),
            },
            MemberStatus::Skipped(why) => skipped(why),
            MemberStatus::Waiting => Line::muted("waiting…"),
            MemberStatus::Done(_) => Line::new(Role::Good, "done"),
            MemberStatus::StillOpen => Line::new(Role::Good, "done, and still open"),
            MemberStatus::Resuming => Line::muted("done, resuming…"),
            MemberStatus::Resumed => Line::new(Role::Good, "done, and resumed"),
            MemberStatus::NotResumed(why) => {
                Line::new(Role::Warning, format!("done, but not resumed: {why}"))
            }
            MemberStatus::NotDone(why) | MemberStatus::Unknown(why) => Line::new(Role::Error, why),
            MemberStatus::RunFailed(why) => Line::new(Role::Error, format!("sent, but {why}")),
        }
    }

    /// What the operator should know about a case that is about to be written to.
    fn preview_of(&self, member: &Member, room: usize) -> Line {
        let mut line = Line::default();

        if member.is_hidden_by_filter {
            line = line.and(Role::Warning, "hidden by the filter  ");
        }
        if let Some(label) = self.other_label(member) {
            line = line.and(
                Role::Warning,
                format!("here the candidate is \"{label}\"  "),
            );
        }
        if let Ok(action) = &member.action {
            for change in decision::changes_made_by(action, &member.marked.case) {
                let change = change.to_string();
                line = line.and(
                    Role::Text,
                    format!("{}  ", text::clip(&change, WHOLE_TITLE_WIDTH)),
                );
            }
        }

        line.join(self.title_of(member, room))
    }

    fn title_of(&self, member: &Member, room: usize) -> Line {
        // These titles hold the question or the tool calls that the operator is deciding on.
        let width = match self.decision.action {
            ChosenAction::Approve
            | ChosenAction::Reject { .. }
            | ChosenAction::Decide(_)
            | ChosenAction::Answer(_) => WHOLE_TITLE_WIDTH,
            _ => room,
        };

        Line::muted(text::clip(&member.marked.case.title, width))
    }
}

/// Each name with how often it occurs, the most frequent first: "mail 12 · billing 3".
fn counted<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut counts = IndexMap::<&str, usize>::new();
    for name in names {
        *counts.entry(name).or_default() += 1;
    }
    if counts.is_empty() {
        return "none".to_owned();
    }

    let mut counts: Vec<(&str, usize)> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));

    let listed = counts.iter().take(MOST_GROUPS_COUNTED);
    let mut parts: Vec<String> = listed
        .map(|(name, count)| format!("{name} {count}"))
        .collect();
    if counts.len() > MOST_GROUPS_COUNTED {
        parts.push(format!("and {} others", counts.len() - MOST_GROUPS_COUNTED));
    }

    parts.join(" · ")
}

/// The agent, label and version with which a member's row starts.
fn row_start(member: &Member, state: &State) -> Line {
    let case = &member.marked.case;
    let agent_name = state.agents[member.marked.agent].name();
    let version = case.version_text();
    let version = text::clip(&version, VERSION_WIDTH);

    let name = format!("{agent_name} · {} · version {version}  ", case.label);
    Line::plain("  ")
        .with_hanging_indent()
        .and(Role::Text, name)
}

fn skipped(why: &str) -> Line {
    Line::new(Role::Warning, format!("skipped: {why}"))
}

fn is_warning_or_error(line: &Line) -> bool {
    line.parts
        .iter()
        .any(|(role, _)| matches!(role, Role::Warning | Role::Error))
}
