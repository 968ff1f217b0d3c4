//! MCP in source: the servers that an agent connects to, and those that the repository implements.

use super::Sources;
use super::resolve::option;
use super::syntax::*;
use super::toolbox::Setting;
use crate::document::{Node, Value};
use crate::matching::paths;
use crate::model::*;
use crate::project::{Project, servers};
use crate::rules::code::FILTER_KEYS;
use crate::rules::{Blank, Framework, Words};

static SERVER_SDK: Framework = Framework::BLANK;

impl Sources {
    /// The servers that a client object connects to, each with the tools that its own options name for approval.
    pub(super) fn servers(
        &self,
        project: &mut Project,
        client: &Expr,
        framework: &Framework,
    ) -> Vec<(Server, Vec<Rule>)> {
        let config = self.as_node(client, 0);
        let is_entry = |node: &&Node| node.any(&["command", "url", "server_url"]).text().is_some();
        let mut entries: Vec<Node> = config.descendants().filter(is_entry).cloned().collect();
        if entries.is_empty() {
            let line = client.arguments().first().and_then(|first| self.text(&first.value)).unwrap_or_default();
            let key = if line.starts_with("http") { "url" } else { "command" };
            entries.push(Node::map(
                client.place.clone(),
                vec![Node::new(client.place.clone(), Value::Text(line)).keyed(key, &client.place)],
            ));
        }
        let under =
            |keys: &dyn Fn(&str) -> bool| config.descendants().filter(|node| keys(&node.key)).collect::<Vec<_>>();
        let names = |list: &Node| {
            list.descendants().filter_map(|name| Some(Rule::new(name.text()?, name.place.clone()))).collect::<Vec<_>>()
        };
        let only = under(&|key| FILTER_KEYS.iter().any(|known| same_key(known, key)))
            .into_iter()
            .rfind(|list| !list.items().is_empty());
        let approved_by_name: Vec<Rule> =
            under(&|key| key == "always" || framework.gate_lists.iter().any(|known| same_key(known, key)))
                .into_iter()
                .flat_map(names)
                .collect();
        let of_entry = |entry: &Node| {
            let is_named = !entry.key.is_empty()
                && !entry.key.contains("param")
                && !["transport", "tool_config"].contains(&entry.key.as_str());
            let name = if is_named {
                entry.key.clone()
            } else {
                config
                    .descendants()
                    .find_map(|node| node.any(&["name", "server_label"]).text())
                    .map_or_else(|| self.agent_name(client), str::to_owned)
            };
            let place = client.place.part(0..client.place.text().find('(').unwrap_or(0));
            let mut server = Server {
                name,
                place,
                only: only.map(|list| Selection { rule: Rule::new(&list.key, list.key_place()), names: names(list) }),
                ..servers::declared(entry)
            };
            server.remarks.clear();
            servers::complete(project, &mut server);
            (server, approved_by_name.clone())
        };
        entries.iter().map(of_entry).collect()
    }

    /// The tools of the server that a command line starts, if its source is in the repository.
    pub fn server_tools(&self, project: &str, command: &[String]) -> Vec<Tool> {
        const MOST_FILES: usize = 60;
        let mut files: Vec<Place> = self.entry_point(project, command).into_iter().collect();
        let setting = Setting { framework: &SERVER_SDK, has_session: &|| false, prompt: "" };
        let (mut tools, mut next): (Vec<Tool>, _) = (Vec::new(), 0);
        while let Some(file) = files.get(next).cloned() {
            next += 1;
            let module = self.module_of(&file);
            for binding in &module.bindings {
                if let Shape::Import(name, inner) = &binding.value.shape {
                    let imported =
                        self.local_module(&format!("{name}.{inner}"), &file).or_else(|| self.local_module(name, &file));
                    files.extend(imported.filter(|top| files.len() < MOST_FILES && !files.contains(top)));
                }
            }
            let registers = |expr: &Expr| expr.is_named(Words::of("tool\nregisterTool\nadd_tool\naddTool\nTool"));
            let decorated = module
                .bindings
                .iter()
                .map(|binding| &binding.value)
                .filter(|value| value.function().is_some_and(|function| function.decorators.iter().any(registers)));
            let called = module.calls.iter().filter(|call| {
                registers(call)
                    && (call.arguments().iter().any(|argument| argument.key.is_empty())
                        || option(call.arguments(), ["input_schema"]).is_some())
            });
            let listed = module
                .maps
                .iter()
                .filter(|map| ["name", "input_schema"].iter().all(|key| option(&self.options(map), [*key]).is_some()));
            for value in decorated.chain(called).chain(listed) {
                let key = value
                    .arguments()
                    .first()
                    .and_then(|first| self.text(&first.value).filter(|_| first.key.is_empty()))
                    .unwrap_or_default();
                let found = self
                    .tool(&Entry { key, value: value.clone(), place: value.place.point() }, &setting)
                    .map(|bound| bound.tool);
                tools.extend(found.filter(|tool| {
                    !tools.iter().any(|known| known.name == tool.name) && !["tool", "Tool"].contains(&&*tool.name)
                }));
            }
        }
        tools.retain(|_| {
            files.iter().any(|file| {
                file.source.text.to_lowercase().contains("mcp") || file.source.text.contains("modelcontextprotocol")
            })
        });
        tools
    }

    /// The source file that a command line runs, or that its built file comes from.
    fn entry_point(&self, project: &str, command: &[String]) -> Option<Place> {
        let folders: Vec<String> = command
            .iter()
            .map(|word| paths::join(project, word))
            .filter(|folder| !self.files.listing.under(folder).is_empty())
            .chain([project.to_owned()])
            .collect();
        let spellings = |word: &str| -> Vec<String> {
            let (stem, ending) = word.rsplit_once('.').unwrap_or((word, ""));
            let built_from = format!("/{stem}").replace("/dist/", "/src/").replace("/build/", "/src/");
            match ending {
                "py" | "ts" => vec![word.to_owned()],
                "js" | "mjs" | "cjs" => {
                    vec![word.to_owned(), format!("{}.ts", &built_from[1..]), format!("{}.js", &built_from[1..])]
                }
                _ => ["{}.py", "{}/__main__.py", "{}/server.py", "src/{}.py", "src/{}/__main__.py", "src/{}/server.py"]
                    .map(|form| form.replace("{}", &word.replace('.', "/").replace('-', "_")))
                    .to_vec(),
            }
        };
        let candidates = command
            .iter()
            .skip(usize::from(command.len() > 1))
            .flat_map(|word| spellings(word))
            .flat_map(|file| folders.iter().map(move |folder| paths::join(folder, &file)));
        candidates
            .into_iter()
            .find(|path| self.files.listing.has(path))
            .and_then(|path| self.files.read(&path).ok())
            .map(|source| source.top())
    }
}
