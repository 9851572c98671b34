//! What the demo's Eva answers. There is no model: a keyword in the operator's message picks one
//! of a few fixed answers, whose tool calls really run in the console.

use serde_json::{Value, json};

use super::{
    design_script, legwork_script,
    scripted_turn::{ScriptResult, ScriptedTurn},
};
use crate::demo::values::{array_items, object_entries, text_or_empty};

pub const SIDE_QUESTION_ANSWER: &str = "This demo follows a script, so this is its answer to \
    every side question. **No chat keeps it.**";

/// The answer to a message that has none of the keywords.
const MENU: &str = "*I follow a script in this demo, and there is no model.* \
    My tool calls and cards are real. Write:\n\n\
    - **clear** the queue, for one card that resumes twenty cases\n\
    - **why** are these cases piling up? for a table, checks and a change to the settings\n\
    - **case**, for a correction and a suggested step\n\
    - **reply**, for a draft of a reply in the hall\n\
    - **plan**, for a plan and a question\n\n\
    `eva-console demo --design` has a scripted design of an API.";

/// The console may put notes before the operator's message. This is how the notes end.
const END_OF_NOTES: &str = "writes:]\n";

/// How many cases or events Eva asks a tool for.
const LIST_LIMIT: usize = 100;
/// The value that Eva proposes for a setting, as a percentage of its current value.
const PROPOSED_PERCENTAGE: f64 = 90.0;

/// Writes Eva's whole answer to the message that started the turn.
pub async fn answer(turn: &ScriptedTurn) {
    let full_text = text_or_empty(&turn.request["text"]);
    let (notes, message) = full_text
        .rsplit_once(END_OF_NOTES)
        .unwrap_or(("", full_text));

    acknowledge_card_decisions(turn, notes).await;

    if let Err(error) = answer_message(turn, message).await {
        let text = format!("\n\nThe script ends here, because a tool said: {error}");
        turn.say(&text).await;
    }
}

/// Repeats what the console's notes say the operator did with Eva's earlier cards.
async fn acknowledge_card_decisions(turn: &ScriptedTurn, notes: &str) {
    for line in notes.lines() {
        if let Some(decision) = line.strip_prefix("The operator ") {
            let decision = decision.replace("your card", "my card");
            turn.say(&format!("I hear that you {decision}\n\n")).await;
        }
    }
}

async fn answer_message(turn: &ScriptedTurn, message: &str) -> ScriptResult {
    let is_designing_api = turn.tool("spec.overview").is_some();
    if is_designing_api {
        return design_script::answer(turn, message).await;
    }

    // A hyphen is part of a word, so that a case's id stays whole.
    let words: Vec<&str> = message
        .split(|c: char| !c.is_alphanumeric() && c != '-')
        .collect();
    let mentions = |keyword: &str| words.iter().any(|word| word.eq_ignore_ascii_case(keyword));

    let wants_batch = ["clear", "batch", "triage"].into_iter().any(mentions);
    let preferred = wants_batch.then_some(legwork_script::CROWDED_AGENT);
    let agent = choose_agent(turn, mentions, preferred).unwrap_or(&Value::Null);

    if wants_batch {
        legwork_script::clear_queue(turn, agent).await
    } else if mentions("reply") || mentions("thread") {
        legwork_script::draft_reply(turn, message).await
    } else if let Some(id) = job_asked_about(message) {
        legwork_script::look_at_job(turn, agent, id).await
    } else if mentions("plan") {
        show_plan(turn).await
    } else if mentions("case") {
        look_at_case(turn, agent, &words).await
    } else if mentions("why") || mentions("piling") || mentions("event") {
        explain_backlog(turn, agent).await
    } else {
        turn.say(MENU).await;
        Ok(())
    }
}

/// The id in a question that the console has begun with "About job ID".
fn job_asked_about(message: &str) -> Option<&str> {
    message.strip_prefix("About job ")?.split(' ').next()
}

/// The name of the agent that the message mentions. Failing that, it is the preferred agent, or the
/// first one that Eva may read.
fn choose_agent<'a>(
    turn: &'a ScriptedTurn,
    mentions: impl Fn(&str) -> bool,
    preferred: Option<&str>,
) -> Option<&'a Value> {
    let tool = turn.tool("list_cases")?;
    let names = array_items(&tool["input_schema"]["properties"]["agent"]["enum"]);

    let mentioned = names
        .iter()
        .find(|name| name.as_str().is_some_and(&mentions));
    let preferred = names.iter().find(|name| name.as_str() == preferred);

    mentioned.or(preferred).or(names.first())
}

