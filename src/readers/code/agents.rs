//! Builds an agent from the call that constructs it.

use std::sync::Arc;

use super::resolve::option;
use super::syntax::*;
use super::toolbox::{Bound, Setting, Toolbox};
use super::{Sources, identity, tool};
use crate::matching::paths;
use crate::model::*;
use crate::project::{Project, credentials};
use crate::readers::program;
use crate::rules::code::{AGENT_KEYS, PROMPT_KEYS, TOOLS_KEYS};
use crate::rules::{FRAMEWORKS, Framework};

impl Sources {
    pub fn read_agents(&self, project: &mut Project, path: &str) {
        project.has_user = false;
        let Some(source) = project.source(path) else { return };
        let module = self.module_of(&source.top());
        for call in &module.calls {
            match self.framework_of(call) {
                Some(framework) if framework.is_unread => project.gap(
                    &call.place.point(),
                    format!("the agent that {path} builds with `{}`, whose framework is not read", call.last_name()),
                    "review its tools by hand",
                ),
                Some(framework) if !framework.runs_host.is_empty() => self.read_hosted_agent(project, call, framework),
                Some(framework) => self.read_agent(project, call, framework),
                None => {}
            }
        }
        if !project.found.agents.is_empty() {
            // Its settings are often one import away.
            let imported = module.bindings.iter().filter_map(|binding| match &binding.value.shape {
                Shape::Import(name, _)
                    if ["config", "settings", "env", "secret"].iter().any(|word| name.contains(word)) =>
                {
                    self.local_module(name, &source.top())
                }
                _ => None,
            });
            imported.chain([source.top()]).for_each(|top| credentials::scan_text(project, &top.source.whole()));
        }
        if module.has_errors && path.ends_with(".py") && !project.found.agents.is_empty() {
            project.gap(&source.top(), format!("the part of {path} that does not parse"), "repair its syntax");
        }
    }

