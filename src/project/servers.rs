//! MCP server declarations, in every host's spelling.

use std::sync::Arc;

use super::credentials::{self, settings_in};
use super::references::{self, project_path};
use super::{Project, rules_in, tool_lists};
use crate::document::Node;
use crate::knowledge::{catalog, classifier, owners, programs};
use crate::matching::{paths, shell, words};
use crate::model::*;
use crate::rules::{self, layout};

/// Reads a map or list of servers. A later one replaces an earlier one of the same name.
pub fn read_into(servers: &mut Vec<Arc<Server>>, project: &mut Project, host: &rules::Host, declared: &Node) {
    let mut new: Vec<Arc<Server>> = Vec::new();
    for entry in declared.children().iter().filter(|entry| entry.is_map()) {
        new.push(Arc::new(read(project, host, entry)));
    }
    servers.retain(|earlier| !new.iter().any(|server| server.name == earlier.name));
    servers.extend(new);
}

pub fn read(project: &mut Project, host: &rules::Host, entry: &Node) -> Server {
    let mut server = declared(entry);
    let honoured =
        |keys: &[&str]| keys.iter().filter(|key| host.server_keys.has(key)).find_map(|key| entry[key].present());
    let off =
        honoured(&["disabled"]).filter(|flag| flag.is_true()).or(honoured(&["enabled"]).filter(|flag| flag.is_false()));
    server.disabled = off.map(Rule::of);
    let only = honoured(&["includeTools", "enabled_tools", "enabledTools", "tools", "allowed", "available_tools"]);
    let names_all = |only: &&Node| {
        only.texts().any(|name| name == "*" && only.key != "enabled_tools")
            || (only.items().is_empty() && only.key == "available_tools")
    };
    server.only =
        only.filter(|only| !names_all(only)).map(|only| Selection { rule: Rule::of(only), names: rules_in(only) });
    server.hidden = honoured(&["excludeTools", "disabled_tools", "disabledTools"]).map(rules_in).unwrap_or_default();
    report_foreign_keys(project, host, entry);
    complete(project, &mut server);
    server
}

/// A key from another host looks like a control and is none.
fn report_foreign_keys(project: &mut Project, host: &rules::Host, entry: &Node) {
    for key in entry.entries().iter().filter(|key| !host.server_keys.has(&key.key)) {
        let is_set = key.is_true() != (key.key == "enabled") || !key.children().is_empty();
        let limits = layout::LIMITING_SERVER_KEYS.has(&key.key);
        let near = || words::closest(&key.key, host.server_keys.iter()).filter(|_| key.is_list());
        if is_set && (limits || layout::GRANTING_SERVER_KEYS.has(&key.key) || near().is_some()) {
            let limits = limits || near().is_some_and(|near| layout::LIMITING_SERVER_KEYS.has(near));
            let reason = format!(
                "is not a key that {} reads in a server, so it {} nothing",
                host.id,
                if limits { "withholds" } else { "grants" }
            );
            let advice = near().map_or_else(
                || format!("remove it, and use {}'s own permission rules", host.id),
                |near| format!("write `{near}`"),
            );
            let withholds_names =
                ["disabled", "exclude", "blocked", "denied"].iter().any(|word| key.key.starts_with(word));
            let is_harmless = |name: &str| {
                let tool = classifier::classify(&Signature::named(name));
                tool.class == Class::Read && !tool.traits.private
            };
            let protects = limits && !(withholds_names && key.is_list() && key.texts().all(is_harmless));
            project.ignored(&Rule::new(&key.key, key.key_place()), &reason, protects, Remedy::advice(advice));
        }
    }
}

