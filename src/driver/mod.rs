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

pub use crate::report::Report;

use crate::lang::{self, Language};
use crate::limits::on_large_stack;
use crate::protocol::RoleId;
use crate::protocol::check::{Obligation, Purpose, Settings};
use crate::solve::Solver;
use crate::source::{Source, Span};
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

/// What a check finds beside its report.
#[derive(Default)]
struct Evidence {
    /// Absent unless every protocol could be built.
    obligations: Option<Vec<Obligation>>,
    passers: Vec<(Span, RoleId)>,
    is_cut_short: bool,
}

/// One file's check: its options, and a solver that remembers what it has answered.
/// It needs a large stack, which [`analyse`] and [`pool`] provide.
pub struct Session<'a> {
    language: Language,
    options: &'a Options,
    /// Whether the first repair that works will be made, so that no other need be tried.
    is_repairing: bool,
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
        Session {
            language,
            options,
            is_repairing: false,
            solver: Solver::new(Instant::now() + options.timeout, shares_thread),
        }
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
            self.keep_working_repairs(&mut report, proposed, evidence.is_cut_short);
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
        let mut is_cut_short = false;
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
                    is_cut_short |= findings.is_cut_short;
                }
                report.tally.assertions = assertions.len();
                file.check_unbuilt(diagnostics);
                built == report.tally.protocols
            },
        );
        report.tidy();
        (report, Evidence { obligations: (is_whole == Some(true)).then_some(obligations), passers, is_cut_short })
    }
}
