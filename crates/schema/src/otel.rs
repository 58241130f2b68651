//! The three tables that OTLP fills, in version 2 of their layout.

use super::{Schema, TableName};

const TABLES: &str = include_str!("otel.sql");
const PROPERTIES: &str = "'otel.schemaVersion' = 'v2', 'delta.checkpointPolicy' = 'classic'";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signal {
    Spans,
    Logs,
    Metrics,
}

impl Signal {
    pub const ALL: [Signal; 3] = [Signal::Spans, Signal::Logs, Signal::Metrics];

    pub fn name(self) -> &'static str {
        match self {
            Signal::Spans => "spans",
            Signal::Logs => "logs",
            Signal::Metrics => "metrics",
        }
    }

    pub fn table(self, prefix: &TableName) -> TableName {
        prefix.with_suffix(&self.suffix())
    }

    pub fn suffix(self) -> String {
        format!("_otel_{}", self.name())
    }

    /// The columns of the signal's table.
    pub fn schema(self) -> Schema {
        let table = "any.any.prefix".parse().ok().map(|prefix| self.table(&prefix));
        Schema::from_ddl(TABLES, table.as_ref()).expect("the built-in tables are tested")
    }
}

pub fn create_table_sql(signal: Signal, prefix: &TableName) -> String {
    let clustering = match signal {
        Signal::Spans => "`time`, `service_name`, `trace_id`",
        Signal::Logs | Signal::Metrics => "`time`, `service_name`",
    };
    let table = signal.schema().create_table_sql(&signal.table(prefix));
    format!("{table}\nCLUSTER BY ({clustering})\nTBLPROPERTIES ({PROPERTIES})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_table_has_its_documented_columns_and_a_time() {
        assert_eq!(Signal::ALL.map(|signal| signal.schema().columns.len()), [24, 19, 20]);
        for signal in Signal::ALL {
            assert_eq!(signal.schema().time_column(None).unwrap().name, "time");
        }
    }
}
