//! The variable-length integers of protobuf and Avro.

use crate::buffers::ByteWriter;

pub const MAX_VARINT_BYTES: usize = 10;

impl ByteWriter<'_> {
    /// Writes a varint without a loop, whose end could not be predicted for random numbers.
    #[inline(always)]
    pub fn put_varint(&mut self, number: u64) {
        const CONTINUED: u64 = u64::from_le_bytes([0x80; 8]);
        // The low 56 bits, seven to a byte.
        let halves = (number & 0x0fff_ffff) | (number & 0x00ff_ffff_f000_0000) << 4;
        let quarters = (halves & 0x0000_3fff_0000_3fff) | (halves & 0x0fff_c000_0fff_c000) << 2;
        let bytes = (quarters & 0x007f_007f_007f_007f) | (quarters & 0x3f80_3f80_3f80_3f80) << 1;
        if number >> 56 == 0 {
            let last = (bytes | 1).ilog2() as usize / 8;
            self.put_first(&(bytes | (CONTINUED & ((1 << (8 * last)) - 1))).to_le_bytes(), last + 1);
        } else {
            self.put(&(bytes | CONTINUED).to_le_bytes());
            self.put_first(&[(number >> 56) as u8, 1], 1 + (number >> 63) as usize);
        }
    }

    /// Writes a varint that is usually one byte.
    #[inline(always)]
    pub fn put_length(&mut self, length: usize) {
        if length < 0x80 { self.put_byte(length as u8) } else { self.put_varint(length as u64) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varints_of_every_length_are_those_of_prost() {
        for shift in 0..64 {
            for number in [1 << shift, (1 << shift) - 1, u64::MAX >> shift, 0xdb4f_0b91_75ae_2165 >> shift] {
                let mut expected = Vec::new();
                prost::encoding::encode_varint(number, &mut expected);
                assert_eq!(ByteWriter::written(MAX_VARINT_BYTES, |out| out.put_varint(number)), expected);
                assert_eq!(
                    ByteWriter::written(MAX_VARINT_BYTES, |out| out.put_length(number as usize)),
                    expected
                );
            }
        }
    }
}
