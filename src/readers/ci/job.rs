//! What a job gives to an agent that runs in it: its triggers, its credentials and their powers.

use std::sync::Arc;

use crate::document::Node;
use crate::knowledge::owners;
use crate::matching::words;
use crate::model::*;
use crate::project::Project;
use crate::project::credentials::{self, settings_in};
use crate::project::references::{self, project_path};
use crate::rules::pipelines::{INSIDER_EVENTS, OUTSIDE_TRIGGERS, PROMPT_ENDINGS, PROMPT_WORDS};

#[derive(Clone, Default)]
pub struct Context {
    /// `FILE:JOB`.
    pub name: String,
    pub outside_input: Option<Rule>,
    /// Some condition looks at who started the run.
    pub checks_actor: bool,
    pub may_have_no_tools: bool,
    pub provisos: Vec<&'static str>,
    /// A step mints an App's token only if a variable is set.
    pub has_optional_app: bool,
    pub lacks_checkout: bool,
    /// The ids of its steps. An output of any other step is empty.
    pub step_ids: Vec<String>,
    pub environment: Option<Rule>,
    /// The workflow's and the job's variables.
    pub variables: Node,
    /// The secrets that callers hand to a reusable workflow, by the names that it knows them under.
    pub passed_secrets: Vec<Node>,
    /// What the job's own token may write; none if no file says.
    pub permissions: Option<Vec<String>>,
    /// The permissions of the App tokens minted so far, by step id.
    pub app_tokens: Vec<(String, Vec<String>)>,
    /// Left behind by earlier steps: the checkout's token and cloud logins.
    pub left_behind: Vec<Credential>,
    /// The prompt files that steps have named since the last agent.
    pub prompt_files: Vec<String>,
}

/// The files that a script or a prompt names, and whose paths mark them as prompts.
pub fn prompt_files(text: &str) -> Vec<String> {
    let is_prompt = |word: &&str| {
        PROMPT_ENDINGS.iter().any(|ending| word.ends_with(ending)) && PROMPT_WORDS.has_any(&words::split(word))
    };
    let pieces = text.split(|letter: char| letter.is_whitespace() || "\"'`()<>@=,;|".contains(letter));
    pieces.map(|word| word.trim_end_matches(['.', ':'])).filter(is_prompt).map(project_path).collect()
}

/// The trigger through which outsiders' text arrives, and whether only insiders can pull it.
pub fn outside_trigger(on: &Node) -> Option<(Rule, bool)> {
    let name = |event: &Node| if on.is_map() { event.key.clone() } else { event.scalar().to_owned() };
    let events = if on.is_map() { on.entries() } else { on.one_or_many() };
    let needs_insider = |event: &Node| {
        (event["types"].exists() && event["types"].texts().all(|kind| INSIDER_EVENTS.has(kind)))
            || name(event) == "workflow_run"
            || name(event).starts_with("pull_request_review")
    };
    let event =
        events.iter().filter(|event| OUTSIDE_TRIGGERS.has(&name(event))).min_by_key(|event| needs_insider(event))?;
    Some((
        Rule::new(name(event), if on.is_map() { event.key_place() } else { event.place.clone() }),
        needs_insider(event),
    ))
}

/// The scopes that a `permissions` block lets the token write.
pub fn writable(permissions: &Node) -> Option<Vec<String>> {
    let all = ["contents", "pull-requests", "issues", "actions", "packages", "deployments", "discussions", "id-token"];
    let listed = permissions.entries().iter().filter(|scope| scope.scalar() == "write").map(|scope| scope.key.clone());
    permissions
        .present()
        .map(|_| if permissions.scalar() == "write-all" { all.map(str::to_owned).to_vec() } else { listed.collect() })
}

impl Context {
    /// The credentials in maps of variables or inputs, with `env.NAME` followed to its source.
    pub fn credentials(&self, project: &mut Project, maps: &[&Node]) -> Vec<Credential> {
        let is_prose = |setting: &Setting| setting.key.contains("prompt") && !setting.value.contains("secrets.");
        let settings: Vec<Setting> = maps
            .iter()
            .flat_map(|map| settings_in(map, Channel::Environment))
            .filter(|setting| !is_prose(setting))
            .collect();
        let mut found = credentials::of_settings(project, &settings, &[]);
        let named: Vec<String> =
            found.iter().filter(|held| held.store == Store::Environment).map(|held| held.name.clone()).collect();
        let behind: Vec<Setting> = settings_in(&self.variables, Channel::Environment)
            .into_iter()
            .filter(|variable| named.contains(&variable.key))
            .collect();
        found.extend(credentials::of_settings(project, &behind, &[]));
        found.retain(|held| matches!(held.store, Store::CiSecret | Store::JobToken | Store::AppToken | Store::Literal));
        let mut found: Vec<Credential> = found.into_iter().flat_map(|held| self.as_passed(held)).collect();
        for held in &mut found {
            (held.scope, held.environment) =
                (project.root.clone(), self.environment.as_ref().map(|environment| environment.text.clone()));
            held.provider = if held.store == Store::CiSecret || held.store == Store::Literal {
                held.provider
            } else {
                owners::provider("github")
            };
        }
        found
    }

