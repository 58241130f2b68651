//! Reads a line from the keyboard. The prompt library's own editor cannot be left with Esc.

use std::io;

use dialoguer::console::{Key, Term, measure_text_width};

const CONTROL_U: char = '\u{15}';

/// How typed characters are shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Echo {
    Text,
    Dots,
}

/// Returns the line, or `None` for Esc. Either way the prompt is erased.
pub fn read(prompt: &str, initial: &str, echo: Echo) -> io::Result<Option<String>> {
    let mut screen = Screen { terminal: Term::buffered_stderr(), cursor_row: 0 };
    let mut typed: Vec<char> = initial.chars().collect();
    let mut cursor = typed.len();
    let answer = loop {
        let shown = |part: &[char]| -> String {
            part.iter().map(|character| if echo == Echo::Dots { '•' } else { *character }).collect()
        };
        screen.draw(&format!("{prompt}{}", shown(&typed[..cursor])), &shown(&typed[cursor..]))?;
        match screen.terminal.read_key()? {
            Key::Enter => break Some(typed.into_iter().collect()),
            Key::Escape => break None,
            Key::Char(CONTROL_U) => {
                typed.drain(..std::mem::take(&mut cursor));
            }
            Key::Char(character) if !character.is_control() => {
                typed.insert(cursor, character);
                cursor += 1;
            }
            Key::Backspace if cursor > 0 => {
                cursor -= 1;
                typed.remove(cursor);
            }
            Key::Del if cursor < typed.len() => {
                typed.remove(cursor);
            }
            Key::ArrowLeft => cursor = cursor.saturating_sub(1),
            Key::ArrowRight => cursor = typed.len().min(cursor + 1),
            Key::Home => cursor = 0,
            Key::End => cursor = typed.len(),
            _ => {}
        }
    };
    screen.erase()?;
    screen.terminal.flush()?;
    Ok(answer)
}

struct Screen {
    terminal: Term,
    /// How many rows below the prompt's first the cursor is, since a long line wraps.
    cursor_row: usize,
}

impl Screen {
    fn draw(&mut self, before_cursor: &str, after_cursor: &str) -> io::Result<()> {
        self.erase()?;
        let columns = usize::from(self.terminal.size().1).max(1);
        let cursor = measure_text_width(before_cursor);
        let last_row = (cursor + measure_text_width(after_cursor)) / columns;
        // The space makes a line that just fills its row wrap now, as terminals otherwise put that off.
        self.terminal.write_str(&format!("{before_cursor}{after_cursor} \r"))?;
        self.cursor_row = cursor / columns;
        self.terminal.move_cursor_up(last_row - self.cursor_row)?;
        self.terminal.move_cursor_right(cursor % columns)?;
        self.terminal.flush()
    }

    fn erase(&self) -> io::Result<()> {
        self.terminal.move_cursor_up(self.cursor_row)?;
        self.terminal.clear_line()?;
        self.terminal.clear_to_end_of_screen()
    }
}
