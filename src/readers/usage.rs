//! Call logs, read line by line. Only tool names and days are kept, never arguments.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use jiff::{Timestamp, tz::Offset};
use serde_json::Value;
use walkdir::WalkDir;

use crate::Failure;

/// A longer line is passed over.
const LONGEST_LINE: u64 = 16 << 20;
const MOST_NAMES: usize = 50_000;
const HISTORIES: [(&str, &str); 3] =
    [("claude-code", ".claude/projects"), ("codex", ".codex/sessions"), ("codex", ".codex/archived_sessions")];

/// The calls of one host in one folder, or of all the logs named with `--usage`.
#[derive(Default, Clone)]
pub struct Record {
    pub window: Option<(Date, Date)>,
    /// In lower case, with `_` for each run of other characters.
    pub tools: HashSet<String>,
    /// Some calls hide their tool's name, so no tool can be called unused.
    pub is_partial: bool,
}

#[derive(Default)]
pub struct Usage {
    /// By host and working folder; both are empty for `--usage`.
    records: BTreeMap<(&'static str, String), Record>,
}

pub fn normal_name(name: &str) -> String {
    name.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("_")
        .to_lowercase()
}

impl Record {
    fn cover(&mut self, first: Date, last: Date) {
        self.window = Some(self.window.map_or((first, last), |(from, to)| (from.min(first), to.max(last))));
    }
}

impl Usage {
    pub fn read(logs: &[PathBuf], home: Option<&Path>) -> Result<Self, Failure> {
        let mut usage = Self::default();
        for path in logs {
            usage
                .read_all("", path)
                .map_err(|error| Failure::new(format!("cannot read the log {}: {error}", path.display())))?;
        }
        if !logs.is_empty() && usage.records.values().all(|record| record.window.is_none()) {
            return Err(Failure::new("the logs hold no dated tool call")
                .advise("give JSON Lines with a tool name and a timestamp, or OpenTelemetry JSON"));
        }
        for (host, folder) in HISTORIES
            .iter()
            .filter_map(|(host, folder)| Some((*host, home?.join(folder))))
            .filter(|(_, folder)| folder.is_dir())
        {
            usage
                .read_all(host, &folder)
                .map_err(|error| Failure::new(format!("cannot read {}: {error}", folder.display())))?;
        }
        Ok(usage)
    }

    /// The calls that may be those of a host's agent in a folder.
    pub fn of(&self, host: &str, folder: &str) -> Record {
        let mut all = Record::default();
        let is_relevant = |(own_host, own_folder): &(&str, String)| {
            own_host.is_empty() || (*own_host == host && crate::matching::paths::below(own_folder, folder).is_some())
        };
        for (_, record) in self.records.iter().filter(|(key, _)| is_relevant(key)) {
            record.window.into_iter().for_each(|(first, last)| all.cover(first, last));
            all.tools.extend(record.tools.iter().cloned());
            all.is_partial |= record.is_partial;
        }
        all
    }

    fn read_all(&mut self, host: &'static str, path: &Path) -> io::Result<()> {
        for entry in WalkDir::new(path).sort_by_file_name() {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy();
            if entry.file_type().is_file() && (entry.depth() == 0 || name.contains(".json") || name.ends_with(".log")) {
                let file = File::open(entry.path())?;
                match name.ends_with(".zst") {
                    true => {
                        self.read_lines(host, ruzstd::decoding::StreamingDecoder::new(file).map_err(io::Error::other)?)?
                    }
                    false => self.read_lines(host, file)?,
                }
            }
        }
        Ok(())
    }

