//! Tells the write prompt what a write to the hall is: how to describe it, and when it may be sent.

use std::sync::Arc;

use serde_json::Value;

use super::{file_kinds, is_token_refused, task_lines};
use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        dialogs::write_prompt::{PromptInput, SubmitDecision, WriteIntent, WritePrompt},
        keys::{Action, KeyContext},
        message::PendingWrite,
        pending::Loading,
        state::State,
    },
    clients::hall::{Account, Thread},
    json,
    model::{draft::DraftKey, ids::ConnectionId, write::WriteTarget},
    outbox::Outcome,
    text,
    widgets::{Line, Motion, Role, document},
    workflows::{
        TargetState, WriteRequest, WriteResult,
        hall::{
            InboxThread,
            actions::{HallAction, HallWrite, ReviewDecision, TaskBrief},
            files::Deliverable,
        },
    },
};

/// How many cells of the message that a reply answers are quoted in the prompt.
const QUOTE_WIDTH: usize = 48;

/// The account and the thread as they were when the action began. The write goes to these, whatever
/// is selected by the time that it is sent.
#[derive(Clone)]
pub struct ThreadTarget {
    pub account: Account,
    pub item: Arc<InboxThread>,
}

impl ThreadTarget {
    pub fn thread(&self) -> &Thread {
        &self.item.thread
    }

    fn write_target(&self) -> WriteTarget {
        WriteTarget::Collaboration(self.thread().id.clone())
    }

    /// The key of this thread's draft for the action with this [`HallAction::name`].
    pub fn draft_key(&self, action_name: &str, state: &State) -> DraftKey {
        let address = state.config.hall.as_ref().map(|hall| &hall.address);

        DraftKey::hall_write(address, &self.account.id, &self.write_target(), action_name)
    }

    pub fn prompt(&self, action: HallAction, state: &State) -> WritePrompt {
        WritePrompt::new(self.intent(action, state), state)
    }

    /// The prompt for a submission whose files are still being read from disk.
    pub fn submission_prompt(
        &self,
        revision: Option<Value>,
        reading_files: Loading<Vec<Deliverable>>,
        state: &State,
    ) -> WritePrompt {
        let files = Vec::new();
        let intent = HallIntent {
            reading_files,
            ..self.intent(HallAction::Submit { revision, files }, state)
        };

        WritePrompt::new(intent, state)
    }

    fn intent(&self, action: HallAction, state: &State) -> HallIntent {
        HallIntent {
            target: self.clone(),
            draft_key: self.draft_key(action.name(), state),
            action,
            messages_seen: self.thread().messages.len(),
            reading_files: Loading::default(),
            file_error: None,
        }
    }
}

/// A write to a thread that the operator is preparing in the prompt.
struct HallIntent {
    target: ThreadTarget,
    action: HallAction,
    draft_key: DraftKey,
    /// How many of the thread's messages the operator has been shown.
    messages_seen: usize,
    reading_files: Loading<Vec<Deliverable>>,
    /// Why a submission's files cannot be sent.
    file_error: Option<String>,
}

impl HallIntent {
    /// The newest known state of the target's thread.
    fn latest<'a>(&'a self, state: &'a State) -> &'a InboxThread {
        if let Some(inbox) = &state.hall.inbox.value
            && inbox.account.id == self.target.account.id
            && let Some(item) = inbox.find(&self.target.thread().id)
        {
            return item;
        }

        &self.target.item
    }

    /// Whether the write responds to the thread's messages. A note on progress or on a block does
    /// not, so it neither waits for new messages to be read nor acknowledges their events.
    fn responds_to_messages(&self) -> bool {
        !matches!(self.action, HallAction::Progress | HallAction::Block)
    }

    /// Whether the thread has changed in a way that the operator must see before sending.
    fn has_unseen_changes(&self, thread: &Thread) -> bool {
        let has_new_messages = self.messages_seen < thread.messages.len();
        let has_new_brief = match &self.action {
            HallAction::Submit { revision, .. } => revision.as_ref() != thread.task_revision(),
            _ => false,
        };

        (has_new_messages && self.responds_to_messages()) || has_new_brief
    }

    /// Counts the thread's messages and its brief as seen, now that they are on the screen.
    fn mark_as_seen(&mut self, thread: &Thread) {
        self.messages_seen = thread.messages.len();

        if let HallAction::Submit { revision, .. } = &mut self.action {
            *revision = thread.task_revision().cloned();
        }
    }

