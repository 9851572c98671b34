//! `hall ack`: acknowledging single events, and marking collaborations as done.

use serde_json::json;

use crate::{
    cli::output::Output,
    error::{Error, Result},
    workflows::hall::HallSession,
};

/// Each id is that of an event or of a collaboration.
pub async fn run(ids: &[String], session: &HallSession, output: &mut Output) -> Result<()> {
    session.check_may_acknowledge()?;

    let unknown_ids = mark_all_done(ids, session).await?;
    session.acknowledge_due().await?;

    if !unknown_ids.is_empty() {
        let mut error = Error::failed(format!(
            "{} is neither an event nor a collaboration of this inbox",
            unknown_ids.join(", ")
        ));
        if unknown_ids.len() < ids.len() {
            error = error.with_hint("The others were acknowledged");
        }
        return Err(error);
    }

    if output.json {
        output.record(&json!({"acknowledged": ids}).to_string())
    } else {
        output.line(&format!("Acknowledged: {}.", ids.join(", ")))
    }
}

/// Returns the ids that are not in the inbox.
async fn mark_all_done<'a>(ids: &'a [String], session: &HallSession) -> Result<Vec<&'a str>> {
    // Threads with open events are marked before any poll. A poll could bring them newer events,
    // which would then be acknowledged although the operator has not seen them.
    let inbox = session.inbox().await?;
    let mut remaining_ids = Vec::new();
    for id in ids {
        let item = inbox.find(id);
        if item.is_some_and(|item| !item.open_events.is_empty()) {
            mark_done(id, session).await?;
        } else {
            remaining_ids.push(id);
        }
    }

    // An event is acknowledged only once it is stored, and the remaining ones may not be yet.
    if !remaining_ids.is_empty() {
        let fetch_more = false;
        session.poll(fetch_more).await?;
    }

    let mut unknown_ids = Vec::new();
    for id in remaining_ids {
        let was_found = mark_done(id, session).await?;
        if !was_found {
            unknown_ids.push(id.as_str());
        }
    }

    Ok(unknown_ids)
}

/// Marks the collaboration or the event with this id as done. Returns false if there is neither.
async fn mark_done(id: &str, session: &HallSession) -> Result<bool> {
    match session.find(id).await? {
        Some(item) => {
            session.mark_done(id, item.open_events.clone()).await?;
            Ok(true)
        }
        None => session.mark_event_done(id).await,
    }
}
