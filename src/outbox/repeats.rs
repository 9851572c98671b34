//! Keeps a write that is given again from getting a new key while its first outcome is unknown.

use super::{Outbox, OutboxEntry};
use crate::{
    clients::WriteEndpoint,
    error::{Error, ErrorKind, Result},
    model::write::StoredWrite,
};

impl Outbox {
    /// Stores the entry and returns its id. Fails if it repeats an unsettled entry.
    pub(super) async fn add_unless_repeated(
        &self,
        endpoint: &dyn WriteEndpoint,
        entry: &OutboxEntry,
    ) -> Result<i64> {
        // If another process adds a similar entry during the comparison, the store adds nothing,
        // and the next round compares that entry too.
        loop {
            let similar = self.store.similar_entries(entry.clone()).await?;
            for earlier in &similar {
                require_different(endpoint, earlier, &entry.write)?;
            }

            let newest_compared = similar.last().map(|earlier| earlier.id);
            let adding = self.store.add_entry_after(entry.clone(), newest_compared);
            if let Some(id) = adding.await? {
                return Ok(id);
            }
        }
    }
}

/// Fails if `write` is, or may be, the earlier write given again.
fn require_different(
    endpoint: &dyn WriteEndpoint,
    earlier: &OutboxEntry,
    write: &StoredWrite,
) -> Result<()> {
    let id = earlier.id;

    // The earlier body was not stored, so nothing can tell two writes with secrets apart.
    if earlier.write.holds_secret && write.holds_secret {
        let message = format!("write {id} may be this same write, and may have landed");
        let hint = format!(
            "It held a secret, so it cannot be compared or sent again. Check its target, run \
             `eva-console outbox discard {id}`, and then give this write again"
        );
        return Err(Error::new(ErrorKind::UnknownOutcome, message).with_hint(hint));
    }

    if !earlier.write.holds_secret && endpoint.is_same_change(&earlier.write, write) {
        let message = format!("write {id} is this same write, and may have landed");
        let hint = format!(
            "`eva-console outbox retry {id}` completes it once. To make it a second time, first \
             run `eva-console outbox discard {id}`"
        );
        return Err(Error::new(ErrorKind::UnknownOutcome, message).with_hint(hint));
    }

    Ok(())
}
