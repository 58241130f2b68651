//! The person, place or product that a row describes. Each column with the same `of` works out the same one.

use zerobus_feeder_schema::{Axis, Draw, Format, Route, Schema};

use super::formats::put_one;
use super::languages::{ALL_FAMILY_NAMES, ALL_GIVEN_NAMES};
use super::permutation::{Digits, Permutation, Serials};
use super::places::{CITIES, COUNTRIES, City, POPULATIONS};
use super::scalars::{each, number_column};
use super::words::{BRAND_ENDS, BRAND_STARTS, DOMAINS, PRODUCT_LINES, PRODUCTS, TRADES};
use super::{Cell, Context, FillFn, numbers, text};
use crate::buffers::{ByteWriter, Snippet};
use crate::source::random::Seed;

/// How far north, south, east or west of its city's centre a place can be.
const SCATTER_KM: f64 = 4.0;

/// The label and the format of each column that has both `of` and `unique`.
pub fn unique_formats(schema: &Schema) -> Vec<(&str, Format)> {
    let draws = schema.placed().into_iter().map(|placed| &placed.column.recipe.draw);
    let unique = draws.filter(|draw| matches!(draw, Draw::Unique { .. }));
    let labelled = unique.filter_map(|draw| match draw.plain() {
        Draw::Formatted { format, of, .. } => Some((of.as_deref()?, *format)),
        _ => None,
    });
    labelled.collect()
}

pub fn text(context: Context, prefix: &str, format: Format, of: Option<&str>, is_unique: bool) -> FillFn {
    let subject = Subject::new(context, of, is_unique.then_some(format));
    let write: fn(&Subject, &Cell, &mut ByteWriter) = match format.within(text::max_chars(context, prefix)) {
        Format::FirstName => |subject, cell, out| out.put_snippet(subject.names(cell).0),
        Format::LastName => |subject, cell, out| out.put_snippet(subject.names(cell).1),
        Format::Name => Subject::name,
        Format::Email => Subject::email,
        Format::Phone => Subject::phone,
        Format::Company => Subject::company,
        Format::Product => Subject::product,
        Format::Street => Subject::street,
        Format::PostalCode => |subject, cell, out| {
            subject.city(cell).postal_code.write(Digits::random(cell.random(subject.seeds.postal_code)), out);
        },
        Format::City => |subject, cell, out| out.put_snippet(&subject.city(cell).name),
        Format::Country => |subject, cell, out| out.put_snippet(&subject.city(cell).country.name),
        Format::CountryCode => |subject, cell, out| out.put_snippet(&subject.city(cell).country.code),
        other => unreachable!("{other:?} describes no subject"),
    };
    text::formatted(context, prefix, move |cell, out| write(&subject, cell, out))
}

pub fn coordinate(context: Context, axis: Axis, places: u8, of: Option<&str>) -> FillFn {
    let (subject, scale) = (Subject::new(context, of, None), 10_i128.pow(places.into()) as f64);
    let units = each(move |cell| {
        let (city, mut random) = (subject.city(cell), cell.random(subject.seeds.position));
        // The difference of two makes places near the centre the most likely.
        let mut scatter = || (random.fraction() - random.fraction()) * (SCATTER_KM / Route::KM_PER_DEGREE);
        let (north, east) = (scatter(), scatter());
        let degrees = match axis {
            Axis::Latitude => city.latitude + north,
            Axis::Longitude => city.longitude + east * city.longitude_stretch,
        };
        numbers::round(degrees * scale) as i128
    });
    number_column(context, places, units)
}

struct Subject {
    seeds: Seeds,
    /// The shuffles that take the place of chance, for what a `unique` column tells.
    countries: Option<Permutation>,
    cities: Option<Permutation>,
    names: Option<Permutation>,
    phones: Option<Permutation>,
    companies: Option<Permutation>,
    emails: Option<Serials>,
    products: Option<Serials>,
    /// For each country, where its cities are in the list.
    cities_by_country: Vec<Vec<usize>>,
}

struct Seeds {
    city: Seed,
    position: Seed,
    postal_code: Seed,
    street: Seed,
    name: Seed,
    email: Seed,
    phone: Seed,
    company: Seed,
    product: Seed,
}

impl Subject {
    /// Without a label it is the column's own, and `own_unique` is that column's format if it is unique.
    fn new(context: Context, label: Option<&str>, own_unique: Option<Format>) -> Self {
        let compiler = context.siblings.compiler;
        let seed = label.map_or(context.seed, |label| compiler.seed.child("of a subject").child(label));
        let is_unique = |format| {
            own_unique == Some(format)
                || label.is_some_and(|it| compiler.unique_formats.contains(&(it, format)))
        };
        let seeds = Seeds {
            city: seed.child("city"),
            position: seed.child("position"),
            postal_code: seed.child("postal_code"),
            street: seed.child("street"),
            name: seed.child("name"),
            email: seed.child("email"),
            phone: seed.child("phone"),
            company: seed.child("company"),
            product: seed.child("product"),
        };
        let shuffle =
            |format, seed, count: usize| is_unique(format).then(|| Permutation::new(seed, count as u64));
        let countries = |format| shuffle(format, seeds.city, COUNTRIES.len());
        let cities_of =
            |country| (0..CITIES.len()).filter(|city| std::ptr::eq(CITIES[*city].country, country)).collect();
        Self {
            countries: countries(Format::Country).or(countries(Format::CountryCode)),
            cities: shuffle(Format::City, seeds.city, CITIES.len()),
            names: shuffle(Format::Name, seeds.name, ALL_GIVEN_NAMES.len() * ALL_FAMILY_NAMES.len()),
            phones: shuffle(Format::Phone, seeds.phone, 100_000_000),
            companies: shuffle(
                Format::Company,
                seeds.company,
                BRAND_STARTS.len() * BRAND_ENDS.len() * TRADES.len(),
            ),
            emails: is_unique(Format::Email).then(|| Serials::new(seeds.email)),
            products: is_unique(Format::Product).then(|| Serials::new(seeds.product)),
            cities_by_country: COUNTRIES.iter().map(|country| cities_of(country)).collect(),
            seeds,
        }
    }

