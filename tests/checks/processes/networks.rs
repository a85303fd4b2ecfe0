//! Networks that change shape. Each has more states than a single component may have at first.

use crate::support::{finish, folder, piped, process, program, run};
use itertools::Itertools;
use scribble_check::Verdict;

/// `P0`, `P1` and so on, each a cycle of three events, and `NET` for all of them in parallel.
fn cycles(count: usize) -> String {
    let cells = (0..count).map(|n| format!("P{n} = (a{n} -> b{n} -> c{n} -> P{n})\n")).join("");
    format!("NET = {}\n{cells}", (0..count).map(|n| format!("P{n}")).join(" || "))
}

/// `T0`, `T1` and so on, each ending after two events, and `TASKS` for all of them in parallel.
fn tasks(count: usize) -> String {
    let cells = (0..count).map(|n| format!("T{n} = (a{n} -> b{n} -> SKIP {{}})\n")).join("");
    format!("TASKS = {}\n{cells}", (0..count).map(|n| format!("T{n}")).join(" || "))
}

/// The number of states with which the first definition is proved free of deadlock.
#[track_caller]
fn states(definitions: &str) -> usize {
    let report = process(&format!("{definitions}\nassert S :[deadlock free]")).gives(Verdict::Proved, &[]);
    report.properties[0].states.unwrap()
}

#[test]
fn a_network_behind_a_prefix_is_decided() {
    assert_eq!(states(&format!("S = (start -> NET)\n{}", cycles(9))), 1 + 3usize.pow(9));
}

#[test]
fn a_network_may_be_in_a_choice_a_sequence_or_a_loop() {
    let network = 3usize.pow(8);
    assert_eq!(states(&format!("S = NET [] (other -> S)\n{}", cycles(8))), 1 + network);
    assert_eq!(states(&format!("S = NET |~| (other -> S)\n{}", cycles(8))), 2 + network);
    assert_eq!(states(&format!("S = TASKS ; S\n{}", tasks(8))), network);
    assert_eq!(states(&format!("S = (go -> TASKS) ; (again -> S | stop -> SKIP {{}})\n{}", tasks(8))), network + 4);
}

#[test]
fn a_network_may_be_built_by_recursion() {
    let text = "S = ROW(8)\nROW(n) = if n = 0 then SKIP {} else CELL ||| ROW(n - 1)\nCELL = (a -> b -> c -> CELL)";
    // One to eight cells run beside the next call, and then all eight beside the `SKIP`.
    assert_eq!(states(text), (1..=8).map(|cells| 3usize.pow(cells)).sum::<usize>() + 3usize.pow(8));
}

#[test]
fn a_network_that_starts_with_different_values_has_each_state_once() {
    let text = "S = (c?x -> (TICK(x) || NET))\nTICK(n) = (t!n -> TICK((n + 1) mod 3))\nalpha c = alpha t = {0, 1, 2}";
    assert_eq!(states(&format!("{text}\n{}", cycles(8))), 1 + 3usize.pow(9));
}

#[test]
fn counters_side_by_side_are_still_left_to_the_solver() {
    let counters = ["C(0)"; 8].join(" ||| ");
    let text = format!("S = (go -> ({counters}))\nC(n) = (c!n -> C((n + 1) mod 100))\nalpha c = integer");
    // These are symbolic states. A search would have to visit 100 to the power of 8.
    assert_eq!(states(&text), 4);
}

#[test]
fn a_deep_deadlock_in_a_nested_network_has_a_shortest_trace_on_any_number_of_threads() {
    let text = format!("S = (go -> TASKS) ; L\nL = (x -> y -> STOP {{}}) || (y -> x -> STOP {{}})\n{}", tasks(10));
    let trace = run(&process(&text.replacen('S', "«S»", 1)).fails("deadlock"));
    assert_eq!((trace.len(), trace[0].as_str()), (21, "go"));
    let files = folder(&[("s.csp", &text)]);
    let [one, several] = ["1", "5"]
        .map(|threads| finish(program(files.path(), &["s.csp"]).env("RAYON_NUM_THREADS", threads), "").output);
    assert_eq!(one, several);
}

#[test]
fn a_shorter_trace_within_a_wide_network_is_preferred() {
    let wide = ["STOP {}"; 250].join(" ||| ");
    let text = format!(
        "S = (a -> (SKIP {{}} ; SKIP {{}} ; SKIP {{}} ; {wide}) | b -> c -> STOP {{}})\n«assert S :[deadlock free]»"
    );
    assert_eq!(run(&process(&text).fails("deadlock")), ["a"]);
}

#[test]
fn a_fault_in_a_nested_network_is_found() {
    let text = "S = (go -> (TASKS ; (D(0) || SKIP {})))\nD(n) = (x -> c!«1 div n» -> D(n))\nalpha c = {1}";
    assert_eq!(run(&process(&format!("{text}\n{}", tasks(8))).fails("division-by-zero")).len(), 18);
}

#[test]
fn a_nested_network_has_temporal_properties_and_a_picture() {
    let text = format!("S = (go -> TASKS) ; (done -> S)\n{}", tasks(8));
    process(&format!("{text}--@ ltl G (go -> F done)")).is_proved();
    assert_eq!(run(&process(&format!("{text}--@ «invariant !done»")).fails("property-fails")).len(), 18);
    let printed = piped(&["project", "-", "--language", "csp"], &text).output;
    assert!(
        printed.contains(&format!("  {} -> 0: done\n", 3usize.pow(8) + 1)),
        "{}",
        &printed[..200.min(printed.len())]
    );
}

#[test]
fn a_nested_network_is_reduced() {
    let clocks = (0..40).map(|number| format!("P{number} = (tick{number} -> tock{number} -> P{number})")).join("\n");
    let all = (0..40).map(|number| format!("P{number}")).join(" || ");
    process(&format!("S = (start -> ({all}))\n{clocks}")).is_proved();
}
