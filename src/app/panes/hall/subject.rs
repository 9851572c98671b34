//! The prompt's subject for any write to the hall.

use std::sync::Arc;

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::write_prompt::{PromptInput, SubmitDecision, WriteIntent, WritePrompt},
        keys::{Action, KeyContext},
        message::{PendingWrite, Reply, RequestId},
        state::State,
    },
    clients::hall::{Account, Thread},
    json,
    model::{draft::DraftKey, ids::ConnectionId, write::WriteTarget},
    outbox::Outcome,
    text,
    widgets::{Line, Role, document},
    workflows::{
        TargetState, WriteRequest, WriteResult,
        hall::{
            self, InboxThread,
            acts::{self, HallAction, HallWrite},
        },
    },
};

/// The account and the thread as they were when the action began.
#[derive(Clone)]
pub struct ThreadTarget {
    pub account: Account,
    pub kept: Arc<InboxThread>,
}

impl ThreadTarget {
    pub fn draft_key(&self, action: &str, state: &State) -> DraftKey {
        let address = state.config.hall.as_ref().map(|hall| &hall.address);

        DraftKey::hall_write(address, &self.account.id, &self.target(), action)
    }

    fn target(&self) -> WriteTarget {
        WriteTarget::Collaboration(self.kept.thread.id.clone())
    }

    pub fn prompt(&self, act: HallAction, state: &State) -> WritePrompt {
        self.prompt_while(act, None, state)
    }

    /// `reading` is the request for a submission's files.
    pub fn prompt_while(
        &self,
        act: HallAction,
        reading: Option<RequestId>,
        state: &State,
    ) -> WritePrompt {
        let draft_key = self.draft_key(act.name(), state);
        let messages_seen = self.kept.thread.messages.len();
        WritePrompt::new(
            Writing {
                aim: self.clone(),
                act,
                draft_key,
                messages_seen,
                files: Ok(reading),
            },
            state,
        )
    }
}

struct Writing {
    aim: ThreadTarget,
    act: HallAction,
    draft_key: DraftKey,
    messages_seen: usize,
    /// The request for the files while they are being read, or why they cannot be sent.
    files: Result<Option<RequestId>, String>,
}

impl Writing {
    fn latest<'a>(&'a self, state: &'a State) -> &'a InboxThread {
        let mut threads = state
            .hall
            .inbox
            .value
            .iter()
            .filter(|inbox| inbox.account.id == self.aim.account.id)
            .flat_map(|inbox| &inbox.threads);
        threads
            .find(|kept| kept.thread.id == self.aim.kept.thread.id)
            .unwrap_or(&self.aim.kept)
    }

    /// Takes what has changed as seen, now that it is on the screen. Returns whether anything had.
    fn catch_up(&mut self, thread: &Thread) -> bool {
        let has_messages = std::mem::replace(&mut self.messages_seen, thread.messages.len())
            < thread.messages.len();
        let has_new_brief = match &mut self.act {
            HallAction::Submit { revision, .. } => {
                std::mem::replace(
                    revision,
                    thread.task.as_ref().and_then(|task| task.revision.clone()),
                ) != *revision
            }
            _ => false,
        };
        (has_messages && self.is_answer()) || has_new_brief
    }

    /// A note on progress answers nothing, so it neither waits for new messages nor acknowledges them.
    fn is_answer(&self) -> bool {
        !matches!(self.act, HallAction::Progress | HallAction::Block)
    }

    /// A dialog covers the thread, so it has to show them itself.
    fn arrivals(&self, thread: &Thread) -> Vec<Line> {
        let arrived = thread
            .messages
            .get(self.aim.kept.thread.messages.len()..)
            .unwrap_or_default();
        if arrived.is_empty() || !self.is_answer() {
            return Vec::new();
        }
        let news = format!(
            "! {} arrived while you were writing",
            text::count(arrived.len(), "message")
        );
        if matches!(self.act, HallAction::Reply(_)) {
            return vec![Line::new(
                Role::Warning,
                format!("{news}: see above, and PgDn"),
            )];
        }
        let messages = document::labelled(
            arrived
                .iter()
                .map(|message| (message.author_name.as_str(), message.text.clone())),
        );
        [Line::new(Role::Warning, format!("{news}:"))]
            .into_iter()
            .chain(messages)
            .collect()
    }
}

impl WriteIntent for Writing {
    fn input(&self) -> PromptInput {
        match self.act {
            HallAction::Reply(_) => PromptInput::Text("Reply"),
            HallAction::Progress => PromptInput::Text("Progress"),
            HallAction::Block => PromptInput::Text("What blocks it"),
            HallAction::Submit { .. } => PromptInput::Text("Summary"),
            HallAction::Review { .. } => PromptInput::Text("Feedback"),
            HallAction::CreateTask { .. } => PromptInput::Nothing,
        }
    }

    fn title(&self) -> String {
        let what = match self.act {
            HallAction::Reply(_) => "Reply in",
            HallAction::Progress => "Report progress in",
            HallAction::Block => "Report a block in",
            HallAction::Submit { .. } => "Submit in",
            HallAction::Review { accept: true, .. } => "Accept the submission in",
            HallAction::Review { accept: false, .. } => "Ask for a revision in",
            HallAction::CreateTask { .. } => "Create the task of",
        };
        format!(
            "{what} {}, as the agent of {}",
            self.aim.kept.thread.id, self.aim.account.name
        )
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((ConnectionId::Hall, self.aim.target()))
    }

