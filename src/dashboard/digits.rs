//! Large digits, three lines tall.

pub(super) const HEIGHT: u16 = 3;
const GLYPHS: [[&str; 10]; 3] = [
    ["┏━┓", "╺┓ ", "╺━┓", "╺━┓", "╻ ╻", "┏━╸", "┏━╸", "╺━┓", "┏━┓", "┏━┓"],
    ["┃ ┃", " ┃ ", "┏━┛", " ━┫", "┗━┫", "┗━┓", "┣━┓", "  ┃", "┣━┫", "┗━┫"],
    ["┗━┛", "╺┻╸", "┗━╸", "╺━┛", "  ╹", "╺━┛", "┗━┛", "  ╹", "┗━┛", "╺━┛"],
];

/// Draws the digits of `text` large. Other characters, such as a unit, stay small on the last line.
pub(super) fn enlarge(text: &str) -> [String; 3] {
    let mut lines = [const { String::new() }; 3];
    for character in text.chars() {
        let small = character.to_string();
        let glyph =
            character.to_digit(10).map_or([" ", " ", &small], |it| GLYPHS.map(|line| line[it as usize]));
        lines.iter_mut().zip(glyph).for_each(|(line, part)| line.push_str(part));
    }
    lines
}
