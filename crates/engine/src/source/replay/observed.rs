//! Finds the columns that hold an input's values: each gets the narrowest type that loses none of them.

mod arrow;
mod json;
mod number;

use std::collections::{HashMap, HashSet};

use zerobus_feeder_base::literal;
use zerobus_feeder_base::problems::Problems;
use zerobus_feeder_base::text::{excerpt, listed};
use zerobus_feeder_schema::declared::{Declared, Table};
use zerobus_feeder_schema::key_names::{distinct_name, legal_name};
use zerobus_feeder_schema::{Bounds, DataType, MAX_COLUMNS, Schema, TimeUnit, Width, path_of};

pub use self::arrow::is_variant;
use self::number::Number;

/// An object with more keys than this uses them as data.
const MAX_FIELDS: usize = 200;
/// What lies deeper is kept whole, as a VARIANT.
const MAX_DEPTH: usize = 10;
/// The years 1990 to 2099, in which a count is believed to be a time.
const LIKELY_MICROS: Bounds<i64> = Bounds { min: 631_152_000_000_000, max: 4_102_444_800_000_000 };
const TEXT: DataType = DataType::String(Width::Unlimited);
const VARIANT: DataType = DataType::Variant(Vec::new());
const LOST_ZEROS: &str = "it is read as numbers, so 1.10 and 1.1 are the same; if it holds versions or codes, make \
                          it a string in the output of `schema`, and pass that to --schema-file";

/// What the values of one column, or of a part of one, have been so far.
#[derive(Default)]
pub struct Observed {
    kind: Kind,
    has_null: bool,
    has_empty_text: bool,
    /// Of numbers in text: the fewest places of a fraction, and the most of one that ends in a zero.
    fewest_places: Option<usize>,
    padded_places: usize,
    /// Whether one was written like `2`, and one like `2.0`.
    has_whole: bool,
    has_padded_whole: bool,
    /// What to tell the user, after the column's name.
    note: Option<&'static str>,
}

#[derive(Default)]
enum Kind {
    #[default]
    Nothing,
    /// Of any type without parts that is no number.
    Scalar(DataType),
    Number(Number),
    /// Scalars that no one type but text holds.
    Mixed,
    Object(Fields),
    Array(Box<Observed>),
    Map(Box<[Observed; 2]>),
    Any,
}

/// The keys of the rows or of an object, in the order in which they first came.
#[derive(Default)]
pub struct Fields {
    fields: Vec<(String, Observed)>,
    positions: HashMap<String, usize>,
}

impl Fields {
    /// What has been seen under `key`. A key in another letter case counts as the same, unless `is_rival`
    /// says that it stands beside this one.
    pub fn field(&mut self, key: &str, is_rival: impl Fn(&str) -> bool) -> &mut Observed {
        let fields = &mut self.fields;
        let same =
            self.positions.get(key).copied().filter(|at| fields[*at].0 == key || !is_rival(&fields[*at].0));
        let position = same.unwrap_or_else(|| {
            let alike = fields.iter().position(|(other, _)| other.eq_ignore_ascii_case(key));
            let position = alike.filter(|at| !is_rival(&fields[*at].0)).unwrap_or(fields.len());
            if position == fields.len() {
                fields.push((key.to_owned(), Observed::default()));
            }
            self.positions.insert(key.to_owned(), position);
            position
        });
        &mut fields[position].1
    }

    pub fn is_too_wide(&self) -> bool {
        self.fields.len() > MAX_COLUMNS
    }

    /// Makes sure of a column for a time, at a path such as `meta.sent`.
    pub fn require_time(&mut self, path: &str) {
        let position = self.fields.iter().position(|(key, _)| legal_name(key).eq_ignore_ascii_case(path));
        let column = match (position, path.split_once('.')) {
            (Some(position), _) => &mut self.fields[position].1,
            (None, None) => self.field(path, |_| false),
            (None, Some((parent, rest))) => {
                self.field(parent, |_| false).object().into_iter().for_each(|it| it.require_time(rest));
                return;
            }
        };
        if matches!(column.kind, Kind::Nothing | Kind::Mixed) {
            *column = Observed { kind: Kind::Scalar(DataType::Timestamp), ..Observed::default() };
        }
    }

