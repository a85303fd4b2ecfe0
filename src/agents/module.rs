//! A norm model as a module. Who complies is part of its state, and a state with no move repeats.

use super::model::{Cell, Condition, Model, Move, Packed};
use super::space::Space;
use crate::limits::{EXPORTED_SIZE, Exceeded};
use crate::logic::{Sort, Term, Variable};
use crate::temporal::Undecided;
use crate::temporal::module::{Declared, Domain, Module, Step};
use itertools::Itertools;

fn domain(cell: &Cell) -> Domain {
    let (low, high) = (cell.values[0], cell.values[cell.values.len() - 1]);
    let is_range = high.abs_diff(low) + 1 == cell.values.len() as u64 && i32::try_from(low).is_ok();
    if is_range { Domain::Range(low, high) } else { Domain::Listed(cell.values.to_vec()) }
}

impl Model {
    fn cell(&self, number: usize) -> Variable {
        Variable::numbered(number, self.cells[number % self.cells.len()].sort)
    }

    /// The norms are those of the first check about coalitions; checks under others are left out.
    pub(super) fn module_of(&self, title: String, space: &Space) -> Result<Module, Undecided> {
        let about_coalitions = |asked: &&super::model::Asked| asked.question.formulas.has_coalitions();
        let norms = self
            .asked
            .iter()
            .filter(about_coalitions)
            .min_by_key(|asked| asked.is_query)
            .map_or(u64::MAX, |asked| asked.norms);
        let (mut module, choice) = (Module::new(title), Variable::fresh(Sort::Int));
        module.complying = self
            .agents
            .iter()
            .filter(|_| !self.norms.is_empty() || self.asked.iter().any(|own| about_coalitions(&own)))
            .map(|_| Variable::fresh(Sort::Bool))
            .collect();
        let declared = |first: usize, prefix: &'static str| {
            self.cells.iter().enumerate().map(move |(number, cell)| Declared {
                variable: self.cell(first + number),
                name: format!("{prefix}{}", cell.name),
                domain: domain(cell),
            })
        };
        let complying = module.complying.iter().zip(&self.agents).map(|(&variable, agent)| Declared {
            variable,
            name: format!("complies_{agent}"),
            domain: Domain::Unbounded,
        });
        module.variables = declared(0, "").chain(complying).collect();
        for own in &self.moves {
            for (agent, owns) in &own.owners {
                let (guard, assignments) = self.step(own, *agent, module.complying.get(*agent), norms);
                let guard = Term::all([choice.term().equals(&Term::integer(module.steps.len())), owns.clone(), guard]);
                module.steps.push(Step {
                    name: own.name.clone(),
                    about: format!("by {}", self.agents[*agent]),
                    guard,
                    assignments,
                });
            }
        }
        let stuck = (0..space.states.len())
            .filter_map(|state| self.when_stuck(space, state, &module.complying, norms))
            .collect_vec();
        let (stuck, is_stuck) = (Term::any(stuck), Variable::fresh(Sort::Bool));
        let guard = choice.term().equals(&Term::integer(module.steps.len())).and(&is_stuck.term());
        module.steps.push(Step {
            name: "stay".into(),
            about: "there is no move".into(),
            guard,
            assignments: Vec::new(),
        });
        let sizes = module.steps.iter().map(|step| &step.guard).chain([&stuck]).map(|term| term.size() as usize);
        Exceeded::unless_within(sizes.sum(), EXPORTED_SIZE, "parts in the exported model")?;
        let is_read = |input: &Declared| {
            module
                .steps
                .iter()
                .flat_map(|step| &step.assignments)
                .any(|(_, value)| value.mentions(|own| own == input.variable))
        };
        let choices = Declared {
            variable: choice,
            name: "choice".into(),
            domain: Domain::Range(0, module.steps.len() as i64 - 1),
        };
        module.inputs = [choices].into_iter().chain(declared(self.cells.len(), "new_").filter(is_read)).collect();
        let (asked, omitted): (Vec<_>, Vec<_>) =
            self.asked.iter().partition(|own| !own.is_query && (own.norms == norms || !about_coalitions(own)));
        let justice = self
            .asked
            .iter()
            .take(1)
            .flat_map(|own| own.question.justice.iter().map(|&atom| own.question.atoms[atom].or(&is_stuck.term())));
        Ok(Module {
            symbols: self.symbols.all().collect(),
            definitions: vec![(is_stuck, "stuck".into(), stuck)],
            init: self.init.clone(),
            invariant: self.constraint.clone(),
            fairness: justice.collect(),
            questions: asked.into_iter().map(|own| own.question.clone()).collect(),
            omitted: omitted.into_iter().map(|own| own.question.text.clone()).collect(),
            ..module
        })
    }

    /// A cell that may take any of several values takes that of its input.
    fn step(&self, own: &Move, agent: usize, complies: Option<&Variable>, norms: u64) -> (Term, Vec<(Variable, Term)>) {
        let (mut guard, mut assignments) = (vec![own.guard.term.clone()], Vec::new());
        for (cell, updates) in
            own.updates.iter().into_group_map_by(|update| update.cell).into_iter().sorted_by_key(|(cell, _)| *cell)
        {
            let (input, mut value, mut is_allowed) =
                (self.cell(self.cells.len() + cell).term(), self.cell(cell).term(), Term::truth(true));
            for update in updates {
                let within = |[low, high]: &[Term; 2]| {
                    if low == high { input.equals(low) } else { low.at_most(&input).and(&input.at_most(high)) }
                };
                let (new, fits) = match (&update.ranges, update.must_fit) {
                    (Some(ranges), Some(_)) => (&ranges[0][0], Term::truth(true)),
                    (ranges, _) => (
                        &input,
                        ranges.as_ref().map_or(Term::truth(true), |ranges| Term::any(ranges.iter().map(within))),
                    ),
                };
                (value, is_allowed) = (update.when.choose(new, &value), update.when.choose(&fits, &is_allowed));
            }
            guard.push(is_allowed);
            assignments.push((self.cell(cell), value));
        }
        let after = (0..self.cells.len())
            .map(|cell| (self.cell(self.cells.len() + cell), self.cell(cell).term().with(&assignments)))
            .collect_vec();
        let forbids = |conditions: &Vec<Condition>| conditions[agent].term.with(&after);
        let chosen =
            self.norms.iter().enumerate().filter(|(bit, _)| norms >> bit & 1 == 1).map(|(_, norm)| forbids(norm));
        guard.extend(self.laws.iter().map(|law| forbids(law).not()));
        guard.extend(complies.map(|complies| complies.term().implies(&Term::any(chosen).not())));
        (Term::all(guard), assignments)
    }

    /// That this is the state, and all who could move there comply; `None` if some move is always left.
    fn when_stuck(&self, space: &Space, state: usize, complying: &[Variable], norms: u64) -> Option<Term> {
        let owners = space
            .leaving(state)
            .iter()
            .map(|arc| complying.get(usize::from(arc.owner)).filter(|_| arc.breaks & norms != 0).map(|own| own.term()));
        let (owners, packed): (Vec<Term>, Packed) = (owners.collect::<Option<_>>()?, space.states[state]);
        let holds =
            |(number, cell): (usize, &Cell)| match (self.cell(number).term(), cell.values[cell.position(packed)]) {
                (own, value) if cell.sort == Sort::Bool => own.equals(&Term::truth(value != 0)),
                (own, value) => own.equals(&Term::integer(value)),
            };
        Some(Term::all(self.cells.iter().enumerate().map(holds).chain(owners.into_iter().unique())))
    }
}
