//! The emulator as a client of any make meets it: its command, its checks of rows, and its workspace.

use chrono::Utc;
use reqwest::{Client, Method};
use serde_json::{Value, json};
use zerobus_feeder::emulator::{ADMIN_TOKEN, CLIENT_ID, CLIENT_SECRET, WAREHOUSE_ID, WORKSPACE_ID};
use zerobus_feeder::schema::Schema;

use crate::support::{Folder, ROW_TRANSPORTS, SHOP, Server, TABLE, columns, faults, wait_until};

/// A client written from the service's documentation, with none of the feeder's code.
pub struct Caller {
    url: String,
    http: Client,
    runtime: tokio::runtime::Runtime,
}

impl Caller {
    pub fn new(url: &str) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let http = Client::builder().no_proxy().tls_built_in_root_certs(false).build().unwrap();
        Self { url: url.into(), http, runtime }
    }

    fn send(&self, request: reqwest::RequestBuilder) -> (u16, Value) {
        self.runtime.block_on(async {
            let reply = request.send().await.unwrap();
            (reply.status().as_u16(), reply.json().await.unwrap_or_default())
        })
    }

    pub fn call(&self, method: Method, path: &str, token: &str, body: impl ToString) -> (u16, Value) {
        let request = self.http.request(method, format!("{}{path}", self.url)).bearer_auth(token);
        self.send(request.header("content-type", "application/json").body(body.to_string()))
    }

    pub fn ask_token(&self, client: &str, secret: &str, table: &str) -> (u16, Value) {
        self.ask_token_for_workspace(client, secret, table, WORKSPACE_ID)
    }

    fn ask_token_for_workspace(&self, client: &str, secret: &str, table: &str, id: &str) -> (u16, Value) {
        let (schema, _) = table.rsplit_once('.').unwrap();
        let (catalog, _) = schema.split_once('.').unwrap();
        let details = json!([
            {"privileges": ["USE CATALOG"], "object_type": "CATALOG", "object_full_path": catalog},
            {"privileges": ["USE SCHEMA"], "object_type": "SCHEMA", "object_full_path": schema},
            {"privileges": ["SELECT", "MODIFY"], "object_type": "TABLE", "object_full_path": table},
        ]);
        let form = [
            ("grant_type", "client_credentials"),
            ("scope", "all-apis"),
            ("resource", &format!("api://databricks/workspaces/{id}/zerobusDirectWriteApi")),
            ("authorization_details", &details.to_string()),
        ];
        self.send(
            self.http
                .post(format!("{}/oidc/v1/token", self.url))
                .basic_auth(client, Some(secret))
                .form(&form),
        )
    }

    pub fn token(&self) -> String {
        self.token_for_workspace(WORKSPACE_ID)
    }

    pub fn token_for_workspace(&self, id: &str) -> String {
        let (_, reply) = self.ask_token_for_workspace(CLIENT_ID, CLIENT_SECRET, TABLE, id);
        reply["access_token"].as_str().unwrap().into()
    }

    pub fn insert(&self, rows: impl ToString) -> (u16, Value) {
        self.call(Method::POST, &format!("/zerobus/v1/tables/{TABLE}/insert"), &self.token(), rows)
    }

    /// The one row of the result, or the error's message.
    pub fn sql(&self, statement: &str) -> Result<Value, String> {
        let request = json!({"statement": statement, "warehouse_id": WAREHOUSE_ID});
        let (_, reply) = self.call(Method::POST, "/api/2.0/sql/statements", ADMIN_TOKEN, request);
        match reply["status"]["error"]["message"].as_str() {
            Some(message) => Err(message.into()),
            None => Ok(reply["result"]["data_array"][0].clone()),
        }
    }
}

const EVERY_KIND: &str = "id BIGINT NOT NULL, tiny TINYINT, ratio FLOAT, price DECIMAL(5,2), code VARCHAR(3), \
    blob BINARY, at TIMESTAMP, extra VARIANT, tags ARRAY<STRING>, counts MAP<INT, BOOLEAN>, \
    home STRUCT<zip: STRING NOT NULL>";

