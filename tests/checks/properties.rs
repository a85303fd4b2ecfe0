use crate::support::{body, file, folder, process, run, run_in};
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
