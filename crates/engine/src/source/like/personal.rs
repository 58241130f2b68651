//! Tells which of a sample's text may be personal, by the name of its column and by its look. In doubt, it is.

use std::collections::HashSet;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;

use zerobus_feeder_schema::NameWords;

use super::words::{
    full_names, is_among, is_capitalized, is_given_name, is_ordinary, is_shaped_as_street, names_street,
    tokens,
};

/// In how many rows a text must be to count as frequent.
pub const FREQUENT: usize = 10;

const CATEGORIES: &str = "type kind category status level severity method action event operation result outcome \
    reason mode class tier plan role segment group channel source medium country_code zone currency language \
    locale timezone color colour size unit version platform department service environment env protocol gender \
    user_agent useragent priority tag label";
const PLACES_AND_PRODUCTS: &str = "country state city region os browser brand model product carrier";
const THINGS: &str = "app application metric table column database schema topic queue job task step stage page \
    screen feature sensor cluster namespace container process function span test error item store host";
const SECRETS: &str = "password passwd pwd passphrase secret token credential credentials cookie authorization apikey \
    email emails mail phone telephone mobile tel fax msisdn ssn iban passport";
const IDS: &str = "id uuid guid key number no ref reference ip mac serial imei imsi vin plate account card pin hash \
    session zip zipcode postcode postal_code license licence userid sessionid deviceid customerid accountid clientip \
    nr acct cust";
const PEOPLE: &str = "user username login handle nickname person customer client owner author assignee reporter manager \
    employee member patient doctor student teacher driver passenger guest contact sender recipient buyer seller \
    payer payee holder actor operator player creator approver reviewer principal who by from to cc fullname \
    agent cashier";
const BEFORE_PEOPLE: &str = "for as u uid ruser logname account home profile name mr mrs ms dr dear hi hello";
const HANDED_TO: &str = "sent assigned granted forwarded transferred delivered mail message belongs su";

pub fn is_frequent(rows: usize, of_rows: usize) -> bool {
    rows >= FREQUENT || (rows >= FREQUENT / 2 && rows * 20 >= of_rows)
}

/// What a column's name says that it holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Unknown,
    Category,
    /// A category whose values are written as names are, such as `Buenos Aires`.
    PlaceOrProduct,
    /// With the `format` that may stand for it.
    Person(&'static str),
    Address,
    /// An id, or a way to reach someone.
    Id,
    Secret,
    Coordinate,
    /// Some part of a person, an address or a secret.
    Private,
}

impl Subject {
    /// `owner` is that of the column around it.
    pub fn of(name: &str, owner: Subject) -> Subject {
        let words = words_of(name);
        let ends = |endings| words.ends_with(endings) || words.singular().ends_with(endings);
        let has = |list: &str| words.0.split('_').any(|word| is_among(word, list));
        let stem = NameWords(words.0.strip_suffix("_name").unwrap_or_default().to_owned());
        match () {
            () if ends(CATEGORIES) || stem.ends_with(CATEGORIES) || stem.ends_with(THINGS) => {
                Subject::Category
            }
            () if ends(PLACES_AND_PRODUCTS) || stem.ends_with(PLACES_AND_PRODUCTS) => Subject::PlaceOrProduct,
            () if has(SECRETS) => Subject::Secret,
            // A `key` beside a `value` is the name of a setting.
            () if ends(IDS) && words.0 != "_key" => Subject::Id,
            () if ends("lat latitude lon lng longitude") => Subject::Coordinate,
            () if has("address addresses addr street strasse straße adresse") => Subject::Address,
            () if ends("first_name firstname given_name middle_name") => Subject::Person("first_name"),
            () if ends("last_name lastname family_name surname") => Subject::Person("last_name"),
            () if ends("name") || ends(PEOPLE) => Subject::Person("name"),
            () if owner.is_personal() || is_named_as_birth(name) => Subject::Private,
            () => Subject::Unknown,
        }
    }

    pub fn is_personal(self) -> bool {
        self != Subject::Unknown && !self.is_category()
    }

    pub fn is_category(self) -> bool {
        matches!(self, Subject::Category | Subject::PlaceOrProduct)
    }

    /// What the column holds, going also by its different values.
    pub fn given<'t>(self, texts: impl ExactSizeIterator<Item = &'t str> + Clone) -> Subject {
        let exceed = |fifths: usize, is_such: &dyn Fn(&str) -> bool| {
            texts.clone().filter(|it| it.split(' ').count() <= 4 && is_such(it)).count() * 5
                > texts.len() * fifths
        };
        let starts_as_name = |text: &str| tokens(text).next().is_some_and(|it| is_given_name(it.1));
        let is_full_name = |text: &str| full_names(text).first().is_some_and(|it| it.len() == text.len());
        let are_names = match self {
            Subject::Unknown => {
                exceed(4, &|it| it.contains(' ') && it.split(' ').all(is_capitalized))
                    || exceed(1, &starts_as_name)
            }
            Subject::Category if exceed(4, &is_full_name) => true,
            Subject::Category | Subject::PlaceOrProduct => {
                exceed(1, &|it| starts_as_name(it) && is_full_name(it))
            }
            // An `agent` may be a browser.
            Subject::Person(_) if texts.clone().filter(|it| is_user_agent(it)).count() * 2 > texts.len() => {
                return Subject::Category;
            }
            _ => false,
        };
        if are_names { Subject::Person("name") } else { self }
    }
}

