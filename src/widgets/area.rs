//! Dividing a rectangle of the screen in two.

use ratatui::layout::Rect;

/// Returns the first `rows` rows of `area`, and the rest below them.
pub fn split_top(area: Rect, rows: usize) -> (Rect, Rect) {
    let height = saturating_u16(rows).min(area.height);

    let top = Rect { height, ..area };
    let rest = Rect {
        y: area.y + height,
        height: area.height - height,
        ..area
    };

    (top, rest)
}

/// Returns all but the last `rows` rows of `area`, and those last rows.
pub fn split_bottom(area: Rect, rows: usize) -> (Rect, Rect) {
    let rows_above = usize::from(area.height).saturating_sub(rows);
    split_top(area, rows_above)
}

/// Returns the first `columns` columns of `area`, and the rest to their right.
pub fn split_left(area: Rect, columns: usize) -> (Rect, Rect) {
    let width = saturating_u16(columns).min(area.width);

    let left = Rect { width, ..area };
    let rest = Rect {
        x: area.x + width,
        width: area.width - width,
        ..area
    };

    (left, rest)
}

/// Converts a number of rows or columns to the type that `Rect` uses, saturating if it is too big.
pub fn saturating_u16(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}
