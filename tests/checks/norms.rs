use crate::support::{folder, model, run, run_in};
use scribble_check::{Property, Report, Verdict};

fn shipped(name: &str) -> Report {
    model(&std::fs::read_to_string(format!("{}/protocols/norms/{name}.nmc", env!("CARGO_MANIFEST_DIR"))).unwrap())
        .report()
}

/// For each query: its states, transitions and satisfying states, and the coalitions that are enough.
fn answers(report: &Report) -> Vec<String> {
    let answer = |property: &Property| {
        let minimal = property.coalitions.iter().flat_map(|all| &all.minimal);
        let coalitions: String = minimal.map(|members| format!(" {{{}}}", members.join(" "))).collect();
        let satisfying = property.satisfying.as_ref().map_or(0, |states| states.count);
        format!("{} {} {satisfying}{coalitions}", property.states.unwrap(), property.transitions.unwrap())
    };
    report.properties.iter().map(answer).collect()
}

#[test]
fn the_pavement_has_the_answers_of_the_manual() {
    let report = shipped("pavement");
    assert_eq!(answers(&report), ["180 596 0", "180 596 1 {0 1}"]);
    let only: Vec<String> =
        report.properties[1].satisfying.as_ref().unwrap().first[0].iter().map(|(_, value)| value.to_string()).collect();
    assert_eq!(only, ["0", "9", "0"]);
}

#[test]
fn the_conference_has_the_answers_of_the_paper() {
    assert_eq!(answers(&shipped("conference")), ["62500 470596 0", "62500 470596 44169 {1 2 3}"]);
}

const TRAP: &str =
    "agents 1\nvar x: 0..2\ninit x = 0\nmove on by 1 when x = 0 { x := any {1, 2}; }\nmove stay by 1 when x = 2 { }\n";

#[test]
fn a_query_warns_of_a_dead_end_and_a_check_fails_on_it() {
    let report = model(&format!("{TRAP}«query AF x = 2»")).warns("dead-end");
    assert_eq!(
        (answers(&report), run(&report)),
        (vec!["3 3 3".to_owned()], vec!["x = 0".to_owned(), "on  x = 1".into()])
    );
    model(&format!("{TRAP}«check AF x = 2»")).fails("property-fails");
    model(&format!("{TRAP}check AF x > 0 & EF x = 0\nquery EF x = 1")).is_proved();
}

#[test]
fn many_agents_need_few_evaluations() {
    let text = "agents 1..40\nvar broken: bool\ninit !broken\nmove act(a in agents) by a { broken := any; }
        norm forbids next(broken) & mover mod 2 = 0\nlaw forbids next(broken) & mover mod 2 = 1\n";
    let report = model(&format!("{text}check <size >= 3> AG !broken\ncheck [!superset {{2}}] EF broken"))
        .gives(Verdict::Proved, &[]);
    assert_eq!(report.properties[0].coalitions.as_ref().unwrap().minimal[0].len(), 20);
}

#[test]
fn only_reachable_states_are_made_for_checks() {
    let text = "agents 1\nvar x[1..30]: 0..9\ninit all(i in 1..30: x[i] = 0)
        move set(i in 1..30) by 1 when i = 1 | x[i - 1] = 1 { x[i] := 1; }\ncheck AG EF x[30] = 1";
    assert_eq!(model(text).gives(Verdict::Proved, &[]).properties[0].states, Some(31));
}

#[test]
fn a_move_that_goes_wrong_is_an_error() {
    let counter = |update: &str| {
        model(&format!("agents 1\nvar x: 0..3\nvar a[0..2]: bool\ninit x = 0\nmove m by 1 {{ {update} }}\ncheck TRUE"))
    };
    counter("x := «x + 1»;").fails("out-of-range");
    counter("x := any; a[«x»] := TRUE;").fails("out-of-range");
    counter("x := «3 / x»;").fails("division-by-zero");
    counter("x := any {x + 1, x}; if x < 3 { a[x] := !a[x]; }").is_proved();
    model("agents 1\nvar x: 0..1\nmove m by «x» { }\ncheck TRUE").fails("unknown-role");
}

#[test]
fn names_and_types_are_checked() {
    let start = "agents ann, bob\nvar light: {red, green}\nvar x[agents]: 0..1\n";
    model(&format!("{start}check light = «gren»")).fails("unknown-variable");
    model(&format!("{start}check «light» > 0")).fails("type-mismatch");
    model(&format!("{start}check x[«2»] = 0")).fails("out-of-range");
    model(&format!("{start}var «light»: bool")).fails("duplicate-name");
    model(&format!("{start}define p = «p»")).fails("unknown-variable");
    model(&format!("{start}define p(a) = x[a] = 0\ncheck «p(ann, bob)»")).fails("wrong-arguments");
    model(&format!("{start}check «next(light)» = red")).fails("unsupported");
    model(&format!("{start}check under «quiet»: TRUE")).fails("unknown-variable");
    model(&format!("{start}move m by ann {{ light := «TRUE»; }}")).fails("type-mismatch");
    model(&format!("{start}init FALSE\n«check FALSE»")).fails("unsatisfiable");
    model("«variable» x: bool").fails("syntax");
}

#[test]
fn a_model_past_a_limit_is_refused() {
    model("var «x»[1..200]: bool\ncheck TRUE").is_undecided("limit");
    model("var x: «0..100000000000»\ncheck TRUE").is_undecided("limit");
}

