//! What the sample kernel says. There is no model: a word in the message picks a scene, whose tool calls are real.

use serde_json::{Value, json};

use super::eva::Stage;

pub const ASIDE: &str = "This demo follows a script, so this is its answer to every side question. **No chat keeps it.**";
const MENU: &str = "*I follow a script in this demo, and there is no model.* My tool calls and cards are real. Write:\n\n\
- **why** are these cases piling up? for a table, checks and a change to the settings\n\
- **case**, for a correction and a suggested step\n\
- **plan**, for a plan and a question\n\n\
`eva-console demo --design` has a scripted design of an API.";

pub async fn play(stage: &Stage) {
    let whole = stage.request["text"].as_str().unwrap_or_default();
    let (notes, text) = whole.rsplit_once("writes:]\n").unwrap_or(("", whole));
    for verdict in notes
        .lines()
        .filter_map(|line| line.strip_prefix("The operator "))
    {
        stage
            .say(&format!(
                "I hear that you {}\n\n",
                verdict.replace("your card", "my card")
            ))
            .await;
    }
    let agents = stage
        .tool("list_cases")
        .and_then(|tool| tool["input_schema"]["properties"]["agent"]["enum"].as_array());
    let words: Vec<_> = text
        .split(|c: char| !c.is_alphanumeric() && c != '-')
        .collect();
    let has = |word: &str| words.iter().any(|own| own.eq_ignore_ascii_case(word));
    let agent = agents
        .and_then(|agents| {
            agents
                .iter()
                .find(|name| name.as_str().is_some_and(has))
                .or(agents.first())
        })
        .cloned()
        .unwrap_or_default();
    let played = match () {
        () if stage.tool("spec.overview").is_some() => {
            super::design_script::play(stage, text).await
        }
        () if has("plan") => plan(stage).await,
        () if has("case") => one_case(stage, &agent, &words).await,
        () if has("why") || has("piling") || has("event") => piling_up(stage, &agent).await,
        () => return stage.say(MENU).await,
    };
    if let Err(fault) = played {
        stage
            .say(&format!(
                "\n\nThe script ends here, because a tool said: {fault}"
            ))
            .await;
    }
}

async fn piling_up(stage: &Stage, agent: &Value) -> Result<(), String> {
    stage.think("The script reads the queue, the latest errors and the settings, and then proposes one change.");
    stage.say("*(Scripted.)* Let me look at the queue.").await;
    let cases = stage.call("list_cases", json!({"agent": agent})).await?;
    let errors = stage
        .call(
            "recent_events",
            json!({"agent": agent, "filter": "severity:error", "limit": 100}),
        )
        .await?;
    let settings = stage.call("get_settings", json!({"agent": agent})).await?;
    let rows = Value::from_iter(
        cases["by_reason_code"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(code, count)| json!([code, count])),
    );
    stage
        .call(
            "show_table",
            json!({"title": "Open cases by reason", "columns": ["Reason", "Cases"], "rows": rows}),
        )
        .await?;
    let failures = errors["events"].as_array().map_or(0, Vec::len);
    let checks = json!([
        {"status": "pass", "message": format!("The settings are readable, at version {}", settings["version"])},
        {"status": if cases["total"] == 0 { "pass" } else { "warning" }, "message": format!("{} cases are open", cases["total"])},
        {"status": if failures == 0 { "pass" } else { "error" }, "message": format!("{failures} of the last {} events are errors", errors["searched"])},
    ]);
    stage
        .call(
            "show_validation",
            json!({"title": "Health", "checks": checks}),
        )
        .await?;
    let mut numbers = settings["values"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| value.is_f64());
    let (name, old) = numbers
        .next()
        .map(|(name, value)| (name, value.as_f64().unwrap_or_default()))
        .ok_or("no setting is a fraction")?;
    let new = (old * 90.0).round() / 100.0;
    stage.say(&format!("**{} cases** are open. `{name}` decides how many come to you:\n\n| | Now | Proposed |\n|---|---|---|\n| {name} | {old} | {new} |\n", cases["total"])).await;
    let ops = json!([{"op": "replace", "path": [name], "value": new}]);
    stage
        .call(
            "propose_patch",
            json!({"agent": agent, "target": "settings", "summary": format!("Lower {name} by a tenth"), "ops": ops}),
        )
        .await
        .map(drop)
}

async fn one_case(stage: &Stage, agent: &Value, words: &[&str]) -> Result<(), String> {
    let listed = stage
        .call("list_cases", json!({"agent": agent, "limit": 100}))
        .await?;
    let mut ids = listed["cases"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|case| case["id"].as_str());
    let id = ids
        .clone()
        .find(|id| words.contains(id))
        .or(ids.next())
        .ok_or("no case is open")?;
    let case = stage
        .call("get_case", json!({"agent": agent, "id": id}))
        .await?;
    stage
        .say(&format!(
            "*(Scripted.)* **{id}** is at version {}, with these fields:\n\n```json\n{:#}\n```\n",
            case["version"], case["fields"]
        ))
        .await;
    stage.call("suggest_action", json!({"agent": agent, "action": "resume_case", "subject": id, "why": "With a note on it, the agent can go on"})).await?;
    let ops = json!([{"op": "replace", "path": ["note"], "value": "Looked at with Eva"}]);
    stage
        .call(
            "propose_patch",
            json!({"agent": agent, "target": format!("case:{id}"), "summary": "Leave a note", "ops": ops}),
        )
        .await
        .map(drop)
}

async fn plan(stage: &Stage) -> Result<(), String> {
    stage
        .say("*(Scripted.)* Here is how I would go about it.")
        .await;
    let steps = [
        "Count the open cases by their reason",
        "Change the setting that sends most of them",
        "Correct the oldest one",
    ];
    stage
        .call(
            "show_plan",
            json!({"title": "Clear the queue", "steps": steps}),
        )
        .await?;
    let options = ["Find out why they are piling up", "Look at the oldest case"];
    stage
        .call(
            "ask_question",
            json!({"question": "Where shall I start?", "options": options}),
        )
        .await
        .map(drop)
}
