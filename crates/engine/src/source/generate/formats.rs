//! Strings that look like something: ids, addresses, names and sentences. All are ASCII.
//!
//! Host names are those set aside for documentation, so no generated mail or web address is anybody's.

use zerobus_feeder_schema::Format;

use super::permutation::{Digits, Permutation, Serials};
use super::words::{self, Words};
use super::{Context, FillFn, text};
use crate::buffers::ByteWriter;
use crate::source::random::Random;

/// `None` for a format that is only drawn as a part of a whole person, place or product.
pub fn fill(context: Context, prefix: &str, format: Format) -> Option<FillFn> {
    let write: fn(&mut Random, &mut ByteWriter) = match format {
        Format::Uuid => |random, out| uuid(random.word(), random.word() >> 2, out),
        Format::Ipv4 => |random, out| {
            let (network, word) = (random.up_to(221), random.word());
            ipv4([network, word & 0xff, word >> 8 & 0xff, random.up_to(253)], out);
        },
        Format::Ipv6 => |random, out| ipv6(random.word(), random.word(), out),
        Format::Mac => |random, out| mac(random.word(), out),
        Format::Email => email,
        Format::Name => name,
        Format::City => |random, out| put_one(&words::CITIES, random, out),
        Format::Country if format.within(text::max_chars(context, prefix)) == Format::CountryCode => {
            |random, out| put_one(&words::COUNTRY_CODES, random, out)
        }
        Format::Country => |random, out| put_one(&words::COUNTRIES, random, out),
        Format::Url => |random, out| {
            url_before_number(random, out);
            out.put_digits(random.up_to(99_999), 1);
        },
        Format::UserAgent => user_agent,
        Format::Sentence => sentence,
        _ => return None,
    };
    let seed = context.seed;
    Some(text::formatted(context, prefix, move |cell, out| write(&mut cell.random(seed), out)))
}

/// Ids and addresses of which none repeats. `order` is over as many values as the format has.
pub fn unique(context: Context, prefix: &str, format: Format, order: Permutation) -> FillFn {
    let (seed, serials) = (context.seed, Serials::new(context.seed));
    text::formatted(context, prefix, move |cell, out| {
        let mut random = cell.random(seed);
        match format {
            Format::Uuid => uuid(random.word(), order.of(cell), out),
            Format::Ipv4 => {
                let mut digits = Digits::new(Some(&order), cell, random);
                ipv4([222, 256, 256, 254].map(|count| digits.next(count)), out);
            }
            Format::Ipv6 => ipv6(random.word(), order.of(cell), out),
            Format::Mac => {
                // The first 7 bits, a gap for the one that marks a multicast address, and the other 40.
                let bits = order.of(cell);
                mac(bits >> 40 << 57 | bits << 24 >> 8, out);
            }
            _ => {
                url_before_number(&mut random, out);
                out.put_digits(serials.of(cell), 1);
            }
        }
    })
}

#[inline(always)]
pub fn put_one(words: &Words, random: &mut Random, out: &mut ByteWriter) {
    out.put_snippet(random.pick(words));
}

/// A version 4 UUID. `low` has 62 bits.
fn uuid(high: u64, low: u64, out: &mut ByteWriter) {
    let (high, low) = (high & !0xf000 | 0x4000, low | 1 << 63);
    out.put_hex((high >> 32) as u32, 8);
    for group in [high, high << 16, low >> 32, low >> 16] {
        out.put_byte(b'-');
        out.put_hex(group as u32, 4);
    }
    out.put_hex(low as u32, 8);
}

/// A unicast address that is not on the loopback network, from one of 222 networks and one of 254 hosts.
fn ipv4([network, second, third, host]: [u64; 4], out: &mut ByteWriter) {
    let network = 1 + network;
    out.put_digits(network + u64::from(network >= 127), 1);
    for octet in [second, third, 1 + host] {
        out.put_byte(b'.');
        out.put_digits(octet, 1);
    }
}

/// A global unicast address, with all eight groups written out.
fn ipv6(high: u64, low: u64, out: &mut ByteWriter) {
    for half in [high >> 4 | 2 << 60, low] {
        for group in 0..4 {
            out.put_hex((half << (16 * group) >> 32) as u32, 4);
            out.put_byte(b':');
        }
    }
    out.drop_trailing(b':');
}

/// A unicast address, from the first 48 bits.
fn mac(bits: u64, out: &mut ByteWriter) {
    let address = bits & !(1 << 56);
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

fn url_before_number(random: &mut Random, out: &mut ByteWriter) {
    out.put(b"https://www.");
    put_one(&words::DOMAINS, random, out);
    for part in [&words::SECTIONS, &words::NOUNS] {
        out.put_byte(b'/');
        put_one(part, random, out);
    }
    out.put_byte(b'-');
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
