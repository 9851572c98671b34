//! Designing an API: the file, what the model knows of it, and applying and undoing cards.
//!
//! A large file takes a while, so the callers keep all of this off the async threads.

mod alignment;
mod file;
mod outline;
mod splice;
pub mod syntax;
#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, HashSet},
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

pub use self::file::DocumentSnapshot;
use self::file::{File, Loss};
use crate::{
    cards::{
        CardPatch, CardTarget,
        openapi::{
            Operation,
            rules::{self, Focus, Read},
        },
        ops::Op,
    },
    error::{Error, Result},
    json::Change,
    net::Progress,
    store::chats::CardStatus,
    text,
    workflows::{Services, blocking, query::Query},
};

const READ_AT_ONCE: u64 = 1 << 20;

pub struct Design {
    file: File,
    state: Mutex<State>,
    /// Apart from the rest, so that it is never held for long.
    focus: Mutex<Focus>,
}

struct State {
    snapshot: Arc<DocumentSnapshot>,
    stamp: Option<(SystemTime, u64)>,
    /// Why the file with that stamp cannot be used.
    fault: Option<Error>,
    /// For each chat.
    read: HashMap<String, Read>,
    /// The digests of what this console has written, to tell its own changes from another program's.
    own: HashSet<String>,
    undo: Vec<Applied>,
}

struct Applied {
    card: String,
    before: Option<Vec<u8>>,
    digest_after: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ApplyResult {
    Done,
    /// Nothing was written. The operator is to see this, and `digest` then says that they have.
    Ask {
        reasons: Vec<String>,
        changes: Vec<Change>,
        digest: String,
    },
}

impl Design {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::at(path)?;
        // A large file is first read for the preview, so that the screen does not wait for it.
        let stamp = file.stamp().filter(|(_, size)| *size <= READ_AT_ONCE);
        let snapshot =
            Arc::new(file.snapshot(if stamp.is_some() { file.bytes()? } else { None })?);
        let (read, own, undo) = Default::default();
        Ok(Self {
            file,
            state: Mutex::new(State {
                snapshot,
                stamp,
                fault: None,
                read,
                own,
                undo,
            }),
            focus: Mutex::default(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }

    pub fn focus(&self) -> MutexGuard<'_, Focus> {
        self.focus.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// With the file read again if it seems to have changed, or whenever `surely`.
    fn state(&self, surely: bool) -> Result<MutexGuard<'_, State>> {
        let (mut state, stamp) = (
            self.state.lock().unwrap_or_else(PoisonError::into_inner),
            self.file.stamp(),
        );
        if surely || stamp != state.stamp {
            let bytes = self.file.bytes()?;
            let read = (bytes != state.snapshot.bytes)
                .then(|| self.file.snapshot(bytes))
                .transpose();
            (state.stamp, state.fault) = (stamp, read.as_ref().err().cloned());
            if let Ok(Some(snapshot)) = read {
                state.snapshot = Arc::new(snapshot);
            }
        }
        state.fault.clone().map_or(Ok(state), Err)
    }

    pub fn current(&self) -> Result<Arc<DocumentSnapshot>> {
        Ok(self.state(false)?.snapshot.clone())
    }

    pub fn note_read(
        &self,
        chat: &str,
        name: Operation,
        operation: serde_json::Value,
    ) -> Result<()> {
        self.state(false)?
            .read
            .entry(chat.to_owned())
            .or_default()
            .insert(name, operation);
        Ok(())
    }

    pub fn propose(&self, chat: &str, summary: String, ops: Vec<Op>) -> Result<CardPatch> {
        let mut state = self.state(true)?;
        let (snapshot, refused) = (state.snapshot.clone(), |fault| {
            Error::failed(fault).context("refused")
        });
        let after = rules::apply(&snapshot.document, &ops).map_err(refused)?;
        let focus = self.focus().clone();
        rules::admit(
            &snapshot.document,
            &after,
            &focus,
            state.read.entry(chat.to_owned()).or_default(),
        )
        .map_err(refused)?;
        let changes = rules::changes(&snapshot.document, &after);
        if changes.is_empty() {
            return Err(refused("the document has this already".to_owned()));
        }
        let affects = rules::touched(&snapshot.document, &after)
            .iter()
            .map(ToString::to_string)
            .collect();
        let target = CardTarget::Spec {
            path: self.path().to_owned(),
            digest: snapshot.digest.clone(),
            affects,
        };
        Ok(CardPatch {
            target,
            summary,
            ops,
            changes,
            cautions: Vec::new(),
        })
    }

    /// `seen` is the digest of the last `Applying::Ask`, once the operator has agreed to it.
    pub fn apply(&self, card: &str, patch: &CardPatch, seen: Option<&str>) -> Result<ApplyResult> {
        let made_for = match &patch.target {
            CardTarget::Spec { path, digest, .. } if path == self.path() => digest,
            other => return Err(Error::failed(format!("this card is for {}", other.name()))),
        };
        let mut state = self.state(true)?;
        let old = state.snapshot.clone();
        let after = rules::apply(&old.document, &patch.ops)
            .map_err(|fault| Error::failed(fault).context("the card no longer fits the file"))?;
        let changes = rules::changes(&old.document, &after);
        let (new, loss) = old.with(after)?;
        let reasons = [
            (
                old.digest != *made_for && !state.own.contains(&old.digest),
                "The file has been changed by another program since the card was made.",
            ),
            (
                changes != patch.changes,
                "The card now does something other than it showed.",
            ),
        ];
        let mut reasons: Vec<_> = reasons
            .into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, reason)| reason.to_owned())
            .collect();
        reasons.extend(loss.map(|loss| match loss {
Loss::Comments(comments) => format!("This also removes {}: {}", text::count(comments.len(), "comment"), text::clip(&comments.join(" "), 300)),
Loss::Layout => "This cannot be written in place: the whole file is written anew, and loses its comments and anchors.".to_owned(),
}));
        if !reasons.is_empty() && seen != Some(&old.digest) {
            return Ok(ApplyResult::Ask {
                reasons,
                changes,
                digest: old.digest.clone(),
            });
        }
        self.file
            .replace(old.bytes.as_deref(), new.bytes.as_deref())?;
        state.own.insert(new.digest.clone());
        state.undo.push(Applied {
            card: card.to_owned(),
            before: old.bytes.clone(),
            digest_after: new.digest.clone(),
        });
        state.snapshot = Arc::new(new);
        Ok(ApplyResult::Done)
    }

