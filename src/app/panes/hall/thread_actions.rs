//! The actions on the selected thread: whether each is possible now, and how it starts.

use serde_json::Value;

use super::{
    Composer, HallPane, done::why_not_done, file_picker, forms, intent::ThreadTarget, review,
    why_read_only,
};
use crate::{
    app::{
        context::Context,
        keys::Action,
        state::{
            State,
            drafts::{ANSWER, TEXT},
        },
    },
    clients::hall::Permission,
    error::{Error, Result},
    workflows::hall::actions::HallAction,
};

/// The actions that apply to the selected thread. If one is not possible, the operator is told why.
pub const THREAD_ACTIONS: &[Action] = &[
    Action::Reply,
    Action::NewTask,
    Action::ReportProgress,
    Action::ReportBlock,
    Action::Submit,
    Action::Review,
    Action::Files,
    Action::CompareSubmissions,
    Action::MarkDone,
];

impl HallPane {
    /// The thread that the action would apply to. Fails with the reason if it cannot start now.
    pub(super) fn target_for(&self, action: Action, state: &State) -> Result<ThreadTarget> {
        let (Some(inbox), Some(item)) = (&state.hall.inbox.value, self.selected()) else {
            return Err(Error::failed("No thread is selected"));
        };
        let target = ThreadTarget {
            account: inbox.account.clone(),
            item: item.clone(),
        };

        match why_refused(action, &target, state) {
            Some(reason) => Err(Error::failed(reason)),
            None => Ok(target),
        }
    }

    pub(super) fn on_thread_action(&mut self, action: Action, cx: &mut Context) {
        let target = match self.target_for(action, &cx.state) {
            Ok(target) => target,
            Err(error) => {
                cx.error(&error);
                return;
            }
        };

        match action {
            Action::Reply => self.start_reply(&target, cx),
            Action::ReportProgress => self.open_composer(HallAction::Progress, &target, &cx.state),
            Action::ReportBlock => self.open_composer(HallAction::Block, &target, &cx.state),
            Action::NewTask => forms::open_new_task(target, cx),
            Action::Submit => forms::open_submission(target, cx),
            Action::Review => review::open_checklist(target, cx),
            Action::Files => self.file_picker.open(target.thread(), cx),
            Action::CompareSubmissions if let Some(task) = &target.thread().task => {
                self.submission_picker.open(task, cx);
            }
            Action::MarkDone => self.mark_one_done(&target.item, cx),
            _ => {}
        }
    }

    /// A drafted reply still answers the message that it was begun for, unless the operator has
    /// chosen another. The draft's `ANSWER` part holds that message's id.
    fn start_reply(&mut self, target: &ThreadTarget, cx: &mut Context) {
        let key = target.draft_key("reply", &cx.state);
        let drafts = &mut cx.state.drafts;

        let has_draft = !drafts.get(&key, TEXT).is_empty();
        let to: Option<Value> = match &self.chosen_message {
            Some(id) => Some(id.clone()),
            None if has_draft => serde_json::from_str(drafts.get(&key, ANSWER)).ok(),
            None => None,
        };

        let id_as_json = to.as_ref().map(Value::to_string);
        drafts.set(&key, ANSWER, id_as_json.unwrap_or_default());

        self.open_composer(HallAction::Reply { to }, target, &cx.state);
    }

    fn open_composer(&mut self, action: HallAction, target: &ThreadTarget, state: &State) {
        let next_ids = match action {
            HallAction::Reply { .. } => Some(self.ids_after_selection()),
            _ => None,
        };

        let mut prompt = target.prompt(action, state);
        prompt.is_docked = true;

        self.composer = Some(Composer {
            prompt,
            messages_at_start: target.thread().messages.len(),
            next_ids,
        });
    }
}

/// Why the action cannot start on this thread. Returns `None` if it can.
fn why_refused(action: Action, target: &ThreadTarget, state: &State) -> Option<String> {
    let thread = target.thread();

    let permission = match action {
        Action::Files => {
            let has_no_files = file_picker::files_of(thread).is_empty();
            return has_no_files.then(|| "This thread has no files".to_owned());
        }
        Action::CompareSubmissions => {
            let count = thread
                .task
                .as_ref()
                .map_or(0, |task| task.submissions.len());
            return (count < 2).then(|| "This thread has no two submissions to compare".to_owned());
        }
        Action::MarkDone => return why_not_done(&target.item, state),
        Action::Reply => Permission::Reply,
        Action::NewTask => Permission::CreateTask,
        Action::Review => Permission::Review,
        _ => Permission::Work,
    };

    why_read_only(state).or_else(|| thread.why_forbidden(permission, &target.account.id))
}
