//! The small files that users write first. Each kind is decided, both when it is right and when it is wrong.

use crate::support::*;
use itertools::Itertools;
use scribble_check::Verdict;

/// After `before`, B can always meet the `right` assertion with this payload, and cannot always meet the `faulty` one.
#[track_caller]
fn decides(before: &str, payload: &str, right: &str, faulty: &str) {
    body(&format!("{before} @[{right}] reply({payload}) from B to A;")).is_proved();
    body(&format!("{before} «@[{faulty}]» reply({payload}) from B to A;")).fails("no-progress");
}

#[test]
fn a_number_is_split_into_digits_of_mixed_sizes() {
    let split = "t = 86400 * d + 3600 * h + 60 * m + s && h < 24 && m < 60";
    let payload = "d: Nat, h: Nat, m: Nat, s: Nat";
    decides("time(t: Nat) from A to B;", payload, &format!("{split} && s < 60"), &format!("{split} && s < 59"));
}

#[test]
fn padding_and_rounding_with_large_coefficients() {
    let size = "size(n: Nat) from A to B;";
    decides(size, "pad: Nat", "(n + pad) % 4096 = 0 && pad < 4096", "(n + pad) % 4096 = 0 && pad < 4095");
    let fee = "10000 * fee >= 275 * n && 10000 * fee < 275 * n +";
    decides(size, "fee: Nat", &format!("{fee} 10000"), &format!("{fee} 9000"));
    decides(
        size,
        "whole: Int, rest: Real",
        "n / 4.0 = whole + rest && 0 <= rest && rest < 1",
        "n / 4.0 = whole && rest > 0",
    );
}

#[test]
fn division_by_a_variable_has_a_quotient_and_a_remainder() {
    let bill = "@[n > 0] bill(total: Nat, n: Nat) from A to B;";
    decides(bill, "each: Nat, rest: Nat", "total = n * each + rest && rest < n", "total = n * each + rest && rest < 1");
}

#[test]
fn a_polynomial_invariant_is_guessed() {
    let squares = |claim: &str| {
        body(&format!(
            "rec L [i: Int = 0, odd: Int = 0] {{ choice at A {{
               next() from A to B; {claim} root(r: Int) from B to A; continue L [i + 1, odd + 2 * i + 1];
             }} or {{ quit() from A to B; }} }}"
        ))
    };
    squares("@[r = i && r * r = odd]").is_proved();
    squares("«@[r = i && r * r * r = odd]»").fails("no-progress");
}

#[test]
fn a_counter_that_overflows_after_billions_of_rounds_is_found() {
    let counting = |assertion: &str, next: &str| {
        body(&format!(
            "rec L [k: Int = 0] {{ choice at A {{
               ask() from A to B; {assertion} tell(c: u32) from B to A; continue L [{next}];
             }} or {{ quit() from A to B; }} }}"
        ))
    };
    counting("@[c = k]", "(k + 3) % 4294967296").is_proved();
    let report = counting("«@[c = k]»", "k + 3").fails("no-progress");
    let run = report.diagnostics[0].run.as_ref().unwrap();
    assert!(run.events.iter().map(|event| event.skipped).sum::<u128>() > 2_000_000_000);
}

#[test]
fn some_slot_is_free_if_there_are_more_slots_than_tokens() {
    let taken = format!("taken({}) from A to B;", (0..12).map(|index| format!("t{index}: Int")).join(", "));
    let differs = (0..12).map(|index| format!("free != t{index}")).join(" && ");
    decides(&taken, "free: Nat", &format!("free <= 12 && {differs}"), &format!("free < 12 && {differs}"));
}

#[test]
fn a_gap_among_hundreds_of_bands_is_found() {
    let band = |index: usize, gap: usize| {
        let least = 10 * index + usize::from(index == gap);
        format!("{{ @[x >= {least} && x < {} && f{index} > x] b{index}(f{index}: Nat) from B to A; }}", 10 * index + 10)
    };
    let bands = |gap| (0..200).map(|index| band(index, gap)).join(" or ");
    let weight = "@[x < 2000] weight(x: Nat) from A to B;";
    body(&format!("{weight} choice at B {}", bands(200))).is_proved();
    let report = body(&format!("{weight} «choice at B» {}", bands(77))).fails("no-progress");
    assert_eq!(run(&report), ["weight(x = 770)"]);
}

