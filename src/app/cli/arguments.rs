//! The command line's grammar.

use super::progress;
use crate::lang::{Language, Options};
use crate::tools::generate::Target;
use clap::{Args, Parser, Subcommand, ValueEnum};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

const LAYOUT: &str = "Where things are in a line";

const EXAMPLES: &str = "\
Examples:
  scribble-check shop.scr                       prove or refute one file
  scribble-check --watch protocols              check a folder at each change
  scribble-check --fix shop.scr                 apply the safe repairs
  scribble-check --property 'ltl F ended' a.scr ask for more
  scribble-check --format github .              annotate a pull request
  scribble-check explain no-progress            what a finding means
  scribble-check project shop.scr --to svg      draw each role's machine
  scribble-check chart shop.scr --counterexample
  scribble-check compat --against main .        does a change break deployed peers?
  scribble-check generate shop.scr --role Shop --to rust
  scribble-check monitor shop.scr run.jsonl     check a log
  scribble-check test shop.test -a port=8080    test a running server

Exit status: 0 no fault, 1 a fault, 2 wrong usage or an unreadable file, 3 something undecided.";

/// Proves or refutes Scribble protocols, CSP processes, STL specifications, norm models and Python blocks.
#[derive(Parser)]
#[command(name = "scribble-check", after_help = EXAMPLES)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, arg_required_else_help = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub check: Check,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub proving: Proving,
}

#[derive(Subcommand)]
pub enum Command {
    /// Print the state machine of each role, or of a process or model
    Project(Project),
    /// Draw a protocol, or the run that shows a fault, as a sequence chart
    Chart(Chart),
    /// Step through a protocol or a CSP process, one event at a time
    Trace(Trace),
    /// Check that a local protocol or a CSP process plays a role of a protocol
    Conform(Conform),
    /// Check that a new version of a protocol can be rolled out one role at a time
    Compat(Compat),
    /// Write a typed endpoint for a role, which checks the protocol as it runs
    Generate(Generate),
    /// Check recorded runs against a protocol
    Monitor(Monitor),
    /// Test a running implementation against a specification
    Test(Test),
    /// Print a protocol's proof obligations, or any model, for another tool
    Export(Export),
    /// Say what a diagnostic's code means, with an example; or list the codes
    Explain { code: Option<String> },
    /// Serve an editor, over standard input and output
    Lsp(Lsp),
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Project {
    /// A file, or `-` for standard input
    pub file: PathBuf,
    /// Only this protocol
    #[arg(long, value_name = "NAME")]
    pub protocol: Option<String>,
    /// Only this role
    #[arg(long, value_name = "NAME")]
    pub role: Option<String>,
    /// The format to print
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    pub to: MachineFormat,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Export {
    /// A file, or `-` for standard input
    pub file: PathBuf,
    /// The format to print
    #[arg(long, value_enum, value_name = "FORMAT")]
    pub to: ExportFormat,
    /// For SMV, if the file has several: a protocol's name, or the number of a Python block
    #[arg(long, value_name = "NAME", alias = "protocol")]
    pub part: Option<String>,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub proving: Proving,
}

#[derive(Args)]
pub struct Chart {
    /// A file, or `-` for standard input
    pub file: PathBuf,
    /// The protocol, if the file has several
    #[arg(long, value_name = "NAME")]
    pub protocol: Option<String>,
    /// Check the file, and draw the run of its first finding, or of its Nth
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "1", conflicts_with = "protocol")]
    pub counterexample: Option<NonZeroUsize>,
    /// The format to print
    #[arg(long, value_enum, value_name = "FORMAT", default_value_t)]
    pub to: ChartFormat,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub proving: Proving,
}

#[derive(Args)]
pub struct Lsp {
    /// Some clients always say this
    #[arg(long, hide = true)]
    stdio: bool,
    #[arg(long, hide = true)]
    pub worker: bool,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub proving: Proving,
}