pub fn is_named_as_birth(name: &str) -> bool {
    words_of(name).0.split('_').any(|it| is_among(it, "dob birth birthday birthdate dateofbirth born"))
}

/// A name's words, without a number at its end.
pub fn words_of(name: &str) -> NameWords {
    let plain = name.replace(|it: char| !it.is_alphanumeric(), "_");
    NameWords::new(plain.trim_end_matches(|it: char| it == '_' || it.is_ascii_digit()))
}

/// The text that stands in the sample's personal columns.
#[derive(Default)]
pub struct Secrets {
    values: HashSet<String>,
    /// The same, as [`as_key`] spells them.
    keys: HashSet<String>,
    /// Of names, in lower case.
    words: HashSet<String>,
    /// Whole names, as [`as_key`] spells them.
    people: HashSet<String>,
}

impl Secrets {
    pub fn add(&mut self, text: &str, subject: Subject) {
        if matches!(subject, Subject::Person(_)) && is_user_agent(text) {
            return;
        }
        let is_named = subject.is_personal() && subject != Subject::Private;
        if is_named || is_email(text) {
            self.values.insert(text.to_owned());
            self.keys.insert(as_key(text));
        }
        let name = match text.split_once('@') {
            Some((mailbox, _)) if is_email(text) => mailbox,
            _ if matches!(subject, Subject::Person(_)) => text,
            _ => return,
        };
        self.people.extend((!is_ordinary(name)).then(|| as_key(name)));
        let words = tokens(name).map(|(_, token)| token).filter(|it| it.len() > 2 && !is_among(it, PEOPLE));
        self.words.extend(words.map(str::to_lowercase));
    }

    /// Whether a value must not be kept, however frequent it is.
    pub fn is_in_value(&self, text: &str, subject: Subject) -> bool {
        let names_someone = |(before, token): (&str, &str)| {
            // As in `user.deleted` and `valid for 3 days`.
            let is_harmless =
                (before.ends_with('.') && !before.contains([' ', '=', '/']) && !is_capitalized(token))
                    || (before.ends_with(' ') && !token.starts_with(char::is_alphabetic));
            let is_saint = is_among(before.trim_end(), "san santa são saint");
            (is_given_name(token) && !is_saint)
                || (!is_harmless && is_introduced(before, token, &text[before.len() + token.len()..]))
        };
        let is_known = match subject {
            _ if text.is_empty() => return false,
            _ if subject.is_personal() => return true,
            Subject::Unknown => self.values.contains(text) || tokens(text).any(|it| self.is_name(it.1)),
            // A word is not enough here, or a `name` such as `Red Shirt` would cost the colour `red`.
            _ => self.people.contains(&as_key(text)),
        };
        is_known
            || looks_personal(text)
            || !proper_names(text, subject).is_empty()
            || tokens(text).any(names_someone)
    }

    /// Whether the key of an object must not be kept.
    pub fn is_in_key(&self, key: &str) -> bool {
        let dotted = as_key(key);
        let is_address = dotted.parse::<Ipv4Addr>().is_ok()
            || (dotted.matches('.').count() > 1 && [".com", ".org"].iter().any(|it| dotted.ends_with(it)));
        is_address
            || self.keys.contains(&as_key(key))
            || has_personal_signs(key)
            || !full_names(key).is_empty()
            || tokens(key).any(|(_, token)| is_given_name(token) || is_code(token))
            || (!key.is_empty() && tokens(key).all(|(_, token)| self.is_name(token)))
    }

    /// Whether a word may stand in a pattern between `before` and `after`, if many different values share it.
    pub fn allows_word(&self, before: &str, word: &str, after: &str, subject: Subject) -> bool {
        let is_plain = word.len() <= 16
            && word.starts_with(char::is_alphabetic)
            && word.bytes().filter(u8::is_ascii_digit).count() <= 2
            && !self.is_name(word)
            && !self.values.contains(word);
        match subject {
            _ if !subject.is_personal() => is_plain && !is_introduced(before, word, after),
            // Only a prefix such as `cus` or `user`, which says what kind of id it is.
            Subject::Id => is_plain && before.is_empty() && word.len() <= 8,
            Subject::Person(_) => before.is_empty() && is_among(word, PEOPLE),
            _ => false,
        }
    }