    fn read_lines(&mut self, host: &'static str, log: impl Read) -> io::Result<()> {
        let signs = ["tool", "function_call", "session_meta"].map(memchr::memmem::Finder::new);
        let (mut reader, mut line, mut folder) = (BufReader::with_capacity(1 << 16, log), Vec::new(), String::new());
        while (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 {
            let text = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line);
            if let Some(event) = signs
                .iter()
                .any(|sign| sign.find(text).is_some())
                .then(|| serde_json::from_slice::<Value>(text).ok())
                .flatten()
            {
                let named = event["cwd"].as_str().or(event["payload"]["cwd"].as_str()).filter(|_| !host.is_empty());
                folder = named.map_or(folder, |named| crate::matching::paths::portable(Path::new(named)));
                collect(&event, None, self.records.entry((host, folder.clone())).or_default());
            }
            line.clear();
        }
        Ok(())
    }
}

/// Walks an event for tool calls. `day` is the time of the nearest record around it.
fn collect(event: &Value, day: Option<Date>, record: &mut Record) {
    const TIME_KEYS: [&str; 7] = ["timestamp", "time", "ts", "@timestamp", "date", "startTimeUnixNano", "timeUnixNano"];
    const PAYLOAD_KEYS: [&str; 8] =
        ["input", "arguments", "args", "params", "result", "output", "toolUseResult", "tools"];
    match event {
        Value::Array(items) => items.iter().for_each(|item| collect(item, day, record)),
        Value::Object(fields) => {
            let day = TIME_KEYS.iter().find_map(|key| day_of(fields.get(*key)?)).or(day);
            if let Some(name) = tool_name(event) {
                day.into_iter().for_each(|day| record.cover(day, day));
                record.is_partial |= name == "mcp_tool"
                    || (name == "exec" && event["type"] == "custom_tool_call")
                    || record.tools.len() >= MOST_NAMES;
                record.tools.extend((record.tools.len() < MOST_NAMES && name.len() < 300).then(|| normal_name(&name)));
            }
            fields
                .iter()
                .filter(|(key, _)| !PAYLOAD_KEYS.contains(&key.as_str()))
                .for_each(|(_, inner)| collect(inner, day, record));
        }
        _ => {}
    }
}

fn tool_name(event: &Value) -> Option<String> {
    let attribute = |key: &str| {
        let listed =
            event["attributes"].as_array().and_then(|all| all.iter().find(|attribute| attribute["key"] == key));
        listed.map_or(&event["attributes"][key], |attribute| &attribute["value"]["stringValue"]).as_str()
    };
    let detailed = attribute("tool_parameters").and_then(|details| serde_json::from_str::<Value>(details).ok());
    let (server, name) = match (event["type"].as_str(), &detailed) {
        (_, Some(details)) if details["mcp_tool_name"].is_string() => {
            (details["mcp_server_name"].as_str(), details["mcp_tool_name"].as_str())
        }
        (Some("tool_use" | "function_call" | "custom_tool_call" | "mcp_call"), _) => {
            (event["namespace"].as_str().or(event["server_label"].as_str()), event["name"].as_str())
        }
        (Some("function"), _) => (None, event["function"]["name"].as_str()),
        _ if event["method"] == "tools/call" => (event["server"].as_str(), event["params"]["name"].as_str()),
        _ => {
            let in_attributes =
                ["gen_ai.tool.name", "tool.name", "ai.toolCall.name", "tool_name"].into_iter().find_map(attribute);
            (
                event["server"].as_str(),
                in_attributes
                    .or_else(|| ["tool", "tool_name", "toolName"].into_iter().find_map(|key| event[key].as_str())),
            )
        }
    };
    Some(format!("{}__{}", server.unwrap_or_default(), name?).trim_start_matches('_').to_owned())
}

/// The UTC day of an ISO time, or of a count of seconds, milliseconds, microseconds or nanoseconds.
fn day_of(time: &Value) -> Option<Date> {
    match time.as_f64().or_else(|| time.as_str()?.parse().ok()) {
        Some(count) => {
            let seconds = [1.0, 1e3, 1e6, 1e9]
                .into_iter()
                .map(|unit| count / unit)
                .find(|seconds| (1e9..1e10).contains(seconds))?;
            Some(Offset::UTC.to_datetime(Timestamp::from_second(seconds as i64).ok()?).date())
        }
        None => time.as_str()?.get(..10)?.parse().ok(),
    }
}
