//! Everything that the operator can ask for with a key, a click or the palette.

use crate::{app::tab::Tab, model::case::ActionKind, widgets::Motion};

/// What a key means. The app handles the actions of the whole console, and gives all others to the
/// focused component.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    // The whole console.
    /// Goes to this tab.
    Tab(Tab),
    /// Ctrl-C: stops what is running, or else leaves the field or dialog. A second press quits.
    Interrupt,
    Suspend,
    Redraw,
    Quit,
    Help,
    Palette,
    Refresh,
    ShowOutbox,
    ShowHandover,
    /// Opens the list of recent alerts.
    ShowAlerts,
    /// Opens the list of actions that Eva has asked the operator to approve.
    ShowApprovals,
    /// Asks for a new token, or for the first connection.
    Login,
    AddAgent,
    Doctor,
    NextAgent,
    PreviousAgent,
    /// Prints the last copied text on a plain screen, where the mouse can select it.
    ShowCopiedText,

    // Lists, fields and dialogs.
    /// Moves the selection, scrolls, or recalls earlier text, depending on what has the focus.
    Move(Motion),
    NextPane,
    /// Opens the selected row.
    Open,
    /// Leaves the field, the detail or the dialog, or clears the filter.
    Back,
    Filter,
    Copy,
    /// Shows or hides the raw JSON, or the raw text of Markdown.
    ToggleRawJson,
    /// Opens the field's text in `$EDITOR`.
    OpenEditor,
    /// Accepts what was typed or chosen. In a write's prompt, this sends the write.
    Confirm,
    NewLine,
    /// Completes the path or the filter that is being typed.
    Complete,
    /// Ticks or unticks a row in a list of choices.
    ToggleTick,
    SaveFile,
    OpenAttachment,
    /// Goes to the next match of the search in a text.
    NextMatch,
    PreviousMatch,
    /// Chooses how far back the handover reaches.
    HandoverSpan,
    /// Starts a question to Eva about the selected case or event.
    AskEva,

    // Cases, and the write prompt.
    /// Starts this write on the selected case, or on the marked cases.
    OnCase(ActionKind),
    /// Opens the prompt of the last action again, for the selected case or the marked cases.
    RepeatLast,
    /// Turns the second write that a prompt offers on or off.
    SecondStep,
    /// Overrules the claim that a crashed console has left on the case.
    Overrule,
    /// Switches between sending an answer as text and as JSON.
    AnswerFormat,
    /// Opens the case's source file.
    OpenSourceFile,
    /// Scrolls the source that is beside the case, whatever has the focus.
    ScrollSource(Motion),
    /// Marks or unmarks the case for a batch.
    Mark,
    MarkAll,
    Sort,
    /// Chooses the columns of the queue, or of the events.
    Columns,
    /// Switches to the next way of grouping the queue.
    Group,
    /// Folds or unfolds the group that the selection is in.
    Fold,
    FoldAll,
    /// Edits the operator's own note on the case.
    Note,
    /// Snoozes cases, or wakes those that are snoozed.
    Snooze,
    /// Switches between the queue and its snoozed cases.
    ShowSnoozed,
    /// Shows the cases of another status.
    CaseStatus,
    /// Goes to the selected case's events.
    CaseEvents,

    // Events.
    /// Pauses or resumes the events.
    Pause,
    /// Goes to the newest event, and stays there as more arrive.
    Follow,
    NextError,
    PreviousError,
    Wrap,
    /// Shows only the events of the selected event's job or case.
    OnlyThisJobOrCase,
    GoToCase,
    /// Switches between local time and UTC.
    ToggleTimeZone,
    SaveEvents,
    GoToTime,
    Histogram,
    /// Counts the values of a field.
    TopValues,
    Sql,
    /// Asks for the span of time to count.
    CountSpan,
    /// Makes the histogram's span longer.
    Widen,
    Narrow,
    /// Hides the events that have the selected value.
    FilterOut,
    /// Starts a search, which hides nothing.
    Find,
    /// Goes to the previous change of an agent's settings.
    PreviousChange,
    NextChange,
    /// Sets or removes the bookmark on the selected row.
    Bookmark,
    /// Lists the bookmarks.
    Bookmarks,
    /// Starts or drops a range of rows, to copy or to save.
    MarkRange,

    // Forms and settings.
    /// Finishes editing the form, and shows the changes before they are sent.
    ReviewForm,
    UndoField,
    /// Resets the field to its default.
    Reset,
    /// Adds an item to a list, or a key to a map.
    Add,
    /// Removes the item, or unsets the field.
    Remove,
    SetNull,
    /// Moves a list's item by this many positions, positive downwards.
    MoveItem(isize),
    /// Chooses which of its schema's variants the field has.
    Variant,
    EditJson,
    /// Goes to the next field that is changed or invalid.
    NextChanged,
    /// Shows the history of the settings.
    History,
    /// Loads the values from before a save that went wrong.
    Restore,
    /// Chooses whose settings are shown, on an agent that has several sets of them.
    Profiles,
    /// Shows the fields in which the agents' settings differ.
    CompareAgents,
    /// Selects the column this many positions away, positive to the right.
    MoveColumn(isize),
    /// Gives the form's edits, or the selected value, to several agents.
    SaveOnMany,
    /// Undoes the selected change in the history.
    Revert,

    // The hall.
    Reply,
    /// Marks the thread as done, and acknowledges its events.
    MarkDone,
    UndoDone,
    /// Shows or hides the threads that are done.
    ShowDone,
    NewTask,
    /// Reports progress on the task.
    ReportProgress,
    /// Reports that the task is blocked.
    ReportBlock,
    /// Submits files as the task's result.
    Submit,
    /// Reviews what was submitted for the task.
    Review,
    /// Lists the task's inputs and deliverables.
    Files,
    CompareSubmissions,
    /// Acknowledges the stored events, so that the hall hands out the next ones.
    LoadMore,
    OpenById,

    // Work and views.
    NextSection,
    PreviousSection,
    /// Goes to the section at this position. Only a click does this, so it has no key.
    Section(usize),
    /// Shows only the jobs in one state.
    JobStatus,
    /// Goes to the selected job's events.
    JobEvents,
    RunCommand,
    /// Sets the agent's model binding.
    SetBinding,
    /// Deletes the agent's model binding.
    DeleteBinding,
    /// Sets the filters that the view declares.
    ViewFilters,
    ActOnRecord,
    Export,

    // Eva, and approvals.
    /// Moves the focus to the message field.
    FocusMessage,
    /// Changes Eva's reasoning effort.
    Effort,
    /// Asks the message as a side question, outside the chat.
    AskSideQuestion,
    NewChat,
    /// Lists the chats.
    Chats,
    RenameChat,
    DeleteChat,
    /// Puts the last message into the field, to be changed and sent again.
    EditMessage,
    /// Chooses which of a gateway's models answers.
    ChooseModel,
    /// Copies one code block of the selected answer.
    CopyCode,
    /// Switches the selected answer between its rendered form and its raw text.
    ToggleRawText,
    ApplyCard,
    RejectCard,
    UndoCard,
    /// Switches between the chat and the preview of the document that is being designed.
    Preview,
    /// Limits Eva's changes to the selected operation, or also allows the selected schema.
    FocusOperation,
    /// Lets Eva change any part of the document again.
    Unfocus,
    Allow,
    /// Allows every call of the approval's tool for the rest of the run.
    AllowTool,
    /// Makes an allowed tool need approval again.
    RevokeTool,
    Deny,
    /// Edits the payload of the action that waits for approval.
    EditPayload,

    // The outbox, and the connection form.
    Retry,
    Discard,
    /// Switches the kind of the new agent between EACP and LangGraph.
    SwitchKind,
    /// Saves the new connection without testing it.
    SaveUntested,
    /// Ends this console and starts the demo.
    Demo,
}