fn commit(count: usize, after: &str) -> String {
    let each = |separator: &str, write: &dyn Fn(usize) -> String| (0..count).map(write).join(separator);
    format!(
        "global protocol Commit(role C, {}) {{ prepare(id: u8) from C to {everyone}; par {}
           choice at C {{ @[{}] commit() from C to {everyone}; }} or {{ abort() from C to {everyone}; }}\n{after}\n}}",
        each(", ", &|index| format!("role P{index}")),
        each(" and ", &|index| format!("{{ ask() from C to P{index}; vote(y{index}: Bool) from P{index} to C; }}")),
        each(" && ", &|index| format!("y{index}")),
        everyone = each(", ", &|index| format!("P{index}")),
    )
}

#[test]
fn properties_of_a_wide_par_need_no_interleaving() {
    file(&commit(20, "//@ invariant commit -> y7\n//@ ltl F (commit | abort)")).is_proved();
    file(&commit(20, "//@ «invariant abort -> !y7»")).fails("property-fails");
}

#[test]
fn a_role_in_one_block_of_a_wide_par_is_projected() {
    let finished = piped(&["project", "--role", "P7", "-"], &commit(20, ""));
    assert_eq!(finished.status, 0, "{}", finished.errors);
    assert!(finished.output.contains("vote(y7: Bool)"), "{}", finished.output);
}

#[test]
fn the_findings_of_many_protocols_do_not_depend_on_the_thread_that_takes_them() {
    let protocol = |index: usize| {
        let assertion = format!("@[t = {} * q + r && r < {}]", index + 7, index + 7 - index % 2);
        let assertion = if index % 2 == 1 { format!("«{assertion}»") } else { assertion };
        wrapped(&format!("n(t: Nat) from A to B; {assertion} m(q: Nat, r: Nat) from B to A;"))
            .replace(" P(", &format!(" P{index}("))
    };
    let case = file(&(0..12).map(protocol).join(""));
    let first = case.gives(Verdict::Failed, &["no-progress"; 6]).render();
    assert_eq!(case.report().render(), first);
}

#[test]
fn a_deep_deadlock_of_many_philosophers_is_found() {
    let seats = 16;
    let seat = |index: usize| {
        let previous = (index + seats - 1) % seats;
        format!(
            "M{index} = (left{index} -> right{index} -> drop{index} -> leave{index} -> M{index})
F{index} = (left{index} -> drop{index} -> F{index} | right{previous} -> leave{previous} -> F{index})\n"
        )
    };
    let table = (0..seats).map(|index| format!("M{index} || F{index}")).join(" || ");
    let text = format!("TABLE = {table}\n{}«assert TABLE :[deadlock free]»", (0..seats).map(seat).join(""));
    assert_eq!(run(&process(&text).fails("deadlock")).len(), seats);
}

fn workers(count: usize, block: impl Fn(usize) -> String, property: &str) -> Case {
    let roles = (0..count).map(|index| format!("role W{index}")).join(", ");
    let blocks = (0..count).map(|index| format!("{{ {} }}", block(index))).join(" and ");
    file(&format!("global protocol P(role A, {roles}) {{ par {blocks} fin() from A to W0;\n//@ {property}\n}}"))
}

#[test]
fn a_branching_property_interleaves_only_the_blocks_that_it_names() {
    let block = |n: usize| format!("job{n}() from A to W{n}; done{n}() from W{n} to A;");
    workers(14, block, "ctl AG (job1 -> EF done1)").is_proved();
    workers(14, block, "ctl EF (done1 & AX fin)").is_proved();
    workers(14, block, "«ctl AG (job1 -> EF done0)»").fails("property-fails");
    workers(14, block, "«ctl AG (job1 -> AX done1)»").fails("property-fails");
}

#[test]
fn an_invariant_of_loops_side_by_side_needs_no_interleaving() {
    let block = |n: usize| {
        format!(
            "rec L{n} [c{n}: Int = 0] {{ choice at A {{
               @[c{n} < 5 && x{n} <= c{n}] job{n}(x{n}: u8) from A to W{n}; done{n}() from W{n} to A; continue L{n} [c{n} + 1];
             }} or {{ end{n}() from A to W{n}; }} }}"
        )
    };
    workers(6, block, "invariant job3 -> x3 <= 4").is_proved();
    workers(6, block, "«invariant job3 -> x3 <= 3»").fails("property-fails");
    workers(6, block, "ltl G (job3 -> F done3)").is_proved();
    workers(6, block, "«ltl G (job3 -> F done2)»").fails("property-fails");
}

