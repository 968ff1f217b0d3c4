//! No output shows a secret, wherever it stands.

use proptest::prelude::*;

use crate::support::*;

const PLANTED: [(&str, &str); 11] = [
    (
        ".claude/settings.local.json",
        r#"{"permissions": {"allow": ["Bash(mysql -u app -p@ *)", "Bash(redis-cli -a @ *)"]}}"#,
    ),
    (".vscode/mcp.json", r#"{"servers": {"hook": {"url": "https://example.com/s/@/mcp"}}}"#),
    (
        SETTINGS,
        r#"{"env": {"DEPLOY_TOKEN": "@"}, "permissions": {"allow": ["Bash(API_KEY=@ terraform *)", "Bash(curl -H 'Authorization: Bearer @' *)", "mcp__db"]}}"#,
    ),
    (
        ".mcp.json",
        r#"{"mcpServers": {"db": {"command": "db", "args": ["--api-key", "@", "postgres://app:@@db.prod/app"]}, "web": {"type": "http", "url": "https://example.com/mcp?token=@", "headers": {"X-Api-Key": "@"}}}}"#,
    ),
    (".cursor/mcp.json", r#"{"mcpServers": {"db": {"env": {"TOKEN": "@" oops"#),
    (
        ".codex/config.toml",
        "# Remove after 2020-01-01, token @\n[mcp_servers.db]\ncommand = 'db'\nenv = {DB_PASSWORD = '@'}\n",
    ),
    (
        ".gemini/settings.json",
        r#"{"mcpServers": {"db": {"command": "db", "trust": true, "env": {"DB_SECRET": "$DB_SECRET"}}}}"#,
    ),
    (".env", "DB_SECRET=@\n"),
    ("CLAUDE.md", "Never run `terraform destroy` with API_KEY=@ set.\n"),
    (
        ".github/workflows/a.yml",
        "on: issues\njobs:\n  a:\n    steps:\n      - run: claude -p hi --dangerously-skip-permissions\n        env:\n          GH_TOKEN: '@'\n",
    ),
    (
        "agent.py",
        "from agents import Agent\ndef delete_all(): return client(api_key='@')\nAgent(name='A', tools=[delete_all])\n",
    ),
];

fn plant(text: &str, secret: &str) -> String {
    text.replace("@@", "@\0").replace('@', secret).replace('\0', "@")
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn planted_secrets_never_show(prefix in "(ghp_|sk-ant-api03-|)", bodies in prop::collection::vec("[A-Z][0-9][A-Za-z0-9]{34}", PLANTED.len())) {
        let tree = Tree::new(&[]);
        tree.commit();
        for ((path, text), body) in PLANTED.iter().zip(&bodies) {
            tree.write(path, plant(text, &format!("{prefix}{body}")));
        }
        let scans = SCAN_FORMATS.iter().flat_map(|format| [vec!["scan", "--all", "--format", format], vec!["diff", "--base=HEAD", "--all", "--format", format]]);
        let inventories = ["terminal", "json", "markdown", "csv"].map(|format| vec!["inventory", "--format", format]);
        let others = [vec!["fix"], vec!["can", "--agent=claude-code", "--action=destroy-infrastructure"], vec!["snapshot", "--server=db", "--server=web", "--server=hook", "--dry-run"]];
        for arguments in scans.chain(inventories).chain(others) {
            let run = tree.run(&arguments);
            let shown = run.out + &run.err;
            prop_assert!(!shown.is_empty());
            for ((path, _), body) in PLANTED.iter().zip(&bodies) {
                prop_assert!(!shown.contains(&body[8..20]), "{arguments:?} shows the secret in {path}: {shown}");
            }
        }
    }
}

#[test]
fn a_fix_copies_no_secret_into_a_shared_file() {
    let tree = Tree::new(&[(".claude/settings.local.json", &permissions(&["Bash(PGPASSWORD=k3Xv9QmZ2 psql:*)"], &[]))]);
    tree.run(&["fix", "--write"]);
    assert!(tree.read(SETTINGS).contains("Bash(psql *)") && !tree.read(SETTINGS).contains("k3Xv9QmZ2"));
    let tree = Tree::new(&[(SETTINGS, &permissions(&["Bash(env GH_TOKEN=k3Xv9QmZ2 git *)"], &[]))]);
    tree.run(&["fix", "--write"]);
    assert!(tree.read(SETTINGS).matches("k3Xv9QmZ2").count() <= 1);
}

#[test]
fn a_keys_own_prefix_and_role_decide_whether_it_is_a_secret() {
    let web_token =
        |claims: &str| format!("eyJhbGciOiJIUzI1NiJ9.eyJpc3MiOiJzdXBhYmFzZSIs{claims}.{}", "k3Xv9QmZ2".repeat(4));
    for (key, alarms) in [
        (["sb_secret", "k3Xv9QmZ2k3-Xv9QmZ2k3Xv", "9QmZ2k3X"].join("_"), vec!["error exposed-secret"]),
        (web_token("InJvbGUiOiJzZXJ2aWNlX3JvbGUifQ"), vec!["error exposed-secret"]),
        (web_token("InJvbGUiOiJhbm9uIn0"), vec![]),
    ] {
        let rule = format!("Bash(curl -H 'apikey: {key}' https://example.com)");
        assert_eq!(Tree::new(&[(SETTINGS, &permissions(&[&rule], &[]))]).alarms(&["scan"]), alarms);
    }
}

#[test]
fn a_secret_is_found_in_a_job_whose_flags_stand_on_a_line_of_their_own() {
    let token = format!("ghp_{}", "Zq8vLk29Xw4m".repeat(3));
    let workflow =
        format!("on: push\njobs:\n  fix:\n    steps:\n      - run: >\n          claude\n          -p {token}\n");
    assert_eq!(Tree::new(&[(".github/workflows/fix.yml", &workflow)]).alarms(&["scan"]), ["error exposed-secret"]);
}
