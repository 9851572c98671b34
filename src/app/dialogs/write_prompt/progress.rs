//! Says how far a batch has come and whom it is waiting for, in the prompt and behind other tabs.

use super::{
    Phase, WritePrompt,
    send_queue::{Backlog, SendQueue},
};
use crate::{
    app::{
        keys::{Action, KeyContext},
        state::State,
        tab::Tab,
    },
    time,
    widgets::{Line, Role},
};

const MOST_CONNECTIONS_NAMED: usize = 2;
/// A shorter wait is not worth pointing out.
const SLOW_SECONDS: i64 = 2;

impl WritePrompt {
    /// The status of a batch that is being sent.
    pub(super) fn progress_lines(&self, queue: &SendQueue, state: &State) -> Vec<Line> {
        let tab_key = |tab| state.keymap.key_in_field(Action::Tab(tab));
        let hint = format!(
            "{} to {} leave it running. {} stops the writes that have not left.",
            tab_key(Tab::Agent),
            tab_key(Tab::Views),
            state.keymap.leave_key()
        );

        vec![
            progress(queue, state),
            self.status.clone(),
            Line::muted(hint),
        ]
    }

    /// The status line's text while the prompt is out of sight.
    pub(super) fn background_line(&self, state: &State) -> Line {
        let title = Line::plain(format!("{}. ", self.intent.title()));

        match &self.phase {
            Phase::Sending(queue) => title.join(progress(queue, state)),
            _ => title.join(self.intent.batch_summary(state)),
        }
    }

    /// The line that offers the intent's second step, with its key.
    pub(super) fn second_step_line(&self, state: &State) -> Option<Line> {
        let step = self.intent.second_step()?;
        let key = state.keymap.key(KeyContext::Prompt, Action::SecondStep);

        let line = if step.is_chosen {
            Line::new(Role::Good, format!("[x] {}", step.label))
        } else {
            Line::plain(format!("[ ] {}", step.label))
        };
        Some(line.and(Role::Muted, format!(" ({key})")))
    }
}

/// For example "Sent 550 of 600, waiting for mail (48, silent for 7 s), billing (2)."
fn progress(queue: &SendQueue, state: &State) -> Line {
    let finished = queue.total.saturating_sub(queue.len());
    let mut line = Line::plain(format!("Sent {finished} of {}, waiting for ", queue.total));

    let backlogs = queue.backlogs();
    for (position, backlog) in backlogs.iter().take(MOST_CONNECTIONS_NAMED).enumerate() {
        if position > 0 {
            line = line.and(Role::Text, ", ");
        }
        line = line.join(backlog_line(backlog, state));
    }

    match backlogs.len().saturating_sub(MOST_CONNECTIONS_NAMED) {
        0 => line.and(Role::Text, "."),
        more => line.and(Role::Text, format!(" and {more} more.")),
    }
}

fn backlog_line(backlog: &Backlog, state: &State) -> Line {
    let connection = backlog.connection.in_config(&state.config);
    let name = connection.map_or("", |connection| &connection.name);
    let count = backlog.write_count;

    let seconds = time::millis_between(backlog.since, state.steady_now) / 1000;
    if seconds < SLOW_SECONDS {
        return Line::plain(format!("{name} ({count})"));
    }

    Line::new(
        Role::Warning,
        format!("{name} ({count}, silent for {seconds} s)"),
    )
}