    fn framework_of(&self, call: &Expr) -> Option<&'static Framework> {
        let Shape::Call(callee, _) = &call.shape else { return None };
        let last_name = call.last_name();
        let imports = |framework: &&Framework| {
            framework.packages.iter().any(|package| call.place.source.text.contains(package))
                || call.dotted().contains("bind")
        };
        let by_method = || {
            FRAMEWORKS
                .iter()
                .filter(|framework| {
                    matches!(callee.shape, Shape::Member(..))
                        && framework.methods.text.contains(last_name)
                        && call.is_named(framework.methods)
                })
                .find(imports)
        };
        // Resolving a name can mean parsing another file, so only a likely one is followed.
        let first = if let Shape::Name(name) = &callee.shape { self.bindings(name, &call.place).pop() } else { None };
        let is_candidate = |name: &str| {
            FRAMEWORKS.iter().any(|framework| {
                framework.agents.has(name.rsplit('.').next().unwrap_or_default()) || framework.agents.has(name)
            })
        };
        let is_written_out = is_candidate(last_name) || (last_name == "create" && is_candidate(&call.dotted()));
        if !is_written_out
            && !matches!(first.as_ref().map(|value| &value.shape), Some(Shape::Import(_, name)) if is_candidate(name))
        {
            return by_method();
        }
        let Shape::Import(module, name) = &self.resolve(callee).shape else { return by_method() };
        let whole = format!("{module}.{name}");
        let constructs = |framework: &&Framework| {
            framework.agents.has(name) || framework.agents.has(name.rsplit('.').next().unwrap_or_default())
        };
        FRAMEWORKS
            .iter()
            .filter(constructs)
            .find(|framework| framework.packages.iter().any(|package| super::is_in_package(&whole, package)))
            .or_else(by_method)
    }

    /// Its own name, or else that of the variable or the function that holds it.
    pub(super) fn agent_name(&self, call: &Expr) -> String {
        let module = self.module_of(&call.place);
        let holders = module.bindings.iter().filter(|binding| {
            binding.value.place.start <= call.place.start && call.place.end <= binding.value.place.end
        });
        // What a call to a model returns is named `response` in every file.
        let is_request = call.dotted().ends_with(".create");
        let holder = holders
            .filter(|binding| !is_request || binding.value.function().is_some())
            .min_by_key(|binding| binding.value.place.text().len())
            .map(|binding| binding.name.trim_start_matches("self."));
        let named = option(&self.options(call), ["name", "id", "role"])
            .and_then(|name| self.text(&name.value))
            .filter(|name| !name.is_empty() && name.len() < 60);
        named.unwrap_or_else(|| holder.unwrap_or(paths::stem(call.place.path())).to_owned())
    }

    pub(super) fn prompts(&self, project: &mut Project, options: &[Entry]) -> Vec<Arc<Instructions>> {
        let texts =
            options.iter().filter(|option| option.is_one_of(PROMPT_KEYS)).flat_map(|option| self.texts(&option.value));
        let of_text = |text: Place| match [".md", ".txt"].iter().any(|ending| text.text().ends_with(ending))
            && !text.text().contains(' ')
        {
            true => paths::ancestors(paths::split(text.path()).0)
                .find_map(|folder| project.instructions(&paths::join(folder, text.text()), false)),
            false => {
                credentials::scan_text(project, &text);
                Some(Instructions::new(text, false))
            }
        };
        texts.filter(|text| text.text().contains([' ', '.'])).filter_map(of_text).collect()
    }

    /// The folders that its file tools are rooted at.
    fn root_folders(&self, options: &[Entry]) -> Vec<Rule> {
        let folder = |entry: &Entry| {
            let converted = entry.value.arguments().first().filter(|_| entry.value.dotted() == "str");
            let value = self.resolve(&converted.unwrap_or(entry).value);
            let is_home = ["home()", "homedir()", "(\"~\")"].iter().any(|ending| value.place.text().ends_with(ending));
            Some(Rule::new(if is_home { "~".to_owned() } else { self.text(&value)? }, entry.value.place.clone()))
        };
        self.nested_options(options)
            .iter()
            .filter(|(_, entry)| same_key(&entry.key, "root_dir"))
            .filter_map(|(_, entry)| folder(entry))
            .collect()
    }

    fn read_agent(&self, project: &mut Project, call: &Expr, framework: &'static Framework) {
        let options = self.options(call);
        let is_method = call.is_named(framework.methods);
        let has_tools = options.iter().any(|option| option.is_one_of(TOOLS_KEYS));
        if is_method && !has_tools && !call.dotted().contains("bind") {
            return;
        }
        let mut instructions = self.prompts(project, &options);
        instructions.extend(configured_prompts(project, &options));
        let prompt: String = instructions.iter().map(|own| own.place.text()).collect();
        let has_session = std::cell::LazyCell::new(|| identity::reads_session(&call.place.source.text));
        let setting =
            Setting { framework, has_session: &|| *has_session, prompt: prompt.split('.').next().unwrap_or_default() };
        let mut lists: Vec<Expr> =
            options.iter().filter(|option| option.is_one_of(TOOLS_KEYS)).map(|option| option.value.clone()).collect();
        let position = if framework.implicit_tools.value_of(call.last_name()).is_some() {
            None
        } else if call.dotted().contains("bind") || call.dotted().contains("initialize") {
            Some(0)
        } else {
            framework.tools_position.parse().ok()
        };
        lists.extend(
            position
                .and_then(|position| call.arguments().iter().filter(|argument| argument.key.is_empty()).nth(position))
                .filter(|_| lists.is_empty())
                .map(|argument| argument.value.clone()),
        );
        let mut toolbox = Toolbox::default();
        lists.iter().for_each(|list| self.fill(&mut toolbox, list, &setting, None, 0));
        self.fill_registered(&mut toolbox, call, &setting, None);
        let implicit = framework
            .implicit_tools
            .pairs()
            .filter(|(sign, _)| call.place.text().contains(sign))
            .flat_map(|(sign, names)| names.split(' ').map(move |name| (sign, name)));
        toolbox.tools.extend(implicit.map(|(sign, name)| Bound {
            tool: tool::classed_as(&Signature::named(name), framework.library_tools.value_of(name)),
            listed_at: call.place.narrow(sign),
            gate: None,
        }));
        let handed_to = options.iter().filter(|option| option.is_one_of(AGENT_KEYS)).map(|option| option.value.clone());
        let others: Vec<Entry> =
            handed_to.chain(toolbox.agents.clone()).flat_map(|list| self.items(&list, &|_| false)).collect();
        // A call to a model with no tools is no agent.
        if toolbox.tools.is_empty()
            && toolbox.servers.is_empty()
            && (toolbox.unresolved.is_empty() && others.is_empty() || is_method && toolbox.unresolved.is_empty())
        {
            return;
        }
        let is_blind = is_method && toolbox.tools.is_empty() && toolbox.servers.is_empty();
        let hooks =
            if is_blind { Vec::new() } else { self.apply_gates(project, &mut toolbox, call, &options, &setting) };
        let id = format!("{}/{}", framework.id, self.agent_name(call));
        // A loop sends the same tools with each request.
        let names = || toolbox.tools.iter().map(|bound| &bound.tool.name);
        let is_same = |known: &Agent| known.id == id && known.functions.iter().map(|tool| &tool.name).eq(names());
        if is_method && project.found.agents.iter().any(is_same) {
            return;
        }
        for place in toolbox.unresolved.iter().take(3) {
            project.gap(
                place,
                format!("the tools that {id} gets from the expression at {}:{}", place.path(), place.line()),
                "list them where the agent is built",
            );
        }
        let mut builder = program::Builder::new(project, framework.id, framework.advice);
        toolbox.named_gates.iter().for_each(|(gate, rule)| builder.gate(Target::tool("*", &rule.text), *gate, rule));
        for (expr, gate) in &toolbox.servers {
            self.servers(project, expr, framework).into_iter().for_each(|(server, named)| {
                builder.add_server(server, gate.clone().filter(|_| named.is_empty()), &named)
            });
        }
        toolbox.tools.into_iter().for_each(|bound| builder.add_tool(bound.tool, &bound.listed_at, bound.gate));
        let callee = called(call).place.clone();
        let description = option(&options, ["description", "handoff_description"])
            .and_then(|text| Some(Rule::new(self.text(&text.value)?, text.place.clone())));
        let delegates =
            others.iter().map(|other| format!("{}/{}", framework.id, self.agent_name(&other.value))).collect();
        let folders = self.root_folders(&options);
        project.add(Agent { instructions, hooks, description, delegates, folders, ..builder.finish(id, callee) });
    }
}

/// The prompts behind `config=self.agents_config["NAME"]`, which stand in a file beside the code.
fn configured_prompts(project: &Project, options: &[Entry]) -> Vec<Arc<Instructions>> {
    let Some(config) = option(options, ["config"]).filter(|config| config.value.dotted().contains("agents_config"))
    else {
        return Vec::new();
    };
    let file = project.glance(&paths::join(paths::split(config.place.path()).0, "config/agents.yaml"));
    let prompts = file[config.value.last_name()].entries().iter().filter(|entry| PROMPT_KEYS.has(&entry.key));
    prompts.filter_map(|prompt| project.inline_instructions(&prompt.place)).collect()
}
