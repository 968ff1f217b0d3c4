//! The steps that start an agent: the makers' actions, and their CLIs in scripts.

use std::sync::Arc;

use super::job::Context;
use crate::document::{self, Node, Syntax};
use crate::hosts::rule_list::RuleList;
use crate::hosts::{self, Flags, claude, codex, gemini, opencode};
use crate::knowledge::owners;
use crate::matching::shell::Script;
use crate::model::*;
use crate::project::references::project_path;
use crate::project::{Project, servers};
use crate::rules::pipelines::*;
use crate::rules::{Blank, Host};

const NO_TOKEN: &str = "that the job starts, which needs `github_token` or `id-token: write`";
const OLDER_RELEASE: &str = "an older release, since today's will not start in a folder that the job does not trust";

/// Adds the agents that a step starts, and says whether there are any.
pub fn read(project: &mut Project, context: &Context, step: &Node) -> bool {
    let (uses, inputs) = (step["uses"].scalar().to_lowercase(), &step["with"]);
    let host_id = match uses.split('@').next().unwrap_or_default() {
        action if action.starts_with("anthropics/claude-code") && !action.contains("security") => "claude-code",
        "openai/codex-action" => "codex",
        "google-github-actions/run-gemini-cli" => "gemini-cli",
        action if action.ends_with("/opencode/github") => "opencode",
        _ => return read_script(project, context, &step["run"], &[&context.variables, &step["env"]]),
    };
    let Some(host) = hosts::by_id(host_id) else { return false };
    let (mut context, place) = (context.clone(), step["uses"].head());
    let mut held = context.credentials(project, &[&context.variables, &step["env"], inputs]);
    let (mut agent, open_to_anyone) = match host_id {
        "claude-code" => (
            claude_action(project, host, &mut context, step, &mut held),
            inputs["allowed_non_write_users"].scalar().contains('*') || uses.contains("base-action"),
        ),
        "codex" => (codex_action(project, host, &context, step), inputs["allow-users"].scalar() == "*"),
        "gemini-cli" => {
            let is_trusted =
                [&context.variables, &step["env"]].iter().any(|map| map["GEMINI_CLI_TRUST_WORKSPACE"].exists());
            let is_pinned = inputs["gemini_cli_version"].scalar().starts_with(|first: char| first.is_ascii_digit());
            context.provisos.extend((!is_trusted && !is_pinned).then_some(OLDER_RELEASE));
            let settings = embedded(project, &inputs["settings"]);
            (gemini::start(project, host, &Flags(vec![Rule::new("--yolo", place.clone())]), settings), true)
        }
        _ => (opencode::start(project, host, &Flags::default()), false),
    };
    agent.instructions.extend(project.inline_instructions(&inputs.any(&["prompt", "direct_prompt"]).place));
    agent.instructions.extend(
        inputs
            .any(&["prompt-file", "prompt_file"])
            .text()
            .and_then(|path| project.instructions(&project_path(path), false)),
    );
    context.finish(project, agent, place, held, open_to_anyone);
    true
}

/// Settings given as JSON text, or as the path of a file.
fn embedded(project: &mut Project, input: &Node) -> Option<Node> {
    let text = input.text()?.trim();
    if !text.starts_with('{') {
        return project.node(&project_path(text));
    }
    // An expression may stand for a number or a flag, which would break the syntax.

    let mut pieces = text.split("${{");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for (inside, after) in pieces.filter_map(|piece| piece.split_once("}}")) {
        let is_value = filled.trim_end().ends_with(':') && after.trim_start().starts_with([',', '}']);
        filled += &if is_value { format!("null{after}") } else { format!("${{{{{inside}}}}}{after}") };
    }
    let parsed = document::parse_embedded(&filled, &input.place, Syntax::Jsonc);
    if parsed.fault.is_some() {
        project.gap(&input.place, "settings that an expression puts together", "write them out in the workflow");
    }
    Some(parsed.root)
}

