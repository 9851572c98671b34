//! Replaces the console's symbols with ASCII, for a font or a terminal that lacks them.
//!
//! Letters of any script are left alone.

use ratatui::buffer::Buffer;

/// Replaces every symbol in a finished frame.
pub fn simplify(buffer: &mut Buffer) {
    add_arrow_shafts(buffer);

    for cell in &mut buffer.content {
        if let Ok(symbol) = cell.symbol().parse::<char>()
            && let Some(replacement) = ascii_replacement(symbol)
        {
            cell.set_char(replacement);
        }
    }
}

/// Puts a dash in the space before each `→`, so that it ends up as `->`. Between two values, a
/// lone `>` would read as a comparison.
fn add_arrow_shafts(buffer: &mut Buffer) {
    let cells = &mut buffer.content;

    for index in 1..cells.len() {
        if cells[index].symbol() == "→" && cells[index - 1].symbol() == " " {
            cells[index - 1].set_char('-');
        }
    }
}

fn ascii_replacement(symbol: char) -> Option<char> {
    let replacement = match symbol {
        '─' | '−' | '·' => '-',
        '━' | '≠' => '=',
        '│' => '|',
        '┃' | '█' | '┏' | '┓' | '┗' | '┛' => '#',
        '┌' | '┐' | '└' | '┘' | '┼' | '✓' => '+',
        '▸' | '▹' | '→' | '›' => '>',
        '‹' | '↵' => '<',
        '▾' | '↓' => 'v',
        '↑' => '^',
        '●' | '•' => '*',
        '○' => 'o',
        '✕' => 'x',
        '…' => '~',
        '░' | '▁' | '▂' => '.',
        '▃' | '▄' | '▅' => ':',
        '▆' | '▇' => '|',
        char::REPLACEMENT_CHARACTER => '?',
        _ => return None,
    };

    Some(replacement)
}
