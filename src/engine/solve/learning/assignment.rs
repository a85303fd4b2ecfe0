//! Truth values for the variables of some clauses, with unit propagation by two watched literals, and learning at the
//! first unique implication point (Moskewicz and others, "Chaff: Engineering an Efficient SAT Solver", 2001).

use smallvec::SmallVec;
use std::ops::Not;

/// A Boolean variable or its negation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Literal(u32);

pub type Clause = SmallVec<[Literal; 4]>;

impl Literal {
    pub fn positive(variable: usize) -> Literal {
        Literal(2 * variable as u32)
    }

    pub fn variable(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_positive(self) -> bool {
        self.0.is_multiple_of(2)
    }

    /// Its place in a table that has two entries for each variable.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Not for Literal {
    type Output = Literal;

    fn not(self) -> Literal {
        Literal(self.0 ^ 1)
    }
}

/// Why a variable has its value.
#[derive(Clone, Copy, Default)]
struct Cause {
    /// How many decisions had been made.
    level: usize,
    /// The clause that forced it, whose first literal it is.
    clause: Option<u32>,
}

#[derive(Default)]
pub struct Assignment {
    clauses: Vec<Clause>,
    /// By literal: the clauses that have it first or second, each with another of its literals.
    watches: Vec<SmallVec<[(u32, Literal); 2]>>,
    /// By literal.
    truths: Vec<bool>,
    causes: Vec<Cause>,
    is_marked: Vec<bool>,
    /// The true literals, oldest first.
    pub trail: Vec<Literal>,
    /// Where each decision is in the trail.
    decisions: Vec<usize>,
    propagated: usize,
    pub steps: usize,
}

impl Assignment {
    pub fn grow(&mut self, variables: usize) {
        self.watches.resize(2 * variables, SmallVec::new());
        self.truths.resize(2 * variables, false);
        self.causes.resize(variables, Cause::default());
        self.is_marked.resize(variables, false);
    }

    pub fn is_true(&self, literal: Literal) -> bool {
        self.truths[literal.index()]
    }

    /// `None` if it has no value.
    pub fn level_of(&self, literal: Literal) -> Option<usize> {
        (self.is_true(literal) || self.is_true(!literal)).then(|| self.causes[literal.variable()].level)
    }

    pub fn highest_level(&self, literals: &[Literal]) -> usize {
        literals.iter().filter_map(|&literal| self.level_of(literal)).max().unwrap_or(0)
    }

    /// The length of the trail after this many decisions. There must be more.
    pub fn trail_at(&self, level: usize) -> usize {
        self.decisions[level]
    }

    /// Adds a clause before any propagation. Returns false if that contradicts the others already.
    pub fn add(&mut self, mut clause: Clause) -> bool {
        clause.sort_unstable();
        clause.dedup();
        match clause[..] {
            [] => return false,
            [only] if self.level_of(only).is_some() => return self.is_true(only),
            [only] => self.assign(only, None),
            _ => _ = self.watch(clause),
        }
        true
    }

    /// Adds a clause from [`Assignment::analyse`], in which only the first literal is not false.
    pub fn learn(&mut self, clause: Clause) {
        let forced = clause[0];
        let number = (clause.len() > 1).then(|| self.watch(clause));
        self.assign(forced, number);
    }

    pub fn decide(&mut self, literal: Literal) {
        self.decisions.push(self.trail.len());
        self.assign(literal, None);
    }

    pub fn backtrack(&mut self, level: usize) {
        for literal in self.trail.drain(self.decisions[level]..) {
            self.truths[literal.index()] = false;
        }
        self.decisions.truncate(level);
        self.propagated = self.propagated.min(self.trail.len());
    }

    fn assign(&mut self, literal: Literal, clause: Option<u32>) {
        self.truths[literal.index()] = true;
        self.causes[literal.variable()] = Cause { level: self.decisions.len(), clause };
        self.trail.push(literal);
    }

    fn watch(&mut self, clause: Clause) -> u32 {
        let number = self.clauses.len() as u32;
        self.watches[clause[0].index()].push((number, clause[1]));
        self.watches[clause[1].index()].push((number, clause[0]));
        self.clauses.push(clause);
        number
    }

    /// Makes true each literal that is the last hope of a clause. Fails with a clause that is false.
    pub fn propagate(&mut self) -> Result<(), Clause> {
        let mut conflict = None;
        while let Some(&literal) = self.trail.get(self.propagated).filter(|_| conflict.is_none()) {
            self.propagated += 1;
            let mut watches = std::mem::take(&mut self.watches[(!literal).index()]);
            self.steps += 1 + watches.len();
            watches.retain(|(number, other)| {
                if conflict.is_some() || self.is_true(*other) {
                    return true;
                }
                let clause = &mut self.clauses[*number as usize][..];
                if clause[0] == !literal {
                    clause.swap(0, 1);
                }
                *other = clause[0];
                if self.truths[other.index()] {
                    return true;
                }
                self.steps += clause.len() / 4;
                if let Some(place) = (2..clause.len()).find(|&place| !self.truths[(!clause[place]).index()]) {
                    clause.swap(1, place);
                    self.watches[clause[1].index()].push((*number, *other));
                    return false;
                }
                match self.is_true(!*other) {
                    true => conflict = Some(*number),
                    false => self.assign(*other, Some(*number)),
                }
                true
            });
            self.watches[(!literal).index()] = watches;
        }
        conflict.map_or(Ok(()), |number| Err(self.clauses[number as usize].clone()))
    }

    /// Resolves a false clause, which has a literal of the present level, until it has just one. That comes first in
    /// the result, and the latest of the others second. Also gives the variables that took part.
    pub fn analyse(&mut self, conflict: Clause) -> (Clause, Vec<usize>) {
        let mut involved = Vec::new();
        let mut earlier = Clause::new();
        let mut unresolved = 0;
        let mut latest_first = self.trail.iter().rev();
        let mut literals = &conflict[..];
        let last = loop {
            self.steps += literals.len();
            for &literal in literals {
                let Cause { level, .. } = self.causes[literal.variable()];
                if level > 0 && !std::mem::replace(&mut self.is_marked[literal.variable()], true) {
                    involved.push(literal.variable());
                    if level == self.decisions.len() { unresolved += 1 } else { earlier.push(literal) }
                }
            }
            let next = *latest_first.find(|literal| self.is_marked[literal.variable()]).expect("one is unresolved");
            unresolved -= 1;
            match self.causes[next.variable()].clause {
                Some(number) if unresolved > 0 => literals = &self.clauses[number as usize][1..],
                _ => break next,
            }
        };
        earlier.retain(|literal| !self.follows_from_marked(*literal));
        involved.iter().for_each(|&variable| self.is_marked[variable] = false);
        earlier.sort_by_key(|literal| std::cmp::Reverse(self.causes[literal.variable()].level));
        earlier.insert(0, !last);
        (earlier, involved)
    }

    /// Whether the other literals of the learnt clause force this one, which is then not needed.
    fn follows_from_marked(&self, literal: Literal) -> bool {
        let is_given = |other: &Literal| self.is_marked[other.variable()] || self.causes[other.variable()].level == 0;
        let clause = self.causes[literal.variable()].clause;
        clause.is_some_and(|number| self.clauses[number as usize][1..].iter().all(is_given))
    }
}
