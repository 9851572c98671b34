//! Parts that several panes and dialogs are built from.

pub mod filter_bar;
pub mod form_editor;
pub mod list_detail;
pub mod narrowed_list;
pub mod newest_events;
pub mod path_completer;
pub mod recall;
pub mod record_list;
pub mod remembered;
pub mod search_bar;
pub mod text_view;
pub mod visited_agents;
