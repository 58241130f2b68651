//! What may keep Zerobus from writing to a table, as far as its name and its definition tell.

use serde_json::Value;
use zerobus_feeder_base::text::excerpt;

use super::TableName;
use super::constraints::check_in_property;
use super::spark::is_computed;

/// A warning about a name that Unity Catalog takes and Zerobus may not.
pub fn table_name_warning(table: &TableName) -> Option<String> {
    table.table().contains('-').then(|| {
        format!(
            "the name of {table} has a hyphen, and Zerobus documents only letters, digits and _ for a table's name"
        )
    })
}

/// Warnings about a table, from the reply to `GET /api/2.1/unity-catalog/tables/NAME`.
pub fn table_warnings(table: &TableName, reply: &str) -> Vec<String> {
    let reply: Value = serde_json::from_str(reply).unwrap_or_default();
    let wrong_kind = unsupported_kind(&reply).map(|kind| {
        format!(
            "{table} is of the kind {kind}, and Zerobus writes only to managed Delta and streaming tables"
        )
    });
    let properties = reply["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
    let features = [
        ("generated or identity columns", columns_where(&reply, is_computed)),
        (
            "column defaults",
            columns_where(&reply, |field| field["metadata"].get("CURRENT_DEFAULT").is_some()),
        ),
        ("CHECK constraints", properties.filter_map(|key| check_in_property(key)).collect()),
    ];
    let reported = features.into_iter().filter(|(_, names)| !names.is_empty()).map(|(feature, names)| {
        let names = excerpt(&names.join(", "), 100);
        format!("{table} has {feature} ({names}), and Zerobus is reported to refuse such a table")
    });
    wrong_kind.into_iter().chain(reported).collect()
}

/// The table's type or format, if Zerobus does not write to it. A reply that leaves them out passes.
fn unsupported_kind(reply: &Value) -> Option<String> {
    match (reply["table_type"].as_str(), reply["data_source_format"].as_str()) {
        (Some("STREAMING_TABLE"), _) | (Some("MANAGED") | None, Some("DELTA") | None) => None,
        (Some("MANAGED") | None, Some(kind)) | (Some(kind), _) => Some(excerpt(kind, 40)),
    }
}

/// The names of the columns whose field in Spark's JSON passes `test`.
fn columns_where(reply: &Value, test: impl Fn(&Value) -> bool) -> Vec<&str> {
    let passes = |column: &&Value| {
        let field = column["type_json"].as_str().and_then(|field| serde_json::from_str(field).ok());
        field.is_some_and(|field| test(&field))
    };
    let columns = reply["columns"].as_array().into_iter().flatten();
    columns.filter(passes).filter_map(|column| column["name"].as_str()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_warning_names_its_cause_and_a_plain_table_has_none() {
        let with = |metadata: Value| json!({"columns": [{"name": "c", "type_json": json!({"metadata": metadata}).to_string()}]});
        for (reply, expected) in [
            (json!({}), None),
            (json!({"table_type": "MANAGED", "data_source_format": "DELTA"}), None),
            (json!({"table_type": "STREAMING_TABLE", "data_source_format": "UNITY_CATALOG"}), None),
            (with(json!({"comment": "x"})), None),
            (json!({"table_type": "MANAGED", "data_source_format": "ICEBERG"}), Some("kind ICEBERG")),
            (json!({"table_type": "EXTERNAL", "data_source_format": "DELTA"}), Some("kind EXTERNAL")),
            (with(json!({"delta.generationExpression": "1"})), Some("identity columns (c)")),
            (with(json!({"CURRENT_DEFAULT": "1"})), Some("defaults (c)")),
            (json!({"properties": {"delta.constraints.positive": "c > 0"}}), Some("constraints (positive)")),
        ] {
            let found = table_warnings(&"a.b.c".parse().unwrap(), &reply.to_string());
            assert_eq!(found.len(), usize::from(expected.is_some()), "{reply}");
            assert!(found.concat().contains(expected.unwrap_or_default()), "{found:?}");
        }
    }
}
