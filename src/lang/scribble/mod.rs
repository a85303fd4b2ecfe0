//! Scribble: from text to protocols, and on to the checks.

mod chart;
pub mod check;
pub mod explain;
pub mod file_check;
mod frontend;
pub mod hover;
pub mod local;
mod lower;
pub mod model;
pub mod network;
mod outline;
pub mod properties;
pub mod repair;
pub mod selection;
pub mod sizes;
pub mod summary;
mod syntax;

pub use frontend::Scribble;
pub use properties::names::Names;

use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::picture::Chart;
use crate::base::source::{FileId, Sources, Span};
use crate::lang::Language;
use crate::syntax::formula;
use crate::syntax::formula::syntax::Item;
use crate::syntax::names::Name;
use check::{Prepared, Purpose, RepairSyntax};
use lower::program::Program;
use lower::{lower, lower_with_copies};
use model::{Layout, Protocol};
use rustc_hash::FxHashSet;
use std::path::PathBuf;
use syntax::modules;
use syntax::token::Token;

/// Names stop being resolved once a file has this many faults.
const MOST_DIAGNOSTICS: usize = 100;

/// The protocols of one file, ready to be built one at a time.
pub struct File<'a> {
    program: Program<'a>,
    /// Whether a name is declared twice, or a declaration is at fault.
    is_ill_declared: bool,
}

/// Reads the main file of `sources` with its imports, and hands it to `work` if they all parse.
pub fn read<R>(
    sources: &mut Sources,
    language: Language,
    include: &[PathBuf],
    diagnostics: &mut Vec<Diagnostic>,
    work: impl FnOnce(&File, &mut Vec<Diagnostic>) -> R,
) -> Option<R> {
    read_file(sources, FileId::MAIN, language, include, diagnostics, work)
}

/// The same for any file of `sources`.
pub fn read_file<R>(
    sources: &mut Sources,
    file: FileId,
    language: Language,
    include: &[PathBuf],
    diagnostics: &mut Vec<Diagnostic>,
    work: impl FnOnce(&File, &mut Vec<Diagnostic>) -> R,
) -> Option<R> {
    let loaded = modules::load(sources, file, include, diagnostics)?;
    let program = Program::new(sources, &loaded, language, diagnostics);
    diagnostics.extend(program.misspelt_types().take(MOST_DIAGNOSTICS));
    let is_ill_declared = diagnostics.iter().any(|diagnostic| diagnostic.code == Code::DuplicateName)
        || program.declarations.entries.iter().any(|entry| matches!(entry.entity, Some(Err(_))));
    Some(work(&File { program, is_ill_declared }, diagnostics))
}

pub const PROPERTY_MARKER: &str = "//@";

/// The items in the main file's marked comments, each with the protocol around it, or else the next or the last.
/// `heads` are where the protocols are named.
pub fn properties(sources: &Sources, heads: &[Span], faults: &mut Vec<Diagnostic>) -> Vec<(Item, Option<Span>)> {
    let with_owner = |(item, is_within): (Item, bool)| {
        let after = heads.partition_point(|head| head.start < item.span.start);
        let owner = if is_within || after == heads.len() { after.checked_sub(1) } else { Some(after) };
        (item, owner.map(|owner| heads[owner]))
    };
    formula::comments::<Token>(sources, PROPERTY_MARKER, faults).into_iter().map(with_owner).collect()
}

