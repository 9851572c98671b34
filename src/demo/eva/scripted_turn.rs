//! What a script can do during a turn: think, write to the operator, and call the console's tools.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use super::{Kernel, TurnEventLog};
use crate::demo::{
    DemoService,
    values::{array_items, text_or_empty},
};

const TOOL_TIMEOUT: Duration = Duration::from_secs(30);

/// The result of a step in a script. The error is a text that Eva passes on to the operator.
pub type ScriptResult<T = ()> = Result<T, String>;

/// A running turn, as its script sees it.
pub struct ScriptedTurn {
    pub kernel: DemoService<Kernel>,
    pub events: TurnEventLog,
    /// The body of the request that started the turn.
    pub request: Value,
}

impl ScriptedTurn {
    pub fn think(&self, text: &str) {
        let event = json!({"type": "thinking_delta", "text": text});
        self.events.push(event);
    }

    /// Sends the text word by word, as a model would.
    pub async fn say(&self, text: &str) {
        let word_delay = self.kernel.lock().word_delay;

        for word in text.split_inclusive(' ') {
            let event = json!({"type": "text_delta", "text": word});
            self.events.push(event);

            if !word_delay.is_zero() {
                sleep(word_delay).await;
            }
        }
    }

    /// The declaration of a tool, if the console offers that tool in this turn.
    pub fn tool(&self, name: &str) -> Option<&Value> {
        let tools = array_items(&self.request["extra_tools"]);
        tools.iter().find(|tool| tool["name"] == name)
    }

    /// Calls one of the console's tools and waits for its output, which is null if it is not JSON.
    pub async fn call(&self, name: &str, input: Value) -> ScriptResult<Value> {
        if self.tool(name).is_none() {
            return Err(format!("this turn has no tool named {name}"));
        }

        let (result_sender, result_receiver) = oneshot::channel();
        let call_id = self.kernel.lock().register_call(result_sender);
        self.events.push(json!({
            "type": "tool_call",
            "call_id": call_id,
            "name": name,
            "input": input,
        }));

        let Ok(Ok(result)) = timeout(TOOL_TIMEOUT, result_receiver).await else {
            return Err("no answer came".to_owned());
        };
        let output = text_or_empty(&result["blocks"][0]["content"]);
        self.events.push(json!({
            "type": "tool_result",
            "call_id": call_id,
            "content": output,
            "is_error": result["is_error"],
        }));

        if result["is_error"] == true {
            return Err(output.to_owned());
        }
        Ok(serde_json::from_str(output).unwrap_or_default())
    }
}
