//! What the tour says: for each step, the way to it from wherever the operator is.
//!
//! With its key, a sentence has at most 68 columns, so that the row fits the smallest screen.

use super::{INCIDENT_AGENT, Step, TROUBLED_AGENT, is_named, shows_incident_events};
use crate::{
    app::{
        component::Component,
        keys::{Action, KeyContext},
        state::State,
        tab::Tab,
    },
    model::case::ActionKind,
    widgets::{Line, Motion, Role},
};

const RESOLVE: Action = Action::OnCase(ActionKind::Resolve);

/// Where the operator is.
pub struct Situation<'a> {
    pub state: &'a State,
    pub tab: Tab,
    pub focused: &'a dyn Component,
    pub has_dialog: bool,
    /// The last action outside a text field.
    pub last_action: Option<Action>,
}

impl Situation<'_> {
    fn is_in(&self, context: KeyContext) -> bool {
        self.focused.key_contexts().contains(&context)
    }

    /// Whether the operator is typing into a field that this action has opened.
    fn is_in_field_of(&self, action: Action) -> bool {
        self.is_in(KeyContext::Field) && self.last_action == Some(action)
    }

    /// The sentence, with the action's key in place of the word `KEY`.
    fn say(&self, sentence: &str, context: KeyContext, action: Action) -> Line {
        let (before, after) = sentence.split_once("KEY").unwrap_or((sentence, ""));
        let key = self.state.keymap.key(context, action);

        Line::plain(before)
            .and(Role::Key, key)
            .and(Role::Text, after)
    }

    /// Names the key that leaves the open field or dialog. Returns `None` if neither is open.
    fn way_out(&self, sentence: &str) -> Option<Line> {
        if self.is_in(KeyContext::Field) {
            Some(self.say(sentence, KeyContext::Field, Action::Back))
        } else if self.has_dialog {
            Some(self.say(sentence, KeyContext::Dialog, Action::Back))
        } else {
            None
        }
    }

    /// Leads out of a field or a dialog, and then with `sentence` to the tab.
    fn lead_to(&self, tab: Tab, sentence: &str) -> Line {
        self.way_out("Press KEY to go on with the tour")
            .unwrap_or_else(|| self.say(sentence, KeyContext::Anywhere, Action::Tab(tab)))
    }

    fn ask_for_reason(&self) -> Line {
        let sentence = "A write needs your reason. Type any words, and press KEY";

        self.say(sentence, KeyContext::Prompt, Action::Confirm)
    }
}

/// The tour's row. With no step left, it says how to connect a real agent.
pub(super) fn line(step: Option<Step>, at: &Situation) -> Line {
    // To the operator, the three steps of the incident are one part of the tour.
    let (progress, direction) = match step {
        // The last step of the incident may be done before its turn.
        Some(_) if at.is_in_field_of(Action::Revert) => ("3/4", at.ask_for_reason()),
        Some(Step::ResolveCase) => ("1/4", resolve_case(at)),
        Some(Step::SeeTrouble) => ("2/4", see_trouble(at)),
        Some(Step::SeeHistogram) => ("3/4", see_histogram(at)),
        Some(Step::SeeTopValues) => ("3/4", see_top_values(at)),
        Some(Step::RevertChange) => ("3/4", revert_change(at)),
        Some(Step::ApplyBatch) => ("4/4", apply_batch(at)),
        None => ("done", connect_own_agent(at)),
    };

    Line::new(Role::Title, format!("Tour {progress}  ")).join(direction)
}

fn resolve_case(at: &Situation) -> Line {
    if at.is_in_field_of(RESOLVE) {
        at.ask_for_reason()
    } else if at.is_in(KeyContext::Cases) {
        resolve_selected_case(at)
    } else {
        at.lead_to(
            Tab::Cases,
            "Cases are waiting for you. Press KEY to see them",
        )
    }
}

fn resolve_selected_case(at: &Situation) -> Line {
    if !at.focused.offers(RESOLVE, at.state) {
        let sentence = "Select a case that can be resolved. KEY clears a filter";
        at.say(sentence, KeyContext::List, Action::Back)
    } else if at.focused.is_in_detail() {
        let sentence = "This is what the agent knows. Press KEY to resolve the case";
        at.say(sentence, KeyContext::Cases, RESOLVE)
    } else {
        let sentence = "These cases need a decision. Press KEY to read one";
        at.say(sentence, KeyContext::List, Action::Open)
    }
}

fn see_trouble(at: &Situation) -> Line {
    // The fleet's first row is the worst agent, which is selected until another is picked.
    let picked = at.state.picked_agent();
    let is_selected = picked.is_none() || is_named(picked, TROUBLED_AGENT, at.state);

    if at.is_in(KeyContext::Fleet) && is_selected {
        let sentence = format!("{TROUBLED_AGENT} is not ready. Press KEY to see why");
        at.say(&sentence, KeyContext::Fleet, Action::Open)
    } else if at.is_in(KeyContext::Fleet) {
        let sentence = format!("The worst agent comes first. Press KEY to select {TROUBLED_AGENT}");
        at.say(&sentence, KeyContext::List, Action::Move(Motion::Top))
    } else if at.is_in(KeyContext::Agent) {
        let sentence = "Another agent is in trouble. Press KEY to see the fleet";
        at.say(sentence, KeyContext::List, Action::Back)
    } else {
        at.lead_to(Tab::Agent, "One agent is in trouble. Press KEY to find it")
    }
}

