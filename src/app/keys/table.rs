//! The default keys. `docs/keys.md` lists them in the same order, and a test compares the two.

use super::{Action, KeyBinding, KeyContext, binding::bind};
use crate::{
    app::tab::Tab,
    model::case::ActionKind,
    widgets::{Key::*, Motion},
};

/// Every binding, with its default keys. Within a context, the order is that of the footer, which
/// drops hints from the end when it has no room. A key has one meaning: see `meanings.rs`.
#[rustfmt::skip]
pub const TABLE: &[KeyBinding] = &[
    bind(KeyContext::Cases, "answer", &[Char('i')], Action::OnCase(ActionKind::Answer))
        .label("Answer the question or the marked questions, or respond in place of a tool")
        .hint("answer").writes().yields(),
    bind(KeyContext::Cases, "approve", &[Char('p')], Action::OnCase(ActionKind::Approve))
        .label("Approve the tool calls of the case, or of the marked cases")
        .hint("approve").writes().yields(),
    bind(KeyContext::Cases, "reject", &[Char('x')], Action::OnCase(ActionKind::Reject))
        .label("Reject the tool calls of the case, or of the marked cases")
        .hint("reject").writes().yields(),
    bind(KeyContext::Cases, "resolve", &[Char('r')], Action::OnCase(ActionKind::Resolve))
        .label("Resolve or dismiss the case, or the marked cases").hint("resolve").writes(),
    bind(KeyContext::Cases, "resume", &[Char('u')], Action::OnCase(ActionKind::Resume))
        .label("Resume or retry the case, or the marked cases").hint("resume").writes(),
    bind(KeyContext::Cases, "select", &[Char('s')], Action::OnCase(ActionKind::Select))
        .label("Select a candidate for the case, or for the marked cases").hint("select").writes(),
    bind(KeyContext::Cases, "correct", &[Char('c')], Action::OnCase(ActionKind::Correct))
        .label("Correct the fields or the tool calls of the case, or of the marked cases")
        .hint("correct").writes(),
    bind(KeyContext::Cases, "source", &[Char('o')], Action::OpenSourceFile)
        .label("Show or hide the source file").hint("source"),
    bind(KeyContext::Cases, "replace", &[Char('f')], Action::OnCase(ActionKind::Replace))
        .label("Replace the document").hint("replace").writes(),
    bind(KeyContext::Cases, "mark", &[Char(' ')], Action::Mark)
        .label("Mark or unmark the case").hint("mark"),
    bind(KeyContext::Cases, "mark_all", &[Char('*')], Action::MarkAll)
        .label("Mark all cases shown, or clear the marks"),
    bind(KeyContext::Cases, "group", &[Char('b')], Action::Group)
        .label("Group the queue by cause, by agent, or not at all").hint("group").yields(),
    bind(KeyContext::Cases, "note", &[Char('n')], Action::Note)
        .label("Write your own note on the case").hint("note").yields(),
    bind(KeyContext::Cases, "snooze", &[Char('z')], Action::Snooze)
        .label("Snooze or wake the case, or the marked cases").hint("snooze").yields(),
    bind(KeyContext::Cases, "snoozed", &[Char('Z')], Action::ShowSnoozed)
        .label("List the snoozed cases, or return to the queue").yields(),
    bind(KeyContext::Cases, "fold", &[Char('-')], Action::Fold)
        .label("Fold or unfold the group").yields(),
    bind(KeyContext::Cases, "fold_all", &[Char('B')], Action::FoldAll)
        .label("Fold or unfold all groups").yields(),
    bind(KeyContext::Cases, "columns", &[Char('C')], Action::Columns)
        .label("Choose the columns of the queue").yields(),
    bind(KeyContext::Cases, "repeat", &[Char('.')], Action::RepeatLast)
        .label("Repeat the last action on the case, or on the marked cases")
        .hint("repeat").writes().yields(),
    bind(KeyContext::Cases, "ask_eva", &[Char('a')], Action::AskEva)
        .label("Start a question to Eva about the case").hint("ask Eva"),
    bind(KeyContext::Cases, "events", &[Char('e')], Action::CaseEvents)
        .label("Go to the case's events").yields(),
    bind(KeyContext::Cases, "status", &[Char('t')], Action::CaseStatus)
        .label("Show the cases of another status").hint("status"),
    bind(KeyContext::Cases, "sort", &[Char('S')], Action::Sort)
        .label("Sort the queue").hint("sort"),
    bind(KeyContext::Cases, "raw", &[Char('J')], Action::ToggleRawJson)
        .label("Show or hide the raw JSON").hint("JSON"),

    bind(KeyContext::Fleet, "open", &[Enter], Action::Open)
        .label("Open the agent's dashboard").hint("dashboard").yields(),

    bind(KeyContext::Agent, "open", &[Enter], Action::Open)
        .label("Open the selected case, or the events, in their own tab").hint("open"),
    bind(KeyContext::Agent, "raw", &[Char('J')], Action::ToggleRawJson)
        .label("Show or hide the raw JSON").hint("JSON"),

    bind(KeyContext::Events, "pause", &[Char(' ')], Action::Pause)
        .label("Pause or resume the events").hint("pause"),
    bind(KeyContext::Events, "follow", &[Char('G'), End], Action::Follow)
        .label("Follow the newest event").hint("follow"),
    bind(KeyContext::Events, "go_to_time", &[Char('t')], Action::GoToTime)
        .label("Go to a time, or load a range").hint("time").yields(),
    bind(KeyContext::Events, "histogram", &[Char('H')], Action::Histogram)
        .label("Histogram: count the events and errors over time").hint("histogram").yields(),
    bind(KeyContext::Events, "top_values", &[Char('T')], Action::TopValues)
        .label("Count the top values of a field").hint("top").yields(),
    bind(KeyContext::Events, "sql", &[Char('Q')], Action::Sql)
        .label("Query the events with SQL").yields(),
    bind(KeyContext::Events, "detail", &[Enter], Action::Open)
        .label("Show the event's JSON, or load the events of a gap").hint("detail"),
    bind(KeyContext::Events, "next_error", &[Char('e')], Action::NextError)
        .label("Next error").hint("error"),
    bind(KeyContext::Events, "previous_error", &[Char('E')], Action::PreviousError)
        .label("Previous error"),
    bind(KeyContext::Events, "find", &[Char('f')], Action::Find)
        .label("Search the events, and hide none").hint("find").yields(),
    bind(KeyContext::Events, "next_match", &[Char('n')], Action::NextMatch)
        .label("Next match of the search").hint("next").yields(),
    bind(KeyContext::Events, "previous_match", &[Char('N')], Action::PreviousMatch)
        .label("Previous match of the search").hint("previous").yields(),
    bind(KeyContext::Events, "previous_change", &[Char('{')], Action::PreviousChange)
        .label("Previous settings change").hint("change").yields(),
    bind(KeyContext::Events, "next_change", &[Char('}')], Action::NextChange)
        .label("Next settings change").yields(),
    bind(KeyContext::Events, "bookmark", &[Char('m')], Action::Bookmark)
        .label("Set or remove a bookmark").yields(),
    bind(KeyContext::Events, "bookmarks", &[Char('\'')], Action::Bookmarks)
        .label("List the bookmarks, and go to one").yields(),
    bind(KeyContext::Events, "range", &[Char('V')], Action::MarkRange)
        .label("Mark a range, to copy or save as text").yields(),
    bind(KeyContext::Events, "columns", &[Char('C')], Action::Columns)
        .label("Hide a field, or make it a column").yields(),
    bind(KeyContext::Events, "left", &[Char('h'), Left], Action::MoveColumn(-1))
        .label("Scroll left").yields(),
    bind(KeyContext::Events, "right", &[Char('l'), Right], Action::MoveColumn(1))
        .label("Scroll right").yields(),
    bind(KeyContext::Events, "wrap", &[Char('w')], Action::Wrap)
        .label("Wrap long rows").hint("wrap"),
    bind(KeyContext::Events, "only_this", &[Char('o')], Action::OnlyThisJobOrCase)
        .label("Show only the events of this job or case").hint("only this"),
    bind(KeyContext::Events, "go_to_case", &[Char('c')], Action::GoToCase)
        .label("Go to the event's case").hint("case"),
    bind(KeyContext::Events, "ask_eva", &[Char('a')], Action::AskEva)
        .label("Start a question to Eva about the event").hint("ask Eva"),
    bind(KeyContext::Events, "save", &[Char('s')], Action::SaveEvents)
        .label("Save the filtered view as JSON Lines").hint("save"),
    bind(KeyContext::Events, "zone", &[Char('z')], Action::ToggleTimeZone)
        .label("Switch between local time and UTC"),

    bind(KeyContext::Histogram, "go", &[Enter], Action::Confirm)
        .label("Go to the events of the selected bar").hint("go there").yields(),
    bind(KeyContext::Histogram, "left", &[Char('h'), Left], Action::MoveColumn(-1))
        .label("Select the bar before").hint("earlier").yields(),
    bind(KeyContext::Histogram, "right", &[Char('l'), Right], Action::MoveColumn(1))
        .label("Select the bar after").hint("later").yields(),
    bind(KeyContext::Histogram, "page_left", &[PageUp], Action::MoveColumn(-10))
        .label("Go ten bars back").yields(),
    bind(KeyContext::Histogram, "page_right", &[PageDown], Action::MoveColumn(10))
        .label("Go ten bars on").yields(),
    bind(KeyContext::Histogram, "narrow", &[Char('+'), Char('=')], Action::Narrow)
        .label("Zoom in on the selected bar").hint("zoom in").yields(),
    bind(KeyContext::Histogram, "widen", &[Char('-')], Action::Widen)
        .label("Zoom out to a longer span").hint("out").yields(),
    bind(KeyContext::Histogram, "span", &[Char('t')], Action::CountSpan)
        .label("Type the span to count").hint("span").yields(),

    bind(KeyContext::Counts, "filter", &[Enter], Action::Confirm)
        .label("Show only the events with this value").hint("only this").yields(),
    bind(KeyContext::Counts, "filter_out", &[Char('-')], Action::FilterOut)
        .label("Hide the events with this value").hint("not this").yields(),
    bind(KeyContext::Counts, "span", &[Char('t')], Action::CountSpan)
        .label("Type the span to count").hint("span").yields(),
    bind(KeyContext::Counts, "field", &[Char('T')], Action::TopValues)
        .label("Count another field").hint("field").yields(),
    bind(KeyContext::Counts, "left", &[Char('h'), Left], Action::MoveColumn(-1))
        .label("Show the columns to the left").yields(),
    bind(KeyContext::Counts, "right", &[Char('l'), Right], Action::MoveColumn(1))
        .label("Show the columns to the right").yields(),

    bind(KeyContext::Sql, "run", &[Enter], Action::Confirm)
        .label("Run the query").hint("run").yields(),
    bind(KeyContext::Sql, "up", &[Up], Action::Move(Motion::Up))
        .label("Recall an earlier query").hint("recall").yields(),
    bind(KeyContext::Sql, "down", &[Down], Action::Move(Motion::Down))
        .label("Recall a later query").yields(),
    bind(KeyContext::Sql, "result", &[Tab], Action::NextPane)
        .label("Go to the result").hint("result").yields(),
    bind(KeyContext::Sql, "span", &[Ctrl('t')], Action::CountSpan)
        .label("Type the span to query").hint("span").yields(),

    bind(KeyContext::Form, "save", &[Ctrl('s')], Action::ReviewForm)
        .label("Review the changes and give a reason").hint("save").writes(),
    bind(KeyContext::Form, "tick", &[Char(' ')], Action::ToggleTick)
        .label("Tick or untick the field").hint("tick").yields(),
    bind(KeyContext::Form, "edit", &[Enter], Action::Open)
        .label("Edit the field, or open or close the section").hint("edit"),
    bind(KeyContext::Form, "undo", &[Char('u')], Action::UndoField)
        .label("Undo the changes to the field").hint("undo"),
    bind(KeyContext::Form, "add", &[Char('a')], Action::Add)
        .label("Add an item or a key").hint("add"),
    bind(KeyContext::Form, "remove", &[Char('d'), Delete], Action::Remove)
        .label("Remove the item, or unset the field").hint("remove"),
    bind(KeyContext::Form, "variant", &[Char('v')], Action::Variant)
        .label("Choose the variant").hint("variant"),
    bind(KeyContext::Form, "reset", &[Char('R')], Action::Reset)
        .label("Reset the field to its default").hint("default"),
    bind(KeyContext::Form, "set_null", &[Char('n')], Action::SetNull)
        .label("Set the field to null").hint("null"),
    bind(KeyContext::Form, "move_up", &[Char('<')], Action::MoveItem(-1))
        .label("Move the item up").hint("up"),
    bind(KeyContext::Form, "move_down", &[Char('>')], Action::MoveItem(1))
        .label("Move the item down").hint("down"),
    bind(KeyContext::Form, "edit_json", &[Char('J')], Action::EditJson)
        .label("Edit the field as JSON").hint("JSON"),
    bind(KeyContext::Form, "next_changed", &[Char('e')], Action::NextChanged)
        .label("Next field that is changed or invalid"),

    bind(KeyContext::Settings, "history", &[Char('H')], Action::History)
        .label("Show the history of changes").hint("history"),
    bind(KeyContext::Settings, "restore", &[Char('U')], Action::Restore)
        .label("Load the values from before a save that went wrong").hint("restore"),
    bind(KeyContext::Settings, "assistant", &[Char('P')], Action::Profiles)
        .label("Choose the assistant whose settings are shown").hint("assistant").yields(),
    bind(KeyContext::Settings, "many", &[Char('M')], Action::SaveOnMany)
        .label("Save the changes on several agents").hint("many").writes().yields(),
    bind(KeyContext::Settings, "differences", &[Char('=')], Action::CompareAgents)
        .label("Show the settings that differ between the agents").hint("differences").yields(),

    bind(KeyContext::History, "load", &[Enter], Action::Confirm)
        .label("Load that change's values into the form").hint("load"),
    bind(KeyContext::History, "revert", &[Char('u')], Action::Revert)
        .label("Revert that change, and keep the later ones").hint("revert").writes().yields(),

    bind(KeyContext::Differences, "many", &[Char('M')], Action::SaveOnMany)
        .label("Give the selected value to other agents").hint("to many").writes().yields(),
    bind(KeyContext::Differences, "right", &[Char('l'), Right], Action::MoveColumn(1))
        .label("Next agent").hint("next agent").yields(),
    bind(KeyContext::Differences, "left", &[Char('h'), Left], Action::MoveColumn(-1))
        .label("Previous agent").hint("previous").yields(),
    bind(KeyContext::Differences, "history", &[Char('H')], Action::History)
        .label("Show the history of the selected agent").hint("history").yields(),
    bind(KeyContext::Differences, "refresh", &[Ctrl('r')], Action::Refresh)
        .label("Read the settings again").yields(),

    bind(KeyContext::FormEdit, "done", &[Enter], Action::Confirm)
        .label("Finish editing the field").hint("done"),
    bind(KeyContext::FormEdit, "save", &[Ctrl('s')], Action::ReviewForm)
        .label("Finish editing the field, and review the changes").hint("save").writes(),
    bind(KeyContext::FormEdit, "new_line", &[Ctrl('j'), AltEnter], Action::NewLine)
        .label("Start a new line").hint("new line"),

    bind(KeyContext::Hall, "reply", &[Char('r')], Action::Reply)
        .label("Reply to the newest message, or the chosen one").hint("reply").writes(),
    bind(KeyContext::Hall, "review", &[Char('v')], Action::Review)
        .label("Review the submission").hint("review").writes(),
    bind(KeyContext::Hall, "new_task", &[Char('n')], Action::NewTask)
        .label("Create the task").hint("new task").writes(),
    bind(KeyContext::Hall, "submit", &[Char('s')], Action::Submit)
        .label("Submit files").hint("submit").writes(),
    bind(KeyContext::Hall, "files", &[Char('o')], Action::Files)
        .label("Preview or download an input or a deliverable").hint("files"),
    bind(KeyContext::Hall, "undo", &[Char('u')], Action::UndoDone)
        .label("Undo marking the thread as done").hint("undo"),
    bind(KeyContext::Hall, "done", &[Char('d')], Action::MarkDone)
        .label("Mark the thread or the marked threads done, and acknowledge their events").hint("done").writes(),
    bind(KeyContext::Hall, "progress", &[Char('p')], Action::ReportProgress)
        .label("Report progress").hint("progress").writes(),
    bind(KeyContext::Hall, "block", &[Char('b')], Action::ReportBlock)
        .label("Report that the task is blocked").hint("block").writes(),
    bind(KeyContext::Hall, "fetch_on", &[Char('m')], Action::LoadMore)
        .label("Load more messages, and acknowledge those already loaded").hint("more").writes(),
    bind(KeyContext::Hall, "compare", &[Char('=')], Action::CompareSubmissions)
        .label("Compare two submissions").hint("compare").yields(),
    bind(KeyContext::Hall, "mark", &[Char(' ')], Action::Mark)
        .label("Mark or unmark the thread").hint("mark").yields(),
    bind(KeyContext::Hall, "mark_all", &[Char('*')], Action::MarkAll)
        .label("Mark all threads shown, or clear the marks").yields(),
    bind(KeyContext::Hall, "find", &[Char('f')], Action::Find)
        .label("Search the messages of the listed threads").hint("find").yields(),
    bind(KeyContext::Hall, "raw", &[Char('J')], Action::ToggleRawJson)
        .label("Show the messages as raw text, or rendered").hint("raw").yields(),
    bind(KeyContext::Hall, "show_done", &[Char('t')], Action::ShowDone)
        .label("Show or hide the threads that are done").hint("all threads"),
    bind(KeyContext::Hall, "ask_eva", &[Char('a')], Action::AskEva)
        .label("Start a question to Eva about the thread").hint("ask Eva").yields(),
    bind(KeyContext::Hall, "open_by_id", &[Char('i')], Action::OpenById)
        .label("Open a collaboration by its id"),

    bind(KeyContext::HallSearch, "next_match", &[Char('n')], Action::NextMatch)
        .label("Next match of the search").hint("next").yields(),
    bind(KeyContext::HallSearch, "previous_match", &[Char('N')], Action::PreviousMatch)
        .label("Previous match of the search").hint("previous").yields(),

    bind(KeyContext::HallText, "send", &[Ctrl('s')], Action::Confirm)
        .label("Send the text").hint("send").writes(),
    bind(KeyContext::HallText, "page_up", &[PageUp], Action::Move(Motion::PageUp))
        .label("Scroll up"),
    bind(KeyContext::HallText, "page_down", &[PageDown], Action::Move(Motion::PageDown))
        .label("Scroll down"),

    bind(KeyContext::ChatMessage, "send", &[Enter, Ctrl('s')], Action::Confirm)
        .label("Send the message").hint("send"),
    bind(KeyContext::ChatMessage, "new_line", &[Ctrl('j'), AltEnter], Action::NewLine)
        .label("Start a new line").hint("new line"),
    bind(KeyContext::ChatMessage, "effort", &[Ctrl('t')], Action::Effort)
        .label("Change Eva's reasoning effort").hint("effort"),
    bind(KeyContext::ChatMessage, "aside", &[Ctrl('o')], Action::AskSideQuestion)
        .label("Ask a side question, outside the chat").hint("aside"),
    bind(KeyContext::ChatMessage, "up", &[Up], Action::Move(Motion::Up))
        .label("Recall an earlier message"),
    bind(KeyContext::ChatMessage, "down", &[Down], Action::Move(Motion::Down))
        .label("Recall a later message"),
    bind(KeyContext::ChatMessage, "page_up", &[PageUp], Action::Move(Motion::PageUp))
        .label("Scroll the chat up"),
    bind(KeyContext::ChatMessage, "page_down", &[PageDown], Action::Move(Motion::PageDown))
        .label("Scroll the chat down"),

    bind(KeyContext::Chat, "apply", &[Char('a')], Action::ApplyCard)
        .label("Apply the card").hint("apply").writes(),
    bind(KeyContext::Chat, "reject", &[Char('x')], Action::RejectCard)
        .label("Reject the card").hint("reject"),
    bind(KeyContext::Chat, "open", &[Enter], Action::Open)
        .label("Expand or collapse, answer a question, or take a suggested step").hint("open"),
    bind(KeyContext::Chat, "next_card", &[Tab], Action::NextPane)
        .label("Select the next card that is waiting").hint("next card"),
    bind(KeyContext::Chat, "write", &[Char('i')], Action::FocusMessage)
        .label("Go to the message field").hint("write"),
    bind(KeyContext::Chat, "new_chat", &[Char('n')], Action::NewChat)
        .label("Start a new chat").hint("new"),
    bind(KeyContext::Chat, "chats", &[Char('c')], Action::Chats)
        .label("List the chats").hint("chats"),
    bind(KeyContext::Chat, "effort", &[Char('e')], Action::Effort)
        .label("Change Eva's reasoning effort"),
    bind(KeyContext::Chat, "undo", &[Char('u')], Action::UndoCard)
        .label("Undo the last card that was applied to the file").hint("undo").writes(),
    bind(KeyContext::Chat, "preview", &[Char('p')], Action::Preview)
        .label("Go to the preview of the document").hint("preview"),
    bind(KeyContext::Chat, "unfocus", &[Char('F')], Action::Unfocus)
        .label("Let Eva change any part of the document").hint("no focus").yields(),
    bind(KeyContext::Chat, "copy_code", &[Char('"')], Action::CopyCode)
        .label("Copy a code block of the answer").hint("copy code").yields(),
    bind(KeyContext::Chat, "retry", &[Char('r')], Action::Retry)
        .label("Send your last message again").hint("retry").yields(),
    bind(KeyContext::Chat, "edit", &[Char('I')], Action::EditMessage)
        .label("Edit your last message, to send it again").hint("edit").yields(),
    bind(KeyContext::Chat, "model", &[Char('P')], Action::ChooseModel)
        .label("Choose the gateway's model").hint("model").yields(),
    bind(KeyContext::Chat, "raw", &[Char('J')], Action::ToggleRawText)
        .label("Show or hide the answer's raw text").hint("raw").yields(),
    bind(KeyContext::Chat, "rename", &[Char('R')], Action::RenameChat)
        .label("Rename the chat").yields(),
    bind(KeyContext::Chat, "export", &[Char('s')], Action::Export)
        .label("Save the chat as Markdown").yields(),
    bind(KeyContext::Chat, "delete", &[Char('d')], Action::DeleteChat)
        .label("Delete the console's copy of the chat").yields(),

    bind(KeyContext::ChatSearch, "next_match", &[Char('n')], Action::NextMatch)
        .label("Next match of the search").hint("next").yields(),
    bind(KeyContext::ChatSearch, "previous_match", &[Char('N')], Action::PreviousMatch)
        .label("Previous match of the search").hint("previous").yields(),

    bind(KeyContext::ChatList, "rename", &[Char('R')], Action::RenameChat)
        .label("Rename the chat").hint("rename").yields(),
    bind(KeyContext::ChatList, "export", &[Char('s')], Action::Export)
        .label("Save the chat as Markdown").hint("save").yields(),
    bind(KeyContext::ChatList, "delete", &[Char('d')], Action::DeleteChat)
        .label("Delete the console's copy of the chat").hint("delete").yields(),

    bind(KeyContext::Preview, "open", &[Enter], Action::Open)
        .label("Show the whole operation or schema").hint("show"),
    bind(KeyContext::Preview, "focus", &[Char('f')], Action::FocusOperation)
        .label("Limit Eva's changes to the operation, or also allow the schema").hint("focus"),
    bind(KeyContext::Preview, "unfocus", &[Char('F')], Action::Unfocus)
        .label("Let Eva change any part of the document").hint("no focus"),
    bind(KeyContext::Preview, "chat", &[Char('p'), Tab], Action::Preview)
        .label("Go back to the chat").hint("chat"),

    bind(KeyContext::Approval, "allow", &[Char('a')], Action::Allow)
        .label("Allow Eva's action").hint("allow").writes(),
    bind(KeyContext::Approval, "edit", &[Char('e')], Action::EditPayload)
        .label("Edit the action's payload, and allow the action").hint("edit").writes(),
    bind(KeyContext::Approval, "deny", &[Char('x')], Action::Deny)
        .label("Deny Eva's action, with a reason").hint("deny"),
    bind(KeyContext::Approval, "allow_tool", &[Char('*')], Action::AllowTool)
        .label("Allow every call of this tool until the console quits")
        .hint("allow the tool").writes().yields(),
    bind(KeyContext::Approval, "revoke_tool", &[Char('u')], Action::RevokeTool)
        .label("Ask about an allowed tool again").hint("revoke").yields(),

    bind(KeyContext::Work, "status", &[Char('t')], Action::JobStatus)
        .label("Show the jobs in one state").hint("status"),
    bind(KeyContext::Work, "job_events", &[Char('e')], Action::JobEvents)
        .label("Go to the job's events").hint("events"),
    bind(KeyContext::Work, "ask_eva", &[Char('a')], Action::AskEva)
        .label("Start a question to Eva about the job").hint("ask Eva").yields(),

    bind(KeyContext::Commands, "run", &[Enter], Action::RunCommand)
        .label("Send the command").hint("run").writes(),

    bind(KeyContext::ModelBinding, "set", &[Enter], Action::SetBinding)
        .label("Set the model binding").hint("set").writes(),
    bind(KeyContext::ModelBinding, "delete", &[Char('d')], Action::DeleteBinding)
        .label("Delete the model binding").hint("delete").writes(),

    bind(KeyContext::Views, "action", &[Char('a')], Action::ActOnRecord)
        .label("Run one of the view's actions on the record, or on the marked records")
        .hint("action").writes(),
    bind(KeyContext::Views, "mark", &[Char(' ')], Action::Mark)
        .label("Mark or unmark the record").hint("mark").yields(),
    bind(KeyContext::Views, "mark_all", &[Char('*')], Action::MarkAll)
        .label("Mark all records shown, or clear the marks").yields(),
    bind(KeyContext::Views, "filters", &[Char('f')], Action::ViewFilters)
        .label("Set the view's filters").hint("filters"),

    bind(KeyContext::Records, "save", &[Char('s')], Action::Export)
        .label("Save the list as a file").hint("save").yields(),
    // Operators know this key from before `s` saved on every tab.
    bind(KeyContext::Records, "export", &[Char('x')], Action::Export)
        .label("Export the list as a file").hint("export"),
    bind(KeyContext::Records, "detail", &[Enter], Action::Open)
        .label("Show the whole record").hint("detail"),
    bind(KeyContext::Records, "raw", &[Char('J')], Action::ToggleRawJson)
        .label("Show or hide the raw JSON"),

    bind(KeyContext::Sections, "next_section", &[Char('l'), Right], Action::NextSection)
        .label("Next section or view").hint("section"),
    bind(KeyContext::Sections, "previous_section", &[Char('h'), Left], Action::PreviousSection)
        .label("Previous section or view"),

    bind(KeyContext::Choice, "choose", &[Enter], Action::Confirm)
        .label("Choose the selected row").hint("choose"),
    bind(KeyContext::Choice, "tick", &[Char(' ')], Action::ToggleTick)
        .label("Tick or untick the choice").hint("tick"),
    bind(KeyContext::Choice, "tick_all", &[Char('*')], Action::MarkAll)
        .label("Tick all the agents, or none").hint("all").yields(),

    bind(KeyContext::Filter, "confirm", &[Enter], Action::Confirm)
        .label("Keep the filter, or choose the selected match").hint("keep"),
    bind(KeyContext::Filter, "up", &[Up], Action::Move(Motion::Up))
        .label("Recall an earlier filter, or go to the previous match"),
    bind(KeyContext::Filter, "down", &[Down], Action::Move(Motion::Down))
        .label("Recall a later filter, or go to the next match"),
    bind(KeyContext::Filter, "complete", &[Tab], Action::Complete)
        .label("Complete the name or the value of a field").yields(),

    bind(KeyContext::Prompt, "send", &[Enter], Action::Confirm)
        .label("Send the write").hint("send").writes(),
    bind(KeyContext::Prompt, "then", &[Ctrl('t')], Action::SecondStep)
        .label("Turn \"and then resume\" on or off").hint("then").yields(),
    bind(KeyContext::Prompt, "overrule", &[Ctrl('o')], Action::Overrule)
        .label("Overrule the claim that a crashed console left on the case")
        .hint("overrule").writes().yields(),
    bind(KeyContext::Prompt, "next_field", &[Tab], Action::NextPane)
        .label("Move between the reason and the fields that the agent asks for")
        .hint("next field").yields(),
    bind(KeyContext::Prompt, "up", &[Up], Action::Move(Motion::Up))
        .label("Recall an earlier reason").hint("recall"),
    bind(KeyContext::Prompt, "down", &[Down], Action::Move(Motion::Down))
        .label("Recall a later reason"),
    bind(KeyContext::Prompt, "page_up", &[PageUp], Action::Move(Motion::PageUp))
        .label("Scroll the details up"),
    bind(KeyContext::Prompt, "page_down", &[PageDown], Action::Move(Motion::PageDown))
        .label("Scroll the details down"),

    bind(KeyContext::Answer, "confirm", &[Enter], Action::Confirm)
        .label("Use this answer, and continue to the reason").hint("continue").yields(),
    bind(KeyContext::Answer, "format", &[Tab], Action::AnswerFormat)
        .label("Send the answer as text, or as JSON").hint("text or JSON").yields(),
    bind(KeyContext::Answer, "new_line", &[Ctrl('j'), AltEnter], Action::NewLine)
        .label("Start a new line").hint("new line").yields(),
    bind(KeyContext::Answer, "up", &[Up], Action::Move(Motion::Up))
        .label("Recall an answer that was not sent").hint("recall").yields(),
    bind(KeyContext::Answer, "down", &[Down], Action::Move(Motion::Down))
        .label("Recall a later answer, or return to what you had typed").yields(),

    bind(KeyContext::LineDialog, "confirm", &[Enter], Action::Confirm)
        .label("Continue with this text").hint("continue"),
    bind(KeyContext::LineDialog, "complete", &[Tab], Action::Complete)
        .label("Complete the path").hint("complete"),

    bind(KeyContext::Viewer, "save", &[Char('s')], Action::SaveFile)
        .label("Save the file").hint("save"),
    bind(KeyContext::Viewer, "span", &[Char('t')], Action::HandoverSpan)
        .label("Choose how far back the handover reaches").hint("time span").yields(),
    bind(KeyContext::Viewer, "attachment", &[Char('o')], Action::OpenAttachment)
        .label("Open one of the e-mail's attachments").hint("attachment").yields(),
    bind(KeyContext::Viewer, "raw", &[Char('J')], Action::ToggleRawJson)
        .label("Show a Markdown file as raw text, or rendered").hint("raw").yields(),
    bind(KeyContext::Viewer, "next_match", &[Char('n')], Action::NextMatch)
        .label("Next match of the search").hint("next").yields(),
    bind(KeyContext::Viewer, "previous_match", &[Char('N')], Action::PreviousMatch)
        .label("Previous match of the search").hint("previous").yields(),

    bind(KeyContext::Outbox, "retry", &[Char('r')], Action::Retry)
        .label("Send the same write again, with the same idempotency key").hint("retry").writes(),
    bind(KeyContext::Outbox, "discard", &[Char('d')], Action::Discard)
        .label("Discard the write, so that it is never retried").hint("discard"),

    bind(KeyContext::Connect, "confirm", &[Enter], Action::Confirm)
        .label("Next field, or connect from the last field").hint("continue"),
    bind(KeyContext::Connect, "down", &[Tab, Down], Action::Move(Motion::Down))
        .label("Next field").hint("next"),
    bind(KeyContext::Connect, "up", &[BackTab, Up], Action::Move(Motion::Up))
        .label("Previous field"),
    bind(KeyContext::Connect, "save_untried", &[Ctrl('s')], Action::SaveUntested)
        .label("Save the connection without testing it").hint("save untested"),
    bind(KeyContext::Connect, "demo", &[Ctrl('t')], Action::Demo)
        .label("Try the demo instead").hint("demo"),

    bind(KeyContext::AgentKind, "switch", &[Char(' '), Left, Right], Action::SwitchKind)
        .label("Switch between eacp and langgraph").hint("switch").yields(),

    bind(KeyContext::Field, "leave", &[Esc], Action::Back)
        .label("Leave the field and keep the draft").hint("leave"),
    bind(KeyContext::Field, "editor", &[Ctrl('g')], Action::OpenEditor)
        .label("Edit the text in $EDITOR").hint("editor"),

    bind(KeyContext::Dialog, "close", &[Esc, Char('q')], Action::Back)
        .label("Close the dialog").hint("close"),
    bind(KeyContext::Dialog, "help", &[Char('?')], Action::Help)
        .label("Show the keys that work here").hint("help"),

    bind(KeyContext::List, "down", &[Char('j'), Down], Action::Move(Motion::Down))
        .label("Down"),
    bind(KeyContext::List, "up", &[Char('k'), Up], Action::Move(Motion::Up))
        .label("Up"),
    bind(KeyContext::List, "page_down", &[PageDown, Ctrl('f')], Action::Move(Motion::PageDown))
        .label("Page down"),
    bind(KeyContext::List, "page_up", &[PageUp, Ctrl('b')], Action::Move(Motion::PageUp))
        .label("Page up"),
    bind(KeyContext::List, "top", &[Char('g'), Home], Action::Move(Motion::Top))
        .label("To the top"),
    bind(KeyContext::List, "bottom", &[Char('G'), End], Action::Move(Motion::Bottom))
        .label("To the bottom"),
    bind(KeyContext::List, "filter", &[Char('/')], Action::Filter)
        .label("Filter, or find").hint("filter"),
    bind(KeyContext::List, "next_pane", &[Tab, BackTab], Action::NextPane)
        .label("Next pane").hint("pane"),
    bind(KeyContext::List, "open", &[Enter], Action::Open)
        .label("Open"),
    bind(KeyContext::List, "back", &[Esc], Action::Back)
        .label("Back"),
    bind(KeyContext::List, "copy", &[Char('y')], Action::Copy)
        .label("Copy"),

    bind(KeyContext::Console, "next_agent", &[Char(']')], Action::NextAgent)
        .label("Next agent").hint("agent"),
    bind(KeyContext::Console, "previous_agent", &[Char('[')], Action::PreviousAgent)
        .label("Previous agent"),
    bind(KeyContext::Console, "refresh", &[Ctrl('r')], Action::Refresh)
        .label("Refresh"),
    bind(KeyContext::Console, "outbox", &[Char('O')], Action::ShowOutbox)
        .label("Outbox: writes with an unknown outcome, and your history"),
    bind(KeyContext::Console, "alerts", &[Char('!')], Action::ShowAlerts)
        .label("Alerts: list the recent ones, and go to one").yields(),
    bind(KeyContext::Console, "handover", &[Char('W')], Action::ShowHandover)
        .label("Handover report: what is open, and what you did").yields(),
    bind(KeyContext::Console, "approvals", &[Char('A')], Action::ShowApprovals)
        .label("Allow or deny the actions that Eva is waiting on").hint("approvals"),
    bind(KeyContext::Console, "login", &[Char('L')], Action::Login)
        .label("Log in with a new token, or add the first connection"),
    bind(KeyContext::Console, "add_agent", &[Char('+')], Action::AddAgent)
        .label("Add another agent").yields(),
    bind(KeyContext::Console, "doctor", &[Char('D')], Action::Doctor)
        .label("Doctor: adapt the console to the agent's replies").yields(),
    bind(KeyContext::Console, "unframed", &[Char('Y')], Action::ShowCopiedText)
        .label("Show the last copied text on a plain screen, to select it"),
    bind(KeyContext::Console, "palette", &[Char(':')], Action::Palette)
        .label("Command palette").hint("commands"),
    bind(KeyContext::Console, "help", &[Char('?')], Action::Help)
        .label("Show the keys that work here").hint("help"),
    bind(KeyContext::Console, "quit", &[Char('q')], Action::Quit)
        .label("Quit"),

    bind(KeyContext::Anywhere, "tab_1", &[Char('1'), Alt('1')], Action::Tab(Tab::Agent))
        .label("Agent tab"),
    bind(KeyContext::Anywhere, "tab_2", &[Char('2'), Alt('2')], Action::Tab(Tab::Cases))
        .label("Cases tab"),
    bind(KeyContext::Anywhere, "tab_3", &[Char('3'), Alt('3')], Action::Tab(Tab::Events))
        .label("Events tab"),
    bind(KeyContext::Anywhere, "tab_4", &[Char('4'), Alt('4')], Action::Tab(Tab::Settings))
        .label("Settings tab"),
    bind(KeyContext::Anywhere, "tab_5", &[Char('5'), Alt('5')], Action::Tab(Tab::Hall))
        .label("Hall tab"),
    bind(KeyContext::Anywhere, "tab_6", &[Char('6'), Alt('6')], Action::Tab(Tab::Eva))
        .label("Eva tab"),
    bind(KeyContext::Anywhere, "tab_7", &[Char('7'), Alt('7')], Action::Tab(Tab::Work))
        .label("Work tab"),
    bind(KeyContext::Anywhere, "tab_8", &[Char('8'), Alt('8')], Action::Tab(Tab::Views))
        .label("Views tab"),
    bind(KeyContext::Anywhere, "source_up", &[F(7)], Action::ScrollSource(Motion::PageUp))
        .label("Scroll the source beside the case up").yields(),
    bind(KeyContext::Anywhere, "source_down", &[F(8)], Action::ScrollSource(Motion::PageDown))
        .label("Scroll the source beside the case down").yields(),
    bind(KeyContext::Anywhere, "redraw", &[Ctrl('l')], Action::Redraw)
        .label("Redraw the screen"),
    bind(KeyContext::Anywhere, "suspend", &[Ctrl('z')], Action::Suspend)
        .label("Suspend to the shell"),
    bind(KeyContext::Anywhere, "interrupt", &[Ctrl('c')], Action::Interrupt)
        .label("Stop Eva's answer, or leave the field or dialog. Press twice to quit"),
];
