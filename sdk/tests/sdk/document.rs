use kfx_sdk::prelude::*;
use kfx_sdk::testing::yaml;

/// Gives `text` the value of `expected`, and checks that it then has its bytes too.
#[track_caller]
fn assert_becomes(text: &str, expected: &str) {
    let mut document = Document::parse(text).unwrap();
    document.set("", yaml(expected)).unwrap();
    assert_eq!(document.as_str(), expected);
}

#[test]
fn a_scalar_keeps_its_quotes_comment_and_anchor() {
    assert_becomes("é: 'x'  # c\nb:   \"y\"\n", "é: 'it''s'  # c\nb:   \"z\"\n");
    assert_becomes("a:   1 # c\nb:\nc: x\n", "a:   2 # c\nb: true\nc: \"on\"\n");
    assert_becomes("a: &x 1\nb: *x\n", "a: &x 2\nb: *x\n");
}

#[test]
fn an_alias_is_written_out_when_it_parts_from_its_anchor() {
    assert_becomes("a: &x 1\nb: *x\n", "a: &x 2\nb: 1\n");
    assert_becomes("a: &x {k: 1}\nb:\n  <<: *x\n", "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n");
}

#[test]
fn entries_come_and_go_between_the_comments() {
    assert_becomes(
        "# top\na: 1\n# on b\nb: 2 # too\nc: 3",
        "# top\n# on b\nb: 2 # too\nd:\n- e: 4\n  f: 5",
    );
    assert_becomes("- a: 1\n  b: 2\n- x\n", "- b: 2\n- x\n");
    assert_becomes("l:\n  - a # 1\n  - b # 2\n  - c # 3\n", "l:\n  - a # 1\n  - c # 3\n");
    assert_becomes("- a # 1\n- b # 2\n- c # 3\n- d # 4\n", "- b # 2\n- c # 3\n- d # 4\n- e\n");
    assert_becomes("- b # 2\n", "- a\n- b # 2\n");
    assert_becomes("a:\n  b: 1\n", "a: {}\n");
    assert_becomes("# nothing yet", "# nothing yet\na: 1\n");
}

#[test]
fn an_item_that_changes_while_its_neighbours_come_and_go_keeps_its_text() {
    let item = |size| format!("- name: b # c\n  version: 1.10\n  tls: yes\n  size: {size}\n");
    assert_becomes(&format!("- name: a\n{}", item(1)), &item(2));
    assert_becomes(&item(1), &format!("- name: a\n{}", item(2)));
}

