//! Checks `rules/` and compiles it into static tables, so that a scan parses none of it.

#[path = "build/emit.rs"]
mod emit;
#[path = "src/rules/phrase_hash.rs"]
mod phrase_hash;
#[path = "build/validate.rs"]
mod validate;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use toml::Table;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Each folder of `rules/` with the struct that one of its files fills.
const FOLDERS: [(&str, &str); 5] = [
    ("servers", "Server"),
    ("actions", "Action"),
    ("providers", "Provider"),
    ("hosts", "Host"),
    ("frameworks", "Framework"),
];

fn main() -> Outcome<()> {
    println!("cargo::rerun-if-changed=rules");
    let mut code = String::new();
    let mut folders = Vec::new();
    for (folder, struct_name) in FOLDERS {
        let mut files = tables_in(&Path::new("rules").join(folder))?;
        for (name, table) in &mut files {
            if let Some(toml::Value::Table(lists)) = table.remove("lists") {
                code += &emit::vocabulary(name, &lists)?;
            }
        }
        code += &emit::records(folder, struct_name, &files)?;
        folders.push((folder, files));
    }
    validate::check(&folders)?;
    for (name, table) in tables_in(Path::new("rules"))? {
        code += &emit::vocabulary(&name, &table)?;
    }
    Ok(fs::write(PathBuf::from(std::env::var("OUT_DIR")?).join("rules.rs"), code)?)
}

fn tables_in(folder: &Path) -> Outcome<Vec<(String, Table)>> {
    let mut tables = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if let Some(name) = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".toml")) {
            let table = fs::read_to_string(&path)?.parse().map_err(|error| format!("{}: {error}", path.display()))?;
            tables.push((name.to_owned(), table));
        }
    }
    tables.sort_by(|left, right| left.0.cmp(&right.0));
    Ok(tables)
}
