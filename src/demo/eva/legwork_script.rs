//! The demo's answers that save the operator work: a batch of cases, a job, and a drafted reply.

use serde_json::{Value, json};

use super::scripted_turn::{ScriptResult, ScriptedTurn};
use crate::demo::values::{array_items, object_entries, text_or_empty};

/// The agent whose queue is cleared if the operator names none. It has many cases of one cause.
pub const CROWDED_AGENT: &str = "invoices-uk";
const BATCH_SIZE: usize = 20;

/// Proposes to resume the oldest cases of the most common cause.
pub async fn clear_queue(turn: &ScriptedTurn, agent: &Value) -> ScriptResult {
    let queue = turn
        .call("list_cases", json!({"agent": agent, "limit": 1}))
        .await?;
    let (cause, count) = object_entries(&queue["by_reason_code"])
        .next()
        .ok_or("no case is open")?;

    let filter = format!("reason_code={cause}");
    let search = json!({"agent": agent, "filter": filter, "limit": BATCH_SIZE});
    let found = turn.call("list_cases", search).await?;
    let ids: Vec<&Value> = array_items(&found["cases"])
        .iter()
        .map(|case| &case["id"])
        .collect();

    let explanation = format!(
        "*(Scripted.)* **{count} cases** on {} stopped for `{cause}`. Here are the oldest {}.",
        text_or_empty(agent),
        ids.len()
    );
    turn.say(&explanation).await;

    let proposal = json!({
        "agent": agent,
        "action": "resume",
        "cases": ids,
        "reason": format!("The cause, {cause}, has been dealt with"),
    });
    turn.call("propose_case_actions", proposal).await?;

    Ok(())
}

/// Shows the job with this id.
pub async fn look_at_job(turn: &ScriptedTurn, agent: &Value, id: &str) -> ScriptResult {
    let job = turn
        .call("get_job", json!({"agent": agent, "id": id}))
        .await?;

    let description = format!("*(Scripted.)* This is the job:\n\n```json\n{job:#}\n```\n");
    turn.say(&description).await;

    Ok(())
}

/// Drafts a reply to the thread that the message names, or else to the most urgent one.
pub async fn draft_reply(turn: &ScriptedTurn, message: &str) -> ScriptResult {
    let inbox = turn.call("list_threads", json!({})).await?;
    let ids: Vec<&str> = array_items(&inbox["threads"])
        .iter()
        .map(|thread| text_or_empty(&thread["id"]))
        .collect();

    let mentioned_id = ids.iter().find(|id| message.contains(**id));
    let id = mentioned_id.or(ids.first()).ok_or("no thread is open")?;
    turn.call("get_thread", json!({"id": id})).await?;

    turn.say("*(Scripted.)* Here is a reply that you can edit.")
        .await;

    let text = "Thank you. I have read this, and will come back to you by tomorrow.";
    turn.call("draft_reply", json!({"id": id, "text": text}))
        .await?;

    Ok(())
}
