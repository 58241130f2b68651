//! Cuts the rows of a batch into requests that a transport's limits allow.

use std::ops::Range;

use super::encoded_batch::{Oversized, Request};
use super::spec::Limits;

/// `byte_len` gives the size of some rows, and so do the requests until their framing is added.
pub(super) fn split(
    rows: usize,
    max_rows: usize,
    limits: &Limits,
    byte_len: impl Fn(Range<usize>) -> usize,
) -> (Vec<Request>, Vec<Oversized>) {
    let (mut requests, mut oversized) = (Vec::with_capacity(rows.div_ceil(max_rows)), Vec::new());
    let mut start = 0;
    while start < rows {
        let mut count = max_rows.min(rows - start);
        let mut bytes = byte_len(start..start + count);
        while bytes > limits.request_bytes && count > 1 {
            count = (count * limits.request_bytes / bytes).max(1);
            bytes = byte_len(start..start + count);
        }
        if bytes > limits.row_bytes {
            oversized.push(Oversized { bytes, limit: limits.row_bytes });
        } else {
            requests.push(Request { rows: start..start + count, bytes });
        }
        start += count;
    }
    (requests, oversized)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut_sizes(sizes: &[usize], max_rows: usize) -> (Vec<Range<usize>>, Vec<Oversized>) {
        let (requests, oversized) =
            split(sizes.len(), max_rows, &Limits::STREAMS, |rows| sizes[rows].iter().sum());
        (requests.into_iter().map(|request| request.rows).collect(), oversized)
    }

    #[test]
    fn the_last_request_takes_the_remainder() {
        assert_eq!(cut_sizes(&[10; 7], 3), (vec![0..3, 3..6, 6..7], vec![]));
    }

    #[test]
    fn a_heavy_batch_is_cut_by_bytes() {
        let (requests, _) = cut_sizes(&[20_000; 1000], 1000);
        assert_eq!((requests.len(), requests[0].clone(), requests[19].clone()), (20, 0..52, 988..1000));
    }

    #[test]
    fn only_the_row_over_the_limit_is_left_out() {
        let (requests, oversized) = cut_sizes(&[10, 11_000_000, 10_420_224, 10], 100);
        assert_eq!(requests, [0..1, 2..3, 3..4]);
        assert_eq!(oversized, [Oversized { bytes: 11_000_000, limit: 10_420_224 }]);
    }
}
