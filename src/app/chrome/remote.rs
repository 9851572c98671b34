//! How a pane shows that its data is loading, is stale, or could not be read.

use crate::{
    app::state::remote::Remote,
    widgets::{Line, Role},
};

/// A panel's title, marked as stale if the panel's data could not be refreshed.
pub fn panel_title<T>(text: impl Into<String>, remote: &Remote<T>) -> Line {
    let is_stale = remote.value.is_some() && remote.error.is_some();
    let mark = if is_stale { " (stale)" } else { "" };

    Line::new(Role::Title, text).and(Role::Warning, mark)
}

/// What a panel says instead of its data, or above data that is stale. Empty if all is well.
pub fn loading_or_error<T>(remote: &Remote<T>) -> Vec<Line> {
    match &remote.error {
        Some(error) if error.is_not_offered() => vec![Line::muted(&error.message)],
        Some(error) => vec![Line::error(error)],
        None if remote.is_loading() => vec![Line::muted("Loading…")],
        None => Vec::new(),
    }
}
