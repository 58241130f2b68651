//! Strings that look like something: ids, addresses, names and sentences. All are ASCII.
//!
//! Host names are those set aside for documentation, so no generated mail or web address is anybody's.

use super::words::{self, Words};
use crate::buffers::ByteWriter;
use crate::schema::Format;
use crate::source::random::Random;

/// The function that writes a value of `format`, for a column of `max_chars` characters.
pub fn writer(format: Format, max_chars: usize) -> fn(&mut Random, &mut ByteWriter) {
    match format {
        Format::Uuid => uuid,
        Format::Ipv4 => ipv4,
        Format::Ipv6 => ipv6,
        Format::Mac => mac,
        Format::Email => email,
        Format::Name => name,
        Format::City => |random, out| put_one(&words::CITIES, random, out),
        Format::Country if max_chars <= 3 => |random, out| put_one(&words::COUNTRY_CODES, random, out),
        Format::Country => |random, out| put_one(&words::COUNTRIES, random, out),
        Format::Url => url,
        Format::UserAgent => user_agent,
        Format::Sentence => sentence,
    }
}

#[inline(always)]
fn put_one(words: &Words, random: &mut Random, out: &mut ByteWriter) {
    out.put_snippet(random.pick(words));
}

/// A version 4 UUID.
fn uuid(random: &mut Random, out: &mut ByteWriter) {
    let (high, low) = (random.word() & !0xf000 | 0x4000, random.word() >> 2 | 1 << 63);
    out.put_hex((high >> 32) as u32, 8);
    for group in [high, high << 16, low >> 32, low >> 16] {
        out.put_byte(b'-');
        out.put_hex(group as u32, 4);
    }
    out.put_hex(low as u32, 8);
}

/// A unicast address that is not on the loopback network.
fn ipv4(random: &mut Random, out: &mut ByteWriter) {
    let (network, word) = (1 + random.up_to(221), random.word());
    out.put_digits(network + u64::from(network >= 127), 1);
    for octet in [word & 0xff, word >> 8 & 0xff, 1 + random.up_to(253)] {
        out.put_byte(b'.');
        out.put_digits(octet, 1);
    }
}

/// A global unicast address, with all eight groups written out.
fn ipv6(random: &mut Random, out: &mut ByteWriter) {
    for half in [random.word() >> 4 | 2 << 60, random.word()] {
        for group in 0..4 {
            out.put_hex((half << (16 * group) >> 32) as u32, 4);
            out.put_byte(b':');
        }
    }
    out.drop_trailing(b':');
}

/// A unicast address.
fn mac(random: &mut Random, out: &mut ByteWriter) {
    let address = random.word() & !(1 << 56);
    for octet in 0..6 {
        out.put_hex((address << (8 * octet) >> 32) as u32, 2);
        out.put_byte(b':');
    }
    out.drop_trailing(b':');
}

fn name(random: &mut Random, out: &mut ByteWriter) {
    put_one(&words::GIVEN_NAMES, random, out);
    out.put_byte(b' ');
    put_one(&words::FAMILY_NAMES, random, out);
}

fn email(random: &mut Random, out: &mut ByteWriter) {
    let given = out.end;
    put_one(&words::GIVEN_NAMES, random, out);
    out.put_byte(b'.');
    let family = out.end;
    put_one(&words::FAMILY_NAMES, random, out);
    out.put_digits(random.up_to(9_999), 1);
    out.put_byte(b'@');
    put_one(&words::DOMAINS, random, out);
    out.written_at(given).make_ascii_lowercase();
    out.written_at(family).make_ascii_lowercase();
}

fn url(random: &mut Random, out: &mut ByteWriter) {
    out.put(b"https://www.");
    put_one(&words::DOMAINS, random, out);
    for part in [&words::SECTIONS, &words::NOUNS] {
        out.put_byte(b'/');
        put_one(part, random, out);
    }
    out.put_byte(b'-');
    out.put_digits(random.up_to(99_999), 1);
}

fn user_agent(random: &mut Random, out: &mut ByteWriter) {
    let (before, versions, after) = random.pick(words::BROWSERS);
    out.put(before.as_bytes());
    out.put_digits(versions.start() + random.up_to(versions.end() - versions.start()), 1);
    out.put(after.as_bytes());
}

fn sentence(random: &mut Random, out: &mut ByteWriter) {
    use words::{ADJECTIVES, DETERMINERS, NOUNS, OCCASIONS, VERBS};
    let start = out.end;
    for part in [&DETERMINERS, &ADJECTIVES, &NOUNS, &VERBS, &DETERMINERS, &NOUNS, &OCCASIONS] {
        put_one(part, random, out);
        out.put_byte(b' ');
    }
    out.drop_trailing(b' ');
    out.put_byte(b'.');
    out.written_at(start).make_ascii_uppercase();
}
