//! Stores the choices that the operator makes in the console, such as the columns of the queue.

use rusqlite::OptionalExtension;
use serde::{Serialize, de::DeserializeOwned};

use super::Store;
use crate::error::{ErrorContext, Result};

impl Store {
    /// The preference with this name. One that cannot be parsed counts as none.
    pub async fn preference<T: DeserializeOwned>(&self, name: &'static str) -> Result<Option<T>> {
        let query = "SELECT value FROM preferences WHERE name = ?";

        let stored: Option<String> = self
            .run(move |db| db.query_row(query, [name], |row| row.get(0)).optional())
            .await?;

        Ok(stored.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub async fn save_preference(&self, name: &'static str, value: impl Serialize) -> Result<()> {
        let json = serde_json::to_string(&value).context(format!("cannot store {name}"))?;
        let statement = "REPLACE INTO preferences VALUES (?, ?)";

        self.run(move |db| db.execute(statement, [name, json.as_str()]))
            .await?;

        Ok(())
    }
}
