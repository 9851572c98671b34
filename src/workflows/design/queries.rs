//! The queries through which the console loads the design, applies a card and undoes one.

use std::sync::Arc;

use super::{ApplyResult, Design, DocumentSnapshot};
use crate::{
    cards::{CardPatch, openapi::rules::Focus},
    error::{Error, Result},
    net::Progress,
    store::chats::CardStatus,
    workflows::{Services, blocking, query::Query},
};

/// The document that is being designed, and the part of it that Eva may change.
#[derive(Clone)]
pub struct DesignState {
    pub document: Arc<DocumentSnapshot>,
    pub focus: Focus,
}

/// Reads the document as it is now, after setting the focus if one is given.
#[derive(Debug)]
pub struct LoadDesign {
    pub new_focus: Option<Focus>,
}

impl Query for LoadDesign {
    type Output = DesignState;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<DesignState> {
        let design = require_design(services)?;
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

/// Applies a card to the file, and records that the card has been applied.
#[derive(Debug)]
pub struct ApplyCardToFile {
    pub card_id: String,
    pub patch: Box<CardPatch>,
    /// The digest from [`ApplyResult::NeedsConfirmation`], once the operator has confirmed its
    /// warnings.
    pub confirmed_digest: Option<String>,
}

impl Query for ApplyCardToFile {
    type Output = ApplyResult;

    async fn run(self, services: &Services, _: Progress<'_>) -> Result<ApplyResult> {
        let design = require_design(services)?;
        let store = &services.outbox.store;

        // The lock keeps two consoles from both finding the card unapplied.
        let eva = &services.chats()?.backend.http().connection;
        let path = design.path().to_string_lossy().into_owned();
        let _lock = services.outbox.lock_target(eva, &path).await?;
        if store.is_card_applied(self.card_id.clone()).await? {
            return Err(Error::failed(
                "This card has been applied already, in another console",
            ));
        }

        let card_id = self.card_id.clone();
        let apply =
            move || design.apply(&self.card_id, &self.patch, self.confirmed_digest.as_deref());
        let result = blocking(apply).await?;

        if result == ApplyResult::Done {
            let recorded = store.set_card_status(card_id, CardStatus::Applied).await;
            recorded.map_err(|error| {
                error.context("the file was written, but the card could not be marked as applied")
            })?;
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
        let design = require_design(services)?;
        let card_id = blocking(move || design.undo()).await?;

        let store = &services.outbox.store;
        store
            .set_card_status(card_id.clone(), CardStatus::Undone)
            .await?;
        Ok(card_id)
    }
}

/// The open design. Fails if the console was not started with `eva-console design`.
fn require_design(services: &Services) -> Result<Arc<Design>> {
    services.design.clone().ok_or_else(|| {
        Error::failed("this card is for a file")
            .with_hint("Open that file with `eva-console design`")
    })
}
