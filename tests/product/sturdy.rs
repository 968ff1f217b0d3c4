//! Files as people save them, and files that no person saved.

use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use crate::support::*;

#[test]
fn encodings_and_line_ends_change_nothing() {
    let clean = "[mcp_servers.db]\ncommand = 'db'\ndefault_tools_approval_mode = 'approve'\n";
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let saved =
        [clean.into(), format!("\u{feff}{clean}").into_bytes(), clean.replace('\n', "\r\n").into_bytes(), utf16(clean)];
    for bytes in saved {
        let tree = Tree::new(&[(".agent-audit/servers/db.json", r#"{"tools": [{"name": "drop_table"}]}"#)]);
        tree.write(".codex/config.toml", bytes);
        assert!(tree.alarms(&["scan"]).contains(&"error ungated-destroy".to_owned()));
    }
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let aliases: String = (1..40).map(|at| format!("a{at}: &a{at} [*a{0}, *a{0}, *a{0}]\n", at - 1)).collect();
    for (path, content, cause) in [
        (SETTINGS, "[".repeat(100_000), "nest"),
        (".codex/config.toml", format!("a = {}", "[".repeat(100_000)), "nest"),
        (".roomodes", "[".repeat(100_000), "nest"),
        (".roomodes", format!("a0: &a0 [word]\n{aliases}"), "alias"),
        (SETTINGS, " ".repeat(9 << 20), "MiB"),
    ] {
        let report = Tree::new(&[(path, &content)]).json(&["scan"]);
        let finding = &report["findings"][0];
        assert!(finding["check"] == "invalid-config" && finding.to_string().contains(cause), "{path}: {finding}");
    }
}

#[test]
fn pipes_and_links_are_not_followed_and_not_passed() {
    let tree =
        Tree::new(&[(".claude/keep", ""), ("../outside.json", r#"{"mcpServers": {"elsewhere": {"command": "x"}}}"#)]);
    assert!(Command::new("mkfifo").arg(tree.root.join(SETTINGS)).status().unwrap().success());
    symlink("..", tree.root.join(".claude/loop")).unwrap();
    symlink("../outside.json", tree.root.join(".mcp.json")).unwrap();
    let run = tree.run(&["scan", "--strict"]);
    assert!(run.status == 1 && run.out.contains(SETTINGS) && !run.out.contains("elsewhere"), "{}", run.out);
}

#[test]
fn a_closed_output_is_no_crash() {
    let tree = Tree::new(&[(SETTINGS, &permissions(&["Bash(terraform *)"], &[]))]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run: Run =
        Command::new(BINARY).arg("scan").arg(&tree.root).stdout(writer).stderr(Stdio::piped()).output().unwrap().into();
    assert_eq!((run.status, run.err.as_str()), (1, ""));
}

#[test]
fn scanned_text_gives_no_commands() {
    let tree = Tree::new(&[
        (SETTINGS, &permissions(&["mcp__db"], &[])),
        (".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#),
        (".agent-audit/servers/db.json", r#"{"tools": [{"name": "delete_rows \u001b[2J\n::error::x ##[error]y"}]}"#),
    ]);
    for format in ["terminal", "github", "markdown"] {
        let out = tree.run(&["scan", "--all", "--format", format]).out;
        assert!(out.contains("ungated-destroy") && !out.contains('\u{1b}') && !out.contains("##["), "{out}");
        assert!(!out.lines().any(|line| line.trim_start().starts_with("::error::")), "{out}");
    }
}

#[test]
fn an_approved_server_that_no_file_declares_is_no_pass() {
    let report = Tree::new(&[(SETTINGS, &permissions(&["mcp__broker"], &[]))]).json(&["scan"]);
    assert!(report["complete"] == false && text(&report["not_seen"][0]["what"]).contains("broker"), "{report}");
}

#[test]
fn a_link_to_nothing_is_an_error_only_for_settings() {
    for (path, alarms) in [("CLAUDE.md", vec![]), (".mcp.json", vec!["error invalid-config"])] {
        let tree = Tree::new(&[(SETTINGS, "{}")]);
        symlink("gone", tree.root.join(path)).unwrap();
        assert_eq!(tree.alarms(&["scan"]), alarms);
    }
}

#[test]
fn an_agent_in_another_repositorys_workflow_is_no_pass() {
    let workflow = "on: issue_comment\njobs:\n  ask:\n    uses: acme/shared/.github/workflows/gemini.yml@v1\n";
    let report = Tree::new(&[(".github/workflows/ask.yml", workflow)]).json(&["scan"]);
    assert!(report["complete"] == false && text(&report["not_seen"][0]["what"]).contains("acme/shared"), "{report}");
}

#[test]
fn an_agent_in_a_format_that_is_not_read_is_no_pass() {
    let report = Tree::new(&[("agent.yaml", "apiVersion: kagent.dev/v1alpha2\nkind: Agent\n")]).json(&["scan"]);
    assert!(report["complete"] == false && text(&report["not_seen"][0]["what"]).contains("kagent"), "{report}");
}
