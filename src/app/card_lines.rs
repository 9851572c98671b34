//! The text of a card, for the screen, for standard output and for an export.

use indexmap::IndexMap;
use serde_json::Value;

use crate::{
    cards::{
        Card, CardBody, CardPatch, CardTarget, CaseActions, CheckStatus, ProposedCase, Question,
        TableCard, Validation, ValidationCheck,
    },
    json::{self, Change},
    text,
    widgets::{Line, Role, document, table},
    workflows::design::syntax::Syntax,
};

/// The width of a card that is written to a file.
const PLAIN_TEXT_WIDTH: usize = 96;

/// The card's heading and content, without colours.
pub fn plain_text(card: &Card) -> String {
    let mut lines = vec![text::safe(&heading(card)).into_owned()];
    lines.extend(body(card, PLAIN_TEXT_WIDTH).iter().map(Line::text));

    lines.join("\n")
}

pub fn heading(card: &Card) -> String {
    match &card.body {
        CardBody::Patch(patch) => format!("Change to {}", patch.target.name()),
        CardBody::CaseActions(actions) => text::safe(&actions.title()).into_owned(),
        CardBody::Reply(reply) => format!("Draft of a reply to {}", text::safe(&reply.thread_id)),
        CardBody::Question(_) => "Question".to_owned(),
        CardBody::Plan(plan) => kind_and_title("Plan", &plan.title),
        CardBody::Validation(validation) => {
            kind_and_title(validation_kind(validation), &validation.title)
        }
        CardBody::Table(table) => kind_and_title("Table", &table.title),
        CardBody::Action(_) | CardBody::DesignAction(_) => "Suggested step".to_owned(),
    }
}

fn kind_and_title(kind: &str, title: &str) -> String {
    if title.is_empty() {
        kind.to_owned()
    } else {
        format!("{kind}: {title}")
    }
}

/// The card's content, wrapped to `width`. Line breaks in the model's texts are not kept, so that
/// the model cannot imitate a line that the console writes.
pub fn body(card: &Card, width: usize) -> Vec<Line> {
    let lines = match &card.body {
        CardBody::Patch(patch) => patch_lines(patch),
        CardBody::CaseActions(actions) => case_action_lines(actions, width),
        CardBody::Reply(reply) => reply.text.lines().map(quoted_line).collect(),
        CardBody::Question(question) => question_lines(question),
        CardBody::Plan(plan) => numbered_lines(&plan.steps),
        CardBody::Validation(validation) => validation_lines(validation),
        CardBody::Table(table) => table_lines(table, width),
        CardBody::Action(suggestion) => suggestion_lines(&suggestion.title(), &suggestion.why),
        CardBody::DesignAction(step) => suggestion_lines(&step.title(), &step.why),
    };

    lines.iter().flat_map(|line| line.wrapped(width)).collect()
}

pub fn cautions(cautions: &[String]) -> impl Iterator<Item = Line> {
    cautions.iter().map(|caution| {
        Line::new(Role::Warning, "! ")
            .with_hanging_indent()
            .and(Role::Warning, text::safe(caution))
    })
}

fn patch_lines(patch: &CardPatch) -> Vec<Line> {
    let mut lines = vec![Line::new(Role::Title, text::safe(&patch.summary))];

    let is_for_file = patch.target.agent_and_version().is_none();
    if is_for_file {
        lines.extend(patch.changes.iter().flat_map(yaml_diff_lines));
    } else {
        lines.extend(document::changes(&patch.changes));
    }

    let basis = checked_against(&patch.target);
    let checked = format!("✓ Checked by the console against {basis}");
    lines.push(Line::new(Role::Good, checked));
    if let CardTarget::Spec { resources, .. } = &patch.target
        && !resources.is_empty()
    {
        lines.push(list_item(
            Line::muted("  Resources: "),
            &resources.join(", "),
        ));
    }
    lines.extend(cautions(&patch.cautions));

    lines
}

/// What the console checked a change against.
fn checked_against(target: &CardTarget) -> String {
    match target {
        CardTarget::Spec { affects, .. } if affects.is_empty() => "OpenAPI".to_owned(),
        CardTarget::Spec { affects, .. } => {
            format!("OpenAPI. It affects {}", text::safe(&affects.join(", ")))
        }
        CardTarget::Settings { version, .. } | CardTarget::Case { version, .. } => match version {
            Some(version) => format!("version {}", json::plain_text(version)),
            None => "the current values".to_owned(),
        },
    }
}

