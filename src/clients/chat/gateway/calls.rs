//! Puts the tool calls of a reply together from their pieces.

use serde::de::IgnoredAny;
use serde_json::Value;
use uuid::Uuid;

use super::non_empty;
use crate::{
    clients::chat::{RawCall, TurnEnding},
    json,
};

const MAX_CALLS_PER_REPLY: usize = 32;
const MAX_CALL_BYTES: usize = 1024 * 1024;
/// The fields of a call in which gateways put a thought signature.
const SIGNATURE_FIELDS: [&str; 3] = [
    "extra_content",
    "provider_specific_fields",
    "thought_signature",
];

/// The calls of one reply, in the order in which they began.
#[derive(Default)]
pub struct CallCollector {
    calls: Vec<IndexedCall>,
}

/// A call, and the index that its first piece carried. Several calls may have the same index.
struct IndexedCall {
    index: Option<u64>,
    call: RawCall,
}

impl CallCollector {
    /// Adds a piece of a streamed call.
    pub fn add_piece(&mut self, piece: &Value) -> Result<(), TurnEnding> {
        match self.continued_by(piece) {
            Some(position) => self.extend(position, piece),
            None => self.start_call(piece),
        }
    }

    /// Adds a call's first piece, which may be the whole call.
    pub fn start_call(&mut self, piece: &Value) -> Result<(), TurnEnding> {
        self.calls.push(IndexedCall {
            index: piece["index"].as_u64(),
            call: RawCall::default(),
        });

        self.extend(self.calls.len() - 1, piece)
    }

    /// The calls, each with an id that no other has.
    pub fn finish(self) -> Vec<RawCall> {
        let mut calls: Vec<RawCall> = Vec::new();

        for IndexedCall { mut call, .. } in self.calls {
            if call.id.is_empty() || calls.iter().any(|earlier| earlier.id == call.id) {
                call.id = format!("call_{}", Uuid::new_v4().simple());
            }
            calls.push(call);
        }
        calls
    }

    /// The position of the call that this piece continues, or `None` if it starts a call.
    fn continued_by(&self, piece: &Value) -> Option<usize> {
        let index = piece["index"].as_u64();
        let id = non_empty(&piece["id"]);
        let has_index = |known: &IndexedCall| index.is_none() || known.index == index;
        let has_id = |known: &IndexedCall| has_index(known) && id == Some(&known.call.id);

        let by_id = self.calls.iter().rposition(has_id);
        let position = by_id.or_else(|| self.calls.iter().rposition(has_index))?;

        if starts_call_after(&self.calls[position].call, piece) {
            return None;
        }
        Some(position)
    }

    fn extend(&mut self, position: usize, piece: &Value) -> Result<(), TurnEnding> {
        let call = &mut self.calls[position].call;
        add_to_call(call, piece);

        let call_bytes = call.name.len() + call.arguments.len();
        if call_bytes > MAX_CALL_BYTES || self.calls.len() > MAX_CALLS_PER_REPLY {
            return Err(TurnEnding::incomplete(format!(
                "the model made over {MAX_CALLS_PER_REPLY} calls at once, or one over 1 MB"
            )));
        }
        Ok(())
    }
}

/// Whether the piece starts another call, although it has the index of `call`.
fn starts_call_after(call: &RawCall, piece: &Value) -> bool {
    let name = non_empty(&piece["function"]["name"]);
    let arguments = arguments_in(piece);

    // Some gateways give each piece of the arguments a new id. Such a piece has no name.
    let has_other_id = non_empty(&piece["id"]).is_some_and(|id| id != call.id);
    if has_other_id && !call.id.is_empty() {
        return name.is_some() || arguments.is_empty();
    }

    let Some(name) = name else {
        return false;
    };
    let begins_anew = name != call.name || arguments.trim_start().starts_with('{');

    begins_anew && is_whole_object(&call.arguments)
}

fn is_whole_object(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && serde_json::from_str::<IgnoredAny>(arguments).is_ok()
}

fn add_to_call(call: &mut RawCall, piece: &Value) {
    if call.id.is_empty()
        && let Some(id) = non_empty(&piece["id"])
    {
        call.id = id.to_owned();
    }

    // A gateway may send the name in parts, or repeat the whole name in every piece.
    if let Some(name) = non_empty(&piece["function"]["name"])
        && name != call.name
    {
        call.name += name;
    }

    call.arguments += &arguments_in(piece);

    for field in SIGNATURE_FIELDS {
        if !piece[field].is_null() {
            call.signatures.insert(field.into(), piece[field].clone());
        }
    }
}

fn arguments_in(piece: &Value) -> String {
    match &piece["function"]["arguments"] {
        Value::Null => String::new(),
        arguments => json::plain_text(arguments),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each piece is an id, a name and arguments, and has the index 0.
    fn collect(pieces: &[[&str; 3]]) -> Vec<String> {
        let mut collector = CallCollector::default();
        for [id, name, arguments] in pieces {
            let function = json!({"name": name, "arguments": arguments});
            let piece = json!({"index": 0, "id": id, "function": function});
            collector.add_piece(&piece).unwrap();
        }

        let calls = collector.finish().into_iter();
        calls.map(|call| call.name + &call.arguments).collect()
    }

    #[test]
    fn calls_that_share_an_index_are_told_apart_by_their_ids() {
        let pieces = [
            ["a", "f", "{"],
            ["b", "g", "{"],
            ["a", "", "}"],
            ["b", "", " }"],
        ];

        assert_eq!(collect(&pieces), ["f{}", "g{ }"]);
    }

    #[test]
    fn whole_calls_with_no_ids_stay_apart() {
        let pieces = [["", "f", "{}"], ["", "f", "{}"], ["", "g", ""]];

        assert_eq!(collect(&pieces), ["f{}", "f{}", "g"]);
    }

    #[test]
    fn a_repeated_name_and_id_continue_the_call() {
        let pieces = [["a", "f", r#"{"x":"#], ["a", "f", "{}}"], ["a", "f", ""]];

        assert_eq!(collect(&pieces), [r#"f{"x":{}}"#]);
    }

    #[test]
    fn a_new_id_on_a_piece_of_the_arguments_continues_the_call() {
        assert_eq!(collect(&[["a", "f", "{"], ["b", "", "}"]]), ["f{}"]);
    }
}
