//! `or at` and `interruptible`.

use crate::support::{body, file, folder, help, run, run_in, wrapped};

const CANCEL: &str = "order(id: Int) from A to B;
    choice at B { done(id) from B to A; thanks() from A to B; } or at A { cancel(id) from A to B; cancelled() from B to A; }";

#[test]
fn each_role_must_learn_the_outcome_unless_it_is_a_service() {
    body(CANCEL).is_proved();
    let gone = CANCEL.replace("thanks() from A to B;", "");
    body(&gone.replace("or at A", "«or at A»")).fails("unclear-end");
    file(&wrapped(&gone).replace("role B", "service role B")).is_proved();
}

#[test]
fn the_decider_waits_in_the_other_branches_and_opens_its_own() {
    body("choice at B { x() from B to C; y() from A to B; } «or at A» { z() from A to B, C; }").fails("unclear-branch");
    body("choice at B { x() from B to A; } «or at A» { z() from B to A; }").fails("unclear-branch");
}

#[test]
fn a_choice_that_two_roles_open_is_offered_a_race() {
    let report = body(&CANCEL.replace("or at A", "or").replace("choice at B", "«choice at B»")).fails("unclear-branch");
    assert!(help(&report).contains("`or at A`"), "{}", help(&report));
}

#[test]
fn a_role_that_is_never_told_finishes_its_branch_but_may_not_loop() {
    body("get() from A to B; choice at B { ok() from B to A; good() from A to C; } or at A { bad() from A to C; }\n//@ ltl F ok\n").is_proved();
    body("rec L { choice at B { data() from B to A; continue L; } «or at A» { bye() from A to C; } }")
        .fails("unclear-end");
}

#[test]
fn properties_see_what_was_sent_in_vain() {
    let report = body(&format!("{CANCEL}\n//@ «ltl G (done -> F thanks)»\n")).fails("property-fails");
    assert_eq!(run(&report), ["order(id = 0)", "done(id = 0)", "cancel(id = 0)", "cancelled()"]);
    body(&format!("{CANCEL}\n//@ «ltl G (cancel -> G !done)»\n")).fails("property-fails");
    body(&format!(
        "{CANCEL}\n//@ ltl G (cancel -> F cancelled)\n//@ ltl G (cancelled -> G !done)\n//@ ctl AG EF ended\n"
    ))
    .is_proved();
    body(&format!("{CANCEL}\n//@ «ctl AG (done -> EF cancel)»\n")).is_undecided("undecided");
}

fn lookup(assertion: &str, found: &str) -> String {
    format!(
        "rec L [last<A>: Int = 0] {{ {assertion} get(id: Int) from A to B;
         choice at B {{ {found} continue L [id]; }} or at A {{ skip() from A to B; continue L [id]; }} }}"
    )
}

#[test]
fn a_late_message_must_be_known_by_its_values() {
    body(&lookup("@[id > last]", "found(id, value: Int) from B to A;")).is_proved();
    body(&lookup("@[id != last]", "«found(id, value: Int) from B to A;»")).fails("late-message");
    let report = body(&lookup("@[id > last]", "«found(value: Int) from B to A;»")).fails("late-message");
    assert!(report.render().contains("still on its way"), "{}", report.render());
}

#[test]
fn an_interrupt_wins_over_the_races_in_its_block() {
    let rest = "k() from A to B; l() from B to A; } with { ha() by A; } bye() from A to B; ok() from B to A;";
    let race = "choice at A { a() from A to B; b() from B to A; } or at B { t() from B to A; }";
    let interrupted = "interruptible { a() from A to B; b() from B to A; } with { hb() by B; }";
    for inner in [race, interrupted] {
        body(&format!("interruptible {{ {inner} {rest}")).is_proved();
    }
    body(&format!("interruptible {{ {}", rest.replace("ha() by A;", "ha() by A; hb() by B;"))).is_proved();
    let crossed = format!("//@ ltl G (t -> G !ha)\ninterruptible {{ {race} {rest}");
    assert_eq!(body(&crossed).report().properties[0].verdict, scribble_check::Verdict::Failed);
}

#[test]
fn a_late_message_can_fit_a_live_one_of_other_types() {
    let asked = |late: &str, live: &str| {
        body(&format!(
            "q() from A to B; choice at B {{ r({late}) from B to A; k() from A to B; }} or at A {{ t() from A to B; {live} }}"
        ))
    };
    asked("v: Nat", "«r(w: Int) from B to A;»").fails("late-message");
    asked("v: Int", "«r(v: Int, z: Int?) from B to A;»").fails("late-message");
    asked("v: Int", "r(w: String) from B to A;").is_proved();
    asked("v: Nat", "@[w < 0] r(w: Int) from B to A;").is_proved();
}

