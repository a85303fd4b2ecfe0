//! The values at which an implementation is most likely to be wrong.

use crate::explore::reachable;
use crate::logic::{Sort, Term};
use crate::protocol::graph::EdgeId;
use crate::protocol::stepper::Stepper;
use itertools::Itertools;

const MOST_BOUNDARIES: usize = 200;

/// Conditions on an edge's slots and on the variables before it: that a slot is zero, true or false, or that
/// a comparison only just holds or fails, in its own assertion or in one that decides what comes next.
pub fn boundaries(stepper: &Stepper, edge: EdgeId) -> Vec<Term> {
    let (graph, transitions) = (stepper.graph, &stepper.system.transitions);
    let is_silent = |edge: EdgeId| graph.edges[edge].action().is_none();
    let onward = |&own: &EdgeId| graph.leaving(graph.edges[own].to).filter(move |_| is_silent(own));
    let later = reachable(graph.leaving(graph.edges[edge].to), onward)
        .into_iter()
        .flat_map(|next| transitions[next].guard.comparisons());
    let has_slot =
        |left: &Term, right: &Term| [left, right].iter().any(|side| side.mentions(|own| own.position().is_some()));
    let own = &transitions[edge];
    let later = later
        .filter(|(_, left, right)| !has_slot(left, right))
        .map(|(operator, left, right)| (operator, left.with(&own.assignments), right.with(&own.assignments)));
    let sides = later
        .chain(own.guard.comparisons())
        .filter(|(_, left, right)| left.sort() != Sort::Bool && has_slot(left, right));
    let near = sides.flat_map(|(_, left, right)| [0, -1, 1].map(|step| left.equals(&right.offset(step))));
    let plain = own.chosen.iter().flat_map(|slot| match slot.sort() {
        Sort::Bool => [slot.term(), slot.term().not()],
        sort => [0, -1].map(|value| slot.term().equals(&Term::number(value, sort))),
    });
    near.chain(plain).unique().take(MOST_BOUNDARIES).collect()
}
