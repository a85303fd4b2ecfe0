//! Systems of local protocols.

mod conformance;
mod projection;

use crate::support::{Case, file, folder, run, run_in};
use scribble_check::Verdict;

const ROLES: [&str; 3] = ["A", "B", "C"];

/// The local protocol `P` of one of so many roles.
fn local(role: &str, roles: usize, body: &str) -> String {
    let header: Vec<String> = ROLES[..roles].iter().map(|role| format!("role {role}")).collect();
    format!("local protocol P at {role}({}) {{\n{body}\n}}\n", header.join(", "))
}

/// The bodies of A, B and so on.
fn text(bodies: &[&str]) -> String {
    bodies.iter().zip(ROLES).map(|(body, role)| local(role, bodies.len(), body)).collect()
}

fn system(bodies: &[&str]) -> Case {
    file(&text(bodies))
}

#[test]
fn both_headers_are_read() {
    file("local protocol P(self A, role B) { m() to B; } local protocol P at B(role A, role B) { m() from A; }")
        .is_proved();
}

#[test]
fn sends_may_cross() {
    system(&["a() to B; b() from B;", "b() to A; a() from A;"]).is_proved();
}

#[test]
fn roles_that_wait_for_each_other_deadlock() {
    system(&["«b() from B;» a() to B;", "a() from A; b() to A;"]).fails("deadlock");
    system(&["a() to B;", "a() from A; «b() from A;»"]).fails("deadlock");
}

#[test]
fn a_message_must_be_expected_and_read() {
    let report = system(&["choice at A { a() to B; } or { b() to B; }", "«a() from A;»"]).fails("unread-message");
    assert_eq!(report.diagnostics[0].message, "A can send `b`; B expects `a`");
    system(&["a() to B; «b() to B;»", "a() from A;"]).fails("unread-message");
}

#[test]
fn a_receiver_may_accept_more_than_is_sent() {
    system(&["@[x > 5] a(x: Int) to B;", "choice at A { @[y > 0] a(y: Int) from A; } or { b() from A; }"]).is_proved();
}

#[test]
fn an_assumption_must_be_kept_by_the_sender() {
    let report = system(&["@[x >= 0] a(x: Int) to B;", "«@[y > 0]» a(y: Int) from A;"]).fails("broken-assumption");
    assert_eq!(run(&report), ["a(x = 0)"]);
    system(&["@[x <= 256] a(x: Nat) to B;", "«a(y: u8) from A;»"]).fails("broken-assumption");
}

#[test]
fn an_assumption_may_rest_on_a_third_role() {
    let relay = |promise: &str, assumption: &str| {
        system(&[
            "@[x > 0] a(x: Int) to B;",
            &format!("a(x: Int) from A; {promise} b(y: Int) to C;"),
            &format!("{assumption} b(y: Int) from B;"),
        ])
    };
    relay("@[y > x]", "@[y >= 2]").is_proved();
    relay("@[y >= x]", "«@[y >= 2]»").fails("broken-assumption");
}

#[test]
fn a_payload_must_be_readable() {
    system(&["a(x: Int) to B;", "«a(x: String) from A;»"]).fails("type-mismatch");
}

#[test]
fn a_sender_needs_a_value_for_all_that_it_may_have_received() {
    let reply = |assertion: &str| format!("a(x: Int) from A; {assertion} b(y: Int) to A;");
    system(&["@[x < 9] a(x: Int) to B; b(y: Int) from B;", &reply("@[x < y && y < 10]")]).is_proved();
    system(&["@[x < 10] a(x: Int) to B; b(y: Int) from B;", &reply("«@[x < y && y < 10]»")]).fails("no-progress");
}

#[test]
fn a_sender_may_run_ahead_without_bound() {
    let source =
        "rec L [n: Int = 0] { choice at A { @[x = n] m(x: Int) to B; continue L [n + 1]; } or { end() to B; } }";
    let sink = |step: u32, assumption: &str| {
        format!(
            "rec L [k: Int = 0] {{ choice at A {{ {assumption} m(x: Int) from A; continue L [k + {step}]; }} or {{ end() from A; }} }}"
        )
    };
    system(&[source, &sink(1, "@[x = k]")]).is_proved();
    let report = system(&[source, &sink(2, "«@[x = k]»")]).fails("broken-assumption");
    assert_eq!(run(&report), ["m(x = 0)", "m(x = 1)"]);
}

