//! The last row of the screen, which names the keys that work now.

use crate::{
    app::{
        component::Component,
        keys::{Action, KeyBinding, KeyContext},
    },
    widgets::{Line, Role},
};

/// The footer's hints, grouped by how readily they are dropped when the screen is narrow.
#[derive(Default)]
pub struct Hints {
    /// The keys of a search that is in force, and the actions that this tab or dialog promotes.
    /// They get room first.
    promoted: Vec<Line>,
    /// The writes that come first among the actions of this tab or dialog. They get room before
    /// the filter does.
    leading_writes: Vec<Line>,
    /// The other actions of this tab or dialog.
    specific: Vec<Line>,
    /// The actions that every list or every tab has. They are dropped first.
    general: Vec<Line>,
    /// Empty if nothing can be filtered.
    filter: Line,
    /// The ways out, and the ways to find every other key. They are never dropped.
    essential: Line,
}

/// The hints for the bindings that are available in the focused component.
pub fn hints(available: &[&KeyBinding], focused: &dyn Component) -> Hints {
    let mut hints = Hints::default();

    for binding in available {
        let word = word_for(binding, focused);
        if word.is_empty() {
            continue;
        }

        let key = Line::new(Role::Key, format!(" {}", binding.keys[0]));
        let hint = key.and(Role::Text, format!(" {word} "));

        match (binding.action, binding.context) {
            (Action::Back | Action::Palette | Action::Help | Action::Interrupt, _) => {
                hints.essential = hints.essential.join(hint);
            }
            (Action::NextMatch | Action::PreviousMatch, _) => hints.promoted.push(hint),
            (action, _) if focused.promotes(action) => hints.promoted.push(hint),
            (Action::Filter, _) => hints.filter = hint,
            (_, KeyContext::List | KeyContext::Console) => hints.general.push(hint),
            _ if binding.writes && hints.specific.is_empty() => hints.leading_writes.push(hint),
            _ => hints.specific.push(hint),
        }
    }

    hints
}

/// The word beside the binding's key. An empty word hides the binding.
fn word_for(binding: &KeyBinding, focused: &dyn Component) -> &'static str {
    if let Some(word) = focused.hint(binding.action) {
        return word;
    }

    match binding.action {
        Action::Back if focused.is_in_detail() => "back",
        Action::Open if focused.is_in_detail() => "",
        _ => binding.hint,
    }
}

impl Hints {
    /// The footer for a screen of this width.
    pub fn line(&self, width: usize) -> Line {
        let mut room = width.saturating_sub(self.essential.width());

        let leading = [self.promoted.as_slice(), &self.leading_writes].concat();
        let shown_leading = take_fitting(&leading, &mut room);
        let filter = take_fitting(std::slice::from_ref(&self.filter), &mut room);

        // A short hint must not take the place of a more important one that did not fit.
        let others = [self.specific.as_slice(), &self.general].concat();
        let others = if shown_leading.len() == leading.len() {
            take_fitting(&others, &mut room)
        } else {
            &[]
        };

        let shown = shown_leading.iter().chain(others).chain(filter);
        let line = shown.cloned().fold(Line::default(), Line::join);

        line.join(self.essential.clone())
    }
}

/// Returns the hints before the first that does not fit, and takes their width out of `room`.
fn take_fitting<'a>(hints: &'a [Line], room: &mut usize) -> &'a [Line] {
    for (position, hint) in hints.iter().enumerate() {
        match room.checked_sub(hint.width()) {
            Some(room_left) => *room = room_left,
            None => return &hints[..position],
        }
    }

    hints
}
