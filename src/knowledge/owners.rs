//! Whose a credential is and how much it opens, with the evidence.

use super::zones;
use crate::matching::{glob, words};
use crate::model::{Breadth, Class, Credential, Owner, Store, Zone};
use crate::rules::names::*;
use crate::rules::{PROVIDERS, Provider, Variable};

/// Weakest first.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Evidence {
    None,
    Name,
    /// A name or comment that points to one particular person or account.
    Attribution,
    Delivery,
    Shape,
    Declaration,
}

#[derive(Clone, Debug)]
pub struct Verdict {
    pub owner: Owner,
    pub evidence: Evidence,
    pub reason: String,
    pub breadth: Breadth,
    pub zone: Zone,
    /// It pays for inference and backs no tool.
    pub is_model_key: bool,
}

pub fn provider(id: &str) -> Option<&'static Provider> {
    PROVIDERS.iter().find(|provider| provider.id == id)
}

pub fn provider_of_name(name: &str) -> Option<&'static Provider> {
    let words = words::split(name);
    let by_word = || words.iter().find_map(|word| PROVIDERS.iter().find(|provider| provider.words.has(word)));
    conventional(name).map(|(provider, _)| provider).or_else(by_word)
}

/// The provider whose login a command prints, and that command.
pub fn login_in(command: &str) -> Option<(&'static Provider, &'static str)> {
    PROVIDERS.iter().find_map(|provider| Some((provider, provider.logins.found_in(command)?)))
}

/// The provider whose saved login a path holds, and where that is.
pub fn store_in(path: &str) -> Option<(&'static Provider, &'static str)> {
    // Every store is a hidden file or folder.
    let path = path.contains('.').then(|| path.replace('\\', "/")).filter(|path| path.contains("/."))?;
    let holds = |store: &&str| {
        let name = &store[1..];
        path.contains(name) && path.split(name).skip(1).any(|rest| rest.is_empty() || rest.starts_with(['/', ':', ',']))
    };
    PROVIDERS.iter().find_map(|provider| Some((provider, provider.stores.iter().find(holds)?)))
}

pub fn conventional(name: &str) -> Option<(&'static Provider, &'static Variable)> {
    let name = name.to_uppercase();
    PROVIDERS
        .iter()
        .find_map(|provider| Some((provider, provider.variable.iter().find(|variable| variable.names.has(&name))?)))
}

/// The worst that a scope, role or IAM action allows.
pub fn grade_scope(scope: &str, provider: Option<&'static Provider>) -> Option<Class> {
    let grade = |provider: &Provider| {
        let short = scope.trim_start_matches("https://www.googleapis.com/auth/");
        let names_it = |pattern| glob::wildcard_any_case(pattern, scope) || glob::wildcard_any_case(pattern, short);
        provider.scope.iter().find(|graded| graded.names.iter().any(names_it)).map(|graded| graded.class)
    };
    let by_address = || self::provider("google").filter(|_| scope.contains("google"));
    let by_word = || match words::split(scope) {
        words if words.iter().any(|word| ["admin", "delete", "manage", "full"].contains(&word.as_str())) => {
            Some(Class::Destroy)
        }
        words if words.iter().any(|word| word == "write") => Some(Class::Write),
        words => READ_WORDS.has_any(&words).then_some(Class::Read),
    };
    by_address().or(provider).and_then(grade).or_else(by_word)
}

pub fn judge(credential: &Credential, declared: Option<Owner>) -> Verdict {
    let name = words::split(&credential.name);
    let variable = conventional(&credential.name);
    let (owner, evidence, reason) = match declared {
        Some(owner) => (owner, Evidence::Declaration, "agent-audit.toml says so".to_owned()),
        None => by_value(credential).or_else(|| by_wording(credential, &name)).unwrap_or((
            Owner::Unknown,
            Evidence::None,
            "nothing shows whose it is".to_owned(),
        )),
    };
    let by_name = match () {
        () if credential.scope_class.as_ref().is_some_and(|(class, _)| *class == Class::Read)
            || READ_WORDS.has_any(&name) =>
        {
            Breadth::Read
        }
        () if BROAD_WORDS.has_any(&name) || credential.store == Store::Login => Breadth::Account,
        () if matches!(credential.store, Store::JobToken | Store::AppToken) => Breadth::Scoped,
        // A variable's name cannot tell a classic token from a fine-grained one.
        () => Breadth::Unknown,
    };
    let shape = credential.shape;
    let zones = [shape.map_or(Zone::Unknown, |shape| shape.zone), zones::of_name(&credential.name), credential.zone];
    let provider = variable.map(|(provider, _)| provider).filter(|provider| provider.model).or(credential.provider);
    Verdict {
        owner,
        evidence,
        reason,
        breadth: shape.map(|shape| shape.breadth).filter(|breadth| *breadth != Breadth::Unknown).unwrap_or(by_name),
        zone: zones.into_iter().find(|zone| *zone != Zone::Unknown).unwrap_or(Zone::Unknown),
        is_model_key: provider.is_some_and(|provider| provider.model)
            && !shape.is_some_and(|shape| shape.admin)
            && !BROAD_WORDS.has_any(&name),
    }
}

