//! Two fixed-size summaries of a column's values.

const SAMPLE_SIZE: usize = 128;
const KEPT_RANGES: usize = 64;

/// A uniform random sample of a column's values.
#[derive(Clone, Default)]
pub struct Reservoir {
    pub seen: u64,
    pub values: Vec<i64>,
}

impl Reservoir {
    pub fn add(&mut self, value: i64) {
        self.seen += 1;
        if self.values.len() < SAMPLE_SIZE {
            self.values.push(value);
        } else if let Some(slot) = self.values.get_mut(rand::random_range(0..self.seen) as usize) {
            *slot = value;
        }
    }
}

/// Value ranges, with the number of rows in each. Merging keeps the widest gaps, such as that between two
/// runs, so the rows on one side of such a gap can be counted exactly.
#[derive(Clone, Default)]
pub struct Ranges(pub Vec<ValueRange>);

#[derive(Clone, Copy)]
pub struct ValueRange {
    pub min: i64,
    pub max: i64,
    pub rows: u64,
}

impl ValueRange {
    fn joined(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max), rows: self.rows + other.rows }
    }
}

impl Ranges {
    /// Adds the values of one request, as one range.
    pub fn add(&mut self, values: impl Iterator<Item = i64>) {
        self.0.extend(
            values.map(|value| ValueRange { min: value, max: value, rows: 1 }).reduce(ValueRange::joined),
        );
        self.shrink();
    }

    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
        self.shrink();
    }

    fn shrink(&mut self) {
        if self.0.len() < 2 * KEPT_RANGES {
            return;
        }
        self.0.sort_unstable_by_key(|range| range.min);
        self.close_gaps_up_to(0);
        let mut gaps: Vec<_> = self.0.windows(2).map(|pair| pair[1].min.abs_diff(pair[0].max)).collect();
        gaps.sort_unstable();
        if let Some(max_gap_to_close) = gaps.iter().nth_back(KEPT_RANGES) {
            self.close_gaps_up_to(*max_gap_to_close);
        }
    }

    fn close_gaps_up_to(&mut self, width: u64) {
        self.0.dedup_by(|next, range| {
            let is_near = next.min <= range.max.saturating_add_unsigned(width);
            if is_near {
                *range = range.joined(*next);
            }
            is_near
        });
    }
}