#[derive(Args)]
pub struct Check {
    /// Files, folders (honouring .gitignore), or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Also check this, as in 'ltl G (order -> F ship)'; may be repeated
    #[arg(long = "property", value_name = "PROPERTY")]
    pub properties: Vec<String>,
    /// Check only names and types
    #[arg(long, conflicts_with_all = ["fix", "properties", "assertion"])]
    pub typecheck: bool,
    /// Of a CSPM file, check only the assertion on this line
    #[arg(long, value_name = "LINE", conflicts_with = "properties")]
    pub assertion: Option<usize>,
    /// Apply each repair that mends its fault and forbids nothing
    #[arg(long)]
    pub fix: bool,
    /// With --fix, also apply repairs that forbid something the protocol allowed
    #[arg(long, requires = "fix")]
    pub unsafe_fixes: bool,
    /// Treat each warning as an error, unless a comment allows it
    #[arg(long)]
    pub deny_warnings: bool,
    /// Leave out the named files that a folder's check would, such as 3D meshes called `.stl`
    #[arg(long)]
    pub skip_unrelated: bool,
    /// Check again whenever a file changes
    #[arg(long, conflicts_with = "fix")]
    pub watch: bool,
    /// Also show the loop invariants that were inferred, runs that show properties to hold, and all the states that satisfy a query
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Args)]
pub struct Trace {
    /// The file; events come from standard input
    pub file: PathBuf,
    /// The protocol, if the file has several
    #[arg(long, value_name = "NAME")]
    pub protocol: Option<String>,
    /// Allow a variable that the sender has not seen, where what it has seen is enough
    #[arg(long)]
    pub infer_knowledge: bool,
    /// Only print the alphabet, one event on a line
    #[arg(short = 'A')]
    pub list_alphabet: bool,
    /// Do not print the alphabet
    #[arg(short = 'a')]
    pub hide_alphabet: bool,
    /// Print each accepted event
    #[arg(short = 'e')]
    pub echo: bool,
    /// Do not print the process
    #[arg(short = 'p')]
    pub hide_process: bool,
    /// Do not print the acceptable events
    #[arg(short = 'v')]
    pub hide_acceptable: bool,
    /// Choose up to N events at random instead of reading them
    #[arg(short = 'P', value_name = "N")]
    pub random: Option<u64>,
    /// Make those choices repeatable
    #[arg(long, requires = "random")]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Conform {
    /// The Scribble file
    #[arg(value_name = "PROTOCOL")]
    pub file: PathBuf,
    /// A Scribble file with the role's local protocol, or a CSP file, whose main process is checked
    #[arg(value_name = "FILE")]
    pub process: PathBuf,
    /// The role that it should play
    #[arg(long, value_name = "NAME")]
    pub role: String,
    /// The protocol, if several have that role
    #[arg(long, value_name = "NAME")]
    pub protocol: Option<String>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub proving: Proving,
}

#[derive(Args)]
#[command(
    override_usage = "scribble-check compat [OPTIONS] <OLD> <NEW>\n       scribble-check compat [OPTIONS] --against <REVISION> <PATH>..."
)]
pub struct Compat {
    /// The old file and the new one; with --against, new files or folders
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Take the old version, with its imports, from this git revision
    #[arg(long, value_name = "REVISION")]
    pub against: Option<String>,
    /// Ask only whether this role, left at the old version, works among new peers
    #[arg(long, value_name = "NAME")]
    pub role: Option<String>,
    /// Only this protocol
    #[arg(long, value_name = "NAME")]
    pub protocol: Option<String>,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub proving: Proving,
}