#[test]
fn a_loop_with_thousands_of_states_is_searched() {
    let bounded = |bound: usize, update: &str| {
        body(&format!(
            "@[s <= {bound}] rec L [i: Int = 0, s: Int = 0] {{ choice at A {{
               @[i < 23] add() from A to B; {update} }} or {{
               @[i < 23 && x <= 2] take(x: Nat) from A to B; continue L [i + 3, s - x]; }} or {{ stop() from A to B; }} }}"
        ))
    };
    bounded(253, "continue L [i + 1, s + i];").is_proved();
    bounded(252, "«continue L [i + 1, s + i];»").fails("broken-invariant");
}

#[test]
fn a_number_is_its_own_divisor() {
    let count = "@[n >= 1 && n <= 100] count(n: Int) from A to B;";
    decides(count, "k: Nat", "k >= 1 && (n + 7) % (k + 1) = 0", "k >= 1 && k < 50 && (n + 7) % (k + 1) = 0");
}

#[test]
fn a_role_keeps_track_of_a_few_hidden_values_through_a_loop() {
    let rounds = |report: &str, relay: &str| {
        format!(
            "rec L {{ @[0 <= x && x <= 2 && {report}] report(x: Int) from C to D; {relay} relay(y: Int) from D to B;
               choice at B {{ again() from B to A, C, D; continue L; }} or {{ stop() from B to A, C, D; }} }}"
        )
    };
    let protocol = |left: &str, right: &str| {
        body(&format!(
            "@[0 <= h && h <= 2] first(h: Int) from A to C;
             choice at A {{ left() from A to B, C; {} }} or {{ right() from A to B, C; {} }}",
            rounds("x != h", left),
            rounds("true", right)
        ))
    };
    protocol("@[y >= x]", "@[y <= x]").is_proved();
    protocol("«@[y > x]»", "@[y <= x]").fails("no-progress");
}

#[test]
fn a_sender_with_nothing_safe_is_blamed_and_not_those_after_it() {
    body(
        "@[0 <= h && h <= 2] first(h: Int) from A to C;
         choice at A { left() from A to B; «@[x = h]» report(x: Int) from C to D; @[0 <= y && y < x] relay(y: Int) from D to B; }
         or { right() from A to B; @[x > 0] report(x: Int) from C to D; @[y >= 0] relay(y: Int) from D to B; }",
    )
    .fails("no-progress");
}

const BIDS: usize = 40;

fn bids() -> String {
    (0..BIDS).map(|bid| format!("bid(b{bid}: Nat) from A to B;")).join(" ")
}

#[test]
fn one_of_many_bids_wins_unless_ties_are_forgotten() {
    let winners = |against_earlier: &str, against_later: &str| {
        let branch = |bid: usize| {
            let beats =
                |other| format!("b{bid} {} b{other}", if other < bid { against_earlier } else { against_later });
            let guard = (0..BIDS).filter(|&other| other != bid).map(beats).join(" && ");
            format!("{{ @[{guard}] wins{bid}() from B to A; }}")
        };
        (0..BIDS).map(branch).join(" or ")
    };
    for (earlier, later) in [(">=", ">="), (">", ">="), ("<=", "<")] {
        body(&format!("{} choice at B {}", bids(), winners(earlier, later))).is_proved();
    }
    body(&format!("{} «choice at B» {}", bids(), winners(">", ">"))).fails("no-progress");
}

#[test]
fn the_highest_bid_can_be_named() {
    let is_a_bid = (0..BIDS).map(|bid| format!("(who = {bid} && top = b{bid})")).join(" || ");
    let is_highest = (0..BIDS).map(|bid| format!("top >= b{bid}")).join(" && ");
    let right = format!("({is_a_bid}) && {is_highest}");
    decides(&bids(), "who: Nat, top: Nat", &right, &format!("{right} && top > 0"));
}

#[test]
fn distinct_cards_need_a_deck_that_is_large_enough() {
    let payload = (0..13).map(|card| format!("c{card}: Nat")).join(", ");
    let differ = (0..13).array_combinations().map(|[one, other]| format!("c{one} != c{other}")).join(" && ");
    let deal = |spare| format!("{differ} && {}", (0..13).map(|card| format!("c{card} + {spare} < deck")).join(" && "));
    decides("@[deck >= 13] size(deck: Nat) from A to B;", &payload, &deal(0), &deal(1));
}