type Clue = (Owner, Evidence, String);

fn by_value(credential: &Credential) -> Option<Clue> {
    let delivered = |owner, reason: &str| Some((owner, Evidence::Delivery, reason.to_owned()));
    let vault = credential.name.strip_prefix("op://").and_then(|rest| rest.split('/').next()).map(str::to_lowercase);
    // A machine user's token has the shape of a person's.
    let named_as_service =
        || by_wording(credential, &words::split(&credential.name)).is_some_and(|clue| clue.0 == Owner::Service);
    match (credential.store, credential.shape) {
        (Store::JobToken | Store::AppToken, _) => delivered(Owner::Workload, "it is minted for each run"),
        // A profile with a person's name is that person's, whoever starts the agent.
        (Store::Login, _) if GIVEN_NAMES.has_any(&words::split(&credential.name)) => None,
        (Store::Login, _) => delivered(Owner::Human, "it is the login of whoever starts the agent"),
        (Store::SignIn, _) => delivered(Owner::Human, "each user signs in as themselves"),
        _ if vault.is_some_and(|vault| PERSONAL_VAULTS.has(&vault)) => {
            delivered(Owner::Human, "it comes from a personal vault")
        }
        (_, Some(shape)) if shape.owner == Owner::Human && named_as_service() => None,
        (_, Some(shape)) if shape.owner != Owner::Unknown => {
            let title = credential.provider.map_or("", |provider| provider.title);
            let (evidence, what) = if credential.secret.is_some() {
                (Evidence::Shape, "it has")
            } else {
                (Evidence::Name, "its placeholder has")
            };
            Some((shape.owner, evidence, format!("{what} the shape of a {title} {}", shape.kind)))
        }
        _ => None,
    }
}

/// "Henrik's token", and not "GitHub's token".
fn names_its_owner(remark: &str) -> bool {
    let words: Vec<&str> =
        remark.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_person = |word: &str| {
        let lower = word.to_lowercase();
        let is_proper_name = word.starts_with(char::is_uppercase) && word.chars().skip(1).all(char::is_lowercase);
        GIVEN_NAMES.has(&lower)
            || is_proper_name
                && !IMPERSONAL_OWNERS.has(&lower)
                && !SERVICE_WORDS.has(&lower)
                && provider_of_name(word).is_none()
    };
    words.windows(3).any(|run| run[1] == "s" && POSSESSED_NOUNS.has(&run[2].to_lowercase()) && is_person(run[0]))
}

fn by_wording(credential: &Credential, name: &[String]) -> Option<Clue> {
    let (remark, phrase) = (credential.remark.to_lowercase(), name.join(" "));
    let attributed = |owner, reason: String| Some((owner, Evidence::Attribution, reason));
    let named = |owner, reason: &str| Some((owner, Evidence::Name, reason.to_owned()));
    let remark = &remark[..WISHES.iter().filter_map(|wish| remark.find(wish)).min().unwrap_or(remark.len())];
    let possessive = names_its_owner(&credential.remark);
    let is_for_everyone = ["each ", "every ", "your "].iter().any(|word| remark.contains(word));
    let is_service =
        SERVICE_WORDS.has_any(name) && !phrase.contains("app password") || SERVICE_PHRASES.found_in(&phrase).is_some();
    let usual =
        conventional(&credential.name).map(|(_, variable)| variable.owner).filter(|owner| *owner != Owner::Unknown);
    if let Some(person) = name.iter().find(|word| GIVEN_NAMES.has(word)).filter(|_| !is_service) {
        attributed(Owner::Human, format!("its name has a person's name, {person}"))
    } else if possessive
        || (PERSON_REMARKS.found_in(remark).is_some()
            && !is_for_everyone
            && SERVICE_REMARKS.found_in(remark).is_none()
            && !is_service)
    {
        attributed(Owner::Human, "the comment beside it says that it is a person's".to_owned())
    } else if SERVICE_REMARKS.found_in(remark).is_some() {
        attributed(Owner::Service, "the comment beside it names a service account".to_owned())
    } else if let Some(login) = &credential.login {
        let is_role = ROLE_ADDRESSES.has_any(&words::split(login.split('@').next().unwrap_or_default()));
        attributed(if is_role { Owner::Service } else { Owner::Human }, format!("it signs in as {login}"))
    } else if let Some(owner) = usual {
        named(owner, "that name usually holds such a credential")
    } else if is_service {
        named(Owner::Service, "its name says so")
    } else if PERSON_WORDS.has_any(name) || PERSON_PHRASES.found_in(&phrase).is_some() {
        named(Owner::Human, "its name says that it is personal")
    } else if credential.store == Store::CiSecret
        && credential.provider.is_some_and(|provider| provider.id == "github")
        && !phrase.contains("key")
    {
        named(Owner::Human, "a stored GitHub token is nearly always a personal one")
    } else {
        None
    }
}
