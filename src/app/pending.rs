//! Ties a request to its reply: by id, so that a late reply is dropped, and by type, so that none
//! is misread.

use std::marker::PhantomData;

use super::{broadcast::Broadcast, message::RequestId};
use crate::error::Result;

/// A reply of type `T` that a component waits for, from a query or from a dialog.
///
/// The default value waits for nothing. Replacing a `Pending` drops the reply that it waited for.
pub struct Pending<T> {
    id: Option<RequestId>,
    reply_type: PhantomData<T>,
}

/// The result of a query that a component waits for.
pub type Loading<T> = Pending<Result<T>>;

impl<T> Default for Pending<T> {
    fn default() -> Self {
        Self {
            id: None,
            reply_type: PhantomData,
        }
    }
}

impl<T: Clone + 'static> Pending<T> {
    pub fn new(id: RequestId) -> Self {
        Self {
            id: Some(id),
            reply_type: PhantomData,
        }
    }

    pub fn id(&self) -> Option<RequestId> {
        self.id
    }

    pub fn is_waiting(&self) -> bool {
        self.id.is_some()
    }

    /// Stops waiting. The reply is ignored if it still comes.
    pub fn forget(&mut self) {
        self.id = None;
    }

    /// Returns the reply if this broadcast carries it, and then stops waiting.
    pub fn resolve(&mut self, broadcast: &Broadcast) -> Option<T> {
        let Broadcast::Reply(id, value) = broadcast else {
            return None;
        };
        if self.id != Some(*id) {
            return None;
        }

        self.id = None;
        value.downcast_ref::<T>().cloned()
    }

    /// Returns the line of progress if this broadcast carries one for the request.
    pub fn progress<'a>(&self, broadcast: &'a Broadcast) -> Option<&'a str> {
        match broadcast {
            Broadcast::Progress(id, text) if self.id == Some(*id) => Some(text),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(id: u64, text: &'static str) -> Broadcast {
        Broadcast::Reply(RequestId(id), Box::new(text))
    }

    #[test]
    fn the_reply_to_an_earlier_request_is_ignored() {
        let mut pending = Pending::<&str>::new(RequestId(2));

        assert_eq!(pending.resolve(&reply(1, "late")), None);
        assert_eq!(pending.resolve(&reply(2, "wanted")), Some("wanted"));
    }

    #[test]
    fn a_reply_is_taken_only_once() {
        let mut pending = Pending::<&str>::new(RequestId(1));

        pending.resolve(&reply(1, "first"));

        assert_eq!(pending.resolve(&reply(1, "again")), None);
    }
}
