//! Text that came from a user or a server, made safe to show.

/// One line with no power over a terminal: control characters and direction overrides are spelled out.
pub fn printable(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' => line.push(' '),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => line.extend(character.escape_unicode()),
            control if control.is_control() => line.extend(control.escape_unicode()),
            plain => line.push(plain),
        }
    }
    line
}

/// As [`printable`], cut to `limit` characters.
pub fn excerpt(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// [`printable`] lines of at most `width` characters, broken between words. A longer word is left whole.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for paragraph in text.lines().map(printable) {
        let first = lines.len();
        for word in paragraph.split(' ') {
            match lines[first..].last_mut() {
                Some(line) if line.chars().count() + word.chars().count() < width => line.extend([" ", word]),
                _ => lines.push(word.to_owned()),
            }
        }
    }
    lines
}

/// The first few items, and how many more there are.
pub fn listed(items: &[String]) -> String {
    const SHOWN: usize = 12;
    match items.split_at_checked(SHOWN) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// As in `a, b and c`.
pub fn in_words(items: &[&str]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

/// The candidate that `typed` most likely misspells.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&typed, candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(printable("a\u{1b}[2Jb\nc\u{9b}é"), "a\\u{1b}[2Jb c\\u{9b}é");
    }

    #[test]
    fn an_excerpt_is_cut_between_characters() {
        assert_eq!(excerpt("größe", 3), "grö…");
        assert_eq!(excerpt("größe", 5), "größe");
    }

    #[test]
    fn wrapping_keeps_words_and_indentation() {
        assert_eq!(
            wrap("one two three\n  a b\nunbreakable", 7),
            ["one two", "three", "  a b", "unbreakable"]
        );
    }

    #[test]
    fn only_a_near_miss_is_suggested() {
        assert_eq!(closest("tabel_name", ["table_name", "transport"]), Some("table_name"));
        assert_eq!(closest("colour", ["table_name", "transport"]), None);
    }
}