    /// With a `time_unit`, whole numbers that are named like times and count to about now are timestamps.
    pub fn into_schema(self, time_unit: Option<TimeUnit>) -> Result<Schema, Problems> {
        if self.is_too_wide() {
            return Err(Problems::one(format!(
                "it has over {MAX_COLUMNS} keys, the most columns that Zerobus takes; try --raw-column"
            )));
        }
        let mut findings = Findings { time_unit, renamed: Vec::new(), notes: Vec::new() };
        let columns = findings.columns(&self, "");
        let Findings { renamed, notes, .. } = findings;
        let mut warnings = Vec::new();
        if !renamed.is_empty() {
            warnings.push(format!("keys of the input get names that Zerobus takes: {}", listed(&renamed)));
        }
        warnings.extend(notes.iter().map(|(note, paths)| format!("{}: {note}", listed(paths))));
        let mut schema = Table { columns, ..Table::default() }.into_schema()?;
        // What is assumed for generated rows does not bear on a replay.
        schema.warnings = warnings;
        Ok(schema)
    }
}

impl Observed {
    pub fn scalar(&mut self, data_type: DataType) {
        use DataType::{Date, Timestamp, TimestampNtz};
        self.kind = match (std::mem::take(&mut self.kind), data_type) {
            (_, DataType::Variant(_)) | (Kind::Object(_) | Kind::Array(_) | Kind::Map(_) | Kind::Any, _) => {
                Kind::Any
            }
            (Kind::Nothing, new) => Kind::Scalar(new),
            (Kind::Scalar(old), new) if old == new => Kind::Scalar(old),
            (Kind::Scalar(Date | Timestamp | TimestampNtz), Date | Timestamp | TimestampNtz) => {
                Kind::Scalar(Timestamp)
            }
            _ => Kind::Mixed,
        };
    }

    /// A number as JSON spells it. Other text is left out, and gives false.
    pub fn number(&mut self, text: &str) -> bool {
        Number::parse(text).map(|number| self.add_number(number)).is_some()
    }

    /// As [`Self::number`], for text that may be a version or a code, in which `1.10` is not `1.1`.
    pub fn spelled_number(&mut self, text: &str) -> bool {
        match text.split_once('.') {
            _ if text.contains(['e', 'E']) => {}
            None => self.has_whole = true,
            Some((_, fraction)) => {
                let places = fraction.len();
                self.fewest_places = Some(self.fewest_places.map_or(places, |fewest| fewest.min(places)));
                if fraction.ends_with('0') {
                    self.padded_places = self.padded_places.max(places);
                    self.has_padded_whole |= fraction.bytes().all(|digit| digit == b'0');
                }
            }
        }
        self.number(text)
    }

    /// Zeros that only fill all numbers up to one width, as in prices, say nothing.
    fn loses_zeros(&self) -> bool {
        self.fewest_places.is_some_and(|fewest| fewest < self.padded_places)
            || (self.has_whole && self.has_padded_whole)
    }

    /// Text, which may be a date or a time in ISO 8601.
    pub fn text(&mut self, text: &str) {
        let is_dated = text.len() >= 10 && text.as_bytes()[4] == b'-' && text.as_bytes()[7] == b'-';
        if text.is_empty() {
            self.has_empty_text = true;
        } else if is_dated
            && text.len() == 10
            && literal::date(text).is_some_and(|it| literal::DAYS.contains(&it))
        {
            self.scalar(DataType::Date);
        } else if is_dated && literal::timestamp(text).is_some_and(|it| literal::MICROS.contains(&it)) {
            let fraction = text.split_once('.').unwrap_or_default().1.bytes().take_while(u8::is_ascii_digit);
            self.time(DataType::Timestamp, fraction.skip(6).any(|digit| digit != b'0'));
        } else {
            self.scalar(TEXT);
        }
    }

    /// Says how the values were read, or why they were not.
    pub fn note(&mut self, note: &'static str) {
        self.note = Some(note);
    }

    fn time(&mut self, data_type: DataType, has_nanoseconds: bool) {
        self.scalar(data_type);
        if has_nanoseconds {
            self.note("its times are cut to microseconds, the finest that a TIMESTAMP holds");
        }
    }

    fn add_number(&mut self, number: Number) {
        self.kind = match std::mem::take(&mut self.kind) {
            Kind::Nothing => Kind::Number(number),
            Kind::Number(earlier) => Kind::Number(earlier.and(number)),
            Kind::Scalar(_) | Kind::Mixed => Kind::Mixed,
            _ => Kind::Any,
        };
    }

    /// Takes a value that has parts, given as an `empty` one of its kind.
    fn nested(&mut self, empty: Kind) -> &mut Kind {
        match &self.kind {
            Kind::Nothing => self.kind = empty,
            Kind::Object(object) if object.fields.len() > MAX_FIELDS => self.kind = Kind::Any,
            kind if std::mem::discriminant(kind) != std::mem::discriminant(&empty) => self.kind = Kind::Any,
            _ => {}
        }
        &mut self.kind
    }

