//! The connection form. It adds an agent, or takes a new token for a connection.

mod fields;
mod view;

use std::sync::Arc;

use ratatui::layout::Rect;

use self::fields::{FieldError, FieldId, FieldValues, SaveMode};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::{Effect, Exit, Task},
        pending::Loading,
        state::State,
    },
    config::{AgentKind, Connection},
    error::{Error, Result},
    model::ids::ConnectionId,
    widgets::{Canvas, Motion, TextField},
    workflows::{
        doctor::{AdaptToAgent, AdaptToNewAgent, Report},
        login::{AddAgent, AddAnotherAgent, AddedAgent, NewAgent},
    },
};

/// How an EACP client's hint tells the operator to set the kind in the config file.
const LANGGRAPH_CONFIG_LINE: &str = "kind = \"langgraph\"";

/// What the connection form is open for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// The first agent, with which the console then starts again.
    AddFirstAgent,
    /// A further agent, which joins the running console.
    AddAnotherAgent,
    NewToken(ConnectionId),
}

/// The dialog that asks for a new agent's details, or only for a token.
pub struct ConnectionForm {
    purpose: Purpose,
    title: String,
    values: FieldValues,
    focus: FieldId,
    /// The attempt to connect. It answers with a sentence for the status line.
    attempt: Loading<String>,
    /// The attempt to add a further agent.
    addition: Loading<AddedAgent>,
    /// The agent that the doctor examines once it has been added.
    agent_to_examine: Option<Connection>,
    examination: Loading<Arc<Report>>,
    /// The sentence that says that the agent was added, while the doctor runs.
    added_notice: String,
    /// Why the last attempt failed. It is shown until a field is edited.
    error: Option<Error>,
    /// Until the operator has changed something, the form follows the stored drafts.
    is_untouched: bool,
    is_closed: bool,
}

impl ConnectionForm {
    /// The form that adds the first agent.
    pub fn for_first_agent(state: &State) -> Self {
        let title = "Connect to your first agent".to_owned();

        Self::new(
            Purpose::AddFirstAgent,
            title,
            FieldValues::from_drafts(state),
        )
    }

    /// The form that adds an agent to those that the console has.
    pub fn for_another_agent(state: &State) -> Self {
        let title = "Add another agent".to_owned();
        let values = FieldValues::for_another_agent(state);

        Self::new(Purpose::AddAnotherAgent, title, values)
    }

    /// The form that takes a new token for a connection.
    pub fn for_new_token(id: ConnectionId, connection: &Connection) -> Self {
        let host = connection.address.host_and_port();
        let title = format!("A new token for {} at {host}", connection.name);

        Self::new(Purpose::NewToken(id), title, FieldValues::default())
    }

    fn new(purpose: Purpose, title: String, values: FieldValues) -> Self {
        // The kind has a default, so typing begins at the address.
        let focus = match purpose {
            Purpose::AddFirstAgent | Purpose::AddAnotherAgent => FieldId::Address,
            Purpose::NewToken(_) => FieldId::Token,
        };

        Self {
            purpose,
            title,
            values,
            focus,
            attempt: Loading::default(),
            addition: Loading::default(),
            agent_to_examine: None,
            examination: Loading::default(),
            added_notice: String::new(),
            error: None,
            is_untouched: true,
            is_closed: false,
        }
    }

    /// The fields that are shown, from the top.
    fn fields(&self) -> &'static [FieldId] {
        use FieldId::{Actor, Address, Kind, Name, Token, TokenHeader, UseFile};

