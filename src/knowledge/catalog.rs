//! Recognises well-known servers, and applies their switches to their tool lists.

use std::collections::HashSet;

use crate::matching::glob;
use crate::matching::paths;
use crate::matching::url::{self, Url};
use crate::model::{Basis, Channel, Class, Hints, Server, Tool, Traits};
use crate::rules::names::UNDECLARED_SERVERS;
use crate::rules::{self, Effect, SERVERS, Words};

pub fn by_package(name: &str) -> Option<&'static rules::Server> {
    SERVERS.iter().find(|server| server.packages.has(name))
}

/// The server with the longest matching address.
pub fn by_url(address: &str) -> Option<&'static rules::Server> {
    let (host, path) = (url::host_of(address), Url::parse(address)?.path.trim_start_matches('/'));
    let fits = |known: &&str| {
        let (known_host, known_path) = known.split_once('/').unwrap_or((known, ""));
        let same_host = known_host == host || (known_host.contains('*') && url::domain_matches(known_host, &host));
        same_host && paths::below(path, known_path.trim_end_matches('/')).is_some()
    };
    let matches = SERVERS.iter().filter_map(|server| Some((server.urls.iter().find(fits)?.len(), server)));
    matches.max_by_key(|(length, _)| *length).map(|(_, server)| server)
}

/// The server that people usually declare under this name. A host may put a prefix on it, as in `plugin_x_github`.
pub fn by_name(name: &str) -> Option<&'static rules::Server> {
    let has_prefix = UNDECLARED_SERVERS.iter().any(|pattern| pattern.ends_with("_*") && glob::star(pattern, name));
    let own = name.rsplit('_').next().filter(|_| has_prefix).unwrap_or(name);
    rules::SERVERS.iter().find(|known| known.id.eq_ignore_ascii_case(own))
}

/// A known server's tool as the catalog classes it, whatever is switched on.
pub fn tool(known: &'static rules::Server, name: &str) -> Option<Tool> {
    classed(known).find(|(listed, _)| *listed == name).map(|(name, class)| describe(known, name, class))
}

/// The tools that a known server has as it is declared, and the names of those that its settings turn off.
pub fn tools(known: &'static rules::Server, server: &Server) -> Vec<Tool> {
    let all = || classed(known).map(|(name, _)| name);
    let off: HashSet<&str> = known.off_by_default.iter().collect();
    let by_default = || all().filter(|name| !off.contains(name));
    let mut on: HashSet<&str> = by_default().collect();
    let mut replaced = false;
    for selector in known.selector {
        let values = selector.from.iter().flat_map(|setting| values(setting, server));
        let mut named = HashSet::new();
        for word in values.flat_map(|value| value.split([',', ' '])).filter(|word| !word.is_empty()) {
            match (word, known.group.iter().find(|group| group.name.eq_ignore_ascii_case(word))) {
                (_, Some(group)) => named.extend(group.tools.iter()),
                ("all", _) => named.extend(all()),
                ("default", _) => named.extend(by_default()),
                _ => named.extend(all().find(|name| *name == word)),
            }
        }
        match selector.effect {
            _ if named.is_empty() => {}
            Effect::Only if !std::mem::replace(&mut replaced, true) => on = named,
            Effect::Only | Effect::Add => on.extend(named),
            Effect::Drop => on.retain(|name| !named.contains(name)),
        }
    }
    let mut classes: Vec<(&str, Class)> = classed(known).collect();
    for switch in known.switch.iter().filter(|switch| switch.when.iter().any(|condition| holds(condition, server))) {
        on.extend(switch.add.iter());
        for (name, class) in &mut classes {
            let regraded = [(switch.as_read, Class::Read), (switch.as_destroy, Class::Destroy)];
            *class = regraded.iter().find(|(list, _)| list.has(name)).map_or(*class, |(_, class)| *class);
            let left_out = !switch.keep.is_empty() && !switch.keep.has(name);
            if left_out || switch.drop.has(name) || (switch.read_only && *class != Class::Read) {
                on.remove(name);
            }
        }
    }
    classes
        .into_iter()
        .filter(|(name, _)| on.contains(name))
        .map(|(name, class)| describe(known, name, class))
        .collect()
}

fn classed(known: &'static rules::Server) -> impl Iterator<Item = (&'static str, Class)> {
    let lists = [(known.read, Class::Read), (known.write, Class::Write), (known.destroy, Class::Destroy)];
    lists.into_iter().flat_map(|(list, class)| list.iter().map(move |name| (name, class)))
}

fn describe(known: &'static rules::Server, name: &'static str, class: Class) -> Tool {
    let is = |list: Words| list.has(name);
    let traits = Traits {
        open_ended: is(known.open_ended) && class != Class::Read,
        untrusted: is(known.untrusted),
        private: is(known.private),
        sends: is(known.sends),
        spends: is(known.spends),
    };
    let hints = known.annotated.then(|| Hints {
        read_only: is(known.read_only_hint),
        closed: is(known.closed_hint),
        ..Hints::default()
    });
    Tool {
        name: name.into(),
        class,
        basis: Basis::Catalog,
        reason: "the catalog says so".into(),
        traits,
        hints,
        code: None,
    }
}

/// The values of a setting such as `flag:--toolsets`.
fn values<'a>(setting: &str, server: &'a Server) -> Vec<&'a str> {
    let (source, name) = setting.split_once(':').unwrap_or_default();
    let url = server.url.as_ref().and_then(|url| Url::parse(&url.text));
    let channel = match source {
        "query" => {
            return url
                .iter()
                .flat_map(Url::parameters)
                .filter(|(key, _)| *key == name)
                .map(|(_, value)| value)
                .collect();
        }
        "path" => return url.and_then(|url| url.path.split_once(name)?.1.split('/').next()).into_iter().collect(),
        "arg" => return server.command.iter().filter(|word| word.text == name).map(|_| "").collect(),
        "flag" => Channel::Flag,
        "env" => Channel::Environment,
        _ => Channel::Header,
    };
    let given = server.settings.iter().filter(|given| given.channel == channel && given.key.eq_ignore_ascii_case(name));
    given.map(|given| given.value.as_str()).collect()
}

fn holds(condition: &str, server: &Server) -> bool {
    let (setting, wanted) =
        condition.split_once('=').map_or((condition, None), |(setting, value)| (setting, Some(value)));
    values(setting, server).into_iter().map(str::to_lowercase).any(|value| match wanted {
        None => !["false", "0", "no"].contains(&value.as_str()),
        Some("true") => {
            ["true", "1", "yes"].contains(&value.as_str()) || (value.is_empty() && setting.starts_with("flag:"))
        }
        Some(wanted) => value.split([',', ' ']).any(|item| item.eq_ignore_ascii_case(wanted)),
    })
}
