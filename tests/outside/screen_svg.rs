//! Copies a row of a terminal's screen into SVG, cell by cell.

use vt100::{Cell, Color, Screen};

// Lengths in the picture, in pixels.
pub const CELL_WIDTH: f32 = 8.4;
pub const CELL_HEIGHT: f32 = 17.0;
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

    fn text(&self) -> &str {
        if self.is_blank() {
            " "
        } else {
            self.cell.contents()
        }
    }

    fn is_drawn_like(&self, other: &Self) -> bool {
        self.cell.fgcolor() == other.cell.fgcolor()
            && self.cell.bgcolor() == other.cell.bgcolor()
            && self.cell.bold() == other.cell.bold()
            && self.cell.is_wide() == other.cell.is_wide()
    }
}

/// The colour as `#rrggbb`. The dark theme uses only the cube and the greys, so every other colour
/// is drawn as the background.
pub fn hex_colour(colour: Color) -> String {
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

/// The row, drawn at the top of the picture.
pub fn row_svg(screen: &Screen, row: u16) -> String {
    let cells = cells_of_row(screen, row);
    let mut svg = String::new();

    // Each run has its own position and width, so that the columns line up in any font.
    for run in cells.chunk_by(PositionedCell::is_drawn_like) {
        svg.extend(background_svg(run));
        svg.extend(text_svg(run));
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
fn background_svg(cells: &[PositionedCell]) -> Option<String> {
    let PositionedCell { x, cell } = cells[0];
    let fill = hex_colour(cell.bgcolor());
    if fill == hex_colour(Color::Default) {
        return None;
    }

    let width = total_width(cells);
    Some(format!(
        r#"<rect x="{x:.1}" width="{width:.1}" height="{CELL_HEIGHT}" fill="{fill}"/>"#
    ))
}

/// The text of cells of one style, unless they are all blank.
fn text_svg(cells: &[PositionedCell]) -> Option<String> {
    let first = cells.iter().position(|cell| !cell.is_blank())?;
    let last = cells.iter().rposition(|cell| !cell.is_blank())?;
    let letters = &cells[first..=last];

    let PositionedCell { x, cell } = letters[0];
    let width = total_width(letters);
    let position = format!(r#"x="{x:.1}" y="{BASELINE}" textLength="{width:.1}""#);

    let fill = hex_colour(cell.fgcolor());
    let weight = if cell.bold() {
        r#" font-weight="bold""#
    } else {
        ""
    };

    let text: String = letters.iter().map(PositionedCell::text).collect();
    let text = text.replace('&', "&amp;").replace('<', "&lt;");

    Some(format!(
        r#"<text {position} fill="{fill}"{weight}>{text}</text>"#
    ))
}
