//! What a pane must supply in order to send a write through the prompt.

use serde_json::Value;

use crate::{
    app::{
        broadcast::Broadcast, context::Context, message::PendingWrite, state::State,
        write_description::WriteDescription,
    },
    error::Error,
    model::{draft::DraftKey, ids::ConnectionId, write::WriteTarget},
    text,
    widgets::Line,
    workflows::{WriteRequest, WriteResult},
};

/// What the operator types into a prompt.
#[derive(Clone, Copy, PartialEq)]
pub enum PromptInput {
    Reason,
    /// A message of several lines, under this label.
    Text(&'static str),
    Nothing,
}

/// What the prompt does after the operator has asked to send.
pub enum SubmitDecision {
    /// Sends each request over its connection.
    Send(Vec<(ConnectionId, WriteRequest)>),
    /// The target has changed. The prompt shows the change, and the operator must confirm again.
    AskAgain,
    /// Sends nothing, and shows this explanation.
    Refuse(String),
    /// Closes the prompt, because another dialog takes over.
    Close,
}

/// A further write that the operator can choose to have sent after each write that is done.
pub struct SecondStep {
    /// For example "and then resume".
    pub label: &'static str,
    pub is_chosen: bool,
}

/// A write that the operator means to make. It describes itself, and builds its requests.
pub trait WriteIntent {
    fn input(&self) -> PromptInput {
        PromptInput::Reason
    }

    fn title(&self) -> String;

    /// The key under which the prompt stores what the operator types.
    fn draft_key(&self) -> &DraftKey;

    /// Where the write goes. `None` means that this is a batch, with a target for each write.
    fn target(&self, state: &State) -> Option<(ConnectionId, WriteTarget)>;

    /// The body of the prompt. It should start with what is written where, because the operator
    /// has to scroll to see the end of a long description.
    fn describe(&self, state: &State) -> Vec<Line>;

    /// Whether the prompt opens with something that the operator has not seen yet. If so, the
    /// prompt does not send until there has been time to read it.
    fn opens_with_warning(&self) -> bool;

    /// Why nothing can be sent now, for example because the target has gone.
    fn obstacle(&self, state: &State) -> Option<String>;

    /// Called when the operator asks to send. `typed` is the reason or the text, trimmed.
    fn on_submit(&mut self, typed: &str, cx: &mut Context) -> SubmitDecision;

    /// Called with the result of each write, while the prompt is open.
    fn on_write_result(&mut self, write: &PendingWrite, result: &WriteResult, cx: &mut Context);

    // Most intents need none of the methods below.

    /// Called for the broadcasts that the prompt has no use for. Returns true to close the prompt.
    fn on_broadcast(&mut self, _broadcast: &Broadcast, _cx: &mut Context) -> bool {
        false
    }

    /// The words in which the status line reports one of the requests.
    fn write_description(&self, _: ConnectionId, request: &WriteRequest) -> WriteDescription {
        WriteDescription::of_request(request)
    }

    /// The case or the record as it was last read, if the write is meant to change one.
    fn target_as_read(&self) -> Option<Value> {
        None
    }

    /// The second step that the prompt offers, if there is one.
    fn second_step(&self) -> Option<SecondStep> {
        None
    }

    fn toggle_second_step(&mut self) {}

    /// Called after [`Self::on_write_result`] for each write that is done. A request that it
    /// returns is sent at once, over the same connection.
    fn next_request(
        &mut self,
        _done: &PendingWrite,
        _result: &WriteResult,
        _cx: &mut Context,
    ) -> Option<WriteRequest> {
        None
    }

    /// Called if the operator closes the prompt while it sends. `unsent_count` writes are dropped,
    /// and no second step follows those that are on their way.
    fn on_stopped(&mut self, unsent_count: usize, cx: &mut Context) {
        if unsent_count > 0 {
            let writes = text::count(unsent_count, "write");
            cx.alert(&Error::failed(format!("Stopped: {writes} not sent")));
        }
    }

    /// The summary that a batch shows once each of its writes has a result.
    fn batch_summary(&self, _state: &State) -> Line {
        Line::default()
    }
}