#[test]
fn a_late_message_may_be_read_in_place_of_its_senders_crash() {
    let stored = |ack: &str, again: &str| {
        file(&format!(
            "global protocol P(reliable role C, service role S) {{ put(id: Int) from C to S;
             rec W {{ choice at S {{ {ack} }} or {{ crash from S to C; }}
                      or at C {{ put(id) from C to S; {again} }} }} }}"
        ))
    };
    stored("ack() from S to C;", "continue W;").is_proved();
    stored("ack(id) from S to C;", "continue W;").is_proved();
    let claimed = stored("ack() from S to C;", "continue W; //@ ltl G (put -> X F (ack | crash | put))\n").report();
    assert_eq!(claimed.properties[0].verdict, scribble_check::Verdict::Undecided);
    stored("«ack(time: Int) from S to C;»", "continue W;").fails("late-message");
}

#[test]
fn a_late_message_may_stand_for_one_that_must_be_the_same() {
    let retried = |answer: &str| {
        body(&format!(
            "rec L [last<A>: Int = 0] {{ @[id > last] get(id: Int) from A to B;
             rec Wait {{ choice at B {answer} or at A {{ get(id) from A to B; continue Wait; }} }} }}"
        ))
    };
    retried("{ ack(id) from B to A; continue L [id]; }").is_proved();
    retried("{ «ack(id, time: Int) from B to A;» continue L [id]; }").fails("late-message");
    retried("{ «ack(id) from B to A;» continue L [id]; } or { nak(id) from B to A; continue L [id]; }")
        .fails("late-message");
    body("rec L { ping() from A to B; choice at B { pong() from B to A; continue L; } or at A { continue L; } }")
        .is_proved();
}

#[test]
fn a_role_that_ran_ahead_does_not_know_the_round() {
    let stream = |end: &str| {
        body(&format!(
            "rec L [i: Int = 0] {{ choice at B {{ data(seq = i) from B to A; continue L [i + 1]; }} or at A {{ {end} }} }}"
        ))
    };
    stream("stop(i) from A to B; bye(i) from B to A;").is_proved();
    assert_eq!(
        stream("stop() from A to B; bye(i) from B to A;").report().diagnostics[0].code.name(),
        "unknown-variable"
    );
}

#[test]
fn a_guard_only_closes_the_way_of_the_decider() {
    let guarded = |guard: &str| {
        body(&format!(
            "n(x: Nat) from A to B; choice at B {{ ok() from B to A; bye() from A to B; }} or at A {{ {guard} cancel() from A to B; }}"
        ))
    };
    guarded("@[x > 3]").is_proved();
    assert_eq!(guarded("@[x < 0]").report().diagnostics[0].code.name(), "unsatisfiable");
    assert_eq!(guarded("@[10 / x > 1]").report().diagnostics[0].code.name(), "division-by-zero");
}

#[test]
fn the_news_may_not_arrive_while_its_receiver_still_has_to_send() {
    body("a() from B to C; choice at C { b() from C to A; c() from A to B, C; } or at A { stop() from A to B, C; }")
        .is_proved();
    let looping =
        "rec L { a() from B to C; choice at B { b() from B to A; continue L; } or at A { stop() from A to B, C; } }";
    let report = body(looping).report();
    assert!(
        report.diagnostics.iter().any(|found| found.message.starts_with("B can take a message that arrives early")),
        "{}",
        report.render()
    );
}

#[test]
fn a_block_can_be_interrupted_throughout() {
    let stream = "rec L { data() from A to B; data() from A to C; continue L; }";
    body(&format!("interruptible {{ {stream} }} with {{ halt() by C; }} done() from A to C;\n//@ ctl AG EF ended\n"))
        .is_proved();
    body("interruptible { ask() from A to B; tell() from B to A; } with { halt() by A; } bye() from A to B;")
        .is_proved();
    body("«interruptible» { ask() from A to B; tell() from B to A; } with { halt() by A; }").fails("unclear-end");
    body("«interruptible» { par { a() from A to B; } and { b() from B to A; } } with { halt() by A; }")
        .fails("unsupported");
}

#[test]
fn many_time_outs_side_by_side_are_not_interleaved() {
    file(
        "const N = 40; global protocol P(role C, role W[1..N]) { job() from C to W[1..N];
         par i in 1..N { choice at W[i] { result() from W[i] to C; } or at C { timeout() from C to W[i]; } }
         bye() from C to W[1..N]; }",
    )
    .is_proved();
}

#[test]
fn a_log_may_have_messages_that_cross() {
    let line = |label: &str| match label {
        "thanks" | "cancelled" => format!("{{\"label\": \"{label}\"}}\n"),
        _ => format!("{{\"label\": \"{label}\", \"values\": {{\"id\": 7}}}}\n"),
    };
    for (log, status) in [
        ("order done thanks", 0),
        ("order cancel cancelled", 0),
        ("order done cancel cancelled", 0),
        ("order cancel done cancelled", 0),
        ("order cancel cancelled done", 1),
        ("order done cancel thanks", 1),
        ("order done thanks cancel", 1),
    ] {
        let place = folder(&[("p.scr", &wrapped(CANCEL)), ("log", &log.split(' ').map(line).collect::<String>())]);
        assert_eq!(run_in(place.path(), &["monitor", "--complete", "p.scr", "log"]).status, status, "{log}");
    }
}

