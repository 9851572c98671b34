//! The dialog that runs the doctor on one agent, and shows what it chose and found.

use std::sync::Arc;

use ratatui::layout::Rect;

use crate::{
    app::{
        broadcast::Broadcast,
        component::Component,
        context::Context,
        keys::{Action, KeyContext},
        message::Task,
        pending::Loading,
        state::State,
    },
    model::ids::AgentId,
    widgets::{Canvas, Line, Role, Scroll, dialog_width, wrap},
    workflows::doctor::{AdaptToAgent, Finding, Grade, Report},
};

const WIDTH: u16 = 100;

/// What is shown while the doctor runs.
pub const EXAMINING: &str = "Reading the agent's replies, to adapt the console to them…";

/// Waits for the doctor's report, and then shows it.
pub struct DoctorDialog {
    title: String,
    report: Loading<Arc<Report>>,
    lines: Vec<Line>,
    scroll: Scroll,
    is_closed: bool,
}

impl DoctorDialog {
    pub fn open(agent: AgentId, cx: &mut Context) {
        let Some(agent_state) = cx.state.agents.get(agent.position()) else {
            cx.info("No agent is configured");
            return;
        };

        let title = format!("Doctor: {}", agent_state.name());
        let report = cx.query(AdaptToAgent(agent));
        let lines = vec![
            Line::plain(EXAMINING),
            Line::muted("Nothing is written to the agent."),
        ];

        cx.open(Self {
            title,
            report,
            lines,
            scroll: Scroll::default(),
            is_closed: false,
        });
    }

    fn close(&mut self, cx: &mut Context) {
        if let Some(id) = self.report.id() {
            cx.run(Task::Cancel(id));
            cx.info("The doctor was stopped");
        }

        self.is_closed = true;
    }
}

fn report_lines(report: &Report, state: &State) -> Vec<Line> {
    let mut lines = vec![Line::new(Role::Title, report.summary())];

    let path = state.config.path.display();
    let written_heading = format!("Written to {path}, and now in use:");
    lines.extend(config_section(&written_heading, &report.written));
    lines.extend(config_section("The config still needs:", &report.advice));

    // The worst findings come first.
    let mut findings: Vec<&Finding> = report.findings.iter().collect();
    findings.sort_by_key(|finding| match finding.grade {
        Grade::Miss => 0,
        Grade::Note => 1,
        Grade::Ok => 2,
    });

    lines.push(Line::default());
    lines.extend(findings.into_iter().map(finding_line));
    lines
}

/// Lines of a config under a heading. Without any, there is no heading either.
fn config_section(heading: &str, config_lines: &[String]) -> Vec<Line> {
    if config_lines.is_empty() {
        return Vec::new();
    }

    let mut lines = vec![Line::default(), Line::plain(heading)];
    for line in config_lines {
        lines.push(Line::new(Role::Key, format!("  {line}")));
    }

    lines
}

fn finding_line(finding: &Finding) -> Line {
    let grade = match finding.grade {
        Grade::Miss => Line::new(Role::Error, "MISS  "),
        Grade::Note => Line::new(Role::Warning, "note  "),
        Grade::Ok => Line::new(Role::Good, "ok    "),
    };

    let text = format!("{}: {}", finding.topic, finding.text);
    grade.with_hanging_indent().and(Role::Text, text)
}

impl Component for DoctorDialog {
    fn key_contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Dialog, KeyContext::List]
    }

    fn offers(&self, action: Action, _: &State) -> bool {
        matches!(action, Action::Move(_))
    }

    fn on_action(&mut self, action: Action, cx: &mut Context) {
        match action {
            Action::Move(motion) => self.scroll.scroll_by(motion),
            Action::Back => self.close(cx),
            Action::Open if !self.report.is_waiting() => self.close(cx),
            _ => {}
        }
    }

    fn on_broadcast(&mut self, broadcast: &Broadcast, cx: &mut Context) {
        match self.report.resolve(broadcast) {
            Some(Ok(report)) => self.lines = report_lines(&report, &cx.state),
            Some(Err(error)) => self.lines = vec![Line::error(&error)],
            None => {}
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, _: &State) {
        let width = dialog_width(area, WIDTH);
        let rows = wrap(&self.lines, width);

        let inner = canvas.dialog(area, &self.title, width, rows.len());
        canvas.scrolled_rows(inner, &rows, &self.scroll);
    }
}
