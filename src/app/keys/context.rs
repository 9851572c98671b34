//! The parts of the key table, and which of them can apply at the same time.

/// A part of the screen that has keys of its own. The focused component names those that apply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyContext {
    /// Every screen, including fields and dialogs.
    Anywhere,
    /// Every tab, while no dialog is open and no text field has the focus.
    Console,
    /// Any list, or any text that scrolls.
    List,
    /// Any dialog, while no text field has the focus.
    Dialog,
    /// Any text field. Characters are typed into the field, and trigger no action.
    Field,
    /// The table of all agents, in the Agent tab.
    Fleet,
    /// One agent's dashboard, in the Agent tab.
    Agent,
    /// The Cases tab.
    Cases,
    /// The Events tab.
    Events,
    /// The histogram of the events.
    Histogram,
    /// The table of a field's top values, or of a query's result.
    Counts,
    /// A query in SQL that is being typed.
    Sql,
    /// The Settings tab.
    Settings,
    /// The history of the settings.
    History,
    /// The table of the fields in which the agents' settings differ.
    Differences,
    /// A form, such as the settings or the correction of a case.
    Form,
    /// A form's field that is being edited.
    FormEdit,
    /// A list of choices.
    Choice,
    /// The text of a filter, of a search or of the palette.
    Filter,
    /// The prompt that asks for a reason before a write is sent.
    Prompt,
    /// The answer to an agent's question.
    Answer,
    /// A text that is being written for the hall.
    HallText,
    /// The Hall tab.
    Hall,
    /// The Hall tab, while a search is in force.
    HallSearch,
    /// The jobs in the Work tab.
    Work,
    /// The commands in the Work tab.
    Commands,
    /// The model binding in the Work tab.
    ModelBinding,
    /// The Views tab.
    Views,
    /// A list of records: the jobs, the ledger or a view's rows.
    Records,
    /// A tab that has several sections: Work or Views.
    Sections,
    /// The transcript in the Eva tab.
    Chat,
    /// The transcript in the Eva tab, while a search is in force.
    ChatSearch,
    /// The dialog that lists the chats.
    ChatList,
    /// The message field in the Eva tab.
    ChatMessage,
    /// The preview of the document that is being designed with Eva.
    Preview,
    /// The dialog that lists the actions for which Eva needs approval.
    Approval,
    /// A dialog that asks for one line, such as a path.
    LineDialog,
    /// The dialog that shows a file.
    Viewer,
    /// The outbox dialog.
    Outbox,
    /// The connection form.
    Connect,
    /// The connection form's Kind field, which is a choice and takes no text.
    AgentKind,
}

impl KeyContext {
    /// The first half of a binding's name in `[keys]`. Configs rely on it, so it never changes.
    pub fn config_name(self) -> &'static str {
        match self {
            Self::Anywhere => "anywhere",
            Self::Console => "console",
            Self::List => "list",
            Self::Dialog => "dialog",
            Self::Field => "field",
            Self::Fleet => "fleet",
            Self::Agent => "agent",
            Self::Cases => "cases",
            Self::Events => "events",
            Self::Histogram => "histogram",
            Self::Counts => "counts",
            Self::Sql => "sql",
            Self::Settings => "settings",
            Self::History => "history",
            Self::Differences => "differences",
            Self::Form => "form",
            Self::FormEdit => "formedit",
            Self::Choice => "choice",
            Self::Filter => "filter",
            Self::Prompt => "prompt",
            Self::Answer => "answer",
            Self::HallText => "compose",
            Self::Hall => "hall",
            Self::HallSearch => "hallsearch",
            Self::Work => "work",
            Self::Commands => "commands",
            Self::ModelBinding => "model",
            Self::Views => "views",
            Self::Records => "records",
            Self::Sections => "sections",
            Self::Chat => "chat",
            Self::ChatSearch => "chat_search",
            Self::ChatList => "chats",
            Self::ChatMessage => "message",
            Self::Preview => "preview",
            Self::Approval => "approval",
            Self::LineDialog => "path",
            Self::Viewer => "viewer",
            Self::Outbox => "outbox",
            Self::Connect => "connect",
            Self::AgentKind => "kind",
        }
    }

    /// Whether a text field has the focus in this context.
    pub fn has_field(self) -> bool {
        matches!(
            self,
            Self::Field
                | Self::FormEdit
                | Self::Filter
                | Self::Sql
                | Self::Prompt
                | Self::Answer
                | Self::HallText
                | Self::ChatMessage
                | Self::LineDialog
                | Self::Connect
        )
    }

    /// Whether both contexts can apply at the same time, so that they must not share a key.
    pub fn overlaps(self, other: Self) -> bool {
        self == other || self.applies_during(other) || other.applies_during(self)
    }

    /// Whether this more general context also applies while `specific` does.
    fn applies_during(self, specific: Self) -> bool {
        match self {
            Self::Anywhere => true,
            Self::Field => specific.has_field(),
            Self::List => {
                !specific.has_field() && !matches!(specific, Self::AgentKind | Self::Histogram)
            }
            Self::Console => !specific.has_field() && !specific.is_dialog(),
            Self::Dialog => specific.is_dialog() || specific == Self::Form,
            Self::Choice => specific == Self::ChatList,
            Self::Settings => specific == Self::Form,
            Self::Hall => specific == Self::HallSearch,
            Self::Connect => specific == Self::AgentKind,
            Self::Records => matches!(specific, Self::Work | Self::Views),
            Self::Sections => matches!(
                specific,
                Self::Work | Self::Views | Self::Records | Self::Commands | Self::ModelBinding
            ),
            _ => false,
        }
    }

    /// Whether this context is always a dialog in which no text field has the focus.
    fn is_dialog(self) -> bool {
        matches!(
            self,
            Self::Dialog
                | Self::History
                | Self::Differences
                | Self::Histogram
                | Self::Counts
                | Self::Choice
                | Self::ChatList
                | Self::Viewer
                | Self::Outbox
                | Self::Approval
                | Self::AgentKind
        )
    }
}
