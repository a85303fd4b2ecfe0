//! Follows a process one event at a time, keeping every state that the events so far can lead to.
//!
//! This is the subset construction, done on the fly, so a trace is accepted exactly when it is a trace
//! of the process. After `a`, `(a -> P) |~| (a -> Q)` is in the set {P, Q}. Sets and the steps between
//! them are cached. A process that overflows the cache goes on with [`compiled`] steps.

mod compiled;

use super::{Refusal, Traced};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{Exceeded, STATE_PARTS, TRACE_STATES};
use crate::base::source::Sources;
use crate::engine::graph::Search;
use crate::engine::logic::{Term, Value};
use crate::lang::csp::model::composition::{Label, Offer};
use crate::lang::csp::model::events::{constant, dotted};
use crate::lang::csp::model::state::State;
use crate::lang::csp::model::{Alphabet, NodeId, Program, Values};
use compiled::CompiledSteps;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::borrow::Cow;
use std::mem::take;
use std::rc::Rc;

/// States and steps that are cached before the cache is emptied, which keeps memory constant however long the trace.
const CACHE_SIZE: usize = 20_000;
/// A random input is drawn below this, or failing that is the first value that fits below its square.
const USUAL_INPUTS: u32 = 100;

/// What a set of states offers, and where each event seen there before has led.
struct CachedSet {
    offers: Rc<[Offer<State>]>,
    next: FxHashMap<Box<[u8]>, usize>,
}

pub struct Stepper<'a> {
    program: &'a Program,
    process: NodeId,
    sets: IndexMap<Rc<[State]>, CachedSet, FxBuildHasher>,
    current: usize,
    /// The states and steps in `sets`.
    cached: usize,
    compiled: CompiledSteps,
    /// Whether `compiled` holds the states, and `current` is out of date.
    is_compiled: bool,
}

