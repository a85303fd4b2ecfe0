mod orders;

use crate::support::{body, file, folder, process, python, run, run_in};
use scribble_check::{Report, Verdict};

const ORDERS: &str = "rec L { choice at A {
    order(price: Nat) from A to B;
    choice at B { @[price >= 10] ship() from B to A; } or { @[back = price] refund(back: Nat) from B to A; }
    continue L;
} or { quit() from A to B; } }\n";

fn orders(lines: &str) -> crate::support::Case {
    body(&format!("{ORDERS}{}", lines.lines().map(|line| format!("//@ {line}\n")).collect::<String>()))
}

fn loop_start(report: &Report) -> Option<usize> {
    report.diagnostics[0].run.as_ref().unwrap().loop_start
}

fn coalitions(report: &Report) -> Vec<String> {
    report.properties[0].coalitions.as_ref().unwrap().minimal.iter().map(|members| members.join(" ")).collect()
}

#[test]
fn a_message_is_followed_by_another() {
    orders("ltl G (order -> F (ship | refund))\nctl AG (order -> AX (B.ship | B.A.refund))").is_proved();
    let report = orders("«ltl G (order -> F ship)»").fails("property-fails");
    assert!(run(&report).iter().any(|message| message.starts_with("refund")));
}

#[test]
fn a_run_that_never_ends_is_shown_as_a_lasso_unless_it_is_unfair() {
    let report = orders("«ltl F ended»").fails("property-fails");
    assert_eq!(run(&report).len() - loop_start(&report).unwrap(), 2);
    orders("fairness quit\nltl F ended").is_proved();
    orders("ctl AG EF ended").is_proved();
    body("rec L { a() from A to B; continue L; }\n//@ fairness !a\n//@ «ltl F ended»").fails("property-fails");
}

#[test]
fn a_counterexample_has_values_that_the_assertions_allow() {
    orders(
        "invariant ship -> price > 9\nltl G (order & price < 10 -> X refund)\nctl AG (order & price = 10 -> EX ship)",
    )
    .is_proved();
    assert_eq!(run(&orders("«invariant ship -> price > 10»").fails("property-fails")), ["order(price = 10)", "ship()"]);
    orders("«ctl AG (order -> EX ship)»").fails("property-fails");
    orders("«ctl EF (refund & back != price)»").fails("property-fails");
}

#[test]
fn a_value_that_does_not_exist_yet_meets_no_comparison() {
    orders("invariant back >= 0").is_proved();
    orders("«invariant ship -> back >= 0»").fails("property-fails");
}

#[test]
fn a_counted_loop_ends_whatever_its_bound() {
    let counting = |step: &str, claim: &str| {
        body(&format!(
            "size(n: Nat) from A to B; rec L [i: Int = 0] {{
            choice at A {{ @[i < n] more() from A to B; continue L [{step}]; }} or {{ @[i >= n] done() from A to B; }} }}\n//@ {claim}"
        ))
    };
    counting("i + 1", "ltl F done").is_proved();
    counting("i + 1", "ctl AG (size & n > 0 -> EX more)").is_proved();
    counting("i + 1", "«ctl AG (size -> EX more)»").fails("property-fails");
    assert_eq!(run(&counting("i + 1", "«invariant i < 3»").fails("property-fails")).len(), 5);
}

#[test]
fn a_loop_that_its_values_keep_going_is_found() {
    let report = body(
        "start(n: Int) from A to B; rec L [i: Int = n] { choice at A {
        @[i > 0] up() from A to B; continue L [i + 1]; } or { @[i <= 0] done() from A to B; } or { halt() from A to B; } }
        //@ «ltl F (done | halt)»",
    );
    assert!(loop_start(&report.fails("property-fails")).is_some());
}

#[test]
fn a_sender_that_was_told_nothing_can_go_first() {
    let claim = "\n//@ «ltl !ship U pay»";
    let report = body(&format!("pay() from A to B; ship() from C to B;{claim}")).fails("property-fails");
    assert_eq!(run(&report), ["ship()"]);
    body(&format!("pay() from A to B; go() from B to C; ship() from C to A;{}", claim.replace(['«', '»'], "")))
        .is_proved();
    body("a() from A to B; c() from C to D;\n//@ ctl EX c\n//@ ltl F a & F c").is_proved();
}

