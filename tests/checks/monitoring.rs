use crate::support::{finish, folder, program, wrapped};
use serde_json::Value;

/// Each message is `from to label values`. Gives the report's entry for the file.
fn monitored(body: &str, messages: &[&str], options: &[&str]) -> Value {
    let line = |message: &&str| match message.splitn(4, ' ').collect::<Vec<_>>()[..] {
        [from, to, label, values] => {
            format!(r#"{{"from": "{from}", "to": "{to}", "label": "{label}", "values": {values}}}"#)
        }
        _ => message.to_string(),
    };
    let files = folder(&[("p.nuscr", &wrapped(body))]);
    let arguments = [&["monitor", "p.nuscr", "-", "--format", "json"], options].concat();
    let finished =
        finish(&mut program(files.path(), &arguments), &messages.iter().map(line).collect::<Vec<_>>().join("\r\n"));
    serde_json::from_str::<Value>(&finished.output).unwrap()["files"][0].take()
}

/// Gives `passed`, or the code, the line of the log and the line of the protocol.
fn judged(body: &str, messages: &[&str], options: &[&str]) -> String {
    let file = monitored(body, messages, options);
    match &file["diagnostics"][0] {
        Value::Null => file["verdict"].as_str().unwrap().into(),
        found => format!("{} {} {}", found["code"].as_str().unwrap(), file["log_line"], found["line"]),
    }
}

#[test]
fn the_first_violation_has_its_line_in_the_log_and_in_the_protocol() {
    let body = "ask(x: u8) from A to B;\n@[y > x]\ntell(y: int) from B to A;";
    let ask = r#"A B ask {"x": 7}"#;
    assert_eq!(judged(body, &[ask, "", "B A tell [8]"], &["--complete"]), "passed");
    assert_eq!(judged(body, &[ask], &[]), "passed");
    assert_eq!(judged(body, &[ask], &["--complete"]), "nonconforming null 4");
    assert_eq!(judged(body, &[ask, "B A tell [7]", "nonsense"], &[]), "nonconforming 2 3");
    assert_eq!(judged(body, &["B A tell [7]", ask], &[]), "nonconforming 1 2");
    assert_eq!(judged(body, &[ask, "B A tell [8]", ask], &[]), "nonconforming 3 1");
    for wrong in [
        "A B ask [256]",
        "A B ask [1.5]",
        "A B ask [\"1\"]",
        "A B ask {}",
        "A B ask [1, 2]",
        "B A ask [1]",
        "A B other []",
    ] {
        assert_eq!(judged(body, &[wrong], &[]), "nonconforming 1 2", "{wrong}");
    }
    assert_eq!(judged(body, &[ask, "{"], &[]), "syntax 2 1");
}

#[test]
fn values_of_any_size_are_exact() {
    let body = "a(s: string, n: u64, r: Real, t: Token) from A to B;\n@[u = s && len(u) = 9 && u != \"forbidden\" && m = n + 1 && q < r && v = t]\nb(u: string, m: int, q: Real, v: Token) from B to A;";
    let first = r#"A B a ["café time", 18446744073709551615, 1e-2, {"k": [1]}]"#;
    assert_eq!(
        judged(body, &[first, r#"B A b ["caf\u00e9 time", 18446744073709551616, "1/101", {"k":[1]}]"#], &[]),
        "passed"
    );
    assert_eq!(
        judged(body, &[first, r#"B A b ["café tame", 18446744073709551616, 0, {"k":[1]}]"#], &[]),
        "nonconforming 2 3"
    );
}

#[test]
fn a_string_outlives_the_many_that_come_after_it() {
    let body = "a(key: string) from A to B; rec L {\n@[(s = key) = same && s != \"a long literal\"]\nb(s: string, same: bool) from A to B; continue L; }";
    let others: Vec<String> = (0..3_000).map(|number| format!(r#"A B b ["another string {number}", false]"#)).collect();
    let log = |last| {
        [r#"A B a ["the first string"]"#]
            .into_iter()
            .chain(others.iter().map(String::as_str))
            .chain([last])
            .collect::<Vec<_>>()
    };
    assert_eq!(judged(body, &log(r#"A B b ["the first string", true]"#), &[]), "passed");
    assert_eq!(judged(body, &log(r#"A B b ["the first string", false]"#), &[]), "nonconforming 3002 3");
    assert_eq!(judged(body, &log(r#"A B b ["a long literal", false]"#), &[]), "nonconforming 3002 3");
}

#[test]
fn independent_messages_come_in_any_order() {
    let body = "a() from A to B;\nc() from C to D;\nb() from B to C;";
    assert_eq!(judged(body, &["C D c []", "A B a []", "B C b []"], &["--complete"]), "passed");
    assert_eq!(judged(body, &["C D c []", "B C b []", "A B a []"], &[]), "nonconforming 2 2");
}

#[test]
fn a_sender_may_stay_ahead_and_the_first_wrong_line_is_still_found() {
    let body = "rec L { a(x: int) from A to B;\n@[y = x]\nb(y: int) from B to C; continue L; }";
    let ahead = (0..20).map(|sent| format!("A B a [{sent}]"));
    let mut log: Vec<String> =
        ahead.chain((0..500).flat_map(|at| [format!("A B a [{}]", at + 20), format!("B C b [{at}]")])).collect();
    assert_eq!(judged(body, &log.iter().map(String::as_str).collect::<Vec<_>>(), &[]), "passed");
    log[701] = "B C b [0]".into();
    assert_eq!(judged(body, &log.iter().map(String::as_str).collect::<Vec<_>>(), &[]), "nonconforming 702 3");
}

#[test]
fn a_line_with_no_roles_may_be_any_message_with_its_label() {
    let labels = [r#"{"label": "a"}"#, r#"{"label": "b"}"#, r#"{"label": "a"}"#];
    assert_eq!(judged("a() from A to B; a() from C to D; b() from D to C;", &labels, &["--complete"]), "passed");
}

#[test]
fn a_protocol_is_refused_for_its_names_types_and_scope_but_not_for_progress() {
    let first = "a(x: int) from A to B;\n";
    for (second, verdict) in [
        ("@[y > z] b(y: int) from B to C;", "unknown-variable null 3"),
        ("@[y > true] b(y: int) from B to C;", "type-mismatch null 3"),
        ("@[y > x] b(y: int) from C to B;", "unknown-variable null 3"),
        ("@[x > 0] b() from C to B;", "unknown-variable null 3"),
        ("b(x) from C to B;", "unknown-variable null 3"),
        ("@[y > z] b(y: int) from B to C; c(z: int) from B to C;", "unknown-variable null 3"),
        ("//@ invariant z > 0", "unknown-variable null 3"),
        ("@[x > y && y > 6] b(y: int) from B to C;", "passed"),
    ] {
        assert_eq!(judged(&format!("{first}{second}"), &["A B a [7]"], &[]), verdict, "{second}");
    }
}

#[test]
fn a_sender_may_be_allowed_to_infer_what_it_has_not_seen() {
    let body = "@[x < 5] a(x: int) from A to B;\n@[y > x] b(y: int) from C to B;";
    assert_eq!(judged(body, &["A B a [1]", "C B b [5]"], &["--infer-knowledge"]), "passed");
    assert_eq!(judged(body, &["A B a [1]", "C B b [1]"], &["--infer-knowledge"]), "nonconforming 2 3");
}

#[test]
fn a_division_by_zero_is_a_violation_unless_the_rest_settles_the_result() {
    let share = |assertion: &str, parts: &str| {
        let body = format!("a(n: int) from A to B;\n@[{assertion}] b(y: int) from B to A;");
        judged(&body, &[&format!("A B a [{parts}]"), "B A b [0]"], &[])
    };
    assert_eq!(share("y = 1 / n", "2"), "passed");
    assert_eq!(share("y = 1 / n", "0"), "division-by-zero 2 3");
    assert_eq!(share("y = 1 % n + 1", "0"), "division-by-zero 2 3");
    assert_eq!(share("y = 1 / n || n = 0", "0"), "passed");
    let update = "rec L [k<A>: int = 1] { a(n: int) from A to B;\ncontinue L [k / n]; }";
    assert_eq!(judged(update, &["A B a [1]", "A B a [1]"], &[]), "passed");
    assert_eq!(judged(update, &["A B a [1]", "A B a [0]"], &[]), "division-by-zero 2 3");
    assert_eq!(judged(&update.replace("= 1", "= 1 / 0"), &[], &[]), "division-by-zero null 2");
}

#[test]
fn an_assertion_that_cannot_be_evaluated_leaves_undecided_a_log_that_meets_it() {
    let body = "a(x: Date) from A to B;\n@[y > x && n > 0] b(y: Date, n: int) from B to A;\nc() from A to B;";
    assert_eq!(judged(body, &["A B a [5]"], &[]), "passed");
    assert_eq!(judged(body, &["A B a [5]", "B A b [1, 1]", "A B c []"], &[]), "unsupported-type null 3");
    assert_eq!(judged(body, &["A B a [5]", "B A b [1, 0]"], &[]), "nonconforming 2 3");
    assert_eq!(judged(body, &["A B a [5]", "B A b [1, 1]", "A B a [5]"], &[]), "nonconforming 3 4");
    let early = "a() from A to B;\n@[y > 0] b(y: Date) from C to D;";
    assert_eq!(judged(early, &["C D b [1]"], &[]), "unsupported-type null 3");
    let looping = "a(x: Date) from A to B;\n@[x > 0] rec L { b() from A to B; continue L; }";
    assert_eq!(judged(looping, &["A B a [5]", "A B b []"], &[]), "unsupported-type null 3");
    let updated = "rec L [d: Date = 0] { b() from A to B; continue L [d + 1]; }";
    assert_eq!(judged(updated, &["A B b []"], &[]), "unsupported-type null 2");
}

#[test]
fn invariants_are_checked_however_they_are_written() {
    for property in ["invariant x <= y", "ltl G x <= y", "ctl AG x <= y", "ctl !EF x > y", "ltl G x <= y & F b"] {
        let body = format!("rec L {{ a(x: int) from A to B; b(y: int) from B to A; continue L; }}\n//@ {property}");
        assert_eq!(judged(&body, &["A B a [5]", "B A b [5]", "A B a [4]"], &[]), "passed", "{property}");
        assert_eq!(judged(&body, &["A B a [5]", "B A b [5]", "A B a [6]"], &[]), "property-fails 3 3", "{property}");
        let huge = ["A B a [5]", "B A b [99999999999999999999]", "A B a [6]", "B A b [7]", "A B a [8]"];
        assert_eq!(judged(&body, &huge, &[]), "property-fails 5 3", "{property}");
    }
}

#[test]
fn invariants_hold_at_the_start_and_the_end_and_read_loop_variables_and_strings() {
    let counting =
        "rec L [n: int = 0] { choice at A { a() from A to B; continue L [n + 1]; } or { e() from A to B; } }";
    let with = |invariant: &str, log: &[&str]| judged(&format!("{counting}\n//@ invariant {invariant}"), log, &[]);
    assert_eq!(with("n < 2", &["A B a []", "A B a []"]), "passed");
    assert_eq!(with("n < 2", &["A B a []", "A B a []", "A B e []"]), "property-fails 3 3");
    assert_eq!(with("n > 0", &[]), "property-fails null 3");
    assert_eq!(with("ended -> n > 0", &["A B a []", "A B e []"]), "passed");
    assert_eq!(with("ended -> n > 0", &["A B e []"]), "property-fails 1 3");
    let named = "a(s: string) from A to B; b(t: string) from B to A;\n//@ invariant s != t";
    let first = r#"A B a ["a long string"]"#;
    assert_eq!(judged(named, &[first, r#"B A b ["a long strong"]"#], &[]), "passed");
    assert_eq!(judged(named, &[first, r#"B A b ["a long string"]"#], &[]), "property-fails 2 3");
}

#[test]
fn invariants_see_the_order_of_the_log() {
    let body = "pay(x: int) from A to B; ship() from C to B;\n//@ invariant ship -> x > 0";
    assert_eq!(judged(body, &["A B pay [1]", "C B ship []"], &[]), "passed");
    assert_eq!(judged(body, &["C B ship []", "A B pay [1]"], &[]), "property-fails 1 3");
    let pairs = "rec L { a(x: int) from A to B; c(y: int) from C to D; continue L; }\n//@ invariant x <= y";
    assert_eq!(judged(pairs, &["C D c [1]", "C D c [9]", "A B a [5]", "A B a [6]"], &[]), "passed");
    assert_eq!(judged(pairs, &["C D c [9]", "C D c [1]", "A B a [5]"], &[]), "property-fails 3 3");
    let identical = "a(x: int) from A to B; a(z: int) from A to B; c(y: int) from C to D;\n//@ invariant x <= y";
    assert_eq!(judged(identical, &["A B a [1]", "A B a [9]", "C D c [2]"], &[]), "passed");
    assert_eq!(judged(identical, &["C D c [2]", "A B a [1]", "A B a [9]"], &[]), "undecided null 3");
    let either = "a(x: int) from A to B; a(y: int) from C to D;\n//@ invariant x <= y";
    assert_eq!(judged(either, &[r#"{"label":"a","values":[1]}"#], &[]), "undecided null 3");
}

#[test]
fn what_a_log_cannot_settle_is_named() {
    let report = monitored("a() from A to B;\n//@ ltl F a\n//@ invariant !stuck", &["A B a []"], &[]);
    assert_eq!(report["verdict"], "passed");
    let notes = report["notes"].as_array().unwrap();
    assert!(notes.len() == 1 && notes[0]["line"] == 3 && notes[0].to_string().contains("cannot settle `ltl F a`"));
}

#[test]
fn a_violation_names_the_rule_that_is_broken() {
    let says = |body: &str, log: &[&str], words: &str| {
        let message = &monitored(body, log, &[])["diagnostics"][0]["message"];
        assert!(message.as_str().unwrap().contains(words), "{message}");
    };
    let call = "a(id: int) from A to B; @[n > 0] b(id, n: u8) from B to A;";
    says(call, &["A B a [7]", "B A b [8, 1]"], "`id` was 7");
    says(call, &["A B a [7]", "B A b [7, 256]"], "`n` is 256, which is outside its type");
    says(call, &["A B a [7]", "B A b [7, 0]"], "not allowed with these values");
    says("a(int) from A to B, C;", &["A B a [7]", "A C a [8]"], "its first receiver got other values");
    says("rec L [n: nat = 0] { a() from A to B; continue L [n - 1]; }", &["A B a []"], "a loop's invariant");
}

#[test]
fn an_assertion_that_cannot_be_evaluated_binds_every_branch_that_its_sender_cannot_rule_out() {
    let branches = |receivers: &str| {
        format!(
            "o(a: Date) from A to C; choice at A {{ l() from A to {receivers};\n@[c > a] s(c: Date) from C to B; }}
             or {{ r() from A to {receivers}; s(c: Date) from C to B; }}"
        )
    };
    let [date, right, reply] = ["A C o [1]", "A B r []", "C B s [2]"];
    assert_eq!(judged(&branches("B"), &[date, right], &[]), "passed");
    assert_eq!(judged(&branches("B"), &[date, right, reply], &[]), "unsupported-type null 3");
    assert_eq!(judged(&branches("B"), &[date, reply], &[]), "unsupported-type null 3");
    assert_eq!(judged(&branches("B, C"), &[date, right, "A C r []", reply], &[]), "passed");
    let later = "a() from A to B; s(c: Date) from C to D;\n@[d > c] s(d: Date) from C to D;";
    assert_eq!(judged(later, &["C D s [1]"], &[]), "passed");
    assert_eq!(judged(later, &["C D s [1]", "C D s [2]"], &[]), "unsupported-type null 3");
}

#[test]
fn an_early_message_that_depends_on_a_long_loop_passes_only_if_it_is_confirmed() {
    let body = "rec L [i<A>: int = 0] { choice at A { @[i < 100] a() from A to B; continue L [i + 1]; }
        or { @[i = 100] e() from A to B;
             choice at A { @[i = 100] p() from A to B; c() from C to D; } or { @[i > 100] q() from A to B; d() from C to D; } } }";
    assert_eq!(judged(body, &["C D c []"], &[]), "passed");
    assert_eq!(judged(body, &["C D d []"], &[]), "undecided null 2");
}

mod blocks;
mod sessions;
