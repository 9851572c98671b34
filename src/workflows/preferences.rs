//! Choices that the operator makes in the console, and that later runs remember.

use std::{fmt::Debug, marker::PhantomData};

use serde::{Serialize, de::DeserializeOwned};

use super::{Services, query::Query};
use crate::{error::Result, net::Progress};

/// A value that is stored as JSON under a name.
pub trait Preference:
    Clone + Debug + Default + Serialize + DeserializeOwned + Send + 'static
{
    /// If the name changed, what operators have stored could no longer be found.
    const NAME: &'static str;
}

/// Reads a preference. The answer is its default if none is stored.
#[derive(Debug, Default)]
pub struct LoadPreference<T>(PhantomData<T>);

impl<T: Preference> Query for LoadPreference<T> {
    type Output = T;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<T> {
        let stored = services.outbox.store.preference(T::NAME).await?;

        Ok(stored.unwrap_or_default())
    }
}

/// Stores a preference.
#[derive(Debug)]
pub struct SavePreference<T>(pub T);

impl<T: Preference> Query for SavePreference<T> {
    type Output = ();

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<()> {
        services.outbox.store.save_preference(T::NAME, self.0).await
    }
}
