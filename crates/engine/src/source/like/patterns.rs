//! The shapes of text that is not kept: patterns where many values share one, and random characters elsewhere.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use super::clock::Clock;
use super::personal::{FREQUENT, Secrets, Subject, proper_names};
use super::quantiles::{self, roundest};
use super::words::tokens;

const MAX_PATTERNS: usize = 24;
const MAX_PATTERN_BYTES: usize = 300;
const MAX_TEXT_BYTES: usize = 16 << 20;
const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DIGITS: &str = "0123456789";

/// Different values, and how often each occurs.
pub type Counted<'a> = Vec<(&'a str, usize)>;

/// A value with signs in place of its digits and of its rare words.
#[derive(Default)]
struct Masked {
    pattern: String,
    /// What the question marks stand for.
    letters: String,
    has_words: bool,
    has_slots: bool,
}

/// The words that so many different values share that they belong to the form, and not to anyone.
pub struct Vocabulary<'a> {
    words: HashSet<&'a str>,
    secrets: &'a Secrets,
    subject: Subject,
}

impl<'a> Vocabulary<'a> {
    pub fn new(values: &Counted<'a>, secrets: &'a Secrets, subject: Subject) -> Self {
        let mut counts = HashMap::<&str, (usize, usize)>::new();
        for (index, (text, _)) in values.iter().enumerate().filter(|(_, it)| it.0.len() <= MAX_PATTERN_BYTES)
        {
            for (_, piece) in pieces(text) {
                let (count, last) = counts.entry(piece).or_insert((0, usize::MAX));
                (*count, *last) = (*count + usize::from(*last != index), index);
            }
        }
        let enough = FREQUENT.max(values.len() / if subject.is_personal() { 10 } else { 50 });
        let words = counts.into_iter().filter(|(_, (count, _))| *count >= enough).map(|it| it.0).collect();
        Self { words, secrets, subject }
    }

    /// The options for each group of the values, and its values.
    pub fn shapes(&self, values: Counted<'a>) -> Vec<(Value, Counted<'a>)> {
        let (total, total_bytes, mut rest) = (weight(&values), bytes(&values), Vec::new());
        let mut groups = BTreeMap::<String, (Masked, Counted)>::new();
        for value in values {
            match Some(value.0).filter(|it| it.len() <= MAX_PATTERN_BYTES).map(|it| self.mask(it)) {
                Some(masked) if masked.has_slots && masked.pattern.contains(|it| it != '?') => {
                    let (group, members) = groups.entry(masked.pattern).or_default();
                    group.letters += &masked.letters;
                    group.has_words |= masked.has_words;
                    members.push(value);
                }
                _ => rest.push(value),
            }
        }
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|(_, (_, members))| usize::MAX - weight(members));
        let mut shapes = Vec::new();
        for (pattern, (group, members)) in groups {
            // Words that are each frequent may still be rare together.
            let is_shared = !group.has_words || members.len() >= FREQUENT;
            let is_usual = weight(&members) >= (total / 200).max(total.min(3));
            if is_shared && is_usual && shapes.len() < MAX_PATTERNS {
                let mut options = json!({"pattern": pattern});
                let alphabet = letters_and_digits(&group.letters);
                if !alphabet.is_empty() && alphabet != UPPER {
                    options["alphabet"] = alphabet.into();
                }
                shapes.push((options, members));
            } else {
                rest.extend(members);
            }
        }
        if weight(&rest) * 3 > total * 2 {
            rest.extend(shapes.drain(..).flat_map(|(_, members)| members));
        }
        // A few odd values matter only if they are long.
        let is_negligible = weight(&rest) * 200 < total && bytes(&rest) * 200 < total_bytes;
        if !rest.is_empty() && !is_negligible {
            shapes.push((characters(&rest, self.prefix(&rest)), rest));
        }
        shapes
    }

    /// The options of values that are one prefix and a short number. The numbers start above the sample's.
    pub fn sequence(&self, values: &Counted) -> Option<Value> {
        let prefix = values.first()?.0.trim_end_matches(|it: char| it.is_ascii_digit());
        let number = |text: &str| {
            let digits = text.strip_prefix(prefix).filter(|it| it.bytes().all(|it| it.is_ascii_digit()))?;
            Some((digits.parse::<u32>().ok()?, digits.len()))
        };
        let numbers: Vec<_> = values.iter().map(|(text, _)| number(text)).collect::<Option<_>>()?;
        let above = f64::from(numbers.iter().map(|it| it.0).max()?) * 1.02 + 1.0;
        let sequence = json!({"start": roundest(above, above, above * 1.2, 1.0).ceil() as i64});
        let mut options = json!({"sequence": sequence, "length": numbers.iter().map(|it| it.1).min()});
        if !prefix.is_empty() {
            options["prefix"] = prefix.into();
        }
        self.may_keep(prefix, values[0].0).then_some(options)
    }

    /// The signs and words of the form with which all of many values begin, such as `https://www.`.
    fn prefix(&self, values: &Counted<'a>) -> &'a str {
        let Some((text, _)) = values.first().filter(|_| values.len() >= FREQUENT) else { return "" };
        let starts = tokens(text).map(|(before, _)| before).take_while(|it| it.len() <= MAX_PATTERN_BYTES);
        let is_shared = |start: &&str| values.iter().all(|it| it.0.starts_with(*start));
        starts.take_while(|it| is_shared(it) && self.may_keep(it, text)).last().unwrap_or_default()
    }

    /// Whether the `start` of a text is all form. It may take the rest, such as a house number, to tell.
    fn may_keep(&self, start: &str, text: &str) -> bool {
        !self.mask(start).has_slots
            && proper_names(text, self.subject).iter().all(|it| it.start >= start.len())
    }

    fn mask(&self, text: &str) -> Masked {
        let (mut masked, mut end) = (Masked::default(), 0);
        let names = proper_names(text, self.subject);
        for (before, piece) in pieces(text).chain([(text, "")]) {
            if before.len() < end {
                continue;
            }
            for sign in before[end..].chars() {
                masked
                    .pattern
                    .extend(matches!(sign, '#' | '?' | '\\').then_some('\\').into_iter().chain([sign]));
            }
            // The hour may end a piece, as in `31T08:30`.
            let lead = piece.trim_end_matches(|it: char| it.is_ascii_digit());
            let lead = if lead.ends_with('T') { lead } else { "" };
            let clock =
                Clock::at_start(&text[before.len() + lead.len()..]).and_then(|it| it.narrow_pattern());
            if let Some(clock) = clock.filter(|_| lead.bytes().rev().skip(1).all(|it| it.is_ascii_digit())) {
                masked.pattern.extend(lead.chars().map(|it| if it == 'T' { it } else { '#' }));
                masked.pattern += &clock;
                masked.has_slots = true;
                end = before.len() + lead.len() + clock.len();
                continue;
            }
            end = before.len() + piece.len();
            let is_break = |it: char| it.is_whitespace() || "/=\",<>".contains(it);
            let around = [before.rsplit(is_break).next(), text[end..].split(is_break).next()];
            let is_in_address = around.iter().flatten().any(|it| it.contains('@'));
            if self.words.contains(piece)
                && !is_in_address
                && !names.iter().any(|it| it.contains(&before.len()))
                && self.secrets.allows_word(before, piece, &text[end..], self.subject)
            {
                masked.pattern += piece;
                masked.has_words = true;
            } else if !piece.is_empty() {
                let is_number = piece.bytes().all(|it| it.is_ascii_digit());
                masked.pattern += &if is_number { "#" } else { "?" }.repeat(piece.len());
                masked.letters += if is_number { "" } else { piece };
                masked.has_slots = true;
            }
        }
        masked
    }
}