impl File<'_> {
    /// The names of the file's own protocols, in order.
    pub fn heads(&self) -> Vec<Span> {
        self.program.main_definitions().map(|(_, definition)| definition.syntax.name).collect()
    }

    /// The file's own global protocols: each one's number and name, and whether it is `aux`.
    pub fn protocols(&self) -> Vec<(usize, String, bool)> {
        let headers = self.program.main_definitions().map(|(number, definition)| (number, definition.syntax));
        headers
            .filter(|(_, syntax)| syntax.local_role.is_none())
            .map(|(number, syntax)| (number, self.sources().text(syntax.name).into(), syntax.is_aux))
            .collect()
    }

    pub fn names(&self) -> Vec<Name> {
        outline::names(&self.program)
    }

    pub fn chart(&self, number: usize) -> Chart {
        self.program.chart(self.program.definitions[number].syntax)
    }

    pub fn sources(&self) -> &Sources {
        self.program.sources
    }

    pub fn spelling(&self) -> &dyn RepairSyntax {
        &self.program
    }

    pub fn build(&self, number: usize, purpose: Purpose, diagnostics: &mut Vec<Diagnostic>) -> Option<Prepared> {
        self.build_with_definitions(number, purpose, diagnostics).0
    }

    /// Also gives the definitions that the protocol is made of, whether or not it can be built.
    pub fn build_with_definitions(
        &self,
        number: usize,
        purpose: Purpose,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> (Option<Prepared>, Vec<usize>) {
        let lowered = lower(&self.program, number, Some(Layout::InSequenceExcept(&[])));
        diagnostics.extend(lowered.diagnostics);
        let protocol = lowered.protocol.filter(|_| !self.is_ill_declared);
        match protocol.and_then(|protocol| self.prepare(number, protocol, purpose, diagnostics)) {
            Some(caller) if caller.protocol.spawning.is_used() => self.add_copies(number, caller, diagnostics),
            prepared => (prepared, lowered.definitions),
        }
    }

    /// A copy can start at any point of the other blocks of a `par`, so those are interleaved.
    fn add_copies(
        &self,
        number: usize,
        mut caller: Prepared,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> (Option<Prepared>, Vec<usize>) {
        let mut lowered = lower_with_copies(&self.program, number, Layout::Interleaved);
        lowered
            .diagnostics
            .retain(|new| diagnostics.iter().all(|known| (known.code, known.span) != (new.code, new.span)));
        diagnostics.extend(lowered.diagnostics);
        caller.copies = lowered.protocol.and_then(|protocol| {
            let copies =
                Prepared::new(protocol.clone(), |_| Ok(protocol.clone()), Purpose::LaidOut(Layout::Interleaved));
            copies.map(Box::new).map_err(|faults| diagnostics.extend(faults)).ok()
        });
        (caller.copies.is_some().then_some(caller), lowered.definitions)
    }

    fn prepare(
        &self,
        number: usize,
        protocol: Protocol,
        purpose: Purpose,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Prepared> {
        let program = &self.program;
        // A local protocol's header may name roles that only the others talk to.
        let mut is_used = vec![protocol.local_role.is_some(); protocol.roles.len()];
        for action in &protocol.actions {
            is_used[action.from.index()] = true;
            is_used[action.to.index()] = true;
        }
        for role in protocol.spawning.spawns.iter().flat_map(|spawn| spawn.roles.iter()) {
            is_used[role.index()] = true;
        }
        let unused = program.definitions[number].syntax.roles.iter().zip(is_used).filter(|(_, is_used)| !is_used);
        diagnostics.extend(unused.take(MOST_DIAGNOSTICS).map(|(&role, _)| {
            let message = format!("{} takes no part in `{}`", program.sources.text(role), protocol.name);
            Diagnostic::warning(Code::UnusedRole, role, message).here("it sends and receives nothing")
        }));
        let laid_out = |layout: Layout| {
            let lowered = lower(program, number, Some(layout));
            lowered.protocol.ok_or(lowered.diagnostics)
        };
        Prepared::new(protocol, laid_out, purpose).map_err(|faults| diagnostics.extend(faults)).ok()
    }

    /// Checks the names and types of each definition that is not part of a protocol that was `built`.
    pub fn check_unbuilt(&self, built: &FxHashSet<usize>, diagnostics: &mut Vec<Diagnostic>) {
        for number in (0..self.program.definitions.len()).filter(|number| !built.contains(number)) {
            diagnostics.extend(
                lower(&self.program, number, None)
                    .diagnostics
                    .into_iter()
                    .filter(|found| found.is_error() || found.code == Code::Limit),
            );
        }
    }
}
