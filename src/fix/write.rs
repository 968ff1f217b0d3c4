//! Shows a plan as a diff, or writes it.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use similar::TextDiff;

use crate::Failure;
use crate::files::Files;
use crate::report::safe::Redactor;

fn text_of(files: &Files, path: &str) -> String {
    files.read(path).map(|source| source.text.clone()).unwrap_or_default()
}

/// With no neighbouring lines, since they may hold anything.
pub fn unified_diff(files: &Files, texts: &BTreeMap<String, String>, redactor: &Redactor) -> String {
    let of_file = |(path, after): (&String, &String)| {
        let (before, old_name) =
            (text_of(files, path), if files.exists(path) { format!("a/{path}") } else { "/dev/null".to_owned() });
        TextDiff::from_lines(&before, after)
            .unified_diff()
            .context_radius(0)
            .header(&old_name, &format!("b/{path}"))
            .to_string()
    };
    texts.iter().map(of_file).collect::<String>().lines().map(|line| format!("{}\n", redactor.clean(line))).collect()
}

/// The text in the encoding, and with the byte-order mark, of `like`.
fn encoded(text: &str, like: &[u8]) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(like).map_or((None, 0), |(encoding, length)| (Some(encoding), length));
    let body: Vec<u8> = match encoding {
        Some(encoding) if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        Some(encoding) if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.as_bytes().to_vec(),
    };
    [&like[..mark], &body].concat()
}

/// Checks every file before it writes any, and replaces each in one step.
pub fn write(files: &Files, texts: &BTreeMap<String, String>) -> Result<(), Failure> {
    let mut writes: Vec<(PathBuf, Vec<u8>)> = Vec::new();
    for (path, text) in texts {
        let target = files.root.join(path);
        let nearest = target
            .ancestors()
            .find(|above| above.symlink_metadata().is_ok())
            .and_then(|above| above.canonicalize().ok());
        if !nearest.is_some_and(|nearest| nearest.starts_with(&files.root)) {
            return Err(Failure::new(format!("{path} leads out of the repository, so nothing was written")));
        }
        let on_disk = fs::read(&target).unwrap_or_default();
        let audited = if files.listing.has(path) { text_of(files, path) } else { String::new() };
        if on_disk != encoded(&audited, &on_disk) {
            return Err(Failure::new(format!(
                "{path} changed during the run, or is not valid text, so nothing was written"
            ))
            .advise("run `agent-audit fix` again"));
        }
        writes.push((target, encoded(text, &on_disk)));
    }
    writes.iter().try_for_each(|(target, bytes)| {
        replace(target, bytes).map_err(|error| Failure::new(format!("cannot write {}: {error}", target.display())))
    })
}

fn replace(target: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    fs::create_dir_all(folder)?;
    // Making the file first gives a new one the user's usual permissions.
    let permissions = fs::OpenOptions::new().create(true).append(true).open(target)?.metadata()?.permissions();
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(bytes)?;
    temporary.as_file().set_permissions(permissions)?;
    temporary.persist(target)?;
    Ok(())
}
