//! GitHub Actions workflows, job by job and step by step.

use super::job::{self, Context};
use super::{callers, steps};
use crate::document::{Node, Value};
use crate::knowledge::{commands, owners};
use crate::matching::shell::Script;
use crate::matching::{paths, words};
use crate::model::*;
use crate::project::Project;
use crate::rules::names::PRIVILEGED_JOBS;
use crate::rules::pipelines::{ACTOR_CHECKS, APP_PERMISSIONS, PLAIN_ACTION_OWNERS, PRIVILEGED_COMMANDS};

pub fn read(project: &mut Project, file: &Node) {
    let callers = callers::of(project, file);
    let of_caller = |(caller, job): &(Node, Node)| {
        let (rule, needs_insider) = job::outside_trigger(&caller["on"])?;
        Some((rule, needs_insider || is_behind_actor_check(caller, job)))
    };
    let triggers = job::outside_trigger(&file["on"]).into_iter().chain(callers.iter().filter_map(of_caller));
    let trigger = triggers.min_by_key(|(_, needs_insider)| *needs_insider);
    let granted: Option<Vec<Vec<String>>> = callers.iter().map(|(caller, job)| permissions(caller, job)).collect();
    let granted = granted.filter(|_| !callers.is_empty()).map(|lists| lists.concat());
    let passed_secrets: Vec<Node> = callers.iter().flat_map(|(_, job)| job["secrets"].entries()).cloned().collect();
    for job in file["jobs"].entries() {
        let called = job["uses"].scalar();
        if !called.starts_with("./") && super::mentions_agent(called) {
            let what = format!("the agent in `{called}`, a workflow of another repository");
            project.gap(&job["uses"].head(), what, "scan that repository");
        }
        let mut variables = Node::default();
        [&file["env"], &job["env"]].iter().for_each(|map| variables.merge(map));
        let environment = job["environment"]["name"].present().unwrap_or(&job["environment"]);
        let mut context = Context {
            name: format!("{}:{}", paths::split(file.place.path()).1, job.key),
            outside_input: trigger.as_ref().map(|(rule, _)| rule.clone()),
            checks_actor: trigger.as_ref().is_some_and(|(_, needs_insider)| *needs_insider)
                || is_behind_actor_check(file, job),
            environment: environment.text().map(|name| Rule::new(name, environment.head())),
            variables,
            passed_secrets: passed_secrets.clone(),
            permissions: permissions(file, job).or(granted.clone()),
            ..Context::default()
        };
        let all_steps = expanded(project, job["steps"].items(), 0);
        context.step_ids = all_steps.iter().filter_map(|step| Some(step["id"].text()?.to_owned())).collect();
        let may_check_out = |step: &Node| {
            let (action, run) = (step["uses"].scalar(), step["run"].scalar());
            let is_unknown =
                !action.is_empty() && !PLAIN_ACTION_OWNERS.has(action.split('/').next().unwrap_or_default());
            is_unknown || action.contains("checkout") || run.contains(" clone ") || run.contains(".sh")
        };
        context.lacks_checkout = !all_steps.iter().any(may_check_out);
        let agents_before = project.found.agents.len();
        let mut others = context.credentials(project, &[&context.variables, &job["secrets"]]);
        for step in &all_steps {
            let texts = [&step["run"], step["with"].any(&["prompt", "direct_prompt"])];
            context.prompt_files.extend(texts.iter().flat_map(|text| job::prompt_files(text.scalar())));
            if steps::read(project, &context, step) {
                context.prompt_files.clear();
            } else {
                let mut held = context.credentials(
                    project,
                    &[
                        &step["env"],
                        &step["with"],
                        &Node::map(step.place.clone(), step["run"].present().cloned().into_iter().collect()),
                    ],
                );
                note_what_stays(&mut context, step, &held);
                others.append(&mut held);
            }
        }
        if project.found.agents.len() == agents_before && !steps::read_probable(project, &context, &all_steps, &others)
        {
            let privilege = privilege(file, job, &all_steps);
            project.found.holders.push(Holder {
                name: context.name,
                place: job.key_place(),
                environment: context.environment,
                privilege,
                credentials: others,
            });
        }
    }
}

fn permissions(file: &Node, job: &Node) -> Option<Vec<String>> {
    job::writable(job["permissions"].present().unwrap_or(&file["permissions"]))
}

fn is_behind_actor_check(file: &Node, job: &Node) -> bool {
    job["needs"].texts().map(|need| &file["jobs"][need]).chain([job]).any(checks_actor)
}

fn checks_actor(job: &Node) -> bool {
    let conditions = job["steps"].items().iter().map(|step| &step["if"]).chain([&job["if"]]);
    // Leaving bots out lets every person in.
    let clauses = conditions
        .flat_map(|condition| condition.scalar().split(['&', '|']))
        .filter(|clause| !clause.contains("!=") && !clause.trim_start().starts_with('!'));
    clauses.into_iter().any(|clause| ACTOR_CHECKS.found_in(clause).is_some())
}

