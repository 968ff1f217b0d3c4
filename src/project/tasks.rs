//! The scripts behind `npm run`, `make`, `just` and script files, read only where a rule names them.

use super::Project;
use crate::document::Node;
use crate::knowledge::programs;
use crate::matching::{paths, shell};
use crate::model::{Gate, Grant, Kind, Place, Task, Tasks};
use crate::rules::programs::{SCRIPT_RUNNERS, SHELLS};

const PACKAGE_RUNNERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];

pub fn read(project: &Project, grants: &[Grant]) -> Tasks {
    let lines: Vec<(Gate, Vec<&str>)> = grants
        .iter()
        .filter(|grant| grant.target.kind == Kind::Shell)
        .map(|grant| (grant.gate, grant.target.pattern.split(' ').collect()))
        .collect();
    let names = |runners: &[&str]| lines.iter().any(|(_, words)| runners.contains(&words[0].trim_end_matches('*')));
    let text = |name: &str| {
        project.has(name).then(|| project.files.read(&project.path(name)).ok()).flatten().map(|source| source.whole())
    };
    let mut found = Tasks::default();
    if let Some(manifest) = names(&PACKAGE_RUNNERS).then(|| project.glance("package.json")).filter(Node::is_map) {
        let others = project.under("", &["/package.json"]);
        if manifest["private"].is_true() && others.iter().all(|path| project.glance(path)["private"].is_true()) {
            found.cannot_publish.extend(PACKAGE_RUNNERS);
        }
        // A workspace's other packages have scripts of their own.
        if manifest["scripts"].exists() && others.is_empty() {
            found.complete_for.extend(
                PACKAGE_RUNNERS.iter().zip(["npm run", "pnpm run", "yarn run", "bun run"]).map(|(_, runner)| runner),
            );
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
        if let Some(file) = names(&[runner]).then(|| files.into_iter().find_map(text)).flatten() {
            let has_more = file.text().lines().any(|line| {
                ["include", "-include", "import", "mod ", "%", "$("].iter().any(|start| line.starts_with(start))
            });
            found
                .complete_for
                .extend((!has_more && project.under("", &[&format!("/{}", files[1])]).is_empty()).then_some(runner));
            found.tasks.extend(recipes(runner, &file));
        }
    }
    for (gate, words) in &lines {
        let inner = programs::unwrapped(words);
        let skipped = usize::from(inner.first().is_some_and(|program| SCRIPT_RUNNERS.has(program)));
        let Some(script) = inner.get(skipped).filter(|word| {
            word.contains('/') && !word.starts_with(['/', '~', '$', '-', '@', '"']) && !word.contains("..")
        }) else {
            continue;
        };
        let (path, runner) = (paths::join("", script), words[..words.len() - inner.len() + skipped].join(" "));
        let folder = paths::split(&path).0;
        let matching = if path.contains('*') {
            project.under(folder.split('*').next().unwrap_or_default(), &[".sh"])
        } else {
            vec![path.clone()]
        };
        for (file, place) in matching.iter().filter_map(|file| Some((file, text(file)?))) {
            if file.ends_with(".sh")
                || place
                    .text()
                    .lines()
                    .next()
                    .is_some_and(|line| line.starts_with("#!") && line.split([' ', '/']).any(|word| SHELLS.has(word)))
            {
                let spelt = format!("{runner} {}{file}", if script.starts_with("./") { "./" } else { "" });
                found.tasks.push(Task {
                    invocations: vec![spelt.trim().to_owned()],
                    body: place.text().to_owned(),
                    place: place.point(),
                });
            }
        }
        let is_script = [".sh", ".py", ".js", ".mjs", ".ts", ".ps1"].iter().any(|ending| path.ends_with(ending))
            && !path.contains('*');
        if is_script
            && *gate != Gate::Unknown
            && !folder.is_empty()
            && !project.under(folder, &[""]).is_empty()
            && !project.files.exists(&project.path(&path))
        {
            found.missing_scripts.push((*script).to_owned());
        }
    }
    found
}

/// The targets of a Makefile or the recipes of a justfile. A prerequisite becomes a call of its own.
fn recipes(runner: &str, file: &Place) -> Vec<Task> {
    let mut tasks: Vec<Task> = Vec::new();
    let mut variables: Vec<(&str, &str)> = Vec::new();
    let (mut at, mut in_recipe) = (0, false);
    for line in file.text().split_inclusive('\n') {
        let start = std::mem::replace(&mut at, 0);
        at = start + line.len();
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
