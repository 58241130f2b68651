//! Large digits, three lines tall.

pub(super) const HEIGHT: u16 = 3;

/// Draws the digits of `text` large. Other characters, such as a unit, stay small on the last line.
pub(super) fn enlarge(text: &str) -> [String; 3] {
    let mut lines = [const { String::new() }; 3];
    for character in text.chars() {
        let small = character.to_string();
        let glyph = glyph(character).unwrap_or([" ", " ", &small]);
        lines.iter_mut().zip(glyph).for_each(|(line, part)| line.push_str(part));
    }
    lines
}

fn glyph<'a>(character: char) -> Option<[&'a str; 3]> {
    Some(match character {
        '0' => ["┏━┓", "┃ ┃", "┗━┛"],
        '1' => ["╺┓ ", " ┃ ", "╺┻╸"],
        '2' => ["╺━┓", "┏━┛", "┗━╸"],
        '3' => ["╺━┓", " ━┫", "╺━┛"],
        '4' => ["╻ ╻", "┗━┫", "  ╹"],
        '5' => ["┏━╸", "┗━┓", "╺━┛"],
        '6' => ["┏━╸", "┣━┓", "┗━┛"],
        '7' => ["╺━┓", "  ┃", "  ╹"],
        '8' => ["┏━┓", "┣━┫", "┗━┛"],
        '9' => ["┏━┓", "┗━┫", "╺━┛"],
        _ => return None,
    })
}
