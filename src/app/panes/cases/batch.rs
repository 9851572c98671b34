//! One action on all the marked cases, with one reason. Each is a write of its own, with its own result.

use std::collections::{HashMap, HashSet};

use super::queue::{Item, Queue, has_changed};
use crate::{
    app::{
        context::Context,
        dialogs::write_prompt::{SubmitDecision, WriteIntent},
        keys::{self, KeyContext},
        message::PendingWrite,
        state::State,
    },
    error::ErrorKind,
    json,
    model::{
        case::{Case, CaseWrite, ChosenAction},
        draft::DraftKey,
        ids::ConnectionId,
        write::WriteTarget,
    },
    outbox::Outcome,
    text,
    widgets::{Line, Role, document},
    workflows::{WriteRequest, WriteResult},
};

struct Member {
    /// As it was when it was marked.
    item: Item,
    is_hidden: bool,
    /// Set for all once Enter is pressed.
    result: Option<Line>,
}

pub struct Batch {
    action: ChosenAction,
    members: Vec<Member>,
    done: usize,
    draft_key: DraftKey,
}

impl Batch {
    pub fn new(action: ChosenAction, queue: &Queue) -> Self {
        let shown: HashSet<_> = queue
            .rows
            .iter()
            .map(|row| (row.agent, &row.case.id))
            .collect();
        let member = |item: &Item| Member {
            item: item.clone(),
            is_hidden: !shown.contains(&(item.agent, &item.case.id)),
            result: None,
        };
        // A reason that was typed for some cases must not come back for others.
        let digest = queue.marks.iter().fold(0, |sum, item| {
            sum ^ text::digest(&format!("{} {}", item.case.instance_id, item.case.id))
        });
        let draft_key = DraftKey::batch(&action.name(), digest);
        Self {
            members: queue.marks.iter().map(member).collect(),
            done: 0,
            draft_key,
            action,
        }
    }

    /// Each consequence that some of the cases point out, once, with the number of cases that it concerns.
    fn cautions(&self) -> Vec<Line> {
        let mut counts = indexmap::IndexMap::<&str, usize>::new();
        for Member { item, .. } in &self.members {
            let Some(action) = item.case.action(self.action.kind()) else {
                continue;
            };

            for caution in action
                .caution
                .into_iter()
                .chain(item.case.detail.warning.as_deref())
            {
                *counts.entry(caution).or_default() += 1;
            }
        }

        let line = |(caution, count)| {
            Line::new(
                Role::Warning,
                format!("! {caution} ({}).", text::count(count, "case")),
            )
        };
        counts.into_iter().map(line).collect()
    }

    /// For each member, why it would be left out.
    fn skips(&self, state: &State) -> Vec<Option<String>> {
        let queued = state.agents.with_ids().flat_map(|(index, agent)| {
            agent
                .queue
                .cases()
                .iter()
                .map(move |case| ((index, &case.id), &**case))
        });
        let queued: HashMap<_, &Case> = queued.collect();
        let skip = |Item { agent, case }: &Item| {
            let target = case.target();
            Some(match queued.get(&(*agent, &case.id)) {
                None => "it has left the queue".to_owned(),
                Some(present) if has_changed(case, present) => {
                    let changes: Vec<_> = json::fine_changes(&case.json(), &present.json())
                        .iter()
                        .map(ToString::to_string)
                        .collect();
                    format!(
                        "it changed after it was marked ({})",
                        text::clip(&changes.join("; "), 160)
                    )
                }
                _ if state.agents[*agent].connection.read_only => {
                    "its agent is read-only".to_owned()
                }
                _ if case.version.is_none() => "it has no readable version".to_owned(),
                _ if !case.allows(&self.action) => {
                    format!("the agent does not allow {}", self.action.kind().verb())
                }
                _ if state.outbox.is_sending(*agent, &target)
                    || state.unsettled_write(*agent, &target).is_some() =>
                {
                    "an earlier write to it has no outcome yet".to_owned()
                }
                _ => return None,
            })
        };
        self.members
            .iter()
            .map(|member| skip(&member.item))
            .collect()
    }
}

