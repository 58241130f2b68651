//! Masks secrets in text from a server, which may quote the credentials that it refuses.

use std::collections::VecDeque;

use parking_lot::Mutex;

const MASK: &str = "***";
/// Anything shorter is a typing slip, and masking it would garble ordinary words.
const MIN_SECRET_LENGTH: usize = 6;
/// No token is shorter, and no word of a sentence about bearer tokens is as long.
const MIN_TOKEN_LENGTH: usize = 20;
/// Keeps memory flat in a long run. Older tokens have expired.
const MAX_SECRETS: usize = 256;

/// The secrets that this process has sent or is about to send, the most recently used last.
static SECRETS: Mutex<VecDeque<String>> = Mutex::new(VecDeque::new());

/// Makes [`masked`] hide `secret`. Call it each time before the secret is sent.
pub fn register(secret: &str) {
    if secret.len() < MIN_SECRET_LENGTH {
        return;
    }
    let mut secrets = SECRETS.lock();
    secrets.retain(|known| known != secret);
    if secrets.len() == MAX_SECRETS {
        secrets.pop_front();
    }
    secrets.push_back(secret.to_owned());
}

/// `text` without the registered secrets, and without anything that looks like a bearer token.
pub(super) fn masked(text: &str) -> String {
    let secrets = SECRETS.lock();
    let mut quoted: Vec<&String> = secrets.iter().filter(|secret| text.contains(*secret)).collect();
    // One secret may begin with another.
    quoted.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    without_tokens(&quoted.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK)))
}

fn without_tokens(text: &str) -> String {
    let is_boundary = |character: char| !(character.is_ascii_alphanumeric() || "-._~+/".contains(character));
    let (mut safe, mut previous) = (String::with_capacity(text.len()), "");
    for piece in text.split_inclusive(is_boundary) {
        let word = piece.trim_end_matches(is_boundary);
        let is_token = word.len() >= MIN_TOKEN_LENGTH
            && (previous.eq_ignore_ascii_case("Bearer") || word.starts_with("eyJ"));
        safe.extend([if is_token { MASK } else { word }, &piece[word.len()..]]);
        previous = word;
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_that_the_server_quotes_is_masked() {
        assert_eq!(masked("bad «Bearer 0123456789-abcdefghij» here"), "bad «Bearer ***» here");
        assert_eq!(masked(&format!("token=eyJ{}.b_c.d-e, expired", "a".repeat(900))), "token=***, expired");
        assert_eq!(masked("Bearer authentication is required"), "Bearer authentication is required");
    }

    #[test]
    fn a_secret_that_begins_with_another_is_masked_whole() {
        register("dose-one");
        register("dose-one-more");
        assert_eq!(masked("not dose-one-more, nor xdose-one"), "not ***, nor x***");
    }
}
