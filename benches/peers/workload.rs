//! Turns a row's input into the commands that one tool runs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use itertools::Itertools;
use tempfile::TempDir;

use crate::everyday::Shape;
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
        if let Input::Generated(family, _) = input
            && let Some(obstacle) = family.obstacle(tool)
        {
            return Ok(Workload::Skipped(obstacle));
        }
        let jobs = Contender { workloads: self, tool, program }.jobs(input)?;
        Ok(if jobs.is_empty() { Workload::Skipped("no corpus") } else { Workload::Jobs(jobs) })
    }

    /// Names repeat, so each file gets a folder, which goes when the scratch folder does.
    fn write(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let file = TempDir::new_in(&self.scratch)?.keep().join(name);
        fs::write(&file, text)?;
        Ok(file)
    }

    fn write_shape(&self, shape: Shape, size: usize, is_right: bool) -> io::Result<PathBuf> {
        let (name, text) = shape.file(size, is_right);
        self.write(&name, &text)
    }

    fn write_all(&self, files: &[(String, String)]) -> io::Result<PathBuf> {
        let folder = TempDir::new_in(&self.scratch)?.keep();
        files.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text)).map(|()| folder)
    }

    fn in_corpus(&self, path: &str) -> Option<PathBuf> {
        Some(self.options.corpus.as_ref()?.join(path)).filter(|path| path.exists())
    }
}

struct Contender<'a> {
    workloads: &'a Workloads<'a>,
    tool: Tool,
    program: &'a Path,
}

