//! The scripts behind a hook's command, and whether they can run.

use super::Project;
use super::references::project_path;
use crate::document::Node;
use crate::knowledge::{guards, programs};
use crate::matching::paths;
use crate::matching::shell::Script;
use crate::model::{Logic, Rule};
use crate::rules::names::PLAIN_PROGRAMS;

/// A hook's command line, with the text of the scripts that it runs.
pub struct HookScript {
    pub text: String,
    /// It also runs something that the tree does not hold.
    pub hides_logic: bool,
}

/// Fails with the script that is missing.
pub fn read_script(project: &Project, command: &Rule, base: &str) -> Result<HookScript, Logic> {
    let mut text = command.text.clone();
    let mut hides_logic = false;
    let mut scripts = vec![Script::parse(&command.text)];
    while let Some(script) = scripts.pop() {
        for words in script.commands.iter().map(|command| command.argv()) {
            let words = programs::unwrapped(&words);
            let Some(program) = words.first() else { continue };
            let position = programs::script_position(words);
            let file = position.map(|at| words[at]);
            if let Some(payload) = programs::shell_payload(words) {
                scripts.push(Script::parse(payload));
            } else if let Some(file) =
                file.filter(|file| file.contains('/') && !project_path(file).contains([' ', '(', '$']))
            {
                let path = paths::join(base, &project_path(file));
                match project.has(&path).then(|| project.files.read(&project.path(&path)).ok()).flatten() {
                    Some(source) => text += &format!("\n{}", source.text),
                    None if command.place.is_user_level()
                        || !paths::stays_inside(&path)
                        || path.contains("node_modules")
                        || path.starts_with(".venv")
                        || project.files.exists(&project.path(&path)) =>
                    {
                        hides_logic = true
                    }
                    None => {
                        return Err(Logic::Missing {
                            folder_exists: !project.under(paths::split(&path).0, &[""]).is_empty(),
                            script: path,
                        });
                    }
                }
            } else {
                let is_inline = position != Some(0) && words.iter().any(|word| ["-c", "-e"].contains(word));
                hides_logic |= !PLAIN_PROGRAMS.has(program) && !is_inline;
            }
        }
    }
    Ok(HookScript { text, hides_logic })
}

/// The project's own guard, where a file that the team shares names it by its path on one machine.
pub fn copy_in_tree(project: &Project, command: &Rule) -> Option<String> {
    let is_in_a_home = |word: &&str| ["/Users/", "/home/"].iter().any(|homes| word.starts_with(homes));
    let path = command.text.split([' ', '"']).find(is_in_a_home)?;
    let mut tails = path.match_indices("/.").map(|(at, _)| &path[at + 1..]);
    let script = project.path(tails.find(|tail| project.has(tail))?);
    (command.place.is_for_the_team() && guards::can_block(&project.files.read(&script).ok()?.text)).then_some(script)
}

/// The script that is the hook's whole command, if the system would refuse to start it.
pub fn unrunnable_script(project: &Project, line: &Script, base: &str) -> Option<String> {
    let [command] = &line.commands[..] else { return None };
    let file = command.words.first().filter(|word| word.text.contains('/'))?;
    let is_for_windows = [".ps1", ".cmd", ".bat"].iter().any(|ending| file.text.ends_with(ending));
    let path = project.path(&paths::join(base, &project_path(&file.text)));
    (!is_for_windows && project.files.lacks_executable_bit(&path)).then_some(path)
}

/// False only if every hook below a node can be read, and none was written to stop calls.
pub fn may_block(project: &Project, hooks: &Node) -> bool {
    let blocks = |script: HookScript| {
        script.hides_logic || guards::can_block(&script.text) || guards::refuses_in_vain(&script.text)
    };
    let mut texts = hooks.descendants().filter_map(|node| Some((node, node.text()?)));
    texts.any(|(node, text)| match node.key.as_str() {
        "prompt" | "url" => true,
        "type" | "matcher" | "description" | "name" | "statusMessage" | "if" => false,
        _ => read_script(project, &Rule::new(text, node.place.clone()), "").is_ok_and(blocks),
    })
}
