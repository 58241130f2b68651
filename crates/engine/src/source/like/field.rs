//! The sample by column: a tree with all the values of each column, nested field and key of a VARIANT.

use std::collections::{BTreeMap, HashSet};

use zerobus_feeder_base::text::excerpt;
use zerobus_feeder_schema::{Column, DataType, Schema};

use super::personal::{Secrets, Subject, is_frequent};
use super::sample::Datum;

/// Deeper parts of a VARIANT are left out, to stay within a schema's limit.
const MAX_DEPTH: usize = 18;
const MAX_KEYS: usize = 200;

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    /// Which of the sample's rows it is in.
    pub row: usize,
    pub value: &'a Datum,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Boolean,
    Integer,
    Float,
    Decimal {
        scale: u8,
    },
    Text,
    Binary,
    Date,
    Timestamp,
    /// A struct or a variant.
    Fields,
    Array,
    Map,
}

pub struct Field<'a> {
    pub name: String,
    pub type_name: String,
    pub kind: Kind,
    pub required: bool,
    pub subject: Subject,
    pub in_collection: bool,
    /// Fields that stand side by side have as many, in the same order.
    pub cells: Vec<Cell<'a>>,
    /// Its fields, its element, or its key and value.
    pub parts: Vec<Field<'a>>,
    /// Of a map of an object's other keys: those that are fields beside it.
    keys_beside: HashSet<&'a str>,
    warning: Option<&'static str>,
}

/// What a field gets from those around it.
#[derive(Clone, Copy)]
struct Place<'s> {
    secrets: &'s Secrets,
    subject: Subject,
    depth: usize,
    in_collection: bool,
}

impl Place<'_> {
    fn field(self, name: &str) -> Self {
        Self { subject: Subject::of(name, self.subject), depth: self.depth + 1, ..self }
    }

    fn element(self) -> Self {
        Self { depth: self.depth + 1, in_collection: true, ..self }
    }

    /// A map's name says little of its keys and values.
    fn entry(self) -> Self {
        Self { subject: Subject::of("", self.subject), ..self.element() }
    }
}

impl<'a> Field<'a> {
    pub fn of_rows(rows: &'a [Datum], schema: &Schema, secrets: &Secrets) -> Self {
        let place = Place { secrets, subject: Subject::Unknown, depth: 0, in_collection: false };
        let cells = Vec::from_iter(rows.iter().enumerate().map(|(row, value)| Cell { row, value }));
        let parts = Self::of_columns(&schema.columns, &cells, place);
        Self { parts, ..Self::new("", "struct", Kind::Fields, cells, place) }
    }