fn each(count: usize, separator: &str, write: impl Fn(usize) -> String) -> String {
    (0..count).map(write).join(separator)
}

#[test]
fn digits_with_large_radices_are_solved_for_and_a_short_one_gets_a_repair() {
    let split = |hours: u8| {
        format!("t = 604800000 * w + 86400000 * d + 3600000 * h + r && d < 7 && h < {hours} && r < 3600000")
    };
    let (before, payload) = ("time(t: u64) from A to B;", "w: Nat, d: Nat, h: Nat, r: Nat");
    decides(before, payload, &split(24), &split(23));
    let report = body(&format!("{before} «@[{}]» reply({payload}) from B to A;", split(23))).fails("no-progress");
    assert!(help(&report).contains("t % 86400000"), "{}", help(&report));
    // A digit that starts at 1 leaves no room for 0.
    let date = "t = 31 * m + d && 1 <= d && d <= 31";
    decides("time(t: Nat) from A to B;", "m: Int, d: Int", date, &format!("{date} && m >= 0"));
}

#[test]
fn readings_that_are_alike_are_taken_in_order() {
    let readings = format!("readings({}) from A to B;", each(21, ", ", |i| format!("b{i}: Int")));
    let count = |relation: &str| format!("count({})", each(21, ", ", |i| format!("b{i} {relation} p")));
    let median = |least: u8| format!("{} >= {least} && {} >= 11", count("<="), count(">="));
    decides(&readings, "p: Int", &median(11), &median(12));
}

#[test]
fn flags_that_are_alike_move_with_their_answers() {
    let list = |name: &str| each(16, ", ", |i| format!("{name}{i}"));
    let typed = |name: &str| each(16, ", ", |i| format!("{name}{i}: Bool"));
    let subset = each(16, " && ", |i| format!("(g{i} => f{i})"));
    let taking = |count: &str| format!("{subset} && count({}) = {count}", list("g"));
    let offer = format!("offer({}) from A to B;", typed("f"));
    decides(&offer, &typed("g"), &taking(&format!("min(3, count({}))", list("f"))), &taking("3"));
}

#[test]
fn a_history_that_singles_out_one_reading_is_not_taken_to_be_symmetric() {
    let readings =
        |known: &str| format!("@[{known}] readings({}) from A to B;", each(6, ", ", |i| format!("b{i}: Int")));
    let reply = format!(
        "@[p >= 0 && count({}) = 6 && ({})]",
        each(6, ", ", |i| format!("p <= b{i}")),
        each(6, " || ", |i| format!("p = b{i}"))
    );
    // In sorted order `b0` would be the least, and so all would be natural.
    body(&format!("{} «{reply}» least(p: Int) from B to A;", readings("b0 >= 0"))).fails("no-progress");
    body(&format!("{} {reply} least(p: Int) from B to A;", readings(&each(6, " && ", |i| format!("b{i} >= 0")))))
        .is_proved();
}

/// A loop that takes inputs until B reports on its variables.
fn accumulating(variables: &str, input: &str, updates: &str, report: &str) -> Case {
    body(&format!(
        "rec L [{variables}] {{ choice at A {{ {input} from A to B; continue L [{updates}]; }}
         or {{ done() from A to B; {report} from B to A; }} }}"
    ))
}

#[test]
fn a_moving_average_is_bounded_by_its_largest_input() {
    let average = |most: u32, report: &str| {
        accumulating("avg: Int = 100", &format!("@[1 <= r <= {most}] sample(r: Int)"), "(7 * avg + r) / 8", report)
    };
    average(60_000, "@[t = avg] mean(t: u16)").is_proved();
    average(70_000, "«@[t = avg]» mean(t: u16)").fails("no-progress");
}

#[test]
fn a_total_is_bounded_by_a_multiple_of_the_count() {
    let cart = |price: u32, report: &str| {
        let input = format!("@[n < 50 && 1 <= p <= {price}] add(p: Int)");
        accumulating("n: Int = 0, total: Int = 0", &input, "n + 1, total + p", report)
    };
    cart(1_310, "@[t = total] bill(t: u16)").is_proved();
    cart(1_311, "«@[t = total]» bill(t: u16)").fails("no-progress");
}