/// The flags in an input, with the job's plain variables filled in. What an expression hides is a gap.
fn flags_in(project: &mut Project, context: &Context, step: &Node, input: &Node) -> Flags {
    let mut text = input.scalar().to_owned();
    for variable in step["env"].entries().iter().chain(context.variables.entries()) {
        text = text.replacen(&format!("${{{{ env.{} }}}}", variable.key), variable.scalar(), 4);
    }
    let flags = match text.trim_start().starts_with('[') {
        true => Flags::of(document::parse_embedded(&text, &input.place, Syntax::Jsonc).root.texts(), &input.place),
        false => Flags::parse(&text, &input.place),
    };
    let follows_plain_option = |at: usize| {
        at > 0
            && flags.0[at - 1].text.starts_with('-')
            && !["ools", "mode", "config", "sandbox"].iter().any(|word| flags.0[at - 1].text.ends_with(word))
    };
    if flags.0.iter().enumerate().any(|(at, word)| word.text.starts_with("${{") && !follows_plain_option(at)) {
        project.gap(
            &input.place,
            format!("the flags of {} that an expression gives", context.name),
            "write them out in the workflow",
        );
    }
    flags
}

fn claude_action(
    project: &mut Project,
    host: &'static Host,
    context: &mut Context,
    step: &Node,
    held: &mut Vec<Credential>,
) -> Agent {
    let (inputs, place, uses) = (&step["with"], step["uses"].head(), step["uses"].scalar());
    let mut flags = Flags::default();
    let is_first_version = uses.ends_with("@beta") || uses.contains("@v0") || uses.contains("base-action");
    if !uses.contains("base-action")
        && (!inputs.any(&["prompt", "direct_prompt"]).exists() || inputs["track_progress"].scalar() == "true")
    {
        flags.0.extend(
            ["--permission-mode", "acceptEdits", "--allowedTools"]
                .into_iter()
                .chain(MENTION_GRANTS.iter())
                .map(|word| Rule::new(word, place.clone())),
        );
    }
    for (name, flag) in RETIRED_INPUTS.pairs().filter(|(name, _)| inputs[name].exists()) {
        match is_first_version {
            true => flags.0.extend([
                Rule::new(flag, place.clone()),
                Rule::new(inputs[name].scalar().trim(), inputs[name].place.clone()),
            ]),
            false => project.ignored(
                &Rule::new(name, inputs[name].key_place()),
                "is an input of the first version, which this one ignores",
                name.starts_with("dis"),
                Remedy::advice(format!("pass `{flag}` in `claude_args`")),
            ),
        }
    }
    flags.0.push(Rule::new("--", place.clone()));
    if is_first_version && !uses.contains("base-action") {
        let protects = inputs["claude_args"].scalar().contains("--disallowed");
        project.ignored_key(
            &inputs["claude_args"],
            "is an input of v1, which this version ignores",
            protects,
            "move to `@v1`",
        );
    } else {
        flags.0.extend(flags_in(project, context, step, &inputs["claude_args"]).0);
    }
    for (names, protects) in
        [(["--allowedTools", "--allowed-tools"], false), (["--disallowedTools", "--disallowed-tools"], true)]
    {
        for rule in flags.values(&names).iter().filter(|rule| hosts::is_cut_short(rule)) {
            project.ignored(
                rule,
                "ends at a space, so the rule matches nothing",
                protects,
                Remedy::advice("put the list in quotes"),
            );
        }
    }
    // The App's token is had in exchange for the job's OIDC token.
    let may_exchange = context.permissions.as_ref().is_none_or(|scopes| scopes.iter().any(|scope| scope == "id-token"));
    let needs_app = !inputs["github_token"].exists() && !uses.contains("base-action");
    context.provisos.extend((needs_app && !may_exchange).then_some(NO_TOKEN));
    if needs_app && may_exchange {
        let added =
            inputs["additional_permissions"].scalar().lines().filter_map(|line| line.trim().strip_suffix(": write"));
        context.app_tokens.push((
            "Claude App token".to_owned(),
            APP_PERMISSIONS.iter().map(str::to_owned).chain(added.map(str::to_owned)).collect(),
        ));
        held.push(Credential {
            name: "Claude App token".to_owned(),
            store: Store::AppToken,
            ..Context::own_token(&place)
        });
    }
    let start = claude::Start { settings: embedded(project, &inputs["settings"]), flags, ..claude::Start::default() };
    let mut agent = claude::start(project, host, &start);
    if agent.server("github").is_none()
        && agent.gatekeeper.grants().iter().any(|grant| grant.gate == Gate::Allow && grant.target.server == "github")
    {
        let tokens = held
            .iter()
            .filter(|token| token.receiver == "github_token" || token.store == Store::AppToken)
            .cloned()
            .collect();
        agent
            .servers
            .push(Arc::new(Server { credentials: tokens, ..github_server(project, &place, "--toolsets=all") }));
    }
    agent
}