    /// A hidden number beside this field.
    pub fn beside<'b>(&self, name: String, cells: Vec<Cell<'b>>) -> Field<'b> {
        let secrets = &Secrets::default();
        let place = Place { secrets, subject: Subject::Unknown, depth: 0, in_collection: self.in_collection };
        Field::new(&name, "long", Kind::Integer, cells, place)
    }

    fn new(name: &str, type_name: &str, kind: Kind, cells: Vec<Cell<'a>>, place: Place) -> Self {
        let (name, type_name) = (name.to_owned(), type_name.to_owned());
        let Place { subject, in_collection, .. } = place;
        let (parts, keys_beside) = (Vec::new(), HashSet::new());
        Self {
            name,
            type_name,
            kind,
            required: false,
            subject,
            in_collection,
            cells,
            parts,
            keys_beside,
            warning: None,
        }
    }

    fn of_columns(columns: &[Column], owners: &[Cell<'a>], place: Place) -> Vec<Self> {
        let field = |(index, column): (usize, &Column)| {
            let cells = inner(owners, |owner| owner.items().get(index));
            Self::typed(column, cells, place.field(&column.name))
        };
        columns.iter().enumerate().map(field).collect()
    }

    fn typed(column: &Column, cells: Vec<Cell<'a>>, place: Place) -> Self {
        let (mut type_name, mut parts, mut warning) = (column.data_type.name(), Vec::new(), None);
        let kind = match &column.data_type {
            DataType::Boolean => Kind::Boolean,
            DataType::Byte | DataType::Short | DataType::Int | DataType::Long => Kind::Integer,
            DataType::Float | DataType::Double => Kind::Float,
            &DataType::Decimal { scale, .. } => Kind::Decimal { scale },
            DataType::String(_) => {
                type_name = "string".to_owned();
                Kind::Text
            }
            DataType::Binary => Kind::Binary,
            DataType::Date => Kind::Date,
            DataType::Timestamp | DataType::TimestampNtz => Kind::Timestamp,
            DataType::Variant(_) => {
                (parts, warning) = Self::of_variant(&cells, place);
                Kind::Fields
            }
            DataType::Struct(fields) => {
                (parts, warning) = Self::of_struct(fields, &cells, place);
                Kind::Fields
            }
            DataType::Array(element) => {
                parts.push(Self::typed(element, elements(&cells), place.element()));
                Kind::Array
            }
            DataType::Map { key, value } => {
                let (keys, values) = entries(&cells, |_| true);
                parts.extend([
                    Self::typed(key, keys, place.entry()),
                    Self::typed(value, values, place.entry()),
                ]);
                Kind::Map
            }
        };
        let plain = Self::new(&column.name, &type_name, kind, cells, place);
        Self { required: column.required, parts, warning, ..plain }
    }

    /// The names of a struct's fields may have been the keys of JSON objects, and so may be data.
    fn of_struct(columns: &[Column], cells: &[Cell<'a>], place: Place) -> (Vec<Self>, Option<&'static str>) {
        let (mut parts, owners, mut warning) =
            (Self::of_columns(columns, cells, place), rows_of(cells), None);
        for (index, part) in parts.iter_mut().enumerate() {
            let rows = rows_of(&part.cells);
            let is_rare = rows > 0 && rows * 2 < owners && !is_frequent(rows, owners);
            if is_rare || place.secrets.is_in_key(&part.name) {
                part.name = unused_name(&format!("field_{}", index + 1), columns.iter().map(|it| &it.name));
                warning =
                    Some("has keys that are rare or may be personal, which got names such as `field_1`");
            }
        }
        (parts, warning)
    }

    fn of_variant(cells: &[Cell<'a>], place: Place) -> (Vec<Self>, Option<&'static str>) {
        if !matches!(usual_kind(cells), Kind::Fields) {
            let value = Self::of_json("value", inner(cells, Some), Place { depth: place.depth + 1, ..place });
            return (
                vec![value],
                Some("mostly holds no JSON objects, so its values are under the key `value`"),
            );
        }
        (Self::of_objects(cells, place), None)
    }

    /// A field for each frequent key, and a map named `other` for the rest.
    fn of_objects(cells: &[Cell<'a>], place: Place) -> Vec<Self> {
        let (all_keys, _) = entries(cells, |_| true);
        let (owners, mut lower_case) = (rows_of(cells), HashSet::new());
        let mut keys = Vec::from_iter(count_texts(&all_keys).into_iter().filter(|(key, count)| {
            let is_usual = is_frequent(count.rows, owners) && count.rows * 100 >= owners;
            (1..=255).contains(&key.len()) && is_usual && !place.secrets.is_in_key(key)
        }));
        keys.sort_by_key(|(_, count)| usize::MAX - count.rows);
        keys.retain(|(key, _)| lower_case.len() < MAX_KEYS && lower_case.insert(key.to_ascii_lowercase()));
        keys.sort_by_key(|(_, count)| count.first);
        let field = |(key, _): &(&str, Count)| {
            let find =
                |owner: &'a Datum| owner.entries().iter().find(|it| it.0.text() == Some(key)).map(|it| &it.1);
            Self::of_json(key, inner(cells, find), place.field(key))
        };
        let mut fields = Vec::from_iter(keys.iter().map(field));
        let known: HashSet<&str> = keys.iter().map(|(key, _)| *key).collect();
        let is_other = |key: &Datum| key.text().is_some_and(|key| !known.contains(key));
        let (other_keys, values) = entries(cells, is_other);
        if !other_keys.is_empty() || fields.is_empty() {
            let name = unused_name("other", fields.iter().map(|it| &it.name));
            let with_other =
                |owner: &'a Datum| owner.entries().iter().any(|it| is_other(&it.0)).then_some(owner);
            // A rare key may be a misspelt `password`, so no value under one is kept.
            let place = Place { subject: Subject::Private, depth: place.depth + 1, ..place };
            let mut key = Self::of_json("key", other_keys, place.entry());
            key.required = true;
            let parts = vec![key, Self::of_json("value", values, place.entry())];
            let map = Self::new(&name, "map", Kind::Map, inner(cells, with_other), place);
            fields.push(Self { parts, keys_beside: known, ..map });
        }
        fields
    }

    /// A part of a VARIANT, of the kind that most of its values have.
    fn of_json(name: &str, mut cells: Vec<Cell<'a>>, place: Place) -> Self {
        let usual = usual_kind(&cells);
        let usual = if place.depth >= MAX_DEPTH && matches!(usual, Kind::Fields | Kind::Array) {
            Kind::Text
        } else {
            usual
        };
        cells
            .iter_mut()
            .filter(|it| json_kind(it.value) != Some(usual))
            .for_each(|it| it.value = &Datum::Null);
        let (type_name, kind, parts) = match usual {
            Kind::Boolean => ("boolean", usual, Vec::new()),
            Kind::Float if cells.iter().any(|it| matches!(it.value, Datum::Real(_))) => {
                ("double", usual, Vec::new())
            }
            Kind::Float => ("long", Kind::Integer, Vec::new()),
            Kind::Array => {
                ("array", usual, vec![Self::of_json("element", elements(&cells), place.element())])
            }
            Kind::Fields => match Self::of_objects(&cells, place) {
                mut only if only.len() == 1 && only[0].kind == Kind::Map && only[0].name == "other" => {
                    ("map", Kind::Map, only.remove(0).parts)
                }
                fields => ("struct", usual, fields),
            },
            _ => ("string", usual, Vec::new()),
        };
        Self { parts, ..Self::new(name, type_name, kind, cells, place) }
    }

    /// How many entries one of a map's cells has.
    pub fn entries_of(&self, cell: &Cell) -> usize {
        let keys = cell.value.entries().iter().map(|(key, _)| key.text());
        keys.filter(|key| key.is_none_or(|key| !self.keys_beside.contains(key))).count()
    }

    /// Calls `visit` with this field and each within it.
    pub fn each<'f>(&'f self, visit: &mut dyn FnMut(&'f Field<'a>)) {
        visit(self);
        self.parts.iter().for_each(|part| part.each(visit));
    }

    /// Notes the text that is personal by where it stands, so that it is not kept where it turns up again.
    pub fn add_secrets(&self, secrets: &mut Secrets) {
        self.each(&mut |field| {
            let texts: HashSet<&str> = field.cells.iter().filter_map(|it| it.value.text()).collect();
            texts.into_iter().for_each(|text| secrets.add(text, field.subject));
            let mut subjects = BTreeMap::new();
            let entries =
                field.cells.iter().filter(|_| field.kind == Kind::Map).flat_map(|it| it.value.entries());
            for (key, text) in entries.filter_map(|(key, value)| key.text().zip(value.text())) {
                secrets.add(text, *subjects.entry(key).or_insert_with(|| Subject::of(key, Subject::Unknown)));
            }
        });
    }

    /// About how large its values are as JSON.
    pub fn bytes(&self) -> usize {
        let mut bytes = 0;
        self.each(&mut |field| {
            let present = field.cells.iter().filter(|it| !it.value.is_null());
            bytes +=
                present.map(|it| field.name.len() + 6 + it.value.text().map_or(0, str::len)).sum::<usize>();
        });
        bytes
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        self.each(&mut |field| {
            warnings
                .extend(field.warning.map(|it| format!("`{}` in the sample {it}", excerpt(&field.name, 80))));
        });
        warnings
    }
}

/// How often a text occurs.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub cells: usize,
    /// What one row repeats is not frequent.
    pub rows: usize,
    first: usize,
    last_row: usize,
}

pub fn count_texts<'a>(cells: &[Cell<'a>]) -> BTreeMap<&'a str, Count> {
    let mut counts = BTreeMap::<&str, Count>::new();
    for (first, cell) in cells.iter().enumerate() {
        let Some(text) = cell.value.text() else { continue };
        let count = counts.entry(text).or_insert(Count { first, ..Count::default() });
        count.rows += usize::from(count.cells == 0 || count.last_row != cell.row);
        (count.cells, count.last_row) = (count.cells + 1, cell.row);
    }
    counts
}

