//! Everything that more than one component needs to know. Drawing reads this, and nothing else
//! outside the component.

pub mod agents;
pub mod alerts;
pub mod drafts;
mod fleet;
pub mod outbox;
pub mod remote;
pub mod scrollback;
pub mod settings;
pub mod status_line;
pub mod tabs;
pub mod typing;

use std::sync::Arc;

use jiff::{Timestamp, tz::TimeZone};

use self::{
    agents::AgentState, alerts::AlertState, drafts::Drafts, outbox::OutboxState, remote::Remote,
    scrollback::Scrollback, status_line::StatusLine, typing::Typing,
};
use super::keys::keymap::Keymap;
use crate::{
    assistant::module::gate::Approval,
    config::{Config, Connection},
    error::Error,
    model::{
        draft::DraftKey,
        ids::{AgentId, ByAgent, ConnectionId},
        write::WriteTarget,
    },
    net::FieldError,
    outbox::OutboxRow,
    workflows::{decision::SentDecision, hall::Inbox},
};

/// The state that the panes and dialogs share.
pub struct State {
    pub config: Arc<Config>,
    pub keymap: Keymap,
    /// When the message that is being handled arrived.
    pub now: Timestamp,
    /// The same moment by the steady clock, which orders things and measures waits.
    pub steady_now: Timestamp,
    pub zone: TimeZone,
    /// The number of the last frame that was drawn.
    pub frame: u64,
    /// The columns of that frame.
    pub screen_width: u16,
    pub typing: Typing,

    pub agents: ByAgent<AgentState>,
    /// The agent in view, on the tabs that show one agent at a time.
    pub current_agent: AgentId,
    /// False until the operator has picked an agent.
    is_agent_picked: bool,
    /// How many cases of the agents' queues the operator has snoozed.
    pub snoozed_count: usize,
    pub events: Scrollback,
    pub hall: HallState,
    pub chat: ChatActivity,
    pub approvals: ApprovalState,
    pub outbox: OutboxState,
    pub alerts: AlertState,

    pub drafts: Drafts,
    /// Set while the last write from a prompt is one that an agent has refused.
    pub last_refusal: Option<Refusal>,
    /// What the operator last sent to a case, or to several.
    pub last_decision: Option<SentDecision>,
    pub status_line: StatusLine,
    pub last_copied: Option<String>,
}

/// What an agent has said about the fields of a write that it refused.
pub struct Refusal {
    /// The draft that the write came from. Its form and its prompt show the complaints.
    pub draft_key: DraftKey,
    pub complaints: Vec<FieldError>,
}

/// What is known of the collaboration hall.
#[derive(Default)]
pub struct HallState {
    pub inbox: Remote<Inbox>,
    /// More events are waiting at the hall than have been fetched.
    pub has_more: bool,
}

/// What the rest of the console needs to know about the Eva tab.
#[derive(Default)]
pub struct ChatActivity {
    /// How many cards of the open chat wait for the operator.
    pub waiting_cards: usize,
    pub is_answering: bool,
    /// The gateway's model that the operator has chosen in place of the configured one.
    pub model: Option<String>,
}

/// The actions that Eva has asked the operator to approve, through the MCP module.
#[derive(Default)]
pub struct ApprovalState {
    pub waiting: Vec<Approval>,
    /// The tools that need no approval for the rest of the run.
    pub allowed_tools: Vec<String>,
    /// Why the module is not being served.
    pub module_error: Option<Error>,
}

impl State {
    pub fn new(config: Arc<Config>, keymap: Keymap, now: Timestamp, zone: TimeZone) -> Self {
        Self {
            agents: config.agents.iter().cloned().map(AgentState::new).collect(),
            events: Scrollback::new(&config),
            alerts: AlertState::new(&config),
            config,
            keymap,
            now,
            steady_now: now,
            zone,
            frame: 0,
            screen_width: 0,
            typing: Typing::default(),
            current_agent: AgentId::FIRST,
            is_agent_picked: false,
            snoozed_count: 0,
            hall: HallState::default(),
            chat: ChatActivity::default(),
            approvals: ApprovalState::default(),
            outbox: OutboxState::default(),
            drafts: Drafts::default(),
            last_refusal: None,
            last_decision: None,
            status_line: StatusLine::default(),
            last_copied: None,
        }
    }

    /// The connections that take writes: the agents in order, then the hall.
    pub fn writable_connections(&self) -> impl Iterator<Item = &Connection> {
        self.config.agents.iter().chain(&self.config.hall)
    }

    /// The first agent that `is_wanted` accepts. The agent in view is tried first.
    pub fn find_agent(&self, is_wanted: impl Fn(&AgentState) -> bool) -> Option<AgentId> {
        let matching = self
            .agents
            .ids()
            .filter(|agent| is_wanted(&self.agents[*agent]));

        matching.min_by_key(|agent| *agent != self.current_agent)
    }

    /// Whether Eva may read this agent's data.
    pub fn is_shared_with_eva(&self, agent_name: &str) -> bool {
        let Some(eva) = &self.config.eva else {
            return false;
        };

        eva.shared_agents.iter().any(|name| name == agent_name)
    }

    /// What the agent said against this draft, if it was the last one sent.
    pub fn complaints_about(&self, draft_key: &DraftKey) -> &[FieldError] {
        match &self.last_refusal {
            Some(refusal) if refusal.draft_key == *draft_key => &refusal.complaints,
            _ => &[],
        }
    }

    /// An earlier write to the target, from any console, whose outcome is not known.
    pub fn unsettled_write(
        &self,
        connection: impl Into<ConnectionId>,
        target: &WriteTarget,
    ) -> Option<&OutboxRow> {
        let connection = connection.into().in_config(&self.config)?;

        self.outbox.unsettled_write(connection, target)
    }
}
