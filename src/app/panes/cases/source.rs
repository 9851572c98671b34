//! The source file of the selected case, in a panel next to the case.
//!
//! The panel holds a [`Viewer`] that was made for one case. When another case is selected, the
//! viewer is replaced at once, so the old text and any late reply go with it.

use ratatui::layout::Rect;

use super::{CasesPane, queue::AgentCase};
use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        dialogs::viewer::Viewer,
        keys::{Action, KeyContext},
        state::State,
    },
    widgets::{Canvas, Line, Motion, Role, split_left, split_top},
    workflows::triage::{DownloadSource, DownloadSourceAfterPause},
};

/// On a narrower screen, the source opens in a dialog.
const LEAST_SCREEN_WIDTH: u16 = 120;
/// A tab of this height has room for the source below the case. In a lower one it is at the right.
const LEAST_HEIGHT_FOR_BELOW: u16 = 40;
/// The width of a panel at the right.
const LEAST_PANEL_WIDTH: usize = 46;
const PANEL_PERCENT: usize = 36;

/// The panel, while it is open.
pub struct SourcePanel {
    /// The case that the viewer was made for.
    subject: Option<AgentCase>,
    viewer: Viewer,
    /// The viewer has only a note, and the download waits for the operator's key.
    is_held: bool,
}

// Opening, closing and following.
impl CasesPane {
    /// Whether the source's key has anything to do.
    pub(super) fn can_toggle_source(&self, state: &State) -> bool {
        self.shown_source(state).is_some() || self.selected_with_source().is_some()
    }

    /// Opens the source, or closes the panel if it has nothing more to open.
    pub(super) fn toggle_source(&mut self, cx: &mut Context) {
        let selected = self.selected_with_source().cloned();

        match &mut self.source {
            Some(panel) if has_room(&cx.state) && !panel.is_held => {
                if panel.viewer.has_unopened_file() {
                    panel.viewer.open_outside(cx);
                } else {
                    self.close_source(cx);
                }
            }
            _ => {
                if let Some(selected) = selected {
                    self.open_source(selected, cx);
                }
            }
        }
    }

    fn open_source(&mut self, selected: AgentCase, cx: &mut Context) {
        let download = download_of(&selected);
        if !has_room(&cx.state) {
            let title = format!("Source file of {}", selected.case.id);
            Viewer::open_file(title, download, "", cx);
            return;
        }

        self.source = Some(SourcePanel {
            viewer: Viewer::in_panel(title_of(&selected), cx.query(download)),
            subject: Some(selected),
            is_held: false,
        });
    }

    fn close_source(&mut self, cx: &mut Context) {
        self.list.is_focus_elsewhere = false;

        if let Some(panel) = self.source.take() {
            panel.viewer.cancel_download(cx);
        }
    }

    /// Keeps the panel on the selected case. It is called after anything that can change that case.
    pub(super) fn follow_with_source(&mut self, cx: &mut Context) {
        if self.shown_source(&cx.state).is_none() {
            self.list.is_focus_elsewhere = false;
            return;
        }
        if self.is_source_current() {
            return;
        }

        let mut next = self.panel_for_selection(cx);
        if let Some(mut previous) = self.source.take() {
            previous.viewer.cancel_download(cx);
            next.viewer
                .text
                .set_search(previous.viewer.text.take_search());
        }
        self.source = Some(next);
    }

    fn panel_for_selection(&self, cx: &mut Context) -> SourcePanel {
        let source_key = cx
            .state
            .keymap
            .key(KeyContext::Cases, Action::OpenSourceFile);
        let note = |text: &str| Viewer::new("Source", vec![Line::muted(text)]);

        // A dialog about the case that has gone may still be open. Another case's source must not
        // appear beside that dialog.
        let is_held = self.selected_with_source().is_some() && self.has_source_subject_gone();

        let viewer = match self.selected() {
            None => note("No case is selected."),
            Some(selected) if !selected.case.has_source_file => {
                note(&format!("{} has no source file.", selected.case.label))
            }
            Some(selected) if is_held => note(&format!(
                "The selection has moved to {}. Press {source_key} to show its source.",
                selected.case.label
            )),
            Some(selected) => {
                let downloading = cx.query(DownloadSourceAfterPause(download_of(selected)));
                let advice = format!("Press {source_key} to open or save it.");

                Viewer::in_panel(title_of(selected), downloading).only_for_text(advice)
            }
        };

        SourcePanel {
            subject: self.selected().cloned(),
            viewer,
            is_held,
        }
    }

    /// The case that the panel was made for.
    fn source_subject(&self) -> Option<&AgentCase> {
        self.source.as_ref()?.subject.as_ref()
    }

    /// Whether a refresh has taken away the case that the panel was showing.
    fn has_source_subject_gone(&self) -> bool {
        match (self.source_subject(), &self.lost_selection) {
            (Some(subject), Some(gone)) => subject.is_same_case(gone),
            _ => false,
        }
    }