/// What an entry says, before anything is looked up.
pub fn declared(entry: &Node) -> Server {
    let name = if entry.key.is_empty() { entry.any(&["name", "server_label"]).scalar() } else { &entry.key };
    let mut server = Server { name: name.to_owned(), place: entry.key_place(), ..Server::default() };
    if entry.key.is_empty() {
        server.place = entry["name"].present().map_or_else(|| entry.place.point(), Node::head);
    }
    let parts = [entry, &entry["transport"], &entry["command"], &entry["remote"]];
    let field = |keys: &[&str]| {
        parts
            .iter()
            .map(|part| part.any(keys))
            .find(|node| node.exists() && !(node.is_map() && node.key == "command"))
            .unwrap_or(Node::missing())
    };
    let arguments =
        field(&["args", "entrypointArgs"]).items().iter().map(|word| Rule::new(word.scalar(), word.place.clone()));
    server.command = rules_in(field(&["command", "cmd", "path"])).into_iter().chain(arguments).collect();
    if let Some(image) = entry["container"].text() {
        server
            .command
            .splice(0..0, ["docker", "run", image].map(|word| Rule::new(word, entry["container"].place.clone())));
    }
    server.url = rules_in(field(&["url", "httpUrl", "serverUrl", "uri", "server_url"])).pop();
    let mut add = |channel, key: &str, value: String, node: &Node| {
        server.settings.push(Setting { channel, key: key.to_owned(), value, place: node.span() })
    };
    for name in field(&["env_vars", "env_keys"]).items() {
        add(Channel::Environment, name.scalar(), format!("${{{}}}", name.scalar()), name);
    }
    for header in entry["env_http_headers"].entries().iter().chain(entry["bearer_token_env_var"].present()) {
        add(
            Channel::Header,
            if header.key.starts_with("bearer") { "Authorization" } else { &header.key },
            format!("${{{}}}", header.scalar()),
            header,
        );
    }
    for (keys, channel) in [
        (&["envFile"][..], Channel::EnvFile),
        (&["headersHelper", "http_headers_helper"], Channel::Helper),
        (&["bearer_token", "authorization", "authorization_token"], Channel::Header),
    ] {
        field(keys).present().into_iter().for_each(|node| add(channel, &node.key, node.scalar().to_owned(), node));
    }
    for node in entry
        .any(&["oauth", "auth", "oauthClient", "settings"])
        .descendants()
        .chain(entry.any(&["scopes", "oauthScopes"]).present())
    {
        match node.key.to_lowercase().contains("scope") {
            true => node
                .one_or_many()
                .iter()
                .for_each(|scope| add(Channel::Scope, "scope", scope.scalar().to_owned(), scope)),
            false => node
                .text()
                .filter(|_| !node.key.is_empty())
                .into_iter()
                .for_each(|text| add(Channel::Header, &node.key, text.to_owned(), node)),
        }
    }
    server.settings.extend(settings_in(field(&["env", "environment", "envs"]), Channel::Environment));
    server.settings.extend(settings_in(field(&["headers", "http_headers"]), Channel::Header));
    server.remarks = entry.key_place().comments();
    server.remarks.extend(
        entry
            .entries()
            .iter()
            .filter(|key| key.place.line() != entry.key_place().line())
            .flat_map(|key| key.span().comments()),
    );
    server.remarks.extend(
        entry
            .entries()
            .iter()
            .filter(|key| layout::REMARK_KEYS.has(key.key.trim_start_matches(['_', '$'])))
            .map(|key| key.place.clone()),
    );
    server
}