#[test]
fn a_row_that_does_not_fit_is_refused_with_the_reason_and_nothing_of_its_request_is_stored() {
    let server = Server::with_columns(EVERY_KIND);
    let caller = Caller::new(server.url());
    for (row, reason) in [
        (r#"{}"#, "missing required field 'id'"),
        (r#"{"id":null}"#, "missing required field 'id'"),
        (r#"{"id":1,"id":2}"#, "duplicate field 'id'"),
        (r#"{"id":1,"ip":2}"#, "unrecognized field name 'ip' at line 1"),
        (r#"{"id":1.5}"#, "expected an integer"),
        (r#"{"id":9223372036854775808}"#, "expected an integer"),
        (r#"{"id":1,"tiny":128}"#, "128 is out of range"),
        (r#"{"id":1,"ratio":1e39}"#, "out of range"),
        (r#"{"id":1,"price":1.5}"#, "expected a string"),
        (r#"{"id":1,"price":"1000.00"}"#, "not a DECIMAL(5,2)"),
        (r#"{"id":1,"price":"1.005"}"#, "not a DECIMAL(5,2)"),
        (r#"{"id":1,"code":"abcd"}"#, "longer than 3 characters"),
        (r#"{"id":1,"blob":"a!=="}"#, "invalid base64"),
        (r#"{"id":1,"at":"2026-01-01T00:00:00Z"}"#, "invalid digit found in string"),
        (r#"{"id":1,"extra":{"a":1}}"#, "invalid type: map, expected a string"),
        (r#"{"id":1,"extra":"{a"}"#, "invalid JSON in a VARIANT"),
        (r#"{"id":1,"tags":["a",null]}"#, "holds a null"),
        (r#"{"id":1,"tags":"a"}"#, "expected a sequence"),
        (r#"{"id":1,"counts":{"x":true}}"#, "invalid digit"),
        (r#"{"id":1,"counts":{"1":true,"01":false}}"#, "duplicate map key '1'"),
        (r#"{"id":1,"home":{}}"#, "missing required field 'zip'"),
        (r#"7"#, "expected a record"),
    ] {
        let (status, reply) = caller.insert(format!(r#"[{{"id":0}},{row}]"#));
        let message = reply["message"].as_str().unwrap_or_default();
        assert_eq!(status, 400, "{row}");
        assert!(message.contains(reason) && message.contains("Error Code: 4044"), "{row}: {message}");
    }
    assert_eq!(server.counters().rows, 0);
}

#[test]
fn rows_are_recorded_in_one_form_however_they_were_spelled() {
    let server = Server::with_columns(EVERY_KIND);
    let row = json!({"counts": {"2": true, "1": false}, "id": "9007199254740993", "ratio": 0.1, "price": "-01.5",
                     "code": "äöü", "tiny": null, "tags": [], "extra": r#"{ "b": 1, "a": [2] }"#});
    assert_eq!(Caller::new(server.url()).insert(json!([row])), (200, json!({})));
    let recorded = r#"{"id":9007199254740993,"ratio":0.1,"price":"-1.50","code":"äöü","extra":"{\"a\":[2],\"b\":1}","counts":{"1":false,"2":true}}"#;
    assert_eq!(Vec::from_iter(server.distinct_rows()), [recorded]);
}

#[test]
fn a_request_needs_a_token_for_its_own_table_and_must_fit_the_size_limit() {
    let server = Server::with_columns("text STRING");
    let caller = Caller::new(server.url());
    let insert = |table: &str, token: &str| {
        caller.call(Method::POST, &format!("/zerobus/v1/tables/{table}/insert"), token, "[{}]").0
    };
    assert_eq!(insert(TABLE, "made-up"), 401);
    assert_eq!(insert(&format!("{TABLE}_otel_logs"), &caller.token()), 403);
    assert_eq!(insert("main.default.absent", &caller.token()), 404);
    let (status, reply) = caller.insert(json!([{"text": "x".repeat(10 << 20)}]));
    assert_eq!((status, &reply["error_code"]), (400, &json!("OUT_OF_RANGE")));
    assert_eq!(server.counters().rows, 0);
}

#[test]
fn a_new_principal_gets_a_token_only_when_it_holds_all_four_privileges() {
    let server = Server::without_tables();
    let caller = Caller::new(server.url());
    let create = |path: &str, body: Value| caller.call(Method::POST, path, ADMIN_TOKEN, body).1;
    let principal = create("/api/2.0/preview/scim/v2/ServicePrincipals", json!({"displayName": "loader"}));
    let [id, client] = ["id", "applicationId"].map(|key| principal[key].as_str().unwrap());
    let secret = create(&format!("/api/2.0/accounts/servicePrincipals/{id}/credentials/secrets"), json!({}));
    let ask = || caller.ask_token(client, secret["secret"].as_str().unwrap(), "my-cat.s.t");

    let create_table = "CREATE TABLE `my-cat`.`s`.`t` (`id` BIGINT) USING DELTA";
    assert!(caller.sql(create_table).unwrap_err().contains("CATALOG_NOT_FOUND"));
    for statement in [
        "CREATE CATALOG IF NOT EXISTS `my-cat`",
        "CREATE SCHEMA IF NOT EXISTS `my-cat`.`s`",
        create_table,
        &format!("GRANT USE CATALOG ON CATALOG `my-cat` TO `{client}`"),
        &format!("GRANT MODIFY, SELECT ON TABLE `my-cat`.`s`.`t` TO `{client}`"),
        &format!("GRANT USE SCHEMA ON SCHEMA `my-cat`.`s` TO `{client}`"),
    ] {
        assert_eq!(ask().1["error"], "invalid_authorization_details", "before {statement}");
        caller.sql(statement).unwrap();
    }
    assert_eq!(ask().0, 200);
    assert_eq!(caller.ask_token(client, "wrong", "my-cat.s.t").1["error"], "invalid_client");
    assert!(caller.sql(create_table).unwrap_err().contains("ALREADY_EXISTS"));
}

#[test]
fn queries_count_committed_rows_and_measure_their_age() {
    let server = Server::with_columns("ms BIGINT, name STRING");
    let caller = Caller::new(server.url());
    let now = Utc::now().timestamp_millis();
    let rows: Value = (1..=100).map(|hours| json!({"ms": now - hours * 3_600_000})).collect();
    assert_eq!(caller.insert(rows).0, 200);
    let count = format!("SELECT count(*) FROM {TABLE}");
    wait_until("the rows are committed", || caller.sql(&count).unwrap() == json!(["100"]));

    let figures = caller.sql(&format!(
        "SELECT count(age), min(age), percentile_approx(age, 0.5), avg(age), max(age), count(never) FROM (\
         SELECT (unix_micros(_metadata.file_modification_time) - ms * 1000) / 3.6e9 AS age, \
         CASE WHEN 0 >= 1 THEN ms END AS never FROM {TABLE} WHERE ms >= {}) AS ages",
        now - 9 * 3_600_000
    ));
    let whole = |cell: &Value| cell.as_str().unwrap().parse::<f64>().unwrap().round() as u32;
    assert_eq!(
        figures.unwrap().as_array().unwrap().iter().map(whole).collect::<Vec<_>>(),
        [9, 1, 5, 5, 9, 0]
    );
    assert!(
        caller.sql(&format!("SELECT max(absent) FROM {TABLE}")).unwrap_err().contains("UNRESOLVED_COLUMN")
    );
}

/// Inserts rows, and waits until the table has `total`.
fn commit(caller: &Caller, rows: impl IntoIterator<Item = Value>, total: u64) {
    assert_eq!(caller.insert(Value::from_iter(rows)).0, 200);
    let count = format!("SELECT count(*) FROM {TABLE}");
    wait_until("the rows are committed", || caller.sql(&count).unwrap() == json!([total.to_string()]));
}

#[test]
fn distinct_values_are_counted_as_sql_counts_them() {
    for is_recorded in [true, false] {
        let server = Server::with(|options| {
            options.tables[0].1 = columns("id BIGINT, name STRING, price DECIMAL(5,2), ratio FLOAT");
            options.record.take_if(|_| !is_recorded);
        });
        let caller = Caller::new(server.url());
        let rows = [
            json!({"id": 9007199254740992u64, "name": "a", "price": "1.5", "ratio": 0.5}),
            json!({"id": 9007199254740993u64, "name": "a", "price": "1.50", "ratio": 0.25}),
            json!({"id": 9007199254740993u64, "name": "a", "ratio": 0.5}),
            json!({"id": 1, "name": "b"}),
            json!({"id": 1}),
        ];
        commit(&caller, rows, 5);
        for (aggregate, filter, expected) in [
            ("count(DISTINCT id)", "", "3"),
            ("count(DISTINCT id)", "WHERE id > 9007199254740992", "1"),
            ("count(name)", "", "4"),
            ("count(DISTINCT name)", "", "2"),
            ("count(DISTINCT price)", "", "1"),
            ("count(DISTINCT ratio)", "", "2"),
            ("count(DISTINCT id, name)", "", "3"),
            ("count(DISTINCT struct(id, name))", "", "4"),
        ] {
            let query = format!("SELECT {aggregate} FROM {TABLE} {filter}");
            assert_eq!(caller.sql(&query), Ok(json!([expected])), "{query}");
        }
    }
}

#[test]
fn a_row_has_the_same_values_on_every_transport() {
    let server = Server::with(|options| options.record = None);
    for transport in ROW_TRANSPORTS {
        let flags = format!("--transport {transport} --seed 1 --count 50 --eps 1000 --clock 2026-01-01");
        Folder::new().feed(&server, &flags).flags("--preset sample").run().exits(0);
    }
    let names: Vec<_> = Schema::sample().columns.into_iter().map(|column| column.name).collect();
    let query = format!("SELECT count(*), count(DISTINCT struct({})) FROM {TABLE}", names.join(", "));
    let caller = Caller::new(server.url());
    let rows = (50 * ROW_TRANSPORTS.len()).to_string();
    wait_until("the rows are committed", || caller.sql(&query).unwrap()[0] == rows);
    assert_eq!(caller.sql(&query).unwrap()[1], "50");
}

#[test]
fn sql_that_is_not_computed_is_an_error() {
    let server = Server::with_columns("id BIGINT, name STRING, at TIMESTAMP, tags ARRAY<STRING>");
    let caller = Caller::new(server.url());
    commit(&caller, [json!({"id": 9007199254740993u64, "name": "a", "at": 1}), json!({"id": 1})], 2);
    for query in [
        "SELECT count(*) FROM @ GROUP BY id",
        "SELECT count(*) FROM @ GROUP BY ALL",
        "SELECT count(*) FROM @ HAVING count(*) > 5",
        "SELECT count(*) FROM @ LIMIT 0",
        "SELECT count(*) FROM @ OFFSET 1",
        "SELECT count(*) FILTER (WHERE id > 5) FROM @",
        "SELECT count(*) OVER () FROM @",
        "SELECT count(*) FROM @, @",
        "SELECT count(*) FROM @ a JOIN @ b ON a.id = b.id",
        "SELECT count(*) FROM @ LATERAL VIEW explode(tags) AS tag",
        "SELECT count(*) FROM @ TABLESAMPLE (50 PERCENT)",
        "SELECT count(*) FROM @ VERSION AS OF 0",
        "SELECT count(*) FROM @ UNION ALL SELECT count(*) FROM @",
        "WITH few AS (SELECT id FROM @) SELECT count(*) FROM @",
        "SELECT count(*) FROM (SELECT DISTINCT id FROM @)",
        "SELECT count(*) FROM (SELECT id FROM @ LIMIT 1)",
        "SELECT count(*) FROM (SELECT max(id) FROM @)",
        "SELECT max(id) FROM (SELECT at FROM @)",
        "SELECT count(*) FROM @ WHERE name >= 1",
        "SELECT count(*) FROM @ WHERE id",
        "SELECT count(*) FROM @ WHERE at > 5",
        "SELECT count(DISTINCT *) FROM @",
        "SELECT count(DISTINCT tags) FROM @",
        "SELECT avg(DISTINCT id) FROM @",
        "SELECT max(name) FROM @",
        "SELECT max(at) FROM @",
        "SELECT max(id) FROM @",
        "SELECT min(id * id) FROM @",
        "SELECT min(id / 0) FROM @",
        "SELECT id FROM @",
    ] {
        let answer = caller.sql(&query.replace('@', TABLE));
        assert!(answer.as_ref().is_err_and(|error| !error.contains("NOT_FOUND")), "{query}: {answer:?}");
    }
}

#[test]
fn beyond_its_limit_the_emulator_refuses_what_it_cannot_count_exactly() {
    let padding = (0..998).map(|index| format!(", c{index} INT")).collect::<String>();
    let server = Server::with(|options| {
        options.tables[0].1 = columns(&format!("at BIGINT, name STRING{padding}"));
        options.record = None;
    });
    let caller = Caller::new(server.url());
    let rows = |times: std::ops::Range<i64>| times.map(|at| json!({"at": at, "name": "a"}));
    let ask = |aggregate: &str, since: i64| {
        caller.sql(&format!("SELECT {aggregate} FROM {TABLE} WHERE at >= {since}"))
    };
    commit(&caller, rows(0..2000), 2000);
    assert_eq!(ask("count(*), count(DISTINCT name)", 500), Ok(json!(["1500", "1"])));

    commit(&caller, rows(3000..3007), 2007);
    assert_eq!(ask("count(*)", 2500), Ok(json!(["7"])));
    assert_eq!(ask("percentile_approx(at, 0.5)", 2500), Ok(json!(["3003"])));
    for (aggregate, since) in [("count(DISTINCT name)", 0), ("count(*)", 500), ("avg(at)", 0)] {
        assert!(ask(aggregate, since).unwrap_err().contains("2,000,000 values"), "{aggregate}");
    }
}

#[test]
fn lost_rows_are_missing_from_every_query() {
    let server = Server::with(|options| {
        options.tables[0].1 = columns("id BIGINT");
        options.faults = faults("--lose 4 --lose-after 6");
    });
    let caller = Caller::new(server.url());
    let rows = |ids: std::ops::Range<i64>| ids.map(|id| json!({"id": id}));
    commit(&caller, rows(0..8), 6);
    commit(&caller, rows(8..12), 8);
    for (aggregate, expected) in [
        ("count(*)", "2"),
        ("count(DISTINCT id)", "2"),
        ("min(id)", "10"),
        ("percentile_approx(id, 0)", "10"),
    ] {
        assert_eq!(
            caller.sql(&format!("SELECT {aggregate} FROM {TABLE} WHERE id >= 6")),
            Ok(json!([expected]))
        );
    }
}

#[cfg(unix)]
#[test]
fn the_command_prints_its_url_first_records_rows_and_tells_its_totals_when_stopped() {
    use nix::sys::signal::Signal;

    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let folder = Folder::new();
        folder.write("table.sql", "CREATE TABLE t (id INT)");
        let mut running =
            folder.feeder("emulator --schema-file table.sql --ack-delay 0 --record rows.jsonl").spawn();
        running.wait_for_stderr("--endpoint");
        assert_eq!(Caller::new(running.stdout().trim()).insert(r#"[{"id":1},{"id":2}]"#).0, 200);
        assert_eq!(folder.read("rows.jsonl"), "{\"id\":1}\n{\"id\":2}\n");
        running.signal(signal);
        running.finish().exits(0).says("Stored 2 rows");
    }
}

#[test]
fn a_bad_option_of_the_command_is_status_2_with_the_cause() {
    let taken = Server::start();
    let port = taken.url().rsplit(':').next().unwrap();
    for (flags, cause) in [
        ("--stall 4s..2s", "must end after it starts"),
        ("--stall 4s", "such as 2s..4s"),
        ("--bandwidth 8Mb/s", "bytes a second, such as 250kB/s"),
        ("--bandwidth 0B/s", "bytes a second, such as 250kB/s"),
        ("--rotate-every 0", "at least 1ms"),
        ("--listen nowhere", "expected a port"),
        (&format!("--listen {port}"), "cannot listen on 127.0.0.1"),
        ("--record absent/rows.jsonl", "cannot write absent/rows.jsonl"),
        ("--tls-cert absent.pem --tls-key absent.key", "cannot read the PEM certificate absent.pem"),
        ("--config absent.yaml", "cannot use absent.yaml"),
        ("--namespace main", "expected catalog.schema"),
        ("--schema-file absent.json", "cannot read the schema file"),
    ] {
        Folder::new().feeder("emulator").flags(flags).run().exits(2).says(cause);
    }
}

#[test]
fn the_command_serves_a_scenario_and_its_hint_feeds_it() {
    let folder = Folder::new();
    folder.write("shop.yaml", SHOP).write(".zerobus_feeder_last.yaml", "namespace: other.place");
    let emulator = folder.feeder("emulator --config shop.yaml --namespace demo.shop --record rows.jsonl");
    let mut running = emulator.env("ZEROBUS_TABLE_NAME", "not a name").spawn();
    running.wait_for_stderr("--namespace demo.shop");
    let hint = running.stderr().split_once("zerobus-feeder").unwrap().1.replace('\\', "");
    folder.feeder(&hint).flags("--non-interactive --duration 1s").run().exits(0);

    let record = folder.read("rows.jsonl");
    let count = |table| record.matches(&format!(r#"{{"table":"demo.shop.{table}","row":{{""#)).count();
    assert_eq!(
        [count("customers"), count("orders"), count("lines"), record.lines().count()],
        [20, 100, 200, 320]
    );
}

#[test]
fn the_record_names_the_tables_once_there_is_a_second() {
    let server = Server::with_columns("id INT");
    let caller = Caller::new(server.url());
    caller.sql("CREATE TABLE main.default.second (id INT)").unwrap();
    assert_eq!(caller.insert(r#"[{"id":1}]"#).0, 200);
    assert_eq!(server.rows_of(TABLE), [json!({"id": 1})]);
}

#[test]
fn many_tables_share_the_limit_on_values() {
    let names = Vec::from_iter((1..200).map(|number| format!("t{number}")).chain(["events".into()]));
    let server = Server::with_tables(&Vec::from_iter(names.iter().map(|name| (name.as_str(), "id INT"))));
    let (caller, distinct) = (Caller::new(server.url()), format!("SELECT count(DISTINCT id) FROM {TABLE}"));
    commit(&caller, (0..40_000).map(|id| json!({"id": id})), 40_000);
    assert_eq!(caller.sql(&distinct), Ok(json!(["40000"])));
    commit(&caller, [json!({"id": -1})], 40_001);
    assert!(caller.sql(&distinct).unwrap_err().contains("an equal share of 8,000,000 values"));
}
