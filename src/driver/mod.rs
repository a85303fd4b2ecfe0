//! The one way in for the command line, the tests and other programs.

mod editing;
pub mod fix;
mod modules;
mod pictures;
pub mod pool;
mod processes;
mod properties;
mod repairs;
mod scribble;
mod specifications;
pub mod testing;
mod trace;
mod warnings;

pub use crate::diagnostic::Verdict;

use crate::diagnostic::{Code, Diagnostic, Note, Property};
use crate::lang::{self, Language};
use crate::limits::on_large_stack;
use crate::protocol::RoleId;
use crate::protocol::check::{Obligation, Purpose, Settings};
use crate::solve::Solver;
use crate::source::{FileId, Source, Sources, Span};
use rustc_hash::FxHashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Trying repairs may take this long, and a few times as long as the check itself.
const REPAIR_TIME: Duration = Duration::from_secs(2);

/// How to check.
#[derive(Clone, Debug)]
pub struct Options {
    /// More folders that modules are imported from.
    pub include: Vec<PathBuf>,
    /// For one file's whole check.
    pub timeout: Duration,
    /// Do not assume that choices are fair.
    pub unfair: bool,
    /// Allow a variable that the sender has not seen, where what it has seen is enough.
    pub infer_knowledge: bool,
    /// Also give the invariants that were inferred, as notes.
    pub verbose: bool,
    /// Make errors of the warnings that no comment allows.
    pub denies_warnings: bool,
    /// More properties, fairness constraints and norms, each with its keyword.
    pub properties: Vec<String>,
    /// Is told the number of states so far, during a search.
    pub progress: fn(usize),
}

impl Default for Options {
    fn default() -> Options {
        Options {
            include: Vec::new(),
            timeout: Duration::from_secs(30),
            unfair: false,
            infer_knowledge: false,
            verbose: false,
            denies_warnings: false,
            properties: Vec::new(),
            progress: |_| {},
        }
    }
}

impl Options {
    fn settings(&self) -> Settings {
        Settings {
            unfair: self.unfair,
            infer_knowledge: self.infer_knowledge,
            wants_notes: self.verbose,
            wants_obligations: false,
        }
    }
}

/// How much was checked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub protocols: usize,
    pub roles: usize,
    pub assertions: usize,
    pub processes: usize,
    pub blocks: usize,
    pub properties: usize,
    pub states: usize,
}

/// All that is known of one file.
#[derive(Clone, Debug)]
pub struct Report {
    /// The file, and those that it needs.
    pub sources: Sources,
    /// In the order of the source.
    pub diagnostics: Vec<Diagnostic>,
    /// What is worth knowing and is no fault.
    pub notes: Vec<Note>,
    /// One for each `assert`, spec, property and query.
    pub properties: Vec<Property>,
    pub(crate) tally: Tally,
    /// What a proof shows, where the tally does not say.
    pub(crate) achievement: Option<String>,
    /// Whether people are shown the runs that prove properties.
    pub(crate) shows_witnesses: bool,
    /// Whether it is about some runs of an implementation, which prove nothing.
    pub(crate) is_test: bool,
    /// What the verdict is about, if not the main file.
    pub(crate) subject: Option<String>,
    /// Where in a log its finding is.
    pub(crate) log_line: Option<usize>,
    /// Where the main file's protocols are named, if they were built without being checked.
    protocols: Vec<Span>,
}

impl Report {
    fn new(source: Source) -> Report {
        Report::of_findings(Sources::new(source), Vec::new())
    }

    pub(crate) fn of_findings(sources: Sources, diagnostics: Vec<Diagnostic>) -> Report {
        Report {
            sources,
            diagnostics,
            notes: Vec::new(),
            properties: Vec::new(),
            tally: Tally::default(),
            achievement: None,
            shows_witnesses: false,
            is_test: false,
            subject: None,
            log_line: None,
            protocols: Vec::new(),
        }
    }

    /// A report on a file whose text is not at hand.
    fn without_text(path: PathBuf, diagnostic: Diagnostic) -> Report {
        Report { diagnostics: vec![diagnostic], ..Report::new(Source::new(path, "")) }
    }

    pub(crate) fn unreadable(path: PathBuf, reason: &str) -> Report {
        let message = format!("cannot read {}: {reason}", path.display());
        Report::without_text(path, Diagnostic::error(Code::Unreadable, Span::default(), message))
    }

    /// The file that was checked.
    pub fn main(&self) -> &Source {
        self.sources.file(FileId::MAIN)
    }

    /// The findings and the verdict, as the command prints them for people.
    pub fn render(&self) -> String {
        format!("{}{}\n", crate::report::human::render(self, false), crate::report::summary(self))
    }

    /// Proved only if nothing failed and nothing is undecided.
    pub fn verdict(&self) -> Verdict {
        if self.diagnostics.iter().any(Diagnostic::is_error) {
            Verdict::Failed
        } else if self.diagnostics.iter().any(|diagnostic| diagnostic.code.leaves_undecided()) {
            Verdict::Undecided
        } else if self.tally.protocols + self.tally.processes + self.tally.blocks + self.tally.properties == 0 {
            Verdict::Empty
        } else {
            Verdict::Proved
        }
    }

