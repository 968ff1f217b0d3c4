//! Follows each value that a server or a job is given to the credential behind it.

use super::Project;
use super::references::{self, Reference, project_path};
use crate::document::{Node, Syntax};
use crate::knowledge::{owners, secrets, zones};
use crate::matching::url::Url;
use crate::matching::{paths, shell, words};
use crate::model::*;
use crate::rules::names;

/// Records the tokens of known shapes in a config file or a prompt.
pub fn scan_text(project: &mut Project, text: &Place) {
    for (range, kind) in secrets::find_shaped(text.text()) {
        let place = text.part(range);
        let is_cut_short = place.source.text[place.end..].starts_with("...");
        if !kind.shape.public && !is_cut_short && !secrets::is_placeholder(place.text()) {
            literal(project, &kind.title(), place.text(), &place);
        }
    }
}

/// Records the secrets in settings that the host ignores: no agent holds them, but the file still shows them.
pub fn scan_unused(project: &mut Project, unused: &Node) {
    for map in unused.descendants().filter(|node| ["env", "headers"].contains(&node.key.as_str())) {
        of_settings(project, &settings_in(map, Channel::Environment), &[]);
    }
}

/// A secret written out in a file, recorded for `exposed-secret` and for redaction.
fn literal(project: &mut Project, name: &str, value: &str, place: &Place) -> Credential {
    let mut credential = blank(project, name, Store::Literal, &place.narrow(value).point());
    credential.hold(value);
    credential.is_committed = credential.is_shared;
    project.found.literals.push(credential.clone());
    credential
}

fn blank(project: &Project, name: &str, store: Store, place: &Place) -> Credential {
    Credential {
        name: name.to_owned(),
        store,
        scope: project.files.name.to_string(),
        receiver: name.to_owned(),
        place: place.clone(),
        provider: owners::provider_of_name(name),
        is_shared: project.files.is_shared(place.path()),
        ..Credential::default()
    }
}

impl Credential {
    /// Takes what a value, or a placeholder for one, shows.
    fn hold(&mut self, value: &str) {
        let url = Url::parse(value);
        let secret = url.map(|url| url.password).filter(|password| !password.is_empty()).unwrap_or(value);
        if let Some(kind) = secrets::kind_of(secret) {
            (self.provider, self.shape) = (Some(kind.provider), Some(kind.shape));
        }
        self.provider = self.provider.or_else(|| owners::provider_of_name(url?.scheme));
        self.zone = self.zone.max(zones::of_address(value));
        self.secret = (!secrets::is_placeholder(secret) && !secret.contains("://")
            || self.shape.is_some() && !secrets::is_placeholder(secret))
        .then(|| Secret::new(secret));
    }
}

/// The credentials in a list of settings. `remarks` are the comments on the whole list.
pub fn of_settings(project: &mut Project, settings: &[Setting], remarks: &[Place]) -> Vec<Credential> {
    let is_login = |setting: &&Setting| {
        let is_someone = |mailbox: &str| {
            !names::STOCK_MAILBOXES.has(mailbox) && (mailbox.len() < 4 || !secrets::is_placeholder(mailbox))
        };
        let is_address = !setting.value.contains(['/', '$', ' ', '<'])
            && setting.value.split_once('@').is_some_and(|(mailbox, _)| is_someone(mailbox));
        is_address && names::LOGIN_WORDS.has_any(&words::split(&setting.key))
    };
    let login = settings.iter().find(is_login).map(|setting| setting.value.clone());
    let mut all = Vec::new();
    for setting in settings {
        for mut credential in of_setting(project, setting) {
            let comments = setting.place.comments();
            let nearest = if comments.is_empty() { remarks } else { &comments };
            nearest.iter().for_each(|comment| credential.remark += &format!(" {}", comment.text()));
            credential.receiver = setting.key.clone();
            credential.provider = credential.provider.or_else(|| owners::provider_of_name(&setting.key));
            credential.login = login.clone();
            all.push(credential);
        }
    }
    let provider = all.iter().find_map(|credential| credential.provider);
    let scopes = settings
        .iter()
        .filter(|setting| setting.channel == Channel::Scope || setting.key.to_lowercase().ends_with("scopes"));
    let each_scope = scopes
        .flat_map(|setting| setting.value.split([' ', ',']).map(|scope| Rule::new(scope, setting.place.narrow(scope))));
    let worst = each_scope
        .filter_map(|scope| Some((owners::grade_scope(&scope.text, provider)?, scope)))
        .max_by_key(|(class, _)| *class);
    if let Some((_, scope)) = worst.as_ref().filter(|_| all.is_empty()) {
        all.push(blank(project, "OAuth sign-in", Store::SignIn, &scope.place));
    }
    all.iter_mut().for_each(|credential| credential.scope_class = credential.scope_class.take().or(worst.clone()));
    all
}

