//! Strings that look like something: ids, addresses, names and sentences. All are ASCII.
//!
//! Host names are those set aside for documentation, so no generated mail or web address is anybody's.

use super::words::{self, Words};
use crate::encode::Cursor;
use crate::schema::Format;
use crate::source::random::Random;

/// No format is longer.
pub const WIDEST: usize = 192;

/// `room` is the column's width.
pub fn writer(format: Format, room: usize) -> fn(&mut Random, &mut Cursor) {
    match format {
        Format::Uuid => uuid,
        Format::Ipv4 => ipv4,
        Format::Ipv6 => ipv6,
        Format::Mac => mac,
        Format::Email => email,
        Format::Name => name,
        Format::City => |random, cursor| put_one(&words::CITIES, random, cursor),
        Format::Country if room <= 3 => |random, cursor| put_one(&words::COUNTRY_CODES, random, cursor),
        Format::Country => |random, cursor| put_one(&words::COUNTRIES, random, cursor),
        Format::Url => url,
        Format::UserAgent => user_agent,
        Format::Sentence => sentence,
    }
}

#[inline(always)]
fn put_one(words: &Words, random: &mut Random, cursor: &mut Cursor) {
    cursor.put_snippet(random.pick(words));
}

/// Version 4.
fn uuid(random: &mut Random, cursor: &mut Cursor) {
    let (high, low) = (random.word() & !0xf000 | 0x4000, random.word() >> 2 | 1 << 63);
    cursor.put_hex((high >> 32) as u32, 8);
    for group in [high, high << 16, low >> 32, low >> 16] {
        cursor.put_byte(b'-');
        cursor.put_hex(group as u32, 4);
    }
    cursor.put_hex(low as u32, 8);
}

/// Unicast, and not on the loopback network.
fn ipv4(random: &mut Random, cursor: &mut Cursor) {
    let (network, word) = (1 + random.up_to(221), random.word());
    cursor.put_digits(network + u64::from(network >= 127), 1);
    for octet in [word & 0xff, word >> 8 & 0xff, 1 + random.up_to(253)] {
        cursor.put_byte(b'.');
        cursor.put_digits(octet, 1);
    }
}

/// Global unicast, with all eight groups written out.
fn ipv6(random: &mut Random, cursor: &mut Cursor) {
    for half in [random.word() >> 4 | 2 << 60, random.word()] {
        for group in 0..4 {
            cursor.put_hex((half << (16 * group) >> 32) as u32, 4);
            cursor.put_byte(b':');
        }
    }
    cursor.drop_trailing(b':');
}

/// Unicast.
fn mac(random: &mut Random, cursor: &mut Cursor) {
    let address = random.word() & !(1 << 56);
    for octet in 0..6 {
        cursor.put_hex((address << (8 * octet) >> 32) as u32, 2);
        cursor.put_byte(b':');
    }
    cursor.drop_trailing(b':');
}

fn name(random: &mut Random, cursor: &mut Cursor) {
    put_one(&words::GIVEN_NAMES, random, cursor);
    cursor.put_byte(b' ');
    put_one(&words::FAMILY_NAMES, random, cursor);
}

fn email(random: &mut Random, cursor: &mut Cursor) {
    let given = cursor.end;
    put_one(&words::GIVEN_NAMES, random, cursor);
    cursor.put_byte(b'.');
    let family = cursor.end;
    put_one(&words::FAMILY_NAMES, random, cursor);
    cursor.put_digits(random.up_to(9_999), 1);
    cursor.put_byte(b'@');
    put_one(&words::DOMAINS, random, cursor);
    cursor.written_at(given).make_ascii_lowercase();
    cursor.written_at(family).make_ascii_lowercase();
}

fn url(random: &mut Random, cursor: &mut Cursor) {
    cursor.put(b"https://www.");
    put_one(&words::DOMAINS, random, cursor);
    for part in [&words::SECTIONS, &words::NOUNS] {
        cursor.put_byte(b'/');
        put_one(part, random, cursor);
    }
    cursor.put_byte(b'-');
    cursor.put_digits(random.up_to(99_999), 1);
}

fn user_agent(random: &mut Random, cursor: &mut Cursor) {
    let (before, versions, after) = random.pick(words::BROWSERS);
    cursor.put(before.as_bytes());
    cursor.put_digits(versions.start() + random.up_to(versions.end() - versions.start()), 1);
    cursor.put(after.as_bytes());
}

fn sentence(random: &mut Random, cursor: &mut Cursor) {
    use words::{ADJECTIVES, DETERMINERS, NOUNS, OCCASIONS, VERBS};
    let start = cursor.end;
    for part in [&DETERMINERS, &ADJECTIVES, &NOUNS, &VERBS, &DETERMINERS, &NOUNS, &OCCASIONS] {
        put_one(part, random, cursor);
        cursor.put_byte(b' ');
    }
    cursor.drop_trailing(b' ');
    cursor.put_byte(b'.');
    cursor.written_at(start).make_ascii_uppercase();
}