    pub(crate) fn verdict_name(&self) -> &'static str {
        if self.is_test && self.verdict() == Verdict::Proved { "passed" } else { self.verdict().name() }
    }

    /// Says so if nothing was checked. A protocol that several others call is at fault once.
    fn tidy(&mut self) {
        if self.verdict() == Verdict::Empty {
            let message = format!("{} has nothing to check", self.main().path.display());
            self.diagnostics.push(Diagnostic::warning(Code::Empty, Span::default(), message));
        }
        let mut seen = FxHashSet::default();
        self.diagnostics.retain(|found| seen.insert((found.code, found.severity, found.span, found.message.clone())));
        self.diagnostics.sort_by_key(|found| found.span);
        self.properties.sort_by_key(|property| property.span);
    }
}

/// What a check finds beside its report.
#[derive(Default)]
struct Evidence {
    /// Absent unless every protocol could be built.
    obligations: Option<Vec<Obligation>>,
    passers: Vec<(Span, RoleId)>,
}

/// One file's check: its options, and a solver that remembers what it has answered.
/// It needs a large stack, which [`analyse`] and [`pool`] provide.
pub struct Session<'a> {
    language: Language,
    options: &'a Options,
    solver: Solver,
}

/// Checks a file, and offers the repairs that mend it. Files that it imports are read from disk.
///
/// Z3 does not always stop when asked, so on non-linear arithmetic this can overstay [`Options::timeout`].
pub fn analyse(source: Source, language: Language, options: &Options) -> Report {
    on_large_stack(|| Session::new(language, options, false).analyse(source, &|_| {}))
}

impl<'a> Session<'a> {
    /// `shares_thread` says that the thread checks other files too, which must not sway this one's values.
    pub fn new(language: Language, options: &'a Options, shares_thread: bool) -> Session<'a> {
        Session { language, options, solver: Solver::new(Instant::now() + options.timeout, shares_thread) }
    }

    /// Shows `early` the findings before their repairs are tried, in case the time runs out on those.
    pub fn analyse(&mut self, source: Source, early: &dyn Fn(&Report)) -> Report {
        let are_denied = self.options.denies_warnings;
        let weighed = |mut report: Report| {
            report.weigh_warnings(are_denied);
            report
        };
        weighed(match self.language {
            Language::Csp => self.check_processes(source),
            Language::Norms => self.check_norms(source),
            Language::Python => self.check_python(source),
            Language::Stl => self.check_specification(source),
            Language::Scribble | Language::Nuscr => {
                self.check_protocols(source, &|report| early(&weighed(report.clone())))
            }
        })
    }

    fn check_protocols(&mut self, source: Source, early: &dyn Fn(&Report)) -> Report {
        let started = Instant::now();
        let (mut report, evidence) = self.check(source, self.options.settings());
        let proposed: Vec<_> = report.diagnostics.iter_mut().map(|found| std::mem::take(&mut found.repairs)).collect();
        if report.verdict() == Verdict::Failed {
            early(&report);
            let deadline = self.solver.deadline;
            self.solver.deadline = deadline.min(Instant::now() + REPAIR_TIME + 4 * started.elapsed());
            self.keep_working_repairs(&mut report, proposed);
            self.solver.deadline = deadline;
        }
        self.check_protocol_properties(&mut report, &evidence.passers);
        report
    }

    /// Checks a file, and gives each query that its assertions raised, if all its protocols could be built.
    pub fn obligations(&mut self, source: Source) -> (Report, Option<Vec<Obligation>>) {
        let (report, evidence) = self.check(source, Settings { wants_obligations: true, ..self.options.settings() });
        (report, evidence.obligations)
    }

    fn check(&mut self, source: Source, settings: Settings) -> (Report, Evidence) {
        let (mut report, mut obligations, mut passers) = (Report::new(source), Vec::new(), Vec::new());
        let is_whole = lang::scribble::read(
            &mut report.sources,
            self.language,
            &self.options.include,
            &mut report.diagnostics,
            |file, diagnostics| {
                let (mut assertions, mut built) = (FxHashSet::default(), 0);
                for (number, ..) in file.protocols().into_iter().filter(|&(.., is_aux)| !is_aux) {
                    report.tally.protocols += 1;
                    let Some(mut prepared) = file.build(
                        number,
                        Purpose::Checking { unfair: settings.unfair, solver: &mut self.solver },
                        diagnostics,
                    ) else {
                        continue;
                    };
                    built += 1;
                    report.tally.roles += prepared.protocol().roles.len();
                    assertions.extend(prepared.protocol().assertion_spans());
                    let findings = prepared.check(settings, file.spelling(), &mut self.solver);
                    diagnostics.extend(findings.diagnostics);
                    report.notes.extend(findings.notes);
                    obligations.extend(findings.obligations);
                    passers.extend(findings.passers);
                }
                report.tally.assertions = assertions.len();
                file.check_unbuilt(diagnostics);
                built == report.tally.protocols
            },
        );
        report.tidy();
        (report, Evidence { obligations: (is_whole == Some(true)).then_some(obligations), passers })
    }
}
