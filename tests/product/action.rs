//! Plays the runner's part for the steps in `action.yml`, on real repositories.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use agent_audit::document::{self, Syntax};
use agent_audit::files::Source;

use crate::support::*;

const OLD: [&str; 1] = ["Bash(terraform *)"];
const NEW: [&str; 2] = ["Bash(terraform *)", "Bash(gh repo delete *)"];

#[derive(Default)]
struct Job {
    status: i32,
    log: String,
    summary: String,
    outputs: HashMap<String, String>,
}

impl Job {
    fn uploaded_errors(&self) -> usize {
        fs::read_to_string(&self.outputs["sarif"])
            .map(|sarif| serde_json::from_str::<serde_json::Value>(&sarif).unwrap())
            .map(|sarif| list(&sarif["runs"][0]["results"]).iter().filter(|result| result["level"] == "error").count())
            .unwrap()
    }
}

/// `given` holds both the runner's variables and the values of expressions.
fn run_action(checkout: &Tree, given: &[(&str, &str)]) -> Job {
    let manifest = Source::new(&"action".into(), "action.yml", fs::read_to_string(source("action.yml")).unwrap());
    let action = document::parse(&manifest.whole(), Syntax::Yaml).root;
    let defaults = action["inputs"]
        .entries()
        .iter()
        .map(|input| (format!("inputs.{}", input.key), input["default"].scalar().to_owned()));
    let mut values: HashMap<String, String> =
        defaults.chain(given.iter().map(|(key, value)| (key.to_string(), value.to_string()))).collect();
    let value_of = |values: &HashMap<String, String>, written: &str| {
        values.get(written.trim_matches(['$', '{', '}', ' '])).cloned().unwrap_or_default()
    };
    let temp = checkout.root.with_file_name("runner");
    // As after a cache hit.
    fs::create_dir_all(temp.join("agent-audit/bin")).unwrap();
    std::os::unix::fs::symlink(BINARY, temp.join("agent-audit/bin/agent-audit")).unwrap();
    let mut job = Job::default();
    for step in action["runs"]["steps"].items().iter().filter(|step| step["run"].exists()) {
        fs::write(temp.join("output"), "").unwrap();
        let run: Run = Command::new("bash")
            .args(["-eo", "pipefail", "-c", step["run"].scalar()])
            .current_dir(&checkout.root)
            .envs([
                ("RUNNER_TEMP", temp.clone()),
                ("GITHUB_ACTION_PATH", source("")),
                ("GITHUB_OUTPUT", temp.join("output")),
                ("GITHUB_STEP_SUMMARY", temp.join("summary")),
            ])
            .envs(given.iter().copied().filter(|(key, _)| key.starts_with("GITHUB_")))
            .envs(step["env"].entries().iter().map(|entry| (entry.key.to_string(), value_of(&values, entry.scalar()))))
            .output()
            .unwrap()
            .into();
        let written = fs::read_to_string(temp.join("output")).unwrap();
        let outputs = written.lines().filter_map(|line| line.split_once('='));
        values.extend(
            outputs.map(|(key, value)| (format!("steps.{}.outputs.{key}", step["id"].scalar()), value.to_owned())),
        );
        (job.status, job.log) = (run.status, job.log + &run.out + &run.err);
        if run.status != 0 {
            break;
        }
    }
    assert_eq!(values["steps.source.outputs.hash"].len(), 40);
    job.outputs = action["outputs"]
        .entries()
        .iter()
        .map(|output| (output.key.to_string(), value_of(&values, output["value"].scalar())))
        .collect();
    job.outputs.insert("upload".into(), value_of(&values, "steps.audit.outputs.upload"));
    Job { summary: fs::read_to_string(temp.join("summary")).unwrap_or_default(), ..job }
}

