//! Items that were found column by column, regrouped row by row.

pub struct Groups<T> {
    /// Where each group starts in `items`, and where the last one ends.
    pub starts: Vec<usize>,
    pub items: Vec<T>,
}

impl<T: Clone + Default> Groups<T> {
    /// A counting sort of items by their group, which keeps their order within it.
    pub fn gather(groups: usize, found: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0; groups + 1];
        found.clone().for_each(|(group, _)| starts[group + 1] += 1);
        // Each count becomes the start of its group, one place on, and moves to its end as that fills.
        let total = starts[1..].iter_mut().fold(0, |sum, count| sum + std::mem::replace(count, sum));
        let mut items = vec![T::default(); total];
        found.for_each(|(group, item)| {
            items[starts[group + 1]] = item;
            starts[group + 1] += 1;
        });
        Self { starts, items }
    }

    #[inline(always)]
    pub fn of(&self, group: usize) -> &[T] {
        &self.items[self.starts[group]..self.starts[group + 1]]
    }
}