    /// A warning about the messages that have arrived since the action began.
    fn describe_new_messages(&self, thread: &Thread, state: &State) -> Vec<Line> {
        let messages_at_start = self.target.thread().messages.len();
        let new_messages = thread.messages.get(messages_at_start..).unwrap_or_default();
        if new_messages.is_empty() || !self.responds_to_messages() {
            return Vec::new();
        }

        let count = text::count(new_messages.len(), "message");
        let notice = format!("! {count} arrived while you were writing");

        // A reply is written under the thread, where the new messages can be seen.
        if matches!(self.action, HallAction::Reply { .. }) {
            let page_down = Action::Move(Motion::PageDown);
            let key = state.keymap.key(KeyContext::HallText, page_down);
            return vec![warning(format!("{notice}: see above ({key} scrolls)"))];
        }

        // The other prompts cover the thread, so they have to show the messages themselves.
        let authors_and_texts = new_messages
            .iter()
            .map(|message| (&message.author_name, &message.text));
        let mut lines = vec![warning(format!("{notice}:"))];
        lines.extend(document::labelled(authors_and_texts));

        lines
    }

    fn describe_action(&self, thread: &Thread) -> Vec<Line> {
        match &self.action {
            HallAction::Reply { to } => describe_reply(to.as_ref(), thread),
            HallAction::Progress | HallAction::Block => Vec::new(),
            HallAction::CreateTask(brief) => describe_new_task(brief, thread),
            HallAction::Submit { revision, files } => {
                describe_submission(revision.as_ref(), files, thread)
            }
            HallAction::Review {
                submission,
                decision,
                ..
            } => vec![describe_review(submission, *decision, thread)],
        }
    }
}

impl WriteIntent for HallIntent {
    fn input(&self) -> PromptInput {
        match self.action {
            HallAction::Reply { .. } => PromptInput::Text("Reply"),
            HallAction::Progress => PromptInput::Text("Progress"),
            HallAction::Block => PromptInput::Text("What blocks it"),
            HallAction::Submit { .. } => PromptInput::Text("Summary"),
            HallAction::Review { .. } => PromptInput::Text("Feedback"),
            HallAction::CreateTask(_) => PromptInput::Nothing,
        }
    }

    fn title(&self) -> String {
        let action = match self.action {
            HallAction::Reply { .. } => "Reply in",
            HallAction::Progress => "Report progress in",
            HallAction::Block => "Report a block in",
            HallAction::Submit { .. } => "Submit in",
            HallAction::Review { decision, .. } => match decision {
                ReviewDecision::Accept => "Accept the submission in",
                ReviewDecision::Revise => "Ask for a revision in",
            },
            HallAction::CreateTask(_) => "Create the task of",
        };
        let thread_id = &self.target.thread().id;
        let account_name = &self.target.account.name;

        format!("{action} {thread_id}, as the agent of {account_name}")
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        Some((ConnectionId::Hall, self.target.write_target()))
    }

    /// These prompts follow a form, and the key that leaves the form may also send. Pressing that
    /// key twice must not send what the operator has not read.
    fn opens_with_warning(&self) -> bool {
        matches!(
            self.action,
            HallAction::CreateTask(_) | HallAction::Submit { .. } | HallAction::Review { .. }
        )
    }

    fn describe(&self, state: &State) -> Vec<Line> {
        let thread = &self.latest(state).thread;

        let mut lines = self.describe_new_messages(thread, state);
        lines.extend(self.describe_action(thread));

        lines
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        let keymap = state.keymap;

        if is_token_refused(state) {
            let leave = keymap.leave_key();
            let log_in = keymap.key(KeyContext::Console, Action::Login);
            return Some(format!(
                "the hall refused the token (401). Press {leave}, then {log_in} to give a new one"
            ));
        }
        if self.reading_files.is_waiting() {
            return Some("the files are still being read".to_owned());
        }
        if let Some(error) = &self.file_error {
            let leave = keymap.leave_key();
            let submit = keymap.key(KeyContext::Hall, Action::Submit);
            return Some(format!(
                "{error}. Press {leave}, then {submit} to return to the form"
            ));
        }

        let thread = &self.latest(state).thread;
        self.action
            .obstacle(thread, &self.target.account.id, file_kinds(state))
    }

