//! What GitHub code scanning needs beyond the schema.

use serde_json::Value;

use crate::support::*;

fn sarif(tree: &Tree, folder: &str) -> Value {
    serde_json::from_str::<Value>(&tree.run(&["scan", folder, "--format", "sarif"]).out).unwrap()["runs"][0].take()
}

#[test]
fn results_meet_what_github_requires() {
    for folder in incidents() {
        let run = sarif(&Tree::copy_of(&folder.join("bad")), ".");
        assert!(run["columnKind"].is_string() && run["automationDetails"].is_null());
        let rules = list(&run["tool"]["driver"]["rules"]);
        for rule in rules {
            for key in ["shortDescription", "fullDescription"] {
                assert!((1..=1024).contains(&text(&rule[key]["text"]).len()));
            }
            assert!(!text(&rule["help"]["text"]).is_empty());
            assert!(text(&rule["properties"]["security-severity"]).parse::<f32>().is_ok());
        }
        assert!(!list(&run["results"]).is_empty());
        for result in list(&run["results"]) {
            assert!(rules.iter().any(|rule| rule["id"] == result["ruleId"]));
            assert!(result["partialFingerprints"]["agentAudit/v1"].is_string());
            assert!(result["partialFingerprints"]["primaryLocationLineHash"].is_null());
            let region = &result["locations"][0]["physicalLocation"]["region"];
            assert!(region["startLine"].as_u64() > Some(0) && region["startLine"] == region["endLine"]);
            assert!(
                region["startColumn"].as_u64() > Some(0)
                    && region["endColumn"].as_u64() >= region["startColumn"].as_u64()
            );
        }
    }
}

#[test]
fn paths_are_encoded_and_start_at_the_repository() {
    let tree = Tree::new(&[("café app/.claude/settings.json", &permissions(&["Bash(terraform *)"], &[]))]);
    tree.commit();
    let location = &sarif(&tree, "café app")["results"][0]["locations"][0];
    assert_eq!(location["physicalLocation"]["artifactLocation"]["uri"], "caf%C3%A9%20app/.claude/settings.json");
}

#[test]
fn fingerprints_survive_moved_lines() {
    let of = |rules| {
        sarif(&Tree::new(&[(SETTINGS, &permissions(rules, &[]))]), ".")["results"][0]["partialFingerprints"].take()
    };
    assert!(of(&["Bash(terraform *)"]).is_object());
    assert_eq!(of(&["Bash(terraform *)"]), of(&["Bash(ls)", "Bash(terraform *)"]));
}
