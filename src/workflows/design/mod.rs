//! Designing an API with Eva: making cards for an OpenAPI file, applying them and undoing them.
//!
//! These functions are slow on a large file, so callers must not run them on the async threads.

mod alignment;
mod file;
mod outline;
mod queries;
mod snapshot;
mod splice;
pub mod syntax;
#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use serde_json::Value;

use self::{
    file::{DesignFile, FileStamp},
    snapshot::FormattingLoss,
};
pub use self::{
    queries::{ApplyCardToFile, DesignState, LoadDesign, UndoInFile},
    snapshot::DocumentSnapshot,
};
use crate::{
    cards::{
        CardPatch, CardTarget,
        openapi::{
            ApiOperation, resources,
            rules::{self, Focus, ReadOperations},
        },
        ops::Op,
    },
    error::{Error, Result},
    json::Change,
    text,
};

/// A larger file is not read until it is first needed, so that the console starts without delay.
const MAX_BYTES_READ_AT_START: u64 = 1 << 20;
/// How much of the comments that a card removes is quoted in the warning.
const MAX_QUOTED_COMMENTS_WIDTH: usize = 300;

/// The OpenAPI file that is open for design, and what has been done to it since it was opened.
pub struct Design {
    file: DesignFile,
    state: Mutex<FileState>,
    /// The focus has a separate lock, so that using it never waits for slow work on the file.
    focus: Mutex<Focus>,
}

/// What the console knows about the file.
struct FileState {
    /// The last content of the file that was valid.
    snapshot: Arc<DocumentSnapshot>,
    /// The stamp that the file had when it was last read.
    stamp: Option<FileStamp>,
    /// Why the content that was last read cannot be used.
    parse_error: Option<Error>,
    /// What the model has read, by chat id.
    read_by_chat: HashMap<String, ReadOperations>,
    /// The digests of all that this console has written. Any other content is another program's.
    written_digests: HashSet<String>,
    undo_stack: Vec<AppliedCard>,
}

/// What is needed to undo one card.
struct AppliedCard {
    card_id: String,
    /// `None` if the card created the file.
    bytes_before: Option<Vec<u8>>,
    digest_after: String,
}

/// The result of trying to apply a card to the file.
#[derive(Clone, Debug, PartialEq)]
pub enum ApplyResult {
    Done,
    /// Nothing was written, because the operator must confirm first.
    NeedsConfirmation {
        /// The warnings to show.
        reasons: Vec<String>,
        /// What the card would change in the file as it is now.
        changes: Vec<Change>,
        /// The file's current digest. To confirm, apply the card again with this digest.
        digest: String,
    },
}

