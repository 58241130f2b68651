//! The schemas that are built in.

use super::Schema;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Preset {
    /// The columns of sample_schema.json
    Sample,
    /// The three columns of the table in the Zerobus SDK examples
    AirQuality,
    /// A fleet of devices with drifting sensors and faults
    Iot,
    /// Page views and purchases, with a few very popular pages and users
    Clickstream,
    /// Nested orders with decimals, a map and a variant
    Orders,
    /// Network flow records
    Netflow,
}

impl Preset {
    pub fn schema(self) -> Schema {
        let json = match self {
            Preset::Sample => include_str!("../../../sample_schema.json"),
            Preset::AirQuality => include_str!("presets/air-quality.json"),
            Preset::Iot => include_str!("presets/iot.json"),
            Preset::Clickstream => include_str!("presets/clickstream.json"),
            Preset::Orders => include_str!("presets/orders.json"),
            Preset::Netflow => include_str!("presets/netflow.json"),
        };
        Schema::from_json(json).expect("the built-in schemas are tested")
    }
}

impl Schema {
    /// The columns of `sample_schema.json`.
    pub fn sample() -> Schema {
        Preset::Sample.schema()
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    #[test]
    fn every_built_in_schema_survives_each_format() {
        let table = "main.default.events".parse().unwrap();
        for schema in Preset::value_variants().iter().map(|preset| preset.schema()) {
            assert_eq!(Schema::from_json(&schema.to_json()).unwrap(), schema);
            let from_sql = Schema::from_ddl(&schema.create_table_sql(&table), None).unwrap();
            let from_catalog =
                Schema::from_unity_catalog(&schema.to_unity_catalog(&table).to_string()).unwrap();
            assert_eq!(from_sql, from_catalog);
            assert_eq!(schema.fit_to(&from_sql).unwrap(), schema);
        }
    }
}
