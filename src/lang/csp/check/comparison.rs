//! Refinement and determinism with symbolic values, by an on-the-fly subset construction.
//!
//! The process runs beside the set of all states that its specification can be in, as it does in
//! the refinement engine. Here the members of that set can depend on the values, so a step is split
//! into cases. If the specification is `c?x -> if x > 0 then P else Q`, an input on `c` has two: the
//! set is {P} where `x > 0`, and {Q} elsewhere. The cases are disjoint and cover the step's guard, so
//! each concrete run meets exactly the set that the explicit construction would give it.

use super::Question;
use super::symbolic::{Configuration, Note};
use crate::engine::graph::cycles;
use crate::engine::logic::Term;
use crate::engine::prover::abstraction::{HoldsTerms, Move};
use crate::engine::prover::input_cases::input_cases;
use crate::engine::solve::Solver;
use crate::lang::csp::model::composition::{Label, Offer};
use crate::lang::csp::model::remainders::Moduli;
use crate::lang::csp::model::state::State;
use crate::lang::csp::model::{Claim, Model, Program};
use itertools::Itertools;

const MOST_MEMBERS: usize = 40;
const MOST_CASES: usize = 200;

/// All the states that the specification can be in after some trace.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct NormalState {
    members: Vec<State>,
    /// Recorded only for the failures-divergences model, in which the specification then allows anything.
    diverges: bool,
}

impl HoldsTerms for NormalState {
    fn map(&self, change: &mut dyn FnMut(&Term) -> Term) -> NormalState {
        NormalState { members: self.members.iter().map(|member| member.map(change)).collect(), ..*self }
    }
}

/// One case of a set of states that is being closed under hidden steps.
#[derive(Clone)]
struct Case {
    condition: Term,
    members: Vec<State>,
    /// The hidden steps between members, by their indexes.
    hidden_steps: Vec<(usize, usize)>,
    pending: Vec<PendingStep>,
}

/// A step whose guard has not yet been decided in this case.
#[derive(Clone)]
struct PendingStep {
    /// The member that it leaves, if it is hidden.
    source: Option<usize>,
    guard: Term,
    target: State,
}

impl PendingStep {
    /// `None` if the step takes an input from an infinite set, and so has infinitely many targets.
    fn new(source: Option<usize>, offer: Offer<State>) -> Option<PendingStep> {
        offer.inputs.is_empty().then_some(PendingStep { source, guard: offer.guard, target: offer.target })
    }
}

pub(super) struct Comparer<'a> {
    pub program: &'a Program,
    pub question: &'a Question,
    pub claim: Claim,
    pub moduli: Moduli,
    pub solver: &'a mut Solver,
}

