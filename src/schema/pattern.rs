//! A string by example: `#` is a digit, `?` a capital letter, and `\` makes the next character stand for itself.

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    /// The value that has `0` for each digit and `A` for each letter.
    pub first: String,
    /// For each digit or letter, its byte in `first` and how many characters can stand there.
    pub slots: Vec<(usize, u8)>,
}

impl Pattern {
    /// `None` if the text ends in a lone `\`.
    pub fn parse(prefix: &str, text: &str) -> Option<Pattern> {
        let (mut first, mut slots, mut characters) = (prefix.to_owned(), Vec::new(), text.chars());
        while let Some(character) = characters.next() {
            let (lowest, count) = match character {
                '#' => ('0', Some(10)),
                '?' => ('A', Some(26)),
                '\\' => (characters.next()?, None),
                other => (other, None),
            };
            slots.extend(count.map(|count| (first.len(), count)));
            first.push(lowest);
        }
        Some(Pattern { first, slots })
    }

    /// How many values it has, as [`combinations`] counts them.
    pub fn count(&self) -> u64 {
        combinations(self.slots.iter().map(|(_, count)| u64::from(*count)))
    }
}

/// The product of the first of these counts, as many as 64 bits have room for.
pub fn combinations(mut counts: impl Iterator<Item = u64>) -> u64 {
    let (Ok(product) | Err(product)) =
        counts.try_fold(1, |product: u64, count| product.checked_mul(count).ok_or(product));
    product
}
