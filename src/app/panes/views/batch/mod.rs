//! Runs one of a view's actions on the marked records, through one prompt.
//!
//! Each record is read again, and gets a separate write against its own version.

mod member;

use std::sync::Arc;

use self::member::{Member, Status};
use crate::{
    app::{
        broadcast::Broadcast,
        components::record_list::MarkedRecord,
        context::Context,
        dialogs::{
            form::FormDialog,
            run_action,
            write_prompt::{SubmitDecision, WriteIntent, WritePrompt},
        },
        keys::{Action, KeyContext},
        message::PendingWrite,
        state::State,
    },
    error::{Error, Result},
    form::Form,
    model::{
        draft::DraftKey,
        ids::{AgentId, ConnectionId},
        view::OfferedAction,
        write::{ExtraFields, WriteTarget},
    },
    text,
    widgets::{Line, Role, document},
    workflows::{
        WriteRequest, WriteResult,
        work::{self, ActionParameters, AgentAction, AgentWrite, ReadRecord},
    },
};

const MAX_RECORDS: usize = 2000;
const READS_AT_ONCE: usize = 4;

/// An action and the records that it is run on. Both are fixed when the first dialog opens.
#[derive(Clone)]
pub struct BatchToRun {
    pub agent: AgentId,
    pub instance_id: String,
    /// The id of the records' view.
    pub view: String,
    pub action: OfferedAction,
    pub records: Arc<[MarkedRecord]>,
}

impl BatchToRun {
    /// Opens the action's form, or the prompt if the action takes no input.
    pub fn start(self, cx: &mut Context) -> Result<()> {
        if self.records.len() > MAX_RECORDS {
            let key = cx.state.keymap.key(KeyContext::Views, Action::MarkAll);
            let message = format!("An action runs on at most {MAX_RECORDS} records at once");
            let hint = format!("Press {key} to clear the marks, and mark fewer");
            return Err(Error::failed(message).with_hint(hint));
        }

        let form = work::input_form(&self.action);
        if self.action.schema.is_none() {
            return self.open_prompt(&form, cx);
        }

        let title = format!("{} · {}", self.title(), cx.state.agents[self.agent].name());
        let draft_key = self.draft_key(&cx.state);
        FormDialog::open(title, Vec::new(), form, draft_key, cx, move |form, cx| {
            self.open_prompt(form, cx)
        });
        Ok(())
    }

    fn open_prompt(&self, form: &Form, cx: &mut Context) -> Result<()> {
        let members = self.records.iter().map(|record| Member::new(self, record));
        let mut intent = BatchIntent {
            batch: self.clone(),
            draft_key: self.draft_key(&cx.state),
            input: ActionParameters::from_form(form)?,
            members: members.collect(),
        };

        for _ in 0..READS_AT_ONCE {
            intent.read_next(cx);
        }

        cx.open(WritePrompt::new(intent, &cx.state));
        Ok(())
    }

    fn title(&self) -> String {
        let records = text::count(self.records.len(), "record");

        format!("{}: {records} in {}", self.action.title, self.view)
    }

    /// The key names no record, so the input is still there for the records that stay marked.
    fn draft_key(&self, state: &State) -> DraftKey {
        let target = WriteTarget::Other(format!("the marked records in {}", self.view));

        state.agents[self.agent].draft_key(&self.instance_id, &target, &self.action.name)
    }
}

/// The intent to run one action, with one input, on several records.
struct BatchIntent {
    batch: BatchToRun,
    draft_key: DraftKey,
    input: ActionParameters,
    members: Vec<Member>,
}

impl BatchIntent {
    fn read_next(&mut self, cx: &mut Context) {
        let mut members = self.members.iter_mut();
        let Some(member) = members.find(|member| matches!(member.status, Status::Unread)) else {
            return;
        };

        member.status = Status::Reading(cx.query(ReadRecord {
            agent: self.batch.agent,
            view: self.batch.view.clone(),
            id: member.id_text(),
        }));
    }

    fn count(&self, is_counted: impl Fn(&Member) -> bool) -> usize {
        self.members
            .iter()
            .filter(|member| is_counted(member))
            .count()
    }