#[test]
fn a_producer_that_runs_ahead_does_not_hide_a_plain_answer() {
    let pipeline = |claim| body(&format!("rec L {{ a() from A to B; b() from B to C; continue L; }}\n//@ {claim}"));
    pipeline("ltl G (a -> F b)").is_proved();
    pipeline("«ltl G (a -> X b)»").fails("property-fails");
    pipeline("«ltl G (b -> F (a & F b))»").is_undecided("undecided");
}

#[test]
fn no_block_of_a_par_is_kept_waiting() {
    body("par { rec L { a() from A to B; continue L; } } and { c() from C to D; }\n//@ ltl F c").is_proved();
    body("rec L { a() from A to B; continue L; } c() from C to D;\n//@ ltl F c").is_proved();
}

#[test]
fn the_roles_that_must_comply_are_named() {
    let haggle = "rec L { offer(x: Nat) from A to B; choice at B { no() from B to A; continue L; } or { @[x > 5] yes() from B to A; } }";
    let norms = "\n//@ norm forbids offer & x <= 5\n//@ norm forbids no & x > 5\n//@ ";
    let report = body(&format!("{haggle}{norms}ctl <TRUE> AF ended")).gives(Verdict::Proved, &[]);
    assert_eq!(coalitions(&report), ["A B"]);
    body(&format!("{haggle}{norms}«ctl <size <= 1> AF ended»")).fails("property-fails");
    body(&format!("{haggle}{norms}ltl [superset {{A}}] G (offer -> x > 5)")).is_proved();
    body(&format!("{haggle}{norms}ctl <{{«Z»}}> AF ended")).fails("unknown-role");
}

#[test]
fn a_norm_that_leaves_no_step_does_not_end_the_protocol() {
    body("a() from A to B; b() from B to A;\n//@ norm forbids b\n//@ «ctl <{B}> AF ended»\n//@ ctl <{B}> AF stuck")
        .fails("property-fails");
}

#[test]
fn mistakes_in_a_property_are_placed() {
    orders("ltl G («ordr» -> F ship)").fails("unknown-variable");
    orders("ltl G (order «->»").fails("syntax");
    orders("ltl «AG order»").fails("syntax");
    orders("ltl G («price + 1»)").fails("type-mismatch");
    orders("invariant «F ship»").fails("type-mismatch");
    orders("ltl G (ship -> «O» order)").fails("unsupported");
    orders("«ltll» F ship").warns("likely-typo");
}

#[test]
fn only_marked_comments_with_a_keyword_are_properties() {
    body("a() from A to B; /* //@ ltl F !a */ //@\"x > 0\"\n//@author me\n// ltl G a").is_proved();
    body("a(s: String) from A to B;\n//@ ltl G (s = \"http://a\" -> len(s) = 8) // a remark\n").is_proved();
    body("a() from A to B;\r\n//@ «ltl F a\r\n//@   & G a»\r\n").fails("property-fails");
}

#[test]
fn a_property_belongs_to_the_protocol_around_or_after_it() {
    let protocol = |name: &str, within: &str| {
        format!("global protocol {name}(role A, role B) {{ {name}() from A to B;\n{within}}}\n")
    };
    file(&format!("//@ ltl F P\n{}//@ ltl F Q\n{}", protocol("P", "//@ ltl F P\n"), protocol("Q", "//@ ltl F Q\n")))
        .is_proved();
    file(&format!("aux {}{}", protocol("P", "//@ «ltl F P»\n"), protocol("Q", ""))).fails("unsupported");
}

#[test]
fn a_property_can_be_given_as_an_option() {
    let folder = folder(&[("p.scr", &crate::support::wrapped(ORDERS))]);
    let check = |property| run_in(folder.path(), &["p.scr", "--format", "short", "--property", property]);
    assert_eq!(check("ltl G (ship -> price >= 10)").status, 0);
    assert!(check("ltl G !ship").output.starts_with("--property:1:1: error[property-fails]"));
    assert!(check("G !ship").output.starts_with("--property:1:1: error[syntax]"));
}

