//! The command line.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::civil::Date;

use crate::knowledge::pages::PAGES;
use crate::reach::Question;
use crate::report::{Format, InventoryFormat};

/// Audits what AI agents can do with nobody watching, and as whom
#[derive(Parser)]
#[command(
    name = "agent-audit",
    version,
    after_help = "Exit status: 0 passed, 1 findings at or above --fail-on, 2 could not run."
)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Report findings
    Scan {
        #[arg(value_name = "PATH", default_value = ".")]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        reporting: Reporting,
        #[command(flatten)]
        shared: Shared,
    },
    /// List every agent, tool and credential
    Inventory {
        #[arg(value_name = "PATH", default_value = ".")]
        paths: Vec<PathBuf>,
        #[arg(long, value_enum, default_value = "terminal")]
        format: InventoryFormat,
        /// Write to a file
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        shared: Shared,
    },
    /// Say what an agent's host would decide for one call
    Can {
        #[arg(default_value = ".")]
        path: PathBuf,
        /// An id from `inventory`, or a host's name
        #[arg(long, value_name = "ID")]
        agent: String,
        #[command(flatten)]
        question: Question,
        #[arg(long, value_enum, default_value = "terminal")]
        format: AnswerFormat,
        #[command(flatten)]
        shared: Shared,
    },
    /// Show what agents can do now that they could not at a git revision
    Diff {
        #[arg(default_value = ".")]
        path: PathBuf,
        #[arg(long, value_name = "REV")]
        base: String,
        /// Judge by the new agent-audit.toml, and not by the base's
        #[arg(long)]
        trust_config: bool,
        #[command(flatten)]
        reporting: Reporting,
        #[command(flatten)]
        shared: Shared,
    },
    /// Show or make the edits that close findings
    Fix {
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Change the files
        #[arg(long)]
        write: bool,
        /// Only this check; may be repeated
        #[arg(long, value_name = "CHECK", value_delimiter = ',', value_parser = checks(), hide_possible_values = true)]
        only: Vec<String>,
        #[command(flatten)]
        shared: Shared,
    },
    /// Start or contact a server, and record its tool list
    Snapshot {
        #[arg(default_value = ".")]
        path: PathBuf,
        /// A declared server; may be repeated
        #[arg(long, value_name = "NAME", required = true)]
        server: Vec<String>,
        #[arg(long, value_name = "SECONDS", default_value_t = 60)]
        timeout: u32,
        /// Show what would be started or contacted, and stop
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        shared: Shared,
    },
    /// Write a starter agent-audit.toml
    Init {
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Also write a workflow that runs the Action at this reference
        #[arg(long, value_name = "OWNER/REPO@REF")]
        workflow: Option<String>,
        /// The day to record as the last review
        #[arg(long, value_name = "DATE")]
        today: Option<Date>,
    },
    /// Describe a check, or list them all
    Explain {
        #[arg(value_parser = checks(), hide_possible_values = true)]
        check: Option<String>,
    },
    /// Print a JSON Schema
    Schema { of: Schema },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

fn checks() -> PossibleValuesParser {
    PossibleValuesParser::new(PAGES.iter().map(|page| page.id))
}

#[derive(Args)]
pub struct Shared {
    /// Add user-level settings and call histories, from DIR or your home folder
    #[arg(long, value_name = "DIR", num_args = 0..=1)]
    pub home: Option<Option<PathBuf>>,
    /// Add call logs: JSON Lines or OpenTelemetry JSON, a file or a folder
    #[arg(long, value_name = "PATH")]
    pub usage: Vec<PathBuf>,
    /// The day to audit as, such as 2027-03-01
    #[arg(long, value_name = "DATE")]
    pub today: Option<Date>,
    /// Use this file in place of each repository's agent-audit.toml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Args)]
pub struct Reporting {
    #[arg(long, value_enum, default_value = "terminal")]
    pub format: Format,
    /// Write to a file
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Also write SARIF to a file
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    /// Also write Markdown to a file
    #[arg(long, value_name = "FILE")]
    pub summary: Option<PathBuf>,
    /// The least that makes the exit status 1
    #[arg(long, value_enum, default_value = "error")]
    pub fail_on: FailOn,
    /// Show notes too
    #[arg(long)]
    pub all: bool,
    /// Only this check; may be repeated
    #[arg(long, value_name = "CHECK", value_delimiter = ',', value_parser = checks(), hide_possible_values = true)]
    pub only: Vec<String>,
    /// Only this agent and its sub-agents; may be repeated
    #[arg(long, value_name = "ID")]
    pub agent: Vec<String>,
    /// Fail if anything could not be seen
    #[arg(long)]
    pub strict: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum FailOn {
    Error,
    Warning,
    Note,
    /// In `diff`: a new error, or any widening
    Wider,
    Never,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum AnswerFormat {
    Terminal,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Schema {
    Config,
    Report,
    Inventory,
    Answer,
}