fn skipped(why: &str) -> Line {
    Line::new(Role::Warning, format!("skipped: {why}"))
}

impl WriteIntent for Batch {
    fn title(&self) -> String {
        let verb = self.action.kind().title();
        format!("{verb} {}", text::count(self.members.len(), "marked case"))
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        None
    }

    fn has_news(&self) -> bool {
        self.members.iter().any(|member| member.is_hidden)
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        let key = state.keymap.key(KeyContext::Cases, keys::Action::Mark);
        let back = state.keymap.key(KeyContext::List, keys::Action::Back);
        (!self.skips(state).contains(&None)).then(|| {
            format!(
                "every marked case is skipped. {key} marks a changed case again; {back} in the list clears the marks"
            )
        })
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let mut rows: Vec<(bool, Line)> = Vec::new();
        for (
            Member {
                item,
                is_hidden,
                result,
            },
            skip,
        ) in self.members.iter().zip(self.skips(state))
        {
            let name = format!(
                "{} · {} · version {}  ",
                state.agents[item.agent].name(),
                item.case.label,
                item.case.version_text()
            );
            let title = || Line::muted(text::clip(&item.case.title, 36));
            let agent_state = match (result, skip) {
                (Some(result), _) => result.clone(),
                (None, Some(why)) => skipped(&why),
                (None, None) if *is_hidden => {
                    Line::new(Role::Warning, "hidden by the filter  ").join(title())
                }
                (None, None) => title(),
            };
            let is_ordinary = agent_state
                .parts
                .iter()
                .all(|(role, _)| matches!(role, Role::Muted | Role::Good));
            rows.push((
                is_ordinary,
                Line::plain("  ")
                    .hang_here()
                    .and(Role::Text, name)
                    .join(agent_state),
            ));
        }
        // What needs a second look comes first, where a long list cannot hide it.
        rows.sort_by_key(|(is_ordinary, _)| *is_ordinary);
        let mut lines = document::labelled([
            ("actor", state.config.actor.as_str()),
            ("expected_version", "each as it was when you marked it"),
        ]);
        lines.extend(self.cautions());
        lines.extend(rows.into_iter().map(|(_, line)| line));
        lines
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        let skips = self.skips(&cx.state);
        if let Some(why) = self.obstacle(&cx.state) {
            return SubmitDecision::Refuse(why);
        }
        let mut orders = Vec::new();
        for (member, skip) in self.members.iter_mut().zip(skips) {
            let Item { agent, case } = &member.item;
            member.result = Some(skip.as_deref().map_or(Line::muted("waiting…"), skipped));
            if skip.is_none()
                && let Some(write) =
                    CaseWrite::against(case, self.action.clone(), &cx.state.config.actor, reason)
            {
                orders.push(((*agent).into(), WriteRequest::Case(write)));
            }
        }
        SubmitDecision::Send(orders)
    }

    fn on_write_result(&mut self, flight: &PendingWrite, report: &WriteResult, _: &mut Context) {
        self.done += usize::from(matches!(report.outcome, Outcome::Done(_)));
        let result = match (&report.outcome, report.outcome.result()) {
            (_, Ok(_)) => Line::new(Role::Good, "done"),
            (Outcome::Conflict(error), _) if matches!(error.kind, ErrorKind::Claimed(_)) => {
                Line::new(Role::Error, format!("{}; not written", error.message))
            }
            (Outcome::Conflict(_), _) => Line::new(
                Role::Error,
                "version conflict: someone changed it first; not written",
            ),
            (_, Err(error)) => Line::new(Role::Error, error.message),
        };
        let is_target = |member: &&mut Member| {
            flight.connection == member.item.agent.into()
                && member.item.case.target() == flight.target
        };
        self.members
            .iter_mut()
            .filter(is_target)
            .for_each(|member| member.result = Some(result.clone()));
    }

    fn totals(&self) -> Line {
        let line = Line::new(Role::Good, format!("Finished: {} done.", self.done));
        match self.members.len() - self.done {
            0 => line,
            left => line.and(
                Role::Warning,
                format!(" {left} not done, and still marked. Up recalls the reason."),
            ),
        }
    }
}