#[test]
fn a_mean_is_at_most_the_greatest_value() {
    let mean = |report: &str| {
        accumulating("n: Int = 1, s: Int = 0, top: Int = 0", "sample(x: u8)", "n + 1, s + x, max(top, x)", report)
    };
    mean("@[a = s / n && a <= top] mean(a: u8)").is_proved();
    mean("«@[a = s / n && 2 * a <= top]» mean(a: u8)").fails("no-progress");
}

#[test]
fn a_size_is_rounded_up_to_a_multiple_of_a_variable() {
    let want = "@[block > 0] want(n: Nat, block: Nat) from A to B;";
    decides(want, "m: Nat", "m % block = 0 && n <= m && m < n + block", "m % block = 0 && n < m && m < n + block");
}

#[test]
fn a_string_is_built_of_a_literal_and_a_given_one() {
    let get = "@[len(p) <= 9] get(p: String) from A to B;";
    body(&format!(r#"{get} @[startswith(u, "https://") && endswith(u, p)] go(u: String) from B to A;"#)).is_proved();
    body(&format!(r#"{get} @[endswith(u, ".gz") && startswith(u, p)] go(u: String) from B to A;"#)).is_proved();
    body(&format!(r#"{get} «@[startswith(u, "s3:") && endswith(u, p) && len(u) < 9]» go(u: String) from B to A;"#))
        .fails("no-progress");
}

#[test]
fn an_account_can_always_be_closed_whatever_its_balance() {
    let bank = |least: u8, property: &str| {
        body(&format!(
            "rec L [b: Int = 0] {{ choice at A {{ @[0 < d <= 100] pay(d: Int) from A to B; continue L [b + d]; }}
             or {{ @[{least} <= w && w <= b - {least} + 1] take(w: Int) from A to B; continue L [b - w]; }}
             or {{ @[b = 0] close() from A to B; }} }}\n{property}\n"
        ))
    };
    bank(1, "//@ ctl AG EF ended").is_proved();
    bank(2, "//@ «ctl AG EF ended»").fails("property-fails");
}

#[test]
fn a_role_tells_the_branch_from_a_total_that_it_keeps() {
    let budget = |choice: &str, limit: u32| {
        body(&format!(
            "rec L [s<A, C>: Int = 0] {{ @[0 < x <= 10] spend(x: Int) from A to C;
             {choice} {{ @[s + x <= 1000] ok() from A to B; log() from C to B; continue L [s + x]; }}
             or {{ @[s + x > {limit}] over() from A to B; alarm() from C to B; }} }}"
        ))
    };
    budget("choice at A", 1_000).is_proved();
    budget("«choice at A»", 999).fails("unclear-branch");
}

#[test]
fn a_fault_in_one_of_many_looping_blocks_is_found_without_interleaving_them() {
    let block = |i: usize| {
        let exit = if i == 4 { "«@[got4 > size]»".to_owned() } else { format!("@[got{i} = size]") };
        format!(
            "{{ rec L{i} [got{i}: Int = 0] {{ choice at W{i} {{
               @[0 < k{i} <= size - got{i}] chunk(k{i}: Nat) from W{i} to C; continue L{i} [got{i} + k{i}];
             }} or {{ {exit} eof() from W{i} to C; }} }} }}"
        )
    };
    let (roles, workers) = (each(8, ", ", |i| format!("role W{i}")), each(8, ", ", |i| format!("W{i}")));
    let start = format!("@[size > 0] start(size: Nat) from C to {workers};");
    file(&format!("global protocol P(role C, {roles}) {{ {start} par {} }}", each(8, " and ", block)))
        .fails("unsatisfiable");
}

#[test]
fn roles_that_part_ways_only_for_some_payloads_are_shown_with_those() {
    body(
        "limit(n: Int) from A to B;
         choice at B { m(x: u8) from B to A; k(Int) from A to B; }
         or { @[y >= n] m(y: u8) from B to A; more(Int) from B to A; }",
    )
    .report()
    .diagnostics
    .iter()
    .find(|found| found.code.name() == "unclear-branch" && found.run.is_some())
    .expect("a run shows it");
}