/// How many rows have a value among these cells.
pub fn rows_of(cells: &[Cell]) -> usize {
    let mut rows = Vec::from_iter(cells.iter().filter(|it| !it.value.is_null()).map(|it| it.row));
    rows.dedup();
    rows.len()
}

/// `wanted`, with as many underscores after it as make it differ from the names that are `taken`.
pub fn unused_name<'n>(wanted: &str, taken: impl Iterator<Item = &'n String> + Clone) -> String {
    let mut name = wanted.to_owned();
    while taken.clone().any(|it| it.eq_ignore_ascii_case(&name)) {
        name.push('_');
    }
    name
}

/// A cell for each owner that is not null.
fn inner<'a>(owners: &[Cell<'a>], find: impl Fn(&'a Datum) -> Option<&'a Datum>) -> Vec<Cell<'a>> {
    let present = owners.iter().filter(|owner| !owner.value.is_null());
    present.map(|owner| Cell { value: find(owner.value).unwrap_or(&Datum::Null), ..*owner }).collect()
}

fn elements<'a>(arrays: &[Cell<'a>]) -> Vec<Cell<'a>> {
    arrays
        .iter()
        .flat_map(|&Cell { row, value }| value.items().iter().map(move |value| Cell { row, value }))
        .collect()
}

/// The keys that are `wanted`, and their values.
fn entries<'a>(maps: &[Cell<'a>], wanted: impl Fn(&Datum) -> bool) -> (Vec<Cell<'a>>, Vec<Cell<'a>>) {
    let all = maps.iter().flat_map(|map| map.value.entries().iter().map(|entry| (map.row, entry)));
    all.filter(|(_, (key, _))| wanted(key))
        .map(|(row, (key, value))| (Cell { row, value: key }, Cell { row, value }))
        .unzip()
}

fn json_kind(value: &Datum) -> Option<Kind> {
    Some(match value {
        Datum::Null => return None,
        Datum::Boolean(_) => Kind::Boolean,
        Datum::Integer(_) | Datum::Real(_) => Kind::Float,
        Datum::Text(_) => Kind::Text,
        Datum::List(_) => Kind::Array,
        Datum::Entries(_) => Kind::Fields,
    })
}

/// The kind of most JSON values; text if all are null.
fn usual_kind(cells: &[Cell]) -> Kind {
    let count = |kind: &Kind| cells.iter().filter(|it| json_kind(it.value) == Some(*kind)).count();
    let kinds = [Kind::Boolean, Kind::Float, Kind::Array, Kind::Fields, Kind::Text];
    kinds.into_iter().max_by_key(count).unwrap_or(Kind::Text)
}