#[derive(Args)]
pub struct Monitor {
    /// The Scribble file
    pub file: PathBuf,
    /// One message in JSON on each line, or `-` for standard input
    pub log: PathBuf,
    /// The protocol, if the file has several
    #[arg(long, value_name = "NAME")]
    pub protocol: Option<String>,
    /// Allow a variable that the sender has not seen, where what it has seen is enough
    #[arg(long)]
    pub infer_knowledge: bool,
    /// Also fail if the log ends before the protocol does
    #[arg(long)]
    pub complete: bool,
    /// Check only what this role sends and receives, as in its own log
    #[arg(long, value_name = "NAME")]
    pub role: Option<String>,
    /// Follow a session for each value of this field, such as `order` or `meta.trace`
    #[arg(long, value_name = "FIELD")]
    pub session: Option<String>,
    /// Pass over the lines with this label, which may end in `*`; may be repeated
    #[arg(long, value_name = "LABEL")]
    pub ignore: Vec<String>,
    /// Pass over the lines that have no label of the protocol
    #[arg(long)]
    pub ignore_unknown: bool,
    /// Go on after a violation, and sum them up by kind
    #[arg(long)]
    pub keep_going: bool,
    #[command(flatten)]
    pub layout: LineLayout,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct LineLayout {
    /// Read the lines as JSON-RPC messages
    #[arg(long, help_heading = LAYOUT)]
    pub json_rpc: bool,
    /// Where a line has its label [default: label]
    #[arg(long, value_name = "FIELD", help_heading = LAYOUT)]
    pub label_at: Option<String>,
    /// Where it has its sender [default: from]
    #[arg(long, value_name = "FIELD", help_heading = LAYOUT)]
    pub from_at: Option<String>,
    /// Where it has its receiver [default: to]
    #[arg(long, value_name = "FIELD", help_heading = LAYOUT)]
    pub to_at: Option<String>,
    /// Where it has its values, or `.` for the line itself; may be repeated [default: values]
    #[arg(long, value_name = "FIELD", help_heading = LAYOUT)]
    pub values_at: Vec<String>,
    /// Give LABEL to a line that has FIELD and no label; may be repeated
    #[arg(long, value_name = "FIELD=LABEL", value_parser = assignment, help_heading = LAYOUT)]
    pub label_if: Vec<(String, String)>,
}

#[derive(Args)]
pub struct Generate {
    /// The Scribble file, or `-` for standard input
    pub file: PathBuf,
    /// The role to write an endpoint for
    #[arg(long, value_name = "NAME")]
    pub role: String,
    /// The language to write it in
    #[arg(long, value_enum, value_name = "LANGUAGE")]
    pub to: Target,
    /// The protocol, if several have that role
    #[arg(long, value_name = "NAME")]
    pub protocol: Option<String>,
    /// Write to this file, and not to standard output
    #[arg(short, long, value_name = "PATH")]
    pub output: Option<PathBuf>,
    /// Write nothing, and fail if that file is not up to date
    #[arg(long, requires = "output")]
    pub check: bool,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub proving: Proving,
}

#[derive(Args)]
pub struct Test {
    /// Names the specification, the roles to test and the adapter
    pub manifest: PathBuf,
    /// Replace each `$KEY` in the manifest with VALUE, as it is
    #[arg(short = 'a', long = "manifest-args", value_name = "KEY=VALUE", num_args = 0.., value_parser = assignment)]
    pub arguments: Vec<(String, String)>,
    /// Show the lines exchanged with the adapter
    #[arg(short, long)]
    pub debug: bool,
    /// Keep a picture of the state graph up to date in this file
    #[arg(short, long, value_name = "FILE")]
    pub graph: Option<PathBuf>,
    /// Print the tour and run nothing
    #[arg(long)]
    pub plan: bool,
    /// Also write the outcome as JUnit XML
    #[arg(long, value_name = "FILE", conflicts_with = "plan")]
    pub junit: Option<PathBuf>,
    /// Draw the same values as an earlier test did
    #[arg(long)]
    pub seed: Option<u64>,
    /// The interpreter of the built-in adapter
    #[arg(long, value_name = "PROGRAM", default_value = "python3")]
    pub python: PathBuf,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub proving: Proving,
}

#[derive(Args)]
pub struct Reading {
    /// Read files as this language, whatever their extension
    #[arg(long, value_enum)]
    pub language: Option<Language>,
    /// Also look for imported modules under this folder
    #[arg(short = 'I', value_name = "DIR", value_parser = folder)]
    include: Vec<PathBuf>,
    /// Pick one value for a constant that has a range, as in `N=50`; may be repeated
    #[arg(long = "const", value_name = "NAME=VALUE", value_parser = constant)]
    constants: Vec<(String, i64)>,
    /// Time for each file, in seconds or as `500ms` [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = duration)]
    timeout: Option<Duration>,
}

#[derive(Args, Default)]
pub struct Proving {
    /// Do not assume that a choice made again and again takes each open branch in time
    #[arg(long)]
    unfair: bool,
    /// Allow a variable that the sender has not seen, where what it has seen is enough
    #[arg(long)]
    infer_knowledge: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Short,
    Json,
    Sarif,
    Github,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum MachineFormat {
    #[default]
    Text,
    Dot,
    Mermaid,
    Svg,
    Json,
    /// Local protocols
    Scribble,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum ChartFormat {
    #[default]
    Svg,
    Mermaid,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ExportFormat {
    Smt2,
    Smv,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .filter(|(key, _)| !key.is_empty())
        .map(|(key, value)| (key.into(), value.into()))
        .ok_or("expected KEY=VALUE")
}

fn constant(text: &str) -> Result<(String, i64), &'static str> {
    let parsed = assignment(text).ok().and_then(|(name, value)| Some((name.trim().into(), value.trim().parse().ok()?)));
    parsed.ok_or("expected a name and a whole number, such as `N=50`")
}

fn folder(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text)).filter(|path| path.is_dir()).ok_or("there is no such folder")
}

fn duration(text: &str) -> Result<Duration, String> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    let (number, unit) = match text.strip_suffix("ms") {
        Some(milliseconds) => (milliseconds, 0.001),
        None => (text.strip_suffix('s').unwrap_or(text), 1.0),
    };
    match number.parse::<f64>() {
        Ok(number) if number > 0.0 => Ok(Duration::from_secs_f64((number * unit).min(YEAR))),
        _ => Err("expected a time above zero, such as `10`, `2.5` or `500ms`".into()),
    }
}

impl Reading {
    pub fn options(&self, proving: &Proving, verbose: bool) -> Options {
        let Proving { unfair, infer_knowledge } = *proving;
        Options {
            include: self.include.clone(),
            timeout: self.timeout.unwrap_or(Options::default().timeout),
            unfair,
            infer_knowledge,
            verbose,
            constants: self.constants.clone(),
            progress: progress::show,
            ..Options::default()
        }
    }
}
