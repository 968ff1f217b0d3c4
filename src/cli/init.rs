//! `init`: starter files, never written over anything.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use jiff::civil::Date;

use crate::Failure;
use crate::config::FILE_NAME;

pub fn init(folder: &Path, action: Option<&str>, today: Date) -> Result<String, Failure> {
    let is_reference = |action: &str| {
        action.contains('/')
            && action.contains('@')
            && action.chars().all(|letter| letter.is_ascii_alphanumeric() || "/@._-".contains(letter))
    };
    if action.is_some_and(|action| !is_reference(action)) {
        return Err(Failure::new("--workflow takes the Action's reference").advise("write it as OWNER/REPO@COMMIT"));
    } else if !folder.is_dir() {
        return Err(Failure::new(format!("{} is not a folder", folder.display())));
    }
    let config = (FILE_NAME, include_str!("starter/agent-audit.toml").replace("TODAY", &today.to_string()));
    let workflow = action.map(|action| {
        (".github/workflows/agent-audit.yml", include_str!("starter/workflow.yml").replace("OWNER/REPO@REF", action))
    });
    let create = |(path, text): (&str, String)| {
        let target = folder.join(path);
        let created = target
            .parent()
            .map_or(Ok(()), fs::create_dir_all)
            .and_then(|()| fs::File::create_new(&target)?.write_all(text.as_bytes()));
        match created {
            Ok(()) => Ok(format!("Wrote {path}\n")),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Ok(format!("Kept {path}, which is already there\n"))
            }
            Err(error) => Err(Failure::new(format!("cannot write {path}: {error}"))),
        }
    };
    std::iter::once(config).chain(workflow).map(create).collect()
}
