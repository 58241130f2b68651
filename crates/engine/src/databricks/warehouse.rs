//! The SQL warehouses that an identity may use.

use std::fmt;

use serde::Deserialize;
use zerobus_feeder_base::net::Failure;
use zerobus_feeder_base::text::excerpt;

use super::Workspace;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Warehouse {
    pub id: String,
    name: String,
    state: String,
    warehouse_type: String,
    enable_serverless_compute: bool,
}

impl Warehouse {
    /// Whether a statement can be sent to it without starting it, which costs money.
    pub fn is_awake(&self) -> bool {
        matches!(self.state.as_str(), "RUNNING" | "STARTING")
    }

    pub fn name(&self) -> String {
        excerpt(&self.name, 40)
    }

    pub fn condition(&self) -> String {
        let serverless = if self.enable_serverless_compute { ", serverless" } else { "" };
        excerpt(&self.state.to_lowercase(), 20) + serverless
    }

    fn is_usable(&self) -> bool {
        !self.id.is_empty() && !self.state.starts_with("DELET") && self.warehouse_type != "REALTIME"
    }
}

impl fmt::Display for Warehouse {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} (id {}, {})", self.name(), excerpt(&self.id, 40), self.condition())
    }
}

impl Workspace {
    /// Lists them, best first: running, then serverless, which starts in seconds.
    pub async fn warehouses(&self) -> Result<Vec<Warehouse>, Failure> {
        let mut warehouses = self.get_pages("/api/2.0/sql/warehouses", &[], "warehouses").await?;
        warehouses.retain(Warehouse::is_usable);
        warehouses.sort_by_key(|it| (it.state != "RUNNING", !it.is_awake(), !it.enable_serverless_compute));
        Ok(warehouses)
    }
}
