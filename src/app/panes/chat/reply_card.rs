//! Puts a reply that Eva has drafted into the operator's field on the Hall tab. Nothing is sent.

use crate::{
    app::{
        broadcast::Broadcast,
        context::Context,
        state::{State, drafts::TEXT},
        tab::Tab,
    },
    cards::DraftedReply,
    error::{Error, Result},
    model::{draft::DraftKey, ids::ConnectionId, write::WriteTarget},
    outbox,
};

/// Adds the text to the draft of the thread's reply, below anything that the operator has typed.
pub fn fill_field(reply: &DraftedReply, cx: &mut Context) -> Result<()> {
    let draft_key = draft_key_for(reply, &cx.state)?;
    let typed = cx.state.drafts.get(&draft_key, TEXT).to_owned();

    if typed.is_empty() {
        cx.state.drafts.set(&draft_key, TEXT, reply.text.clone());
        cx.info("Eva's draft is in your reply. Nothing has been sent");
    } else if !typed.contains(&reply.text) {
        let both = format!("{typed}\n\n{}", reply.text);
        cx.state.drafts.set(&draft_key, TEXT, both);
        cx.info("Eva's draft is below what you had typed. Nothing has been sent");
    }

    cx.broadcast(Broadcast::TabShown(Tab::Hall));
    cx.broadcast(Broadcast::ReplyDrafted(reply.thread_id.clone()));
    Ok(())
}

/// Fails unless the console is at the card's hall, as the card's account, and may reply now.
fn draft_key_for(reply: &DraftedReply, state: &State) -> Result<DraftKey> {
    let inbox = state.hall.inbox.value.as_ref();
    let is_same_account = inbox.is_some_and(|inbox| inbox.account.id == reply.account_id);

    let hall = match &state.config.hall {
        Some(hall) if hall.address.as_str() == reply.address && is_same_account => hall,
        _ => {
            return Err(Error::failed(format!(
                "This card is for {} at {}, which is not connected",
                reply.account_id, reply.address
            )));
        }
    };
    outbox::require_writable(hall)?;

    // The draft still holds the text of such a write, which would then be sent a second time.
    let target = WriteTarget::Collaboration(reply.thread_id.clone());
    let is_sending = state.outbox.is_sending(ConnectionId::Hall, &target);
    if is_sending || state.unsettled_write(ConnectionId::Hall, &target).is_some() {
        let message = format!("An earlier write to {} has no outcome yet", reply.thread_id);
        let hint = format!("{} opens the outbox", state.keymap.outbox_key());
        return Err(Error::failed(message).with_hint(hint));
    }

    let address = Some(&hall.address);
    Ok(DraftKey::hall_write(
        address,
        &reply.account_id,
        &target,
        "reply",
    ))
}