#[test]
fn a_process_is_seen_by_its_visible_events() {
    let machine =
        "P = M \\ {think}\nM = (coin -> think -> (tea -> M | jam -> STOP alpha M))\nassert P :[divergence free]\n--@ ";
    process(&format!("{machine}ltl G (coin -> X (tea | jam))\n--@ ctl AG (jam -> AX stuck)")).is_proved();
    assert_eq!(run(&process(&format!("{machine}«invariant !stuck»")).fails("property-fails")), ["coin", "jam"]);
    assert!(loop_start(&process(&format!("{machine}«ltl F jam»")).fails("property-fails")).is_some());
}

#[test]
fn a_channel_names_its_latest_value() {
    for values in ["integer", "{0, 1, 2, 3, 4, 6}"] {
        let doubler = format!("P = (@[x < 4] in?x -> out!x + x -> P)\nalpha in = alpha out = {values}\n--@ ");
        process(&format!("{doubler}ltl G (out -> out = 2 * in)\n--@ ltl G (in.1 -> X out.2)")).is_proved();
        assert_eq!(run(&process(&format!("{doubler}«invariant out != 6»")).fails("property-fails")), ["in.3", "out.6"]);
    }
}

#[test]
fn the_parts_of_a_process_are_its_agents() {
    let text = "S = L ||| R\nL = (l -> L | x -> SKIP {l, x})\nR = (y -> SKIP {y})\n--@ norm forbids l\n--@ ctl <TRUE> AF ended";
    assert_eq!(coalitions(&process(text).gives(Verdict::Proved, &[])), ["L"]);
}

#[test]
fn a_variable_has_the_value_that_was_last_sent() {
    body("@[x = 1] a(x: Int) from A to B; c() from C to B;\n//@ «invariant c -> x = 1»").fails("property-fails");
    body("a() from A to B; c(x: Int) from C to B;\n//@ ctl EF (a & x = 1)\n//@ ctl EX c & EX a").is_proved();
    body("rec L { a(x: Int) from A to B; b(y: Int{y = x}) from B to C; continue L; }\n//@ «invariant b -> x = y»")
        .fails("property-fails");
    let counted = "z() from C to B; rec L [i<A>: Int = 0] { choice at A { @[i < 3] t() from A to B; continue L [i + 1]; } or { @[i >= 3] s() from A to B; } }";
    body(&format!("{counted}\n//@ «invariant !(z & i = 2)»")).is_undecided("undecided");
}

#[test]
fn what_others_send_past_a_blocked_role_or_a_loop_is_never_overlooked() {
    body("a() from A to B; c() from C to B;\n//@ norm forbids a\n//@ «ltl <{A}> G !c»").is_undecided("undecided");
    let looping =
        "rec L { choice at B { ping() from B to A; continue L; } or { stop() from B to A; } } c() from C to A;\n//@ ";
    body(&format!("{looping}«ltl G (c -> F ended)»")).is_undecided("undecided");
    body(&format!("{looping}«ltl F c»")).is_undecided("undecided");
    body(&format!("{looping}«ltl F ended»\n//@ ctl AG EF ended")).fails("property-fails");
}

#[test]
fn a_stock_that_falls_by_a_chosen_amount_runs_out() {
    let choice =
        "choice at B { @[n <= free] ok() from B to A; continue L [free - n]; } or { @[n > free] no() from B to A; }";
    body(&format!(
        "@[free >= 0] rec L [free<B>: Int = 100] {{ @[n >= 1] book(n: Int) from A to B; {choice} }}\n//@ ltl F ended"
    ))
    .is_proved();
}

#[test]
fn a_counter_with_no_input_goes_to_the_solver() {
    let counter = "M = C(0)\nC(n) = (up -> C(n + 1) | out!n -> C(n))\nalpha out = integer\n--@ ";
    process(&format!("{counter}invariant out >= 0")).is_proved();
    let shown = run(&process(&format!("{counter}«invariant out < 1»")).fails("property-fails"));
    assert_eq!(shown[shown.len() - 2..], ["up", "out.1"]);
}