impl Contender<'_> {
    fn is_ours(&self) -> bool {
        self.tool == Tool::Ours
    }

    /// `words` come before the file, and some go only to scribble-check.
    fn job(&self, ours: &[&str], words: &[&str], file: Option<PathBuf>) -> Job {
        let words = ours.iter().filter(|_| self.is_ours()).chain(words).map(OsString::from);
        Job {
            program: self.program.to_owned(),
            arguments: words.chain(file.map(OsString::from)).collect(),
            input: None,
            expected_status: 0,
            expected_output: None,
            timeout_seconds: if self.is_ours() { OUR_TIMEOUT } else { self.workloads.options.peer_timeout },
            // The memory of `trace` grows with each event, and after a million it overflows an 8 MB stack as it exits.
            needs_deep_stack: self.tool == Tool::Trace,
        }
    }

    fn check(&self, ours: &[&str], file: PathBuf, is_valid: bool) -> Job {
        let expected_status = if is_valid { 0 } else { self.tool.rejecting_status() };
        Job { expected_status, ..self.job(ours, &[], Some(file)) }
    }

    /// In the arguments, `@name` stands for one of the files.
    fn on_files(&self, files: &[(String, String)], arguments: &str) -> io::Result<Job> {
        let folder = self.workloads.write_all(files)?;
        let word = |word: &str| word.strip_prefix('@').map_or(word.into(), |name| folder.join(name).into());
        Ok(Job { arguments: arguments.split(' ').map(word).collect(), ..self.job(&[], &[], None) })
    }

    fn jobs(&self, input: Input) -> io::Result<Vec<Job>> {
        let files = self.workloads;
        let ours = self.is_ours();
        let write = |name: &str, text: &str| files.write(name, text).map(Some);
        let generated = |family: Family, size| {
            let (name, text) = family.generate(self.tool, size);
            files.write(&name, &text)
        };
        let printing = |output: String, job: Job| Job { expected_output: Some(output), ..job };
        Ok(vec![match input {
            Input::Generated(family, size) => self.check(&[], generated(family, size)?, family.is_valid()),
            Input::Right(shape, size) => self.check(&[], files.write_shape(shape, size, true)?, true),
            Input::Faulty(shape, size) => self.check(&[], files.write_shape(shape, size, false)?, false),
            Input::Demo(path) => {
                let file = files.in_corpus(&format!("scribble-java/demos/{path}"));
                return Ok(file.map(|file| self.check(&[], file, true)).into_iter().collect());
            }
            Input::Paper => return self.paper(),
            Input::Repository(count) => return self.repository(count),
            Input::Search(model) if ours => {
                self.job(&[SEARCH_TIME_LIMIT], &[], write("benchmark.cspm", &model.cspm())?)
            }
            Input::Search(model) => Job {
                program: spin::build_verifier(self.program, &files.write("benchmark.pml", &model.promela())?)?,
                arguments: spin::search_arguments(model.states),
                ..printing(spin::completion_report(model.states), self.job(&[], &[], None))
            },
            Input::Events(process, length) => Job {
                input: write("events", &process.events(length))?,
                ..self.job(&["trace"], &["-apv"], write(CSP_FILE, process.csp())?)
            },
            Input::Norms(model) if ours => {
                printing(model.answer_report(), self.job(&[], &[], write("benchmark.nmc", &model.text())?))
            }
            Input::Norms(_) => printing(CONFERENCE_ANSWER.to_string(), self.job(&[], &[], None)),
            Input::Projected(family, size) => {
                let words = if ours { &["project", "--to", "dot", "--role", "A"][..] } else { &["--fsm", "A@Main"] };
                self.job(&[], words, Some(generated(family, size)?))
            }
            Input::Tour(toggles) => {
                let python = files.options.program(Tool::Python).unwrap_or(Path::new("python3")).to_string_lossy();
                let manifest = files.write_all(&commands::toggles(toggles))?.join("m.test");
                self.job(&["test", "--python", &python], &[], Some(manifest))
            }
            Input::Alone(task, size) => {
                let work = task.work(size);
                printing(work.output, self.on_files(&work.files, work.arguments)?)
            }
            Input::Subtype(family, size) => {
                let (files, arguments) = if ours { family.for_us(size) } else { family.for_rumpsteak(size) };
                printing(if ours { "proved" } else { "IS a subtype" }.into(), self.on_files(&files, &arguments)?)
            }
            Input::Compared(change, size) => {
                let files = [("old.scr", false), ("new.scr", true)];
                let files = files.map(|(name, is_new)| (name.into(), change.version(size, is_new)));
                self.on_files(&files, if ours { "compat @old.scr @new.scr" } else { "@new.scr" })?
            }
            Input::Script(script) if ours => self.job(&[], &[], write(PYTHON_FILE, &script.with_specifications())?),
            // Isolated, so that `PYTHONOPTIMIZE` cannot turn the assertions off.
            Input::Script(script) => self.job(&[], &["-I"], write(PYTHON_FILE, &script.with_assertions())?),
        }])
    }

    /// Session* lets a role use a value that it never saw, and its examples rely on that.
    fn paper(&self) -> io::Result<Vec<Job>> {
        let Some(folder) = self.workloads.in_corpus("session-star/paper") else { return Ok(Vec::new()) };
        let check = |file: PathBuf| {
            let is_valid = !self.is_ours() || !file.ends_with(MALFORMED_EXAMPLE);
            self.check(&["--infer-knowledge"], file, is_valid)
        };
        Ok(protocol_files(&folder)?.into_iter().map(check).collect())
    }

    fn repository(&self, count: usize) -> io::Result<Vec<Job>> {
        let file = |number: usize| {
            let (name, text) = MIXED[number % MIXED.len()].generate(Tool::Nuscr, 2 + number / MIXED.len() % 5);
            let text = text.replace("> 0", &format!("> {number}")).replace("<= 0", &format!("<= {number}"));
            (format!("{number}{name}"), text)
        };
        let files = (0..count).map(file).collect_vec();
        let folder = self.workloads.write_all(&files)?;
        let paths =
            if self.is_ours() { vec![folder] } else { files.iter().map(|(name, _)| folder.join(name)).collect() };
        Ok(paths.into_iter().map(|path| self.check(&[], path, true)).collect())
    }
}

fn protocol_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files: Vec<_> = fs::read_dir(folder)?.map_ok(|entry| entry.path()).try_collect()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "scr"));
    files.sort();
    Ok(files)
}
