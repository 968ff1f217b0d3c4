//! The manual and the published schemas match the product.

use std::fs;

use crate::support::*;

fn page(path: &str) -> String {
    fs::read_to_string(source(path)).unwrap()
}

#[test]
fn schemas_are_current() {
    for name in ["config", "report", "inventory", "answer"] {
        assert_eq!(
            Tree::new(&[]).run(&["schema", name]).out,
            page(&format!("schemas/{name}.json")),
            "run `agent-audit schema {name}`"
        );
    }
}

#[test]
fn every_check_host_and_framework_is_listed() {
    let checks = agent_audit::knowledge::pages::PAGES.iter().map(|own| (own.id, "docs/checks.md"));
    let hosts = agent_audit::rules::HOSTS
        .iter()
        .map(|own| own.id)
        .chain(agent_audit::rules::FRAMEWORKS.iter().map(|own| own.id));
    for (id, path) in checks.chain(hosts.map(|id| (id, "docs/hosts.md"))) {
        assert!(page(path).contains(&format!("`{id}`")), "{path} lacks {id}");
    }
}

#[test]
fn every_command_in_the_manual_runs() {
    let pages = ["README.md", "docs/commands.md", "docs/configuration.md", "docs/ci.md"].map(page).concat();
    let lines: Vec<&str> = pages
        .lines()
        .filter_map(|line| line.strip_prefix("agent-audit "))
        .filter(|line| line.contains(" --") || line.len() < 40)
        .collect();
    assert!(lines.len() > 10);
    for line in lines {
        let tree = Tree::copy_of(&source("testdata/incidents/code-freeze/bad"));
        tree.write("calls.jsonl", r#"{"timestamp": "2027-01-01T10:00:00Z", "tool": "Bash"}"#);
        tree.write(".mcp.json", r#"{"mcpServers": {"prod-db": {"command": "db"}}}"#);
        tree.commit();
        let words = agent_audit::matching::shell::arguments(line);
        let run = tree.run(&words.iter().map(String::as_str).collect::<Vec<_>>());
        assert!(run.status < 2, "{line}: {}", run.err);
    }
}

#[test]
fn init_overwrites_nothing() {
    let tree = Tree::new(&[("agent-audit.toml", "# ours\n")]);
    tree.run(&["init", "--workflow", "owner/agent-audit@v1"]);
    assert_eq!(tree.read("agent-audit.toml"), "# ours\n");
    assert!(tree.read(".github/workflows/agent-audit.yml").contains("uses: owner/agent-audit@v1"));
}
