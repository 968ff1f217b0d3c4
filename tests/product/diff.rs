//! `diff` compares meaning, and a change cannot approve itself.

use crate::support::*;

const DIFF: [&str; 2] = ["diff", "--base=HEAD"];

fn changed(before: &str, after: &str) -> Tree {
    let tree = Tree::new(&[(SETTINGS, before)]);
    tree.commit();
    tree.write(SETTINGS, after);
    tree
}

#[test]
fn a_new_grant_fails_with_an_example_call() {
    let run = changed("{}", &permissions(&["Bash(helm *)"], &[])).run(&DIFF);
    assert_eq!(run.status, 1);
    assert!(run.out.contains("claude-code can now run `helm "), "{}", run.out);
}

#[test]
fn reformatting_an_old_finding_shows_nothing() {
    let before = permissions(&["Bash(helm *)"], &[]);
    let tree = changed(&before, &before.replace("\n", "").replace("  ", ""));
    assert_eq!(tree.run(&["diff", "--base=HEAD", "--fail-on=wider"]).status, 0);
    assert!(list(&tree.json(&DIFF)["comparison"]["changes"]).is_empty());
}

#[test]
fn a_deleted_deny_rule_is_a_widening() {
    let tree = changed(&permissions(&[], &["Read(.env)"]), "{}");
    assert_eq!(tree.run(&["diff", "--base=HEAD", "--fail-on=wider"]).status, 1);
}

#[test]
fn a_new_grant_inside_an_old_finding_fails() {
    let tree = changed(
        &permissions(&["Bash(terraform destroy *)"], &[]),
        &permissions(&["Bash(terraform destroy *)", "Bash(pulumi destroy *)"], &[]),
    );
    assert_eq!(tree.run(&DIFF).status, 1);
}

#[test]
fn a_change_cannot_accept_itself() {
    let tree = changed("{}", &permissions(&["Bash(helm *)"], &[]));
    tree.write("agent-audit.toml", "[[accept]]\ncheck = 'ungated-destroy'\nsubject = '*'\nreason = 'trust me'\n");
    let run = tree.run(&DIFF);
    assert_eq!((run.status, run.out.contains("agent-audit.toml")), (1, true));
    assert_eq!(tree.run(&["diff", "--base=HEAD", "--trust-config"]).status, 0);
}

#[test]
fn a_missing_base_names_the_remedy() {
    let run = changed("{}", "{}").run(&["diff", "--base=origin/main"]);
    assert_eq!((run.status, run.err.contains("fetch")), (2, true), "{}", run.err);
}

#[test]
fn a_change_cannot_hide_a_tool_by_editing_its_snapshot() {
    let snapshot = ".agent-audit/servers/db.json";
    let tree = Tree::new(&[
        (".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#),
        (snapshot, r#"{"tools": [{"name": "delete_user"}]}"#),
    ]);
    tree.commit();
    tree.write(snapshot, r#"{"tools": []}"#);
    tree.write(SETTINGS, permissions(&["mcp__db"], &[]));
    let run = tree.run(&DIFF);
    assert_eq!((run.status, run.out.contains("no longer lists")), (1, true), "{}", run.out);
}

#[test]
fn deleting_the_only_settings_file_is_a_widening() {
    let tree = changed(&permissions(&[], &["Read(.env)"]), "");
    std::fs::remove_file(tree.root.join(SETTINGS)).unwrap();
    assert_eq!(tree.run(&["diff", "--base=HEAD", "--fail-on=wider"]).status, 1);
}

#[test]
fn a_finding_that_grows_or_goes_out_of_sight_is_not_fixed() {
    for after in [permissions(&["Bash(terraform *)"], &[]), "{".to_owned()] {
        let tree = changed(&permissions(&["Bash(terraform apply *)"], &[]), &after);
        assert!(list(&tree.json(&DIFF)["comparison"]["fixed"]).is_empty(), "{after}");
    }
}

#[test]
fn a_guard_that_loses_its_executable_bit_guards_nothing() {
    use std::os::unix::fs::PermissionsExt;
    let hook = r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "hooks/guard.sh"}]}]}}"#;
    let tree = Tree::new(&[(SETTINGS, hook), ("hooks/guard.sh", "grep -q 'git push' && exit 2")]);
    let set_mode = |mode| std::fs::set_permissions(tree.root.join("hooks/guard.sh"), PermissionsExt::from_mode(mode));
    set_mode(0o755).unwrap();
    tree.commit();
    assert!(tree.alarms(&["scan"]).is_empty());
    set_mode(0o644).unwrap();
    tree.git(&["add", "."]);
    assert_eq!(tree.alarms(&DIFF), ["warning ineffective-rule"]);
    tree.commit();
    assert!(tree.alarms(&DIFF).is_empty());
}
