//! Each way of saving work is compared with doing the work.

mod networks;

use super::check::prove_locally;
use super::checker::{Task, decide};
use super::hidden_cycles::may_diverge;
use super::pairwise::prove_never_stuck;
use super::*;
use crate::engine::graph::layered::{Space, explore};
use crate::engine::graph::reachable;
use fastrand::Rng;
use networks::{philosophers, random_process, random_specification};
use std::mem::discriminant;
use std::time::{Duration, Instant};

const NETWORKS: u64 = 2_000;
const ROOMY: usize = 100_000_000;
const MODELS: [Model; 3] = [Model::Traces, Model::Failures, Model::Divergences];
const DEADLOCK_FREE: Claim = Claim::DeadlockFree { model: Model::Divergences, may_stop: false };

fn verdict(process: &Network, claim: Claim, stored_words: usize, reduces: bool) -> Verdict {
    let reduction = if reduces { super::Reduction::First } else { super::Reduction::Late };
    check(process, claim, &Limits { stored_words, deadline: tomorrow(), progress: &|_| {}, reduction })
}

/// With no proof from pairs before it, and no full search after it.
fn reduced_search(process: &Network, claim: Claim) -> Option<Verdict> {
    decide(&Task { process, claim, reduces: true, deadline: tomorrow(), may_go_on: &|_, _| true })
}

fn tomorrow() -> Instant {
    Instant::now() + Duration::from_secs(86_400)
}

fn proved_states(verdict: Verdict) -> usize {
    let Verdict::Holds { states, .. } = verdict else { panic!("the claim was not proved") };
    states
}

fn steps(network: &Network, state: &[u64; 1]) -> Vec<(Option<Event>, [u64; 1])> {
    let mut steps = Vec::new();
    Product(network).steps(state, |event, target| steps.push((event, target)));
    steps
}

/// Whether the whole product can do the trace and end in the states of the components.
fn is_real(network: &Network, run: &Counterexample) -> bool {
    let pairs = reachable([(0, Product::<1>(network).initial())], |&(done, state)| {
        steps(network, &state).into_iter().filter_map(move |(event, target)| match event {
            Some(event) => (run.trace.get(done) == Some(&event)).then_some((done + 1, target)),
            None => Some((done, target)),
        })
    });
    pairs.iter().any(|(done, state)| *done == run.trace.len() && network.unpack(state) == run.component_states)
}

fn claims(specification: &Network) -> Vec<Claim<'_>> {
    let mut claims = vec![Claim::DivergenceFree, DEADLOCK_FREE];
    claims.extend([false, true].map(|may_stop| Claim::DeadlockFree { model: Model::Failures, may_stop }));
    claims.extend(MODELS.map(|model| Claim::Refines { specification, model }));
    claims
}

#[test]
fn reduction_changes_no_verdict() {
    // For each claim, the proofs that took fewer states.
    let mut smaller = [0; 7];
    for seed in 0..NETWORKS {
        let random = &mut Rng::with_seed(seed);
        let (process, specification) = (random_process(random), random_specification(random));
        for (number, claim) in claims(&specification).into_iter().enumerate() {
            let full = verdict(&process, claim, ROOMY, false);
            let is_proved_locally = prove_locally(&process, claim).is_some();
            assert!(
                !is_proved_locally || matches!(full, Verdict::Holds { stop: None, .. }),
                "seed {seed}, claim {number}"
            );
            let Some(reduced) = reduced_search(&process, claim) else { continue };
            assert_eq!(discriminant(&full), discriminant(&reduced), "seed {seed}, claim {number}");
            match (full, reduced) {
                (Verdict::Holds { states: all, stop }, Verdict::Holds { states, stop: reduced_stop }) => {
                    assert_eq!(stop.is_some(), reduced_stop.is_some(), "seed {seed}, claim {number}");
                    smaller[number] += usize::from(states < all);
                }
                (_, Verdict::Fails(reduced)) => {
                    assert!(is_real(&process, &reduced), "seed {seed}, claim {number}");
                }
                _ => {}
            }
        }
    }
    assert!(smaller.iter().all(|&proofs| proofs >= 20), "{smaller:?}");
}