pub fn weight(values: &Counted) -> usize {
    values.iter().map(|(_, count)| count).sum()
}

pub fn bytes(values: &Counted) -> usize {
    values.iter().map(|(text, count)| text.len() * count).sum()
}

/// The tokens, with one such as `ORD1234` in two pieces.
fn pieces(text: &str) -> impl Iterator<Item = (&str, &str)> {
    tokens(text).flat_map(move |(before, token)| {
        let word = token.trim_end_matches(|it: char| it.is_ascii_digit());
        let is_split =
            word.len() >= 2 && token.len() >= word.len() + 3 && word.chars().all(char::is_alphabetic);
        let (first, second) = token.split_at(if is_split { word.len() } else { token.len() });
        [(before, first), (&text[..before.len() + first.len()], second)]
            .into_iter()
            .filter(|it| !it.1.is_empty())
    })
}

/// The whole ranges that the letters and digits of the text are from. Which of them it has is not given away.
fn letters_and_digits(text: &str) -> String {
    let count = |is_in: fn(&u8) -> bool| text.bytes().filter(is_in).count();
    let counts = [
        count(|it| it.is_ascii_lowercase() || !it.is_ascii()),
        count(u8::is_ascii_uppercase),
        count(u8::is_ascii_digit),
    ];
    let is_hex =
        counts[2] > 0 && text.chars().filter(|it| it.is_alphanumeric()).all(|it| it.is_ascii_hexdigit());
    let ranges = if is_hex { [&LOWER[..6], &UPPER[..6], DIGITS] } else { [LOWER, UPPER, DIGITS] };
    let all: usize = counts.iter().sum();
    ranges.into_iter().zip(counts).filter(|(_, count)| count * 10 > all).map(|(range, _)| range).collect()
}

/// Random text with the lengths of the values, and with their share of spaces and other signs.
fn characters(values: &Counted, prefix: &str) -> Value {
    let values = Vec::from_iter(values.iter().map(|(text, count)| (&text[prefix.len()..], *count)));
    let some = values.iter().step_by(values.len() / 500 + 1);
    let text: String = some.flat_map(|(text, _)| text.chars().take(MAX_PATTERN_BYTES)).collect();
    let mut alphabet =
        Some(letters_and_digits(&text)).filter(|it| !it.is_empty()).unwrap_or(LOWER.to_owned());
    let (letters, in_text) = (alphabet.len(), text.chars().filter(|it| it.is_alphanumeric()).count().max(1));
    for sign in (' '..='~').filter(|it| !it.is_alphanumeric()) {
        let times = (text.matches(sign).count() * letters + in_text / 2) / in_text;
        alphabet.extend(std::iter::repeat_n(sign, times.min(128 - alphabet.len())));
    }
    let lengths = values.iter().flat_map(|(text, count)| std::iter::repeat_n(text.len() as f64, *count));
    let mut options = quantiles::lengths(lengths, MAX_TEXT_BYTES);
    options["alphabet"] = alphabet.into();
    if !prefix.is_empty() {
        options["prefix"] = prefix.into();
    }
    options
}