fn of_setting(project: &mut Project, setting: &Setting) -> Vec<Credential> {
    let Setting { key, value, place, channel } = setting;
    let value = ["Bearer ", "bearer ", "token ", "Token ", "Basic "]
        .iter()
        .find_map(|scheme| value.strip_prefix(scheme))
        .unwrap_or(value)
        .trim();
    let login = |(provider, name): (&'static _, &str)| Credential {
        provider: Some(provider),
        ..blank(project, name, Store::Login, place)
    };
    match channel {
        Channel::EnvFile => {
            return project
                .env_file(&project_path(value))
                .map(|file| of_env_file(project, &file.variables))
                .unwrap_or_default();
        }
        Channel::Mount => return owners::store_in(value).map(login).into_iter().collect(),
        Channel::Helper => return owners::login_in(value).map(login).into_iter().collect(),
        Channel::Scope => return Vec::new(),
        _ => {}
    }
    let references = references::find(value);
    if let Some(stored) = owners::store_in(value).filter(|_| !value.contains("://")) {
        return vec![login(stored)];
    } else if let Some(profile) = profile(project, key, value, place) {
        return vec![profile];
    } else if value.starts_with("op://") {
        return vec![blank(project, value, Store::SecretManager, place)];
    } else if value.contains("://") && Url::parse(value).is_some() {
        return of_address(project, key, value, place);
    } else if value.starts_with("{\"") {
        let nested = crate::document::parse_embedded(value, place, Syntax::Jsonc).root;
        let as_setting = |node: &Node| Setting {
            channel: Channel::Header,
            key: node.key.clone(),
            value: node.scalar().to_owned(),
            place: place.clone(),
        };
        return nested
            .descendants()
            .filter(|node| node.text().is_some_and(|text| !text.starts_with('{')))
            .flat_map(|node| of_setting(project, &as_setting(node)))
            .collect();
    }
    let holds_secret = secrets::is_secret_name(key);
    if !references.is_empty() {
        return references
            .iter()
            .filter_map(|reference| of_reference(project, reference, holds_secret, place))
            .collect();
    }
    of_plain_value(project, key, value, holds_secret, place).into_iter().collect()
}

/// A named cloud profile is the login of whoever has one by that name.
fn profile(project: &Project, key: &str, value: &str, place: &Place) -> Option<Credential> {
    let is_profile =
        ["AWS_PROFILE", "AWS_API_MCP_PROFILE_NAME", "CLOUDSDK_ACTIVE_CONFIG_NAME"].contains(&key) && !value.is_empty();
    let is_for_service = names::SERVICE_WORDS.has_any(&words::split(value)) || value.contains("agent");
    let store = if is_for_service { Store::File } else { Store::Login };
    is_profile.then(|| Credential {
        provider: owners::provider_of_name(key),
        ..blank(project, &format!("{key}={value}"), store, place)
    })
}

fn of_plain_value(
    project: &mut Project,
    key: &str,
    value: &str,
    holds_secret: bool,
    place: &Place,
) -> Option<Credential> {
    let kind = secrets::kind_of(value);
    if kind.is_some_and(|kind| kind.shape.public) || (!holds_secret && secrets::find_shaped(value).is_empty()) {
        return None;
    }
    if secrets::points_to_file(key, value) {
        return Some(Credential {
            provider: owners::provider_of_name(key),
            ..blank(project, value, Store::File, place)
        });
    }
    if secrets::looks_real(value) || (kind.is_some() && !secrets::is_placeholder(value)) {
        let unnamed = kind.map_or_else(|| "an argument".to_owned(), secrets::Prefix::title);
        return Some(literal(project, if key.is_empty() { &unnamed } else { key }, value, place));
    }
    // Too plain to report, but it may be a weak password.
    project.found.secrets.extend((value.len() >= 6 && !secrets::is_placeholder(value)).then(|| Secret::new(value)));
    let mut placeholder = blank(project, key, Store::Placeholder, &place.point());
    placeholder.hold(value);
    (value.len() > 5 || value.is_empty()).then_some(Credential { secret: None, ..placeholder })
}

