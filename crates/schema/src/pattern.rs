//! A string by example: `#` is a digit, `?` a capital letter, and `\` makes the next character stand for itself.

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    /// The value that has `0` for each digit and `A` for each letter.
    pub first: String,
    /// For each digit or letter, its byte in `first` and how many characters can stand there.
    pub slots: Vec<(usize, u8)>,
    /// The ASCII characters that stand for a letter, if not the capitals.
    pub letters: Option<Vec<u8>>,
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
        Some(Pattern { first, slots, letters: None })
    }

    /// The same with these characters for its letters. `None` unless they are ASCII and all differ.
    pub fn with_letters(&self, alphabet: &str) -> Option<Pattern> {
        let letters = alphabet.as_bytes();
        let differ = || letters.iter().enumerate().all(|(index, letter)| !letters[..index].contains(letter));
        let count =
            u8::try_from(letters.len()).ok().filter(|count| *count > 0 && alphabet.is_ascii() && differ())?;
        let slot = |&(byte, digits): &(usize, u8)| {
            (byte, if self.first.as_bytes()[byte] == b'A' { count } else { digits })
        };
        Some(Pattern {
            first: self.first.clone(),
            slots: self.slots.iter().map(slot).collect(),
            letters: Some(letters.into()),
        })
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
