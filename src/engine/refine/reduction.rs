//! Partial-order reduction: a product that follows only a stubborn set of rules from each state.
//!
//! Its steps and marks are those of the product, so any violation that it shows is real. What it cannot miss depends
//! on the scope. The arguments rest on the two facts in [`super::stubborn`]: if a run has a rule of the set, the first
//! such rule can go first, and if it has none, it can follow any enabled rule of the set.
//!
//! [`Scope::AnySteps`] keeps stuck, faulty and unexplored states. No run to one of those finishes, so rules that
//! finish are left out of account.
//!
//! - A run to a stuck state has a rule of the set, or that would still be enabled at its end. So some step of the set
//!   leaves a shorter run to the same state (Valmari, "The State Explosion Problem", 1998).
//! - A run to a marked state of a component moves that component, and the set is closed from every such component.
//!   So again a step of the set leaves a shorter run, and no cycle can put it off for ever (Schmidt, "Stubborn Sets
//!   for Standard Properties", 1999).
//!
//! [`Scope::HiddenSteps`] follows either a set of hidden steps or every step. Given any run, each state then has a
//! step that either is taken out of the run without changing its trace, or is hidden and leaves the run possible. If
//! the reduced product has no cycle of hidden steps, the second cannot go on for ever, so every trace, stable state,
//! and state of a component is kept, and the product has no such cycle either. If it has one, that is a real
//! divergence, but other things may have been put off for ever: a search that finds one proves nothing.

use super::stubborn::{Scope, Stubborn};
use super::{Event, Product};
use crate::engine::graph::layered::{Marks, Space};

pub struct Reduced<'a, const WORDS: usize> {
    pub product: Product<'a, WORDS>,
    /// With none, every step is followed.
    stubborn: Option<Stubborn<'a>>,
}

impl<'a, const WORDS: usize> Reduced<'a, WORDS> {
    /// The whole product, if there is no scope or the network cannot be reduced in it.
    pub fn new(product: Product<'a, WORDS>, scope: Option<Scope>) -> Self {
        Reduced { product, stubborn: scope.and_then(|scope| Stubborn::new(product.0, scope)) }
    }

    pub fn is_whole(&self) -> bool {
        self.stubborn.is_none()
    }
}

impl<const WORDS: usize> Space for Reduced<'_, WORDS> {
    type State = [u64; WORDS];

    fn initial(&self) -> [u64; WORDS] {
        self.product.initial()
    }

    fn has_hidden_steps(&self) -> bool {
        self.product.has_hidden_steps()
    }

    #[inline]
    fn steps(&self, state: &[u64; WORDS], mut visit: impl FnMut(Option<Event>, [u64; WORDS])) -> Marks {
        let stubborn = self.stubborn.as_ref().filter(|_| !self.product.has_finished(state));
        let Some(rules) = stubborn.map(|stubborn| stubborn.choose(state)).filter(|rules| !rules.is_empty()) else {
            return self.product.steps(state, visit);
        };
        for rule in rules {
            let rule = &self.product.0.rules[rule as usize];
            self.product.follow(&rule.participants, *state, &mut |moved| {
                visit(rule.event, self.product.assign(&rule.assignments, moved))
            });
        }
        self.product.component_marks(state)
    }
}
