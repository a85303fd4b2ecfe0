//! The state of a process: a tree of its running parts, each with the values that it holds.

use super::{Constant, Form, NodeId, Program};
use crate::base::limits::deeper;
use crate::engine::logic::Term;
use crate::engine::prover::abstraction::HoldsTerms;
use crate::syntax::fault::RaisedFault;
use std::iter::from_fn;
use std::rc::Rc;

/// A node with a value for each of its free variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Closure {
    pub node: NodeId,
    pub values: Rc<[Term]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// A choice of prefixes, an internal choice or a built-in process.
    At(Closure),
    /// `CHAOS` having chosen to refuse everything.
    Refusing(NodeId),
    Finished,
    /// After a run-time fault.
    Broken(RaisedFault),
    /// The first part of a sequence, and what follows it.
    Before(Rc<State>, Closure),
    /// The two sides of the operator at a node.
    Pair(NodeId, Rc<(State, State)>),
    /// Under the hiding or renaming at a node.
    Under(NodeId, Rc<State>),
    /// A placeholder for a parallel composition that is compiled on its own. It offers nothing itself.
    Subnetwork(usize),
}

/// A fault in any part is a fault of the whole.
impl State {
    pub fn before(first: State, then: Closure) -> State {
        if matches!(first, State::Broken(_)) { first } else { State::Before(Rc::new(first), then) }
    }

    pub fn pair(node: NodeId, left: State, right: State) -> State {
        match (left, right) {
            (broken @ State::Broken(_), _) | (_, broken @ State::Broken(_)) => broken,
            sides => State::Pair(node, Rc::new(sides)),
        }
    }

    pub fn under(node: NodeId, inner: State) -> State {
        if matches!(inner, State::Broken(_)) { inner } else { State::Under(node, Rc::new(inner)) }
    }

    pub fn fault(&self) -> Option<RaisedFault> {
        if let State::Broken(fault) = self { Some(*fault) } else { None }
    }

    /// Simplifies the external choice `(P [] Q) [] Q` to `P [] Q`, and likewise on the other side.
    /// That keeps `P = (SKIP ; P) [] Q` finite.
    pub fn without_repeat(self) -> State {
        let State::Pair(node, sides) = &self else { return self };
        match &**sides {
            (inner @ State::Pair(nested, parts), other) if nested == node && parts.1 == *other => inner.clone(),
            (other, inner @ State::Pair(nested, parts)) if nested == node && parts.0 == *other => inner.clone(),
            _ => self,
        }
    }

    /// The state and all those within it.
    pub fn parts(&self) -> impl Iterator<Item = &State> {
        let mut pending = vec![self];
        from_fn(move || {
            let part = pending.pop()?;
            match part {
                State::Before(inner, _) | State::Under(_, inner) => pending.push(inner),
                State::Pair(_, sides) => pending.extend([&sides.1, &sides.0]),
                _ => {}
            }
            Some(part)
        })
    }

    /// Every value that it holds, also for what follows a `;`.
    pub fn values(&self) -> impl Iterator<Item = &Term> {
        self.parts().flat_map(|part| match part {
            State::At(closure) | State::Before(_, closure) => &closure.values[..],
            _ => &[],
        })
    }

    /// The same with each closure replaced, from left to right.
    pub fn map_closures(&self, change: &mut dyn FnMut(&Closure) -> Closure) -> State {
        match self {
            State::At(closure) => State::At(change(closure)),
            State::Before(first, then) => State::Before(Rc::new(first.map_closures(change)), change(then)),
            State::Pair(node, sides) => {
                State::Pair(*node, Rc::new((sides.0.map_closures(change), sides.1.map_closures(change))))
            }
            State::Under(node, inner) => State::Under(*node, Rc::new(inner.map_closures(change))),
            State::Refusing(_) | State::Finished | State::Broken(_) | State::Subnetwork(_) => self.clone(),
        }
    }

    /// The sequential parts that are running, from left to right.
    pub fn leaves(&self) -> impl Iterator<Item = &Closure> {
        self.parts().filter_map(|part| if let State::At(closure) = part { Some(closure) } else { None })
    }
}

impl HoldsTerms for Closure {
    fn map(&self, change: &mut dyn FnMut(&Term) -> Term) -> Closure {
        Closure { node: self.node, values: self.values.iter().map(change).collect() }
    }
}

impl HoldsTerms for State {
    fn map(&self, change: &mut dyn FnMut(&Term) -> Term) -> State {
        self.map_closures(&mut |closure| closure.map(change))
    }
}

impl Program {
    /// Whether every part is at a `STOP` or a `SKIP`, so that none is left waiting.
    pub fn is_at_rest(&self, state: &State) -> bool {
        state.parts().all(|part| match part {
            State::At(leaf) => matches!(self.nodes[leaf.node].form, Form::Constant(Constant::Stop | Constant::Skip, _)),
            State::Refusing(_) => false,
            _ => true,
        })
    }

    /// The state with each outermost parallel composition replaced. `replace` is given its node and its state.
    pub fn replace_parallel(&self, state: &State, replace: &mut dyn FnMut(NodeId, &State) -> State) -> State {
        if let State::Pair(node, _) = state
            && self.is_parallel(*node)
        {
            return replace(*node, state);
        }
        let mut within = |part: &State| deeper(|| self.replace_parallel(part, replace));
        match state {
            State::Pair(node, sides) => State::pair(*node, within(&sides.0), within(&sides.1)),
            State::Before(first, then) => State::before(within(first), then.clone()),
            State::Under(node, inner) => State::under(*node, within(inner)),
            _ => state.clone(),
        }
    }
}
