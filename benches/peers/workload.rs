//! Turns a row's input into the commands that one tool runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;
use tempfile::TempDir;

use crate::families::Family;
use crate::norms::CONFERENCE_ANSWER;
use crate::options::Options;
use crate::rows::Input;
use crate::tool::Tool;
use crate::{commands, spin};

/// Far beyond scribble-check's own time limit, so only a hang reaches it.
const OUR_TIMEOUT: u32 = 600;

/// The largest search comes too near the default limit, and would be left undecided on a slow machine.
const SEARCH_TIME_LIMIT: &str = "--timeout=300";

/// Has an unmatched bracket in an assertion, which scribble-check rejects and Session* overlooks.
const MALFORMED_EXAMPLE: &str = "OnlineWallet.scr";

const MIXED: [Family; 7] = [
    Family::Chain,
    Family::Ring,
    Family::AssertedChain,
    Family::PingPong,
    Family::Wide,
    Family::Tree,
    Family::Disjunctive,
];

const CSP_FILE: &str = "benchmark.csp";
const PYTHON_FILE: &str = "benchmark.py";

pub struct Job {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// The file to read as standard input.
    pub input: Option<PathBuf>,
    pub expected_status: i32,
    /// Text that standard output must contain.
    pub expected_output: Option<String>,
    pub timeout_seconds: u32,
    pub needs_deep_stack: bool,
}

pub enum Workload {
    /// Their times add up to one sample.
    Jobs(Vec<Job>),
    Skipped(&'static str),
}

pub struct Workloads<'a> {
    options: &'a Options,
    scratch: TempDir,
}

impl<'a> Workloads<'a> {
    pub fn new(options: &'a Options) -> io::Result<Self> {
        Ok(Self { options, scratch: TempDir::new()? })
    }

