//! What each key does.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const RATE_STEP: f64 = 1.25;
const PAGE: usize = 10;

pub(super) const HELP: [(&str, &str); 6] = [
    ("q, Ctrl+C", "stop and drain; again, end the drain"),
    ("space", "pause or resume"),
    ("+  -", "a quarter faster, or back; not with --eps max"),
    ("Tab, 1 to 4", "change the view"),
    ("↑  ↓", "scroll the errors or the rows"),
    ("?, Esc", "close this help"),
];

/// What a key asks the run to do.
pub enum KeyAction {
    Stop,
    TogglePause,
    /// Multiplies the rate by this factor.
    ScaleRate(f64),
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
}

impl View {
    pub const ALL: [Self; 4] = [Self::Overview, Self::Latency, Self::Errors, Self::Rows];
}

impl Navigation {
    /// Handles a key: changes the view, or returns an action for the run.
    pub fn press(&mut self, key: KeyEvent) -> Option<KeyAction> {
        match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                return Some(KeyAction::Stop);
            }
            KeyCode::Char('q' | 'Q') => return Some(KeyAction::Stop),
            KeyCode::Char(' ') => return Some(KeyAction::TogglePause),
            KeyCode::Char('+' | '=') => return Some(KeyAction::ScaleRate(RATE_STEP)),
            KeyCode::Char('-' | '_') => return Some(KeyAction::ScaleRate(RATE_STEP.recip())),
            KeyCode::Char('?') => self.help = !self.help,
            KeyCode::Esc => self.help = false,
            KeyCode::Tab | KeyCode::Right => self.show(self.view as usize + 1),
            KeyCode::BackTab | KeyCode::Left => self.show(self.view as usize + View::ALL.len() - 1),
            KeyCode::Char(digit @ '1'..='4') => self.show(digit as usize - '1' as usize),
            KeyCode::Down => self.scroll += 1,
            KeyCode::Up => self.scroll = self.scroll.saturating_sub(1),
            KeyCode::PageDown => self.scroll += PAGE,
            KeyCode::PageUp => self.scroll = self.scroll.saturating_sub(PAGE),
            _ => {}
        }
        None
    }

    fn show(&mut self, index: usize) {
        *self = Self { view: View::ALL[index % View::ALL.len()], ..Self::default() };
    }
}