#[test]
fn a_machine_may_either_send_or_receive() {
    let place = folder(&[("p.scr", &wrapped(CANCEL))]);
    let machine = run_in(place.path(), &["project", "--role", "B", "p.scr"]).output;
    assert_eq!((machine.matches("A?cancel").count(), machine.matches("A!done").count()), (2, 1), "{machine}");
}

#[test]
fn a_changed_answer_is_not_dropped_as_a_late_one() {
    for (old, new, status) in [
        ("done(id)", "done(id, note: String?)", 0),
        ("done(id)", "finished(id)", 1),
        ("cancelled()", "stopped()", 1),
        ("cancel(id)", "cancel(id, reason: String?)", 0),
    ] {
        let place = folder(&[("old.scr", &wrapped(CANCEL)), ("new.scr", &wrapped(&CANCEL.replace(old, new)))]);
        let finished = run_in(place.path(), &["compat", "old.scr", "new.scr"]);
        assert_eq!(finished.status, status, "{new}: {}", finished.output);
    }
}

#[test]
fn a_local_protocol_must_play_both_sides_of_a_race() {
    let cancelled = "cancel(id) from A; cancelled() to A;";
    for (role, local, status) in [
        (
            "A",
            "order(id: Int) to B; choice { done(id) from B; thanks() to B; } or { cancel(id) to B; cancelled() from B; }",
            0,
        ),
        ("A", "order(id: Int) to B; done(id) from B; thanks() to B;", 0),
        ("A", "order(id: Int) to B; choice { other() from B; } or { cancel(id) to B; cancelled() from B; }", 1),
        (
            "B",
            &format!("order(id: Int) from A; done(id) to A; choice at A {{ thanks() from A; }} or {{ {cancelled} }}"),
            0,
        ),
        ("B", "order(id: Int) from A; done(id) to A; thanks() from A;", 1),
        ("B", &format!("order(id: Int) from A; {cancelled}"), 1),
    ] {
        let local = format!("local protocol P at {role}(role A, role B) {{ {local} }}");
        let place = folder(&[("p.scr", &wrapped(CANCEL)), ("local.scr", &local)]);
        let finished = run_in(place.path(), &["conform", "p.scr", "--role", role, "local.scr"]);
        assert_eq!(finished.status, status, "{local}: {}", finished.output);
    }
}

#[test]
fn a_peer_that_could_confuse_a_late_message_is_not_passed() {
    let asking = "q() from A to B; choice at B { @[v > 0] r(v: Int) from B to A; k() from A to B; }
        or at A { t() from A to B; @[w < 0] r(w: Int) from B to A; }";
    for (role, local, status) in [
        ("A", "q() to B; t() to B; r(w: Int) from B;", 3),
        (
            "B",
            "q() from A; r(1) to A; choice at A { k() from A; } or { t() from A; rec L { r(1) to A; continue L; } }",
            3,
        ),
    ] {
        let local = local.replace("r(1)", "@[v > 0] r(v: Int)").replacen("v > 0] r(v", "u > 0] r(u", 1);
        let local = format!("local protocol P at {role}(role A, role B) {{ {local} }}");
        let place = folder(&[("p.scr", &wrapped(asking)), ("local.scr", &local)]);
        let finished = run_in(place.path(), &["conform", "p.scr", "--role", role, "local.scr"]);
        assert_eq!(finished.status, status, "{local}: {}", finished.output);
    }
}

#[test]
fn a_message_that_may_be_live_must_not_stand_before_the_news() {
    let text = wrapped(
        "choice at B { ask() from B to C; tell() from C to B; } or at C { quit() from C to A; quit() from A to B; }
         «next() from A to B;»",
    );
    file(&text.replace("role A", "service role A")).fails("late-message");
}

#[test]
fn a_late_message_behind_a_twin_is_found() {
    let text = wrapped(
        "rec Ask { ask() from B to A;
           choice at A { ok() from A to B; «data(x: Int) from A to B;» thanks() from B to A; }
           or at B { giveUp() from B to A; continue Ask; } }",
    );
    file(&text.replace("role A", "service role A")).fails("late-message");
}

#[test]
fn a_message_that_may_be_live_is_left_in_its_channel_if_it_holds_nothing_up() {
    let text = wrapped(
        "choice at B { ask() from B to A; pass() from A to C; tell() from C to B; }
         or { skip() from B to C; skip() from C to A; }
         or at C { quit() from C to A; quit() from A to B; }
         next() from B to A;",
    );
    file(&text.replace("role B", "service role B")).is_proved();
}
