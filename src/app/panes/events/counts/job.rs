//! A count that runs in the background, and the lines that say how it is doing.

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        keys::{Action, KeyContext},
        message::Task,
        pending::Loading,
        state::State,
    },
    error::Error,
    widgets::{Line, Role},
    workflows::{counting::Counted, query::Query},
};

/// One count at a time, whose result is a `T`.
pub struct CountJob<T> {
    loading: Loading<Counted<T>>,
    /// A bar, while histories are being read.
    progress: String,
    /// Why the last count is partial.
    pub caveats: Vec<String>,
    error: Option<Error>,
    was_stopped: bool,
}

impl<T> Default for CountJob<T> {
    fn default() -> Self {
        Self {
            loading: Loading::default(),
            progress: String::new(),
            caveats: Vec::new(),
            error: None,
            was_stopped: false,
        }
    }
}

impl<T: Clone + 'static> CountJob<T> {
    /// Takes the place of any count that is running.
    pub fn start(&mut self, query: impl Query<Output = Counted<T>>, cx: &mut Context) {
        self.stop(cx);

        *self = Self {
            loading: cx.query(query),
            caveats: cx.state.history_caveats(),
            ..Self::default()
        };
    }

    pub fn is_running(&self) -> bool {
        self.loading.is_waiting()
    }

    /// Returns false if no count was running.
    pub fn stop(&mut self, cx: &mut Context) -> bool {
        let Some(id) = self.loading.id() else {
            return false;
        };

        cx.run(Task::Cancel(id));
        self.loading.forget();
        self.was_stopped = true;
        true
    }

    /// Returns the result, if this broadcast carries it.
    pub fn resolve(&mut self, broadcast: &Broadcast) -> Option<T> {
        if let Some(progress) = self.loading.progress(broadcast) {
            progress.clone_into(&mut self.progress);
        }

        match self.loading.resolve(broadcast)? {
            Ok(counted) => {
                // What has failed in this count comes before what is always missing.
                self.caveats.splice(..0, counted.caveats);
                Some(counted.result)
            }
            Err(error) => {
                self.error = Some(error);
                None
            }
        }
    }

    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Says that the count is running, or why it has no whole result.
    pub fn status_lines(&self, state: &State) -> Vec<Line> {
        if self.is_running() {
            return vec![running_line(&self.progress, state)];
        }
        if self.was_stopped {
            return vec![Line::new(
                Role::Warning,
                "Stopped before there was a result",
            )];
        }

        match &self.error {
            Some(error) => vec![Line::error(error)],
            None => caveat_lines(&self.caveats),
        }
    }
}

pub fn running_line(progress: &str, state: &State) -> Line {
    let key = state.keymap.key(KeyContext::Dialog, Action::Back);

    Line::new(Role::Warning, format!("Counting… {progress}"))
        .and(Role::Muted, format!(" {key} stops"))
}

/// A few lines at most, so that many failing agents leave room for the result.
pub fn caveat_lines(caveats: &[String]) -> Vec<Line> {
    const MOST_LISTED: usize = 2;

    let listed = caveats.iter().take(MOST_LISTED);
    let mut lines: Vec<Line> = listed.map(|text| Line::new(Role::Warning, text)).collect();
    if caveats.len() > MOST_LISTED {
        let rest = caveats.len() - MOST_LISTED;
        lines.push(Line::new(
            Role::Warning,
            format!("and {rest} more like these"),
        ));
    }

    lines
}
