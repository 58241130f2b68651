//! The workspace client against replies that the emulator never gives.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use parking_lot::Mutex;
use zerobus_feeder::databricks::{Profile, SetupStatement, SignIn, Sql, Workspace};
use zerobus_feeder::net::Network;
use zerobus_feeder::schema::TableName;

use crate::support::TABLE;

const TOKEN: &str = "dapi-t0ken";

/// Each request as `METHOD /path`.
type Requests = Arc<Mutex<Vec<String>>>;

/// A workspace that gives these replies in turn, and then hangs up on every request.
fn scripted(replies: &[(u16, &str)]) -> (Workspace, Requests) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
    let replies: Vec<_> = replies.iter().map(|(status, body)| (*status, body.to_string())).collect();
    let requests = Requests::default();
    let seen = requests.clone();
    std::thread::spawn(move || {
        for (index, connection) in listener.incoming().enumerate() {
            let mut connection = BufReader::new(connection.unwrap());
            let head: Vec<_> =
                (&mut connection).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            connection.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
            seen.lock().push(head[0].replace(" HTTP/1.1", ""));
            let Some((status, body)) = replies.get(index) else { continue };
            let headers =
                format!("connection: close\r\nlocation: /login.html\r\ncontent-length: {}", body.len());
            let _ = write!(connection.get_mut(), "HTTP/1.1 {status} -\r\n{headers}\r\n\r\n{body}");
        }
    });
    let sign_in = Ok(SignIn::Token(TOKEN.into()));
    let profile =
        Profile { name: "p".into(), host, workspace_id: None, cloud: None, warehouse_id: None, sign_in };
    (Workspace::as_profile(&Network::default(), &profile).unwrap(), requests)
}

fn table() -> TableName {
    TABLE.parse().unwrap()
}

const PENDING: &str = r#"{"statement_id": "s/1", "status": {"state": "PENDING"}}"#;
const COUNTED: &str =
    r#"{"statement_id": "s/1", "status": {"state": "SUCCEEDED"}, "result": {"data_array": [["7"]]}}"#;

#[tokio::test]
async fn a_statement_is_polled_through_a_cold_start_and_a_busy_gateway() {
    let (workspace, requests) = scripted(&[(429, ""), (200, PENDING), (503, "<html>"), (200, COUNTED)]);
    assert_eq!(Sql::new(workspace, "w").count_rows_since(&table(), None).await.unwrap(), 7);
    assert_eq!(requests.lock().last().unwrap(), "GET /api/2.0/sql/statements/s%2F1");
}

#[tokio::test]
async fn a_statement_that_is_given_up_on_is_cancelled() {
    let (workspace, requests) = scripted(&[(200, PENDING); 99]);
    let (sql, table) = (Sql::new(workspace, "w"), table());
    let was_polled = async {
        while requests.lock().len() < 2 {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    tokio::select! {
        _ = sql.count_rows_since(&table, None) => panic!("it never ends"),
        () = was_polled => {}
    }
    assert_eq!(requests.lock().last().unwrap(), "POST /api/2.0/sql/statements/s%2F1/cancel");
}

#[tokio::test]
async fn a_grant_waits_for_a_new_principal_to_be_known() {
    let unknown =
        r#"{"status": {"state": "FAILED", "error": {"message": "[PRINCIPAL_DOES_NOT_EXIST] who?"}}}"#;
    let (workspace, _) = scripted(&[(200, unknown), (200, COUNTED)]);
    SetupStatement::grants(&[table()], "id")[0].run(&Sql::new(workspace, "w")).await.unwrap();
}

#[test]
fn a_client_id_from_the_server_stays_one_name_in_sql() {
    let grant = SetupStatement::grants(&[table()], "x` WITH GRANT OPTION --").pop().unwrap();
    assert!(grant.statement.ends_with(" TO `x`` WITH GRANT OPTION --`"), "{}", grant.statement);
}

#[tokio::test]
async fn a_creation_whose_outcome_is_unknown_is_not_sent_again() {
    let (workspace, requests) = scripted(&[(429, "")]);
    let failure = workspace.create_principal("name").await.unwrap_err();
    assert!(failure.to_string().contains("may have been carried out"), "{failure}");
    assert_eq!(requests.lock().len(), 2);
}

#[tokio::test]
async fn the_id_comes_from_the_metastore_when_there_is_no_public_document() {
    let (workspace, _) = scripted(&[(404, ""), (200, r#"{"workspace_id": 9007199254740993}"#)]);
    assert_eq!(workspace.workspace_id().await.unwrap(), 9007199254740993);
}

#[tokio::test]
async fn a_reply_that_is_no_answer_is_named_and_stays_harmless() {
    let hostile = format!(r#"{{"message": "\u001b[2J<script> bad token {TOKEN}"}}"#);
    for (status, body, expected) in [
        (200, "<html>Sign in</html>", "not as a workspace does"),
        (302, "{}", "Private Link"),
        (400, &hostile, r"\u{1b}[2J<script> bad token ***"),
        (200, &" ".repeat(33 << 20), "larger than 32 MiB"),
    ] {
        let (workspace, requests) = scripted(&[(status, body)]);
        let failure = workspace.warehouses().await.unwrap_err().to_string();
        assert!(failure.contains(expected), "{failure}");
        assert_eq!(requests.lock().len(), 1);
    }
}