fn of_address(project: &mut Project, key: &str, address: &str, place: &Place) -> Vec<Credential> {
    let Some(url) = Url::parse(address) else { return Vec::new() };
    let login_name = format!("the password for {}", url.host);
    let login = (if key.is_empty() || key.starts_with('-') { login_name.as_str() } else { key }, url.password);
    let in_query = url.parameters().filter(|(name, _)| secrets::is_secret_name(name));
    // A lower-case part may as well be an id.
    let keys = secrets::keys_in_path(url.path).filter(|part| part.len() >= 32 && part.contains(char::is_uppercase));
    // So may a part of a link that no setting names, unless it leads to a server or a webhook.
    let is_named = key.starts_with("--") || key.starts_with(char::is_alphabetic);
    let is_endpoint = is_named || ["mcp", "/sse", "hook"].iter().any(|sign| address.contains(sign));
    let in_path = keys.filter(|_| is_endpoint).map(|part| ("the key in the address", part));
    let mut found = Vec::new();
    for (name, value) in [login]
        .into_iter()
        .chain(in_query)
        .chain(in_path)
        .filter(|(_, value)| !value.is_empty() && references::find(value).is_empty())
    {
        project.found.secrets.extend((value.len() >= 6 && !secrets::is_placeholder(value)).then(|| Secret::new(value)));
        if !url.is_local() && url.host.contains('.') && !secrets::is_placeholder(value) && value.len() >= 6 {
            found.push(literal(project, name, value, place));
        }
    }
    for reference in references::find(address) {
        let is_secret = url.password.contains(reference.text)
            || url.parameters().any(|(name, value)| value == reference.text && secrets::is_secret_name(name));
        found.extend(of_reference(project, &reference, is_secret, &place.point()));
    }
    for credential in &mut found {
        credential.provider = credential.provider.or_else(|| owners::provider_of_name(url.scheme));
        credential.zone = credential.zone.max(zones::of_address(address).max(Zone::Unknown));
    }
    found
}

pub fn of_reference(
    project: &mut Project,
    reference: &Reference,
    holds_secret: bool,
    place: &Place,
) -> Option<Credential> {
    let Reference { store, name, default, text } = *reference;
    let place = &place.narrow(text).narrow(name);
    if store == Store::Login {
        let login = owners::login_in(name)
            .map(|(provider, name)| Credential { provider: Some(provider), ..blank(project, name, store, place) });
        let vault = shell::arguments(name).into_iter().find(|word| word.starts_with("op://"));
        return login.or_else(|| {
            holds_secret.then(|| blank(project, vault.as_deref().unwrap_or(name), Store::SecretManager, place))
        });
    }
    let is_token = matches!(store, Store::JobToken | Store::AppToken);
    if !(holds_secret || is_token || secrets::is_secret_name(name))
        || crate::rules::layout::PROJECT_VARIABLES.has(name)
        || name == "HOME"
    {
        return None;
    }
    if let Some(address) = default.filter(|default| default.contains("://") && !default.contains('$')) {
        of_address(project, name, address, place);
    } else if let Some(default) = default.filter(|default| secrets::looks_real(default)) {
        return Some(literal(project, name, default, place));
    }
    let name = if store == Store::CiSecret { name.to_uppercase() } else { name.to_owned() };
    // The name alone is safe to quote; where it could not be singled out, nothing is.
    let quotable = if place.text().eq_ignore_ascii_case(&name) { place.clone() } else { place.point() };
    let mut credential = blank(project, &name, store, &quotable);
    let env_files = project.env_files();
    let defined = env_files.iter().find_map(|file| Some((file.variables[&name].present()?, file.is_template)));
    if let Some((variable, is_template)) = defined.filter(|_| store == Store::Environment) {
        credential.hold(variable.scalar());
        variable.span().comments().iter().for_each(|comment| credential.remark += comment.text());
        credential.secret =
            credential.secret.filter(|_| !is_template && references::find(variable.scalar()).is_empty());
        credential.is_committed = credential.secret.is_some() && project.files.is_shared(variable.place.path());
        project.found.secrets.extend(credential.secret.clone());
    }
    Some(credential)
}

