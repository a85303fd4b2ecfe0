use crate::support::{body, file, help, run};
use scribble_check::Verdict;

#[test]
fn progress_fails_with_the_values_that_show_it() {
    let report = body("@[7 <= x && x < 10] m(x: Int) from A to B;\n«@[x > y && y > 6]» n(y: Int) from B to A;")
        .fails("no-progress");
    assert_eq!(run(&report), ["m(x = 7)"]);
    assert_eq!(help(&report), "change `7 <= x` to `x >= 8` on line 2");
    body("@[8 <= x && x < 10] m(x: Int) from A to B; @[x > y && y > 6] n(y: Int) from B to A;").is_proved();
}

#[test]
fn a_choice_needs_one_open_branch_and_no_dead_one() {
    let choice = |head: &str, left: &str, right: &str| {
        body(&format!(
            "@[x > -5] m(x: Int) from A to B; {head} {{ {left} l() from B to A; }} or {{ {right} r() from B to A; }}"
        ))
    };
    choice("choice at B", "@[x > 0]", "@[x <= 0]").is_proved();
    assert_eq!(run(&choice("«choice at B»", "@[x > 0]", "@[x < 0]").fails("no-progress")), ["m(x = 0)"]);
    choice("choice at B", "", "«@[x < -5]»").fails("unsatisfiable");
    choice("choice at B", "@[x > 0]", "«@[x < -5]»").fails("unsatisfiable");
}

#[test]
fn a_contradiction_labels_only_the_assertions_that_clash() {
    let report = body(
        "@[x > 0] a(x: Int) from A to B; @[w > x] b(w: Int) from A to B; @[y > x] c(y: Int) from B to A;
         «@[z < 0 && z > y]» d(z: Int) from A to B;",
    )
    .fails("unsatisfiable");
    let mut labelled: Vec<&str> =
        report.diagnostics[0].labels.iter().map(|label| report.sources.text(label.span)).collect();
    labelled.sort_unstable();
    assert_eq!(labelled, ["@[x > 0]", "@[y > x]", "@[z < 0 && z > y]"]);
}

#[test]
fn a_branch_is_dead_only_if_it_is_dead_at_every_call() {
    let calling = |first: i32, second: i32, guard: &str| {
        file(&format!(
            "global protocol P(role A, role B) {{ do Q(A, B); @'[{first}]' do Q(A, B); @'[{second}]' }}
             aux global protocol Q(role A, role B) @'[n: int = 0]' {{ choice at A {{ {guard} l() from A to B; }} or {{ r() from A to B; }} }}"
        ))
    };
    calling(0, 1, "@[n > 0]").is_proved();
    calling(0, -1, "«@[n > 0]»").fails("unsatisfiable");
}

#[test]
fn a_guard_belongs_at_the_start_of_a_branch() {
    body("@[x < 10] m(x: Int) from A to B; «@[x < 8]» n(y: Int) from C to D;").fails("non-local-assertion");
    body("@[x < 10] m(x: Int) from A to B; «@[x < 20]» n() from B to A;").warns("non-local-assertion");
    body("m(x: Int) from A to B; choice at A { rec L { @[x > 0] l() from A to B; continue L; } } or { r() from A to B; }").is_proved();
}

#[test]
fn checking_goes_on_after_a_fault() {
    body("m(x: Int) from A to B; «@[2 * y = x]» n(y: Int) from B to A; @[2 * z = x] o(z: Int) from A to B; «@[w < w]» p(w: Int) from B to A;")
        .gives(Verdict::Failed, &["no-progress", "unsatisfiable"]);
}

#[test]
fn a_forwarded_value_is_not_chosen_again() {
    body("m(x: Int) from A to B; «@[x > 0 && y > x]» n(x, y: Int) from B to C;").fails("no-progress");
}

#[test]
fn operators_have_the_precedence_of_c() {
    for truth in [
        "1 + 2 * 3 = 7",
        "TRUE || false && False",
        "not false && !(1 > 2)",
        "false => false => false",
        "-7 / 2 = -4 && -7 % 2 == 1",
        "1 < 2 = true",
        "8 - 3 - 2 <> 7",
    ] {
        body(&format!("@[b && b = ({truth})] m(b: Bool) from A to B;")).is_proved();
    }
}

#[test]
fn types_have_their_ranges() {
    assert_eq!(
        run(&body("m(x: u8) from A to B; «@[y > x]» n(y: u8) from B to A;").fails("no-progress")),
        ["m(x = 255)"]
    );
    assert_eq!(
        run(&body("m(x: i64) from A to B; «@[y = -x]» n(y: i64) from B to A;").fails("no-progress")),
        ["m(x = -9223372036854775808)"]
    );
    assert_eq!(
        run(&body("m(x: Nat) from A to B; «@[y < x]» n(y: Nat) from B to A;").fails("no-progress")),
        ["m(x = 0)"]
    );
    body("m(x: u8) from A to B; @[y > x] n(y: u16) from B to A;").is_proved();
    body("@[x = 100000000000000000000000000000] m(x: Int) from A to B; «@[y > x]» n(y: u64) from B to A;")
        .fails("unsatisfiable");
}