    fn object(&mut self) -> Option<&mut Fields> {
        if let Kind::Object(fields) = self.nested(Kind::Object(Fields::default())) {
            Some(fields)
        } else {
            None
        }
    }

    fn array(&mut self) -> Option<&mut Observed> {
        if let Kind::Array(element) = self.nested(Kind::Array(Box::default())) { Some(element) } else { None }
    }
}

/// Turns what was observed into columns, and gathers what the user should know of them.
struct Findings {
    time_unit: Option<TimeUnit>,
    renamed: Vec<String>,
    /// Each with the columns that it is about.
    notes: Vec<(&'static str, Vec<String>)>,
}

impl Findings {
    fn columns(&mut self, object: &Fields, parent: &str) -> Vec<Declared> {
        let keys = || object.fields.iter().map(|(key, _)| key);
        // Keys that are legal as they stand have the first claim to their names.
        let own: HashSet<_> =
            keys().filter(|key| legal_name(key) == **key).map(|key| key.to_lowercase()).collect();
        let (mut taken, mut columns) = (HashSet::new(), Vec::new());
        for (key, observed) in &object.fields {
            let mut name = legal_name(key);
            if (name != *key && own.contains(&name.to_lowercase())) || !taken.insert(name.to_lowercase()) {
                name = distinct_name(key);
            }
            let path = path_of(parent, &name);
            if name != *key {
                self.renamed.push(format!("`{}` is `{path}`", excerpt(key, 80)));
            }
            columns.push(Declared::new(&name, self.data_type(observed, &path), false));
        }
        columns
    }

    fn data_type(&mut self, observed: &Observed, path: &str) -> Result<DataType, String> {
        let is_keyed_by_data = |object: &Fields| {
            let is_id = |key: &str| key.starts_with(|letter: char| letter.is_ascii_digit());
            object.fields.len() > MAX_FIELDS || object.fields.iter().all(|(key, _)| is_id(key))
        };
        // Zerobus takes no NULL in an array or a map, and an empty text would become one.
        let has_gaps = |item: &Observed| {
            item.has_null || (item.has_empty_text && !matches!(item.kind, Kind::Nothing | Kind::Scalar(TEXT)))
        };
        let (data_type, note) = match &observed.kind {
            Kind::Nothing => (TEXT, None),
            Kind::Scalar(data_type) => (data_type.clone(), observed.note),
            Kind::Number(number) if self.counts_time(number, path) => (DataType::Timestamp, None),
            Kind::Number(number) => match number.data_type() {
                Some(data_type) => (data_type, observed.note),
                None => (TEXT, Some("no type of number holds all its digits, so it is a STRING")),
            },
            Kind::Mixed => (TEXT, Some("its values are of several types, so it is a STRING")),
            Kind::Object(object) if !observed.has_empty_text && !is_keyed_by_data(object) => {
                (Declared::as_struct(&self.columns(object, path))?, None)
            }
            Kind::Array(element) if !observed.has_empty_text && !has_gaps(element) => {
                (DataType::array(self.data_type(element, path)?, false), None)
            }
            Kind::Map(entry) if !has_gaps(&entry[1]) => (
                DataType::map(self.data_type(&entry[0], path)?, self.data_type(&entry[1], path)?, false),
                None,
            ),
            _ => (VARIANT, None),
        };
        let is_number = matches!(data_type, DataType::Double | DataType::Decimal { .. });
        for note in note.into_iter().chain((is_number && observed.loses_zeros()).then_some(LOST_ZEROS)) {
            let path = format!("`{path}`");
            match self.notes.iter_mut().find(|(known, _)| *known == note) {
                Some((_, paths)) => paths.push(path),
                None => self.notes.push((note, vec![path])),
            }
        }
        Ok(data_type)
    }

    fn counts_time(&self, number: &Number, path: &str) -> bool {
        let name = path.rsplit('.').next().unwrap_or(path);
        let is_named = name.ends_with("At")
            || name.to_lowercase().split('_').any(|word| {
                ["ts", "at", "t", "epoch"].contains(&word) || word.contains("time") || word.ends_with("date")
            });
        let is_likely = |count: f64| {
            let micros = self.time_unit.and_then(|unit| unit.micros(count as i64));
            micros.is_some_and(|micros| LIKELY_MICROS.contains(&micros))
        };
        is_named && is_likely(number.range.min) && is_likely(number.range.max)
    }
}