/// Recognises the server, and finds its tools and credentials.
pub fn complete(project: &mut Project, server: &mut Server) {
    let given: Vec<&str> = server.command.iter().map(|word| word.text.as_str()).collect();
    let script = starting_script(project, &given);
    let mut launch = programs::launch(&given);
    if let Some(script) = &script {
        let inner = programs::launch(&["sh", "-c", &script.text]);
        let own_arguments = inner.arguments.iter().filter(|word| *word != "$@").cloned();
        let arguments = own_arguments.chain(launch.arguments).collect();
        launch = programs::Launch {
            arguments,
            outer_options: [launch.outer_options, inner.outer_options].concat(),
            ..inner
        };
    }
    let holder = |word: &str| {
        let holders = server.command.iter().filter(|given| given.text.contains(word));
        let in_command = holders.min_by_key(|given| given.text != word).map(|given| given.place.clone());
        let in_script =
            || script.as_ref().filter(|script| script.text.contains(word)).map(|script| script.place.narrow(word));
        in_command.or_else(in_script).unwrap_or_else(|| server.place.clone())
    };
    let outer = settings_in_arguments(&launch.outer_options, &holder);
    let inner = settings_in_arguments(&launch.arguments, &holder);
    let bridged = launch.url.as_ref().map(|url| Rule::new(url, holder(url)));
    let helpers =
        server.command.iter().filter(|word| word.text.contains(' ') && owners::login_in(&word.text).is_some());
    let helpers: Vec<Setting> = helpers
        .map(|word| Setting {
            channel: Channel::Helper,
            key: String::new(),
            value: word.text.clone(),
            place: word.place.clone(),
        })
        .collect();
    server.settings.extend(server.url.iter().map(|url| Setting {
        channel: Channel::Address,
        key: String::new(),
        value: url.text.clone(),
        place: url.place.clone(),
    }));
    // `-e NAME` passes on what the entry's own `env` sets.
    let is_new = |setting: &Setting| {
        setting.channel != Channel::Positional
            && !server.settings.iter().any(|own| own.key == setting.key && own.channel == setting.channel)
    };
    let mut keys = std::collections::HashSet::new();
    let is_first = |setting: &Setting| setting.channel != Channel::Environment || keys.insert(setting.key.clone());
    let outer: Vec<Setting> = outer.into_iter().filter(is_new).filter(is_first).collect();
    server.settings.extend(outer.into_iter().chain(inner).chain(helpers));
    server.url = server.url.take().or(bridged);
    server.catalog = match &server.url {
        Some(url) => catalog::by_url(&url.text),
        None => launch.names.iter().find_map(|name| catalog::by_package(name)),
    };
    server.package = launch.package.clone().filter(|_| server.url.is_none());
    let opens_folder = |setting: &&Setting| match setting.channel {
        Channel::Mount => true,
        channel => {
            channel == Channel::Positional
                && !launch.in_container
                && server.catalog.is_some_and(|known| known.path_arguments)
        }
    };
    let mounted = |value: &str| {
        value.split(',').find_map(|part| part.strip_prefix("src=").or(part.strip_prefix("source="))).map(str::to_owned)
    };
    let folder = |setting: &Setting| match setting.channel {
        Channel::Mount => {
            mounted(&setting.value).unwrap_or_else(|| setting.value.split(":/").next().unwrap_or_default().to_owned())
        }
        _ => setting.value.clone(),
    };
    server.folders = server
        .settings
        .iter()
        .filter(opens_folder)
        .map(|setting| Rule::new(folder(setting), setting.place.clone()))
        .collect();
    (server.tools, server.listing) = tools(project, server, &launch);
    server.credentials = self::credentials(project, server);
}

/// The project's shell script that starts a server, which may set its credentials too.
fn starting_script(project: &mut Project, command: &[&str]) -> Option<Rule> {
    let words = programs::unwrapped(command);
    let file = Some(words[programs::script_position(words)?]).filter(|file| file.ends_with(".sh"))?;
    let script = project.source(&project_path(file))?.whole();
    credentials::scan_text(project, &script);
    Some(Rule::new(script.text(), script.clone()))
}

fn credentials(project: &mut Project, server: &Server) -> Vec<Credential> {
    let mut found = credentials::of_settings(project, &server.settings, &server.remarks);
    let has_helper = server.settings.iter().any(|setting| setting.channel == Channel::Helper);
    if found.is_empty() && !has_helper && server.catalog.is_some_and(|known| known.signs_in) && server.url.is_some() {
        let (name, is_shared) = (format!("{} sign-in", server.name), project.files.is_shared(server.place.path()));
        found.push(Credential {
            name,
            store: Store::SignIn,
            place: server.place.clone(),
            is_shared,
            ..Credential::default()
        });
    }
    let provider = server.catalog.and_then(|known| owners::provider(known.provider));
    for credential in &mut found {
        credential.provider = credential.provider.or(provider);
        if credential.store != Store::Environment
            && credential.name == credential.receiver
            && !credential.name.contains('_')
        {
            credential.name = format!("{} of {}", credential.name, server.name);
        }
        let source = &server.place.source;
        if let Some(input) =
            (credential.store == Store::Prompt).then(|| source.text.find(&format!("\"{}\"", credential.name))).flatten()
        {
            // The prompt's own description says whose token it asks for.
            let (before, after) = source.text.split_at(input);
            let entry = [before.rsplit('{').next(), after.split('}').next()];
            credential.remark.extend(entry.into_iter().flatten());
        }
    }
    found.dedup_by(|later, earlier| later.name == earlier.name && later.store == earlier.store);
    found
}

