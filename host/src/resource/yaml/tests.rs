use super::*;
use crate::diagnostic::Origin;
use crate::resource::{List, Map, Node};
use crate::ui::Warnings;

fn json(text: &str, rules: Rules) -> String {
    let documents = read(text, Origin::named("in.yaml"), rules, &Warnings::default()).unwrap();
    documents.iter().map(Node::to_json).collect::<Vec<_>>().join(" ")
}

fn refusal(text: &str) -> String {
    read(text, Origin::named("in.yaml"), Rules::KUSTOMIZE_5, &Warnings::default())
        .unwrap_err()
        .to_string()
}

#[test]
fn dialects_type_scalars_differently() {
    let text = "- yes\n- 0644\n- 2020-01-02\n- '1'\n- !!str 2\n- ~\n-\n";
    assert_eq!(json(text, Rules::KUBECTL), r#"[true,420,"2020-01-02","1","2",null,null]"#);
    assert_eq!(
        json(text, Rules::KUSTOMIZE_5),
        r#"["yes",420,"2020-01-02T00:00:00Z","1","2",null,null]"#
    );
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    for text in [
        "\u{feff}a: |\n  x\n  y\n",
        "a: |\r\n  x\r\n  y\r\n",
        "a: |\n  x\n  y",
        "---\n# nothing\n---\na: \"x\\ny\\n\"\n...\n---\n",
        "{\n\t\"a\": \"x\\ny\\n\"\n}",
    ] {
        assert_eq!(json(text, Rules::KUBECTL), r#"{"a":"x\ny\n"}"#, "{text:?}");
    }
}

#[test]
fn own_keys_win_over_merged_ones_and_earlier_sources_over_later() {
    let text = "- &x {a: 1, b: 1}\n- &y {b: 2, c: 2}\n- {<<: [*x, *y], a: 3}\n";
    assert!(json(text, Rules::KUBECTL).ends_with(r#"{"a":3,"b":1,"c":2}]"#));
}

#[test]
fn faults_name_their_cause_and_line() {
    for (text, message) in [
        ("a:\n\tb: 1\n", "in.yaml:2: a tab is used as indentation"),
        ("a: 1\nb: 2\na: 3\n", "in.yaml:3: the key `a` is repeated"),
        ("<!DOCTYPE html>\n<html>", "in.yaml:1: this is a web page, not YAML"),
        ("version https://git-lfs.github.com/spec/v1\n", "in.yaml:1: it is a Git LFS pointer"),
        ("a: 1\nb: {{ .Values.b }}\n", "in.yaml:2: this is a template that has not been rendered"),
        (
            "{{- if .Values.on }}\na: 1\n",
            "in.yaml:1: this is a template that has not been rendered",
        ),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\n", "in.yaml:2: this is a merge conflict"),
        ("a: &a [*a]\n", "in.yaml:1: this alias is inside its own anchor"),
        ("```yaml\na: 1\n```\n", "in.yaml:1: this is Markdown, not YAML"),
        ("a: 1\nb:\u{a0}2\nc: 3\n", "in.yaml:2: a no-break space stands where a space belongs"),
        ("a: 1\n---\n\u{feff}b: 2\n", "in.yaml:3: a byte-order mark is in the middle of the file"),
        ("{\"a\": 1}\n{\"b\": 2}\n", "in.yaml:2: a second JSON object starts here"),
        (&"---\n1\n".repeat(100_001), "in.yaml: this has more than 100000 documents"),
        ("a: .inf\n", "in.yaml:1: `.inf` has no JSON form"),
    ] {
        assert_eq!(refusal(text), message);
    }
}

#[test]
fn nesting_is_limited_even_through_aliases() {
    let nested =
        |depth: usize, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(json(&nested(120, ""), Rules::KUBECTL), nested(120, ""));
    assert!(refusal(&nested(121, "")).contains("more than 120 levels"));
    assert!(refusal(&nested(100_000, "")).contains("more than 120 levels"));
    let through_alias = format!("- &a {}\n- {}\n", nested(70, ""), nested(70, "*a"));
    assert!(refusal(&through_alias).contains("more than 120 levels"));
}

#[test]
fn alias_expansion_is_limited() {
    let levels = (1..20).map(|n| format!("- &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]\n", n - 1));
    let text = format!("- &a0 x\n{}", levels.collect::<String>());
    assert!(refusal(&text).contains("expand to more than 16 MiB"));
}

#[test]
fn layout_is_kustomizes() {
    let long = "word ".repeat(20);
    let source = format!(
        r#"{{"a10":[[1],{{}}],"a9":{{"B":"on","_":"a: b"}},"emoji":"🙂","long":"{long}.","text":" x\n\n"}}"#
    );
    let expected = format!(
        "a9:\n  _: 'a: b'\n  B: \"on\"\na10:\n- - 1\n- {{}}\nemoji: \"\\U0001F642\"\nlong: {}\n  {}.\ntext: |2+\n   x\n\n",
        long[..80].trim_end(),
        &long[80..],
    );
    assert_eq!(write(&Node::from_json(&source).unwrap()), expected);
}

#[test]
fn numbered_keys_are_written_in_the_order_of_their_numbers() {
    let keys = Vec::from_iter((0..2_000).map(|number| format!("key{number}")));
    let map = Map::from_iter(keys.iter().map(|key| (key.as_str(), true)));
    assert_eq!(write(&map.into()), keys.join(": true\n") + ": true\n");
}

fn random_text(random: &mut fastrand::Rng) -> String {
    const PIECES: &[&str] = &[
        " ",
        " ",
        "\n",
        "\t",
        "\r",
        ":",
        "#",
        "-",
        "---",
        "...",
        "?",
        "'",
        "\"",
        "\\",
        "{",
        "[",
        ",",
        "*",
        "&",
        "!",
        "|",
        ">",
        "%",
        "<<",
        "=",
        "~",
        "0",
        "1",
        "644",
        "1e3",
        "0x",
        ".",
        "_",
        "on",
        "null",
        "true",
        "2020-01-02",
        "é",
        "🙂",
        "\u{85}",
        "\u{a0}",
        "\u{2028}",
        "\u{feff}",
        "\0",
        "a",
        "a long run of ordinary words",
    ];
    let pieces = if random.u8(..8) == 0 { 40 } else { 4 };
    (0..random.usize(..pieces)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn random_node(random: &mut fastrand::Rng, depth: usize) -> Node {
    let size = random.usize(..4);
    match random.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => Node::from_json(["null", "true", "18446744073709551615"][size % 3]).unwrap(),
        1 => random.i64(..).into(),
        2 => Node::from_json(&format!("{:e}", random.f64() * 10f64.powi(random.i32(-30..30))))
            .unwrap(),
        3..6 => random_text(random).as_str().into(),
        6 | 7 => (0..size).map(|_| random_node(random, depth - 1)).collect::<List>().into(),
        _ => (0..size)
            .map(|_| (random_text(random), random_node(random, depth - 1)))
            .collect::<Map>()
            .into(),
    }
}

#[test]
fn what_is_written_reads_back_as_the_same_value() {
    for seed in 0..3000 {
        let node = Node::from(Map::from_iter([(
            "root",
            random_node(&mut fastrand::Rng::with_seed(seed), 4),
        )]));
        let text = write(&node);
        for rules in [Rules::KUBECTL, Rules::KUSTOMIZE_5] {
            assert_eq!(
                read_one(&text, Origin::UNKNOWN, rules, &Warnings::default()).as_ref(),
                Ok(&node),
                "seed {seed}:\n{text}"
            );
        }
        assert_eq!(Node::from_json(&node.to_json()).unwrap(), node, "seed {seed}");
    }
}
