//! A scratch project, and the binary run in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_agent-audit");
pub const SETTINGS: &str = ".claude/settings.json";
pub const SCAN_FORMATS: [&str; 7] = ["terminal", "sarif", "json", "markdown", "html", "github", "gitlab"];

pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn permissions(allow: &[&str], deny: &[&str]) -> String {
    format!("{:#}\n", json!({"permissions": {"allow": allow, "deny": deny}}))
}

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }
}

pub struct Tree {
    _scratch: tempfile::TempDir,
    pub root: PathBuf,
}

impl Tree {
    pub fn new(files: &[(&str, &str)]) -> Self {
        // Sandboxes treat /tmp as writable, which would change decisions about the home folder.
        let scratch = tempfile::tempdir_in("/var/tmp").unwrap();
        let tree = Self { root: scratch.path().join("project"), _scratch: scratch };
        fs::create_dir(&tree.root).unwrap();
        fs::create_dir(tree.root.join("../home")).unwrap();
        files.iter().for_each(|(path, text)| tree.write(path, text));
        tree
    }

    pub fn copy_of(folder: &Path) -> Self {
        let tree = Self::new(&[]);
        for file in walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|entry| entry.path().is_file())
        {
            tree.write(file.path().strip_prefix(folder).unwrap().to_str().unwrap(), fs::read(file.path()).unwrap());
        }
        tree
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        let mut command = Command::new(BINARY);
        command.args(arguments).current_dir(&self.root).env("NO_COLOR", "1");
        if !arguments.contains(&"--today") && !["schema", "explain", "completions"].contains(&arguments[0]) {
            command.args(["--today", "2027-01-02"]);
        }
        command.output().unwrap().into()
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        let run = self.run(&[arguments, &["--format", "json"]].concat());
        serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{arguments:?} gave no JSON: {}", run.err))
    }

    /// The errors and warnings as "level check", sorted.
    pub fn alarms(&self, arguments: &[&str]) -> Vec<String> {
        let report = self.json(arguments);
        let loud = list(&report["findings"]).iter().filter(|finding| finding["level"] != "note");
        let mut alarms: Vec<String> =
            loud.map(|own| format!("{} {}", text(&own["level"]), text(&own["check"]))).collect();
        alarms.sort();
        alarms
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
        let run: Run =
            Command::new("git").args(identity).args(arguments).current_dir(&self.root).output().unwrap().into();
        assert_eq!(run.status, 0, "git {arguments:?}: {}", run.err);
        run.out.trim().to_owned()
    }

    pub fn commit(&self) -> String {
        self.git(&["init", "--quiet", "--initial-branch=main"]);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=change"]);
        self.git(&["rev-parse", "HEAD"])
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn entries(folder: &str) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(source(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn incidents() -> Vec<PathBuf> {
    let folders: Vec<PathBuf> = entries("testdata/incidents").into_iter().filter(|path| path.is_dir()).collect();
    assert_eq!(folders.len(), 10);
    folders
}