#[test]
fn a_window_keeps_messages_in_flight() {
    let sender = |invariant: &str| {
        format!(
            "{invariant} rec L [credit: Int = 3] {{ choice {{
               @[credit > 0] data() to B; continue L [credit - 1];
             }} or {{ more() from B; «continue L [credit + 1];» }} }}"
        )
    };
    let unmarked = sender("@[credit <= 3]").replace(['«', '»'], "");
    system(&[&unmarked, "rec L { data() from A; more() to A; continue L; }"]).is_proved();
    system(&[&sender("@[credit <= 3]"), "more() to A; rec L { data() from A; more() to A; continue L; }"])
        .fails("broken-invariant");
}

#[test]
fn messages_that_pile_up_in_every_order_are_undecided() {
    let source = "rec L { choice at A { «m() to B;» continue L; } or { end() to B; go() to C; } }";
    let sink = "go() from C; rec L { choice at A { m() from A; continue L; } or { end() from A; } }";
    system(&[source, sink, "go() from A; go() to B;"]).is_undecided("undecided");
}

#[test]
fn a_role_starves_behind_a_loop_that_need_not_end() {
    let pinging = "rec L { choice at A { ping() to B; pong() from B; continue L; } or { end() to B; go() to C; } }";
    let ponging = "rec L { choice at A { ping() from A; pong() to A; continue L; } or { end() from A; } }";
    system(&[pinging, ponging, "go() from A;"]).is_proved();
    system(&[pinging, ponging, "«go() from A;»"]).unfair().fails("starvation");
    system(&["rec L { ping() to B; pong() from B; continue L; }", ponging, "«go() from A;»"]).fails("starvation");
}

#[test]
fn a_fault_is_found_beside_a_loop_that_never_ends() {
    let looping = ["rec L { m() to B; continue L; }", "rec L { m() from A; continue L; }", "«m() to A;»"];
    system(&looping).fails("unread-message");
}

#[test]
fn both_orders_of_a_race_are_tried() {
    let first_of = "choice { a() from B; b() from C; } or { b() from C; «c() from B;» }";
    system(&[first_of, "a() to A;", "b() to A;"]).fails("unread-message");
}

#[test]
fn identical_messages_are_told_apart_by_their_values() {
    let server = "m(x: Int) from A; choice at B { @[x > 0 && k = 1] r(k: Int) to A; n() from A; } or { @[x <= 0 && k = 2] r(k: Int) to A; }";
    system(&[
        "m(x: Int) to B; choice at B { @[k = 1] r(k: Int) from B; n() to B; } or { @[k = 2] r(k: Int) from B; }",
        server,
    ])
    .is_proved();
    system(&["m(x: Int) to B; «@[k = 1]» r(k: Int) from B; n() to B;", server]).fails("broken-assumption");
}

#[test]
fn calls_and_parallel_blocks_are_expanded() {
    let ask = "aux local protocol Ask(self X, role Y) { q() to Y; r() from Y; }\n";
    let server = "q() from A; r() to A;";
    file(&(text(&["par { do Ask(A, B); } and { do Ask(A, C); }", server, server]) + ask)).is_proved();
}

#[test]
fn a_connection_is_made_before_it_is_used() {
    let explicit = |bodies: &[&str]| file(&text(bodies).replace("local protocol", "explicit local protocol"));
    explicit(&["hello() connect A to B; m() from B;", "hello() connect A to B; m() to A;"]).is_proved();
    explicit(&["«m() to B;»", "hello() connect A to B; m() from A;"]).fails("connection");
}

#[test]
fn without_its_partners_a_protocol_gets_the_checks_that_need_none() {
    file("local protocol «P»(self A, role B) { m() to B; }").warns("missing-partner");
    file("local protocol P(self A, role B) { @[«y» > 0] m(x: Int) to B; }").fails("unknown-variable");
    file("local protocol P(self A, role B) { «@[x > 0 && x < 1]» m(x: Int) to B; }").fails("unsatisfiable");
}

#[test]
fn a_role_has_one_local_protocol() {
    file(&(text(&["m() to B;", "m() from A;"]) + "local protocol P at «A»(role A, role B) { m() to B; }"))
        .fails("duplicate-name");
}

