//! Parses arguments, calls the pipeline, and picks the exit status.

mod arguments;
mod ask;
mod change;
mod findings;
mod init;
mod session;

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use arguments::{Arguments, Command, Schema};
use clap::{CommandFactory, Parser};
use session::Session;

use crate::Failure;
use crate::knowledge::pages::{self, PAGES};
use crate::report::safe::Redactor;
use crate::report::{self, answer::Answer, inventory::Inventory, view::Report};

pub fn run() -> ExitCode {
    match execute(Arguments::parse().command) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(failure) => {
            let redactor = Redactor::default();
            let help =
                failure.advice.map(|advice| format!("  help: {}\n", redactor.clean(&advice))).unwrap_or_default();
            let _ = write!(std::io::stderr(), "error: {}\n{help}", redactor.clean(&failure.message));
            ExitCode::from(2)
        }
    }
}

/// Whether the run passes.
fn execute(command: Command) -> Result<bool, Failure> {
    let text = match command {
        Command::Scan { paths, reporting, shared } => {
            return findings::scan(&Session::open(&paths, &shared)?, &reporting);
        }
        Command::Diff { path, base, trust_config, reporting, shared } => {
            return findings::diff(&Session::open(&[path], &shared)?, &base, trust_config, &reporting);
        }
        Command::Inventory { paths, format, output, shared } => {
            let audits = Session::open(&paths, &shared)?.surveys()?;
            let inventory = Inventory::new(&audits, &Redactor::of(&audits));
            return emit(&report::render_inventory(format, &inventory)?, output.as_deref()).map(|()| true);
        }
        Command::Can { path, agent, question, format, shared } => {
            ask::can(&Session::open(&[path], &shared)?, &agent, &question, format)?
        }
        Command::Fix { path, write, only, shared } => change::fix(&Session::open(&[path], &shared)?, write, &only)?,
        Command::Snapshot { path, server, timeout, dry_run, shared } => {
            change::snapshot(&Session::open(&[path], &shared)?, &server, (!dry_run).then_some(timeout))?
        }
        Command::Init { path, workflow, today } => {
            init::init(&path, workflow.as_deref(), today.unwrap_or_else(session::today))?
        }
        Command::Explain { check } => match check.as_deref().and_then(pages::page) {
            Some(page) => page.markdown.to_owned(),
            None => PAGES.iter().map(|page| format!("{:23}{}\n", page.id, page.title())).collect(),
        },
        Command::Schema { of } => report::json(&match of {
            Schema::Config => schemars::schema_for!(crate::config::Config),
            Schema::Report => schemars::schema_for!(Report),
            Schema::Inventory => schemars::schema_for!(Inventory),
            Schema::Answer => schemars::schema_for!(Answer),
        })?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "agent-audit", &mut script);
            String::from_utf8_lossy(&script).into_owned()
        }
    };
    emit(&text, None).map(|()| true)
}

/// Writes to a file or to standard output. A reader that has gone away is no failure.
fn emit(text: &str, file: Option<&Path>) -> Result<(), Failure> {
    let has_colour = memchr::memchr(0x1b, text.as_bytes()).is_some();
    let plain = || {
        if has_colour {
            anstream::adapter::strip_str(text).to_string().into()
        } else {
            std::borrow::Cow::Borrowed(text)
        }
    };
    let written = match file {
        Some(file) => std::fs::write(file, plain().as_bytes()),
        None if has_colour && anstream::stdout().current_choice() != anstream::ColorChoice::Never => {
            anstream::stdout().write_all(text.as_bytes())
        }
        None => std::io::stdout().write_all(plain().as_bytes()),
    };
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Failure::new(format!(
            "cannot write {}: {error}",
            file.map_or("the output".into(), Path::to_string_lossy)
        ))),
        _ => Ok(()),
    }
}
