//! The agent that a command line starts with nobody at the keyboard.

use super::{Flags, by_id, claude, codex, copilot, cursor, gemini, kiro, opencode};
use crate::knowledge::programs;
use crate::matching::shell::{Command, base_name};
use crate::model::{Agent, Place};
use crate::project::Project;
use crate::rules::pipelines::PROGRAMS;

/// `script` is where the command stands. The agent's place is the program's name.
pub fn started_by(project: &mut Project, command: &Command, script: &Place) -> Option<Agent> {
    let argv = command.argv();
    let (program, arguments) = programs::unwrapped(&argv).split_first()?;
    let host = PROGRAMS.value_of(base_name(&programs::package(program).name)).and_then(by_id)?;
    let start = script.narrow(command.raw.lines().next().unwrap_or_default());
    let flags = Flags::of(arguments.iter().copied(), &script.source.place(start.start..script.end));
    // With every prompt off, a person at the keyboard is never asked either.
    let is_headless =
        flags.find(&["-p", "--print", "--prompt", "-y", "--yolo", "--dangerously-skip-permissions"]).is_some();
    let agent = match (host.id, arguments.first().copied()) {
        ("codex", _)
            if flags.find(&["exec", "e", "--yolo", "--dangerously-bypass-approvals-and-sandbox"]).is_some() =>
        {
            codex::start(project, host, &flags, None)
        }
        ("opencode", Some("run")) => opencode::start(project, host, &flags),
        ("kiro" | "amazon-q", Some("chat"))
            if flags.find(&["--no-interactive", "--trust-all-tools", "-a"]).is_some() =>
        {
            kiro::start(project, host, &flags)
        }
        ("claude-code", _) if is_headless => {
            claude::start(project, host, &claude::Start { flags, ..claude::Start::default() })
        }
        ("gemini-cli", _) if is_headless => gemini::start(project, host, &flags, None),
        ("qwen-code", _) if is_headless => claude::start_qwen(project, host, Some(&flags)),
        ("copilot-cli", _) if is_headless => copilot::start(project, host, &flags),
        ("cursor-cli", _) if is_headless => cursor::start(project, host, Some(&flags)),
        _ => return None,
    };
    Some(Agent { place: start.narrow(program), ..agent })
}
