//! The HTML report in a real browser.

use std::process::Command;

use serde_json::json;

use crate::support::*;

/// Uses the filters, and writes what they left into the page.
const VISITOR: &str = r##"<script>
const rowsWith = (id, value) => {
  const field = document.getElementById(id);
  field.value = value;
  field.dispatchEvent(new Event("input", { bubbles: true }));
  const count = document.querySelectorAll("#tools tbody tr:not([hidden])").length;
  field.value = "";
  return count;
};
document.body.dataset.seen = [rowsWith("search", "_row"), rowsWith("search", "no such tool"), rowsWith("gate", "deny"), document.images.length];
</script>"##;

#[test]
#[ignore = "needs chromium on the path; .ci/run installs it"]
fn filters_work_and_names_stay_text() {
    let hostile = "</script><img src=x onerror=document.write('taken')>";
    let tree = Tree::new(&[
        (".mcp.json", &json!({"mcpServers": {"db": {"command": "db"}, hostile: {"command": "x"}}}).to_string()),
        (
            ".agent-audit/servers/db.json",
            &json!({"tools": [{"name": "get_row"}, {"name": "delete_row"}, {"name": hostile}]}).to_string(),
        ),
        (SETTINGS, &permissions(&["mcp__db"], &["mcp__db__get_row"])),
    ]);
    tree.write("report.html", tree.run(&["scan", "--format", "html"]).out + VISITOR);
    let run: Run = Command::new("chromium")
        .args([
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-background-networking",
            "--user-data-dir=profile",
            "--dump-dom",
        ])
        .arg(tree.root.join("report.html"))
        .current_dir(&tree.root)
        .output()
        .unwrap()
        .into();
    assert!(run.out.contains(r#"data-seen="2,0,1,0""#), "{:?}", run.out.lines().find(|line| line.contains("<body")));
    assert!(run.out.contains("&lt;/script&gt;&lt;img"));
}
