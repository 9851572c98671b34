//! Finds, in the history of writes, the kind of candidate that an agent accepts.

use rusqlite::OptionalExtension;

use super::Store;
use crate::{config::Address, error::Result, model::case::ActionKind};

impl Store {
    /// The kind in the newest selection that the agent at this address has accepted.
    pub async fn last_selected_kind(&self, address: &Address) -> Result<Option<String>> {
        let query = "SELECT substr(action, length(?2) + 1) FROM outbox
                     WHERE address = ?1 AND state = 'done'
                     AND target LIKE 'case %' AND action LIKE ?2 || '%'
                     ORDER BY id DESC LIMIT 1";
        let prefix = ActionKind::Select.stored_name();
        let address = address.to_string();

        self.run(move |db| {
            db.query_row(query, [&address, prefix], |row| row.get(0))
                .optional()
        })
        .await
    }
}