    fn is_name(&self, token: &str) -> bool {
        is_given_name(token) || self.words.contains(&token.to_lowercase())
    }
}

/// Where the text has what may be, by its shape, the name of a person or a street.
pub fn proper_names(text: &str, subject: Subject) -> Vec<Range<usize>> {
    if text.starts_with("Mozilla/") {
        return Vec::new();
    }
    let shape_tells = subject != Subject::PlaceOrProduct;
    let mut names = if shape_tells { full_names(text) } else { Vec::new() };
    if names_street(text) || (shape_tells && is_shaped_as_street(text)) {
        let words = tokens(text).filter(|(_, word)| is_capitalized(word) && !is_ordinary(word));
        names.extend(words.map(|(before, word)| before.len()..before.len() + word.len()));
    }
    names
}

/// The `format` that gives such text.
pub fn format_of(text: &str) -> Option<&'static str> {
    let is_hex_in = |separator: char, lengths: &[usize]| {
        text.split(separator).map(str::len).eq(lengths.iter().copied())
            && text.chars().all(|it| it == separator || it.is_ascii_hexdigit())
    };
    Some(match () {
        () if is_hex_in('-', &[8, 4, 4, 4, 12]) => "uuid",
        () if is_hex_in(':', &[2; 6]) => "mac",
        () if text.parse::<Ipv4Addr>().is_ok() => "ipv4",
        () if text.parse::<Ipv6Addr>().is_ok() => "ipv6",
        () if is_email(text) => "email",
        () => return None,
    })
}

/// Its tokens with dots between them, since the name of a field has lost the signs that its key had.
fn as_key(text: &str) -> String {
    Vec::from_iter(tokens(text).map(|(_, token)| token)).join(".").to_lowercase()
}

fn is_email(text: &str) -> bool {
    text.split_once('@').is_some_and(|(mailbox, host)| !mailbox.is_empty() && host.contains('.'))
        && !text.contains([' ', '/', '"'])
}

fn looks_personal(text: &str) -> bool {
    let is_token = |(_, token): (&str, &str)| is_code(token) || token.len() >= 32;
    // The versions in a browser's name look like addresses.
    !text.starts_with("Mozilla/")
        && (has_personal_signs(text) || names_street(text) || tokens(text).any(is_token))
}

fn has_personal_signs(text: &str) -> bool {
    let mut addresses = text.split(|it: char| !it.is_ascii_digit() && it != '.');
    text.trim_start_matches('@').contains('@')
        || format_of(text).is_some()
        || text.bytes().filter(u8::is_ascii_digit).count() >= 7
        || text.split(|it: char| !it.is_ascii_digit()).any(|digits| digits.len() >= 5)
        || addresses.any(|it| it.trim_matches('.').parse::<Ipv4Addr>().is_ok())
}

/// Whether it mixes letters and digits as random tokens do.
fn is_code(token: &str) -> bool {
    let changes = token.as_bytes().windows(2).filter(|it| it[0].is_ascii_digit() != it[1].is_ascii_digit());
    token.len() >= 8 && changes.count() >= 3
}

/// Whether the word stands where a person or a secret would, as after `approved by ` or `/users/`.
fn is_introduced(before: &str, word: &str, after: &str) -> bool {
    // All of `j.doe` or `CORP\jdoe` is introduced.
    let before_all = before.trim_end_matches(|it: char| it.is_alphanumeric() || "._-\\".contains(it));
    let introduces = |before: &str| {
        let mut words = before
            .trim_end_matches([' ', '/', '=', ':', '"', '\'', '.', '[', '(', '<'])
            .rsplit(|it: char| !it.is_alphanumeric());
        let [last, earlier] = [(); 2].map(|()| words.next().unwrap_or_default());
        let singular = last.strip_suffix('s').unwrap_or(last);
        match () {
            () if is_among(singular, SECRETS) => !is_among(word, "for is reset changed expired sent"),
            () if is_ordinary(word) => false,
            () if is_among(last, "to") => is_among(earlier, HANDED_TO),
            () => is_among(last, BEFORE_PEOPLE) || is_among(singular, PEOPLE),
        }
    };
    let acts = after.split(' ').nth(1).is_some_and(|it| is_among(it, "logged signed authenticated"));
    introduces(before) || (before_all != before && introduces(before_all)) || (acts && !is_ordinary(word))
}

/// Whether it begins as `Mozilla/5.0` or `curl/8.1` do.
fn is_user_agent(text: &str) -> bool {
    text.split_once('/').is_some_and(|(program, version)| {
        let minor = version.trim_start_matches(|it: char| it.is_ascii_digit());
        !program.contains(' ') && minor != version && minor.starts_with('.')
    })
}
