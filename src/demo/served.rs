//! A handle on one of the demo's services: its address, its token and its state.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use uuid::Uuid;

use super::agent::DemoAgent;

/// An agent, the hall or Eva's kernel, as the demo serves it. All clones share one state.
pub struct DemoService<S = DemoAgent> {
    pub name: &'static str,
    pub url: String,
    /// The bearer token that every request must carry.
    pub token: String,
    state: Arc<Mutex<S>>,
}

impl<S> DemoService<S> {
    /// Gives the service a random token.
    pub(super) fn new(name: &'static str, url: String, state: S) -> Self {
        Self {
            name,
            url,
            token: Uuid::new_v4().simple().to_string(),
            state: Arc::new(Mutex::new(state)),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, S> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn token_file_name(&self) -> String {
        format!("{}.token", self.name)
    }

    /// The TOML table that connects the console to this service.
    pub(super) fn config_table(&self, table_name: &str) -> String {
        let url = &self.url;
        let token_file = self.token_file_name();

        format!("\n[{table_name}]\nurl = \"{url}\"\ntoken_file = \"{token_file}\"\n")
    }
}

// A derived `Clone` would require `S: Clone`.
impl<S> Clone for DemoService<S> {
    fn clone(&self) -> Self {
        Self {
            name: self.name,
            url: self.url.clone(),
            token: self.token.clone(),
            state: self.state.clone(),
        }
    }
}
