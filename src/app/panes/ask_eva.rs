//! Starts a question to Eva from another tab.

use crate::{
    app::{broadcast::Broadcast, context::Context, tab::Tab},
    model::ids::AgentId,
    text,
};

const DETAIL_WIDTH: usize = 200;

/// Goes to the Eva tab, with a question about `subject` begun in its field.
///
/// `detail` is the agent's own data, so it is included only if the config lets Eva read that agent.
pub fn about(agent: AgentId, subject: &str, detail: &str, cx: &mut Context) {
    let agent_name = cx.state.agents[agent].name();

    let mut opening = format!("About {subject} of {agent_name}");
    if cx.state.is_shared_with_eva(agent_name) && !detail.is_empty() {
        opening += &format!(" ({})", text::clip(detail, DETAIL_WIDTH));
    }
    opening += ": ";

    cx.broadcast(Broadcast::TabShown(Tab::Eva));
    cx.broadcast(Broadcast::AskEva(text::safe(&opening).into_owned()));
}