#[test]
fn a_large_ring_of_philosophers_is_proved_without_a_full_search() {
    let forks = |seat: usize| [seat.min((seat + 1) % 30), seat.max((seat + 1) % 30)];
    let both = |seat: usize, action: &str| forks(seat).map(|fork| format!("{action}{seat}_{fork}")).join(" -> ");
    let uses =
        |fork: usize| [fork, (fork + 29) % 30].map(|seat| format!("up{seat}_{fork} -> down{seat}_{fork} -> F{fork}"));
    let pair =
        |i| format!("P{i} = ({} -> {} -> P{i})\nF{i} = ({})", both(i, "up"), both(i, "down"), uses(i).join(" | "));
    let table = each(30, " || ", |i| format!("P{i} || F{i}"));
    process(&format!("T = {table}\n{}\nassert T :[deadlock free]\n", each(30, "\n", pair))).is_proved();
}

#[test]
fn an_input_that_is_used_only_modulo_a_constant_has_few_cases() {
    let counting = "P(n) = (c!n -> ((h -> P((n + 1) mod 3)) [] (h -> P((n + 4) mod 3))))
Y = (go?x -> (P(x mod 3) \\ {h}))\nalpha c = {0, 1, 2}\nalpha go = integer\n";
    process(&format!("{counting}assert Y :[deterministic [F]]\n")).is_proved();
    process(&format!("{}«assert Y :[deterministic [F]]»\n", counting.replace("+ 4", "+ 2"))).fails("property-fails");
}

#[test]
fn a_bound_on_usage_is_strengthened_by_the_tokens_that_are_left() {
    let bucket = |report: &str| {
        body(&format!(
            "rec L [t: Int = 500, used: Int = 0, ticks: Int = 0] {{ choice at A {{
               @[1 <= n <= 20 && n <= t] take(n: Int) from A to B; continue L [t - n, used + n, ticks];
             }} or {{ tick() from A to B; continue L [min(t + 5, 500), used, ticks + 1]; }}
             or {{ stop() from A to B; {report} bill(u: Int) from B to A; }} }}"
        ))
    };
    bucket("@[u = used && u <= 500 + 5 * ticks]").is_proved();
    bucket("«@[u = used && u <= 500 + 4 * ticks]»").fails("no-progress");
}

#[test]
fn a_branching_property_of_small_counters_is_decided_on_their_states() {
    let walk = |property: &str| {
        body(&format!(
            "rec L [x: Int = 0] {{ choice at A {{ @[p = x && 1 <= d <= 2 && x + d <= 25] up(p: Int, d: Int) from A to B; continue L [x + d]; }}
             or {{ @[x = 24] reset() from A to B; continue L [0]; }} or {{ quit() from A to B; }} }}\n{property}\n"
        ))
    };
    walk("//@ ctl AG (up & p = 14 -> EG !quit)").is_proved();
    walk("//@ «ctl AG (up & p = 23 -> EG !quit)»").fails("property-fails");
}

#[test]
fn a_hard_fault_behind_a_plain_one_does_not_hold_up_the_report() {
    let cubes = "@[a * a * a + b * b * b + c * c * c = n] sum(a: Int, b: Int, c: Int) from B to A;";
    body(&format!("@[n = 33] ask(n: Int) from A to B; «@[k > 1 && k < 0]» bad(k: Int) from A to C; {cubes}"))
        .fails("unsatisfiable");
}

#[test]
fn the_second_highest_bid_is_found_though_each_bidder_has_a_floor_of_its_own() {
    let bids = each(6, " ", |i| format!("@[b{i} >= {}] bid(b{i}: Int) from A to B;", 10 * i));
    let count = |relation: &str| format!("count({})", each(6, ", ", |i| format!("b{i} {relation} p")));
    let price = |least: u8| format!("{} <= 1 && {} >= 2 && p >= {least}", count(">"), count(">="));
    decides(&bids, "p: Int", &price(40), &price(41));
}

#[test]
fn the_remainder_of_a_product_follows_from_those_of_its_factors() {
    let number = "number(n: Int) from A to B;";
    decides(number, "r: Nat", "r = n * n % 3 && r < 2", "r = n * n % 5 && r < 2");
}

#[test]
fn a_block_that_can_miss_its_exit_is_checked_after_the_others() {
    let block = |i: usize| {
        let [more, exit] =
            if i == 3 { ["true".into(), "k3 = 3".into()] } else { [format!("k{i} < 9"), "true".to_owned()] };
        format!(
            "{{ rec L{i} [k{i}: Int = 0] {{ choice at W{i} {{ @[{more}] t() from W{i} to C; continue L{i} [k{i} + 1]; }}
             or {{ @[{exit}] f() from W{i} to C; }} }} }}"
        )
    };
    let protocol = |after: &str| {
        let roles = each(10, ", ", |i| format!("role W{i}"));
        file(&format!(
            "global protocol P(role C, role D, {roles}) {{ hi() from C to D; par {} {after} }}",
            each(10, " and ", block)
        ))
    };
    protocol("").is_proved();
    protocol("«bye() from C to D;»").fails("starvation");
}

