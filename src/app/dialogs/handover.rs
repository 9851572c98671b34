//! Shows the handover in a viewer, from which it can be copied and saved.

use jiff::{SignedDuration, Timestamp};
use ratatui::layout::Rect;

use super::{picker::Picker, viewer::Viewer};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        handover_markdown,
        keys::{Action, KeyContext},
        pending::{Loading, Pending},
        state::{State, agents::AgentState},
    },
    error::Error,
    model::{
        case::CaseListing,
        health::{Health, HealthState},
    },
    widgets::{Canvas, Line, TextField},
    workflows::{
        fleet::AgentSurvey,
        handover::{ComposeHandover, Handover},
    },
};

const TITLE: &str = "Handover";
const USUAL_HOURS: i64 = 8;
/// The spans that the operator can choose among, in hours.
const SPANS: [(&str, i64); 6] = [
    ("The last hour", 1),
    ("4 hours", 4),
    ("8 hours", USUAL_HOURS),
    ("12 hours", 12),
    ("24 hours", 24),
    ("7 days", 7 * 24),
];

/// The handover, made from what the console already knows, so that it waits for no agent.
#[derive(Default)]
pub struct HandoverDialog {
    viewer: Viewer,
    composing: Loading<Handover>,
    chosen_hours: Pending<i64>,
}

impl HandoverDialog {
    pub fn open(cx: &mut Context) {
        let mut dialog = Self::default();
        dialog.compose(USUAL_HOURS, cx);

        cx.open(dialog);
    }

    fn compose(&mut self, hours: i64, cx: &mut Context) {
        let now = cx.state.now;
        let since = now.checked_sub(SignedDuration::from_hours(hours));
        let surveys = cx.state.agents.iter().map(survey_of).collect();

        self.viewer = Viewer::new(TITLE, vec![Line::muted("Reading the outbox…")]);
        self.composing = cx.query(ComposeHandover {
            since: since.unwrap_or(Timestamp::MIN),
            now,
            surveys,
        });
    }
}

fn viewer_of(handover: &Handover, state: &State) -> Viewer {
    let markdown = handover_markdown::render(handover, &state.zone);
    let written_at = state.zone.to_datetime(handover.until);
    let file_name = written_at.strftime("handover-%Y-%m-%d-%H%M.md");

    Viewer::of_markdown(TITLE, markdown, file_name.to_string())
}

/// What was last read of the agent. Cases from before a failed reading count as incomplete.
fn survey_of(agent: &AgentState) -> AgentSurvey {
    let no_answer = || Error::failed("no answer yet");

    let queue = match (&agent.queue.value, agent.queue.why_incomplete()) {
        (None, Some(error)) => Err(error.clone()),
        (None, None) if agent.queue.is_loading() => Err(no_answer()),
        (_, incomplete) => Ok(CaseListing {
            cases: agent.queue.cases().to_vec(),
            incomplete: incomplete.cloned(),
            ..CaseListing::default()
        }),
    };
    let health = agent.health.clone().unwrap_or_else(|| Health {
        state: HealthState::Slow,
        error: Some(no_answer()),
        latency: None,
    });

    AgentSurvey {
        name: agent.name().to_owned(),
        health,
        queue,
    }
}

impl Component for HandoverDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        self.viewer.key_contexts()
    }

    fn offers(&self, action: Action, state: &State) -> bool {
        action == Action::HandoverSpan || self.viewer.offers(action, state)
    }

    fn hint(&self, action: Action) -> Option<&'static str> {
        self.viewer.hint(action)
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        if action == Action::HandoverSpan {
            self.chosen_hours = Picker::new("How far back?", SPANS).open(cx);
        } else {
            self.viewer.on_action(action, cx);
        }
    }

    fn field(&mut self) -> Option<&mut TextField> {
        self.viewer.field()
    }

    fn on_field_changed(&mut self, cx: &mut Context) {
        self.viewer.on_field_changed(cx);
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        self.viewer.on_broadcast(broadcast, cx);

        if let Some(hours) = self.chosen_hours.resolve(broadcast) {
            self.compose(hours, cx);
        }

        match self.composing.resolve(broadcast) {
            Some(Ok(handover)) => self.viewer = viewer_of(&handover, &cx.state),
            Some(Err(error)) => self.viewer = Viewer::new(TITLE, vec![Line::error(&error)]),
            None => {}
        }
    }

    fn is_closed(&self) -> bool {
        self.viewer.is_closed()
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        self.viewer.draw(canvas, area, state);
    }
}
