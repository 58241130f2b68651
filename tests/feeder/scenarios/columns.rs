//! Columns that are worked out from others, and columns in YAML.

use serde_json::json;

use super::*;

fn rows(yaml: &str) -> Vec<Value> {
    let run = with_scenario(yaml)
        .feeder(&format!("generate --config scenario.yaml --seed 1 --count 200 {CLOCK}"))
        .run();
    run.exits(0).json_lines()
}

#[test]
fn an_expression_reaches_columns_beside_it_and_around_it_in_any_order() {
    let rows = rows(
        r#"
columns:
  - {name: doubled, expr: sum * 2}
  - {name: sum, expr: box.a + hidden}
  - {name: hidden, omit: true, type: int, min: 7, max: 7}
  - {name: unused, omit: true, type: interval}
  - name: box
    type: struct
    fields:
      - {name: b, expr: box.a + a + hidden + inner}
      - {name: a, type: int, max: 100}
      - {name: inner, omit: true, expr: 1}
  - name: items
    type: array
    element:
      type: struct
      fields: [{name: n, type: int, max: 9}, {name: scaled, expr: n * sum}]
  - {name: count, expr: size(items)}
  - {name: copy, expr: items}
  - {name: short, type: varchar(3), expr: "'äöüß'"}
  - {name: root, expr: sqrt(-1)}
"#,
    );
    for row in rows {
        let (a, items) = (int(&row["box"], "a"), row["items"].as_array().unwrap());
        assert_eq!(row["box"], json!({"b": 2 * a + 8, "a": a}));
        assert_eq!(
            [int(&row, "sum"), int(&row, "doubled"), int(&row, "count")],
            [a + 7, 2 * a + 14, items.len() as i64]
        );
        assert!(items.iter().all(|item| int(item, "scaled") == int(item, "n") * (a + 7)));
        assert_eq!(
            [&row["copy"], &row["short"], &row["root"], &row["hidden"]],
            [&row["items"], &json!("äöü"), &Value::Null, &Value::Null]
        );
    }
}

#[test]
fn cases_follow_a_hidden_column_and_what_an_incident_makes_of_it() {
    let rows = rows(
        "
eps: 10
columns:
  - {name: id, type: long, sequence: {}}
  - {name: kind, omit: true, type: string, choices: [small, large], weights: [1, 0]}
  - {name: size, type: int, max: 9, cases: {column: kind, when: {large: {expr: id + 1000}}}}
incidents:
  growth: {at: 5s, for: 5s, where: id % 2 = 0 AND size < 10, set: {kind: {choices: [large]}}}
",
    );
    for row in rows {
        let (id, size) = (int(&row, "id"), int(&row, "size"));
        assert!(if (50..100).contains(&id) && id % 2 == 0 { size == id + 1000 } else { size < 10 }, "{row}");
    }
}

#[test]
fn a_null_where_a_value_is_needed_makes_the_row_invalid_and_names_the_expression() {
    let required = "{name: share, required: true, type: double, expr: 1 / (id % 4)}";
    let in_array = "{name: share, type: array, element: {expr: 1 / (id % 4)}}";
    each([required, in_array].into_iter().zip(["grpc-proto", "arrow"]), |(column, transport)| {
        let folder = with_scenario(&format!("columns: [{{name: id, type: long, sequence: {{}}}}, {column}]"));
        let flags = format!("--config scenario.yaml --local --count 20 --eps 100 --transport {transport}");
        let run = folder
            .feeder(&flags)
            .flags("--report report.json")
            .run()
            .exits(1)
            .says("gave NULL: 1 / (id % 4)");
        assert_eq!([run.rows("acked"), run.rows("invalid")], [15, 5]);
        let written = folder.feeder("generate --config scenario.yaml --count 8").run().exits(1).json_lines();
        assert_eq!(Vec::from_iter(written.iter().map(|row| int(row, "id"))), [1, 2, 3, 5, 6, 7]);
    });
}

#[test]
fn a_yaml_schema_gives_the_rows_of_the_same_json_with_every_digit() {
    let folder = Folder::new();
    folder.write(
        "a.json",
        r#"[{"name": "big", "type": "decimal(30,2)", "min": 1000000000000000000.01, "max": 1000000000000000000.03},
            {"name": "other", "type": "decimal(30,2)", "min": 1000000000000000000.01, "max": 1000000000000000000.03},
            {"name": "zip", "type": "string", "choices": ["01067", "NO"]}]"#,
    );
    let yaml = "columns:
  - &big {name: big, type: 'decimal(30,2)', min: 1000000000000000000.01, max: 1000000000000000000.03}
  - {<<: *big, name: other}
  - name: zip # a comment
    type: string
    choices: [01067, NO]
";
    folder.write("a.yaml", yaml).write("b.YML", format!("\u{feff}---\n{}", yaml.replace('\n', "\r\n")));
    let rows = |file| folder.feeder(&format!("generate --seed 1 --schema-file {file}")).run().exits(0).stdout;
    assert!(rows("a.json").contains("1000000000000000000.02"));
    assert_eq!([rows("a.yaml"), rows("b.YML")], [rows("a.json"), rows("a.json")]);
}

#[test]
fn a_reference_holds_the_value_that_the_narrower_table_got() {
    let folder = with_scenario(
        "namespace: main.default
tables:
  parents: {count: 30, columns: [{name: id, type: long}]}
  children: {eps: 1000, count: 100, columns: [{name: id, references: parents.id}]}",
    );
    let server = Server::with(|options| {
        options.tables =
            vec![("main.default.parents".parse().unwrap(), crate::support::columns("id SMALLINT"))];
    });
    feed(&folder, &server, "").run().exits(0);
    let tables = stored(&server, &["parents", "children"]);
    assert_eq!(tables["children"].iter().filter(|child| tables["parents"].contains(child)).count(), 100);
}