    fn facts(&self, state: &State) -> Vec<(&'static str, String)> {
        let agent = state.agents[self.batch.agent].full_name(&self.batch.instance_id);
        let mut facts = vec![("agent", agent), ("action", self.batch.action.name.clone())];

        let total = self.members.len();
        let unread = self.count(Member::is_unread);
        if unread > 0 {
            facts.push(("reading", format!("{unread} of {total} to go")));
        }
        let skipped = self.count(|member| member.skip_reason(state).is_some());
        if skipped > 0 {
            facts.push(("skipped", format!("{skipped} of {total}")));
        }

        facts.push(("actor", state.config.actor.clone()));
        facts
    }

    fn request_for(&self, member: &Member, reason: &str, state: &State) -> WriteRequest {
        let action = AgentAction::OnRecord {
            view: self.batch.view.clone(),
            action: self.batch.action.name.clone(),
            record_id: member.marked.id.clone(),
            version: member.version(state),
            input: self.input.clone(),
        };

        WriteRequest::Work(AgentWrite {
            instance_id: self.batch.instance_id.clone(),
            action,
            actor: state.config.actor.clone(),
            reason: reason.to_owned(),
            draft: None,
            extra_fields: ExtraFields::new(),
        })
    }
}

impl WriteIntent for BatchIntent {
    fn title(&self) -> String {
        self.batch.title()
    }

    fn draft_key(&self) -> &DraftKey {
        &self.draft_key
    }

    fn target(&self, _: &State) -> Option<(ConnectionId, WriteTarget)> {
        None
    }

    /// The records that need a second look come first, where a long list cannot hide them.
    fn describe(&self, state: &State) -> Vec<Line> {
        let mut lines = document::labelled(self.facts(state));
        if self.batch.action.schema.is_some() {
            lines.extend(run_action::input_lines(&self.input, state));
        }

        let mut members: Vec<&Member> = self.members.iter().collect();
        members.sort_by_cached_key(|member| !member.needs_look(state));
        lines.extend(members.iter().map(|member| member.row(state)));

        lines
    }

    fn opens_with_warning(&self) -> bool {
        self.members.iter().any(|member| member.marked.is_hidden)
    }

    fn obstacle(&self, state: &State) -> Option<String> {
        let mut members = self.members.iter();
        let are_all_skipped = members.all(|member| member.skip_reason(state).is_some());

        are_all_skipped.then(|| "every marked record is skipped".to_owned())
    }

    fn on_submit(&mut self, reason: &str, cx: &mut Context) -> SubmitDecision {
        let state = &cx.state;
        if self.members.iter().any(Member::is_unread) {
            return SubmitDecision::Refuse("the records are still being read".to_owned());
        }
        if let Some(why) = self.obstacle(state) {
            return SubmitDecision::Refuse(why);
        }

        for member in &mut self.members {
            member.status = match member.skip_reason(state) {
                Some(why) => Status::Skipped(why),
                None => Status::Sending,
            };
        }

        let mut requests = Vec::new();
        for member in &self.members {
            if matches!(member.status, Status::Sending) {
                let request = self.request_for(member, reason, state);
                requests.push((self.batch.agent.into(), request));
            }
        }

        SubmitDecision::Send(requests)
    }

    fn on_write_result(&mut self, write: &PendingWrite, result: &WriteResult, cx: &mut Context) {
        let mut members = self.members.iter_mut();
        if let Some(member) = members.find(|member| member.target == write.target) {
            member.on_write_result(result);
        }

        if self.members.iter().all(Member::is_done) {
            cx.state.drafts.set_edits(&self.draft_key, Vec::new());
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) -> bool {
        for member in &mut self.members {
            if let Status::Reading(loading) = &mut member.status
                && let Some(result) = loading.resolve(broadcast)
            {
                member.on_read(result, &cx.state);
                self.read_next(cx);
                break;
            }
        }

        // No broadcast closes this prompt.
        false
    }

    fn batch_summary(&self, state: &State) -> Line {
        let done = self.count(Member::is_done);
        let unchanged = self.count(Member::is_done_without_change);
        let unknown = self.count(|member| matches!(member.status, Status::Unknown));
        let not_done = self.members.len() - done - unknown;

        let mut line = Line::new(Role::Good, format!("Finished: {done} done."));
        if unchanged > 0 {
            line = line.and(
                Role::Warning,
                format!(" {unchanged} of them did not change."),
            );
        }
        if unknown > 0 {
            let outbox = state.keymap.outbox_key();
            let text = format!(" {unknown} with an unknown outcome: {outbox} opens the outbox.");
            line = line.and(Role::Error, text);
        }
        if not_done > 0 {
            line = line.and(
                Role::Warning,
                format!(" {not_done} not done, and still marked."),
            );
        }

        line
    }
}
