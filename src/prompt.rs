//! Questions in the terminal.
//!
//! Each is a future to be raced against the signals: Ctrl+C reaches the caller as SIGINT, and dropping the
//! question puts the terminal back as it was.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use dialoguer::console::{Style, Term, style};
use dialoguer::theme::ColorfulTheme;
use dialoguer::{Confirm, Input, Password, Select};
use secrecy::SecretString;

use crate::text::{self, printable};

pub async fn confirm(question: &str, default: bool) -> Result<bool> {
    let question = printable(question);
    ask(move |theme| {
        Confirm::with_theme(theme).with_prompt(question).default(default).wait_for_newline(true).interact()
    })
    .await
}

/// The index of the chosen item. An item is a name and a few words about it.
pub async fn choose(
    question: &str,
    items: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    default: usize,
) -> Result<usize> {
    let items: Vec<_> = items.into_iter().collect();
    let name_width = items.iter().map(|(name, _)| name.as_ref().chars().count()).max().unwrap_or_default();
    let line = |(name, about): (&str, &str)| menu_line(&format!("{name:name_width$}   {about}"));
    let lines: Vec<_> = items.iter().map(|(name, about)| line((name.as_ref(), about.as_ref()))).collect();
    let prompt = printable(question);
    let menu = move |theme: &ColorfulTheme| {
        Select::with_theme(theme).with_prompt(prompt).items(lines).default(default).report(false).interact()
    };
    let chosen = ask(menu).await?;
    settled(question, items[chosen].0.as_ref());
    Ok(chosen)
}

/// Cut to the window in bytes: the library takes a line with more bytes than that to have wrapped, and erases
/// one more line above the menu at each key.
fn menu_line(text: &str) -> String {
    let (text, room) = (printable(text), usize::from(Term::stderr().size().1).saturating_sub(3));
    if text.len() <= room {
        return text;
    }
    format!("{}…", &text[..text.floor_char_boundary(room.saturating_sub('…'.len_utf8()))])
}

/// Asks until `parse` accepts the answer. Enter alone takes the default.
pub async fn text<T, E: Display>(
    question: &str,
    default: Option<String>,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<T> {
    let mut refused = String::new();
    loop {
        let (prompt, default) = (printable(question), default.as_deref().map(printable));
        let typed = ask(move |theme| {
            let input = Input::with_theme(theme).with_prompt(prompt).with_initial_text(refused).report(false);
            default.into_iter().fold(input, Input::default).interact_text()
        });
        let typed: String = typed.await?;
        match parse(typed.trim()) {
            Ok(value) => {
                settled(question, typed.trim());
                return Ok(value);
            }
            Err(reason) => refuse(reason),
        }
        refused = typed;
    }
}

pub async fn secret(question: &str) -> Result<SecretString> {
    let question = printable(question);
    let typed =
        ask(move |theme| Password::with_theme(theme).with_prompt(question).with_mask('•').interact()).await?;
    Ok(typed.trim().into())
}

/// Shows an answer, given or found, in the form of a question that has been answered.
pub fn settled(question: &str, answer: impl Display) {
    let theme = theme();
    let question = theme.prompt_style.apply_to(printable(question));
    let answer = theme.values_style.apply_to(printable(&answer.to_string()));
    write_line(format_args!("{} {question} {} {answer}", theme.success_prefix, theme.success_suffix));
}

/// Shows why an answer will not do.
pub fn refuse(reason: impl Display) {
    write_line(format_args!("{} {}", theme().error_prefix, wrapped(&format!("{reason:#}"))));
}

pub fn heading(title: &str, aside: &str) {
    write_line(format_args!("\n{}  {}", style(title).for_stderr().bold(), style(aside).for_stderr().dim()));
}

/// Shows a remark between questions.
pub fn remark(text: impl Display) {
    write_line(format_args!("  {}", wrapped(&text.to_string())));
}

/// Shows a line to be copied, which is therefore left whole.
pub fn quote(line: &str) {
    write_line(format_args!("  {}\n", style(printable(line)).for_stderr().cyan()));
}

/// Broken between words to fit the window, beside a margin of two columns.
fn wrapped(text: &str) -> String {
    text::wrap(text, usize::from(Term::stderr().size().1).saturating_sub(2)).join("\n  ")
}

fn write_line(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// The default's bright black cannot be read on some dark themes; dim text follows the theme.
fn theme() -> ColorfulTheme {
    let dim = |mark: &str| style(mark.to_owned()).for_stderr().dim();
    let hint_style = Style::new().for_stderr().dim();
    ColorfulTheme {
        prompt_suffix: dim("›"),
        success_suffix: dim("·"),
        hint_style,
        ..ColorfulTheme::default()
    }
}

/// The library blocks on the keyboard, so it gets a thread that the process can leave behind.
async fn ask<T: Send + 'static>(
    question: impl FnOnce(&ColorfulTheme) -> dialoguer::Result<T> + Send + 'static,
) -> Result<T> {
    let mut keyboard = Keyboard { modes: modes::Saved::silence(), is_read: true, is_answered: false };
    let answer = tokio::task::spawn_blocking(move || question(&theme())).await?;
    keyboard.is_read = false;
    match answer.map_err(io::Error::from) {
        // The library has raised SIGINT, on which the caller drops this future.
        Err(error) if error.kind() == io::ErrorKind::Interrupted => std::future::pending().await,
        answer => {
            keyboard.is_answered = answer.is_ok();
            answer.context("cannot read an answer from the terminal")
        }
    }
}

struct Keyboard {
    modes: modes::Saved,
    is_read: bool,
    is_answered: bool,
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        self.modes.restore(self.is_read);
        if !self.is_answered {
            let _ = Term::stderr().show_cursor();
            write_line("");
        }
    }
}

#[cfg(unix)]
mod modes {
    use std::io::stdin;
    use std::time::Duration;

    use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};

    pub struct Saved(Option<Termios>);

    impl Saved {
        /// The library turns the echo off for each key alone, so the rest of a paste would show in between.
        pub fn silence() -> Self {
            let saved = tcgetattr(stdin()).ok();
            if let Some(mut silent) = saved.clone() {
                silent.local_modes -= LocalModes::ECHO | LocalModes::ICANON;
                let _ = tcsetattr(stdin(), OptionalActions::Now, &silent);
            }
            Self(saved)
        }

        pub fn restore(&self, is_read: bool) {
            // A reader that has yet to enter raw mode would enter it after us, and leave the terminal so.
            let is_cooked = || tcgetattr(stdin()).is_ok_and(|now| now.local_modes.contains(LocalModes::ISIG));
            for _ in (0..50).take_while(|_| is_read && is_cooked()) {
                std::thread::sleep(Duration::from_millis(5));
            }
            if let Some(saved) = &self.0 {
                let _ = tcsetattr(stdin(), OptionalActions::Now, saved);
            }
        }
    }
}

/// On Windows the library reads key events, and changes no mode that outlives the process.
#[cfg(not(unix))]
mod modes {
    pub struct Saved;

    impl Saved {
        pub fn silence() -> Self {
            Self
        }

        pub fn restore(&self, _is_read: bool) {}
    }
}
