use crate::support::{finish, folder, program, wrapped};
use serde_json::Value;

/// Each message is `from to label values`. Gives `passed`, or the code, the line of the log and the line of the protocol.
fn judged(body: &str, messages: &[&str], options: &[&str]) -> String {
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
    let file = &serde_json::from_str::<Value>(&finished.output).unwrap()["files"][0];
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