/// Shows a change to an OpenAPI file in full. A setting's value, in contrast, may be cut short.
fn yaml_diff_lines(change: &Change) -> Vec<Line> {
    let path = change.path.to_string();
    let mut lines = vec![Line::new(Role::Key, text::safe(&path))];

    if let Some(old) = &change.old {
        lines.extend(marked_yaml_lines(Role::Removed, "- ", old));
    }
    if let Some(new) = &change.new {
        lines.extend(marked_yaml_lines(Role::Added, "+ ", new));
    }

    lines
}

fn marked_yaml_lines(role: Role, mark: &str, value: &Value) -> Vec<Line> {
    let yaml = Syntax::Yaml.render(value);

    yaml.lines()
        .map(|line| Line::new(role, mark).with_hanging_indent().and(role, line))
        .collect()
}

/// Cases to which the same happens share a line, so that twenty fit on a small screen.
fn case_action_lines(actions: &CaseActions, width: usize) -> Vec<Line> {
    let mut groups = IndexMap::<_, Vec<&str>>::new();
    for ProposedCase {
        label,
        title,
        effect,
        ..
    } in &actions.cases
    {
        groups.entry((title, effect)).or_default().push(label);
    }

    let mut lines = vec![Line::new(Role::Title, text::safe(&actions.reason))];
    for ((title, effect), labels) in groups {
        let mut line = Line::plain(text::safe(&labels.join(", ")));
        if !effect.is_empty() {
            line = line.and(Role::Added, format!("  {}", text::safe(effect)));
        }

        let title = text::safe(title);
        lines.push(line.and(Role::Muted, format!("  {}", text::clip(&title, width))));
    }

    let checked = "✓ Checked by the console. Cases that are unticked or have changed are skipped";
    lines.push(Line::new(Role::Good, checked));
    lines.extend(cautions(&actions.cautions));

    lines
}

/// The mark keeps a line of the model's from passing for one of the console's.
fn quoted_line(line: &str) -> Line {
    list_item(Line::muted("> "), line)
}

fn question_lines(question: &Question) -> Vec<Line> {
    let mut lines = vec![Line::new(Role::Title, text::safe(&question.question))];
    lines.extend(numbered_lines(&question.options));

    lines
}

fn numbered_lines(items: &[String]) -> Vec<Line> {
    items
        .iter()
        .zip(1..)
        .map(|(item, number)| list_item(Line::new(Role::Key, format!("{number}. ")), item))
        .collect()
}

fn validation_kind(validation: &Validation) -> &'static str {
    if validation.console_checks.is_empty() {
        "Eva's own checks"
    } else {
        "Checks"
    }
}

/// If the console has made checks too, a heading says whose each group is.
fn validation_lines(validation: &Validation) -> Vec<Line> {
    let mut lines = Vec::new();

    if !validation.console_checks.is_empty() {
        lines.push(Line::new(
            Role::Title,
            "By the console, on the file as it was then",
        ));
        lines.extend(validation.console_checks.iter().map(check_line));

        if !validation.checks.is_empty() {
            lines.push(Line::new(Role::Title, "By Eva, and not verified"));
        }
    }

    lines.extend(validation.checks.iter().map(check_line));
    lines
}

fn check_line(check: &ValidationCheck) -> Line {
    let mark = match check.status {
        CheckStatus::Pass => Line::new(Role::Good, "✓ pass     "),
        CheckStatus::Warning => Line::new(Role::Warning, "! warning  "),
        CheckStatus::Error => Line::new(Role::Error, "✕ error    "),
    };

    list_item(mark, &check.message)
}

fn list_item(mark: Line, item: &str) -> Line {
    mark.with_hanging_indent().and(Role::Text, text::safe(item))
}

fn table_lines(data: &TableCard, width: usize) -> Vec<Line> {
    let header: Vec<Line> = data.columns.iter().map(Line::plain).collect();

    let mut rows = vec![header];
    for values in &data.rows {
        let cells = values
            .iter()
            .map(|value| Line::plain(json::plain_text(value)));
        rows.push(cells.collect());
    }

    table::grid(&rows, width)
}

fn suggestion_lines(title: &str, why: &str) -> Vec<Line> {
    let mut lines = vec![Line::new(Role::Title, text::safe(title))];

    if !why.is_empty() {
        lines.push(Line::plain(text::safe(why)));
    }

    lines
}