#[test]
fn a_partner_may_be_imported() {
    let client = |label: &str| format!("module Client; import Server;\n{}", local("A", 2, &format!("{label}() to B;")));
    let server = format!("module Server;\n{}", local("B", 2, "m() from A;"));
    for (label, status, wanted) in [("m", 0, "Client.scr: proved"), ("n", 1, "Server.scr:3:1: error[unread-message]")] {
        let scratch = folder(&[("Client.scr", &client(label)), ("Server.scr", &server)]);
        let ended = run_in(scratch.path(), &["--format", "short", "Client.scr"]);
        assert!(ended.status == status && ended.output.contains(wanted), "{}", ended.output);
    }
}

#[test]
fn a_property_sees_every_order_of_the_sends() {
    let crossing = text(&["a() to B; b() from B;", "b() to A; a() from A;"]);
    file(&format!("{crossing}//@ ltl F a && F b")).is_proved();
    let report = file(&format!("{crossing}//@ «ltl !b U a»")).fails("property-fails");
    assert_eq!(run(&report)[0], "b()");
}

#[test]
fn a_property_of_an_unbounded_stream_is_refuted_or_undecided() {
    let stream = text(&["rec L { @[x > 0] m(x: Int) to B; continue L; }", "rec L { m(x: Int) from A; continue L; }"]);
    file(&format!("{stream}//@ «invariant x > 1»")).fails("property-fails");
    file(&format!("{stream}//@ invariant x > 0")).gives(Verdict::Proved, &[]);
}

#[test]
fn both_sides_may_keep_many_counters() {
    let list = |item: fn(usize) -> String, separator| (1..=15).map(item).collect::<Vec<_>>().join(separator);
    let declared = list(|n| format!("c{n}: Int = {n}"), ", ");
    let (fields, updates) = (list(|n| format!("x{n}: Int"), ", "), list(|n| format!("c{n} + step"), ", "));
    let condition = list(|n| format!("x{n} > c{n}"), " && ");
    let body =
        |way| format!("rec L [{declared}] {{ @[{condition}] m(step: Int, {fields}) {way}; continue L [{updates}]; }}");
    file(&text(&[&body("to B"), &body("from A")])).is_proved();
}

#[test]
fn a_loop_in_one_block_does_not_serve_another() {
    let beside_a_loop =
        |way: &str, block: &str| format!("par {{ rec L {{ beat() {way}; continue L; }} }} and {{ {block} }}");
    system(&[&beside_a_loop("to B", "x() from B;"), &beside_a_loop("from A", "x() to A;")]).is_proved();
    system(&[&beside_a_loop("to B", "«x() from B;» y() to B;"), &beside_a_loop("from A", "y() from A; x() to A;")])
        .fails("starvation");
}

#[test]
fn some_role_must_make_the_first_connection() {
    let text = text(&["«connect B to A;» m() to B;", "connect A to B; m() from A;"]);
    file(&text.replace("local protocol", "explicit local protocol")).fails("deadlock");
}

#[test]
fn an_assumption_must_be_kept_though_its_role_could_do_something_else() {
    let sender = |credit: u32| {
        format!(
            "rec L [c: Int = {credit}] {{ choice {{ @[c > 0] data() to B; continue L [c - 1]; }}
             or {{ grant(n: Nat) from B; continue L [c + n]; }} }}"
        )
    };
    let receiver = "rec L [used: Int = 0] { choice { «@[used < 2]» data() from A; continue L [used + 1]; }
        or { @[used > 0 && n = used] grant(n: Nat) to A; continue L [0]; } }";
    system(&[&sender(2), &receiver.replace(['«', '»'], "")]).is_proved();
    system(&[&sender(3), receiver]).fails("broken-assumption");
}

#[test]
fn branches_that_accept_one_message_must_agree_on_the_end() {
    system(&["a(x: Int) to B;", "choice { «a(x: Int) from A;» } or { @[x > 5] a(x: Int) from A; z() from A; }"])
        .fails("unclear-end");
}

#[test]
fn a_role_that_will_never_send_does_not_hold_up_its_listener() {
    let sender = "rec L { choice { more() to B; more() to C; continue L; } or { stop() to B; stop() to C; } }";
    let relay =
        |last: &str| format!("rec L {{ choice {{ more() from A; continue L; }} or {{ stop() from A; {last} }} }}");
    let listener =
        "rec L { choice { more() from A; continue L; } or { stop() from A; } or { pause() from B; continue L; } }";
    system(&[sender, &relay(""), listener]).is_proved();
    system(&[sender, &relay("«pause() to C;»"), listener]).fails("unread-message");
}
