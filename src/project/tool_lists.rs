//! Saved tool lists: MCP `tools/list` results and the function-tool JSON of the model APIs.

use super::Project;
use crate::document::{Node, Syntax};
use crate::model::{Gap, Hints, Signature};

pub const SNAPSHOT_FOLDER: &str = ".agent-audit/servers/";
const SCHEMA_KEYS: [&str; 5] =
    ["inputSchema", "input_schema", "parameters", "parametersJsonSchema", "parameters_json_schema"];

/// Where the snapshot of a server is kept, relative to its project.
pub fn snapshot_path(server: &str) -> String {
    format!("{SNAPSHOT_FOLDER}{}.json", server.replace(['/', '\\', ':'], "_"))
}

/// The snapshot in the project's folder, or in one above it.
pub fn snapshot(project: &mut Project, server: &str) -> Option<Vec<Signature>> {
    let path = project.ways_up().map(|up| up + &snapshot_path(server)).find(|path| project.has(path))?;
    let list = project.config(&path, Syntax::Jsonc, "its tools may be read wrongly")?.root;
    let result = list["result"].present().unwrap_or(&list);
    if !result["nextCursor"].scalar().is_empty() {
        let what = format!("the later pages of the tools of `{server}`");
        project.found.gaps.push(Gap::until_snapshot(&result["nextCursor"].place, what, server));
    }
    (result["tools"].is_list() || result.is_list()).then(|| signatures(&list))
}

pub fn signatures(list: &Node) -> Vec<Signature> {
    entries(list).into_iter().map(signature).collect()
}

/// The tools in any of the wrappers that people save them in.
pub fn entries(list: &Node) -> Vec<&Node> {
    let inner = list.any(&[
        "result",
        "tools",
        "functions",
        "functionDeclarations",
        "function_declarations",
        "toolConfig",
        "function",
        "toolSpec",
    ]);
    match list["name"].text() {
        _ if list.is_list() => list.items().iter().flat_map(entries).collect(),
        _ if inner.exists() => entries(inner),
        Some(_) => vec![list],
        None => Vec::new(),
    }
}

pub fn has_schema(tool: &Node) -> bool {
    tool["name"].text().is_some() && tool.any(&SCHEMA_KEYS).is_map()
}

fn signature(tool: &Node) -> Signature {
    let schema = tool.any(&SCHEMA_KEYS);
    let properties = schema["json"].present().unwrap_or(schema)["properties"].entries();
    let hint = |spellings: &[&str]| tool["annotations"].any(spellings).flag();
    let destructive = hint(&["destructiveHint", "destructive_hint"]);
    let hints = Hints {
        read_only: hint(&["readOnlyHint", "read_only_hint"]) == Some(true),
        destructive: destructive == Some(true),
        closed: destructive == Some(false) && hint(&["openWorldHint", "open_world_hint"]) == Some(false),
        needs_person: tool["_meta"]["anthropic/requiresUserInteraction"].is_true(),
    };
    Signature {
        name: tool["name"].scalar().to_owned(),
        description: tool["description"].scalar().to_owned(),
        parameters: properties.iter().map(|property| property.key.clone()).collect(),
        hints: Some(hints),
    }
}