    /// Each secret that some caller hands in under this one's name, or else itself.
    fn as_passed(&self, held: Credential) -> Vec<Credential> {
        let given = self.passed_secrets.iter().filter(|own| own.key.eq_ignore_ascii_case(&held.name));
        let passed =
            given.flat_map(|own| references::find(own.scalar())).map(|own| (own.store, own.name.to_uppercase()));
        let all: Vec<Credential> = passed.map(|(store, name)| Credential { store, name, ..held.clone() }).collect();
        if all.is_empty() { vec![held] } else { all }
    }

    /// The job's own token, where a step gets it without naming it.
    pub fn own_token(place: &Place) -> Credential {
        Credential {
            name: "GITHUB_TOKEN".to_owned(),
            store: Store::JobToken,
            place: place.clone(),
            provider: owners::provider("github"),
            ..Credential::default()
        }
    }

    /// Makes an agent of this job from what its host built.
    pub fn finish(
        &self,
        project: &mut Project,
        mut agent: Agent,
        place: Place,
        mut held: Vec<Credential>,
        open_to_anyone: bool,
    ) {
        for server in &mut agent.servers {
            // A variable that no step sets is empty on a runner, and nobody is there to sign in or to answer.
            let from_step = |own: &Credential| match own.store {
                Store::Environment => held.iter().find(|given| given.receiver == own.name).cloned(),
                Store::SignIn | Store::Prompt => None,
                _ => Some(own.clone()),
            };
            let given: Vec<Credential> = server.credentials.iter().filter_map(from_step).collect();
            let server = Arc::make_mut(server);
            if given.is_empty() && server.credentials.iter().any(|own| own.store == Store::SignIn) {
                server.disabled = Some(Rule::new(format!("{} needs a sign-in", server.name), server.place.clone()));
            }
            server.credentials = given;
        }
        for path in &self.prompt_files {
            project.load_with_imports(path, false, 0, &mut agent.instructions);
        }
        held.extend(self.left_behind.iter().cloned());
        let powers = held.iter().map(|token| match token.store {
            Store::JobToken => self.permissions.clone(),
            Store::AppToken => {
                let minted = self.app_tokens.iter().find(|(step, _)| *step == token.name);
                minted
                    .map(|(_, permissions)| permissions.clone())
                    .or_else(|| (!self.step_ids.contains(&token.name)).then(Vec::new))
            }
            _ if token.provider.is_some_and(|provider| provider.id == "github")
                && !token.receiver.contains("COPILOT") =>
            {
                Some(vec!["*".to_owned()])
            }
            _ => Some(Vec::new()),
        });
        let powers: Vec<Option<Vec<String>>> = powers.collect();
        let known: Vec<String> = powers.iter().flatten().flatten().cloned().collect();
        let pushes = |scopes: &[String]| scopes.iter().any(|scope| scope == "contents" || scope == "*");
        let mut pushing = held.iter().zip(&powers).filter(|(_, scopes)| scopes.as_deref().is_some_and(pushes));
        let rests_on_app =
            self.has_optional_app && pushes(&known) && pushing.all(|(token, _)| token.store == Store::AppToken);
        let writable = (powers.iter().all(Option::is_some) || pushes(&known)).then_some(known);
        let open_to_anyone = open_to_anyone && self.outside_input.is_some() && !self.checks_actor;
        agent.job = Some(Arc::new(Job {
            outside_input: self.outside_input.clone(),
            open_to_anyone,
            may_have_no_tools: self.may_have_no_tools,
            provisos: rests_on_app
                .then_some("that the optional App is set up")
                .into_iter()
                .chain(self.provisos.clone())
                .collect(),
            lacks_checkout: self.lacks_checkout,
            environment: self.environment.clone(),
            writable,
        }));
        (agent.id, agent.role, agent.place, agent.credentials) =
            (project.id(&self.name), Role::Job, place, Arc::new(held));
        (agent.assumes, agent.keeps_no_log) =
            ("a public repository, and no required reviewers on its environment", None);
        project.add(agent);
    }
}