    /// Brings back the bytes from before the last card that was applied in this run. Returns that card's id.
    pub fn undo(&self) -> Result<String> {
        let mut state = self.state(true)?;
        let last = state
            .undo
            .last()
            .ok_or_else(|| Error::failed("No card has been applied in this run"))?;
        if last.digest_after != state.snapshot.digest {
            return Err(Error::failed(
                "The file has been changed by another program since, and an undo would lose that",
            ));
        }
        let (restored, card) = (self.file.snapshot(last.before.clone())?, last.card.clone());
        self.file
            .replace(state.snapshot.bytes.as_deref(), restored.bytes.as_deref())?;
        state.undo.pop();
        state.own.insert(restored.digest.clone());
        state.snapshot = Arc::new(restored);
        Ok(card)
    }
}

/// The document that is being designed, and the part of it that Eva may change.
#[derive(Clone)]
pub struct DesignState {
    pub document: Arc<DocumentSnapshot>,
    pub focus: Focus,
}

fn open_design(services: &Services) -> Result<Arc<Design>> {
    services.design.clone().ok_or_else(|| {
        Error::failed("this card is for a file")
            .with_hint("Open that file with `eva-console design`")
    })
}

/// Reads the document as it is now, after setting the focus if one is given.
#[derive(Debug)]
pub struct LoadDesign {
    pub new_focus: Option<Focus>,
}

impl Query for LoadDesign {
    type Output = DesignState;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<DesignState> {
        let design = open_design(services)?;
        if let Some(focus) = self.new_focus {
            *design.focus() = focus;
        }

        blocking(move || {
            let document = design.current()?;
            let focus = design.focus().clone();

            Ok(DesignState { document, focus })
        })
        .await
    }
}

/// Applies a card to the file. `seen` is the digest of a warning that the operator has accepted.
#[derive(Debug)]
pub struct ApplyCardToFile {
    pub card_id: String,
    pub patch: Box<CardPatch>,
    pub seen: Option<String>,
}

impl Query for ApplyCardToFile {
    type Output = ApplyResult;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<ApplyResult> {
        let design = open_design(services)?;
        let store = &services.outbox.store;

        // The lock keeps two consoles from both finding the card unapplied.
        let eva = &services.chats()?.backend.http().connection;
        let path = design.path().to_string_lossy().into_owned();
        let _lock = services.outbox.lock_target(eva, &path).await?;
        if store.is_applied(self.card_id.clone()).await? {
            return Err(Error::failed(
                "This card has been applied already, in another console",
            ));
        }

        let card_id = self.card_id.clone();
        let result =
            blocking(move || design.apply(&self.card_id, &self.patch, self.seen.as_deref()))
                .await?;

        if result == ApplyResult::Done {
            let recorded = store.judge_card(card_id, CardStatus::Applied).await;
            recorded.map_err(|error| error.context("the file is written"))?;
        }
        Ok(result)
    }
}

/// Undoes the last card that was applied to the file, and answers with that card's id.
#[derive(Debug)]
pub struct UndoInFile;

impl Query for UndoInFile {
    type Output = String;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<String> {
        let design = open_design(services)?;
        let card_id = blocking(move || design.undo()).await?;

        services
            .outbox
            .store
            .judge_card(card_id.clone(), CardStatus::Undone)
            .await?;
        Ok(card_id)
    }
}
