//! How a card reads, on the screen and on standard output.

use serde_json::Value;

use crate::{
    cards::{Card, CardBody, CardPatch, CardTarget, Grade},
    json, text,
    widgets::{Line, Role, document, table},
    workflows::design::syntax::Syntax,
};

pub fn heading(card: &Card) -> String {
    let titled = |kind: &str, title: &str| {
        if title.is_empty() {
            kind.to_owned()
        } else {
            format!("{kind}: {title}")
        }
    };
    match &card.body {
        CardBody::Patch(patch) => format!("Change to {}", patch.target.name()),
        CardBody::Question(_) => "Question".to_owned(),
        CardBody::Plan(plan) => titled("Plan", &plan.title),
        CardBody::Validation(report) => titled("Eva's own checks", &report.title),
        CardBody::Table(table) => titled("Table", &table.title),
        CardBody::Action(_) => "Suggested step".to_owned(),
    }
}

/// The model's words are kept to one line each, so that they cannot pass for the console's lines.
pub fn body(card: &Card, width: usize) -> Vec<Line> {
    let item = |role, mark: String, text: &str| {
        Line::new(role, mark)
            .hang_here()
            .and(Role::Text, text::safe(text))
    };
    let numbered = |items: &[String]| {
        items
            .iter()
            .zip(1..)
            .map(|(text, number)| item(Role::Key, format!("{number}. "), text))
            .collect::<Vec<_>>()
    };
    let lines = match &card.body {
        CardBody::Patch(patch) => patch_lines(patch),
        CardBody::Question(question) => [
            vec![Line::new(Role::Title, text::safe(&question.question))],
            numbered(&question.options),
        ]
        .concat(),
        CardBody::Plan(plan) => numbered(&plan.steps),
        CardBody::Validation(report) => Vec::from_iter(report.checks.iter().map(|check| {
            let (role, mark) = match check.status {
                Grade::Pass => (Role::Good, "✓ pass     "),
                Grade::Warning => (Role::Warning, "! warning  "),
                Grade::Error => (Role::Error, "✕ error    "),
            };
            item(role, mark.to_owned(), &check.message)
        })),
        CardBody::Table(data) => {
            let rows = data.rows.iter().map(|row| {
                row.iter()
                    .map(|cell| Line::plain(json::plain(cell)))
                    .collect()
            });
            table::grid(
                &[data.columns.iter().map(Line::plain).collect()]
                    .into_iter()
                    .chain(rows)
                    .collect::<Vec<_>>(),
                width,
            )
        }
        CardBody::Action(suggestion) => {
            let why =
                (!suggestion.why.is_empty()).then(|| Line::plain(text::safe(&suggestion.why)));
            [Line::new(Role::Title, text::safe(&suggestion.title()))]
                .into_iter()
                .chain(why)
                .collect()
        }
    };
    lines.iter().flat_map(|line| line.wrapped(width)).collect()
}

fn patch_lines(patch: &CardPatch) -> Vec<Line> {
    let checked = match &patch.target {
        CardTarget::Spec { affects, .. } if affects.is_empty() => "OpenAPI".to_owned(),
        CardTarget::Spec { affects, .. } => {
            format!("OpenAPI. It affects {}", text::safe(&affects.join(", ")))
        }
        CardTarget::Settings { version, .. } | CardTarget::Case { version, .. } => version
            .as_ref()
            .map_or("the present values".to_owned(), |version| {
                format!("version {}", json::plain(version))
            }),
    };
    let mut lines = vec![Line::new(Role::Title, text::safe(&patch.summary))];
    lines.extend(if patch.target.binding().is_some() {
        document::changes(&patch.changes)
    } else {
        patch.changes.iter().flat_map(in_yaml).collect()
    });
    lines.push(Line::new(
        Role::Good,
        format!("✓ Checked by the console against {checked}"),
    ));
    lines.extend(cautions(&patch.cautions));
    lines
}

/// A part of a document is read whole, where a setting's value may be cut short.
fn in_yaml(change: &json::Change) -> Vec<Line> {
    let side = |role, mark: &str, value: &Option<Value>| {
        let text = value
            .as_ref()
            .map(|value| Syntax::Yaml.render(value))
            .unwrap_or_default();
        Vec::from_iter(
            text.lines()
                .map(|line| Line::new(role, mark).hang_here().and(role, line)),
        )
    };
    [
        vec![Line::new(Role::Key, text::safe(&change.path.to_string()))],
        side(Role::Removed, "- ", &change.old),
        side(Role::Added, "+ ", &change.new),
    ]
    .concat()
}

pub fn cautions(cautions: &[String]) -> impl Iterator<Item = Line> {
    cautions.iter().map(|caution| {
        Line::new(Role::Warning, "! ")
            .hang_here()
            .and(Role::Warning, text::safe(caution))
    })
}
