//! What the console needs from an agent of any kind.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::{Notify, mpsc};

use super::{WriteEndpoint, eacp};
use crate::{
    config::Dialect,
    error::{Error, Result},
    model::{
        agent::{AgentInfo, Feature, Readiness},
        case::{Case, CaseListing, CaseWrite, NamedCases, RunOutcome},
        event::{Event, EventPage, EventRecord, FeedStart, FeedUpdate},
        list::Pager,
        settings::{LoadedSettings, Profile, SaveReceipt, SettingsWrite},
        write::StoredWrite,
    },
};

/// One kind of agent. It reads the agent into the types of `model`, and turns the operator's
/// changes into writes.
///
/// No method here sends a write. The outbox stores what `encode_*` returns, and sends it through
/// [`WriteEndpoint`].
#[async_trait]
pub trait AgentBackend: WriteEndpoint {
    /// The agent's name in the config.
    fn name(&self) -> &str {
        &self.http().connection.name
    }

    /// The field names in which this agent's events, jobs and history entries are written.
    fn dialect(&self) -> &Dialect {
        &self.http().connection.dialect
    }

    async fn info(&self) -> Result<AgentInfo>;

    async fn readiness(&self) -> Result<Readiness>;

    /// Whatever the agent reports about its work, in any shape.
    async fn status(&self) -> Result<Value>;

    /// Every case in this status. `None` asks for the queue.
    async fn cases(&self, status: Option<&str>) -> Result<CaseListing>;

    async fn case(&self, id: &str) -> Result<Case>;

    /// The id under which [`Self::named_cases`] finds the cases that this event may have changed.
    fn case_named_by(&self, event: &Event) -> Option<String> {
        event.case_digest?;

        self.dialect().events.case_id.text(&event.json())
    }

    /// Reads what the queue holds now under each id, in few requests. An id is a case's own, or one
    /// from an event. The queue must have been read before.
    async fn named_cases(&self, ids: Vec<String>) -> Vec<Result<NamedCases>>;

    /// Fails if the action can be seen to be wrong for the case. Nothing has been stored or sent at
    /// that point.
    async fn encode_case_write(&self, write: &CaseWrite) -> Result<StoredWrite>;

    /// The case as the reply to a write describes it, if the reply does.
    fn case_in_reply(&self, _instance_id: &str, _reply: &Value) -> Option<Case> {
        None
    }

    /// Waits for the work that a write started. Returns `None` at once if the reply means that the
    /// work is done already.
    async fn follow_run(&self, _reply: &Value) -> Option<RunOutcome> {
        None
    }

    /// The newest `count` events, oldest first.
    async fn latest_events(&self, count: usize) -> Result<Vec<EventRecord>>;

    async fn events_after(&self, after: u64) -> Result<EventPage>;

    /// The number that the events from this time on follow, if the agent's numbers tell the time.
    /// With `None`, the number must be searched for.
    fn event_number_before(&self, _time: Timestamp) -> Option<u64> {
        None
    }

    /// `silence` is how long a stream may be silent before it is opened again.
    fn event_feed(
        &self,
        start: FeedStart,
        silence: Duration,
        updates: mpsc::Sender<FeedUpdate>,
    ) -> Box<dyn EventFeed + '_>;

    /// The sets of settings among which the operator can choose. Empty if the agent has just one.
    async fn profiles(&self) -> Result<Vec<Profile>> {
        Ok(Vec::new())
    }

    /// `profile` is a profile's id or name. With `None`, the profile named in the config is used.
    /// If a choice is still needed, the error's kind is `ProfileNeeded`. An agent that has one set
    /// of settings ignores the argument.
    async fn settings(&self, profile: Option<&str>) -> Result<LoadedSettings>;

    async fn encode_settings_write(&self, write: &SettingsWrite) -> Result<StoredWrite>;

    /// Interprets the reply to a settings write that is done.
    async fn save_receipt(&self, reply: &Value) -> SaveReceipt;

    /// The JSON text of each record on the list's next page. Moves the pager forward.
    async fn next_page(&self, pager: &mut Pager) -> Result<Vec<String>>;

    async fn job(&self, id: &str) -> Result<Value>;

    /// The client for the features that only EACP has: views, commands, the ledger's export and the
    /// model binding. Another kind of agent returns an error that names `feature`.
    fn eacp(&self, feature: Feature) -> Result<&eacp::Agent>;
}

/// Follows an agent's events, and reports them to the channel that it was made with.
#[async_trait]
pub trait EventFeed: Send {
    /// Runs until trying again would not help, and returns the reason. A later call continues from
    /// the same event. Notifying `wake` ends a pause early.
    async fn follow(&mut self, wake: &Notify) -> Error;
}
