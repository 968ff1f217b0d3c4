//! Runs the small projects in `testdata/cases`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::support::*;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    files: BTreeMap<String, String>,
    /// From "AGENT KIND VALUE" to the gate.
    #[serde(default)]
    can: BTreeMap<String, String>,
    /// From a tool's name to "CLASS GATE".
    #[serde(default)]
    tools: BTreeMap<String, String>,
    /// From an agent to whom it acts as.
    #[serde(default)]
    acts_as: BTreeMap<String, String>,
    /// Every error and warning, sorted.
    alarms: Option<Vec<String>>,
    agents: Option<Vec<String>>,
    /// Words of something that is listed as not seen.
    not_seen: Option<String>,
}

fn faults(case: &Case) -> Vec<String> {
    assert!(
        !case.can.is_empty()
            || !case.tools.is_empty()
            || case.alarms.is_some()
            || case.agents.is_some()
            || case.not_seen.is_some()
            || !case.acts_as.is_empty()
    );
    let tree = Tree::new(&[]);
    case.files.iter().for_each(|(path, content)| tree.write(&path.replace("~/", "../home/"), content));
    let mut faults = Vec::new();
    let mut compare = |what: &str, got: String, wanted: &str| {
        faults.extend((got != wanted).then(|| format!("{what}: `{got}`, not `{wanted}`")));
    };
    for (question, gate) in &case.can {
        let [agent, kind, value] = question.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{question}") };
        let answer = tree.json(&["can", "--home", "../home", "--agent", agent, &format!("--{kind}={value}")]);
        compare(question, text(&answer["gate"]).to_owned(), gate);
    }
    let inventory = tree.json(&["inventory", "--home", "../home"]);
    let agents = list(&inventory["agents"]);
    for (name, wanted) in &case.tools {
        let tool = agents.iter().flat_map(|agent| list(&agent["tools"])).find(|tool| tool["name"] == **name);
        compare(
            name,
            tool.map_or_else(String::new, |own| format!("{} {}", text(&own["class"]), text(&own["gate"]))),
            wanted,
        );
    }
    for (id, wanted) in &case.acts_as {
        let agent = agents.iter().find(|agent| agent["id"] == **id).unwrap();
        compare(id, agent["acts_as"].as_str().unwrap_or("nobody").to_owned(), wanted);
    }
    if let Some(wanted) = &case.agents {
        compare(
            "agents",
            agents.iter().map(|agent| text(&agent["id"])).collect::<Vec<_>>().join(", "),
            &wanted.join(", "),
        );
    }
    if let Some(wanted) = &case.alarms {
        compare("alarms", tree.alarms(&["scan", "--home", "../home"]).join(", "), &wanted.join(", "));
    }
    if let Some(wanted) = &case.not_seen {
        let gaps = tree.json(&["scan", "--fail-on", "never"])["not_seen"].to_string();
        faults.extend((!gaps.contains(wanted)).then(|| format!("not seen: {gaps} lacks `{wanted}`")));
    }
    faults
}

#[test]
fn every_case_holds() {
    let mut all = Vec::new();
    for file in entries("testdata/cases") {
        let cases: BTreeMap<String, Case> = toml::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
        assert!(!cases.is_empty());
        all.extend(
            cases.iter().flat_map(|(name, case)| faults(case).into_iter().map(move |fault| format!("{name}: {fault}"))),
        );
    }
    assert!(all.is_empty(), "{}", all.join("\n"));
}
