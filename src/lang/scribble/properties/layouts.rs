//! Decides a property on the smallest layout of `par` whose verdict carries over.
//!
//! Fourteen blocks of two messages have five million states when interleaved. If the check could lay them out in
//! sequence, the property is tried on that first. Then only the blocks that it sees are interleaved, and last all of
//! them.

use super::blocks::outermost;
use super::names::Names;
use super::order::Order;
use super::soundness::is_settled_by_prefixes;
use super::{Subject, Watched, spawning};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::source::Source;
use crate::engine::prover::Fairness;
use crate::engine::solve::Solver;
use crate::engine::temporal::{Judged, Question, Undecided};
use crate::lang::Session;
use crate::lang::scribble::check::{Prepared, loops_end};
use crate::lang::scribble::model::{Block, Layout};
use crate::lang::scribble::selection;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A question about one layout of a protocol.
pub struct Posed {
    prepared: Rc<Prepared>,
    watched: Watched,
    has_trap: bool,
    /// Why the copies that the protocol spawns leave the question open.
    obstacle: Option<&'static str>,
    pub question: Question,
}

impl Posed {
    fn subject<'a>(&'a self, question: &'a Question, solver: &mut Solver) -> Result<Subject<'a>, Undecided> {
        Undecided::unless_before(solver.deadline)?;
        if let Some(obstacle) = self.obstacle {
            return Err(Undecided::Because(obstacle.into()));
        }
        Ok(Subject {
            protocol: self.prepared.protocol(),
            graph: self.prepared.merged_graph(solver)?,
            runs: self.prepared.graph_of_runs(solver)?,
            has_trap: self.has_trap,
            question,
            watched: &self.watched,
        })
    }

    /// Decides this question, or another over the same names.
    pub fn judge(&self, question: &Question, solver: &mut Solver) -> Judged {
        self.subject(question, solver)?.check(solver)
    }

    /// A norm could stop a block halfway. A block with a loop could keep the later ones waiting for ever, unless the
    /// loop must end. It cannot do so within a prefix, since the check has shown that the loop can always end.
    fn may_stay_in_sequence(&self, solver: &mut Solver) -> bool {
        let protocol = self.prepared.protocol();
        let has_loop =
            self.prepared.graph.edges.iter().any(|edge| edge.closes_loop() && edge.thread(protocol) != outermost());
        let question = &self.question;
        let mut ignores_waiting = || {
            let Ok(subject) = self.subject(question, solver) else { return false };
            Order::new(subject, question.formulas.clone()).asks_if_it_can_end(question.root)
                || loops_end(protocol, subject.graph, Fairness::Unfair, solver)
        };
        let has_norm = question.norm.is_some() || question.formulas.has_coalitions();
        !self.has_trap && !has_norm && (!has_loop || is_settled_by_prefixes(question) || ignores_waiting())
    }
}

/// Reads a property's text with the given names.
pub type Read<'a> = &'a dyn Fn(&mut Names) -> Result<Question, Box<Diagnostic>>;

/// `Err` is the limit that a layout is past.
type Built = Result<Rc<Prepared>, Box<Diagnostic>>;

/// The layouts of one protocol, each built when a property first needs it.
pub struct Layouts {
    source: Source,
    checked: Rc<Prepared>,
    /// The build with copies, if the protocol spawns. The layouts are then those of the caller.
    copies: Option<Rc<Prepared>>,
    has_trap: bool,
    /// By the blocks that are interleaved, or `None` for all.
    others: FxHashMap<Option<Vec<Block>>, Built>,
}

impl Layouts {
    /// `checked` has the layout that the protocol's check chose.
    pub fn new(source: Source, checked: Prepared, has_trap: bool) -> Layouts {
        let (checked, copies) = checked.split();
        Layouts {
            source,
            checked: Rc::new(checked),
            copies: copies.map(Rc::new),
            has_trap,
            others: FxHashMap::default(),
        }
    }

    pub fn pose(&self, read: Read) -> Result<Posed, Box<Diagnostic>> {
        if let Some(copies) = &self.copies {
            let posed = self.pose_on(copies.clone(), read)?;
            if let obstacle @ Some(_) = spawning::obstacle(copies, &posed.question, &posed.watched) {
                return Ok(Posed { obstacle, ..posed });
            }
        }
        self.pose_on(self.checked.clone(), read)
    }

    /// The question on a layout that can settle the invariants over its names.
    pub fn pose_for_invariants(&mut self, read: Read, session: &mut Session) -> Option<Posed> {
        let posed = self.pose(read).ok()?;
        if !posed.prepared.protocol().has_blocks_in_sequence() || posed.may_stay_in_sequence(&mut session.solver) {
            return Some(posed);
        }
        let interleaved = self.built(None, session).ok()?;
        self.pose_on(interleaved, read).ok()
    }

    fn pose_on(&self, prepared: Rc<Prepared>, read: Read) -> Result<Posed, Box<Diagnostic>> {
        let mut names = Names::new(prepared.protocol());
        let question = read(&mut names)?;
        let watched = names.watched;
        Ok(Posed { prepared, watched, has_trap: self.has_trap, obstacle: None, question })
    }

    /// The answer, and the question on the layout that gave it. `Err` is the limit that the interleaving exceeds.
    pub fn judge(
        &mut self,
        posed: Posed,
        read: Read,
        session: &mut Session,
    ) -> Result<(Judged, Posed), Box<Diagnostic>> {
        let answer = |posed: Posed, session: &mut Session| (posed.judge(&posed.question, &mut session.solver), posed);
        if !posed.prepared.protocol().has_blocks_in_sequence() {
            return Ok(answer(posed, session));
        }
        if posed.may_stay_in_sequence(&mut session.solver) {
            let (judged, posed) = answer(posed, session);
            let (Err(Undecided::Because(_)), Ok(subject)) =
                (&judged, posed.subject(&posed.question, &mut session.solver))
            else {
                return Ok((judged, posed));
            };
            let visible = Order::new(subject, posed.question.formulas.clone()).visible_blocks();
            if let Ok(partly) = self.built(Some(visible), session)
                && let settled @ (Ok(_), _) = answer(self.pose_on(partly, read)?, session)
            {
                return Ok(settled);
            }
        }
        let interleaved = self.built(None, session)?;
        Ok(answer(self.pose_on(interleaved, read)?, session))
    }

    fn built(&mut self, interleaved: Option<Vec<Block>>, session: &mut Session) -> Built {
        let protocol = self.checked.protocol();
        let build = |blocks: &Option<Vec<Block>>| {
            let layout = blocks.as_deref().map_or(Layout::Interleaved, Layout::InSequenceExcept);
            let (report, mut built) =
                selection::build_as(session, self.source.clone(), Some(&protocol.name), Some(layout))
                    .expect("the protocol was built before");
            let limit = report.diagnostics.into_iter().find(|found| found.code == Code::Limit);
            let otherwise =
                || Undecided::Because("the blocks of its `par` cannot be interleaved".into()).at(protocol.span);
            built
                .pop()
                .map(|prepared| Rc::new(prepared.split().0))
                .ok_or_else(|| Box::new(limit.unwrap_or_else(otherwise)))
        };
        self.others.entry(interleaved).or_insert_with_key(build).clone()
    }
}
