//! The key table. Dispatch, the footer, help, the palette and `docs/keys.md` all come from it.

pub mod keymap;

use super::tab;
use crate::{
    model::case::ActionKind,
    widgets::{
        Key::{self, *},
        Motion,
    },
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyContext {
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
    Answer,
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
    Preview,
    Approval,
    Path,
    Viewer,
    Outbox,
    Connect,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    // The whole console.
    Tab(tab::Tab),
    Interrupt,
    Suspend,
    Redraw,
    Quit,
    Help,
    Palette,
    Refresh,
    ShowOutbox,
    Approvals,
    Login,
    NextAgent,
    PreviousAgent,
    Unframed,

    // Lists, fields and dialogs.
    Move(Motion),
    NextPane,
    Open,
    Back,
    Filter,
    Copy,
    Raw,
    Editor,
    Confirm,
    NewLine,
    Complete,
    Tick,
    SaveFile,
    AskEva,

    // Cases, and the write prompt.
    OnCase(ActionKind),
    Overrule,
    AnswerFormat,
    Source,
    Mark,
    MarkAll,
    Sort,
    CaseStatus,

    // Events.
    Pause,
    Follow,
    NextError,
    PreviousError,
    Wrap,
    OnlyThis,
    GoToCase,
    Zone,
    SaveEvents,

    // Forms and settings.
    ReviewForm,
    UndoField,
    Reset,
    Add,
    Remove,
    SetNull,
    Shift(isize),
    Variant,
    EditJson,
    NextChanged,
    History,
    Restore,
    Profiles,

    // The hall.
    Reply,
    Done,
    UndoDone,
    ShowDone,
    NewTask,
    Progress,
    Block,
    Submit,
    Review,
    Files,
    FetchOn,
    OpenById,

    // Work and views.
    NextSection,
    PreviousSection,
    /// By a click, so it has no key.
    Section(usize),
    JobStatus,
    JobEvents,
    RunCommand,
    SetBinding,
    DeleteBinding,
    ViewFilters,
    RunRecordAction,
    Export,

    // Eva, and approvals.
    Write,
    Effort,
    Aside,
    NewChat,
    Chats,
    ApplyCard,
    RejectCard,
    UndoCard,
    Preview,
    FocusOperation,
    Unfocus,
    Allow,
    Deny,
    EditPayload,

    // The outbox, and the connection form.
    Retry,
    Discard,
    SaveUntried,
    Demo,
}

#[derive(Clone, Copy)]
pub struct KeyBinding {
    pub context: KeyContext,
    /// With its context's, its name in the config. Operators rely on it.
    pub name: &'static str,
    pub keys: &'static [Key],
    pub action: Action,
    /// Its word in the footer. Empty if it has none.
    pub hint: &'static str,
    pub label: &'static str,
    pub writes: bool,
    /// The action is newer than some operators' `[keys]`. If they have given its key to another action, it moves aside.
    pub yields: bool,
}

const fn bind(
    context: KeyContext,
    name: &'static str,
    keys: &'static [Key],
    action: Action,
    hint: &'static str,
    label: &'static str,
) -> KeyBinding {
    KeyBinding {
        context,
        name,
        keys,
        action,
        hint,
        label,
        writes: false,
        yields: false,
    }
}

const fn write(
    context: KeyContext,
    name: &'static str,
    keys: &'static [Key],
    action: Action,
    hint: &'static str,
    label: &'static str,
) -> KeyBinding {
    KeyBinding {
        writes: true,
        ..bind(context, name, keys, action, hint, label)
    }
}

use Action as A;
use KeyContext as C;

#[rustfmt::skip]
pub const TABLE: &[KeyBinding] = &[
    write(C::Cases, "answer", &[Char('i')], A::OnCase(ActionKind::Answer), "answer", "Answer the question, or respond in place of a tool").yielding(),
    write(C::Cases, "approve", &[Char('p')], A::OnCase(ActionKind::Approve), "approve", "Approve the tool calls of the case, or of the marked cases").yielding(),
    write(C::Cases, "reject", &[Char('x')], A::OnCase(ActionKind::Reject), "reject", "Reject the tool calls of the case, or of the marked cases").yielding(),
    write(C::Cases, "resolve", &[Char('r')], A::OnCase(ActionKind::Resolve), "resolve", "Resolve or dismiss the case, or the marked cases"),
    write(C::Cases, "resume", &[Char('u')], A::OnCase(ActionKind::Resume), "resume", "Resume or retry the case, or the marked cases"),
    write(C::Cases, "select", &[Char('s')], A::OnCase(ActionKind::Select), "select", "Select a candidate"),
    write(C::Cases, "correct", &[Char('c')], A::OnCase(ActionKind::Correct), "correct", "Correct the case's fields, or edit its tool calls"),
    bind(C::Cases, "source", &[Char('o')], A::Source, "source", "Open the source file"),
    write(C::Cases, "replace", &[Char('f')], A::OnCase(ActionKind::Replace), "replace", "Replace the document"),
    bind(C::Cases, "mark", &[Char(' ')], A::Mark, "mark", "Mark or unmark the case"),
    bind(C::Cases, "mark_all", &[Char('*')], A::MarkAll, "", "Mark all cases shown, or clear the marks"),
    bind(C::Cases, "ask_eva", &[Char('a')], A::AskEva, "ask Eva", "Start a question to Eva about the case"),
    bind(C::Cases, "status", &[Char('t')], A::CaseStatus, "status", "Switch the status shown"),
    bind(C::Cases, "sort", &[Char('S')], A::Sort, "sort", "Sort the queue"),
    bind(C::Cases, "raw", &[Char('J')], A::Raw, "JSON", "Show or hide the raw JSON"),

    bind(C::Agent, "open", &[Enter], A::Open, "open", "Open the case, or the events, in its tab"),
    bind(C::Agent, "raw", &[Char('J')], A::Raw, "JSON", "Show or hide the raw JSON"),

    bind(C::Events, "pause", &[Char(' ')], A::Pause, "pause", "Pause, or go on"),
    bind(C::Events, "follow", &[Char('G'), End], A::Follow, "follow", "Follow the newest event"),
    bind(C::Events, "detail", &[Enter], A::Open, "detail", "Show the event's JSON, or load a gap"),
    bind(C::Events, "next_error", &[Char('e')], A::NextError, "error", "Next error"),
    bind(C::Events, "previous_error", &[Char('E')], A::PreviousError, "", "Previous error"),
    bind(C::Events, "wrap", &[Char('w')], A::Wrap, "wrap", "Wrap long rows"),
    bind(C::Events, "only_this", &[Char('o')], A::OnlyThis, "only this", "Only this job or case"),
    bind(C::Events, "go_to_case", &[Char('c')], A::GoToCase, "case", "Go to the event's case"),
    bind(C::Events, "ask_eva", &[Char('a')], A::AskEva, "ask Eva", "Start a question to Eva about the event"),
    bind(C::Events, "save", &[Char('s')], A::SaveEvents, "save", "Save the filtered view as JSON Lines"),
    bind(C::Events, "zone", &[Char('z')], A::Zone, "", "Local time or UTC"),

    write(C::Form, "save", &[Ctrl('s')], A::ReviewForm, "save", "Review the changes and give a reason"),
    bind(C::Form, "edit", &[Enter], A::Open, "edit", "Edit the field, or open or close the section"),
    bind(C::Form, "undo", &[Char('u')], A::UndoField, "undo", "Undo the changes to the field"),
    bind(C::Form, "add", &[Char('a')], A::Add, "add", "Add an item or a key"),
    bind(C::Form, "remove", &[Char('d'), Delete], A::Remove, "remove", "Remove the item, or unset the field"),
    bind(C::Form, "variant", &[Char('v')], A::Variant, "variant", "Choose the variant"),
    bind(C::Form, "reset", &[Char('R')], A::Reset, "default", "Reset the field to its default"),
    bind(C::Form, "set_null", &[Char('n')], A::SetNull, "null", "Set the field to null"),
    bind(C::Form, "move_up", &[Char('<')], A::Shift(-1), "up", "Move the item up"),
    bind(C::Form, "move_down", &[Char('>')], A::Shift(1), "down", "Move the item down"),
    bind(C::Form, "edit_json", &[Char('J')], A::EditJson, "JSON", "Edit the field as JSON"),
    bind(C::Form, "next_changed", &[Char('e')], A::NextChanged, "", "Next field that is changed or wrong"),
    bind(C::Settings, "history", &[Char('H')], A::History, "history", "Show the history of changes"),
    bind(C::Settings, "restore", &[Char('U')], A::Restore, "restore", "Load the values from before a save that went wrong"),
    bind(C::Settings, "assistant", &[Char('p')], A::Profiles, "assistant", "Choose the assistant whose settings are shown").yielding(),
    bind(C::History, "load", &[Enter], A::Confirm, "load", "Load that change's values into the form"),
    bind(C::FormEdit, "done", &[Enter], A::Confirm, "done", "End the edit"),
    write(C::FormEdit, "save", &[Ctrl('s')], A::ReviewForm, "save", "End the edit and review the changes"),
    bind(C::FormEdit, "new_line", &[Ctrl('j'), AltEnter], A::NewLine, "new line", "Start a new line"),

    write(C::Hall, "reply", &[Char('r')], A::Reply, "reply", "Reply to the newest message, or the chosen one"),
    write(C::Hall, "review", &[Char('v')], A::Review, "review", "Review the submission"),
    write(C::Hall, "new_task", &[Char('n')], A::NewTask, "new task", "Create the task"),
    write(C::Hall, "submit", &[Char('s')], A::Submit, "submit", "Submit files"),
    bind(C::Hall, "files", &[Char('o')], A::Files, "files", "Preview or download an input or a deliverable"),
    bind(C::Hall, "undo", &[Char('u')], A::UndoDone, "undo", "Undo done"),
    write(C::Hall, "done", &[Char('d')], A::Done, "done", "Mark the thread done, and acknowledge its events"),
    write(C::Hall, "progress", &[Char('p')], A::Progress, "progress", "Report progress"),
    write(C::Hall, "block", &[Char('b')], A::Block, "block", "Report a block"),
    write(C::Hall, "fetch_on", &[Char('m')], A::FetchOn, "more", "Acknowledge the stored batch and fetch on"),
    bind(C::Hall, "show_done", &[Char('t')], A::ShowDone, "all", "Show or hide the threads that are done"),
    bind(C::Hall, "open_by_id", &[Char('i')], A::OpenById, "", "Open a collaboration by its id"),
    write(C::Compose, "send", &[Ctrl('s')], A::Confirm, "send", "Send the text"),
    bind(C::Compose, "page_up", &[PageUp], A::Move(Motion::PageUp), "", "Scroll up"),
    bind(C::Compose, "page_down", &[PageDown], A::Move(Motion::PageDown), "", "Scroll down"),

    bind(C::Message, "send", &[Enter, Ctrl('s')], A::Confirm, "send", "Send the message"),
    bind(C::Message, "new_line", &[Ctrl('j'), AltEnter], A::NewLine, "new line", "Start a new line"),
    bind(C::Message, "effort", &[Ctrl('t')], A::Effort, "effort", "Change the effort"),
    bind(C::Message, "aside", &[Ctrl('o')], A::Aside, "aside", "Ask it as a side question, outside the chat"),
    bind(C::Message, "up", &[Up], A::Move(Motion::Up), "", "Recall an earlier message"),
    bind(C::Message, "down", &[Down], A::Move(Motion::Down), "", "Recall a later message"),
    bind(C::Message, "page_up", &[PageUp], A::Move(Motion::PageUp), "", "Scroll the chat up"),
    bind(C::Message, "page_down", &[PageDown], A::Move(Motion::PageDown), "", "Scroll the chat down"),

    write(C::Chat, "apply", &[Char('a')], A::ApplyCard, "apply", "Apply the card"),
    bind(C::Chat, "reject", &[Char('x')], A::RejectCard, "reject", "Reject the card"),
    bind(C::Chat, "open", &[Enter], A::Open, "open", "Open or close a fold, answer a question, or take a suggested step"),
    bind(C::Chat, "next_card", &[Tab], A::NextPane, "next card", "Select the next card that is waiting"),
    bind(C::Chat, "write", &[Char('i')], A::Write, "write", "Go to the message field"),
    bind(C::Chat, "new_chat", &[Char('n')], A::NewChat, "new", "Start a new chat"),
    bind(C::Chat, "chats", &[Char('c')], A::Chats, "chats", "List the chats"),
    bind(C::Chat, "effort", &[Char('e')], A::Effort, "", "Change the effort"),
    write(C::Chat, "undo", &[Char('u')], A::UndoCard, "undo", "Undo the last card that was applied to the file"),
    bind(C::Chat, "preview", &[Char('p')], A::Preview, "preview", "Go to the preview of the document"),

    bind(C::Preview, "open", &[Enter], A::Open, "show", "Show the operation or the schema whole"),
    bind(C::Preview, "focus", &[Char('f')], A::FocusOperation, "focus", "Put the operation in focus, or add the schema to it"),
    bind(C::Preview, "unfocus", &[Char('F')], A::Unfocus, "no focus", "Let any part of the document change"),
    bind(C::Preview, "chat", &[Char('p'), Tab], A::Preview, "chat", "Go back to the chat"),

    write(C::Approval, "allow", &[Char('a')], A::Allow, "allow", "Allow it"),
    write(C::Approval, "edit", &[Char('e')], A::EditPayload, "edit", "Edit its payload, and allow it"),
    bind(C::Approval, "deny", &[Char('x')], A::Deny, "deny", "Deny it, with a reason"),

    bind(C::Work, "status", &[Char('t')], A::JobStatus, "state", "Show the jobs in one state"),
    bind(C::Work, "job_events", &[Char('e')], A::JobEvents, "events", "Go to the job's events"),
    write(C::Commands, "run", &[Enter], A::RunCommand, "run", "Send the command"),
    write(C::Model, "set", &[Enter], A::SetBinding, "set", "Set the model binding"),
    write(C::Model, "delete", &[Char('d')], A::DeleteBinding, "delete", "Delete the model binding"),
    write(C::Views, "action", &[Char('a')], A::RunRecordAction, "action", "Run one of the view's actions on the record"),
    bind(C::Views, "filters", &[Char('f')], A::ViewFilters, "filters", "Set the view's filters"),
    bind(C::Records, "export", &[Char('x')], A::Export, "export", "Export it as a file"),
    bind(C::Records, "detail", &[Enter], A::Open, "detail", "Read the record whole"),
    bind(C::Records, "raw", &[Char('J')], A::Raw, "", "Show or hide the raw JSON"),
    bind(C::Sections, "next_section", &[Char('l'), Right], A::NextSection, "next", "Next section or view"),
    bind(C::Sections, "previous_section", &[Char('h'), Left], A::PreviousSection, "previous", "Previous section or view"),

    bind(C::Choice, "choose", &[Enter], A::Confirm, "choose", "Take the selected choice"),
    bind(C::Choice, "tick", &[Char(' ')], A::Tick, "tick", "Tick or untick the choice"),

    bind(C::Filter, "confirm", &[Enter], A::Confirm, "keep", "Keep the filter, or take the selected match"),
    bind(C::Filter, "up", &[Up], A::Move(Motion::Up), "", "Previous match"),
    bind(C::Filter, "down", &[Down], A::Move(Motion::Down), "", "Next match"),

    write(C::Prompt, "send", &[Enter], A::Confirm, "send", "Send the write"),
    write(C::Prompt, "overrule", &[Ctrl('o')], A::Overrule, "overrule", "Overrule the claim of a console that has died").yielding(),
    bind(C::Prompt, "up", &[Up], A::Move(Motion::Up), "recall", "Recall an earlier reason"),
    bind(C::Prompt, "down", &[Down], A::Move(Motion::Down), "", "Recall a later reason"),
    bind(C::Prompt, "page_up", &[PageUp], A::Move(Motion::PageUp), "", "Scroll the details up"),
    bind(C::Prompt, "page_down", &[PageDown], A::Move(Motion::PageDown), "", "Scroll the details down"),

    bind(C::Answer, "confirm", &[Enter], A::Confirm, "go on", "Take this answer, and give a reason").yielding(),
    bind(C::Answer, "format", &[Tab], A::AnswerFormat, "text or JSON", "Send the answer as text, or as JSON").yielding(),
    bind(C::Answer, "new_line", &[Ctrl('j'), AltEnter], A::NewLine, "new line", "Start a new line").yielding(),
    bind(C::Answer, "up", &[Up], A::Move(Motion::Up), "recall", "Recall an answer that was not sent").yielding(),
    bind(C::Answer, "down", &[Down], A::Move(Motion::Down), "", "Go back towards what you had typed").yielding(),

    bind(C::Path, "confirm", &[Enter], A::Confirm, "go on", "Take this answer"),
    bind(C::Path, "complete", &[Tab], A::Complete, "complete", "Complete the path"),

    bind(C::Viewer, "save", &[Char('s')], A::SaveFile, "save", "Save the file"),

    write(C::Outbox, "retry", &[Char('r')], A::Retry, "retry", "Retry with the same key and bytes"),
    bind(C::Outbox, "discard", &[Char('d')], A::Discard, "discard", "Settle the write by hand"),

    bind(C::Connect, "confirm", &[Enter], A::Confirm, "go on", "Next field; on the last, connect"),
    bind(C::Connect, "down", &[Tab, Down], A::Move(Motion::Down), "next", "Next field"),
    bind(C::Connect, "up", &[BackTab, Up], A::Move(Motion::Up), "", "Previous field"),
    bind(C::Connect, "save_untried", &[Ctrl('s')], A::SaveUntried, "save untried", "Save the connection without trying it"),
    bind(C::Connect, "demo", &[Ctrl('t')], A::Demo, "demo", "Try the demo instead"),

    bind(C::Field, "leave", &[Esc], A::Back, "leave", "Leave the field and keep the draft"),
    bind(C::Field, "editor", &[Ctrl('g')], A::Editor, "editor", "Edit the text in $EDITOR"),

    bind(C::Dialog, "close", &[Esc, Char('q')], A::Back, "close", "Close the dialog"),
    bind(C::Dialog, "help", &[Char('?')], A::Help, "help", "Show the keys that work here"),

    bind(C::List, "down", &[Char('j'), Down], A::Move(Motion::Down), "", "Down"),
    bind(C::List, "up", &[Char('k'), Up], A::Move(Motion::Up), "", "Up"),
    bind(C::List, "page_down", &[PageDown, Ctrl('f')], A::Move(Motion::PageDown), "", "Page down"),
    bind(C::List, "page_up", &[PageUp, Ctrl('b')], A::Move(Motion::PageUp), "", "Page up"),
    bind(C::List, "top", &[Char('g'), Home], A::Move(Motion::Top), "", "To the top"),
    bind(C::List, "bottom", &[Char('G'), End], A::Move(Motion::Bottom), "", "To the bottom"),
    bind(C::List, "filter", &[Char('/')], A::Filter, "filter", "Filter, or find"),
    bind(C::List, "next_pane", &[Tab, BackTab], A::NextPane, "pane", "Next pane"),
    bind(C::List, "open", &[Enter], A::Open, "", "Open"),
    bind(C::List, "back", &[Esc], A::Back, "", "Back"),
    bind(C::List, "copy", &[Char('y')], A::Copy, "", "Copy"),

    bind(C::Console, "next_agent", &[Char(']')], A::NextAgent, "agent", "Next agent"),
    bind(C::Console, "previous_agent", &[Char('[')], A::PreviousAgent, "", "Previous agent"),
    bind(C::Console, "refresh", &[Ctrl('r')], A::Refresh, "", "Refresh"),
    bind(C::Console, "outbox", &[Char('O')], A::ShowOutbox, "", "Outbox: unknown writes, and your history"),
    bind(C::Console, "approvals", &[Char('A')], A::Approvals, "approvals", "Decide the approvals that Eva waits for"),
    bind(C::Console, "login", &[Char('L')], A::Login, "", "Log in: a new token, or the first connection"),
    bind(C::Console, "unframed", &[Char('Y')], A::Unframed, "", "Show the last copied text unframed, to select it"),
    bind(C::Console, "palette", &[Char(':')], A::Palette, "commands", "Command palette"),
    bind(C::Console, "help", &[Char('?')], A::Help, "help", "Show the keys that work here"),
    bind(C::Console, "quit", &[Char('q')], A::Quit, "", "Quit"),

    bind(C::Anywhere, "tab_1", &[Char('1'), Alt('1')], A::Tab(tab::Tab::Agent), "", "Agent tab"),
    bind(C::Anywhere, "tab_2", &[Char('2'), Alt('2')], A::Tab(tab::Tab::Cases), "", "Cases tab"),
    bind(C::Anywhere, "tab_3", &[Char('3'), Alt('3')], A::Tab(tab::Tab::Events), "", "Events tab"),
    bind(C::Anywhere, "tab_4", &[Char('4'), Alt('4')], A::Tab(tab::Tab::Settings), "", "Settings tab"),
    bind(C::Anywhere, "tab_5", &[Char('5'), Alt('5')], A::Tab(tab::Tab::Hall), "", "Hall tab"),
    bind(C::Anywhere, "tab_6", &[Char('6'), Alt('6')], A::Tab(tab::Tab::Eva), "", "Eva tab"),
    bind(C::Anywhere, "tab_7", &[Char('7'), Alt('7')], A::Tab(tab::Tab::Work), "", "Work tab"),
    bind(C::Anywhere, "tab_8", &[Char('8'), Alt('8')], A::Tab(tab::Tab::Views), "", "Views tab"),
    bind(C::Anywhere, "redraw", &[Ctrl('l')], A::Redraw, "", "Redraw the screen"),
    bind(C::Anywhere, "suspend", &[Ctrl('z')], A::Suspend, "", "Suspend to the shell"),
    bind(C::Anywhere, "interrupt", &[Ctrl('c')], A::Interrupt, "", "Stop the turn, or leave the field or dialog; twice, quit"),
];

impl KeyContext {
    /// A text field has the keys under it.
    pub fn has_field(self) -> bool {
        matches!(
            self,
            C::Field
                | C::FormEdit
                | C::Filter
                | C::Prompt
                | C::Answer
                | C::Compose
                | C::Message
                | C::Path
                | C::Connect
        )
    }

    /// Whether the two can be offered one key at one time.
    pub fn meets(self, other: Self) -> bool {
        let is_dialog = |context| {
            matches!(
                context,
                C::History | C::Choice | C::Viewer | C::Outbox | C::Approval | C::Dialog
            )
        };
        let lies_under = |below, above: Self| match below {
            C::Anywhere => true,
            C::Field => above.has_field(),
            C::List => !above.has_field(),
            C::Console => !above.has_field() && !is_dialog(above),
            C::Dialog => is_dialog(above) || above == C::Form,
            C::Settings => above == C::Form,
            C::Records => matches!(above, C::Work | C::Views),
            C::Sections => matches!(
                above,
                C::Work | C::Views | C::Records | C::Commands | C::Model
            ),
            _ => false,
        };
        self == other || lies_under(self, other) || lies_under(other, self)
    }
}

impl KeyBinding {
    const fn yielding(self) -> Self {
        Self {
            yields: true,
            ..self
        }
    }

    pub fn full_name(&self) -> String {
        format!("{:?}.{}", self.context, self.name).to_lowercase()
    }

    pub fn key_names(&self) -> String {
        self.keys
            .iter()
            .map(Key::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_has_two_meanings_in_one_context() {
        for (index, binding) in TABLE.iter().enumerate() {
            for other in TABLE[..index]
                .iter()
                .filter(|other| other.context == binding.context)
            {
                assert!(
                    other.name != binding.name
                        && !other.keys.iter().any(|key| binding.keys.contains(key)),
                    "{} and {}",
                    other.label,
                    binding.label
                );
            }
        }
    }

    #[test]
    fn the_manual_lists_every_binding_and_no_other() {
        let manual = include_str!("../../../docs/keys.md");
        let listed: Vec<&str> = manual
            .lines()
            .filter(|line| line.starts_with("| `"))
            .collect();
        let row = |binding: &KeyBinding| {
            format!(
                "| `{}` | {} | `{}` |",
                binding.key_names().replace(", ", "`, `"),
                binding.label,
                binding.full_name()
            )
        };
        assert_eq!(listed, TABLE.iter().map(row).collect::<Vec<_>>());
    }
}
