//! Completes the local path that is being typed in a text field.

use crate::{
    app::{broadcast::Broadcast, context::Context, pending::Loading},
    workflows::saving::CompletePath,
};

const MOST_SUGGESTIONS: usize = 8;

/// The completion that was asked for. Its owner resets it whenever the field's text changes.
#[derive(Default)]
pub struct PathCompleter {
    completions: Loading<Vec<String>>,
    /// What to show under the field.
    pub suggestions: Vec<String>,
}

impl PathCompleter {
    pub fn start(&mut self, typed: String, cx: &mut Context) {
        self.completions = cx.query(CompletePath { typed });
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }

    /// Returns the field's new text, which goes as far as all the paths agree.
    pub fn resolve(&mut self, broadcast: &Broadcast) -> Option<String> {
        let paths = self.completions.resolve(broadcast)?.ok()?;
        self.suggestions = suggestions_for(&paths);

        (!paths.is_empty()).then(|| common_prefix(&paths))
    }
}

fn suggestions_for(paths: &[String]) -> Vec<String> {
    match paths {
        [] => return vec!["(no file starts like that)".to_owned()],
        [_] => return Vec::new(),
        _ => {}
    }

    let listed = paths.iter().take(MOST_SUGGESTIONS);
    let mut suggestions: Vec<String> = listed.map(|path| last_name(path).to_owned()).collect();
    if paths.len() > MOST_SUGGESTIONS {
        suggestions.push(format!("and {} more", paths.len() - MOST_SUGGESTIONS));
    }

    suggestions
}

fn common_prefix(paths: &[String]) -> String {
    let mut prefix = paths.first().cloned().unwrap_or_default();

    while !paths.iter().all(|path| path.starts_with(&prefix)) {
        prefix.pop();
    }

    prefix
}

/// The last name in a path. A folder keeps its trailing slash.
fn last_name(path: &str) -> &str {
    match path.trim_end_matches('/').rfind('/') {
        Some(slash) => &path[slash + 1..],
        None => path,
    }
}