    /// Whether the panel was made for the selected case. A new version may have a new document.
    fn is_source_current(&self) -> bool {
        match (self.source_subject(), self.selected()) {
            (Some(subject), Some(selected)) => {
                subject.is_same_case(selected)
                    && subject.case.version == selected.case.version
                    && subject.case.has_source_file == selected.case.has_source_file
            }
            (None, None) => true,
            _ => false,
        }
    }

    fn selected_with_source(&self) -> Option<&AgentCase> {
        self.selected().filter(|row| row.case.has_source_file)
    }

    pub(super) fn on_source_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        self.follow_with_source(cx);

        if let Some(panel) = &mut self.source {
            panel.viewer.on_broadcast(broadcast, cx);
        }
    }
}

// Keys.
impl CasesPane {
    /// The panel's viewer, if the panel is open and the screen has room for it.
    pub(super) fn shown_source(&self, state: &State) -> Option<&Viewer> {
        let panel = self.source.as_ref()?;

        has_room(state).then_some(&panel.viewer)
    }

    pub(super) fn focused_source(&self) -> Option<&Viewer> {
        let panel = self.source.as_ref()?;

        self.list.is_focus_elsewhere.then_some(&panel.viewer)
    }

    pub(super) fn focused_source_mut(&mut self) -> Option<&mut Viewer> {
        let panel = self.source.as_mut()?;

        self.list.is_focus_elsewhere.then_some(&mut panel.viewer)
    }

    /// Handles the action if it is meant for the panel, and returns whether it was.
    pub(super) fn on_source_action(&mut self, action: Action, cx: &mut Context) -> bool {
        let Some(viewer) = self.shown_source(&cx.state) else {
            return false;
        };
        let is_searching = viewer.text.is_searching();

        match action {
            Action::ScrollSource(motion) => viewer.text.scroll_by(motion),
            Action::NextPane if self.list.is_detail_focused => {
                self.list.is_detail_focused = false;
                self.list.is_focus_elsewhere = true;
            }
            Action::Quit => self.close_source(cx),
            Action::Back if self.has_nothing_else_to_leave() => self.close_source(cx),
            _ if !self.list.is_focus_elsewhere => return false,

            Action::NextPane => self.list.is_focus_elsewhere = false,
            Action::Back if !is_searching => self.list.is_focus_elsewhere = false,
            // In a dialog, this would close the viewer.
            Action::Open => {}
            _ => {
                if let Some(viewer) = self.focused_source_mut() {
                    viewer.on_action(action, cx);
                }
            }
        }

        true
    }

    fn has_nothing_else_to_leave(&self) -> bool {
        self.list.is_list_focused() && !self.list.filter.is_in_use() && self.queue.marks.is_empty()
    }
}

// Drawing.
impl CasesPane {
    /// The part of the tab that the panel leaves for the list, the case and any dialog.
    pub(super) fn area_without_source(&self, area: Rect, state: &State) -> Rect {
        match self.shown_source(state) {
            Some(_) => split(area).0,
            None => area,
        }
    }

    pub(super) fn draw_source(&self, canvas: &mut Canvas, area: Rect, state: &State) {
        let Some(viewer) = self.shown_source(state) else {
            return;
        };
        let (_, panel_area) = split(area);

        let title = Line::new(Role::Title, viewer.title());
        let inner = canvas.panel(panel_area, &title, self.list.is_focus_elsewhere);
        if self.is_source_current() {
            viewer.text.draw(canvas, inner, state.keymap);
        }

        let key = |motion| {
            let action = Action::ScrollSource(motion);
            state.keymap.key(KeyContext::Anywhere, action)
        };
        let keys = format!(" {} {} scroll ", key(Motion::PageUp), key(Motion::PageDown));
        let bottom_border = Rect {
            y: inner.bottom(),
            height: 1,
            ..inner
        };
        canvas.right_aligned(
            bottom_border.intersection(panel_area),
            0,
            &Line::muted(keys),
        );
    }
}

fn has_room(state: &State) -> bool {
    state.screen_width >= LEAST_SCREEN_WIDTH
}

/// The rest of the tab, and the panel. Below the list and the case, the panel narrows neither of
/// them, a wide table fits in it, and the terminal can select its lines alone.
fn split(area: Rect) -> (Rect, Rect) {
    if area.height >= LEAST_HEIGHT_FOR_BELOW {
        return split_top(area, usize::from(area.height) / 2);
    }

    let width = usize::from(area.width);
    let panel_width = (width * PANEL_PERCENT / 100).max(LEAST_PANEL_WIDTH);

    split_left(area, width.saturating_sub(panel_width))
}

fn download_of(row: &AgentCase) -> DownloadSource {
    DownloadSource {
        agent: row.agent,
        case_id: row.case.id.clone(),
    }
}

fn title_of(row: &AgentCase) -> String {
    format!("Source of {}", row.case.label)
}
