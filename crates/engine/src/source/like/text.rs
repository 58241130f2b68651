//! The options of a column of text: its frequent categories, and formats and shapes in place of all else.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};
use zerobus_feeder_schema::Pattern;

use super::clock::{self, Clock};
use super::field::{Cell, Field, count_texts, rows_of};
use super::numbers::{ENOUGH_TO_BE_UNIQUE, choose};
use super::patterns::{Counted, Vocabulary, weight};
use super::personal::{Secrets, Subject, format_of, is_frequent};
use super::{quantiles, stand_in};

const MAX_CATEGORIES: usize = 1_000;
const MAX_CATEGORY_BYTES: usize = 500;

/// What the whole of a column decides for any part of it.
pub struct Text<'a> {
    subject: Subject,
    categories: HashSet<&'a str>,
    /// The `format` for each value that has one.
    formats: HashMap<&'a str, &'static str>,
    /// The options for each format.
    stand_ins: HashMap<&'static str, Value>,
    secrets: &'a Secrets,
}

impl<'a> Text<'a> {
    pub fn new(field: &Field<'a>, secrets: &'a Secrets, spare_bytes: f64) -> Self {
        let (counts, rows) = (count_texts(&field.cells), rows_of(&field.cells));
        let subject = field.subject.given(counts.keys().copied());
        let mut frequent = Vec::from_iter(counts.iter().filter(|(text, count)| {
            is_frequent(count.rows, rows)
                && text.len() <= MAX_CATEGORY_BYTES
                && !secrets.is_in_value(text, subject)
        }));
        frequent.sort_by_key(|(_, count)| usize::MAX - count.cells);
        frequent.truncate(MAX_CATEGORIES);
        // Among mostly rare values, a frequent one is more likely a busy user than a category.
        let [kept, all] =
            [frequent.iter().map(|it| it.1.cells).sum(), counts.values().map(|it| it.cells).sum::<usize>()];
        frequent.retain(|(text, _)| kept * 2 >= all || subject.is_category() || text.is_empty());
        let categories: HashSet<&str> = frequent.into_iter().map(|(text, _)| *text).collect();

        let by_name = match subject {
            Subject::Person(format) => Some(format),
            Subject::Address => Some("street"),
            _ => None,
        };
        let mut groups = BTreeMap::<&str, Counted>::new();
        for (text, count) in counts.iter().filter(|(text, _)| !categories.contains(*text)) {
            let is_written_out =
                text.contains(char::is_uppercase) && (text.contains(' ') || by_name != Some("name"));
            let is_code = subject != Subject::Address && text.contains(|it: char| it.is_ascii_digit());
            if let Some(format) = format_of(text).or(by_name.filter(|_| is_written_out && !is_code)) {
                groups.entry(format).or_default().push((text, count.cells));
            }
        }
        let (mut formats, mut stand_ins) = (HashMap::new(), HashMap::new());
        for (format, values) in groups {
            if let Some(options) = stand_in::options(format, &values, spare_bytes) {
                formats.extend(values.iter().map(|(text, _)| (*text, format)));
                stand_ins.insert(format, options);
            }
        }
        Self { subject, categories, formats, stand_ins, secrets }
    }

    /// `cells` are some of the field's, and none is null. They may be `unique` only if they are all of them.
    pub fn options(&self, cells: &[Cell<'a>], may_be_unique: bool) -> Value {
        let counted = count_texts(cells).into_iter().map(|(text, count)| (text, count.cells));
        let (kept, mut others): (Counted, Counted) = counted.partition(|it| self.categories.contains(it.0));
        let is_unique = may_be_unique && others.len() == cells.len() && cells.len() >= ENOUGH_TO_BE_UNIQUE;
        // Without its few odd values a column is plain `choices`, which other columns can follow.
        if weight(&others) * 100 <= cells.len() {
            others.clear();
        }
        let (times, others): (Counted, Counted) =
            others.into_iter().partition(|it| Clock::whole(it.0).is_some());
        let mut by_format = BTreeMap::<Option<&str>, Counted>::new();
        others
            .into_iter()
            .for_each(|it| by_format.entry(self.formats.get(it.0).copied()).or_default().push(it));
        let unformatted = by_format.remove(&None).unwrap_or_default();
        let vocabulary = Vocabulary::new(&unformatted, self.secrets, self.subject);
        if is_unique
            && times.is_empty()
            && by_format.is_empty()
            && let Some(sequence) = vocabulary.sequence(&unformatted)
        {
            return sequence;
        }
        let formatted = by_format
            .into_iter()
            .filter_map(|(format, values)| Some((self.stand_ins.get(format?)?.clone(), values)));
        let mut parts =
            Vec::from_iter(formatted.chain(vocabulary.shapes(unformatted)).map(|(mut options, values)| {
                if options.get("choices").is_none()
                    && let Some(pool) = quantiles::pool(values.iter().map(|it| it.1).collect())
                {
                    options["pool"] = pool;
                }
                (options, weight(&values))
            }));
        parts.extend(clock::by_hour(&times));
        if !kept.is_empty() {
            parts.insert(
                0,
                (choose(kept.iter().map(|&(text, count)| (text.into(), count)).collect()), weight(&kept)),
            );
        }
        if let [(only, _)] = &mut parts[..] {
            if is_unique && self.has_room(only, cells.len()) {
                only["unique"] = true.into();
            }
            return only.take();
        }
        let weighted = parts.into_iter().map(|(mut options, weight)| {
            options["weight"] = weight.into();
            options
        });
        json!({"mix": Vec::from_iter(weighted)})
    }

    /// Whether the options have so many values that `unique` would not cut a load test short.
    fn has_room(&self, options: &Value, rows: usize) -> bool {
        let enough = if self.subject == Subject::Id { 1_000 * rows as u64 } else { 1_000_000_000 };
        let pattern = options["pattern"].as_str().and_then(|it| Pattern::parse("", it));
        pattern.is_some_and(|it| it.count() >= enough)
            || matches!(options["format"].as_str(), Some("uuid" | "email" | "ipv6" | "mac"))
    }
}
