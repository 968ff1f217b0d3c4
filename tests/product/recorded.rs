//! What real hosts decided, and the incidents with their repaired twins.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn agrees_with(host: &str) {
    let lines = fs::read_to_string(source(&format!("testdata/decisions/{host}.jsonl"))).unwrap();
    assert!(lines.lines().count() > 80);
    for case in lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let tree = Tree::new(&[]);
        fs::create_dir(tree.root.join(".git")).unwrap();
        for (path, content) in case["files"].as_object().unwrap() {
            tree.write(&format!("../{path}"), text(content));
        }
        let (kind, value) = (text(&case["call"]["kind"]), text(&case["call"]["value"]));
        if let Some(tools) = case.get("mcp_tools") {
            let server = value.split('/').next().unwrap();
            tree.write(&format!(".agent-audit/servers/{server}.json"), json!({"tools": tools}).to_string());
        }
        let answer = tree.json(&["can", "--agent", host, "--home", "../home", &format!("--{kind}={value}")]);
        assert_eq!(answer["gate"], case["decision"], "{}: {}", case["id"], case["note"]);
    }
}

#[test]
fn claude_code_decisions() {
    agrees_with("claude-code");
}

#[test]
fn codex_decisions() {
    agrees_with("codex");
}

#[test]
fn gemini_cli_decisions() {
    agrees_with("gemini-cli");
}

#[test]
fn opencode_decisions() {
    agrees_with("opencode");
}

#[test]
fn incidents_are_caught_and_their_twins_are_quiet() {
    for folder in incidents() {
        let expected: Value = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
        let report = Tree::copy_of(&folder.join("bad")).json(&["scan"]);
        for wanted in list(&expected["must_flag"]) {
            let is_it = |finding: &Value| {
                finding["check"] == wanted["kind"]
                    && finding["level"] != "note"
                    && list(&finding["places"]).iter().any(|place| place["path"] == wanted["file"])
            };
            assert!(list(&report["findings"]).iter().any(is_it), "{}: {wanted}", folder.display());
        }
        assert_eq!(Tree::copy_of(&folder.join("fixed")).alarms(&["scan"]), [""; 0], "{}", folder.display());
    }
}
