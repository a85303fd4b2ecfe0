//! Files as people save them, in each language.

use crate::support::{file, folder, model, process, python, run_in, specification};
use serde_json::{Value, json};

/// Each has an unknown name, `nö`, on its last line and after a letter of two UTF-16 units.
const SAMPLES: [(&str, &str); 5] = [
    ("scr", "// größe\nglobal protocol P(role 𝒜, role B) {\n\tm() from 𝒜 to nö; }"),
    ("csp", "-- größe\nP = (a -> P)\n\t/* 𝒜 */ --@ invariant nö"),
    ("stl", "// größe\nmodule m; state s { a }\n\tconst string 𝒜 = nö;"),
    ("nmc", "-- größe\nagents a\nvar 𝒜: 0..1\n\tcheck 𝒜 = nö"),
    ("py", "# größe\ninvarspec('TRUE')\nif True:\n\t名 = nö"),
];

#[test]
fn line_ends_marks_and_names_change_no_place() {
    for (extension, text) in SAMPLES {
        let last = text.lines().last().unwrap();
        let place = json!([text.lines().count(), last[..last.find("nö").unwrap()].chars().count() + 1]);
        let saved = [
            text.into(),
            format!("{text}\n").replace('\n', "\r\n"),
            format!("\u{feff}{text}"),
            text.replace('\n', "\r"),
        ];
        for text in saved {
            let name = format!("my fïle.{}", extension.to_uppercase());
            let files = folder(&[(&name, &text)]);
            let printed = |format| {
                serde_json::from_str::<Value>(&run_in(files.path(), &["--format", format, "."]).output).unwrap()
            };
            let found = &printed("json")["files"][0]["diagnostics"][0];
            assert!(found["code"].as_str().unwrap().starts_with("unknown-"), "{found}");
            assert_eq!(json!([found["line"], found["column"]]), place, "{text:?}");
            let region = &printed("sarif")["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"];
            assert_eq!(json!([region["startLine"], region["startColumn"]]), place, "{text:?}");
        }
    }
}

#[test]
fn a_pasted_or_invisible_character_is_named() {
    for (character, number) in [('≤', "U+2264"), ('“', "U+201C"), ('\u{200b}', "U+200B"), ('\u{1b}', "U+001B")] {
        let cases = [
            file(&format!("«{character}»")),
            process(&format!("P = «{character}»")),
            specification(&format!("module m; «{character}»")),
            model(&format!("«{character}» agents a")),
            python(&format!("x = 1 «{character}» 2")),
        ];
        for case in cases {
            let shown = case.fails("syntax").render();
            assert!(shown.contains(number) && !shown.contains('\u{1b}'), "{shown}");
        }
    }
}

#[test]
fn a_folder_with_nothing_to_check_is_a_warning() {
    let files = folder(&[("notes.txt", "")]);
    let [plain, strict] = [&["."][..], &["--deny-warnings", "."]].map(|arguments| run_in(files.path(), arguments));
    assert_eq!((plain.status, strict.status, &*plain.output), (0, 1, ""));
    assert!(plain.errors.contains("no file to check"));
}
