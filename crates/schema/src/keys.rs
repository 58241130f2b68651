//! Which columns tell one row from all others.

use std::collections::HashSet;

use super::{Column, DataType, Draw, Format, Width};

/// With this many random bits, the chance of two equal values among a trillion is below one in a million.
const MIN_UNIQUE_BITS: f64 = 100.0;

impl Column {
    /// Whether no two rows of a run have the same value.
    pub fn is_unique(&self) -> bool {
        // A sequence wraps around, after 2^64 rows divided by the powers of two in its step.
        let never_wraps = |step: i64| step.trailing_zeros() < 20;
        let never_repeats = match (&self.recipe.draw, &self.data_type) {
            (Draw::Sequence(sequence), DataType::Long)
            | (Draw::TextSequence { sequence, .. }, DataType::String(Width::Unlimited)) => {
                never_wraps(sequence.step)
            }
            (Draw::Unique { .. }, _)
            | (Draw::Formatted { format: Format::Uuid, .. }, DataType::String(Width::Unlimited)) => true,
            (Draw::Text { length, alphabet, .. }, _) => {
                let is_even = HashSet::<&char>::from_iter(alphabet).len() == alphabet.len();
                is_even && length.min as f64 * (alphabet.len() as f64).log2() >= MIN_UNIQUE_BITS
            }
            _ => false,
        };
        let is_always_so = self.incident_recipes.is_empty() && self.recipe.null_probability == 0.0;
        never_repeats && is_always_so && !self.recipe.per_entity
    }
}

#[cfg(test)]
mod tests {
    use crate::Schema;

    #[test]
    fn a_column_is_unique_only_if_its_values_cannot_repeat() {
        for (options, expected) in [
            (r#""type": "long", "sequence": {"start": 1}"#, true),
            (r#""type": "string", "sequence": {"start": 1}"#, true),
            (r#""type": "string", "format": "uuid""#, true),
            (r#""type": "string", "length": 24"#, true),
            (r#""type": "int", "unique": true"#, true),
            (r#""type": "int", "unique": true, "per_entity": true"#, false),
            (r#""type": "short", "sequence": {"start": 1}"#, false),
            (r#""type": "long", "sequence": {"start": 1, "step": 0}"#, false),
            (r#""type": "long", "sequence": {"start": 1}, "per_entity": true"#, false),
            (r#""type": "string", "format": "uuid", "nullable": true, "null_probability": 0.1"#, false),
            (r#""type": "string", "length": 24, "alphabet": "01""#, false),
            (r#""type": "long""#, false),
        ] {
            let schema =
                Schema::from_json(&format!(r#"{{"entities": 9, "columns": [{{"name": "id", {options}}}]}}"#));
            assert_eq!(schema.unwrap().columns[0].is_unique(), expected, "{options}");
        }
    }
}