        match (self.purpose, &self.values.kind) {
            (Purpose::NewToken(_), _) => &[Token, UseFile],
            (Purpose::AddFirstAgent, AgentKind::Eacp) => {
                &[Kind, Address, Name, Actor, Token, UseFile]
            }
            (Purpose::AddFirstAgent, AgentKind::LangGraph(_)) => {
                &[Kind, Address, Name, Actor, TokenHeader, Token, UseFile]
            }
            (Purpose::AddAnotherAgent, AgentKind::Eacp) => &[Kind, Address, Name, Token, UseFile],
            (Purpose::AddAnotherAgent, AgentKind::LangGraph(_)) => {
                &[Kind, Address, Name, TokenHeader, Token, UseFile]
            }
        }
    }

    fn is_adding(&self) -> bool {
        matches!(
            self.purpose,
            Purpose::AddFirstAgent | Purpose::AddAnotherAgent
        )
    }

    fn is_connecting(&self) -> bool {
        self.attempt.is_waiting() || self.addition.is_waiting()
    }

    fn is_on_last_field(&self) -> bool {
        self.fields().last() == Some(&self.focus)
    }

    /// Moves the focus by one field, wrapping around at both ends.
    fn move_focus(&mut self, motion: Motion) {
        let fields = self.fields();
        let position = fields.iter().position(|field| *field == self.focus);
        let position = position.unwrap_or(0);

        let new_position = match motion {
            Motion::Up => position + fields.len() - 1,
            _ => position + 1,
        };
        self.focus = fields[new_position % fields.len()];
    }

    /// Starts the attempt to connect, or moves the focus to the field that has a mistake.
    fn submit(&mut self, mode: SaveMode, cx: &mut Context) {
        match self.start_attempt(mode, cx) {
            Ok(()) => self.error = None,
            Err(FieldError { field, error }) => {
                self.focus = field;
                self.error = Some(error);
            }
        }
    }

    fn start_attempt(&mut self, mode: SaveMode, cx: &mut Context) -> Result<(), FieldError> {
        match self.purpose {
            Purpose::AddFirstAgent => self.attempt = cx.query(AddAgent(self.new_agent(mode)?)),
            Purpose::AddAnotherAgent => {
                let new_agent = NewAgent {
                    actor: None,
                    ..self.new_agent(mode)?
                };
                self.addition = cx.query(AddAnotherAgent(new_agent));
            }
            Purpose::NewToken(connection) => {
                self.attempt = cx.query(self.values.to_login(connection)?);
            }
        }

        Ok(())
    }

    /// Parses the fields, and notes whether the doctor is to examine the agent.
    fn new_agent(&mut self, mode: SaveMode) -> Result<NewAgent, FieldError> {
        let new_agent = self.values.to_new_agent(mode)?;

        let is_eacp = new_agent.connection.kind == AgentKind::Eacp;
        self.agent_to_examine =
            (is_eacp && new_agent.test_first).then(|| new_agent.connection.clone());

        Ok(new_agent)
    }

    fn on_connected(&mut self, notice: String, cx: &mut Context) {
        self.added_notice = notice;

        match self.agent_to_examine.take() {
            Some(agent) => self.examination = cx.query(AdaptToNewAgent(agent)),
            None => self.finish("", cx),
        }
    }

    /// The agent joins the console first. The doctor then replaces its dialect, as for any agent.
    fn on_agent_added(&mut self, added: AddedAgent, cx: &mut Context) {
        self.added_notice = added.notice;
        cx.run(Task::WatchAddedAgents(added.config.clone()));

        for agent in cx.state.add_agents_of(added.config) {
            cx.broadcast(Broadcast::AgentAdded);

            if self.agent_to_examine.take().is_some() {
                self.examination = cx.query(AdaptToAgent(agent));
            }
        }

        if !self.examination.is_waiting() {
            self.finish("", cx);
        }
    }

    fn close(&mut self, cx: &mut Context) {
        // An agent that was added now would be in the config, and not in this console.
        if let Some(id) = self.addition.id() {
            cx.run(Task::Cancel(id));
        }

        self.is_closed = true;
    }

    /// The agent has been added, whatever the doctor has found.
    fn on_examined(&mut self, report: Result<Arc<Report>>, cx: &mut Context) {
        let key = cx.state.keymap.key(KeyContext::Console, Action::Doctor);
        let remark = match report {
            Ok(report) => format!("{} {key} shows every check.", report.summary()),
            Err(error) => format!("The doctor failed: {}. {key} runs it again.", error.message),
        };

        self.finish(&remark, cx);
    }

    fn finish(&mut self, doctors_remark: &str, cx: &mut Context) {
        let notice = format!("{doctors_remark} {}", self.added_notice);
        let notice = notice.trim().to_owned();

        if self.purpose == Purpose::AddFirstAgent {
            cx.emit(Effect::Exit(Exit::Restart(notice)));
            return;
        }

        if let Some(id) = self.examination.id() {
            cx.run(Task::Cancel(id));
        }
        cx.report(&Ok(notice));
        self.is_closed = true;
    }

    fn on_attempt_failed(&mut self, mut error: Error) {
        // A new agent has no config to edit yet, so the advice must name the form's own field.
        if self.is_adding() && suggests_langgraph(&error) {
            error = error.with_hint(
                "If this is a LangGraph server, switch Kind to langgraph. \
                 An EACP address usually ends in /agent-api/v1",
            );
            self.focus = FieldId::Kind;
        }

        self.error = Some(error);
    }
}

