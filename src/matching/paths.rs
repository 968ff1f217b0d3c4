//! Paths as text with forward slashes. Nothing here looks at a disk.

use std::path::Path;

/// Joins and resolves `.` and `..`. An absolute or `~` path ignores the base.
pub fn join(base: &str, path: &str) -> String {
    let base = if path.starts_with(['/', '~']) { "" } else { base };
    let absolute = base.starts_with('/') || path.starts_with('/');
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != ".." && *last != "~") => drop(parts.pop()),
            ".." if absolute => {}
            _ => parts.push(part),
        }
    }
    if absolute { format!("/{}", parts.join("/")) } else { parts.join("/") }
}

/// The folder and the name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The name up to its first dot.
pub fn stem(path: &str) -> &str {
    split(path).1.split('.').next().unwrap_or_default()
}

/// The folder itself, then each one above it, ending with the root, which is empty.
pub fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| (!folder.is_empty()).then(|| split(folder).0))
}

/// The rest of a path that is `folder` or lies below it.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || folder.ends_with('/') || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub fn stays_inside(path: &str) -> bool {
    !path.starts_with(['/', '\\'])
        && !path.starts_with("~/")
        && drive(path).is_none()
        && !path.split('/').any(|p| p == "..")
}

/// An absolute path in the form that hosts match against: `C:\a` is `/c/a`.
pub fn portable(path: &Path) -> String {
    let text = path.to_string_lossy();
    let text = text.trim_start_matches(r"\\?\");
    drive(text).unwrap_or_else(|| text.to_owned())
}

fn drive(path: &str) -> Option<String> {
    let (letter, rest) = path.split_once(':')?;
    let is_drive = letter.len() == 1 && letter.starts_with(char::is_alphabetic) && rest.starts_with(['/', '\\']);
    is_drive.then(|| join("/", &format!("{}{rest}", letter.to_lowercase())))
}

/// Whether a path, as a setting writes it, is a whole home folder or a whole disk.
pub fn is_home_or_disk(path: &str) -> bool {
    const HOMES: [&str; 8] =
        ["~", "$HOME", "${HOME}", "${userHome}", "${env:HOME}", "%USERPROFILE%", "{env:HOME}", "${env:USERPROFILE}"];
    let path = drive(path).map_or_else(|| path.to_owned(), |path| format!("/{}", path.get(3..).unwrap_or_default()));
    let parts: Vec<&str> = path.split(['/', '\\']).filter(|part| !["", "*", "**"].contains(part)).collect();
    // Git Bash and WSL spell a drive as a folder.
    let parts = match &parts[..] {
        ["mnt", drive, rest @ ..] | [drive, rest @ ..]
            if drive.len() == 1 && *drive != "~" && path.starts_with('/') =>
        {
            rest
        }
        all => all,
    };
    match *parts {
        [only] if HOMES.contains(&only) => true,
        [] | ["root" | "home" | "Users"] | ["home" | "Users", _] => path.starts_with('/'),
        _ => false,
    }
}

/// The two folders against which an agent's paths are resolved, both absolute.
#[derive(Clone, Debug, Default)]
pub struct Folders {
    pub project: String,
    pub home: String,
}

impl Folders {
    pub fn absolute(&self, path: &str) -> String {
        self.absolute_from(&self.project, path)
    }

    pub fn absolute_from(&self, working_folder: &str, path: &str) -> String {
        match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => join(&self.home, rest.trim_start_matches('/')),
            None if path.starts_with('~') => join(working_folder, &format!("./{path}")),
            None => drive(path).unwrap_or_else(|| join(working_folder, path)),
        }
    }

    /// The path from the project's folder, if it lies inside.
    pub fn inside(&self, path: &str) -> Option<String> {
        below(&self.absolute(path), &self.project).map(str::to_owned)
    }

    /// The path from the project's folder, with `../` where it lies outside.
    pub fn relative(&self, path: &str) -> String {
        let absolute = self.absolute(path);
        let shared = ancestors(&self.project).enumerate().find_map(|(up, above)| Some((up, below(&absolute, above)?)));
        shared.map_or_else(String::new, |(up, rest)| "../".repeat(up) + rest.trim_start_matches('/'))
    }
}
