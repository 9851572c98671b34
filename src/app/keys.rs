//! The key table. Dispatch, the footer, help, the palette and `docs/keys.md` all come from it.

use crate::widgets::{
    Key::{self, *},
    Motion,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Context {
    Anywhere,
    /// No dialog is open and no text field has the keys.
    Console,
    List,
    Dialog,
    Field,
    Agent,
    Cases,
    Events,
    Settings,
    History,
    Form,
    FormEdit,
    Choice,
    Filter,
    Prompt,
    Compose,
    Hall,
    Work,
    Commands,
    Model,
    Views,
    Records,
    Sections,
    Chat,
    Message,
    Path,
    Viewer,
    Outbox,
    Connect,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Tab(usize),
    Interrupt,
    Suspend,
    Redraw,
    Quit,
    Help,
    Palette,
    Refresh,
    ShowOutbox,
    Login,
    NextAgent,
    PreviousAgent,
    Unframed,

    Move(Motion),
    NextPane,
    Open,
    Back,
    Filter,
    Copy,
    Editor,
    Confirm,
    Complete,
    Save,
    Toggle,
    Raw,

    Resolve,
    Resume,
    Select,
    Correct,
    Source,
    Replace,
    MarkAll,
    Sort,
    Status,

    Follow,
    NextError,
    PreviousError,
    Wrap,
    OnlyThis,
    GoToCase,
    Zone,

    Undo,
    Reset,
    Add,
    Remove,
    SetNull,
    Shift(isize),
    Variant,
    History,
    Restore,

    Reply,
    Done,
    NewTask,
    Progress,
    Block,
    Submit,
    Review,
    FetchOn,
    OpenById,
    NextSection,
    PreviousSection,
    Run,
    Export,
    JobEvents,
    AskEva,
    Apply,
    Reject,
    Write,
    Effort,
    Aside,
    NewChat,
    Chats,
    Retry,
    Discard,
    Demo,
}

pub struct Binding {
    pub context: Context,
    pub keys: &'static [Key],
    pub action: Action,
    /// Its word in the footer. Empty if it has none.
    pub hint: &'static str,
    pub label: &'static str,
    pub writes: bool,
}

const fn bind(
    context: Context,
    keys: &'static [Key],
    action: Action,
    hint: &'static str,
    label: &'static str,
) -> Binding {
    Binding { context, keys, action, hint, label, writes: false }
}

const fn write(
    context: Context,
    keys: &'static [Key],
    action: Action,
    hint: &'static str,
    label: &'static str,
) -> Binding {
    Binding { writes: true, ..bind(context, keys, action, hint, label) }
}

use Action as A;
use Context as C;

#[rustfmt::skip]
pub const TABLE: &[Binding] = &[
    write(C::Cases, &[Char('r')], A::Resolve, "resolve", "Resolve the case, or the marked cases"),
    write(C::Cases, &[Char('u')], A::Resume, "resume", "Resume the case, or the marked cases"),
    write(C::Cases, &[Char('s')], A::Select, "select", "Select a candidate"),
    write(C::Cases, &[Char('c')], A::Correct, "correct", "Correct the case's fields"),
    bind(C::Cases, &[Char('o')], A::Source, "source", "Open the source file"),
    write(C::Cases, &[Char('f')], A::Replace, "replace", "Replace the document"),
    bind(C::Cases, &[Char(' ')], A::Toggle, "mark", "Mark or unmark the case"),
    bind(C::Cases, &[Char('*')], A::MarkAll, "", "Mark all cases shown, or clear the marks"),
    bind(C::Cases, &[Char('a')], A::AskEva, "ask Eva", "Start a question to Eva about the case"),
    bind(C::Cases, &[Char('t')], A::Status, "status", "Switch the status shown"),
    bind(C::Cases, &[Char('S')], A::Sort, "sort", "Sort the queue"),
    bind(C::Cases, &[Char('J')], A::Raw, "JSON", "Show or hide the raw JSON"),

    bind(C::Agent, &[Enter], A::Open, "open", "Open the case, or the events, in its tab"),
    bind(C::Agent, &[Char('J')], A::Raw, "JSON", "Show or hide the raw JSON"),

    bind(C::Events, &[Char(' ')], A::Toggle, "pause", "Pause, or go on"),
    bind(C::Events, &[Char('G'), End], A::Follow, "follow", "Follow the newest event"),
    bind(C::Events, &[Enter], A::Open, "detail", "Show the event's JSON, or load a gap"),
    bind(C::Events, &[Char('e')], A::NextError, "error", "Next error"),
    bind(C::Events, &[Char('E')], A::PreviousError, "", "Previous error"),
    bind(C::Events, &[Char('w')], A::Wrap, "wrap", "Wrap long rows"),
    bind(C::Events, &[Char('o')], A::OnlyThis, "only this", "Only this job or case"),
    bind(C::Events, &[Char('c')], A::GoToCase, "case", "Go to the event's case"),
    bind(C::Events, &[Char('a')], A::AskEva, "ask Eva", "Start a question to Eva about the event"),
    bind(C::Events, &[Char('s')], A::Save, "save", "Save the filtered view as JSON Lines"),
    bind(C::Events, &[Char('z')], A::Zone, "", "Local time or UTC"),

    write(C::Form, &[Ctrl('s')], A::Save, "save", "Review the changes and give a reason"),
    bind(C::Form, &[Enter], A::Open, "edit", "Edit the field, or open or close the section"),
    bind(C::Form, &[Char('u')], A::Undo, "undo", "Undo the changes to the field"),
    bind(C::Form, &[Char('a')], A::Add, "add", "Add an item or a key"),
    bind(C::Form, &[Char('d'), Delete], A::Remove, "remove", "Remove the item, or unset the field"),
    bind(C::Form, &[Char('v')], A::Variant, "variant", "Choose the variant"),
    bind(C::Form, &[Char('R')], A::Reset, "default", "Reset the field to its default"),
    bind(C::Form, &[Char('n')], A::SetNull, "null", "Set the field to null"),
    bind(C::Form, &[Char('<')], A::Shift(-1), "up", "Move the item up"),
    bind(C::Form, &[Char('>')], A::Shift(1), "down", "Move the item down"),
    bind(C::Form, &[Char('J')], A::Raw, "JSON", "Edit the field as JSON"),
    bind(C::Form, &[Char('e')], A::NextError, "", "Next field that is changed or wrong"),
    bind(C::Settings, &[Char('H')], A::History, "history", "Show the history of changes"),
    bind(C::Settings, &[Char('U')], A::Restore, "restore", "Load the values from before a save that went wrong"),
    bind(C::History, &[Enter], A::Confirm, "load", "Load that change's values into the form"),
    bind(C::FormEdit, &[Enter], A::Confirm, "done", "End the edit"),
    write(C::FormEdit, &[Ctrl('s')], A::Save, "save", "End the edit and review the changes"),
    bind(C::FormEdit, &[Ctrl('j'), AltEnter], A::Add, "new line", "Start a new line"),

    write(C::Hall, &[Char('r')], A::Reply, "reply", "Reply to the newest message, or the chosen one"),
    write(C::Hall, &[Char('v')], A::Review, "review", "Review the submission"),
    write(C::Hall, &[Char('n')], A::NewTask, "new task", "Create the task"),
    write(C::Hall, &[Char('s')], A::Submit, "submit", "Submit files"),
    bind(C::Hall, &[Char('o')], A::Source, "files", "Preview or download an input or a deliverable"),
    bind(C::Hall, &[Char('u')], A::Undo, "undo", "Undo done"),
    write(C::Hall, &[Char('d')], A::Done, "done", "Mark the thread done, and acknowledge its events"),
    write(C::Hall, &[Char('p')], A::Progress, "progress", "Report progress"),
    write(C::Hall, &[Char('b')], A::Block, "block", "Report a block"),
    write(C::Hall, &[Char('m')], A::FetchOn, "more", "Acknowledge the stored batch and fetch on"),
    bind(C::Hall, &[Char('t')], A::Status, "all", "Show or hide the threads that are done"),
    bind(C::Hall, &[Char('i')], A::OpenById, "", "Open a collaboration by its id"),
    write(C::Compose, &[Ctrl('s')], A::Confirm, "send", "Send the text"),
    bind(C::Compose, &[PageUp], A::Move(Motion::PageUp), "", "Scroll up"),
    bind(C::Compose, &[PageDown], A::Move(Motion::PageDown), "", "Scroll down"),

    bind(C::Message, &[Enter, Ctrl('s')], A::Confirm, "send", "Send the message"),
    bind(C::Message, &[Ctrl('j'), AltEnter], A::Add, "new line", "Start a new line"),
    bind(C::Message, &[Ctrl('t')], A::Effort, "effort", "Change the effort"),
    bind(C::Message, &[Ctrl('o')], A::Aside, "aside", "Ask it as a side question, outside the chat"),
    bind(C::Message, &[Up], A::Move(Motion::Up), "", "Recall an earlier message"),
    bind(C::Message, &[Down], A::Move(Motion::Down), "", "Recall a later message"),
    bind(C::Message, &[PageUp], A::Move(Motion::PageUp), "", "Scroll the chat up"),
    bind(C::Message, &[PageDown], A::Move(Motion::PageDown), "", "Scroll the chat down"),

    write(C::Chat, &[Char('a')], A::Apply, "apply", "Apply the card"),
    bind(C::Chat, &[Char('x')], A::Reject, "reject", "Reject the card"),
    bind(C::Chat, &[Enter], A::Open, "open", "Open or close a fold, answer a question, or take a suggested step"),
    bind(C::Chat, &[Tab], A::NextPane, "next card", "Select the next card that is waiting"),
    bind(C::Chat, &[Char('i')], A::Write, "write", "Go to the message field"),
    bind(C::Chat, &[Char('n')], A::NewChat, "new", "Start a new chat"),
    bind(C::Chat, &[Char('c')], A::Chats, "chats", "List the chats"),
    bind(C::Chat, &[Char('e')], A::Effort, "", "Change the effort"),

    bind(C::Work, &[Char('t')], A::Status, "state", "Show the jobs in one state"),
    bind(C::Work, &[Char('e')], A::JobEvents, "events", "Go to the job's events"),
    write(C::Commands, &[Enter], A::Run, "run", "Send the command"),
    write(C::Model, &[Enter], A::Run, "set", "Set the model binding"),
    write(C::Model, &[Char('d')], A::Remove, "delete", "Delete the model binding"),
    write(C::Views, &[Char('a')], A::Run, "action", "Run one of the view's actions on the record"),
    bind(C::Views, &[Char('f')], A::Status, "filters", "Set the view's filters"),
    bind(C::Records, &[Char('x')], A::Export, "export", "Export it as a file"),
    bind(C::Records, &[Enter], A::Open, "detail", "Read the record whole"),
    bind(C::Records, &[Char('J')], A::Raw, "", "Show or hide the raw JSON"),
    bind(C::Sections, &[Char('l'), Right], A::NextSection, "next", "Next section or view"),
    bind(C::Sections, &[Char('h'), Left], A::PreviousSection, "previous", "Previous section or view"),

    bind(C::Choice, &[Enter], A::Confirm, "choose", "Take the selected choice"),
    bind(C::Choice, &[Char(' ')], A::Toggle, "tick", "Tick or untick the choice"),

    bind(C::Filter, &[Enter], A::Confirm, "keep", "Keep the filter, or take the selected match"),
    bind(C::Filter, &[Up], A::Move(Motion::Up), "", "Previous match"),
    bind(C::Filter, &[Down], A::Move(Motion::Down), "", "Next match"),

    write(C::Prompt, &[Enter], A::Confirm, "send", "Send the write"),
    bind(C::Prompt, &[Up], A::Move(Motion::Up), "recall", "Recall an earlier reason"),
    bind(C::Prompt, &[Down], A::Move(Motion::Down), "", "Recall a later reason"),
    bind(C::Prompt, &[PageUp], A::Move(Motion::PageUp), "", "Scroll the details up"),
    bind(C::Prompt, &[PageDown], A::Move(Motion::PageDown), "", "Scroll the details down"),

    bind(C::Path, &[Enter], A::Confirm, "go on", "Take this answer"),
    bind(C::Path, &[Tab], A::Complete, "complete", "Complete the path"),

    bind(C::Viewer, &[Char('s')], A::Save, "save", "Save the file"),

    write(C::Outbox, &[Char('r')], A::Retry, "retry", "Retry with the same key and bytes"),
    bind(C::Outbox, &[Char('d')], A::Discard, "discard", "Settle the write by hand"),

    bind(C::Connect, &[Enter], A::Confirm, "go on", "Next field; on the last, connect"),
    bind(C::Connect, &[Tab, Down], A::Move(Motion::Down), "next", "Next field"),
    bind(C::Connect, &[BackTab, Up], A::Move(Motion::Up), "", "Previous field"),
    bind(C::Connect, &[Ctrl('s')], A::Save, "save untried", "Save the connection without trying it"),
    bind(C::Connect, &[Ctrl('t')], A::Demo, "demo", "Try the demo instead"),

    bind(C::Field, &[Esc], A::Back, "leave", "Leave the field and keep the draft"),
    bind(C::Field, &[Ctrl('g')], A::Editor, "editor", "Edit the text in $EDITOR"),

    bind(C::Dialog, &[Esc, Char('q')], A::Back, "close", "Close the dialog"),
    bind(C::Dialog, &[Char('?')], A::Help, "help", "Show the keys that work here"),

    bind(C::List, &[Char('j'), Down], A::Move(Motion::Down), "", "Down"),
    bind(C::List, &[Char('k'), Up], A::Move(Motion::Up), "", "Up"),
    bind(C::List, &[PageDown, Ctrl('f')], A::Move(Motion::PageDown), "", "Page down"),
    bind(C::List, &[PageUp, Ctrl('b')], A::Move(Motion::PageUp), "", "Page up"),
    bind(C::List, &[Char('g'), Home], A::Move(Motion::Top), "", "To the top"),
    bind(C::List, &[Char('G'), End], A::Move(Motion::Bottom), "", "To the bottom"),
    bind(C::List, &[Char('/')], A::Filter, "filter", "Filter, or find"),
    bind(C::List, &[Tab, BackTab], A::NextPane, "pane", "Next pane"),
    bind(C::List, &[Enter], A::Open, "", "Open"),
    bind(C::List, &[Esc], A::Back, "", "Back"),
    bind(C::List, &[Char('y')], A::Copy, "", "Copy"),

    bind(C::Console, &[Char(']')], A::NextAgent, "agent", "Next agent"),
    bind(C::Console, &[Char('[')], A::PreviousAgent, "", "Previous agent"),
    bind(C::Console, &[Ctrl('r')], A::Refresh, "", "Refresh"),
    bind(C::Console, &[Char('O')], A::ShowOutbox, "", "Outbox: unknown writes, and your history"),
    bind(C::Console, &[Char('L')], A::Login, "", "Log in: a new token, or the first connection"),
    bind(C::Console, &[Char('Y')], A::Unframed, "", "Show the last copied text unframed, to select it"),
    bind(C::Console, &[Char(':')], A::Palette, "commands", "Command palette"),
    bind(C::Console, &[Char('?')], A::Help, "help", "Show the keys that work here"),
    bind(C::Console, &[Char('q')], A::Quit, "", "Quit"),

    bind(C::Anywhere, &[Char('1'), Alt('1')], A::Tab(0), "", "Agent tab"),
    bind(C::Anywhere, &[Char('2'), Alt('2')], A::Tab(1), "", "Cases tab"),
    bind(C::Anywhere, &[Char('3'), Alt('3')], A::Tab(2), "", "Events tab"),
    bind(C::Anywhere, &[Char('4'), Alt('4')], A::Tab(3), "", "Settings tab"),
    bind(C::Anywhere, &[Char('5'), Alt('5')], A::Tab(4), "", "Hall tab"),
    bind(C::Anywhere, &[Char('6'), Alt('6')], A::Tab(5), "", "Eva tab"),
    bind(C::Anywhere, &[Char('7'), Alt('7')], A::Tab(6), "", "Work tab"),
    bind(C::Anywhere, &[Char('8'), Alt('8')], A::Tab(7), "", "Views tab"),
    bind(C::Anywhere, &[Ctrl('l')], A::Redraw, "", "Redraw the screen"),
    bind(C::Anywhere, &[Ctrl('z')], A::Suspend, "", "Suspend to the shell"),
    bind(C::Anywhere, &[Ctrl('c')], A::Interrupt, "", "Stop the turn, or leave the field or dialog; twice, quit"),
];

/// In the order of `contexts`, which is the order in which they get a key.
pub fn bindings(contexts: &[Context]) -> impl Iterator<Item = &'static Binding> {
    contexts.iter().flat_map(|context| TABLE.iter().filter(move |binding| binding.context == *context))
}

impl Binding {
    pub fn key_names(&self) -> String {
        self.keys.iter().map(Key::to_string).collect::<Vec<_>>().join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_has_two_meanings_in_one_context() {
        for (index, binding) in TABLE.iter().enumerate() {
            for other in TABLE[..index].iter().filter(|other| other.context == binding.context) {
                assert!(
                    !other.keys.iter().any(|key| binding.keys.contains(key)),
                    "{} and {}",
                    other.label,
                    binding.label
                );
            }
        }
    }

    #[test]
    fn the_manual_lists_every_binding_and_no_other() {
        let manual = include_str!("../../docs/keys.md");
        let listed: Vec<&str> = manual.lines().filter(|line| line.starts_with("| `")).collect();
        let row =
            |binding: &Binding| format!("| `{}` | {} |", binding.key_names().replace(", ", "`, `"), binding.label);
        assert_eq!(listed, TABLE.iter().map(row).collect::<Vec<_>>());
    }
}
