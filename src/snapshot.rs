//! Records one server's tool list. This is the only code that starts or contacts a server.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport, TokioChildProcess};
use serde_json::{Value, json};

use crate::Failure;
use crate::knowledge::secrets;
use crate::model::{Channel, Secret, Server, Store};
use crate::project::references;
use crate::report::safe::Redactor;
use crate::rules::layout::PROJECT_VARIABLES;

/// What a server inherits beside the variables that its entry names.
const BASIC_VARIABLES: [&str; 12] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "TMPDIR",
    "TEMP",
    "APPDATA",
    "LOCALAPPDATA",
    "SYSTEMROOT",
    "USERPROFILE",
];

/// A server's entry with its references filled in from this process's environment.
pub struct Target {
    command: Vec<String>,
    url: Option<String>,
    variables: Vec<(String, String)>,
    headers: Vec<(String, String)>,
    folder: std::path::PathBuf,
    secrets: Vec<Secret>,
    /// What will be started or contacted, as the entry writes it.
    pub description: String,
}

impl Target {
    pub fn new(server: &Server, folder: std::path::PathBuf) -> Result<Self, Failure> {
        let (mut secrets, mut used) = (Vec::new(), Vec::new());
        let mut fill = |key: &str, written: &str| -> Result<String, Failure> {
            let mut text = written.to_owned();
            for reference in references::find(written) {
                let variable = reference.name.to_uppercase().replace(['-', '.'], "_");
                let value = match reference.store {
                    _ if PROJECT_VARIABLES.has(reference.name) => Some(folder.display().to_string()),
                    Store::Environment | Store::Prompt => {
                        std::env::var(reference.name).or_else(|_| std::env::var(&variable)).ok().inspect(|value| {
                            used.push(reference.name.to_owned());
                            secrets.extend((!BASIC_VARIABLES.contains(&reference.name)).then(|| Secret::new(value)));
                        })
                    }
                    // A shell in the command line expands it.
                    _ => continue,
                };
                let missing = || {
                    Failure::new(format!("`{}` needs `{}`, which is not set", server.name, reference.name))
                        .advise(format!("set {variable} in the environment"))
                };
                text =
                    text.replace(reference.text, &value.or(reference.default.map(str::to_owned)).ok_or_else(missing)?);
            }
            secrets.extend(secrets::is_secret_name(key).then(|| Secret::new(text.trim_start_matches("Bearer "))));
            Ok(text)
        };
        let command = server.command.iter().map(|word| fill("", &word.text)).collect::<Result<Vec<_>, _>>()?;
        let url = server.url.as_ref().filter(|_| command.is_empty()).map(|url| fill("", &url.text)).transpose()?;
        let mut settings = |channel| {
            let own = server
                .settings
                .iter()
                .filter(|setting| setting.channel == channel && (channel != Channel::Header || url.is_some()));
            own.map(|setting| Ok((setting.key.clone(), fill(&setting.key, &setting.value)?)))
                .collect::<Result<Vec<_>, Failure>>()
        };
        let (variables, mut headers) = (settings(Channel::Environment)?, settings(Channel::Header)?);
        // Codex names only the variable that holds the token.
        headers
            .iter_mut()
            .filter(|(name, value)| name == "Authorization" && !value.contains(' '))
            .for_each(|(_, value)| value.insert_str(0, "Bearer "));
        let what = match (&server.url, command.is_empty()) {
            (Some(url), true) => format!("contacting {}", url.text),
            (None, true) => {
                return Err(Failure::new(format!("`{}` has neither a command nor an address", server.name)));
            }
            _ => format!(
                "starting `{}`",
                server.command.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
            ),
        };
        let description =
            if used.is_empty() { what } else { format!("{what}, with {} from the environment", used.join(", ")) };
        secrets.extend(server.credentials.iter().filter_map(|held| held.secret.clone()));
        Ok(Self { command, url, variables, headers, folder, secrets, description })
    }

    /// The server's tools, sorted, as JSON with no secret in it. No tool is called.
    pub fn record(&self, timeout: Duration) -> Result<(usize, String), Failure> {
        let redactor = Redactor::new(&self.secrets);
        let failure =
            |error: String| Failure::new(format!("could not list the tools: {}", redactor.clipped(&error, 300)));
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| failure(error.to_string()))?;
        let mut tools = runtime.block_on(self.list(timeout)).map_err(|error| failure(error.to_string()))?;
        tools.sort_by(|left, right| left["name"].as_str().cmp(&right["name"].as_str()));
        let count = tools.len();
        let mut list = json!({ "tools": tools });
        redact(&mut list, &redactor);
        list.sort_all_objects();
        Ok((count, crate::report::json(&list)?))
    }

    async fn list(&self, timeout: Duration) -> Outcome<Vec<Value>> {
        if let Some(url) = &self.url {
            #[expect(deprecated, reason = "ring builds for every release target with only a C compiler")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let headers = self
                .headers
                .iter()
                .map(|(name, value)| Ok((name.parse()?, value.parse()?)))
                .collect::<Outcome<HashMap<_, _>>>()?;
            let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
            return list_over(StreamableHttpClientTransport::from_config(config), timeout).await;
        }
        let mut command = tokio::process::Command::new(&self.command[0]);
        command.args(&self.command[1..]).current_dir(&self.folder).env_clear().kill_on_drop(true);
        command
            .envs(BASIC_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .envs(self.variables.iter().cloned());
        // Launchers such as npx start children of their own, which must end too.
        #[cfg(unix)]
        command.process_group(0);
        let (transport, _) = TokioChildProcess::builder(command).stderr(Stdio::null()).spawn()?;
        let group = transport.id();
        let tools = list_over(transport, timeout).await;
        end_group(group);
        tools
    }
}

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

async fn list_over<E, A>(
    transport: impl IntoTransport<rmcp::RoleClient, E, A>,
    timeout: Duration,
) -> Outcome<Vec<Value>>
where
    E: std::error::Error + Send + Sync + 'static,
{
    let session = async {
        let client = ().serve(transport).await?;
        let tools = client.list_all_tools().await?;
        let _ = tokio::time::timeout(Duration::from_secs(1), client.cancel()).await;
        Ok(tools.iter().map(serde_json::to_value).collect::<Result<_, _>>()?)
    };
    tokio::time::timeout(timeout, session)
        .await
        .map_err(|_| format!("no answer in {} s (see --timeout)", timeout.as_secs()))?
}

#[cfg(unix)]
fn end_group(leader: Option<u32>) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(leader) = leader.and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        let _ = kill_process_group(leader, Signal::KILL);
    }
}

#[cfg(not(unix))]
fn end_group(_leader: Option<u32>) {}

fn redact(value: &mut Value, redactor: &Redactor) {
    match value {
        Value::String(text) => *text = redactor.redact(text),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, redactor)),
        Value::Object(entries) => entries.values_mut().for_each(|item| redact(item, redactor)),
        _ => {}
    }
}
