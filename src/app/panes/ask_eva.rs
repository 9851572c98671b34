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

    begin_question(&opening, cx);
}

/// Goes to the Eva tab, with a question about a thread of the hall begun in its field. The question
/// holds only the thread's id.
pub fn about_thread(id: &str, cx: &mut Context) {
    begin_question(&format!("About thread {id} of the hall"), cx);

    let eva = cx.state.config.eva.as_ref();
    if !eva.is_some_and(|eva| eva.shares_hall) {
        cx.info("Eva cannot read this thread. To allow it, set share_hall = true under [eva]");
    }
}

fn begin_question(opening: &str, cx: &mut Context) {
    cx.broadcast(Broadcast::TabShown(Tab::Eva));
    cx.broadcast(Broadcast::AskEva(format!("{}: ", text::safe(opening))));
}
