//! Questions in the terminal.
//!
//! Each is a future to be raced against the signals: Ctrl+C reaches the caller as SIGINT, and dropping the
//! question puts the terminal back as it was. Esc ends a question with the error [`Back`].

mod line;

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use dialoguer::Select;
use dialoguer::console::{Style, Term, style};
use dialoguer::theme::{ColorfulTheme, Theme};
use line::Echo;
#[cfg(unix)]
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use secrecy::SecretString;

use crate::text::{self, printable};

/// The user pressed Esc, to go back to the question before.
#[derive(Debug, thiserror::Error)]
#[error("the question was left with Esc")]
pub struct Back;

/// `None` in place of the error [`Back`].
pub fn unless_back<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.is::<Back>() => Ok(None),
        answer => answer.map(Some),
    }
}

pub async fn confirm(question: &str, default: bool) -> Result<bool> {
    let hint = if default { "Y/n" } else { "y/N" };
    let answer = loop {
        match read_line(question, Some(hint), "", Echo::Text).await?.trim().to_lowercase().as_str() {
            "" => break default,
            "y" | "yes" => break true,
            "n" | "no" => break false,
            _ => refuse("expected y or n"),
        }
    };
    settled(question, if answer { "yes" } else { "no" });
    Ok(answer)
}

/// Each item is a name and a few words about it.
pub type Menu<Text> = [(Text, Text)];

/// Asks for one of the items, and returns its index. The caller may check it before showing it as [`settled`].
pub async fn select(question: &str, items: &Menu<impl AsRef<str>>, default: usize) -> Result<usize> {
    let name_width = items.iter().map(|(name, _)| name.as_ref().chars().count()).max().unwrap_or_default();
    let line = |(name, about): (&str, &str)| menu_line(&format!("{name:name_width$}   {about}"));
    let lines: Vec<_> = items.iter().map(|(name, about)| line((name.as_ref(), about.as_ref()))).collect();
    let (prompt, default) = (printable(question), if default < items.len() { default } else { 0 });
    ask(move |theme| {
        let menu = Select::with_theme(theme).with_prompt(prompt).items(lines).default(default);
        Ok(menu.report(false).interact_opt()?)
    })
    .await
}

/// Cuts a line to the window, in bytes: the library takes a line with more bytes than that to have wrapped, and erases
/// one more line above the menu at each key.
fn menu_line(text: &str) -> String {
    let (text, room) = (printable(text), usize::from(Term::stderr().size().1).saturating_sub(3));
    if text.len() <= room {
        return text;
    }
    format!("{}…", &text[..text.floor_char_boundary(room.saturating_sub('…'.len_utf8()))])
}

/// Asks until `check` accepts the answer. Enter alone takes the default.
pub async fn text<T, E: Display>(
    question: &str,
    default: Option<String>,
    check: impl AsyncFn(&str) -> Result<T, E>,
) -> Result<T> {
    let mut typed = String::new();
    loop {
        typed = read_line(question, default.as_deref(), &typed, Echo::Text).await?;
        let Some(answer) = Some(typed.trim()).filter(|it| !it.is_empty()).or(default.as_deref()) else {
            continue;
        };
        match check(answer).await {
            Ok(value) => {
                settled(question, answer);
                return Ok(value);
            }
            Err(reason) => refuse(reason),
        }
    }
}

/// Asks for a secret, and leaves it to the caller to show the question as [`settled`].
pub async fn secret(question: &str) -> Result<SecretString> {
    loop {
        let typed = read_line(question, None, "", Echo::Dots).await?;
        if !typed.trim().is_empty() {
            return Ok(typed.trim().into());
        }
    }
}

async fn read_line(question: &str, hint: Option<&str>, initial: &str, echo: Echo) -> Result<String> {
    let (mut prompt, initial) = (String::new(), initial.to_owned());
    theme().format_input_prompt(&mut prompt, &printable(question), hint.map(printable).as_deref())?;
    ask(move |_| line::read(&prompt, &initial, echo)).await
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

/// Asks on a thread that the process can leave behind, since the library blocks on the keyboard.
async fn ask<T: Send + 'static>(
    question: impl FnOnce(&ColorfulTheme) -> io::Result<Option<T>> + Send + 'static,
) -> Result<T> {
    let mut guard = TerminalGuard::new();
    let answer = tokio::task::spawn_blocking(move || question(&theme())).await?;
    guard.has_returned = true;
    match answer {
        // The library has raised SIGINT, on which the caller drops this future.
        Err(error) if error.kind() == io::ErrorKind::Interrupted => std::future::pending().await,
        answer => {
            guard.is_answered = answer.is_ok();
            Ok(answer.context("cannot read an answer from the terminal")?.ok_or(Back)?)
        }
    }
}

/// Puts the terminal back as it was when a question ends, with an answer or without.
#[derive(Default)]
struct TerminalGuard {
    /// On Windows the library reads key events, and changes no mode that outlives the process.
    #[cfg(unix)]
    saved: Option<Termios>,
    /// Whether the question's thread has stopped reading keys.
    has_returned: bool,
    is_answered: bool,
}

impl TerminalGuard {
    /// Turns the echo off. The library does so for each key alone, so the rest of a paste would show in between.
    fn new() -> Self {
        #[cfg_attr(not(unix), allow(unused_mut))]
        let mut guard = Self::default();
        #[cfg(unix)]
        if let Ok(mut modes) = tcgetattr(io::stdin()) {
            guard.saved = Some(modes.clone());
            modes.local_modes -= LocalModes::ECHO | LocalModes::ICANON;
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, &modes);
        }
        guard
    }
}

impl Drop for TerminalGuard {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(saved) = &self.saved {
            // A reader that has yet to enter raw mode would enter it after us, and leave the terminal so.
            let is_cooked =
                || tcgetattr(io::stdin()).is_ok_and(|now| now.local_modes.contains(LocalModes::ISIG));
            for _ in (0..50).take_while(|_| !self.has_returned && is_cooked()) {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, saved);
        }
        if !self.is_answered {
            let _ = Term::stderr().show_cursor();
            write_line("");
        }
    }
}