/// Every credential that an env file defines.
fn of_env_file(project: &mut Project, variables: &Node) -> Vec<Credential> {
    let mut found = Vec::new();
    for variable in variables.entries().iter().filter(|variable| references::find(variable.scalar()).is_empty()) {
        let mut credential = blank(project, &variable.key, Store::Environment, &variable.key_place());
        credential.hold(variable.scalar());
        let has_login = Url::parse(variable.scalar()).is_some_and(|url| !url.password.is_empty());
        let is_secret = secrets::is_secret_name(&variable.key) || has_login || credential.shape.is_some();
        if is_secret
            && credential.secret.is_some()
            && !credential.shape.is_some_and(|shape| shape.public)
            && !secrets::points_to_file(&variable.key, variable.scalar())
        {
            if credential.zone == Zone::Unknown {
                credential.zone = zones::of_name(paths::split(variable.place.path()).1).max(Zone::Unknown);
            }
            variable.span().comments().iter().for_each(|comment| credential.remark += comment.text());
            credential.is_committed = credential.is_shared;
            project.found.secrets.extend(credential.secret.clone());
            found.push(credential);
        }
    }
    found
}

/// What a shell in this project can pick up: its env files, and what its dev container is handed.
pub fn ambient(project: &mut Project) -> Vec<Credential> {
    let env_files = project.env_files();
    let mut found: Vec<Credential> = env_files
        .iter()
        .filter(|file| !file.is_template)
        .flat_map(|file| of_env_file(project, &file.variables))
        .collect();
    for container in dev_containers(project) {
        let mut settings = settings_in(&container["containerEnv"], Channel::Environment);
        settings.extend(settings_in(&container["remoteEnv"], Channel::Environment));
        let mounts =
            container["mounts"].descendants().chain(container["runArgs"].items()).filter(|node| node.text().is_some());
        settings.extend(mounts.map(|node| Setting {
            channel: Channel::Mount,
            key: String::new(),
            value: node.scalar().to_owned(),
            place: node.place.clone(),
        }));
        found.extend(of_settings(project, &settings, &[]));
    }
    found
}

/// The project's dev container definitions.
pub fn dev_containers(project: &Project) -> Vec<Node> {
    let paths =
        project.under(".devcontainer", &["devcontainer.json"]).into_iter().chain([".devcontainer.json".to_owned()]);
    paths.map(|path| project.glance(&path)).filter(Node::is_map).collect()
}

/// The entries of a map, or the `KEY=value` and bare `KEY` items of a list.
pub fn settings_in(node: &Node, channel: Channel) -> Vec<Setting> {
    let setting = |node: &Node| {
        let (key, value) = match (node.key.as_str(), node.scalar()) {
            ("", item) => {
                item.split_once('=').map_or((item, format!("${{{item}}}")), |(key, value)| (key, value.to_owned()))
            }
            (key, value) => (key, value.to_owned()),
        };
        Setting { channel, key: key.to_owned(), value, place: node.span() }
    };
    node.children().iter().map(setting).collect()
}

/// The secrets in a shell line that a rule or a hook holds.
pub fn of_command_line(project: &mut Project, line: &Rule) {
    for (program, password) in
        secrets::password_arguments(&line.text).into_iter().filter(|(_, value)| secrets::looks_real(value))
    {
        literal(project, &format!("the password for {program}"), password, &line.place);
    }
    let in_rule = line.text.split_once('(').filter(|(tool, _)| !tool.contains(' '));
    let inner = in_rule.map_or(line.text.as_str(), |(_, inner)| inner.trim_end_matches([')', '*', ':']));
    if inner.contains(['=', ':']) || inner.contains("--") {
        let settings = super::servers::settings_in_arguments(&shell::arguments(inner), &|_| line.place.clone());
        let plain: Vec<Setting> = settings
            .into_iter()
            .filter(|setting| !setting.value.contains('*') && setting.channel != Channel::EnvFile)
            .filter(|setting| !setting.key.is_empty() || setting.value.contains("://"))
            .collect();
        of_settings(project, &plain, &[]);
    }
}