impl<'a> Stepper<'a> {
    pub fn new(program: &'a Program, process: NodeId) -> Result<Stepper<'a>, Box<Diagnostic>> {
        let mut stepper = Stepper {
            program,
            process,
            sets: IndexMap::default(),
            current: 0,
            cached: 0,
            compiled: CompiledSteps::default(),
            is_compiled: false,
        };
        let starts = program.start(process, &Vec::new()).into_iter().map(|(_, state)| state);
        stepper.current = stepper.enter(starts.collect())?;
        Ok(stepper)
    }

    /// The number of the set of these states and all that hidden steps lead to.
    fn enter(&mut self, states: Vec<State>) -> Result<usize, Box<Diagnostic>> {
        let span = self.program.span(self.process);
        let mut search = Search::new(states);
        let mut visible = Vec::new();
        while let Some((_, state)) = search.pop() {
            if let Some(fault) = state.fault() {
                return Err(Box::new(fault.diagnostic()));
            }
            Exceeded::unless_within(search.count(), TRACE_STATES, "states that the events so far can lead to")
                .and(Exceeded::unless_within(state.parts().count(), 10 * STATE_PARTS, "parts in one process"))
                .and(Value::keep_traceable(state.values()))
                .map_err(|exceeded| exceeded.at(span))?;
            for offer in self.program.offers(&state) {
                if !offer.is_hidden() {
                    visible.push(offer);
                } else if offer.inputs.is_empty() {
                    search.push((), offer.target);
                } else {
                    let message = "a hidden input of any integer or string cannot be traced";
                    return Err(Box::new(Diagnostic::error(Code::Unsupported, span, message)));
                }
            }
        }
        self.cached += search.count();
        let entry = self.sets.entry(search.into_states().collect());
        let number = entry.index();
        entry.or_insert_with(|| CachedSet { offers: visible.into(), next: FxHashMap::default() });
        Ok(number)
    }

    /// Brings `current` up to date after compiled steps.
    fn leave_compiled(&mut self) {
        if take(&mut self.is_compiled) {
            self.current = self.enter(self.compiled.states()).expect("compiled steps keep few states, and none faulty");
        }
    }

    fn targets(&self, channel: &str, value: Option<&Term>) -> Vec<State> {
        let on_channel = self.sets[self.current].offers.iter().filter(|offer| offer.is_on(channel));
        on_channel.filter_map(|offer| Some(offer.carrying(value)?.target)).collect()
    }

    /// Takes a step that is not in the cache, and returns the number of the next set.
    fn step_uncached(&mut self, text: &[u8]) -> Result<usize, Refusal> {
        let event = self.program.vocabulary.event(&String::from_utf8_lossy(text));
        let value = event.value.map(Term::integer);
        let targets = self.targets(&event.channel, value.as_ref());
        if targets.is_empty() {
            let alphabet = self.program.alphabet(self.process);
            let is_known = alphabet.admits(&event.channel, value.as_ref(), &Values::default()).is_true();
            return Err(Refusal::Rejected((!is_known).then(|| "it is not in the alphabet".into())));
        }
        self.cached += 1;
        if self.cached > CACHE_SIZE {
            // States seldom repeat, so the values must keep changing.
            self.sets = IndexMap::default();
            self.cached = 0;
            let next = self.enter(targets).map_err(Refusal::Fault)?;
            let (states, _) = self.sets.get_index(next).expect("the set was just entered");
            self.is_compiled = !self.program.keeps_calls && self.compiled.start(states).is_some();
            return Ok(next);
        }
        let next = self.enter(targets).map_err(Refusal::Fault)?;
        self.sets[self.current].next.insert(text.into(), next);
        Ok(next)
    }

    /// Some acceptable event, if one is found.
    fn draw(&self, random: &mut fastrand::Rng) -> Option<String> {
        let mut offers: Vec<&Offer<State>> = self.sets[self.current].offers.iter().collect();
        random.shuffle(&mut offers);
        offers.into_iter().find_map(|offer| {
            let event = offer.communication()?;
            if offer.inputs.is_empty() {
                return self.program.label_text(&offer.label);
            }
            let numbers = [random.u32(..USUAL_INPUTS)].into_iter().chain(0..USUAL_INPUTS * USUAL_INPUTS);
            let mut texts = numbers.map(|number| {
                let value = if event.range.has_integers { number.to_string() } else { format!("\"s{number}\"") };
                dotted(&event.channel, &value)
            });
            texts.find(|text| {
                let value = self.program.vocabulary.event(text).value.map(Term::integer);
                offer.carrying(value.as_ref()).is_some()
            })
        })
    }
}

impl Traced for Stepper<'_> {
    fn step<'text>(&mut self, event: &'text [u8]) -> Result<Cow<'text, [u8]>, Refusal> {
        if self.is_compiled && self.compiled.step(self.program, event).is_some() {
            return Ok(event.into());
        }
        self.leave_compiled();
        self.current = match self.sets[self.current].next.get(event) {
            Some(&next) => next,
            None => self.step_uncached(event)?,
        };
        Ok(event.into())
    }

    fn step_at_random(&mut self, random: &mut fastrand::Rng) -> Result<Option<String>, Refusal> {
        self.leave_compiled();
        let Some(event) = self.draw(random) else { return Ok(None) };
        self.step(event.as_bytes())?;
        Ok(Some(event))
    }

    fn has_finished(&mut self) -> bool {
        self.leave_compiled();
        let offers = &self.sets[self.current].offers;
        !offers.is_empty() && offers.iter().all(|offer| matches!(offer.label, Label::Finish))
    }

    fn alphabet(&self) -> Vec<String> {
        self.program.vocabulary.members(self.program.alphabet(self.process))
    }

    fn acceptable(&mut self) -> Vec<String> {
        self.leave_compiled();
        let mut events = Alphabet::default();
        for event in self.sets[self.current].offers.iter().filter_map(Offer::communication) {
            match event.symbolic_value() {
                Some(_) => events.add(&event.channel, &event.range),
                None => events.add(&event.channel, &Values::only(event.value.as_ref().and_then(constant).cloned())),
            }
        }
        self.program.vocabulary.members(&events)
    }

    /// The stable states that it may be in, as an internal choice if there are several.
    fn standing(&mut self, sources: &Sources) -> String {
        self.leave_compiled();
        let (states, _) = self.sets.get_index(self.current).expect("the current set is known");
        let is_stable = |state: &&State| !self.program.offers(state).iter().any(Offer::is_hidden);
        let mut shown: Vec<&State> = states.iter().filter(is_stable).collect();
        if shown.is_empty() {
            shown.push(&states[0]);
        }
        self.program.states_text(sources, &shown)
    }

    fn opening(&mut self, sources: &Sources) -> String {
        self.program.definition_text(sources, self.process)
    }
}