/// GitHub's MCP server as a wrapper starts it.
pub fn github_server(project: &mut Project, place: &Place, arguments: &str) -> Server {
    let command = ["github-mcp-server"]
        .into_iter()
        .chain(arguments.split(' '))
        .map(|word| Rule::new(word, place.clone()))
        .collect();
    let mut server = Server { name: "github".to_owned(), place: place.clone(), command, ..Server::default() };
    servers::complete(project, &mut server);
    server
}

fn codex_action(project: &mut Project, host: &'static Host, context: &Context, step: &Node) -> Agent {
    let inputs = &step["with"];
    let mut flags = flags_in(project, context, step, &inputs["codex-args"]);
    let sandbox = Some(&inputs["safety-strategy"])
        .filter(|strategy| strategy.scalar() == "read-only")
        .or(inputs.any(&["sandbox", "permission-profile"]).present());
    let mode = sandbox.map_or_else(
        || Rule::new("workspace-write", step["uses"].head()),
        |input| Rule::new(input.scalar(), input.head()),
    );
    flags.0.extend([Rule::new("--sandbox", mode.place.clone()), mode]);
    codex::start(
        project,
        host,
        &flags,
        inputs["codex-home"]
            .text()
            .map(|home| project_path(home.trim_start_matches("${{ github.workspace }}/")))
            .as_deref(),
    )
}

/// Adds the agent CLIs that a script starts.
pub fn read_script(project: &mut Project, context: &Context, script: &Node, variables: &[&Node]) -> bool {
    if !super::mentions_agent(script.scalar()) && !script.scalar().contains("agent ") {
        return false;
    }
    let before = project.found.agents.len();
    for command in Script::parse(script.scalar()).commands {
        let Some(agent) = hosts::started_by(project, &command, &script.place) else { continue };
        let start = agent.place.clone();
        if command.words.iter().any(|word| word.raw.starts_with('$') || word.raw.ends_with("[@]}\"")) {
            project.gap(
                &start,
                format!("the flags of {} that a variable gives", context.name),
                "write them out in the script",
            );
        }
        let held = context.credentials(project, variables);
        context.finish(project, agent, start, held, true);
    }
    project.found.agents.len() > before
}

/// A job that hands a model's key to an unknown action or to a script probably runs an agent.
pub fn read_probable(project: &mut Project, context: &Context, steps: &[Node], held: &[Credential]) -> bool {
    let is_model_key =
        |key: &&Credential| owners::judge(key, None).is_model_key || AGENT_KEYS.found_in(&key.name).is_some();
    let gets_key = |step: &&Node| {
        let stands_in = |map: &Node| held.iter().filter(is_model_key).any(|key| map[&key.receiver].exists());
        let run = step["run"].scalar();
        let runs_own_program = [".sh", ".py", ".js", ".mjs", ".ts", " run "].iter().any(|sign| run.contains(sign))
            && !["test", "eval", "bench", "build", "deploy", "example"]
                .iter()
                .any(|sign| run.contains(sign) || context.name.contains(sign));
        // A deployment hands the key on to the application.
        let hands_on = step["uses"].scalar().starts_with("docker/") || context.name.contains("deploy");
        let wraps_agent = super::mentions_agent(step["uses"].scalar()) && stands_in(&step["env"]);
        (step["uses"].exists() && !hands_on && stands_in(&step["with"]))
            || wraps_agent
            || (runs_own_program && stands_in(&step["env"]))
    };
    let Some(step) = steps.iter().find(gets_key) else { return false };
    let place = step.any(&["uses", "run"]).key_place();
    let mut agent = Agent::new("", "unknown", place.clone(), Arc::new(RuleList::new(project, &Host::BLANK)));
    agent.project = project.root.clone();
    project.gap(
        &place,
        format!("the tools of {}, which is handed a model's key and probably runs an agent", context.name),
        "review what that step runs",
    );
    let own = context.credentials(project, &[&context.variables, &step["env"], &step["with"]]);
    let may_have_no_tools = !step["uses"].exists()
        && !own.iter().any(|key| AGENT_KEYS.found_in(&key.name).is_some())
        && !step["run"].scalar().contains("agent");
    Context { may_have_no_tools, ..context.clone() }.finish(project, agent, place, own, true);
    true
}
