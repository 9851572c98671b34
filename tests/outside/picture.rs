//! The README's picture: the real binary on a pseudo-terminal, copied cell by cell into SVG.

use std::fmt::Write;

use vt100::{Color, Screen};

use crate::{operator::Operator, session::Session};

const CELL: (f32, f32) = (8.4, 17.0);

/// The dark theme uses only the colour cube and the greys.
fn colour(colour: Color) -> String {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let [red, green, blue] = match colour {
        Color::Idx(grey @ 232..) => [8 + 10 * (grey - 232); 3],
        Color::Idx(cube @ 16..) => {
            [(cube - 16) / 36, (cube - 16) / 6 % 6, (cube - 16) % 6].map(level)
        }
        _ => [28; 3],
    };
    format!("#{red:02x}{green:02x}{blue:02x}")
}

fn width_of(cells: &[(f32, &vt100::Cell)]) -> f32 {
    cells
        .iter()
        .map(|(_, cell)| if cell.is_wide() { 2.0 * CELL.0 } else { CELL.0 })
        .sum()
}

fn svg(screen: &Screen) -> Result<String, std::fmt::Error> {
    let (rows, columns) = screen.size();
    let (width, height) = (f32::from(columns) * CELL.0, f32::from(rows) * CELL.1);
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0} {height}" font-size="14" "#
    );
    writeln!(
        svg,
        r#"font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">"#
    )?;
    writeln!(
        svg,
        r#"<rect width="100%" height="100%" fill="{}"/>"#,
        colour(Color::Default)
    )?;
    for row in 0..rows {
        let cells: Vec<_> = (0..columns)
            .filter_map(|column| Some((f32::from(column) * CELL.0, screen.cell(row, column)?)))
            .filter(|(_, cell)| !cell.is_wide_continuation())
            .collect();
        let (style, y) = (
            |cell: &vt100::Cell| (cell.fgcolor(), cell.bgcolor(), cell.bold()),
            f32::from(row) * CELL.1,
        );
        for run in cells.chunk_by(|one, next| style(one.1) == style(next.1)) {
            let (x, first) = run[0];
            if colour(first.bgcolor()) != colour(Color::Default) {
                let width = width_of(run);
                write!(
                    svg,
                    r#"<rect x="{x:.1}" y="{y}" width="{width:.1}" height="{}" fill="{}"/>"#,
                    CELL.1,
                    colour(first.bgcolor())
                )?;
            }
            // Each word has its own place and width, so that the grid holds in any font.
            for word in run
                .split(|(_, cell)| cell.contents().trim().is_empty())
                .filter(|word| !word.is_empty())
            {
                let text = word
                    .iter()
                    .map(|(_, cell)| cell.contents())
                    .collect::<String>()
                    .replace('&', "&amp;")
                    .replace('<', "&lt;");
                let (x, weight) = (
                    word[0].0,
                    if first.bold() {
                        r#" font-weight="bold""#
                    } else {
                        ""
                    },
                );
                let look = format!(
                    r#"textLength="{:.1}" fill="{}"{weight}"#,
                    width_of(word),
                    colour(first.fgcolor())
                );
                write!(
                    svg,
                    r#"<text x="{x:.1}" y="{}" {look}>{text}</text>"#,
                    y + 13.0
                )?;
            }
        }
        svg.push('\n');
    }
    Ok(svg + "</svg>\n")
}

#[tokio::test]
#[ignore = "rewrites assets/console.svg"]
async fn remake() {
    let me = Operator::new().await;
    let mut session = Session::sized(&me, &["demo", "--still", "--theme", "dark"], &[], (124, 28));
    session.see("Cases 33").await;
    session.keys("2jjjrChecked by phone");
    for text in [
        "Reason: Checked by phone",
        "Hall 3",
        "mail ● ready live",
        "billing ● ready live",
    ] {
        session.see(text).await;
    }
    std::fs::write(
        concat!(env!("CARGO_MANIFEST_DIR"), "/assets/console.svg"),
        svg(session.read()).unwrap(),
    )
    .unwrap();
}
