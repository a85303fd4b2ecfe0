//! Puts a model's checks and queries to the temporal engine, and words the answers in the model's names.

use super::model::space::{Space, SpaceError, uncomputable};
use super::model::stepping::StepError;
use super::model::{Asked, Model, Packed};
use crate::base::diagnostic::{Code, Diagnostic, Event, Property, Satisfying, Verdict};
use crate::base::picture::Picture;
use crate::base::source::Span;
use crate::engine::temporal::explicit::{DeadEnds, Labelled, Structure, Trail};
use crate::engine::temporal::smv::Module;
use crate::engine::temporal::{Evidence, Undecided};
use crate::lang::Options;
use fixedbitset::FixedBitSet;
use std::mem::take;
use std::slice;
use std::time::Instant;

const STATES_SHOWN: usize = 10;

#[derive(Default)]
pub struct Findings {
    pub properties: Vec<Property>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Model {
    /// `span` stands for the model as a whole. `answered` is told each answer as it is found.
    pub fn answer(
        &self,
        span: Span,
        deadline: Instant,
        options: &Options,
        answered: &dyn Fn(&[Property], &[Diagnostic]),
    ) -> Findings {
        let mut findings = Findings::default();
        let space = self.space(span, deadline, &options.progress);
        let most_shown = if options.verbose { usize::MAX } else { STATES_SHOWN };
        for asked in &self.asked {
            let answer = space.as_ref().ok().map(|space| self.answer_one(space, asked, deadline, most_shown));
            let (property, diagnostic) = match answer {
                Some(answer) => answer.unwrap_or_else(|undecided| asked.question.conclude(Err(undecided))),
                None => (asked.question.property(Verdict::Undecided), None),
            };
            answered(slice::from_ref(&property), diagnostic.as_slice());
            findings.properties.push(property);
            findings.diagnostics.extend(diagnostic);
        }
        findings.diagnostics.extend(space.err().map(|fault| *fault));
        findings
    }

    pub fn module(&self, title: String, span: Span, deadline: Instant) -> Result<Module, Box<Diagnostic>> {
        let space = self.space(span, deadline, &|_| {})?;
        Ok(self.module_of(title, &space, deadline).map_err(|reason| reason.at(span))?)
    }

    pub fn picture(&self, title: String, span: Span, deadline: Instant) -> Result<Picture, Box<Diagnostic>> {
        let space = self.space(span, deadline, &|_| {})?;
        Ok(self.picture_of(title, &space).map_err(|reason| reason.at(span))?)
    }

    fn space(&self, span: Span, deadline: Instant, progress: &dyn Fn(usize)) -> Result<Space, Box<Diagnostic>> {
        Space::new(self, deadline, progress).map_err(|error| match error {
            SpaceError::Fault(state, fault) => Box::new(self.explain(span, state, fault)),
            SpaceError::Undecided(reason) => Box::new(reason.at(span)),
        })
    }

    fn explain(&self, whole: Span, state: Packed, error: StepError) -> Diagnostic {
        let diagnostic = match error {
            StepError::Overflow => return uncomputable().at(whole),
            StepError::Fault(fault) => {
                let (code, message, _) = fault.kind.wording();
                Diagnostic::error(code, fault.span, message)
            }
            StepError::Outside { cell, value, span } => {
                let value = self.symbols.spell(value);
                let message = format!("this can be {value}, which `{}` cannot hold", self.cells[cell].name);
                Diagnostic::error(Code::OutOfRange, span, message)
            }
        };
        let values = self.equations(state).join(", ");
        diagnostic.here(format!("where {values}")).help("rule that out with a `when` or a `constraint`")
    }

    /// The space under a question's norms, and the states in which each of its atoms holds.
    pub fn labelled(
        &self,
        space: &Space,
        asked: &Asked,
        deadline: Instant,
    ) -> Result<(Structure, Vec<FixedBitSet>), Undecided> {
        Undecided::unless_before(deadline)?;
        let question = &asked.question;
        let conditions = [&question.atoms[..], slice::from_ref(&self.init)].concat();
        let mut atoms = space.labels(&self.cells, &conditions)?;
        let initial = atoms.pop().expect("the initial states were labelled last");
        let norms = if question.formulas.has_coalitions() { asked.norms } else { 0 };
        let mut structure = Structure::default();
        for state in 0..space.states.len() {
            // An arc that breaks one of the norms is removed when its owner complies.
            let moves =
                space.leaving(state).iter().map(|arc| (arc.to, u64::from(arc.breaks & norms != 0) << arc.owner));
            structure.add_state(initial[state], moves, state as u32);
        }
        if question.assumes_fairness && !self.step_fairness.is_empty() {
            let first_bit = question.justice.len() - self.step_fairness.len();
            structure.fairness = Some(self.edge_fairness(space, &structure, first_bit)?);
        }
        Ok((structure, atoms))
    }

    fn answer_one(
        &self,
        space: &Space,
        asked: &Asked,
        deadline: Instant,
        most_shown: usize,
    ) -> Result<(Property, Option<Diagnostic>), Undecided> {
        let question = &asked.question;
        let (structure, atoms) = self.labelled(space, asked, deadline)?;
        let labelled = Labelled { structure: &structure, atoms: &atoms, question, deadline };
        let (property, diagnostic) = if asked.is_query {
            self.answer_query(space, &labelled, most_shown)?
        } else if structure.initial.is_clear() {
            let found =
                Diagnostic::error(Code::Unsatisfiable, question.span, "no state is initial, so this says nothing");
            (question.property(Verdict::Failed), Some(found.here("no state meets every `init` and `constraint`")))
        } else {
            // A check must hold whether a run that comes to a dead end stays there or is no run at all.
            let judgement = labelled.check(&[DeadEnds::Halt, DeadEnds::Vanish])?;
            question.conclude(Ok(judgement.told(|trail| self.events(space, &structure, trail))))
        };
        let property = Property { states: Some(space.states.len()), transitions: Some(space.transitions), ..property };
        Ok((property, diagnostic))
    }

    /// The states that satisfy a query, and a warning if a run can come to a dead end.
    fn answer_query(
        &self,
        space: &Space,
        labelled: &Labelled,
        most_shown: usize,
    ) -> Result<(Property, Option<Diagnostic>), Undecided> {
        let question = labelled.question;
        let events = |trail: Trail| self.events(space, labelled.structure, trail);
        let answer = labelled.query()?;
        let shown = answer.satisfying.ones().take(most_shown);
        let first = shown.map(|state| self.describe(space.states[state], None)).collect();
        let satisfying = Some(Satisfying { count: answer.satisfying.count_ones(..), first });
        let warning = answer.dead_end.map(|trail| {
            let message = format!("a run can come to a dead end{}", question.compliance(trail.complying));
            Diagnostic::warning(Code::DeadEnd, question.span, message)
                .here("a state with no move satisfies every `AF` and `AX`")
                .help("a `check` counts such a run too")
                .run(events(trail).into_run())
        });
        let (property, _) = question.conclude(Ok(answer.judgement.told(events)));
        Ok((Property { satisfying, ..property }, warning))
    }

    /// A run in the model's names. A trail opens with the number of a state, and goes on with numbers of edges.
    fn events(&self, space: &Space, structure: &Structure, trail: Trail) -> Evidence<Event> {
        let mut is_first = true;
        trail.expand(|step| {
            if take(&mut is_first) {
                return [Event::step("start".into(), String::new(), self.describe(space.states[step as usize], None))];
            }
            let from = structure.edges[step as usize].from as usize;
            let arc = space.leaving(from)[step as usize - structure.leaving(from).start];
            let agent = self.agents[usize::from(arc.owner)].clone();
            let changes = self.describe(space.states[arc.to as usize], Some(space.states[from]));
            [Event::step(agent, self.moves[arc.by_move as usize].name.clone(), changes)]
        })
    }
}