/// The steps, with those of local composite actions in their place and their inputs filled in.
fn expanded(project: &mut Project, steps: &[Node], depth: usize) -> Vec<Node> {
    const DEEPEST: usize = 3;
    const MOST_STEPS: usize = 500;
    let mut all = Vec::new();
    for step in steps {
        let folder = step["uses"].scalar().strip_prefix("./").filter(|_| depth < DEEPEST && all.len() < MOST_STEPS);
        let action = folder.and_then(|folder| {
            ["action.yml", "action.yaml"].iter().find_map(|name| project.node(&paths::join(folder, name)))
        });
        let Some(action) = action.filter(|action| action.at("runs/steps").exists()) else {
            all.push(step.clone());
            continue;
        };
        let mut inner = action.at("runs/steps").items().to_vec();
        for own in &mut inner {
            fill_inputs(own, &step["with"], &action["inputs"]);
            own.merge(&Node::map(step.place.clone(), step["env"].present().cloned().into_iter().collect()));
        }
        all.extend(expanded(project, &inner, depth + 1));
    }
    all
}

fn fill_inputs(node: &mut Node, given: &Node, declared: &Node) {
    const LONGEST: usize = 1 << 16;
    match &mut node.value {
        Value::List(children) | Value::Map(children) => {
            children.iter_mut().for_each(|child| fill_inputs(child, given, declared))
        }
        Value::Text(text) if text.contains("inputs.") => {
            for input in declared.entries() {
                let (mark, value) = (
                    format!("${{{{ inputs.{} }}}}", input.key),
                    given[&input.key].present().unwrap_or(&input["default"]),
                );
                if text.trim() == mark && value.exists() {
                    return *node = value.clone().keyed(&node.key, &value.key_place());
                } else if text.len() < LONGEST {
                    *text = text.replacen(&mark, value.scalar(), 8);
                }
            }
        }
        _ => {}
    }
}

/// Credentials that outlive their step.
fn note_what_stays(context: &mut Context, step: &Node, held: &[Credential]) {
    let (action, inputs) = (step["uses"].scalar().to_lowercase(), &step["with"]);
    let cloud =
        [("configure-aws-credentials", "aws"), ("google-github-actions/auth", "google"), ("azure/login", "azure")]
            .into_iter()
            .find(|(name, _)| action.contains(name));
    if action.starts_with("actions/checkout") && inputs["persist-credentials"].scalar() != "false" {
        let named: Vec<Credential> = held
            .iter()
            .filter(|token| token.receiver == "token")
            .map(|token| Credential { provider: owners::provider("github"), ..token.clone() })
            .collect();
        context.left_behind.extend(if named.is_empty() {
            vec![Context::own_token(&step["uses"].head())]
        } else {
            named
        });
    } else if action.contains("github-app-token") {
        let narrowed: Vec<&Node> =
            inputs.entries().iter().filter(|input| input.key.starts_with("permission-")).collect();
        let written =
            narrowed.iter().filter(|input| input.scalar() == "write").map(|input| input.key.replace("permission-", ""));
        let permissions =
            if narrowed.is_empty() { APP_PERMISSIONS.iter().map(str::to_owned).collect() } else { written.collect() };
        context.has_optional_app |= step["if"].scalar().contains("vars.");
        context.app_tokens.push((step["id"].scalar().to_owned(), permissions));
    } else if let Some((_, provider)) = cloud {
        let login = Credential {
            name: format!("{provider} role"),
            store: Store::AppToken,
            place: step["uses"].head(),
            ..Credential::default()
        };
        context.app_tokens.push((login.name.clone(), Vec::new()));
        let keys = held.iter().filter(|key| !key.name.contains("ROLE") && !key.name.contains("PROVIDER")).cloned();
        context
            .left_behind
            .extend(keys.chain([login]).map(|held| Credential { provider: owners::provider(provider), ..held }));
    }
}

/// What shows that a job deploys, publishes or reaches into another repository.
fn privilege(file: &Node, job: &Node, steps: &[Node]) -> Option<Rule> {
    let is_privileged = |run: &&Node| {
        let routes = commands::routes_taken(&Script::parse(run.scalar()));
        routes.first().is_some_and(|route| {
            route.action.harm == Harm::Severe
                && ["deploy", "publish-package", "migrate-database", "destroy-infrastructure"]
                    .contains(&route.action.id)
        })
    };
    let names = format!("{} {}", job.key, paths::stem(file.place.path()));
    let by_name = PRIVILEGED_JOBS.has_any(&words::split(&names)) && !names.contains("note");
    let acts =
        steps.iter().any(|step| PRIVILEGED_COMMANDS.found_in(step["run"].scalar()).is_some() || step["uses"].exists());
    steps
        .iter()
        .map(|step| &step["run"])
        .find(is_privileged)
        .map(|run| Rule::new("run", run.key_place()))
        .or_else(|| (by_name && acts).then(|| Rule::new(&job.key, job.key_place())))
}