    #[inline]
    fn city(&self, cell: &Cell) -> &'static City {
        let mut random = cell.random(self.seeds.city);
        &CITIES[match (&self.countries, &self.cities) {
            (Some(countries), _) => *random.pick(&self.cities_by_country[countries.of(cell) as usize]),
            (None, Some(cities)) => cities.of(cell) as usize,
            (None, None) => POPULATIONS.index(&mut random),
        }]
    }

    /// The given and the family name. One language has too few for unique names, so those mix all.
    #[inline]
    fn names(&self, cell: &Cell) -> (&'static Snippet, &'static Snippet) {
        let mut digits = Digits::new(self.names.as_ref(), cell, cell.random(self.seeds.name));
        let language = self.city(cell).country.language;
        let (given, family) = match self.names {
            Some(_) => (&*ALL_GIVEN_NAMES, &*ALL_FAMILY_NAMES),
            None => (&language.given_names, &language.family_names),
        };
        (pick(given, &mut digits), pick(family, &mut digits))
    }

    fn name(&self, cell: &Cell, out: &mut ByteWriter) {
        let (given, family) = self.names(cell);
        out.put_snippet(given);
        out.put_byte(b' ');
        out.put_snippet(family);
    }

    fn email(&self, cell: &Cell, out: &mut ByteWriter) {
        let ((given, family), mut random) = (self.names(cell), cell.random(self.seeds.email));
        let given_start = out.end;
        out.put_snippet(given);
        out.put_byte(*random.pick(b"...._ "));
        out.drop_trailing(b' ');
        let family_start = out.end;
        out.put_snippet(family);
        out.written_at(given_start).make_ascii_lowercase();
        out.written_at(family_start).make_ascii_lowercase();
        let number = 1 + random.up_to(998);
        out.put_digits(self.emails.as_ref().map_or(number, |serials| serials.of(cell)), 1);
        out.put_byte(b'@');
        put_one(&DOMAINS, &mut random, out);
    }

    fn phone(&self, cell: &Cell, out: &mut ByteWriter) {
        let city = self.city(cell);
        let template = if self.phones.is_some() { &city.country.unique_phone } else { &city.phone };
        template.write(Digits::new(self.phones.as_ref(), cell, cell.random(self.seeds.phone)), out);
    }

    fn street(&self, cell: &Cell, out: &mut ByteWriter) {
        let (language, mut random) = (self.city(cell).country.language, cell.random(self.seeds.street));
        // Most streets are short.
        let (street, highest) = (random.pick(&language.streets), random.up_to(language.max_house_number - 1));
        let number = 1 + random.up_to(highest);
        if language.is_number_first {
            out.put_digits(number, 1);
            out.put_byte(b' ');
            out.put_snippet(street);
        } else {
            out.put_snippet(street);
            out.put_byte(b' ');
            out.put_digits(number, 1);
        }
    }

    /// Writes the first word of the company's and the product's name, and gives the company's other choices.
    fn brand(&self, cell: &Cell, out: &mut ByteWriter) -> Digits {
        let mut digits = Digits::new(self.companies.as_ref(), cell, cell.random(self.seeds.company));
        out.put_snippet(pick(&BRAND_STARTS, &mut digits));
        out.put_snippet(pick(&BRAND_ENDS, &mut digits));
        out.put_byte(b' ');
        digits
    }

    fn company(&self, cell: &Cell, out: &mut ByteWriter) {
        let mut digits = self.brand(cell, out);
        out.put_snippet(pick(&TRADES, &mut digits));
        out.put_byte(b' ');
        out.put_snippet(&self.city(cell).country.legal_form);
    }

    fn product(&self, cell: &Cell, out: &mut ByteWriter) {
        let mut random = cell.random(self.seeds.product);
        self.brand(cell, out);
        put_one(&PRODUCT_LINES, &mut random, out);
        out.put_byte(b' ');
        put_one(&PRODUCTS, &mut random, out);
        if let Some(models) = &self.products {
            out.put_byte(b' ');
            out.put_digits(models.of(cell), 1);
        }
    }
}

#[inline(always)]
fn pick<'a>(words: &'a [Snippet], digits: &mut Digits) -> &'a Snippet {
    &words[digits.next(words.len() as u64) as usize]
}
