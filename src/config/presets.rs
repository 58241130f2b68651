//! What `--preset` can name: the columns of one table, or a whole scenario.

use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::schema::Preset;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PresetName {
    Table(Preset),
    Scenario(&'static ScenarioPreset),
}

#[derive(Debug, PartialEq)]
pub struct ScenarioPreset {
    pub name: &'static str,
    about: &'static str,
    /// A settings file.
    pub yaml: &'static str,
}

static SCENARIOS: [ScenarioPreset; 3] = [
    ScenarioPreset {
        name: "retail",
        about: "A scenario: customers, products, orders with their lines, shipments and deliveries",
        yaml: include_str!("presets/retail.yaml"),
    },
    ScenarioPreset {
        name: "fleet",
        about: "A scenario: vehicles, their positions and their trips",
        yaml: include_str!("presets/fleet.yaml"),
    },
    ScenarioPreset {
        name: "saas",
        about: "A scenario: accounts, users, visits, clicks, a sales funnel and an outage",
        yaml: include_str!("presets/saas.yaml"),
    },
];

impl PresetName {
    pub fn table(self) -> Option<Preset> {
        if let Self::Table(preset) = self { Some(preset) } else { None }
    }

    pub fn scenario(self) -> Option<&'static ScenarioPreset> {
        if let Self::Scenario(preset) = self { Some(preset) } else { None }
    }
}

impl ValueEnum for PresetName {
    fn value_variants<'a>() -> &'a [Self] {
        static ALL: LazyLock<Vec<PresetName>> = LazyLock::new(|| {
            let tables = Preset::value_variants().iter().copied().map(PresetName::Table);
            tables.chain(SCENARIOS.iter().map(PresetName::Scenario)).collect()
        });
        &ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        match self {
            Self::Table(preset) => preset.to_possible_value(),
            Self::Scenario(preset) => Some(PossibleValue::new(preset.name).help(preset.about)),
        }
    }
}
