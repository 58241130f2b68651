//! How many rows a schema has before a `unique` column runs out of values.

use std::fmt;

use super::{Draw, Schema};

#[derive(Clone, Debug, PartialEq)]
pub struct RowLimit {
    /// Row numbers must stay below this.
    pub rows: u64,
    /// The path of the column that has no more values.
    pub column: String,
    /// The table follows another, so its row numbers may have gaps.
    has_gaps: bool,
}

impl Schema {
    /// The tightest limit, if there is any.
    pub fn row_limit(&self) -> Option<RowLimit> {
        let has_gaps = self.surroundings.parent.is_some();
        let limits = self.placed().into_iter().filter_map(|placed| match placed.column.recipe.draw {
            Draw::Unique { count, .. } if !placed.is_per_entity(&placed.column.recipe) => {
                Some(RowLimit { rows: count, column: placed.path, has_gaps })
            }
            _ => None,
        });
        limits.min_by_key(|limit| limit.rows)
    }
}

impl RowLimit {
    /// Says that the values are too few for `what`, and what to do.
    pub fn too_few_for(&self, what: impl fmt::Display) -> String {
        let Self { rows, column, has_gaps } = self;
        let gaps = match has_gaps {
            true => {
                " (with `for_each`, each parent uses up as many as `repeat` allows, whatever `where` says)"
            }
            false => "",
        };
        format!(
            "column `{column}` is `unique` and has {rows} values, too few for {what}{gaps}; \
             give it more values, or send fewer rows"
        )
    }
}