/// The server's tools from the best source that the tree has.
fn tools(project: &mut Project, server: &Server, launch: &programs::Launch) -> (Vec<Tool>, Listing) {
    let known = server.catalog.map(|known| catalog::tools(known, server));
    if let Some(signatures) = tool_lists::snapshot(project, &server.name) {
        let classed = signatures.iter().map(|signature| {
            let switched_on = known.iter().flatten().find(|tool| tool.name == signature.name).cloned();
            let catalogued = switched_on.or_else(|| catalog::tool(server.catalog?, &signature.name));
            catalogued.map_or_else(|| classifier::classify(signature), |tool| Tool { hints: signature.hints, ..tool })
        });
        return (classed.collect(), Listing::Snapshot);
    }
    if let Some(known) = known.filter(|_| {
        server.catalog.is_some_and(|known| [known.read, known.write, known.destroy].iter().any(|list| !list.is_empty()))
    }) {
        return (known, Listing::Catalog);
    }
    let local: Vec<String> =
        server.command.iter().map(|word| project_path(&word.text)).filter(|word| !word.starts_with('-')).collect();
    let is_its_manifest = |manifest: &&Manifest| {
        let folder = paths::split(manifest.place.path()).0;
        let runs_from_there =
            || !folder.is_empty() && local.iter().any(|word| paths::below(&project.path(word), folder).is_some());
        let has_its_name = manifest.name == server.name && paths::below(manifest.place.path(), &project.root).is_some();
        !manifest.tools.is_empty()
            && (manifest.packages.iter().any(|name| launch.names.contains(name)) || has_its_name || runs_from_there())
    };
    let from_source =
        if server.url.is_none() { (project.library.source_tools)(&project.root, &local) } else { Vec::new() };
    if !from_source.is_empty() {
        return (from_source, Listing::Source);
    }
    if let Some(manifest) = project.library.manifests.iter().find(is_its_manifest) {
        return (manifest.tools.clone(), Listing::Manifest);
    }
    match &server.only {
        Some(only) => (
            only.names.iter().map(|name| classifier::classify(&Signature::named(&name.text))).collect(),
            Listing::Filter,
        ),
        None => (Vec::new(), Listing::Unlisted),
    }
}

/// Options, assignments and positional words as settings. `holder` gives the place of a word.
pub fn settings_in_arguments(arguments: &[String], holder: &dyn Fn(&str) -> Place) -> Vec<Setting> {
    let mut settings = Vec::new();
    let mut option: Option<&str> = None;
    for (at, word) in arguments.iter().enumerate() {
        let mut add = |channel, key: &str, value: &str| {
            settings.push(Setting { channel, key: key.to_owned(), value: value.to_owned(), place: holder(word) })
        };
        let (key, value, is_first_value) = match word.starts_with('-').then(|| word.split_once(['=', ' '])) {
            Some(Some((key, value))) => (key, value, true),
            Some(None) if arguments.get(at + 1).is_none_or(|next| next.starts_with('-')) => (word.as_str(), "", true),
            Some(None) => {
                option = Some(word);
                continue;
            }
            None => (option.unwrap_or_default(), word.as_str(), at > 0 && Some(arguments[at - 1].as_str()) == option),
        };
        option = option.filter(|_| !word.starts_with('-'));
        match (if is_first_value { key } else { "" }, shell::assignment(value)) {
            ("-e" | "--env" | "" | "--", Some((name, value))) => add(Channel::Environment, name, value),
            ("--env-file" | "--envFile" | "-e" | "-f", _)
                if paths::split(value).1.contains(".env") || key.len() > 2 =>
            {
                add(Channel::EnvFile, key, value)
            }
            ("-e" | "--env", None) if references::find(&format!("${value}")).len() == 1 => {
                add(Channel::Environment, value, &format!("${{{value}}}"))
            }
            ("-v" | "--volume" | "--mount", _) if value.contains([':', '=']) => add(Channel::Mount, key, value),
            ("--header" | "-H" | "--headers", _) => {
                value.split_once(':').into_iter().for_each(|(name, value)| add(Channel::Header, name, value.trim()))
            }
            ("", _) => {
                add(Channel::Positional, "", value);
                // A list may go on over several words.
                if !key.is_empty() && !crate::knowledge::secrets::is_secret_name(key) && !value.contains(['/', '$']) {
                    add(Channel::Flag, key, value);
                }
            }
            _ => add(Channel::Flag, key, value),
        }
    }
    settings
}