#[test]
fn what_cannot_be_reduced_gets_a_full_search() {
    for seed in 0..NETWORKS / 20 {
        let random = &mut Rng::with_seed(seed);
        let (process, specification) = (random_process(random), random_specification(random));
        for claim in claims(&specification).into_iter().chain(MODELS.map(Claim::Deterministic)) {
            let [full, reduced] = [false, true].map(|reduces| discriminant(&verdict(&process, claim, ROOMY, reduces)));
            assert_eq!(full, reduced, "seed {seed}");
        }
    }
}

#[test]
fn a_hidden_step_does_not_hide_a_chance_to_finish() {
    let choice = |events: [Option<Event>; 2]| {
        let states = [vec![(0, 1), (1, 1)], Vec::new()].map(|moves| LtsState { moves, status: Status::AtRest });
        let rule = |(action, event)| Rule { event, participants: vec![(0, action)], assignments: Vec::new() };
        Network::new(vec![Lts { states: states.into() }], (0..).zip(events).map(rule).collect(), Vec::new())
    };
    let claim = Claim::Refines { specification: &choice([None, None]), model: Model::Traces };
    assert!(matches!(reduced_search(&choice([None, Some(FINISH)]), claim), Some(Verdict::Fails(_))));
}

#[test]
fn divergence_is_ruled_out_only_where_there_is_none() {
    for seed in 0..NETWORKS {
        let network = random_process(&mut Rng::with_seed(seed));
        let divergent = explore(&Product::<1>(&network), 0, true, &mut |_| true).divergent();
        assert!(divergent.is_empty() || may_diverge(&network), "seed {seed}");
    }
}

#[test]
fn pairs_prove_only_what_is_so() {
    let mut proofs = 0;
    for seed in NETWORKS..3 * NETWORKS {
        let network = random_process(&mut Rng::with_seed(seed));
        if prove_never_stuck(&network).is_some() {
            let first_marked = explore(&Product::<1>(&network), 0, true, &mut |_| true).first_with(u8::MAX);
            assert_eq!(first_marked, None, "seed {seed}");
            proofs += 1;
        }
    }
    assert!(proofs > NETWORKS / 5, "{proofs}");
}

#[test]
fn tables_give_the_steps_of_the_rules_in_order() {
    for seed in 0..NETWORKS {
        let [tabled, mut plain] = [seed; 2].map(|seed| random_process(&mut Rng::with_seed(seed)));
        assert!(plain.step_table.take().is_some());
        let targets = |state: &_| steps(&plain, state).into_iter().map(|(_, target)| target);
        for state in reachable([Product(&plain).initial()], targets) {
            assert_eq!(steps(&tabled, &state), steps(&plain, &state), "seed {seed}");
        }
    }
}

#[test]
fn forgotten_states_are_found_again() {
    // Wide states make the list too long to keep.
    let network = philosophers(6, false, false);
    let product = Product::<128>(&network);
    let [listed, forgotten] = [true, false].map(|lists_all| explore(&product, 0, lists_all, &mut |_| true));
    assert_eq!(listed.count(), forgotten.count());
    for state in [0, listed.first_with(DEADLOCKED).unwrap(), listed.count() - 1] {
        assert_eq!(listed.run_to(state), forgotten.run_to(state));
    }
}

#[test]
fn many_philosophers_are_decided() {
    for hides_forks in [false, true] {
        assert!(proved_states(verdict(&philosophers(1_000, true, hides_forks), DEADLOCK_FREE, ROOMY, true)) < 20_000);
        assert!(proved_states(reduced_search(&philosophers(30, true, hides_forks), DEADLOCK_FREE).unwrap()) < 4_000);
    }
    let Verdict::Fails(run) = verdict(&philosophers(30, false, false), DEADLOCK_FREE, ROOMY, true) else {
        panic!("the deadlock was missed")
    };
    assert!(matches!(run.violation, Violation::Deadlock) && !run.is_shortest);
}

#[test]
fn reduction_is_tried_unasked_only_when_room_is_short() {
    let network = philosophers(7, true, false);
    assert_eq!(proved_states(verdict(&network, DEADLOCK_FREE, ROOMY, false)), 24_476);
    assert!(proved_states(verdict(&network, DEADLOCK_FREE, 10_000, false)) < 200);
}
