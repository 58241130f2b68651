//! What a column's comment says of its values: a unit, a range or a list.

use super::rules::Rules;
use crate::Column;

pub struct Comment(String);

impl Comment {
    pub fn of(column: &Column) -> Comment {
        Comment(column.options.get("comment").and_then(|it| it.as_str()).unwrap_or_default().to_owned())
    }

    /// Single letters do not count.
    fn words(&self) -> impl Iterator<Item = String> {
        self.0
            .split(|letter: char| !letter.is_alphanumeric())
            .filter(|word| word.len() > 1)
            .map(str::to_lowercase)
    }

    /// What the first word that has a rule gets.
    pub fn find<T: Copy>(&self, rules: Rules<T>) -> Option<T> {
        self.words()
            .find_map(|word| rules.iter().find(|(known, _)| is_among(&word, known)))
            .map(|(_, found)| *found)
    }

    pub fn has(&self, words: &str) -> bool {
        self.words().any(|word| is_among(&word, words))
    }

    /// The ends of a range that stands by itself, as in `Charge (0-100)`.
    pub fn range(&self) -> Option<(&str, &str)> {
        self.0.split(['(', ')', '[', ']', ',', ';', ':']).find_map(|part| {
            let part = part.trim().trim_end_matches(['.', '%']);
            let part =
                ["between ", "from ", "range "].iter().find_map(|it| part.strip_prefix(it)).unwrap_or(part);
            [" to ", " and ", "..", "–", "-"].iter().find_map(|link| {
                let (low, high) = part.rsplit_once(link).map(|(low, high)| (low.trim(), high.trim()))?;
                (low.parse::<f64>().ok()? < high.parse().ok()?).then_some((low, high))
            })
        })
    }

    /// The words of a list such as that in `State: new, paid or sent`.
    pub fn list(&self) -> Option<Vec<&str>> {
        self.0.split(['(', ')', ':', ';']).find_map(|part| {
            let items = part.split([',', '/', '|']).flat_map(|item| item.split(" or "));
            let items = items.map(|item| item.trim().trim_matches(['\'', '"', '.']));
            let items = Vec::from_iter(items.filter(|item| !["", "etc", "e.g"].contains(item)));
            let is_word = |item: &&str| item.chars().all(|it| it.is_alphanumeric() || it == '_' || it == '-');
            // Two words with a slash may be a unit, such as km/h.
            let fewest = if part.contains('/') { 3 } else { 2 };
            (items.len() >= fewest && items.iter().all(is_word)).then_some(items)
        })
    }
}

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}