#[test]
fn a_quoted_merge_key_is_an_ordinary_one() {
    assert_eq!(yaml(r#"{"<<": {"a": 1}}"#), json!({"<<": {"a": 1}}));
}

#[test]
fn json_and_flow_yaml_keep_their_layout() {
    assert_becomes("{\"a\":[1,2,3]}", "{\"a\":[1,3], \"b\": \"c\"}");
    assert_becomes(
        "{\n\t\"a\": 1,\n\t\"b\": 2\n}\n",
        "{\n\t\"b\": 2,\n\t\"c\": [\n\t  3\n\t]\n}\n",
    );
    assert_becomes("a: [x, z]  # c\n", "a: [x, w, \"v\"]  # c\n");
}

#[test]
fn a_literal_block_changes_line_by_line() {
    assert_becomes("a: |  # c\n    x\n\n    y\nb: 1\n", "a: |  # c\n    x\n\n    z\nb: 1\n");
    assert_becomes("a: 1\n", "a: 1\nb: |\n  x\n  y\n");
    assert_becomes("a: 1\n    # deep\n", "a: \"x\\ny\"\n    # deep\n");
}

#[test]
fn a_windows_file_stays_one() {
    assert_becomes("\u{feff}a: 1\r\nb: 2\r\n", "\u{feff}b: 2\r\nc:\r\n  d: 3\r\n");
}

#[test]
fn a_string_never_becomes_anything_else() {
    for text in
        ["on", "0644", "1e3", "null", "", " a", "a: b", "a #b", "x\ny: 1", "2001-01-01", "\u{85}"]
    {
        let mut document = Document::parse("a: x\n").unwrap();
        document.set("/a", text).unwrap();
        assert!(document.as_str().starts_with("a: \"") || text.contains('\n'), "{document}");
        assert_eq!(yaml(document.as_str()), json!({"a": text}));
    }
}

#[test]
fn a_stream_splits_without_losing_a_byte() {
    let text = "# c\n---\na: 1\n...\n---\n# empty\n--- \n- b";
    let documents = Document::parse_all(text).unwrap();
    assert_eq!(
        json!(Vec::from_iter(documents.iter().map(Document::value))),
        json!([{"a": 1}, null, ["b"]])
    );
    assert_eq!(documents.iter().map(Document::as_str).collect::<String>(), text);
    assert!(Document::parse(text).is_err());
}

#[test]
fn what_the_text_cannot_say_is_an_error_that_changes_nothing() {
    let text = "a: &x {k: 1}\nb:\n  <<: *x\n  l: 2\n";
    let mut document = Document::parse(text).unwrap();
    assert!(document.unset("/b/k").is_err());
    assert_eq!(document.as_str(), text);
}

#[test]
fn runaway_aliases_and_nesting_are_refused() {
    let level = |n: u32| format!("l{n}: &l{n} [{}]\n", format!("*l{},", n - 1).repeat(10));
    let bomb = format!("l0: &l0 x\n{}", (1..12).map(level).collect::<String>());
    assert!(Document::parse(&bomb).err().unwrap().to_string().contains("aliases"));
    for opening in ["[", "- "] {
        assert!(Document::parse(&opening.repeat(100_000)).is_err());
    }
}

#[test]
fn any_run_of_edits_succeeds_and_reads_back() {
    let texts = [
        "# c\na:\n  - b: 1 # d\n    c: [1, {x: y}]\n  -\n  - - z\nd: |\n  text\n\ne: >-\n  folded\n  on\nf: 'é'",
        "{\n  \"a\": [1, {\"b\": null}],\n  \"c\": {}\n}\n",
        "---\r\n- a:\r\n  - !!str 1\r\n  b: {c, d: [],}\r\n- |+\r\n  kept\r\n\r\n",
    ];
    let values =
        yaml("[null, 1, -0.5, x, 'a: b', \"x\\ny\\n\", \" \\n\", [], {}, [1, [2]], {k: {l: [m]}}]");
    let mut rng = fastrand::Rng::with_seed(1);
    for text in texts.iter().cycle().take(900) {
        let mut document = Document::parse(text).unwrap();
        for _ in 0..6 {
            let mut wanted = document.value().clone();
            let mut at = rng.choice(document.scalars()).map(|(at, _)| at).unwrap_or_default();
            at.truncate(
                rng.choice(Vec::from_iter(at.match_indices('/').map(|(i, _)| i).chain([at.len()])))
                    .unwrap(),
            );
            let value = rng.choice(values.as_array().unwrap()).unwrap().clone();
            match (rng.u8(..3), wanted.pointer_mut(&at).unwrap()) {
                (0, _) => drop(pointer::unset(&mut wanted, &at)),
                (1, Value::Array(list)) => list.insert(rng.usize(..=list.len()), value),
                (1, Value::Object(map)) => drop(map.insert(rng.lowercase().into(), value)),
                (_, place) => *place = value,
            }
            let result = document.set("", wanted.clone());
            assert!(result.is_ok(), "{:?} cannot become {wanted}", document.as_str());
            assert_eq!(yaml(document.as_str()), wanted);
        }
    }
}

#[test]
fn lines_that_end_in_a_bare_carriage_return_are_edited_or_refused() {
    let mut document = Document::parse("a: 1\rb: 2\r").unwrap();
    let expected =
        if document.unset("/b").is_ok() { json!({"a": 1}) } else { json!({"a": 1, "b": 2}) };
    assert_eq!(yaml(document.as_str()), expected);
}
