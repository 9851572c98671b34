//! When a key quits at once, and when it must be pressed twice.

use jiff::Timestamp;

use super::{
    context::Context,
    keys::{Action, KeyContext},
    message::{Effect, Exit},
};
use crate::{text, time};

/// How soon the second press must follow the first.
const SECOND_PRESS_MS: i64 = 2500;

/// Notices when Ctrl-C or the quit key is pressed twice in a row, which always quits.
#[derive(Default)]
pub struct QuitGuard {
    last_action: Option<(Action, Timestamp)>,
}

impl QuitGuard {
    /// Records an action, and returns whether it is the second press of a key that quits.
    pub fn confirms_quit(&mut self, action: Action, now: Timestamp) -> bool {
        let Some((previous, pressed_at)) = self.last_action.replace((action, now)) else {
            return false;
        };

        matches!(action, Action::Interrupt | Action::Quit)
            && previous == action
            && time::millis_between(pressed_at, now) < SECOND_PRESS_MS
    }

    /// Forgets the first press, because another key has come in between.
    pub fn reset(&mut self) {
        self.last_action = None;
    }
}

/// Says what a second press of `key` would do to the batch that is running.
pub fn warn_of_batch(key: &str, cx: &mut Context) {
    let unsent = text::count(cx.state.outbox.waiting_count(), "write");
    let started_count = cx.state.outbox.pending.len();

    cx.ask_again(format!(
        "A batch is running. Press {key} again to quit, with {unsent} not sent and \
         {started_count} left in the outbox"
    ));
}

/// Quits, unless that would cut off a write or Eva's answer. In that case it asks for a second
/// press.
pub fn quit_unless_busy(cx: &mut Context) {
    let key = cx.state.keymap.key(KeyContext::Console, Action::Quit);

    if cx.state.outbox.waiting_count() > 0 {
        warn_of_batch(&key, cx);
    } else if !cx.state.outbox.pending.is_empty() {
        cx.ask_again(format!(
            "A write is being sent. Press {key} again to quit and leave it in the outbox"
        ));
    } else if cx.state.chat.is_answering {
        cx.ask_again(format!(
            "Eva is still answering. Press {key} again to quit and cut her answer short"
        ));
    } else {
        cx.emit(Effect::Exit(Exit::Quit));
    }
}
