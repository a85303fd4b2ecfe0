//! One file's check, in any language: its options, its solver and its journal.

use super::journal::{Journal, Lost};
use super::scribble::sizes::expand_option;
use super::{Language, Selection};
use crate::base::diagnostic::fixes::Fixes;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{blame_deadline, on_large_stack};
use crate::base::picture::Picture;
use crate::base::report::Report;
use crate::base::source::{OPTION, Source, Sources, Span};
use crate::engine::solve::{MissingZ3, Solver};
use crate::engine::temporal::smv::Module;
use crate::syntax::formula;
use crate::syntax::formula::syntax::Item;
use num_bigint::BigInt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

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
    /// Also give the invariants that were inferred, as notes, and all the states that satisfy a query.
    pub verbose: bool,
    /// Make errors of the warnings that no comment allows.
    pub denies_warnings: bool,
    /// More properties, fairness constraints and norms, each with its keyword.
    pub properties: Vec<String>,
    /// Values for constants that have a range, such as `const N in 2..8`. The others are checked for each value.
    pub constants: Vec<(String, i64)>,
    /// Stop after names and types.
    pub only_types: bool,
    /// Check only the CSPM assertion on this line.
    pub assertion: Option<usize>,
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
            constants: Vec::new(),
            only_types: false,
            assertion: None,
            progress: |_| {},
        }
    }
}

/// Checks a file, and offers the repairs that work. Files that it imports are read from disk.
///
/// Z3 does not always stop when asked, so on non-linear arithmetic this can overstay [`Options::timeout`].
pub fn analyse(source: Source, language: Language, options: &Options) -> Report {
    on_large_stack(|| analyse_on_this_stack(source, language, options, &|_| {}))
}

/// [`Session::analyse`] for a caller that has no pool of workers to report that Z3 is missing.
pub fn analyse_on_this_stack(source: Source, language: Language, options: &Options, early: &dyn Fn(&Report)) -> Report {
    let path = source.path.clone();
    let journal = Journal::recording();
    let mut session = Session::new(language, options, false).with_journal(journal.clone());
    MissingZ3::catch(|| session.analyse(source, early))
        .unwrap_or_else(|missing| journal.salvage_or_report(Lost::NoSolver(missing), path, options.denies_warnings).0)
}

/// Its methods need a large stack, which [`analyse`] and the pool of workers provide.
pub struct Session<'a> {
    pub language: Language,
    pub options: &'a Options,
    pub journal: Journal,
    /// It remembers its answers, so a second check of nearly the same text is cheap.
    pub solver: Solver,
}

impl<'a> Session<'a> {
    /// `shares_thread` says that the thread checks other files too, which must not affect this one's values.
    pub fn new(language: Language, options: &'a Options, shares_thread: bool) -> Session<'a> {
        let solver = Solver::new(Instant::now() + options.timeout, shares_thread);
        Session { language, options, journal: Journal::default(), solver }
    }

    /// Writes its findings to the journal as it goes.
    pub fn with_journal(self, journal: Journal) -> Session<'a> {
        journal.set_deadline(self.solver.deadline);
        Session { journal, ..self }
    }

    /// Shows `early` the findings before their repairs are tried, in case the time runs out on those.
    pub fn analyse(&mut self, source: Source, early: &dyn Fn(&Report)) -> Report {
        let source = source.choosing(&self.options.constants);
        if !self.options.only_types {
            let report = self.language.frontend().check(self, source, early);
            return self.conclude(report);
        }
        let mut report = Report { is_test: true, ..Report::new(source) };
        self.language.frontend().check_types(self, &mut report);
        report.tally.blocks = 1;
        report.achievement =
            report.diagnostics.iter().all(|found| !found.is_error()).then(|| "its names and types are right".into());
        self.conclude(report)
    }

    /// Makes the repairs that work. Those that forbid something are made only if `allows_unsafe`.
    pub fn fix(&mut self, source: Source, allows_unsafe: bool) -> (Report, Option<Fixes>) {
        let (report, fixes) =
            self.language.frontend().fix(self, source.choosing(&self.options.constants), allows_unsafe);
        (self.conclude(report), fixes)
    }

    /// The file's state machines, and a report of just the faults that prevent one. `Err` is a usage error.
    pub fn machines(&mut self, source: Source, selection: Selection) -> Result<(Report, Vec<Picture>), String> {
        let mut report = Report::new(source);
        let machines = self.language.frontend().machines(self, &mut report, selection)?;
        report.diagnostics.retain(Diagnostic::prevents_proof);
        Ok((report, machines))
    }

    /// `part` names a protocol, or numbers a block of Python from 1. The outer `Err` is a usage error.
    pub fn smv_model(&mut self, source: Source, part: Option<&str>) -> Result<Result<Module, Report>, String> {
        let mut sources = Sources::new(source);
        let exported = self.language.frontend().smv_model(self, &mut sources, part)?;
        let exported = exported.and_then(|model| model.without_overflow().map_err(|number| vec![too_wide(&number)]));
        Ok(exported.map_err(|faults| Report::of_findings(sources, faults)))
    }

    /// Puts a report in its final form.
    pub fn conclude(&self, mut report: Report) -> Report {
        blame_deadline(&mut report.diagnostics, self.solver.deadline);
        report.tidy();
        report.apply_allowances(self.options.denies_warnings);
        report
    }

    /// The items given with `--property`. Each becomes a source of its own, for findings to point into.
    pub fn given_items(&self, report: &mut Report) -> Vec<Item> {
        report.shows_witnesses = self.options.verbose;
        let items = |text: &String| {
            let file = report.sources.add(Source::new(OPTION, text));
            let expanded = expand_option(&mut report.sources, file).map_err(|fault| report.diagnostics.push(*fault));
            expanded.map_or(Vec::new(), |file| formula::items(&report.sources, file, false, &mut report.diagnostics))
        };
        self.options.properties.iter().flat_map(items).collect()
    }

    /// Saves the report so far, and announces the properties that are `written` in it and those of the options.
    pub fn start_journal(&self, report: &Report, written: impl FnOnce(&Sources) -> Vec<Item>) {
        if self.journal.is_recording() {
            let mut draft = report.clone();
            let mut items = written(&draft.sources);
            items.extend(self.given_items(&mut draft));
            self.journal.expect_items(&draft.sources, &items);
            self.journal.save(&draft);
        }
    }
}

fn too_wide(number: &BigInt) -> Diagnostic {
    let message = format!("this needs a number as large as {number}, and numbers in SMV have 32 bits");
    Diagnostic::warning(Code::Limit, Span::default(), message)
        .help("a model checker would wrap it round, and could give the wrong verdict")
}