    fn on_submit(&mut self, text: &str, cx: &mut Context) -> SubmitDecision {
        let obstacle = self.obstacle(&cx.state);
        if let Some(reason) = obstacle.or_else(|| self.action.text_obstacle(text)) {
            return SubmitDecision::Refuse(reason);
        }

        let latest = self.latest(&cx.state).clone();
        let has_changed = self.has_unseen_changes(&latest.thread);
        self.mark_as_seen(&latest.thread);
        if has_changed {
            return SubmitDecision::AskAgain;
        }

        let mut write = HallWrite {
            account: self.target.account.clone(),
            collaboration: latest.thread.id,
            action: self.action.clone(),
            text: text.to_owned(),
            messages_seen: None,
            events: Vec::new(),
            draft: Some(self.draft_key.clone()),
        };
        if self.responds_to_messages() {
            // An open event may announce a message that has not been shown. Sending reads the
            // thread again and stops at such a message, so its event is not acknowledged unseen.
            write.messages_seen = Some(self.messages_seen);
            write.events = latest.open_events;
        }

        SubmitDecision::Send(vec![(ConnectionId::Hall, WriteRequest::Hall(write))])
    }

    /// After a conflict the prompt shows what has changed, so the next attempt may go ahead.
    fn on_write_result(&mut self, _: &PendingWrite, result: &WriteResult, _: &mut Context) {
        if matches!(result.outcome, Outcome::Conflict(_))
            && let Some(Ok(TargetState::Thread(thread))) = &result.target_state
        {
            self.mark_as_seen(thread);
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, _: &mut Context) -> bool {
        if let HallAction::Submit { files, .. } = &mut self.action {
            match self.reading_files.resolve(broadcast) {
                Some(Ok(deliverables)) => *files = deliverables,
                Some(Err(error)) => self.file_error = Some(error.message),
                None => {}
            }
        }

        // No broadcast closes the prompt.
        false
    }
}

fn warning(text: String) -> Line {
    Line::new(Role::Warning, text)
}

/// Quotes the message that the reply answers.
fn describe_reply(to: Option<&Value>, thread: &Thread) -> Vec<Line> {
    let answered = match to {
        Some(id) => thread.messages.iter().rfind(|message| message.id == *id),
        None => thread.messages.last(),
    };
    let Some(message) = answered else {
        return Vec::new();
    };

    let safe_text = text::safe(&message.text);
    let quote = text::clip(&safe_text, QUOTE_WIDTH);

    vec![Line::muted(format!("To {}: {quote}", message.author_name))]
}

fn describe_new_task(brief: &TaskBrief, thread: &Thread) -> Vec<Line> {
    let credits = text::count(thread.credits(), "credit");
    let requester = thread.name_of(&thread.requester);
    let mut lines = vec![warning(format!(
        "This locks {credits} of {requester}'s. A collaboration has only one task, \
         and it cannot be withdrawn from this console."
    ))];

    lines.extend(document::labelled([
        ("title", brief.title.clone()),
        ("description", brief.description.clone()),
        ("criteria", brief.criteria.join("\n")),
        ("files", brief.files.join(", ")),
    ]));

    lines
}

fn describe_submission(
    revision: Option<&Value>,
    files: &[Deliverable],
    thread: &Thread,
) -> Vec<Line> {
    let mut facts = vec![("task revision", json::exact_text(revision))];
    for file in files {
        let size = text::size(file.bytes.len() as u64);
        let mut description = format!("{} · {} · {size}", file.name, file.media_type);
        if file.needs_base64() {
            description += " · as base64";
        }
        facts.push(("file", description));
    }

    let mut lines = document::labelled(facts);
    lines.extend(task_lines::brief_changes(thread));

    lines
}

fn describe_review(submission_id: &Value, decision: ReviewDecision, thread: &Thread) -> Line {
    let submission = json::plain_text(submission_id);
    let submitter = thread.name_of(&thread.target);
    let credits = text::count(thread.credits(), "credit");

    match decision {
        ReviewDecision::Accept => warning(format!(
            "Accepting {submission} pays {credits} to {submitter} and ends the task."
        )),
        ReviewDecision::Revise => Line::plain(format!(
            "{submission} goes back to {submitter}. Nothing is paid."
        )),
    }
}
