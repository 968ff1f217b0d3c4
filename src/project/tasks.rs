//! The scripts behind `npm run`, `make`, `just`, `task` and script files, read only where a rule names them.

use super::Project;
use crate::document::Node;
use crate::knowledge::{programs, zones};
use crate::matching::paths;
use crate::matching::shell::{self, Command, Script};
use crate::matching::words::{self, distinct};
use crate::model::{Gate, Grant, Kind, Place, Task, Tasks, Zone};
use crate::rules::names::PRIVILEGED_JOBS;
use crate::rules::programs::SHELLS;

const PACKAGE_RUNNERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];

pub fn read(project: &Project, grants: &[Grant]) -> Tasks {
    let lines: Vec<(Gate, Vec<&str>)> = grants
        .iter()
        .filter(|grant| grant.target.kind == Kind::Shell)
        .map(|grant| (grant.gate, grant.target.pattern.split(' ').collect()))
        .collect();
    let names = |runners: &[&str]| lines.iter().any(|(_, words)| runners.contains(&words[0].trim_end_matches('*')));
    let mut found = Tasks::default();
    if let Some(manifest) = names(&PACKAGE_RUNNERS).then(|| project.glance("package.json")).filter(Node::is_map) {
        let others = project.under("", &["/package.json"]);
        if manifest["private"].is_true() && others.iter().all(|path| project.glance(path)["private"].is_true()) {
            found.cannot_publish.extend(PACKAGE_RUNNERS);
        }
        // A workspace's other packages have scripts of their own.
        if manifest["scripts"].exists() && others.is_empty() {
            found.complete_for.extend(["npm run", "pnpm run", "yarn run", "bun run"]);
        }
        for script in manifest["scripts"].entries() {
            let invocations = PACKAGE_RUNNERS.iter().flat_map(|runner| {
                let bare = (*runner != "npm" || ["test", "start"].contains(&script.key.as_str()))
                    .then(|| format!("{runner} {}", script.key));
                [format!("{runner} run {}", script.key)].into_iter().chain(bare)
            });
            let with_hooks = [format!("pre{}", script.key), script.key.clone(), format!("post{}", script.key)]
                .map(|name| manifest["scripts"][&name].scalar());
            found.tasks.push(Task {
                invocations: invocations.collect(),
                body: with_hooks.join("\n"),
                place: script.key_place(),
            });
        }
    }
    for (runner, files) in
        [("make", ["GNUmakefile", "Makefile", "makefile"]), ("just", ["justfile", "Justfile", ".justfile"])]
    {
        if let Some(file) = names(&[runner]).then(|| files.into_iter().find_map(|name| text(project, name))).flatten() {
            let has_more = file.text().lines().any(|line| {
                ["include", "-include", "import", "mod ", "%", "$("].iter().any(|start| line.starts_with(start))
            });
            found
                .complete_for
                .extend((!has_more && project.under("", &[&format!("/{}", files[1])]).is_empty()).then_some(runner));
            found.tasks.extend(recipes(runner, &file));
        }
    }
    for name in ["Taskfile.yml", "Taskfile.yaml", "taskfile.yml"].into_iter().filter(|_| names(&["task"])) {
        found.tasks.extend(project.glance(name)["tasks"].entries().iter().map(of_taskfile));
    }
    let may_run_gh = |word: &&str| shell::base_name(word.trim_end_matches('*')) == "gh";
    let starts_workflows = names(&[""]) || lines.iter().any(|(_, words)| words.iter().any(may_run_gh));
    found.has_shipping_workflow = starts_workflows && has_shipping_workflow(project);
    let with_scripts = found.tasks.iter().filter(|task| task.body.contains(".sh"));
    let called: Vec<Command> = with_scripts.flat_map(|task| Script::parse(&task.body).commands).collect();
    for (runner, script) in distinct(called.iter().filter_map(|command| script_in(&command.argv()))) {
        found.tasks.extend(shell_scripts(project, &runner, script));
    }
    for (gate, (runner, script)) in lines.iter().filter_map(|(gate, words)| Some((gate, script_in(words)?))) {
        found.tasks.extend(shell_scripts(project, &runner, script));
        found
            .missing_scripts
            .extend((*gate != Gate::Unknown && is_missing(project, script)).then(|| script.to_owned()));
    }
    found
}

fn has_shipping_workflow(project: &Project) -> bool {
    let ships = |path: &String, text: &str| {
        let is_telling =
            |line: &str| PRIVILEGED_JOBS.has_any(&words::split(line)) || zones::of_name(line) == Zone::Production;
        let mut lines = text.lines().filter(|line| !line.trim_start().starts_with('#')).chain([path.as_str()]);
        text.contains("workflow_dispatch") && lines.any(is_telling)
    };
    let paths = project.files.under(".github/workflows");
    paths.iter().any(|path| project.files.read(path).is_ok_and(|file| ships(path, &file.text)))
}

