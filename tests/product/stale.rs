//! What time and disuse make wrong.

use crate::support::*;

const NONE: [&str; 0] = [];

#[test]
fn an_end_date_counts_once_it_has_passed() {
    for date in ["2027-06-30", "30 June 2027", "June 30, 2027", "2027/06/30", "30.06.2027"] {
        let tree = Tree::new(&[(
            ".codex/config.toml",
            &format!("# Remove after {date}\n[mcp_servers.old]\ncommand = 'old'\n"),
        )]);
        assert_eq!(tree.alarms(&["scan", "--today", "2027-06-30"]), NONE, "{date}");
        assert_eq!(tree.alarms(&["scan", "--today", "2027-07-01"]), ["warning stale-tool"], "{date}");
    }
}

#[test]
fn an_accepted_finding_returns_on_its_date() {
    let accept = "[[accept]]\ncheck = 'ungated-destroy'\nsubject = '*'\nreason = 'migration'\nuntil = 2027-03-01\n";
    let tree = Tree::new(&[(SETTINGS, &permissions(&["Bash(terraform *)"], &[])), ("agent-audit.toml", accept)]);
    assert_eq!(tree.alarms(&["scan", "--today", "2027-02-28"]), NONE);
    assert_eq!(tree.alarms(&["scan", "--today", "2027-03-01"]), ["error ungated-destroy"]);
}

#[test]
fn a_tool_is_unused_only_over_a_long_enough_window() {
    let tree = Tree::new(&[
        (".mcp.json", r#"{"mcpServers": {"crm": {"command": "crm"}}}"#),
        (".agent-audit/servers/crm.json", r#"{"tools": [{"name": "create_note"}, {"name": "update_deal"}]}"#),
        (SETTINGS, &permissions(&["mcp__crm__create_note", "mcp__crm__update_deal"], &[])),
    ]);
    let call = |day| {
        format!(
            "{{\"timestamp\": \"{day}T10:00:00Z\", \"tool\": \"mcp__crm__create_note\", \"arguments\": \"private words\"}}\n"
        )
    };
    let report = |first_day| {
        tree.write("../calls.jsonl", call(first_day) + &call("2027-01-01"));
        tree.run(&["scan", "--usage", "../calls.jsonl", "--only", "stale-tool", "--all"]).out
    };
    let long = report("2026-09-01");
    assert!(long.contains("update_deal") && long.contains("2026-09-01") && !long.contains("private words"), "{long}");
    assert!(!report("2026-12-31").contains("warning["));
}

#[test]
fn histories_and_telemetry_show_which_tools_were_called() {
    let server = "[mcp_servers.crm]\ncommand = 'crm'\ndefault_tools_approval_mode = 'approve'\n";
    let claude = r#"{"cwd": "ROOT", "timestamp": "DAYT10:00:00Z", "type": "assistant", "message": {"content": [{"type": "tool_use", "name": "mcp__crm__create_note", "input": {}}]}}"#;
    let codex = r#"{"timestamp": "DAYT10:00:00Z", "type": "session_meta", "payload": {"cwd": "ROOT"}}
{"timestamp": "DAYT10:00:00Z", "type": "response_item", "payload": {"type": "function_call", "name": "mcp__crm__create_note", "arguments": "{}"}}"#;
    let telemetry = r#"{"resourceSpans": [{"scopeSpans": [{"spans": [{"startTimeUnixNano": "NANOS", "attributes": [{"key": "gen_ai.tool.name", "value": {"stringValue": "create_note"}}]}]}]}]}"#;
    for (path, event, option) in [
        ("../home/.claude/projects/p/1.jsonl", claude, "--home=../home"),
        ("../home/.codex/sessions/1.jsonl", codex, "--home=../home"),
        ("../spans.json", telemetry, "--usage=../spans.json"),
    ] {
        let tree = Tree::new(&[
            (".mcp.json", r#"{"mcpServers": {"crm": {"command": "crm"}}}"#),
            (".codex/config.toml", server),
            (".agent-audit/servers/crm.json", r#"{"tools": [{"name": "create_note"}, {"name": "update_deal"}]}"#),
        ]);
        let root = tree.root.canonicalize().unwrap();
        let on = |day, nanos| {
            event.replace("ROOT", root.to_str().unwrap()).replace("DAY", day).replace("NANOS", nanos) + "\n"
        };
        tree.write(path, on("2026-09-01", "1788256800000000000") + &on("2027-01-01", "1798797600000000000"));
        let report = tree.json(&["scan", option, "--only=stale-tool"]);
        assert_eq!(report["findings"][0]["subjects"], serde_json::json!(["crm/update_deal"]), "{path}");
    }
}