/// Whether the error's hint says that the address may be a LangGraph server's.
fn suggests_langgraph(error: &Error) -> bool {
    let hint = error.hint.as_deref().unwrap_or_default();

    hint.contains(LANGGRAPH_CONFIG_LINE)
}

impl Component for ConnectionForm {
    fn key_contexts(&self) -> &'static [KeyContext] {
        if self.focus == FieldId::Kind {
            &[
                KeyContext::AgentKind,
                KeyContext::Connect,
                KeyContext::Dialog,
            ]
        } else {
            &[KeyContext::Connect, KeyContext::Field]
        }
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        match action {
            Action::Demo => self.purpose == Purpose::AddFirstAgent,
            Action::SaveUntested => self.is_adding(),
            _ => true,
        }
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        (action == Action::Confirm && self.is_on_last_field()).then_some("connect")
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        if self.examination.is_waiting() {
            if action == Action::Back {
                self.finish("The doctor was stopped.", cx);
            }
            return;
        }
        if action == Action::Back {
            self.close(cx);
            return;
        }
        if self.is_connecting() || !self.offers(action, &cx.state) {
            return;
        }

        match action {
            Action::SwitchKind => {
                self.values.switch_kind();
                self.on_field_changed(cx);
            }
            Action::Move(motion) => self.move_focus(motion),
            Action::Confirm if self.is_on_last_field() => self.submit(SaveMode::TestFirst, cx),
            Action::Confirm => self.move_focus(Motion::Down),
            Action::SaveUntested => self.submit(SaveMode::Untested, cx),
            Action::Demo => cx.emit(Effect::Exit(Exit::Demo)),
            _ => {}
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.values.text_field_mut(self.focus)
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.is_untouched = false;
        self.error = None;
        self.values.save_draft(self.focus, &mut cx.state.drafts);
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        // At the console's start, the form opens before the drafts have been read.
        let follows_drafts = self.purpose == Purpose::AddFirstAgent && self.is_untouched;
        if follows_drafts && matches!(broadcast, Broadcast::DraftsRestored) {
            self.values = FieldValues::from_drafts(&cx.state);
        }

        if let Some(report) = self.examination.resolve(broadcast) {
            self.on_examined(report, cx);
        }

        match self.addition.resolve(broadcast) {
            Some(Ok(added)) => self.on_agent_added(added, cx),
            Some(Err(error)) => self.on_attempt_failed(error),
            None => {}
        }

        match self.attempt.resolve(broadcast) {
            Some(Ok(notice)) => self.on_connected(notice, cx),
            Some(Err(error)) => self.on_attempt_failed(error),
            None => {}
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        self.draw_form(canvas, area, state);
    }
}