impl Comparer<'_> {
    /// The moves from a configuration; with none, the ways to start. `None` if they are too many to list.
    pub fn moves(&mut self, source: Option<&Configuration>) -> Option<Vec<Move<Configuration, Note>>> {
        if let Some(Configuration { process, specification }) = source
            && (specification.diverges || matches!(process, State::Finished | State::Broken(_)))
        {
            return Some(Vec::new());
        }
        let offers = self.program.open_offers(self.question.process, source.map(|source| &source.process))?;
        let specified = self.specified_offers(source)?;
        let mut moves = Vec::new();
        let matching = |offer: &Offer<State>| {
            let is_visible = source.is_none() || !matches!(offer.label, Label::Hidden);
            let allowed = specified.iter().flatten().filter(|_| is_visible);
            allowed.filter_map(|allowed| allowed.matching(&offer.label)).collect_vec()
        };
        for (offer, matching) in
            offers.iter().flat_map(|offer| self.by_input_cases(offer, matching(offer))).collect_vec()
        {
            let cases = match (&offer.label, source) {
                // A hidden step leaves the trace as it is, and with it the specification's states.
                (Label::Hidden, Some(source)) => vec![(offer.guard.clone(), source.specification.clone())],
                _ => self.after(&offer.guard, matching.into_iter())?,
            };
            for (guard, specification) in cases {
                let label = offer.label.clone();
                moves.push(if specification.members.is_empty() && !specification.diverges {
                    Move::new(&offer.inputs, guard, Note::Does(label), None)
                } else {
                    let target = Configuration { process: offer.target.clone(), specification };
                    Move::new(&offer.inputs, guard, Note::Step(label), Some(target))
                });
            }
        }
        if source.is_some() && self.claim != Claim::Refines(Model::Traces) {
            moves.push(self.refusal(&offers, &specified));
        }
        Some(moves)
    }

    /// A step with those of the specification that match it, once for each case of its input. Hidden steps that change a
    /// value in a cycle come back to the same state only if that value is a constant.
    fn by_input_cases(
        &mut self,
        offer: &Offer<State>,
        matching: Vec<Offer<State>>,
    ) -> Vec<(Offer<State>, Vec<Offer<State>>)> {
        // Symbols and strings are below zero.
        let is_number = |input: &Term| self.solver.refutes(&offer.guard.and(&input.below(&Term::integer(0))));
        let inputs = offer.inputs.iter().filter(|_| !self.moduli.is_empty());
        let numbers = inputs.map(|input| input.term()).filter(is_number).collect_vec();
        let reduced = |step: &Offer<State>| self.moduli.reduce(self.program, &step.target, &numbers);
        let targets =
            [offer].into_iter().chain(&matching).filter(|_| !offer.inputs.is_empty()).map(reduced).collect_vec();
        let Some((input, cases)) = input_cases(&offer.inputs, &offer.guard, &targets) else {
            return vec![(offer.clone(), matching)];
        };
        let case = |(condition, value): (Term, Term)| {
            let fixed = |(step, target): (&Offer<State>, &State)| Offer {
                target: target.map(&mut |term| term.with(&[(input, value.clone())])),
                ..step.clone()
            };
            let own = Offer { guard: offer.guard.and(&condition), ..fixed((offer, &targets[0])) };
            (own, matching.iter().zip(&targets[1..]).map(fixed).collect())
        };
        cases.into_iter().map(case).collect()
    }

    /// What each state of the specification offers. For determinism, a process is its own specification.
    fn specified_offers(&self, source: Option<&Configuration>) -> Option<Vec<Vec<Offer<State>>>> {
        let specification = self.question.specification.unwrap_or(self.question.process);
        let Some(source) = source else { return Some(vec![self.program.open_offers(specification, None)?]) };
        let members = source.specification.members.iter();
        members.map(|member| self.program.open_offers(specification, Some(member))).collect()
    }

    /// The states that these steps and the hidden ones after them lead to, in each case of `given`.
    /// `None` if a step picks from infinitely many values, or the states or cases are too many.
    fn after(&mut self, given: &Term, steps: impl Iterator<Item = Offer<State>>) -> Option<Vec<(Term, NormalState)>> {
        let pending = steps.map(|step| PendingStep::new(None, step)).collect::<Option<_>>()?;
        let mut unfinished =
            vec![Case { condition: given.clone(), members: Vec::new(), hidden_steps: Vec::new(), pending }];
        let mut finished = Vec::new();
        while let Some(mut case) = unfinished.pop() {
            while let Some(PendingStep { source, guard, target }) = case.pending.pop() {
                let enabled = case.condition.and(&guard);
                let disabled = case.condition.and(&guard.not());
                if !guard.is_true() && !self.solver.refutes(&disabled) {
                    if self.solver.refutes(&enabled) {
                        continue;
                    }
                    // The guard can go either way, so the case splits in two.
                    unfinished.push(Case { condition: disabled, ..case.clone() });
                    case.condition = enabled;
                }
                self.add_member(&mut case, source, target)?;
            }
            finished.push((case.condition.clone(), self.normal_state(case)));
            if finished.len() + unfinished.len() > MOST_CASES || self.solver.is_out_of_time() {
                return None;
            }
        }
        Some(finished)
    }

    fn add_member(&self, case: &mut Case, source: Option<usize>, state: State) -> Option<()> {
        let number = case.members.iter().position(|member| *member == state).unwrap_or(case.members.len());
        case.hidden_steps.extend(source.map(|source| (source, number)));
        if number == case.members.len() {
            for offer in self.program.offers(&state).into_iter().filter(Offer::is_hidden) {
                case.pending.push(PendingStep::new(Some(number), offer)?);
            }
            case.members.push(state);
        }
        (number < MOST_MEMBERS).then_some(())
    }

    fn normal_state(&self, case: Case) -> NormalState {
        let successors = |member: usize| {
            case.hidden_steps.iter().filter(move |(source, _)| *source == member).map(|(_, target)| *target)
        };
        if self.claim == Claim::Refines(Model::Divergences) && !cycles(case.members.len(), successors).is_empty() {
            return NormalState { members: Vec::new(), diverges: true };
        }
        NormalState { members: case.members, diverges: false }
    }

    /// The faulty move that is enabled when the process is stable and offers less than the specification requires.
    fn refusal(&mut self, offers: &[Offer<State>], specified: &[Vec<Offer<State>>]) -> Move<Configuration, Note> {
        let is_determinism = matches!(self.claim, Claim::Deterministic(_));
        // A process that can finish may refuse all else, whether or not it is stable.
        let finishes = Offer::can_finish(offers);
        let can_refuse = finishes.or(&Offer::is_stable(offers, self.solver));
        let mut inputs = Vec::new();
        let mut refused = Vec::new();
        // For each state of the specification, that it does not justify what the process refuses.
        let mut unjustified = Vec::new();
        for member_offers in specified {
            let mut missing = Vec::new();
            for needed in member_offers.iter().filter(|offer| !offer.is_hidden()) {
                let matches = offers.iter().filter_map(|offer| offer.matching(&needed.label)).collect_vec();
                let is_offered = match needed.label {
                    Label::Finish => finishes.clone(),
                    _ => finishes.not().and(&Offer::any_is_open(&matches, self.solver)),
                };
                let is_missing = needed.guard.and(&is_offered.not());
                inputs.extend(&needed.inputs);
                refused.push((needed.label.clone(), is_missing.clone()));
                missing.push(is_missing);
            }
            unjustified.push(if is_determinism {
                Term::any(missing)
            } else {
                // A member that can finish requires only that. Any other must be stable to justify a refusal.
                let member_finishes = Offer::can_finish(member_offers);
                let offers_more = Offer::is_stable(member_offers, self.solver).implies(&Term::any(missing));
                member_finishes.and(&finishes.not()).or(&member_finishes.not().and(&offers_more))
            });
        }
        // A deterministic process offers all that any member can do. A refinement need match only one member.
        let is_violation = if is_determinism { Term::any(unjustified) } else { Term::all(unjustified) };
        Move::new(&inputs, can_refuse.and(&is_violation), Note::Refuses(refused), None)
    }
}
