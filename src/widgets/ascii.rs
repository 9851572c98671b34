//! The console's own marks in ASCII, for a font or a terminal that lacks them. Letters of any script are left alone.

use ratatui::buffer::Buffer;

fn plain(mark: char) -> Option<char> {
    Some(match mark {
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
        '\u{fffd}' => '?',
        _ => return None,
    })
}

pub fn simplify(buffer: &mut Buffer) {
    // Alone between two values, > would read as a comparison.
    for at in 1..buffer.content.len() {
        if buffer.content[at].symbol() == "→" && buffer.content[at - 1].symbol() == " " {
            buffer.content[at - 1].set_char('-');
        }
    }
    for cell in &mut buffer.content {
        if let Some(plain) = cell.symbol().parse().ok().and_then(plain) {
            cell.set_char(plain);
        }
    }
}
