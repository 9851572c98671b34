//! Turns a key or a paste into an action, or into text for the focused field.

use super::{
    App,
    keys::{Action, KeyBinding, KeyContext},
};
use crate::{
    error::Error,
    text,
    widgets::{Key, MAX_FIELD_BYTES, TextField},
};

impl App {
    pub(super) fn on_key(&mut self, key: Key) {
        let state = &mut self.cx.state;
        state.status_line.on_key(state.steady_now);
        state.typing.on_key(state.steady_now);
        state.alerts.on_key(state.steady_now);

        // Shortcuts also work while the keyboard has the Russian layout.
        let binding = self
            .binding_for(key)
            .or_else(|| self.binding_for(key.in_latin_layout()));
        if let Some(binding) = binding {
            self.perform_binding(binding);
            return;
        }

        self.quit_guard.reset();
        if self.type_into_field(key) {
            return;
        }

        // Over a slow link, Esc and the next key can arrive together, and then look like Alt with
        // that key.
        if let Some(next_key) = key.without_alt() {
            self.on_key(Key::Esc);
            self.deliver_broadcasts();
            self.on_key(next_key);
        }
    }

    pub(super) fn on_paste(&mut self, pasted: &str) {
        match self.edit_field(|field| field.paste(pasted)) {
            Some(true) => {}
            Some(false) => {
                let limit = text::size(MAX_FIELD_BYTES as u64);
                self.cx.error(&Error::failed(format!(
                    "Not pasted: a field holds at most {limit}"
                )));
            }
            None => self.cx.info("Not pasted: no text field is open"),
        }
    }

    /// Runs `edit` on the focused text field, and tells its component if the text changed. Returns
    /// `None` if no field is focused.
    pub(super) fn edit_field<T>(&mut self, edit: impl FnOnce(&mut TextField) -> T) -> Option<T> {
        let (component, cx) = self.focused_mut();
        let field = component.field()?;

        let text_before = field.text();
        let result = edit(field);
        if field.text() != text_before {
            component.on_field_changed(cx);
        }

        Some(result)
    }

    /// Returns whether a field took the key.
    fn type_into_field(&mut self, key: Key) -> bool {
        let key = match key {
            Key::Alt(_) => key.in_latin_layout(),
            other => other,
        };

        self.edit_field(|field| field.press(key)) == Some(true)
    }

    /// The parts of the key table that apply now, in the order in which they are offered a key.
    pub(super) fn key_contexts(&self) -> Vec<KeyContext> {
        let mut contexts = self.focused().key_contexts().to_vec();

        if self.dialogs.is_empty() && !contexts.contains(&KeyContext::Field) {
            contexts.push(KeyContext::Console);
        }
        contexts.push(KeyContext::Anywhere);

        contexts
    }

    fn binding_for(&self, key: Key) -> Option<&'static KeyBinding> {
        let mut contexts = self.key_contexts();

        if matches!(key, Key::Char(_)) {
            // In a field, a character is text.
            if contexts.contains(&KeyContext::Field) {
                return None;
            }
            // In a dialog, a digit must not take the operator to another tab.
            if !self.dialogs.is_empty() {
                contexts.retain(|context| *context != KeyContext::Anywhere);
            }
        }

        self.cx
            .state
            .keymap
            .bindings(&contexts)
            .find(|binding| binding.keys.contains(&key))
    }

    /// The bindings that would do something now. The footer, help and the palette list these.
    pub(super) fn available_bindings(&mut self) -> Vec<&'static KeyBinding> {
        let (component, _) = self.focused_mut();
        let has_plain_field = component.field().is_some_and(|field| !field.is_secret());

        let mut available: Vec<&KeyBinding> = Vec::new();
        for binding in self.cx.state.keymap.bindings(&self.key_contexts()) {
            let is_shadowed = available.iter().any(|earlier| {
                earlier.action == binding.action || earlier.keys[0] == binding.keys[0]
            });

            if !is_shadowed && self.is_available(binding, has_plain_field) {
                available.push(binding);
            }
        }

        available
    }

    fn is_available(&self, binding: &KeyBinding, has_plain_field: bool) -> bool {
        let state = &self.cx.state;
        if binding.writes && state.config.read_only {
            return false;
        }

        match binding.action {
            Action::NextAgent | Action::PreviousAgent => {
                state.agents.len() > 1 && self.focused().offers(binding.action, state)
            }
            Action::Doctor => !state.agents.is_empty(),
            Action::ShowCopiedText => state.last_copied.is_some(),
            Action::ShowApprovals => {
                !state.approvals.waiting.is_empty() || !state.approvals.allowed_tools.is_empty()
            }
            Action::OpenEditor => has_plain_field,
            Action::ScrollSource(_) => self.is_source_shown(),
            Action::Help | Action::Back if binding.context != KeyContext::List => true,
            _ if matches!(binding.context, KeyContext::Console | KeyContext::Anywhere) => true,
            action => self.focused().offers(action, state),
        }
    }

    /// Performs an action that was chosen earlier, such as in the palette, unless things have
    /// changed since.
    pub(super) fn perform_if_available(&mut self, action: Action) {
        let available = self.available_bindings();

        match available
            .into_iter()
            .find(|binding| binding.action == action)
        {
            Some(binding) => self.perform_binding(binding),
            None => self.cx.info("That is no longer possible"),
        }
    }

    fn perform_binding(&mut self, binding: &KeyBinding) {
        if binding.writes && self.cx.state.config.read_only {
            self.quit_guard.reset();
            self.cx.info("This console is read-only");
            return;
        }

        self.perform(binding.action);
    }
}
