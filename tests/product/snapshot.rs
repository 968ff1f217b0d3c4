//! `snapshot` against servers that the tests start.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::support::*;

fn declaring(server: Value) -> Tree {
    Tree::new(&[(".mcp.json", &json!({"mcpServers": {"own": server}}).to_string())])
}

fn recorded_names(tree: &Tree) -> Vec<String> {
    let run = tree.run(&["snapshot", "--server", "own", "--timeout", "240"]);
    assert_eq!(run.status, 0, "{}", run.err);
    let stored: Value = serde_json::from_str(&tree.read(".agent-audit/servers/own.json")).unwrap();
    list(&stored["tools"]).iter().map(|tool| text(&tool["name"]).to_owned()).collect()
}

/// Lists its tools on two pages.
fn answer(mut stream: TcpStream) {
    let mut reader = BufReader::new(&stream);
    let headers: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = headers.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let request: Value = serde_json::from_reader(reader.take(length.unwrap_or(0))).unwrap_or_default();
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}});
    let (key, value) = match (request["method"].as_str(), request["params"]["cursor"].is_string()) {
        (Some("initialize"), _) => (
            "result",
            json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "own", "version": "1"}}),
        ),
        (Some("tools/list"), false) => ("result", json!({"tools": [tool("list_rows")], "nextCursor": "2"})),
        (Some("tools/list"), true) => ("result", json!({"tools": [tool("drop_table")]})),
        _ => ("error", json!({"code": -32601, "message": "no such method"})),
    };
    let (status, body) = match &request["id"] {
        Value::Null => (if request.is_null() { 405 } else { 202 }, String::new()),
        id => (200, json!({"jsonrpc": "2.0", "id": id, key: value}).to_string()),
    };
    write!(stream, "HTTP/1.1 {status} -\r\ncontent-type: application/json\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
}

#[test]
fn every_page_of_an_http_server_is_recorded() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let tree = declaring(json!({"type": "http", "url": format!("http://{}/mcp", listener.local_addr().unwrap())}));
    std::thread::spawn(move || listener.incoming().map_while(Result::ok).for_each(answer));
    assert_eq!(recorded_names(&tree), ["drop_table", "list_rows"]);
    assert_eq!(tree.json(&["inventory"])["agents"][0]["servers"][0]["listed"], true);
}

#[test]
fn a_silent_server_times_out_and_records_nothing() {
    let tree = declaring(json!({"command": "sleep", "args": ["600"]}));
    assert_eq!(tree.run(&["snapshot", "--server", "own", "--timeout", "1"]).status, 2);
    assert!(!tree.root.join(".agent-audit/servers/own.json").exists());
}

#[test]
fn no_other_command_starts_a_server() {
    let tree = declaring(json!({"command": "touch", "args": ["started"]}));
    for arguments in [&["scan"][..], &["inventory"], &["fix"], &["snapshot", "--server=own", "--dry-run"]] {
        assert_eq!(tree.run(arguments).status, 0);
    }
    assert!(!tree.root.join("started").exists());
}

#[test]
#[ignore = "needs mcp-server-time on the path; .ci/run installs it"]
fn a_published_server_is_recorded() {
    assert_eq!(recorded_names(&declaring(json!({"command": "mcp-server-time"}))), ["convert_time", "get_current_time"]);
}
