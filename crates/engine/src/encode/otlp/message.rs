//! Writes a protobuf message front to back, without building it in memory first.

use prost::encoding::{WireType, encode_key, encode_varint};

pub struct Message(pub Vec<u8>);

impl Message {
    #[inline]
    pub fn varint(&mut self, field: u32, number: u64) {
        encode_key(field, WireType::Varint, &mut self.0);
        encode_varint(number, &mut self.0);
    }

    #[inline]
    pub fn fixed(&mut self, field: u32, bits: u64) {
        encode_key(field, WireType::SixtyFourBit, &mut self.0);
        self.0.extend(bits.to_le_bytes());
    }

    #[inline]
    pub fn bytes(&mut self, field: u32, bytes: impl AsRef<[u8]>) {
        self.nested(field, |value| value.0.extend_from_slice(bytes.as_ref()));
    }

    /// Writes the bytes that lower-case hexadecimal `digits` stand for.
    #[inline]
    pub fn bytes_from_hex(&mut self, field: u32, digits: &str) {
        let nibble = |digit: u8| (digit & 0xf) + 9 * (digit >> 6);
        let bytes =
            digits.as_bytes().as_chunks().0.iter().map(|&[high, low]| nibble(high) << 4 | nibble(low));
        self.nested(field, |value| value.0.extend(bytes));
    }

    pub fn packed_fixed(&mut self, field: u32, bits: impl Iterator<Item = u64>) {
        self.nested(field, |values| values.0.extend(bits.flat_map(u64::to_le_bytes)));
    }

    /// Writes a length-delimited field. One byte is left for the length; if that needs more, the content moves.
    #[inline]
    pub fn nested(&mut self, field: u32, write: impl FnOnce(&mut Self)) {
        encode_key(field, WireType::LengthDelimited, &mut self.0);
        let place = self.0.len();
        self.0.push(0);
        write(self);
        let length = self.0.len() - place - 1;
        if length < 0x80 { self.0[place] = length as u8 } else { self.put_long_length(place, length) }
    }

    fn put_long_length(&mut self, place: usize, length: usize) {
        let width = prost::length_delimiter_len(length);
        self.0.resize(place + width + length, 0);
        self.0.copy_within(place + 1..place + 1 + length, place + width);
        encode_varint(length as u64, &mut &mut self.0[place..]);
    }
}