impl Design {
    pub fn open(path: &Path) -> Result<Self> {
        let file = DesignFile::locate(path)?;

        // A large file starts with no stamp, so its first use sees a change and reads it.
        let stamp = file
            .stamp()
            .filter(|stamp| stamp.size <= MAX_BYTES_READ_AT_START);
        let bytes = if stamp.is_some() { file.read()? } else { None };

        let state = FileState {
            snapshot: Arc::new(DocumentSnapshot::parse(&file.path, bytes)?),
            stamp,
            parse_error: None,
            read_by_chat: HashMap::new(),
            written_digests: HashSet::new(),
            undo_stack: Vec::new(),
        };
        Ok(Self {
            file,
            state: Mutex::new(state),
            focus: Mutex::default(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn focus(&self) -> MutexGuard<'_, Focus> {
        self.focus.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The file as it is now.
    pub fn current(&self) -> Result<Arc<DocumentSnapshot>> {
        let state = self.lock_state(Reread::IfStampChanged)?;
        Ok(state.snapshot.clone())
    }

    /// Records that the model has read an operation in this chat, which allows it to edit that one.
    pub fn record_operation_read(
        &self,
        chat_id: &str,
        operation: ApiOperation,
        definition: Value,
    ) -> Result<()> {
        let mut state = self.lock_state(Reread::IfStampChanged)?;

        let read_operations = state.read_by_chat.entry(chat_id.to_owned()).or_default();
        read_operations.insert(operation, definition);
        Ok(())
    }

    /// Checks the model's patch against the rules, and makes a card of it. Nothing is written.
    pub fn propose(&self, chat_id: &str, summary: String, ops: Vec<Op>) -> Result<CardPatch> {
        let refusal = |reason: String| Error::failed(reason).context("refused");

        let mut state = self.lock_state(Reread::Always)?;
        let snapshot = state.snapshot.clone();
        let before = &snapshot.document;
        let after = rules::apply(before, &ops).map_err(refusal)?;

        let focus = self.focus().clone();
        let read_operations = state.read_by_chat.entry(chat_id.to_owned()).or_default();
        rules::check_proposal(before, &after, &focus, read_operations).map_err(refusal)?;

        let changes = rules::changes(before, &after);
        if changes.is_empty() {
            return Err(refusal("the document has this already".to_owned()));
        }

        let changed_operations = rules::changed_operations(before, &after);
        let target = CardTarget::Spec {
            path: self.path().to_owned(),
            digest: snapshot.digest.clone(),
            affects: changed_operations
                .iter()
                .map(ApiOperation::to_string)
                .collect(),
            resources: resources::affected(before, &after, &changed_operations),
        };
        Ok(CardPatch {
            target,
            summary,
            ops,
            changes,
            cautions: Vec::new(),
        })
    }

    /// Writes a card to the file, unless there are warnings that the operator has yet to confirm.
    /// Once they have confirmed, `confirmed_digest` is the digest from
    /// [`ApplyResult::NeedsConfirmation`].
    pub fn apply(
        &self,
        card_id: &str,
        patch: &CardPatch,
        confirmed_digest: Option<&str>,
    ) -> Result<ApplyResult> {
        let digest_when_proposed = self.digest_in_target(&patch.target)?;

        let mut state = self.lock_state(Reread::Always)?;
        let old = state.snapshot.clone();
        let patched = rules::apply(&old.document, &patch.ops)
            .map_err(|reason| Error::failed(reason).context("the card no longer fits the file"))?;
        let changes = rules::changes(&old.document, &patched);
        let (new, loss) = old.with_document(patched)?;

        let mut reasons = Vec::new();
        if old.digest != digest_when_proposed && !state.written_digests.contains(&old.digest) {
            let reason = "The file has been changed by another program since the card was made.";
            reasons.push(reason.to_owned());
        }
        if changes != patch.changes {
            reasons.push("The card now does something other than it showed.".to_owned());
        }
        if let Some(loss) = loss {
            reasons.push(describe_loss(&loss));
        }

        let is_confirmed = confirmed_digest == Some(&old.digest);
        if !reasons.is_empty() && !is_confirmed {
            let digest = old.digest.clone();
            return Ok(ApplyResult::NeedsConfirmation {
                reasons,
                changes,
                digest,
            });
        }

        let applied = AppliedCard {
            card_id: card_id.to_owned(),
            bytes_before: old.bytes.clone(),
            digest_after: new.digest.clone(),
        };
        self.write(&mut state, new)?;
        state.undo_stack.push(applied);
        Ok(ApplyResult::Done)
    }

    /// Undoes the last card that was applied since the console started, by restoring the exact
    /// bytes that the file had before. Returns that card's id.
    pub fn undo(&self) -> Result<String> {
        let mut state = self.lock_state(Reread::Always)?;

        let Some(last) = state.undo_stack.last() else {
            return Err(Error::failed(
                "No card has been applied since the console started",
            ));
        };
        if last.digest_after != state.snapshot.digest {
            return Err(Error::failed(
                "The file has been changed by another program since, and an undo would lose that",
            ));
        }

        let card_id = last.card_id.clone();
        let restored = DocumentSnapshot::parse(self.path(), last.bytes_before.clone())?;
        self.write(&mut state, restored)?;
        state.undo_stack.pop();
        Ok(card_id)
    }

    /// The digest that this file had when a card was made. Fails if the card is for anything else.
    fn digest_in_target<'a>(&self, target: &'a CardTarget) -> Result<&'a str> {
        match target {
            CardTarget::Spec { path, digest, .. } if path == self.path() => Ok(digest),
            _ => Err(Error::failed(format!("this card is for {}", target.name()))),
        }
    }

    fn write(&self, state: &mut FileState, new: DocumentSnapshot) -> Result<()> {
        let expected = state.snapshot.bytes.as_deref();
        self.file.replace(expected, new.bytes.as_deref())?;

        state.written_digests.insert(new.digest.clone());
        state.snapshot = Arc::new(new);
        Ok(())
    }

    /// Locks the state and brings it up to date. Fails if the file cannot be read or parsed.
    fn lock_state(&self, reread: Reread) -> Result<MutexGuard<'_, FileState>> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let stamp = self.file.stamp();

        if reread == Reread::Always || stamp != state.stamp {
            let bytes = self.file.read()?;
            state.stamp = stamp;
            state.parse_error = None;

            if bytes != state.snapshot.bytes {
                match DocumentSnapshot::parse(self.path(), bytes) {
                    Ok(snapshot) => state.snapshot = Arc::new(snapshot),
                    Err(error) => state.parse_error = Some(error),
                }
            }
        }

        if let Some(error) = &state.parse_error {
            return Err(error.clone());
        }
        Ok(state)
    }
}

/// When to read the file again.
#[derive(Clone, Copy, PartialEq)]
enum Reread {
    /// This is cheap, but misses an edit that keeps both the size and the modification time.
    IfStampChanged,
    Always,
}

fn describe_loss(loss: &FormattingLoss) -> String {
    match loss {
        FormattingLoss::Comments(comments) => {
            let count = text::count(comments.len(), "comment");
            let all_comments = comments.join(" ");
            let quote = text::clip(&all_comments, MAX_QUOTED_COMMENTS_WIDTH);

            format!("This also removes {count}: {quote}")
        }
        FormattingLoss::WholeLayout => {
            let warning = "This change cannot be made in place: \
                           the whole file is rewritten, and loses its comments and anchors.";
            warning.to_owned()
        }
    }
}