#[test]
fn reals_are_dense_and_integers_are_not() {
    body("m(x: Real) from A to B; @[x < y && y < x + 0.001] n(y: Real) from B to A;").is_proved();
    body("m(x: Real) from A to B; @[y <= x && x < y + 1] n(y: Int) from B to A;").is_proved();
    assert_eq!(
        run(&body("@[x = 0.5 || x = 1] m(x: Real) from A to B; «@[y = x]» n(y: Int) from B to A;").fails("no-progress")),
        ["m(x = 0.5)"]
    );
}

#[test]
fn strings_have_equality_and_length() {
    body("@[len(s) > 0] m(s: String) from A to B; @[t != s && len(t) = len(s)] n(t: String) from B to A;").is_proved();
    assert_eq!(
        run(&body("m(s: String) from A to B; «@[t != s && len(t) = len(s)]» n(t: String) from B to A;")
            .fails("no-progress")),
        ["m(s = \"\")"]
    );
    body("«@[s = \"é\" && len(s) = 2]» m(s: String) from A to B;").fails("unsatisfiable");
}

#[test]
fn declared_aliases_are_the_built_in_types() {
    file(r#"type <java> "java.lang.Long" from "rt.jar" as Price; global protocol P(role A, role B) { «@[0 < p && p < 1]» m(p: Price) from A to B; }"#).fails("unsatisfiable");
}

#[test]
fn opaque_types_have_only_equality() {
    body("m(d: Date) from A to B; @[e != d] n(e: Date) from B to A;").is_proved();
    body("m(d: Date) from A to B; @[«e» > d] n(e: Date) from B to A;").is_undecided("unsupported-type");
    body("@[«d» > 0] m(d: Date) from A to B; n(x: Int) from B to A; «@[2 * y = x]» o(y: Int) from A to B;")
        .gives(Verdict::Failed, &["unsupported-type", "no-progress"]);
    // The part that cannot be read may be what rules the bad run out.
    body("@[«d» > x] m(d: Date, x: Int) from A to B; @[2 * y = x] n(y: Int) from B to A;")
        .is_undecided("unsupported-type");
}

#[test]
fn a_divisor_must_not_be_zero() {
    let report = body("m(x: Int) from A to B; «@[y = 10 / x]» n(y: Int) from B to A;").fails("division-by-zero");
    assert_eq!(run(&report), ["m(x = 0)"]);
    body("«@[10 % y = 0]» n(y: Int) from B to A;").fails("division-by-zero");
    body("@[10 % y = 0 && y != 0] n(y: Int) from B to A;").is_proved();
    body("m(x: Int) from A to B; @[x = 0 || y = 10 / x] n(y: Int) from B to A;").is_proved();
}

#[test]
fn a_remainder_of_a_chosen_value_is_judged_exactly() {
    let parity = "@[0 <= x && x <= 2] m(x: Int) from A to B; «@[0 <= z && z <= 3 && z % 2 >= x && 0 <= w && w <= 3]» n(z: Int, w: Int) from B to A;";
    assert_eq!(run(&body(parity).fails("no-progress")), ["m(x = 2)"]);
    let nested = "@[-1 <= x && x <= 2] m(x: Int) from A to B; «@[y % 3 <= x && (z <= y % -2 / 3 || z % 2 != -2 * x - 1)]» n(y: Int, z: Int) from A to B;";
    assert_eq!(run(&body(nested).fails("no-progress")), ["m(x = -1)"]);
}

#[test]
fn products_are_decided_where_they_can_be() {
    body("m(x: Int, y: Int) from A to B; @[z = x * y] n(z: Int) from B to A;").is_proved();
    body("@[0 <= x && x <= 2] m(x: Int) from A to B; «@[y * y = x]» n(y: Int) from B to A;").fails("no-progress");
    body("«@[x > 0 && y > 0 && x * x * x + y * y * y = z * z * z]» m(x: Int, y: Int, z: Int) from A to B;")
        .is_undecided("undecided");
}

#[test]
fn a_variable_outlives_its_choice_only_if_every_branch_declares_it() {
    let choosing = |first: &str, second: &str, last: &str| {
        body(&format!(
            "rec Loop {{ choice at A {{ {first} from A to B; }} or {{ {second} from A to B; }} }} {last} from A to C;"
        ))
    };
    choosing("msg(x: Int)", "msg(z: Int)", "msg(«z»)").fails("unknown-variable");
    choosing("one(z: Int)", "two(z: Int)", "msg(z)").is_proved();
}
