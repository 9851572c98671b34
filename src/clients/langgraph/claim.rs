//! Claims, which keep two consoles from both passing one step of a thread.
//!
//! Creating a thread under a chosen id is the only atomic operation that the server offers. A claim
//! is an empty thread whose id is derived from the step, so of all the consoles that create it,
//! exactly one finds its own key in it.
//!
//! A claim is never replaced. To overrule one, a console creates its *successor*, whose id is
//! derived from the claim and its key. Two operators who overrule at the same moment therefore also
//! have exactly one winner.

use reqwest::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Server,
    waiting::Snapshot,
    wire::{CLAIM_MARK, Thread},
};
use crate::{
    config::address,
    error::{Error, ErrorKind, Result},
    net::Call,
    text, time,
};

/// A server that sweeps expired threads deletes a forgotten claim after this long.
const CLAIM_LIFE_MINUTES: u32 = 24 * 60;
const MOST_SUCCESSORS: usize = 20;
const ACTOR_WIDTH: usize = 80;

/// Who asks for a claim.
pub struct Claimant<'a> {
    /// The write's key in the outbox.
    pub key: &'a str,
    pub actor: &'a str,
    /// The key of the claim that the operator has chosen to overrule.
    pub overruled: Option<&'a str>,
}

/// A claim that this console holds.
pub struct Claim {
    id: Uuid,
    /// The claims that this one succeeds.
    overruled: Vec<Uuid>,
    /// An earlier attempt at the same write made the claim, and that attempt may still be on its
    /// way.
    is_from_earlier_attempt: bool,
}

impl Server {
    /// Fails with `ErrorKind::Claimed` if another console holds the step.
    pub(super) async fn claim(
        &self,
        snapshot: &Snapshot,
        claimant: &Claimant<'_>,
    ) -> Result<Claim> {
        let attempt = Uuid::new_v4().to_string();
        let claimed = self.claim_as(snapshot, claimant, &attempt).await;

        // A request whose reply was lost may have created a claim, which would block the operator's
        // next try.
        if claimed
            .as_ref()
            .is_err_and(|error| error.kind == ErrorKind::Interrupted || error.status() >= Some(500))
        {
            self.delete_claims_with("attempt", &attempt).await;
        }
        claimed
    }

    async fn claim_as(
        &self,
        snapshot: &Snapshot,
        claimant: &Claimant<'_>,
        attempt: &str,
    ) -> Result<Claim> {
        let thread_id = &snapshot.thread.thread_id;
        let metadata = json!({
            CLAIM_MARK: true,
            "key": claimant.key,
            "attempt": attempt,
            "actor": claimant.actor,
            "claimed_thread": thread_id,
        });

        let mut id = first_claim_id(
            thread_id,
            snapshot.state.checkpoint_id(),
            snapshot.newest_run_id(),
        );
        let mut overruled = Vec::new();
        while overruled.len() <= MOST_SUCCESSORS {
            let holder = self.create_claim(id, &metadata).await?;
            if holder.metadata["attempt"] == attempt {
                return Ok(Claim {
                    id,
                    overruled,
                    is_from_earlier_attempt: false,
                });
            }

            let holder_key = holder.metadata["key"].as_str().unwrap_or_default();
            let successor = Uuid::new_v5(&id, holder_key.as_bytes());
            let is_overruled =
                claimant.overruled == Some(holder_key) || self.claim_exists(successor).await?;
            if is_overruled {
                overruled.push(id);
                id = successor;
            } else if holder_key == claimant.key {
                return Ok(Claim {
                    id,
                    overruled,
                    is_from_earlier_attempt: true,
                });
            } else {
                return Err(claimed_by(&holder, holder_key));
            }
        }
        Err(Error::failed(format!(
            "this step's claim has been overruled more than {MOST_SUCCESSORS} times"
        )))
    }

    /// Returns the claim as it is on the server, which is someone else's if they came first.
    async fn create_claim(&self, id: Uuid, metadata: &Value) -> Result<Thread> {
        let request = json!({
            "thread_id": id.to_string(),
            "if_exists": "do_nothing",
            "metadata": metadata,
            "ttl": {"strategy": "delete", "ttl": CLAIM_LIFE_MINUTES},
        });

        self.read(&Call::post("/threads", &request))
            .await
            .map_err(explain_failed_claim)
    }

    async fn claim_exists(&self, id: Uuid) -> Result<bool> {
        match self.thread(&id.to_string()).await {
            Ok(_) => Ok(true),
            Err(error) if error.status() == Some(404) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// For a step that has been passed. A console that claims it later checks the thread again
    /// after claiming, and sees that the step is over, so the claims are no longer needed.
    pub(super) async fn release_passed(&self, claim: Claim) {
        for id in claim.overruled.into_iter().chain([claim.id]) {
            self.delete_claim(&id.to_string()).await;
        }
    }

    /// For an attempt that certainly wrote nothing.
    pub(super) async fn release_unused(&self, claim: Claim) {
        if !claim.is_from_earlier_attempt {
            self.delete_claim(&claim.id.to_string()).await;
        }
    }

    /// Deletes the claims whose metadata has this value in this field.
    pub(super) async fn delete_claims_with(&self, field: &str, value: &str) {
        let found = self
            .threads_with_metadata(json!({CLAIM_MARK: true, field: value}))
            .await
            .unwrap_or_default();

        // The search is not trusted to have filtered, because deleting another thread would destroy
        // someone's work.
        for claim in found
            .iter()
            .filter(|thread| thread.is_claim() && thread.metadata[field] == value)
        {
            self.delete_claim(&claim.thread_id).await;
        }
    }

    /// A failure is not reported. The claim then stays until it expires, and the dashboard counts
    /// it.
    async fn delete_claim(&self, id: &str) {
        if let Ok(path) = address::path(&["threads", id]) {
            let _ = self
                .http
                .fetch(&Call {
                    method: Method::DELETE,
                    ..Call::get(path)
                })
                .await;
        }
    }
}

/// Other clients can join in by deriving the same id. `docs/langgraph.md` gives the rule, so it
/// must not change.
fn first_claim_id(thread_id: &str, checkpoint_id: &str, run_id: &str) -> Uuid {
    let name = format!("eva-console:claim:{thread_id}:{checkpoint_id}:{run_id}");

    Uuid::new_v5(&Uuid::NAMESPACE_URL, name.as_bytes())
}

fn explain_failed_claim(error: Error) -> Error {
    let status = error.status();
    let error = error.context("the step could not be claimed");

    match status {
        Some(409) => Error::new(
            ErrorKind::Conflict,
            "another console has claimed this step, under another account",
        ),
        Some(400 | 403 | 404 | 405 | 422) => error.with_hint(
            "Claiming needs the right to create threads. \
             To answer without it, set claim = false for this agent",
        ),
        _ => error,
    }
}

fn claimed_by(claim: &Thread, key: &str) -> Error {
    let actor = text::clip(
        claim.metadata["actor"].as_str().unwrap_or("someone"),
        ACTOR_WIDTH,
    );
    let when = match claim
        .created_at
        .map(|at| time::age(at, jiff::Timestamp::now()))
    {
        Some(age) if age == "now" => " less than a minute ago".to_owned(),
        Some(age) => format!(" {age} ago"),
        None => String::new(),
    };

    Error::new(
        ErrorKind::Claimed(key.to_owned()),
        format!("{actor} claimed this step{when}, and may be answering it"),
    )
}
