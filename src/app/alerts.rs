//! Tells the operator of alerts, lists the recent ones, and goes to what an alert is about.
//!
//! `workflows::alerts` decides what is an alert. The status line is drawn in `chrome`.

use super::{
    broadcast::Broadcast,
    context::Context,
    dialogs::{
        approvals::ApprovalsDialog,
        outbox::OutboxDialog,
        picker::{Choice, Picker},
    },
    message::{Effect, Message, Task},
    pending::Pending,
    state::{State, alerts::MOST_RECENT},
    tab::Tab,
};
use crate::{
    clock::Moment,
    model::event::FeedUpdate,
    text, time,
    widgets::table::Column,
    workflows::{
        TargetState,
        alerts::{self, Subject},
        watch::AgentUpdate,
    },
};

const PROGRAM_NAME: &str = "eva-console";
const TIME_WIDTH: usize = 8;
/// No row of the list is wider, so longer text need not be kept in it.
const MOST_ROW_WIDTH: usize = 200;

/// Shows a message to the detector, and passes on whatever has become due.
pub fn on_message(message: &Message, now: Moment, cx: &mut Context) {
    let detector = &mut cx.state.alerts.detector;

    match message {
        // Events come by the thousand, and none is an alert.
        Message::Agent(_, AgentUpdate::Feed(FeedUpdate::Live(_))) => return,
        Message::Agent(agent, update) => detector.on_agent_update(*agent, update, now),
        Message::DialectReplaced(agent, _) => detector.forget_cases(*agent),
        Message::Inbox(inbox) => detector.on_inbox(inbox, now),
        Message::HallPolled(Ok(has_more)) if !has_more => detector.on_hall_caught_up(),
        Message::Outbox(rows) => detector.on_outbox(rows, now),
        Message::Approvals(waiting) => {
            let waiting = waiting
                .iter()
                .map(|approval| (approval.id, approval.stage.as_str()));
            detector.on_approvals(waiting, now);
        }
        Message::WriteFinished(write, result) => {
            if let Some(Ok(TargetState::Case(case))) = &result.target_state
                && let Some(agent) = write.connection.agent()
            {
                detector.on_case_read(agent, case, now);
            }
        }
        Message::Tick => {}
        _ => return,
    }

    cx.state.alerts.collect(now);
    interrupt_if_burst_has_ended(cx);
}

fn interrupt_if_burst_has_ended(cx: &mut Context) {
    let Some(burst) = cx.state.alerts.burst.take_if_ended(cx.state.steady_now) else {
        return;
    };

    if cx.state.config.bell {
        cx.emit(Effect::Bell);
    }
    cx.emit(Effect::Notify(alerts::summary(&burst)));
    if cx.state.config.alerts.command.is_some() {
        cx.run(Task::RunAlertCommand(burst));
    }
}

/// The terminal's title, such as "(3) eva-console: mail down". It holds no text from a service.
pub fn title(state: &State) -> String {
    let mut title = match state.alerts.unseen.len() {
        0 => PROGRAM_NAME.to_owned(),
        count => format!("({count}) {PROGRAM_NAME}"),
    };

    match state.alerts.detector.agents_down().as_slice() {
        [] => {}
        [name] => title += &format!(": {name} down"),
        names => title += &format!(": {} agents down", names.len()),
    }

    title
}

/// Opens the list of recent alerts. The reply is the subject of the one that the operator chooses.
pub fn open_list(cx: &mut Context) -> Pending<Subject> {
    cx.state.alerts.unseen.clear();

    let recent = &cx.state.alerts.recent;
    if recent.is_empty() {
        cx.info("There has been no alert since the console started");
        return Pending::default();
    }

    let title = if recent.len() == MOST_RECENT {
        format!("The last {MOST_RECENT} alerts")
    } else {
        "Recent alerts".to_owned()
    };
    let columns = vec![Column::fixed("Time", TIME_WIDTH), Column::flexible("Alert")];
    let choices = recent.iter().map(|row| Choice {
        cells: vec![
            time::clock(row.alert.time, &cx.state.zone),
            text::clip(&row.text, MOST_ROW_WIDTH).into_owned(),
        ],
        value: row.alert.subject.clone(),
    });

    Picker::table(title, columns, choices.collect()).open(cx)
}

/// Shows the case, the agent, the thread, the approval or the write.
pub fn go_to(subject: Subject, cx: &mut Context) {
    match subject {
        Subject::NewCase { agent, id, .. } => {
            cx.broadcast(Broadcast::TabShown(Tab::Cases));
            cx.broadcast(Broadcast::ShowCase { agent, id });
        }
        Subject::AgentDown(agent) | Subject::AgentUp(agent) => {
            cx.broadcast(Broadcast::TabShown(Tab::Agent));
            cx.broadcast(Broadcast::GoToAgent(agent));
        }
        Subject::HallMessage(thread_id) => {
            cx.broadcast(Broadcast::TabShown(Tab::Hall));
            cx.broadcast(Broadcast::ShowThread(thread_id));
        }
        Subject::Approval(id) => {
            let waiting = &cx.state.approvals.waiting;

            if waiting.iter().any(|approval| approval.id == id) {
                cx.open(ApprovalsDialog::new(&cx.state).starting_at(id));
            } else {
                cx.info("That approval no longer waits. The outbox's history has the decision");
            }
        }
        Subject::UnknownWrite(id) => cx.open(OutboxDialog::new(&cx.state).starting_at(id)),
    }
}