    pub fn prepare(&self, tool: Tool, input: Input) -> io::Result<Workload> {
        let Some(program) = self.options.program(tool) else { return Ok(Workload::Skipped("not found")) };
        let ours = matches!(tool, Tool::Ours | Tool::OursVersion);
        let job = |arguments, valid: bool| Job {
            program: program.to_owned(),
            arguments,
            input: None,
            expected_status: if valid { 0 } else { tool.rejecting_status() },
            expected_output: None,
            timeout_seconds: if ours { OUR_TIMEOUT } else { self.options.peer_timeout },
            // The memory of `trace` grows with each event, and after a million it overflows an 8 MB stack as it exits.
            needs_deep_stack: tool == Tool::Trace,
        };
        let no_corpus = Ok(Workload::Skipped("no corpus"));
        let jobs = match input {
            _ if tool == Tool::OursVersion => vec![job(vec!["--version".into()], true)],
            Input::Generated(family, size) => {
                if let Some(obstacle) = family.obstacle(tool) {
                    return Ok(Workload::Skipped(obstacle));
                }
                let (name, text) = family.generate(tool, size);
                vec![job(vec![self.write(&name, &text)?.into()], family.is_valid())]
            }
            Input::Demo(path) => {
                let Some(file) = self.in_corpus(&format!("scribble-java/demos/{path}")) else { return no_corpus };
                vec![job(vec![file.into()], true)]
            }
            Input::Paper => {
                let Some(folder) = self.in_corpus("session-star/paper") else { return no_corpus };
                let check = |file: PathBuf| {
                    if !ours {
                        return job(vec![file.into()], true);
                    }
                    let valid = !file.ends_with(MALFORMED_EXAMPLE);
                    // Session* lets a role use a value that it never saw, and its examples rely on that.
                    job(vec!["--infer-knowledge".into(), file.into()], valid)
                };
                protocol_files(&folder)?.into_iter().map(check).collect()
            }
            Input::Search(model) if ours => {
                let file = self.write(CSP_FILE, &model.csp())?;
                vec![job(vec![SEARCH_TIME_LIMIT.into(), file.into()], true)]
            }
            Input::Search(model) => vec![Job {
                program: spin::build_verifier(program, &self.write("benchmark.pml", &model.promela())?)?,
                expected_output: Some(spin::completion_report(model.states)),
                ..job(spin::search_arguments(model.states), true)
            }],
            Input::Events(process, length) => {
                let mut arguments = Vec::from_iter(ours.then(|| "trace".into()));
                arguments.extend(["-apv".into(), self.write(CSP_FILE, process.csp())?.into()]);
                vec![Job { input: Some(self.write("events", &process.events(length))?), ..job(arguments, true) }]
            }
            Input::Norms(model) if ours => {
                let file = self.write("benchmark.nmc", &model.text())?;
                vec![Job { expected_output: Some(model.answer_report()), ..job(vec![file.into()], true) }]
            }
            Input::Norms(_) => vec![Job { expected_output: Some(CONFERENCE_ANSWER.to_string()), ..job(vec![], true) }],
            Input::Projected(family, size) => {
                let (name, text) = family.generate(tool, size);
                let (file, words) = (
                    self.write(&name, &text)?,
                    if ours { &["project", "--to", "dot", "--role", "A"][..] } else { &["--fsm", "A@Main"] },
                );
                vec![job(words.iter().map(OsString::from).chain([file.into()]).collect(), true)]
            }
            Input::Repository(count) => {
                let file = |number: usize| {
                    let (name, text) = MIXED[number % MIXED.len()].generate(Tool::Nuscr, 2 + number / MIXED.len() % 5);
                    (
                        format!("{number}{name}"),
                        text.replace("> 0", &format!("> {number}")).replace("<= 0", &format!("<= {number}")),
                    )
                };
                let files = (0..count).map(file).collect_vec();
                let folder = self.write_all(&files)?;
                if ours {
                    vec![job(vec![folder.into()], true)]
                } else {
                    files.iter().map(|(name, _)| job(vec![folder.join(name).into()], true)).collect()
                }
            }
            Input::Tour(toggles) => {
                let manifest = self.write_all(&commands::toggles(toggles))?.join("m.test").into();
                let python = self.options.program(Tool::Python).unwrap_or(Path::new("python3"));
                vec![job(
                    if ours { vec!["test".into(), "--python".into(), python.into(), manifest] } else { vec![manifest] },
                    true,
                )]
            }
            Input::Alone(task, size) => {
                let work = task.work(size);
                let folder = self.write_all(&work.files)?;
                let arguments = work
                    .arguments
                    .split(' ')
                    .map(|word| word.strip_prefix('@').map_or(word.into(), |name| folder.join(name).into()));
                vec![Job { expected_output: Some(work.output), ..job(arguments.collect(), true) }]
            }
            Input::Script(script) if ours => {
                vec![job(vec![self.write(PYTHON_FILE, &script.with_specifications())?.into()], true)]
            }
            Input::Script(script) => {
                let file = self.write(PYTHON_FILE, &script.with_assertions())?;
                // Isolated, so that `PYTHONOPTIMIZE` cannot turn the assertions off.
                vec![job(vec!["-I".into(), file.into()], true)]
            }
        };
        if jobs.is_empty() { no_corpus } else { Ok(Workload::Jobs(jobs)) }
    }

    /// Names repeat, so each file gets a folder, which goes when the scratch folder does.
    fn write(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let file = TempDir::new_in(&self.scratch)?.keep().join(name);
        fs::write(&file, text)?;
        Ok(file)
    }

    fn write_all(&self, files: &[(String, String)]) -> io::Result<PathBuf> {
        let folder = TempDir::new_in(&self.scratch)?.keep();
        files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text)).map(|()| folder)
    }

    fn in_corpus(&self, path: &str) -> Option<PathBuf> {
        Some(self.options.corpus.as_ref()?.join(path)).filter(|path| path.exists())
    }
}

fn protocol_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files: Vec<_> = fs::read_dir(folder)?.map_ok(|entry| entry.path()).try_collect()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "scr"));
    files.sort();
    Ok(files)
}