#[test]
fn branching_never_rests_on_the_written_order_alone() {
    for property in ["AF (b & AG !a)", "AF (a & EF b)", "EG !(b & AG !a)", "AG (a -> EF b)"] {
        body(&format!("a() from A to C; b() from B to C;\n//@ «ctl {property}»")).is_undecided("undecided");
    }
    let looping =
        "rec L { choice at A { more() from A to B; continue L; } or { stop() from A to B; } } c() from C to B;";
    for property in ["EG EG !c", "AF AF c", "AX AF c"] {
        body(&format!("{looping}\n//@ «ctl {property}»")).is_undecided("undecided");
    }
}

const TWO_VALUES: &str = "@[y = 2] b(y: Int) from A to B; @[x = 1] a(x: Int) from A to B;\n//@ ";

#[test]
fn a_formula_and_its_negation_are_not_both_proved_while_a_variable_is_unset() {
    for formula in
        ["AG (y = 2 -> x = 1)", "AG x != 2", "!EF !(x = 1)", "A [x = 1 U a]", "A [x = 2 V (y = 2 & !(x = 2))]"]
    {
        body(&format!("{TWO_VALUES}ctl {formula}")).is_proved();
        body(&format!("{TWO_VALUES}«ctl !({formula})»")).fails("property-fails");
    }
    body(&format!("{TWO_VALUES}«ctl EF !(y = 2 -> x = 1)»")).fails("property-fails");
    process("P = (a -> c!1 -> P)\nalpha c = {1}\n--@ ltl G c = 1\n--@ «ltl F !(c = 1)»").fails("property-fails");
}

#[test]
fn what_is_unknown_at_the_start_is_not_proved() {
    for formula in ["x = 1", "!(x = 1)", "X !(x = 1)", "!a & !(x = 1)", "(x = 2) <-> G b"] {
        body(&format!("{TWO_VALUES}«ltl {formula}»")).fails("property-fails");
    }
    body(&format!("{TWO_VALUES}ltl X (y = 2 | x = 5)\n//@ ltl X X x = 1")).is_proved();
}

#[test]
fn an_unknown_part_does_not_excuse_a_false_one() {
    for condition in [
        "y = 3 & x = 1 | x = 1 & y = 2",
        "all(i in 0..1: i = 0 ? x = 1 : y = 2)",
        "(x = 1) <-> (y = 2)",
        "x = 7 ? y = 2 : y > 0",
    ] {
        body(&format!("{TWO_VALUES}invariant {condition}")).is_proved();
    }
    for condition in [
        "balance >= 0 & fee >= 0",
        "!(fee < 0 | balance < 0)",
        "all(i in 0..1: i = 0 ? fee >= 0 : balance >= 0)",
        "fee > 0 ? balance >= 0 : balance > -9",
    ] {
        python(&format!("balance = 100\nbalance -= 150\nbalance = 0\nfee = 1\ninvarspec('«{condition}»')"))
            .fails("property-fails");
    }
    python("n: int\nif n > 0:\n    x = 2\npostcondition('«!(x = 1)»', False)").fails("property-fails");
}

#[test]
fn a_condition_that_is_never_known_gets_a_warning() {
    body("choice at A { a(x: Int) from A to B; } or { b(y: Int) from A to B; }\n//@ invariant «x < y»")
        .warns("never-reached");
    process("M = P || STOP {c}\nP = (a -> P)\nalpha c = {1}\n--@ ltl G «c = 2»").warns("never-reached");
    python("n: int\nif n > n:\n    x = 1\nltlspec('G «x = 2»')").warns("never-reached");
    python("n = 1\nif n > 3:\n    x = 1\ninvarspec('«x = 2»')").warns("never-reached");
    python("n: int\nif n > 100000:\n    x = 2\ninvarspec('x = 2')").is_proved();
}

#[test]
fn a_postcondition_that_no_run_reaches_gets_a_warning() {
    for program in ["n: int\nassume('n > 0')\nx = 0\nwhile n > 0:\n    x += 1", "x = 0\nwhile True:\n    x = 1 - x"] {
        for condition in ["FALSE", "TRUE"] {
            python(&format!("{program}\npostcondition('«{condition}»', False)")).warns("never-reached");
        }
    }
    python("n: int\nif n == 123456:\n    postcondition('n > 0', False)\npostcondition('TRUE', False)").is_proved();
}