#[test]
fn a_state_may_take_all_128_bits() {
    // The 22nd cell of three bits lies across the middle of the word.
    let cells = "agents 1\nvar x[1..42]: 0..7\nvar y: 0..3\ninit y = 0 & all(i in 1..42: x[i] = 0)
        move m by 1 { x[22] := (x[22] + 1) mod 8; y := (y + 1) mod 4; }\n";
    let report =
        model(&format!("{cells}check AG (x[21] = 0 & x[23] = 0 & y = x[22] mod 4)")).gives(Verdict::Proved, &[]);
    assert_eq!(report.properties[0].states, Some(8));
    model(&format!("{cells}var «z»: bool\ncheck TRUE")).is_undecided("limit");
}

#[test]
fn a_file_as_people_save_it_is_read() {
    model("\u{feff}-- caf\u{e9}\r\nagents 1\r\nvar\t\u{e9}t\u{e9}: bool\r\nmove m by 1 { }\r\ncheck AG (\u{e9}t\u{e9} -> AX \u{e9}t\u{e9})").is_proved();
}

#[test]
fn a_state_that_no_fair_run_starts_from_is_not_initial() {
    let stays = "agents a\nvar x: 0..1\nmove stay by a { x := x; }\nfairness x = 1\n";
    model(&format!("{stays}ltl G x = 1\nctl EF x = 1")).is_proved();
    model(&format!("{stays}init x = 0\n«ltl G x = 0»")).fails("property-fails");
}

const FORK: &str = "agents a, b\nvar s: {start, good, bad}\ninit s = start
    move up by a when s = start { s := good; }\nmove down by b when s = start { s := bad; }\nmove stay by a when s != start { }
    fairness s = good\nnorm forbids s = start\n";

#[test]
fn a_coalition_that_leaves_no_fair_run_is_no_witness_and_breaks_every_claim() {
    for formula in ["<{a}> AG FALSE", "[{a}] AG FALSE", "[{a}] AF s = good", "[subset {a}] TRUE", "EX <{a}> AG FALSE"] {
        model(&format!("{FORK}«check {formula}»")).fails("property-fails");
    }
    model(&format!("{FORK}check !<{{a}}> TRUE\ncheck [subset {{b}}] AF s = good")).is_proved();
    assert_eq!(answers(&model(&format!("{FORK}query <superset {{a}}> TRUE")).report()), ["3 4 1"]);
}

#[test]
fn a_coalition_can_be_enough_where_a_larger_one_is_not() {
    let text = "agents a, b, c\nvar s: 0..2\ninit s = 0\nmove stray by a when s = 0 { s := 1; }\nmove back by a when s = 1 { s := 0; }
        move work by b { s := 2; }\nmove idle by c { }\nfairness s = 2\nnorm forbids s != next(s)\ncheck <TRUE> AG s != 1";
    assert_eq!(answers(&model(text).gives(Verdict::Proved, &[])), ["3 8 0 {a}"]);
}

#[test]
fn an_invariant_ignores_fairness() {
    model(&format!("{FORK}check AG s != bad\n«invariant s != bad»")).fails("property-fails");
}

#[test]
fn a_dead_end_does_not_let_one_conjunct_carry_another() {
    model("agents a\nvar x: bool\n«check EG TRUE & X TRUE»").fails("property-fails");
}

/// A lamp blinks by one agent's move. The other can leave only while it is on.
const LAMP: &str = "agents ann, bob\nvar on: bool\nvar gone: bool\ninit !on & !gone
move blink by ann { on := !on; }\nmove idle(a in agents) by a { }\nmove leave by bob when on { gone := TRUE; }\n";

#[test]
fn fairness_can_name_a_move_or_its_mover() {
    model(&format!("{LAMP}fairness blink\nltl G F on")).is_proved();
    model(&format!("{LAMP}fairness next(on) != on\nltl G F on")).is_proved();
    model(&format!("{LAMP}fairness mover = ann & !idle\nltl G F on")).is_proved();
    model(&format!("{LAMP}fairness mover = ann\n«ltl G F on»")).fails("property-fails");
    model(&format!("{LAMP}fairness mover = bob & !idle(bob)\nltl F gone")).is_proved();
    model(&format!("{LAMP}fairness «blonk»\nltl G F on")).fails("unknown-variable");
    model(&format!("{LAMP}fairness blink\nltl G F «blink»")).fails("unknown-variable");
}

#[test]
fn compassion_binds_a_move_that_is_enabled_only_now_and_then() {
    model(&format!("{LAMP}fairness blink\nfairness !on | leave\n«ltl F gone»")).fails("property-fails");
    model(&format!("{LAMP}fairness blink\nCOMPASSION (on, leave)\nltl F gone")).is_proved();
    // A run on which the lamp stays off asks for nothing.
    model(&format!("{LAMP}compassion (on, leave)\n«ltl F gone»")).fails("property-fails");
    model("agents a\nvar compassion: bool\nmove m by a {\ncompassion := TRUE; }\ncheck AX compassion").is_proved();
}

#[test]
fn verbose_lists_every_state_of_a_query() {
    let folder = folder(&[("m.nmc", "agents a\nvar x: 0..29\nmove m by a { }\nquery x >= 5")]);
    let listed = |arguments: &[&str]| run_in(folder.path(), arguments).output.matches("  x = ").count();
    assert_eq!((listed(&["m.nmc"]), listed(&["--verbose", "m.nmc"])), (0, 25));
}

#[test]
fn fairness_gives_no_endless_run_to_a_model_whose_fair_runs_end() {
    let ending = "agents ann\nvar s: 0..1\ninit s = 0\nmove wait by ann when s = 0 { }\nmove go by ann when s = 0 { s := 1; }\nfairness s = 1\n";
    model(&format!("{ending}check AF s = 1\ncheck AG EF s = 1\ncheck EX s = 1")).is_proved();
    for claim in ["EG s >= 0", "<size >= 1> AG s >= 0"] {
        model(&format!("{ending}«check {claim}»")).fails("property-fails");
    }
}
