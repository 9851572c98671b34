//! A value that is read from a service, and may be missing or stale.

use std::sync::Arc;

use crate::{
    error::{Error, Result},
    model::case::{Case, CaseListing},
};

/// The last value that was read, and the error of the last read if that read failed.
///
/// A failed read leaves the earlier value in place. The value is then stale.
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
    /// Records the result of a read.
    pub fn set(&mut self, result: Result<T>) {
        match result {
            Ok(value) => {
                self.value = Some(value);
                self.error = None;
            }
            Err(error) => self.error = Some(error),
        }
    }

    /// Whether the last read failed because the reply was not understood.
    pub fn is_misread(&self) -> bool {
        self.error.as_ref().is_some_and(Error::suggests_doctor)
    }

    /// Whether the first read has no result yet.
    pub fn is_loading(&self) -> bool {
        self.value.is_none() && self.error.is_none()
    }
}

impl Remote<CaseListing> {
    pub fn cases(&self) -> &[Arc<Case>] {
        self.value.as_ref().map_or(&[], |listing| &listing.cases)
    }

    /// Why the listing may lack some of the agent's cases.
    pub fn why_incomplete(&self) -> Option<&Error> {
        // If the agent does not offer cases at all, then no case is missing.
        if let Some(error) = &self.error
            && !error.is_not_offered()
        {
            return Some(error);
        }

        self.value.as_ref()?.incomplete.as_ref()
    }
}
