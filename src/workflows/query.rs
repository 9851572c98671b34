//! Background work that the console asks for, and that answers with one value.
//!
//! Each workflow defines its own queries. A query names the type of its answer, so adding one edits
//! no central list.

use std::{any::Any, fmt::Debug};

use futures_util::future::BoxFuture;

use super::Services;
use crate::{error::Result, net::Progress};

/// A request for background work. Writes to a service are not queries: they go through the outbox.
pub trait Query: Any + Debug + Send {
    type Output: Clone + Send + 'static;

    /// `progress` takes a line for the operator, for work that may take long.
    fn run(
        self,
        services: &Services,
        progress: Progress<'_>,
    ) -> impl Future<Output = Result<Self::Output>> + Send;
}

/// The `Result<Output>` of some query, with its type hidden so that one channel can carry them all.
pub type AnyOutput = Box<dyn Any + Send>;

/// A [`Query`] with its type hidden, so that the runtime can run them all in the same way.
pub trait AnyQuery: Any + Debug + Send {
    fn run_boxed<'a>(
        self: Box<Self>,
        services: &'a Services,
        progress: Progress<'a>,
    ) -> BoxFuture<'a, AnyOutput>;

    /// The output that this query would give if it failed with `error`.
    #[cfg(test)]
    fn failure(&self, error: crate::error::Error) -> AnyOutput;
}

impl<Q: Query> AnyQuery for Q {
    fn run_boxed<'a>(
        self: Box<Self>,
        services: &'a Services,
        progress: Progress<'a>,
    ) -> BoxFuture<'a, AnyOutput> {
        Box::pin(async move {
            let output = self.run(services, progress).await;

            Box::new(output) as AnyOutput
        })
    }

    #[cfg(test)]
    fn failure(&self, error: crate::error::Error) -> AnyOutput {
        Box::new(Result::<Q::Output>::Err(error))
    }
}
