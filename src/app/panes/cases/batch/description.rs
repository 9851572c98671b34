//! What the prompt shows about a batch: a row for each case, and a summary at the end.

use indexmap::IndexMap;

use super::{BatchIntent, Member, MemberStatus};
use crate::{
    app::{
        keys::{Action, KeyContext},
        state::State,
    },
    model::case::ActionKind,
    text,
    widgets::{Line, Motion, Role, document},
};

/// A longer version is a hash, whose start is enough to tell it from another.
const VERSION_WIDTH: usize = 10;
const SHORT_TITLE_WIDTH: usize = 36;
const WHOLE_TITLE_WIDTH: usize = 400;

impl BatchIntent {
    pub(super) fn description_lines(&self, state: &State) -> Vec<Line> {
        let mut lines = document::labelled([
            ("actor", state.config.actor.as_str()),
            ("version", "each as it was when you marked it"),
        ]);
        lines.extend(self.caution_lines());

        // The rows that need a second look come first, where a long list cannot hide them.
        let mut ordinary_rows = Vec::new();
        for (member, skip_reason) in self.members.iter().zip(self.skip_reasons(state)) {
            let remark = self.remark_on(member, skip_reason.as_deref());
            let needs_look = is_warning_or_error(&remark);
            let row = row_start(member, state).join(remark);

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
        let mut done = 0;
        let mut not_done = 0;
        let mut failed_runs = 0;
        for member in &self.members {
            match member.status {
                MemberStatus::Done(_) => done += 1,
                MemberStatus::RunFailed(_) => failed_runs += 1,
                _ => not_done += 1,
            }
        }

        let mut line = Line::new(Role::Good, format!("Finished: {done} done."));
        if failed_runs > 0 {
            let text = format!(" {failed_runs} sent, but the run failed.");
            line = line.and(Role::Error, text);
        }
        if not_done > 0 {
            let recall = state
                .keymap
                .key(KeyContext::Prompt, Action::Move(Motion::Up));
            let text = format!(
                " {not_done} not done, and still marked. {recall} recalls the reason in the next \
                 prompt."
            );
            line = line.and(Role::Warning, text);
        }

        line
    }

    /// Each warning that comes with the cases, once, with the number of cases that it concerns.
    fn caution_lines(&self) -> Vec<Line> {
        let mut case_counts = IndexMap::<&str, usize>::new();

        for member in &self.members {
            let case = &member.marked.case;
            let Some(action) = case.action(self.action.kind()) else {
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

        lines
    }

    /// The end of a member's row. `skip_reason` matters only until the batch has been sent.
    fn remark_on(&self, member: &Member, skip_reason: Option<&str>) -> Line {
        match &member.status {
            MemberStatus::Unconfirmed => match skip_reason {
                Some(why) => skipped(why),
                None if member.is_hidden_by_filter => {
                    Line::new(Role::Warning, "hidden by the filter  ").join(self.title_of(member))
                }
                None => self.title_of(member),
            },
            MemberStatus::Skipped(why) => skipped(why),
            MemberStatus::Waiting => Line::muted("waiting…"),
            MemberStatus::Done(_) => Line::new(Role::Good, "done"),
            MemberStatus::NotDone(why) => Line::new(Role::Error, why),
            MemberStatus::RunFailed(why) => Line::new(Role::Error, format!("sent, but {why}")),
        }
    }

    fn title_of(&self, member: &Member) -> Line {
        // The title of an approval holds the tool calls that the operator is deciding on.
        let width = match self.action.kind() {
            ActionKind::Approve | ActionKind::Reject => WHOLE_TITLE_WIDTH,
            _ => SHORT_TITLE_WIDTH,
        };

        Line::muted(text::clip(&member.marked.case.title, width))
    }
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
