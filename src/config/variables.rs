//! `${NAME}` and `${NAME:-default}` in the values of a settings file.
//!
//! They are replaced once the YAML has been parsed, so whatever a variable holds stays one value.

use std::env::{self, VarError};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::schema::is_flag_option;
use crate::text::excerpt;

const OPEN: &str = "${";
const ESCAPED: &str = "$${";
/// A name that ends in one of these is taken for a secret's.
const SECRET_ENDINGS: [&str; 3] = ["SECRET", "TOKEN", "PASSWORD"];

pub(super) struct Expanded {
    pub text: String,
    /// The variables in it, as `${NAME}`, for a message that must not show what they hold.
    pub names: Vec<String>,
}

/// Replaces each variable, as long as they add no more than `room` bytes. No error quotes a value or a default.
pub(super) fn expand(written: &str, may_be_secret: bool, room: usize) -> Result<Expanded> {
    let (mut text, mut names, mut rest) = (String::new(), Vec::new(), written);
    while let Some((before, after)) = rest.split_once(OPEN) {
        if let Some(before) = before.strip_suffix('$') {
            text.extend([before, OPEN]);
            rest = after;
            continue;
        }
        let (name, default, after) = reference(after)
            .context("a variable is written ${NAME} or ${NAME:-default}; for a plain ${, write $${")?;
        let shown = format!("${{{}}}", excerpt(name, 60));
        let is_secret = SECRET_ENDINGS.iter().any(|ending| name.to_ascii_uppercase().ends_with(ending));
        ensure!(
            may_be_secret || !is_secret,
            "{shown} is named like a secret, and only `client_secret` is kept out of logs and reports"
        );
        let value = match (env::var(name), default) {
            (Ok(value), Some(default)) if value.is_empty() => default.to_owned(),
            (Ok(value), _) => value,
            (Err(VarError::NotUnicode(_)), _) => bail!("{shown} is not UTF-8 text"),
            (Err(VarError::NotPresent), Some(default)) => default.to_owned(),
            (Err(VarError::NotPresent), None) => {
                bail!("{shown} is not set; set that variable, or give a default after :- inside the braces")
            }
        };
        text.extend([before, &value]);
        ensure!(text.len() <= written.len() + room, "with {shown} the value is longer than the limit");
        names.push(shown);
        rest = after;
    }
    Ok(Expanded { text: text + rest, names })
}

/// The name, the default and what follows the closing brace, of the text after a `${`.
fn reference(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let (inside, after) = text.split_once('}').filter(|(inside, _)| !inside.contains(OPEN))?;
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, it)| (name, Some(it)));
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_name.then_some((name, default, after))
}

/// Expands all text within the `value` of `key`, and takes from `room` what that adds.
pub(super) fn expand_within(key: &str, value: &mut Value, room: &mut usize) -> Result<()> {
    match value {
        Value::String(written) => {
            let expanded = expand(written, false, *room).with_context(|| excerpt(key, 60))?;
            *room = room.saturating_sub(expanded.text.len().saturating_sub(written.len()));
            // Every other option takes its number or word as text too.
            let flag = expanded
                .text
                .trim()
                .parse()
                .ok()
                .filter(|_| !expanded.names.is_empty() && is_flag_option(key));
            *value = flag.map_or(expanded.text.into(), Value::Bool);
            Ok(())
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| expand_within(key, item, room)),
        Value::Object(entries) => {
            entries.iter_mut().try_for_each(|(key, value)| expand_within(key, value, room))
        }
        _ => Ok(()),
    }
}

/// The value that expands to `text`.
pub(super) fn escape(text: &str) -> String {
    text.replace(OPEN, ESCAPED)
}
