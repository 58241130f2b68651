//! What each key does.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::metrics::RunState;

const RATE_STEP: f64 = 1.25;
const PAGE: isize = 10;

pub(super) const HELP: [(&str, &str); 6] = [
    ("q, Ctrl+C", "stop and drain; again, end the drain"),
    ("space", "pause or resume"),
    ("+  -", "a quarter faster, or back; not with --eps max"),
    ("Tab, 1 to 4", "change the view"),
    ("↑  ↓", "scroll the errors or the rows"),
    ("?, Esc", "close this help"),
];

pub(super) const TABLES_HELP: (&str, &str) = ("↑ ↓, Enter", "select a table, and open it; Esc goes back");
pub(super) const INCIDENTS_HELP: (&str, &str) = ("a letter", "start the incident that has it, or end that");

/// What a key asks the run to do.
pub enum KeyAction {
    Stop,
    TogglePause,
    /// Multiplies the rate by this factor.
    ScaleRate(f64),
    /// Starts the incident of this name, or ends it.
    ToggleIncident(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum View {
    #[default]
    Overview,
    Latency,
    Errors,
    Rows,
}

#[derive(Debug, Default)]
pub(super) struct Navigation {
    pub view: View,
    pub help: bool,
    /// The number of lines scrolled past. Drawing a view clamps it to that view's length.
    pub scroll: usize,
    /// The index of a table.
    pub selected: usize,
    /// Whether the views show the selected table in place of the total.
    pub is_open: bool,
    /// The table at the top of the list. Drawing the list moves it so that the selected one is in sight.
    pub first_listed: usize,
}

impl View {
    pub const ALL: [Self; 4] = [Self::Overview, Self::Latency, Self::Errors, Self::Rows];
}

impl Navigation {
    /// Handles a key: changes the view, or returns an action for the run.
    pub fn press(&mut self, key: KeyEvent, run: &RunState) -> Option<KeyAction> {
        match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                return Some(KeyAction::Stop);
            }
            KeyCode::Char('q' | 'Q') => return Some(KeyAction::Stop),
            KeyCode::Char(' ') => return Some(KeyAction::TogglePause),
            KeyCode::Char('+' | '=') => return Some(KeyAction::ScaleRate(RATE_STEP)),
            KeyCode::Char('-' | '_') => return Some(KeyAction::ScaleRate(RATE_STEP.recip())),
            KeyCode::Char('?') => self.help = !self.help,
            KeyCode::Char(letter)
                if letter.is_ascii_alphabetic() && (key.modifiers - KeyModifiers::SHIFT).is_empty() =>
            {
                let incident =
                    run.info.incidents().iter().find(|it| it.key == Some(letter.to_ascii_lowercase()));
                return incident.map(|incident| KeyAction::ToggleIncident(incident.name.clone()));
            }
            KeyCode::Enter => self.is_open = run.has_several_tables(),
            KeyCode::Esc if self.is_open && !self.help => {
                self.is_open = false;
                self.show(View::Overview as usize);
            }
            KeyCode::Esc => self.help = false,
            KeyCode::Tab | KeyCode::Right => self.show(self.view as usize + 1),
            KeyCode::BackTab | KeyCode::Left => self.show(self.view as usize + View::ALL.len() - 1),
            KeyCode::Char(digit @ '1'..='4') => self.show(digit as usize - '1' as usize),
            KeyCode::Down => self.step(1, run),
            KeyCode::Up => self.step(-1, run),
            KeyCode::PageDown => self.step(PAGE, run),
            KeyCode::PageUp => self.step(-PAGE, run),
            _ => {}
        }
        None
    }

    /// Moves through the view's lines if it has any, and otherwise through the tables.
    fn step(&mut self, lines: isize, run: &RunState) {
        match self.view {
            View::Errors | View::Rows => self.scroll = self.scroll.saturating_add_signed(lines),
            View::Latency if !self.is_open => {}
            View::Overview | View::Latency => {
                self.selected = self.selected.saturating_add_signed(lines).min(run.tables.len() - 1);
            }
        }
    }

    fn show(&mut self, index: usize) {
        (self.view, self.help, self.scroll) = (View::ALL[index % View::ALL.len()], false, 0);
    }
}