/// Answers "why are these cases piling up?" with a table, checks and a change to the settings.
async fn explain_backlog(turn: &ScriptedTurn, agent: &Value) -> ScriptResult {
    turn.think(
        "The script reads the queue, the latest errors and the settings, \
         and then proposes one change.",
    );
    turn.say("*(Scripted.)* Let me look at the queue.").await;

    let error_search = json!({"agent": agent, "filter": "severity:error", "limit": LIST_LIMIT});
    let cases = turn.call("list_cases", json!({"agent": agent})).await?;
    let errors = turn.call("recent_events", error_search).await?;
    let settings = turn.call("get_settings", json!({"agent": agent})).await?;

    turn.call("show_table", reasons_table(&cases)).await?;

    let checks = health_checks(&cases, &errors, &settings);
    turn.call("show_validation", checks).await?;

    propose_lower_setting(turn, agent, &cases, &settings).await
}

fn reasons_table(cases: &Value) -> Value {
    let rows: Value = object_entries(&cases["by_reason_code"])
        .map(|(code, count)| json!([code, count]))
        .collect();

    json!({"title": "Open cases by reason", "columns": ["Reason", "Cases"], "rows": rows})
}

fn health_checks(cases: &Value, errors: &Value, settings: &Value) -> Value {
    let version = &settings["version"];
    let case_count = &cases["total"];
    let error_count = array_items(&errors["events"]).len();
    let searched_count = &errors["searched"];

    json!({
        "title": "Health",
        "checks": [
            {
                "status": "pass",
                "message": format!("The settings are readable, at version {version}"),
            },
            {
                "status": if *case_count == 0 { "pass" } else { "warning" },
                "message": format!("{case_count} cases are open"),
            },
            {
                "status": if error_count == 0 { "pass" } else { "error" },
                "message": format!("{error_count} of the last {searched_count} events are errors"),
            },
        ],
    })
}

/// Proposes to lower the first setting that is a fraction, which the script takes for a threshold.
async fn propose_lower_setting(
    turn: &ScriptedTurn,
    agent: &Value,
    cases: &Value,
    settings: &Value,
) -> ScriptResult {
    let (name, value) = object_entries(&settings["values"])
        .find(|(_, value)| value.is_f64())
        .ok_or("no setting is a fraction")?;
    let current = value.as_f64().unwrap_or_default();
    // Rounding before the division leaves two decimal places.
    let proposed = (current * PROPOSED_PERCENTAGE).round() / 100.0;

    let case_count = &cases["total"];
    let explanation = format!(
        "**{case_count} cases** are open. `{name}` decides how many come to you:\n\n\
         | | Now | Proposed |\n\
         |---|---|---|\n\
         | {name} | {current} | {proposed} |\n"
    );
    turn.say(&explanation).await;

    let patch = json!({
        "agent": agent,
        "target": "settings",
        "summary": format!("Lower {name} by a tenth"),
        "ops": [{"op": "replace", "path": [name], "value": proposed}],
    });
    turn.call("propose_patch", patch).await?;

    Ok(())
}

/// Shows the case whose id is among `words`, or else the first open case. Then suggests resuming
/// the case, and proposes a note for it.
async fn look_at_case(turn: &ScriptedTurn, agent: &Value, words: &[&str]) -> ScriptResult {
    let list_input = json!({"agent": agent, "limit": LIST_LIMIT});
    let list = turn.call("list_cases", list_input).await?;

    let ids: Vec<&str> = array_items(&list["cases"])
        .iter()
        .filter_map(|case| case["id"].as_str())
        .collect();
    let mentioned_id = ids.iter().find(|id| words.contains(id));
    let id = mentioned_id.or(ids.first()).ok_or("no case is open")?;

    let case_input = json!({"agent": agent, "id": id});
    let case = turn.call("get_case", case_input).await?;
    let description = format!(
        "*(Scripted.)* **{id}** is at version {}, with these fields:\n\n```json\n{:#}\n```\n",
        case["version"], case["fields"]
    );
    turn.say(&description).await;

    let suggestion = json!({
        "agent": agent,
        "action": "resume_case",
        "subject": id,
        "why": "With a note on it, the agent can go on",
    });
    turn.call("suggest_action", suggestion).await?;

    let patch = json!({
        "agent": agent,
        "target": format!("case:{id}"),
        "summary": "Leave a note",
        "ops": [{"op": "replace", "path": ["note"], "value": "Looked at with Eva"}],
    });
    turn.call("propose_patch", patch).await?;

    Ok(())
}

/// Shows a plan, and asks where to start. Each option holds the keyword of another answer.
async fn show_plan(turn: &ScriptedTurn) -> ScriptResult {
    turn.say("*(Scripted.)* Here is how I would go about it.")
        .await;

    let plan = json!({
        "title": "Clear the queue",
        "steps": [
            "Count the open cases by their reason",
            "Change the setting that sends most of them",
            "Correct the oldest one",
        ],
    });
    turn.call("show_plan", plan).await?;

    let question = json!({
        "question": "Where shall I start?",
        "options": ["Find out why they are piling up", "Look at the oldest case"],
    });
    turn.call("ask_question", question).await?;

    Ok(())
}
