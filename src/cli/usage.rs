//! Improves clap's message for a command line that cannot be read.

use clap::error::{ContextKind, ContextValue, ErrorKind};

/// How Databricks begins an OAuth secret and a personal access token, and how a JWT begins.
const SECRET_PREFIXES: [&str; 3] = ["dose", "dapi", "eyJ"];
/// Longer than any misspelt command.
const MIN_SECRET_LENGTH: usize = 16;

/// Adds a tip for a misplaced command, and leaves out an unexpected argument that may be a secret.
pub fn explain(mut error: clap::Error, mut command: clap::Command, arguments: &[String]) -> clap::Error {
    let unexpected = match error.kind() {
        ErrorKind::UnknownArgument => error.get(ContextKind::InvalidArg),
        _ => error.get(ContextKind::InvalidSubcommand),
    };
    let Some(ContextValue::String(word)) = unexpected else { return error };
    if command.find_subcommand(word).is_some() {
        // Of flags before a command, clap says only that the two cannot be used together.
        let tip = format!("put the command first: zerobus-feeder {word} [OPTIONS]");
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    } else if may_hold_secret(word, arguments) {
        return command.error(
            ErrorKind::UnknownArgument,
            "unexpected argument, which is not shown because it may be a secret\n\n  \
             tip: write --client-secret=SECRET with no space, or set DATABRICKS_CLIENT_SECRET",
        );
    }
    error
}

fn may_hold_secret(word: &str, arguments: &[String]) -> bool {
    let names_secret = |text: &str| text.to_lowercase().contains("secret");
    let has_secret_form =
        word.len() >= MIN_SECRET_LENGTH && SECRET_PREFIXES.iter().any(|prefix| word.contains(prefix));
    // Such as `--client-secret SECRET` in one pair of quotes.
    let includes_value = word.split_once([' ', '=', ':']).is_some_and(|(name, _)| names_secret(name));
    let follows_secret_flag = arguments.chunk_by(|_, next| !next.starts_with("--")).any(|flag_and_values| {
        // Of an argument with one dash, clap shows only the first letter.
        let mut rest = flag_and_values.iter().skip_while(|argument| !names_secret(argument)).skip(1);
        rest.any(|value| value.starts_with(word))
    });
    has_secret_form || includes_value || follows_secret_flag
}