/// A checkout of the merge commit, one commit deep, as `actions/checkout` makes it.
fn pull_request(rules: &[&str], is_reachable: bool) -> (Tree, Job) {
    let origin = Tree::new(&[(SETTINGS, &permissions(&OLD, &[]))]);
    let base = origin.commit();
    origin.git(&["switch", "--quiet", "--create", "change"]);
    origin.write(SETTINGS, permissions(rules, &[]));
    origin.commit();
    origin.git(&["switch", "--quiet", "--create", "merge", "main"]);
    origin.git(&["merge", "--quiet", "--no-ff", "--no-edit", "change"]);
    let checkout = Tree::new(&[]);
    checkout.git(&["clone", "--quiet", "--depth=1", &format!("file://{}", origin.root.display()), "."]);
    if !is_reachable {
        checkout.git(&["remote", "remove", "origin"]);
    }
    let merge = checkout.git(&["rev-parse", "HEAD"]);
    let event = [
        ("GITHUB_EVENT_NAME", "pull_request"),
        ("GITHUB_REF", "refs/pull/1/merge"),
        ("GITHUB_SHA", &merge),
        ("github.event.pull_request.base.sha", &base),
    ];
    let job = run_action(&checkout, &event);
    (checkout, job)
}

#[test]
fn a_pull_request_fails_only_on_what_is_new() {
    let (_checkout, job) = pull_request(&NEW, true);
    assert_eq!((job.status, job.outputs["errors"].as_str(), job.uploaded_errors()), (1, "1", 2), "{}", job.log);
    assert!(job.log.contains("::error file=.claude/settings.json,line=5,") && !job.log.contains("line=4,"));
    assert!(job.summary.contains("gh repo delete"));

    let (_checkout, job) = pull_request(&OLD, true);
    assert_eq!((job.status, job.outputs["errors"].as_str(), job.uploaded_errors()), (0, "0", 1));
}

#[test]
fn a_base_that_cannot_be_fetched_stops_the_job() {
    let (_checkout, job) = pull_request(&NEW, false);
    assert_eq!((job.status, job.log.contains("fetch-depth")), (2, true), "{}", job.log);
}

#[test]
fn a_fork_needs_no_token_and_cannot_accept_its_own_change() {
    let fork = Tree::new(&[(SETTINGS, "{}")]);
    let base = fork.commit();
    fork.write(SETTINGS, permissions(&OLD, &[]));
    fork.write("agent-audit.toml", "exclude = ['.claude']\n");
    fork.commit();
    let job =
        run_action(&fork, &[("GITHUB_EVENT_NAME", "pull_request"), ("github.event.pull_request.base.sha", &base)]);
    assert_eq!((job.status, job.outputs["upload"].as_str()), (1, "true"), "{}", job.log);
    assert!(job.summary.contains("agent-audit.toml"));
}

#[test]
fn a_push_to_a_private_repository_scans_and_does_not_upload() {
    let tree = Tree::new(&[(SETTINGS, &permissions(&NEW, &[]))]);
    tree.commit();
    let job = run_action(&tree, &[("GITHUB_EVENT_NAME", "push"), ("github.event.repository.private", "true")]);
    assert_eq!((job.status, job.outputs["upload"].as_str(), job.uploaded_errors()), (1, "false", 2));
    assert_eq!(job.log.matches("::error file=").count(), 2);
}

#[test]
fn a_schedule_finds_what_time_made_wrong() {
    let tree = Tree::new(&[(SETTINGS, "{}"), ("agent-audit.toml", "[review]\nlast = 2020-01-01\nevery-days = 90\n")]);
    tree.commit();
    let job = run_action(&tree, &[("GITHUB_EVENT_NAME", "schedule"), ("inputs.fail-on", "warning")]);
    assert_eq!((job.status, job.outputs["warnings"].as_str(), job.outputs["upload"].as_str()), (1, "1", "true"));
    assert!(job.log.contains("::warning file=agent-audit.toml") && job.summary.contains("stale-tool"));
}
