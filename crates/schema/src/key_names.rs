//! The column that an input's key stands for. The name alone tells, so it holds for a saved schema or a table too.

use std::hash::Hasher;

/// Leaves room for the ending of [`distinct_name`] within the service's limit.
const MAX_STEM: usize = 240;
const PLAIN_LETTERS: [(&str, &str); 14] = [
    ("àáâãäåą", "a"),
    ("æ", "ae"),
    ("çćč", "c"),
    ("èéêëęě", "e"),
    ("ìíîïı", "i"),
    ("ł", "l"),
    ("ñńň", "n"),
    ("òóôõöøő", "o"),
    ("ř", "r"),
    ("śšş", "s"),
    ("ß", "ss"),
    ("ùúûüůű", "u"),
    ("ýÿ", "y"),
    ("źżž", "z"),
];

/// The key as a name that Zerobus takes: `id.orig_h` gives `id_orig_h`, and `Größe (cm)` gives `Grosse_cm`.
pub fn legal_name(key: &str) -> String {
    let (mut name, mut has_gap) = (String::new(), false);
    for letter in key.chars().take(MAX_STEM / 2) {
        let plain = match letter {
            '_' | '0'..='9' | 'a'..='z' | 'A'..='Z' => Some(letter.to_string()),
            _ => without_accent(letter),
        };
        if plain.is_some() && has_gap && !name.is_empty() {
            name.push('_');
        }
        has_gap = plain.is_none();
        name.extend(plain);
    }
    if name.is_empty() {
        return with_hash("column", key);
    }
    if name.starts_with(|letter: char| letter.is_ascii_digit()) {
        name.insert(0, '_');
    }
    // Databricks keeps this name for a hidden column of its own.
    if name.eq_ignore_ascii_case("_metadata") { name + "_" } else { name }
}

/// The name for a key whose legal name another key has taken.
pub fn distinct_name(key: &str) -> String {
    with_hash(&legal_name(key), key)
}

/// Tries `find` on each name that the key's column may have, the surest first.
pub fn find_by_key<T>(key: &str, find: impl Fn(&str) -> Option<T>) -> Option<T> {
    find(&distinct_name(key)).or_else(|| find(key)).or_else(|| find(&legal_name(key)))
}

fn without_accent(letter: char) -> Option<String> {
    let lower = letter.to_lowercase().next()?;
    let (_, plain) = PLAIN_LETTERS.iter().find(|(accented, _)| accented.contains(lower))?;
    Some(if lower == letter { (*plain).to_owned() } else { plain.to_uppercase() })
}

/// Tables keep these names, so the hash must not change between builds, as the standard one may.
fn with_hash(stem: &str, key: &str) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(key.as_bytes());
    format!("{stem}_{:06x}", hasher.finish() % 0xff_fffd)
}
