//! The full parser is the oracle: whatever is read here, it must read alike and with no warning.

use std::path::Path;

use crate::diagnostic::Origin;
use crate::resource::Node;
use crate::resource::yaml::{Rules, read_documents};
use crate::ui::{Ui, Warnings};

const RULES: [Rules; 2] = [Rules::KUSTOMIZE_5, Rules::KUBECTL];

const SAMPLES: [&str; 6] = [
    "a: 1\nb:\n  c: two words # note\n  d:\n  - x\n  - y: 1\n    z:\n  -   - deep\n      - 2020-01-02\ne:\n",
    "# top\n---\n- a\n  b\n\n  c\n-\n  k: v\n--- # next\n\n---\n'k 1': \"v\"\n\"k2\": 'it''s'\nurl: http://a/#b\n",
    "a: |\n  one\n\n    two\n  \tthree\n\nb: >-\n  x\n  y\n\n   z\n  w\n# c\nc:\n- |+\n  k\n\n- >\n  é\n- |2-\n\n   i\n  j\n",
    "a: \"x \\\"y\\\" \\u00e9\\n\\\n  \\ z  \n\n  w\"\nb: 'p\n  q'\nc:\n  long\n  text\n",
    "a: [1, b c, {k: v, 'q': [], r: {}}, \"s\", -1, 2001-01-01 10:00:00]\nb: {x: a:b,\n  y: [\n   z,\n  ]}\n",
    "{\n  \"a\": [1, true, null],\n  \"b\":{\"c\":\"d\"}\n}\n",
];

const PIECES: [&str; 48] = [
    " ", " ", "  ", "\n", "\n", "\n\n", "\n  ", "\n ", "- ", "-", ": ", ":", "#", " #", "'", "\"",
    "\\", "|", ">", "+", "[", "]", "{", "}", ",", "? ", "?", "&a ", "*a", "!", "\t", "\r", "---",
    "\n---\n", "...", "%", "<<", "é", "\u{85}", "\u{feff}", "\u{2028}", "😀", "a", "2", "yes",
    ".inf", "~", "k: ",
];

/// With the notes on them, which are not printed.
fn origins<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Vec<Origin> {
    let within =
        |node: &'a Node| Vec::from_iter(node.entries().map(|(_, it)| it).chain(node.items()));
    nodes.into_iter().flat_map(|node| [vec![node.origin], origins(within(node))].concat()).collect()
}

/// Whether the text was read.
fn check(text: &str, rules: Rules) -> bool {
    let origin = Origin::named("text").at_line(3);
    let Some(ours) = super::read(text, origin, rules) else {
        return false;
    };
    let warnings = Warnings::kept_and_passed_to(Ui::default());
    let full = read_documents(text, origin, rules, &warnings);
    let full = full.unwrap_or_else(|fault| panic!("{text:?} is invalid: {}", fault.text()));
    let full: Vec<Node> = full.into_iter().map(|document| document.node).collect();
    // Unlike equality, this has each spelling and each line.
    assert_eq!(format!("{ours:?}"), format!("{full:?}"), "for {text:?}");
    assert_eq!(origins(&ours), origins(&full), "for {text:?}");
    assert!(warnings.to_vec().is_empty(), "{text:?} has a warning");
    true
}

#[test]
fn damaged_samples_are_read_as_by_the_full_parser_or_not_at_all() {
    let rounds = std::env::var("KFX_YAML_ROUNDS").map_or(100_000, |text| text.parse().unwrap());
    assert!(SAMPLES.iter().all(|sample| check(sample, Rules::KUSTOMIZE_5)));
    let mut random = fastrand::Rng::with_seed(1);
    let mut read = 0;
    for _ in 0..rounds {
        let mut text = random.choice(SAMPLES).unwrap().to_owned();
        for _ in 0..random.usize(1..5) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.choice([0, 0, 1, 2, 9, 99]).unwrap());
            text.replace_range(
                start..end,
                if random.u8(..4) == 0 { "" } else { random.choice(PIECES).unwrap() },
            );
        }
        read += usize::from(check(&text, random.choice(RULES).unwrap()));
    }
    assert!(read > rounds / 10, "only {read} were read");
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_is_read_as_by_the_full_parser() {
    fn visit(folder: &Path, counts: &mut [usize; 2]) {
        for entry in folder.read_dir().unwrap().map(Result::unwrap) {
            let path = entry.path();
            if entry.file_type().unwrap().is_dir() {
                visit(&path, counts);
            } else if path.extension().is_some_and(|it| it == "yaml" || it == "json") {
                let text = std::fs::read_to_string(&path).unwrap_or_default();
                counts[usize::from(check(&text, Rules::KUSTOMIZE_5))] += text.len();
            }
        }
    }

    let mut bytes = [0; 2];
    visit(&testbed::corpus().unwrap(), &mut bytes);
    let [left, read] = bytes;
    assert!(read > 4 * left, "{read} bytes were read, and {left} left to the full parser");
}