#[test]
fn values_outlast_a_run_that_halts() {
    for shape in ["Bool", "Int"] {
        let blocked = format!("@[x = 1] a(x: Int, z: {shape}) from A to B; b() from B to A;\n//@ norm forbids b\n//@ ");
        body(&format!("{blocked}ltl <{{B}}> G (stuck -> x = 1)")).is_proved();
        body(&format!("{blocked}«ltl <{{B}}> F G x = 2»")).fails("property-fails");
    }
    let diverging = "P = (c!1 -> Q) \\ {h}\nQ = (h -> Q)\nalpha c = {1, 2}\nassert RUN {h} :[deadlock free]\n--@ ";
    process(&format!("{diverging}«ltl F G c = 2»")).fails("property-fails");
}

const GOOD_OR_BAD: &str = "choice at A { bad(x: Int) from A to B; rec L { spin() from A to B; continue L; } }
    or { good() from A to B; rec M { work() from A to B; continue M; } }\n//@ fairness work\n//@ ";

#[test]
fn an_invariant_covers_the_states_that_fairness_leaves_out() {
    body(&format!("{GOOD_OR_BAD}ltl G !bad")).is_proved();
    body(&format!("{GOOD_OR_BAD}«invariant !bad»")).fails("property-fails");
    body(&format!("{GOOD_OR_BAD}«invariant x > 0»")).fails("property-fails");
    process("P = (bad -> Q | work -> P)\nQ = (spin -> Q)\n--@ fairness work\n--@ «invariant !bad»")
        .fails("property-fails");
}

#[test]
fn a_coalition_that_leaves_no_fair_run_achieves_nothing() {
    for formula in ["<{A}> G FALSE", "[{A}] G x > 0", "[TRUE] F work"] {
        body(&format!("{GOOD_OR_BAD}norm forbids good\n//@ «ltl {formula}»")).fails("property-fails");
    }
    body(&format!("{GOOD_OR_BAD}norm forbids good\n//@ ltl [subset {{B}}] F work")).is_proved();
}

#[test]
fn a_role_that_a_norm_silences_makes_no_run_unfair() {
    let silenced = "par { rec L { a() from A to B; continue L; } } and { c() from C to D; }\n//@ norm forbids c\n//@ ";
    body(&format!("{silenced}«ltl <{{C}}> G FALSE»")).is_undecided("undecided");
    body(&format!("{silenced}ltl <{{C}}> G !c")).is_proved();
}

#[test]
fn a_property_that_needs_too_large_an_interleaving_is_undecided() {
    let roles = (0..24).map(|number| format!("role A{number}, role B{number}")).collect::<Vec<_>>().join(", ");
    let blocks = (0..24).map(|number| format!("{{ m() from A{number} to B{number}; }}")).collect::<Vec<_>>();
    let text = format!(
        "global protocol «P»({roles}) {{ par {}\n//@ ctl AG EX m\n//@ invariant TRUE\n}}",
        blocks.join(" and ")
    );
    let report = file(&text).is_undecided("limit");
    let entries: Vec<_> = report.properties.iter().map(|property| (&*property.text, property.verdict)).collect();
    assert_eq!(entries, [("ctl AG EX m", Verdict::Undecided), ("invariant TRUE", Verdict::Proved)]);
}

#[test]
fn with_no_time_left_each_property_is_listed_and_time_is_the_reason() {
    for case in [
        orders("ltl G (ship -> price > 9)\nctl AG EF ended"),
        process("P = (c?x -> P)\nalpha c = integer\n--@ invariant c >= 0\n--@ ltl G F c"),
        python("n: int\nx = n\ninvarspec('x = n')\nltlspec('F x = n')"),
        crate::support::model("agents a\nvar x: bool\nmove m by a { }\ncheck AG TRUE\nquery x"),
    ] {
        let report = case.within_seconds(0).report();
        let verdicts: Vec<_> = report.properties.iter().map(|property| property.verdict).collect();
        assert_eq!(verdicts, [Verdict::Undecided; 2], "{}", report.render());
        assert!(report.diagnostics.iter().all(|found| found.message.contains("time ran out")), "{}", report.render());
    }
}
