//! Makes the README's picture: the real binary's screen, copied cell by cell into SVG.

use std::fs;

use vt100::{Cell, Color, Screen};

use crate::{
    operator::Operator,
    session::{Session, Size},
};

const PICTURE_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/console.svg");
const FONTS: &str = "DejaVu Sans Mono, Menlo, Consolas, monospace";

// Lengths in the picture, in pixels.
const CELL_WIDTH: f32 = 8.4;
const CELL_HEIGHT: f32 = 17.0;
/// From the top of a cell to the baseline of its text.
const BASELINE: f32 = 13.0;

// A terminal's 256 colours are 16 basic ones, then a cube of 6 × 6 × 6, then 24 greys.
const FIRST_CUBE_INDEX: u8 = 16;
const CUBE_SIDE: u8 = 6;
const FIRST_GREY_INDEX: u8 = 232;
const BACKGROUND_RGB: [u8; 3] = [28; 3];

/// A cell of the screen, and the position of its left edge in the picture.
struct PositionedCell<'a> {
    x: f32,
    cell: &'a Cell,
}

impl PositionedCell<'_> {
    fn width(&self) -> f32 {
        if self.cell.is_wide() {
            2.0 * CELL_WIDTH
        } else {
            CELL_WIDTH
        }
    }

    fn is_blank(&self) -> bool {
        self.cell.contents().trim().is_empty()
    }

    fn has_same_style(&self, other: &Self) -> bool {
        self.cell.fgcolor() == other.cell.fgcolor()
            && self.cell.bgcolor() == other.cell.bgcolor()
            && self.cell.bold() == other.cell.bold()
    }
}

/// The colour as `#rrggbb`. The dark theme uses only the cube and the greys, so every other colour
/// is drawn as the background.
fn hex_colour(colour: Color) -> String {
    let [red, green, blue] = match colour {
        Color::Idx(index @ FIRST_GREY_INDEX..) => grey_rgb(index - FIRST_GREY_INDEX),
        Color::Idx(index @ FIRST_CUBE_INDEX..) => cube_rgb(index - FIRST_CUBE_INDEX),
        _ => BACKGROUND_RGB,
    };

    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// xterm's greys have the brightness 8, 18, 28 and so on.
fn grey_rgb(step: u8) -> [u8; 3] {
    [8 + 10 * step; 3]
}

/// In xterm's cube, each channel has the brightness 0, 95, 135, 175, 215 or 255.
fn cube_rgb(position: u8) -> [u8; 3] {
    const BRIGHTNESS: [u8; 6] = [0, 95, 135, 175, 215, 255];

    let red = position / (CUBE_SIDE * CUBE_SIDE);
    let green = position / CUBE_SIDE % CUBE_SIDE;
    let blue = position % CUBE_SIDE;

    [red, green, blue].map(|step| BRIGHTNESS[usize::from(step)])
}

fn total_width(cells: &[PositionedCell]) -> f32 {
    cells.iter().map(PositionedCell::width).sum()
}

fn screen_svg(screen: &Screen) -> String {
    let (rows, columns) = screen.size();
    let width = f32::from(columns) * CELL_WIDTH;
    let height = f32::from(rows) * CELL_HEIGHT;

    let background = hex_colour(Color::Default);
    let content: String = (0..rows).map(|row| row_svg(screen, row) + "\n").collect();

    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width:.0} {height}\" \
         font-size=\"14\" font-family=\"{FONTS}\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"{background}\"/>\n\
         {content}\
         </svg>\n"
    )
}

fn row_svg(screen: &Screen, row: u16) -> String {
    let cells = cells_of_row(screen, row);
    let y = f32::from(row) * CELL_HEIGHT;
    let mut svg = String::new();

    for same_style in cells.chunk_by(PositionedCell::has_same_style) {
        if let Some(background) = background_svg(same_style, y) {
            svg.push_str(&background);
        }

        // Each word has its own position and width, so that the columns line up in any font.
        for word in same_style.split(PositionedCell::is_blank) {
            if !word.is_empty() {
                svg.push_str(&word_svg(word, y));
            }
        }
    }

    svg
}

/// The row's cells, without the second half of each wide character.
fn cells_of_row(screen: &Screen, row: u16) -> Vec<PositionedCell<'_>> {
    let (_, columns) = screen.size();
    let mut cells = Vec::new();

    for column in 0..columns {
        let cell = screen.cell(row, column).unwrap();
        if !cell.is_wide_continuation() {
            let x = f32::from(column) * CELL_WIDTH;
            cells.push(PositionedCell { x, cell });
        }
    }

    cells
}

/// The rectangle behind cells of one style, unless they have the picture's own background.
fn background_svg(cells: &[PositionedCell], y: f32) -> Option<String> {
    let PositionedCell { x, cell } = cells[0];
    let fill = hex_colour(cell.bgcolor());
    if fill == hex_colour(Color::Default) {
        return None;
    }

    let width = total_width(cells);
    Some(format!(
        r#"<rect x="{x:.1}" y="{y}" width="{width:.1}" height="{CELL_HEIGHT}" fill="{fill}"/>"#
    ))
}

fn word_svg(word: &[PositionedCell], row_top: f32) -> String {
    let PositionedCell { x, cell } = word[0];
    let y = row_top + BASELINE;
    let width = total_width(word);

    let fill = hex_colour(cell.fgcolor());
    let weight = if cell.bold() {
        r#" font-weight="bold""#
    } else {
        ""
    };

    let text: String = word.iter().map(|letter| letter.cell.contents()).collect();
    let text = text.replace('&', "&amp;").replace('<', "&lt;");

    format!(
        r#"<text x="{x:.1}" y="{y}" textLength="{width:.1}" fill="{fill}"{weight}>{text}</text>"#
    )
}

#[tokio::test]
#[ignore = "rewrites assets/console.svg"]
async fn remake_the_readme_picture() {
    let operator = Operator::new().await;
    let arguments = ["demo", "--still", "--theme", "dark"];
    let mut session = Session::open_with_size(&operator, &arguments, &[], Size::new(124, 28));
    session.see("Cases 135").await;

    // On the Cases tab, start to resolve the fourth case.
    session.keys("2jjjr");
    session.keys("Checked by phone");
    session.see("Reason: Checked by phone").await;

    // Wait until every connection is up.
    session.see("Hall 3").await;
    session.see("payroll ! not ready  5 ready").await;

    fs::write(PICTURE_PATH, screen_svg(session.read())).unwrap();
}