    // These follow a form that is left with the same key that sends them.
    fn has_news(&self) -> bool {
        matches!(
            self.act,
            HallAction::CreateTask { .. } | HallAction::Submit { .. } | HallAction::Review { .. }
        )
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let (thread, warning) = (&self.latest(state).thread, |text: String| {
            Line::new(Role::Warning, text)
        });
        let credits = text::count(thread.credits(), "credit");
        let own = match &self.act {
            HallAction::Reply(chosen) => {
                let answered = thread
                    .messages
                    .iter()
                    .rfind(|message| chosen.as_ref().is_none_or(|id| message.id == *id));
                Vec::from_iter(answered.map(|message| {
                    Line::muted(format!(
                        "To {}: {}",
                        message.author_name,
                        text::clip(&text::safe(&message.text), 48)
                    ))
                }))
            }
            HallAction::Progress | HallAction::Block => Vec::new(),
            HallAction::CreateTask {
                title,
                description,
                criteria,
                files,
            } => {
                let mut lines = vec![warning(format!(
                    "This locks {credits} of {}'s. A collaboration has one task, and it cannot be taken back here.",
                    thread.name_of(&thread.requester)
                ))];
                lines.extend(
                    files
                        .iter()
                        .filter(|name| !hall::files::can_deliver(name))
                        .map(|name| {
                            warning(format!(
                                "! {name} cannot be delivered from here unless it is text."
                            ))
                        }),
                );
                lines.extend(document::labelled([
                    ("title", title.clone()),
                    ("description", description.clone()),
                    ("criteria", criteria.join("\n")),
                    ("files", files.join(", ")),
                ]));
                lines
            }
            HallAction::Submit { revision, files } => {
                let mut lines = document::labelled(
                    [("task_revision", json::exact(revision.as_ref()))]
                        .into_iter()
                        .chain(files.iter().map(|file| {
                            (
                                "file",
                                format!(
                                    "{} · {} · {}",
                                    file.name,
                                    file.media_type,
                                    text::size(file.bytes.len() as u64)
                                ),
                            )
                        })),
                );
                lines.extend(super::view::brief_change(thread));
                lines
            }
            HallAction::Review {
                submission,
                accept: true,
                ..
            } => {
                vec![warning(format!(
                    "Accepting {} pays {credits} to {} and ends the task.",
                    json::plain(submission),
                    thread.name_of(&thread.target)
                ))]
            }
            HallAction::Review { submission, .. } => vec![Line::plain(format!(
                "{} goes back to {}. Nothing is paid.",
                json::plain(submission),
                thread.name_of(&thread.target)
            ))],
        };
        [self.arrivals(thread), own].concat()
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        let leave = state.keymap.leave();
        match &self.files {
            _ if super::is_refused(state) => {
                let key = state.keymap.key(KeyContext::Console, Action::Login);
                Some(format!(
                    "the hall refused the token (401), so its writes wait for a new one. {leave}, then {key}"
                ))
            }
            Ok(Some(_)) => Some("the files are still being read".to_owned()),
            Err(why) => Some(format!(
                "{why}. {leave}, then {}, brings the form back",
                state.keymap.key(KeyContext::Hall, Action::Submit)
            )),
            Ok(None) => self
                .act
                .obstacle(&self.latest(state).thread, &self.aim.account.id),
        }
    }

    fn on_submit(&mut self, typed: &str, cx: &mut Context) -> SubmitDecision {
        let imitation =
            acts::imitates_mention(typed).filter(|_| matches!(self.act, HallAction::Reply(_)));
        if let Some(why) = self.obstacle(&cx.state).or(imitation) {
            return SubmitDecision::Refuse(why);
        }
        let latest = self.latest(&cx.state).clone();
        if self.catch_up(&latest.thread) {
            return SubmitDecision::AskAgain;
        }
        let write = HallWrite {
            account: self.aim.account.clone(),
            collaboration: latest.thread.id,
            action: self.act.clone(),
            text: typed.to_owned(),
            messages_seen: self.is_answer().then_some(self.messages_seen),
            // Sending reads the thread again, and stops at any message that these announce and nobody has seen.
            events: if self.is_answer() {
                latest.open_events
            } else {
                Vec::new()
            },
            draft: Some(self.draft_key.clone()),
        };
        SubmitDecision::Send(vec![(ConnectionId::Hall, WriteRequest::Hall(write))])
    }

    fn on_write_result(&mut self, _: &PendingWrite, report: &WriteResult, _: &mut Context) {
        if let (Outcome::Conflict(_), Some(Ok(TargetState::Thread(thread)))) =
            (&report.outcome, &report.target_state)
        {
            self.catch_up(thread);
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) -> bool {
        match (broadcast, &mut self.act) {
            (Broadcast::OldReply(ticket, reply), HallAction::Submit { files, .. })
                if self.files == Ok(Some(*ticket)) =>
            {
                match reply {
                    Ok(Reply::Deliverables(read)) => {
                        (*files, self.files) = (read.clone(), Ok(None))
                    }
                    Ok(_) => {}
                    Err(error) => self.files = Err(error.message.clone()),
                }
            }
            _ => {}
        }
        false
    }
}