fn text(project: &Project, name: &str) -> Option<Place> {
    Some(project.has(name).then(|| project.files.read(&project.path(name)))?.ok()?.whole())
}

/// The script of the project's that a command runs, after the words that run it.
fn script_in<'a>(words: &[&'a str]) -> Option<(String, &'a str)> {
    let inner = programs::unwrapped(words);
    let at = words.len() - inner.len() + programs::script_position(inner)?;
    let is_in_project = |word: &&&str| {
        (word.contains('/') || word.ends_with(".sh"))
            && !word.starts_with(['/', '~', '$', '-', '@', '"'])
            && !word.contains("..")
    };
    Some((words[..at].join(" "), words.get(at).filter(is_in_project)?))
}

/// The shell scripts that a path, or a path with a wildcard, stands for.
fn shell_scripts(project: &Project, runner: &str, script: &str) -> Vec<Task> {
    let path = paths::join("", script);
    let files = match path.split_once('*') {
        Some((start, _)) => project.under(paths::split(start).0, &[".sh"]),
        None => vec![path],
    };
    let task = |file: &String| {
        let place = text(project, file)?;
        let first_line = place.text().lines().next().unwrap_or_default();
        let names_shell = first_line.starts_with("#!") && first_line.split([' ', '/']).any(|word| SHELLS.has(word));
        let spelt = format!("{runner} {}{file}", if script.starts_with("./") { "./" } else { "" });
        (file.ends_with(".sh") || names_shell).then(|| Task {
            invocations: vec![spelt.trim().to_owned()],
            body: place.text().to_owned(),
            place: place.point(),
        })
    };
    files.iter().filter_map(task).collect()
}

/// Whether the tree has a script's folder, and not the script.
fn is_missing(project: &Project, script: &str) -> bool {
    let path = paths::join("", script);
    let folder = paths::split(&path).0;
    [".sh", ".py", ".js", ".mjs", ".ts", ".ps1"].iter().any(|ending| path.ends_with(ending))
        && !path.contains('*')
        && !folder.is_empty()
        && !project.under(folder, &[""]).is_empty()
        && !project.files.exists(&project.path(&path))
}

fn of_taskfile(task: &Node) -> Task {
    let call = |step: &Node| format!("task {}", step["task"].text().unwrap_or(step.scalar()));
    let line = |step: &Node| {
        if step["task"].exists() { call(step) } else { step["cmd"].text().unwrap_or(step.scalar()).to_owned() }
    };
    let steps = if task.is_map() { task.any(&["cmds", "cmd"]) } else { task };
    let body: Vec<String> = task["deps"].items().iter().map(call).chain(steps.one_or_many().iter().map(line)).collect();
    Task { invocations: vec![format!("task {}", task.key)], body: body.join("\n"), place: task.key_place() }
}

/// The targets of a Makefile or the recipes of a justfile. A prerequisite becomes a call of its own.
fn recipes(runner: &str, file: &Place) -> Vec<Task> {
    let mut tasks: Vec<Task> = Vec::new();
    let mut variables: Vec<(&str, &str)> = Vec::new();
    let (mut at, mut in_recipe) = (0, false);
    for line in file.text().split_inclusive('\n') {
        let start = at;
        at += line.len();
        if line.starts_with([' ', '\t']) {
            let command = line.trim_start().trim_start_matches(['@', '-', '+']).replace("$(MAKE)", "make");
            let expand = |command: String, (name, value): &(&str, &str)| {
                command.replace(&format!("$({name})"), value).replace(&format!("${{{name}}}"), value)
            };
            let command = if command.contains('$') && command.len() < 1000 {
                variables.iter().take(200).fold(command, expand)
            } else {
                command
            };
            tasks.last_mut().filter(|_| in_recipe).into_iter().for_each(|task| task.body += &command);
        } else if let Some((name, value)) = line
            .split_once('=')
            .map(|(name, value)| (name.trim_end_matches([':', '?', ' ']), value.trim()))
            .filter(|(name, _)| shell::assignment(&format!("{name}=")).is_some())
        {
            variables.extend((!value.contains('$') && value.len() < 200).then_some((name, value)));
            in_recipe = false;
        } else if let Some((head, needs)) = line.split_once(':').filter(|_| !line.starts_with('#')) {
            let names: Vec<&str> =
                head.trim_start_matches('@').split_whitespace().take(if runner == "make" { 8 } else { 1 }).collect();
            let needs =
                needs.split('#').next().unwrap_or_default().split_whitespace().map(|need| format!("{runner} {need}\n"));
            in_recipe = !head.starts_with('.') && !names.is_empty();
            let invocations = names.iter().map(|name| format!("{runner} {name}")).collect();
            tasks.extend(in_recipe.then(|| Task {
                invocations,
                body: needs.collect(),
                place: file.part(start..start + head.len()),
            }));
        }
    }
    tasks
}
