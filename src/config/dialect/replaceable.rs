//! A connection's dialect, which can be replaced while the connection's client is in use.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use tokio::sync::Notify;

use super::Dialect;

/// Dereferences to the newest dialect that it was given. A clone starts with that dialect, and does
/// not follow a later replacement.
///
/// A request that is under way may still borrow an earlier dialect, so each one is kept.
#[derive(Debug)]
pub struct ReplaceableDialect {
    first: Version,
    replaced: Notify,
}

/// One dialect, and the one that has replaced it.
#[derive(Debug)]
struct Version {
    dialect: Arc<Dialect>,
    next: OnceLock<Box<Version>>,
}

impl Version {
    fn new(dialect: Arc<Dialect>) -> Self {
        Self {
            dialect,
            next: OnceLock::new(),
        }
    }
}

impl ReplaceableDialect {
    pub fn current(&self) -> Arc<Dialect> {
        self.newest().dialect.clone()
    }

    pub fn replace(&self, dialect: Arc<Dialect>) {
        let mut version = Box::new(Version::new(dialect));

        // This fails only if another replacement has just come first.
        while let Err(refused) = self.newest().next.set(version) {
            version = refused;
        }
        self.replaced.notify_one();
    }

    /// Waits until the dialect has been replaced. Only one task may wait.
    pub async fn wait_for_replacement(&self) {
        self.replaced.notified().await;
    }

    fn newest(&self) -> &Version {
        let mut version = &self.first;
        while let Some(next) = version.next.get() {
            version = next;
        }

        version
    }
}

impl Deref for ReplaceableDialect {
    type Target = Dialect;

    fn deref(&self) -> &Dialect {
        &self.newest().dialect
    }
}

impl Clone for ReplaceableDialect {
    fn clone(&self) -> Self {
        self.current().into()
    }
}

impl From<Arc<Dialect>> for ReplaceableDialect {
    fn from(dialect: Arc<Dialect>) -> Self {
        Self {
            first: Version::new(dialect),
            replaced: Notify::new(),
        }
    }
}

impl From<Dialect> for ReplaceableDialect {
    fn from(dialect: Dialect) -> Self {
        Arc::new(dialect).into()
    }
}
