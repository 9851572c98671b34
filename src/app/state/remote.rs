//! A value that is read from a service, and may be missing or stale.

use std::sync::Arc;

use crate::{
    error::{Error, Result},
    model::case::{Case, Listing},
};

/// The last good value, which a failed refresh leaves in place and marks stale.
#[derive(Clone, Debug)]
pub struct Remote<T> {
    pub value: Option<T>,
    pub error: Option<Error>,
}

impl<T> Default for Remote<T> {
    fn default() -> Self {
        Self {
            value: None,
            error: None,
        }
    }
}

impl<T> Remote<T> {
    pub fn set(&mut self, result: Result<T>) {
        match result {
            Ok(value) => {
                *self = Self {
                    value: Some(value),
                    error: None,
                }
            }
            Err(error) => self.error = Some(error),
        }
    }

    pub fn is_loading(&self) -> bool {
        self.value.is_none() && self.error.is_none()
    }
}

impl Remote<Listing> {
    pub fn cases(&self) -> &[Arc<Case>] {
        self.value.as_ref().map_or(&[], |listing| &listing.cases)
    }

    /// Why these may not be all of the agent's cases. An agent that offers none hides none.
    pub fn shortfall(&self) -> Option<&Error> {
        let failure = self.error.as_ref().filter(|error| !error.is_not_offered());
        failure.or(self
            .value
            .as_ref()
            .and_then(|listing| listing.incomplete.as_ref()))
    }
}