/// The way to the events of the agent with the incident, or `None` once they are shown.
fn way_to_incident(at: &Situation) -> Option<Line> {
    if !at.is_in(KeyContext::Events) {
        let sentence = "Another agent is ready, yet has errors. Press KEY for the events";
        return Some(at.lead_to(Tab::Events, sentence));
    }
    if !shows_incident_events(at.state) {
        let sentence = format!("Press KEY until these are the events of {INCIDENT_AGENT}");
        return Some(at.say(&sentence, KeyContext::Console, Action::NextAgent));
    }

    None
}

fn see_histogram(at: &Situation) -> Line {
    way_to_incident(at).unwrap_or_else(|| {
        let sentence = "When did these errors begin? Press KEY for a histogram";
        at.say(sentence, KeyContext::Events, Action::Histogram)
    })
}

fn see_top_values(at: &Situation) -> Line {
    if at.is_in(KeyContext::Histogram) {
        let sentence = "The lower bars are errors. Press KEY to go to the selected bar";
        return at.say(sentence, KeyContext::Histogram, Action::Confirm);
    }
    if at.tab == Tab::Events && at.is_in_field_of(Action::Filter) {
        let sentence = "Type severity:error and press KEY";
        return at.say(sentence, KeyContext::Filter, Action::Confirm);
    }
    if at.is_in_field_of(Action::TopValues) {
        let sentence = "Type vendor and press KEY";
        return at.say(sentence, KeyContext::Filter, Action::Confirm);
    }
    if let Some(way) = way_to_incident(at) {
        return way;
    }

    if at.state.events.filter().query.is_empty() {
        let sentence = "Only the errors matter now. Press KEY to filter the events";
        at.say(sentence, KeyContext::List, Action::Filter)
    } else {
        let sentence = "What do the errors have in common? Press KEY for top values";
        at.say(sentence, KeyContext::Events, Action::TopValues)
    }
}

fn revert_change(at: &Situation) -> Line {
    let is_in_view = is_named(Some(at.state.current_agent), INCIDENT_AGENT, at.state);

    if at.is_in(KeyContext::Counts) {
        let sentence = "Most errors are one slow vendor's. Press KEY to look for the cause";
        return at.say(sentence, KeyContext::Dialog, Action::Back);
    }
    if at.is_in(KeyContext::History) && is_in_view {
        let sentence = "With the change of the timeout selected, press KEY to revert it";
        return at.say(sentence, KeyContext::History, Action::Revert);
    }
    if let Some(way) = way_to_incident(at) {
        return way;
    }

    if at.last_action == Some(Action::PreviousChange) {
        let sentence = "A colleague has changed the settings. Press KEY to open the change";
        at.say(sentence, KeyContext::Events, Action::Open)
    } else {
        let sentence = "What changed just before? Press KEY for the last settings change";
        at.say(sentence, KeyContext::Events, Action::PreviousChange)
    }
}

fn apply_batch(at: &Situation) -> Line {
    let chat = &at.state.chat;
    let is_writing = at.is_in(KeyContext::ChatMessage);
    let is_reading = at.is_in(KeyContext::Chat);
    let has_card = chat.waiting_cards > 0;

    if at.is_in_field_of(Action::ApplyCard) {
        at.ask_for_reason()
    } else if !is_writing && !is_reading {
        at.lead_to(
            Tab::Eva,
            "Eva can clear many cases at once. Press KEY to ask her",
        )
    } else if chat.is_answering {
        Line::plain("Eva is reading the queue")
    } else if has_card && is_writing {
        let sentence = "Eva only proposes, and you decide. Press KEY to select her card";
        at.say(sentence, KeyContext::Field, Action::Back)
    } else if has_card {
        let sentence = "With her card selected, press KEY to apply it";
        at.say(sentence, KeyContext::Chat, Action::ApplyCard)
    } else if is_writing {
        let sentence = "Type clear the queue and press KEY";
        at.say(sentence, KeyContext::ChatMessage, Action::Confirm)
    } else {
        let sentence = "Press KEY to write to Eva";
        at.say(sentence, KeyContext::Chat, Action::FocusMessage)
    }
}

fn connect_own_agent(at: &Situation) -> Line {
    let way_out = at.way_out("To connect your own agent, first press KEY to leave this");

    way_out.unwrap_or_else(|| {
        let sentence = "To connect your own agent, quit with KEY and run eva-console";
        at.say(sentence, KeyContext::Console, Action::Quit)
    })
}