#[test]
fn hidden_steps_that_cycle_through_the_remainders_of_an_input_are_finitely_many() {
    let turning = |modulus: u32| {
        format!(
            "P(n) = (h -> P((2 * n) mod 3) | g -> (c!n -> STOP {{h, g, c}}))\nY = (go?x -> (P(x mod {modulus}) \\ {{h, g}}))
alpha c = {{0, 1, 2}}\nalpha go = integer\n"
        )
    };
    process(&format!("{}assert Y [T= Y\n", turning(3))).is_proved();
    // This state holds the input itself, and takes the remainder only later.
    let later = "Z = (go?x -> ((P(x mod 3) |~| P(0)) \\ {h, g}))";
    process(&format!("{}{later}\nassert Z [F= Y\n", turning(3))).is_proved();
    process(&format!("{}{later}\n«assert Y [T= Z»\n", turning(3))).fails("property-fails");
    process(&format!("{}assert Y :[deterministic [F]]\n", turning(1))).is_proved();
    process(&format!("{}«assert Y :[deterministic [F]]»\n", turning(3))).fails("property-fails");
}

#[test]
fn a_string_is_put_together_from_the_pieces_that_it_must_have() {
    let parts = "@[len(id) <= 36 && len(name) <= 10] ask(id: String, name: String) from A to B;";
    for (pieces, least) in [
        (r#"startswith(s, "https://x.io/") && contains(s, id) && endswith(s, ".json")"#, 54),
        ("contains(s, id) && contains(s, name)", 46),
        (r#"startswith(s, name) && contains(s, "@") && endswith(s, id)"#, 47),
        ("startswith(s, id) && s != id", 37),
    ] {
        decides(
            parts,
            "s: String",
            &format!("{pieces} && len(s) <= {least}"),
            &format!("{pieces} && len(s) < {least}"),
        );
    }
    let key = r#"startswith(s, "user:") && contains(s, name) && len(s) ="#;
    decides(parts, "s: String", &format!("{key} 32"), &format!("{key} 14"));
}

#[test]
fn pieces_of_a_string_are_kept_apart_so_that_no_forbidden_text_forms() {
    let path = r#"startswith(s, "/srv/") && contains(s, name) && endswith(s, ".txt") && !contains(s, "..")"#;
    let safe = r#"@[!contains(name, "..")] ask(name: String) from A to B;"#;
    body(&format!("{safe} @[{path}] reply(s: String) from B to A;")).is_proved();
    body(&format!("ask(name: String) from A to B; «@[{path}]» reply(s: String) from B to A;")).fails("no-progress");
}

#[test]
fn many_blocks_can_always_end_if_each_of_them_can() {
    let block = |number| {
        format!(
            "{{ rec L{number} {{ choice at A {{ more{number}() from A to W{number}; continue L{number}; }}
             or {{ done{number}() from A to W{number}; }} }} }}"
        )
    };
    let roles = (0..30).map(|number| format!("role W{number}")).join(", ");
    let blocks = (0..30).map(block).join(" and ");
    let with =
        |property: &str| file(&format!("global protocol P(role A, {roles}) {{ par {blocks}\n//@ {property}\n}}"));
    with("ctl AG EF ended").is_proved();
}

#[test]
fn a_request_loop_with_many_branches_has_its_properties_decided() {
    let branch = |number| {
        format!(
            "{{ @[x{number} > {number}] ask{number}(x{number}: Int) from A to B;
             @[y{number} >= x{number}] ok{number}(y{number}: Int) from B to A; continue L; }}"
        )
    };
    let service = format!("rec L {{ choice at A {} }}\n//@", (0..20).map(branch).join(" or "));
    body(&format!("{service} invariant ok7 -> y7 > 7\n//@ ctl AG (ask3 -> EX ok3)\n//@ ltl G (ok3 -> X !ok3)"))
        .is_proved();
    let report = body(&format!("{service} «invariant ok7 -> y7 > 8»")).fails("property-fails");
    assert_eq!(run(&report).len(), 2);
}
