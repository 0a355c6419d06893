//! Markdown and HTML. `peers/browser.rs` has the page in a real browser.

use serde_json::json;

use super::{WEB, diff, pair};

fn config_map(name: &str, text: &str) -> String {
    format!(
        "---\n{}\n",
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"text": text}})
    )
}

#[test]
fn markdown_has_the_summary_and_a_folded_diff_of_each_object() {
    let project = pair(WEB, &WEB.replace("web:1", "web:2"), "");
    insta::assert_snapshot!(diff(&project, &["--output=markdown"]).stdout, @r"
    <h3>shop against old.yaml: 1 configured</h3>

    **Applications (1)**

    ```text
    app  1 configured
    ```

    **Images (1)**

    ```text
    example.org/web:1 -> 2
    ```

    **Restarts (1)**

    ```text
    Deployment/shop/web
    ```

    <details><summary>configured <code>Deployment/shop/web</code></summary>

    ```diff
    @@ -19,5 +19,5 @@ spec.template.spec.containers
             envFrom:
             - configMapRef:
                 name: settings
    -        image: example.org/web:1
    +        image: example.org/web:2
             name: web
    ```

    </details>
    ");
}

#[test]
fn no_format_shows_a_secret_wherever_its_value_is() {
    let objects = |password: &str| {
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"image": password, "own": password}});
        let file = format!(
            "user: me\npassword: {password}\nproxy: http://me:only-in-{}@proxy\n",
            password.len()
        );
        let document = format!("{{\"{password}\": \"it's {password}\"}}");
        let whole = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "whole"}, "stringData": {"a": document.replace("hunter", "hunter's")}});
        let disk = json!({"apiVersion": "x/v1", "kind": "Disk", "metadata": {"name": "a"}, "spec": [{"image": format!("x:{password}")}, {"name": "b", "image": format!("https://me:only-in-{}@host/a", password.len())}], "a": document, "b": whole["stringData"]["a"]});
        format!("{secret}\n---\n{whole}\n---\n{disk}\n{}", config_map("settings", &file))
    };
    let patch = "  patches: [patch: '{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {own: hunter-own}}']";
    let project = pair(&objects("hunter-old"), &objects("hunter-newer"), patch);
    for output in ["text", "json", "markdown", "html"] {
        for flags in [&["--output", output][..], &["--output", output, "--full"]] {
            let shown = diff(&project, flags).to_string();
            assert!(shown.contains("*** (after)") && shown.contains("stringData.own"), "{shown}");
            assert!(
                !["hunter", "aHVudGVy", "only-in"].iter().any(|it| shown.contains(it)),
                "{shown}"
            );
        }
    }
}

#[test]
fn a_reordered_list_and_a_respelt_number_show_beside_another_change() {
    let old = config_map("a", "filters: [name: auth, name: router]\nv: 1.10\nx: 1\n");
    let new = config_map("a", "filters: [name: router, name: auth]\nv: 1.1\nx: 2\n");
    let report = diff(&pair(&old, &new, ""), &["--output=json"]).json();
    let fields = report["objects"][0]["fields"].as_array().unwrap().iter();
    let shown = Vec::from_iter(fields.map(|it| format!("{} {}", it["before"], it["after"])));
    assert_eq!(shown, ["1 2", r#"["auth","router"] ["router","auth"]"#, r#""1.10" "1.1""#]);
}

#[test]
fn the_summary_names_the_fields_that_a_crd_loses() {
    let crd = |fields| {
        format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: a.b.c}}, spec: {{versions: [{{name: v1, schema: {{openAPIV3Schema: {{properties: {{{fields}}}}}}}}}]}}}}"
        )
    };
    let summary = diff(&pair(&crd("a: {}, b: {}"), &crd("a: {}"), ""), &["--stat"]).stdout;
    assert!(summary.contains("whose stored values are lost (1)\n  a.b.c: b\n"), "{summary}");
}

#[test]
fn an_objects_text_cannot_close_its_fence_or_open_a_tag() {
    let hostile = config_map("a<img src=x>", "one\n````\n</details><script>\n\u{1b}[2J");
    let markdown = diff(&pair(WEB, &format!("{WEB}{hostile}"), ""), &["--output=markdown"]).stdout;
    let (outside, rest) = markdown.split_once("`````diff\n").unwrap();
    assert!(outside.contains("a&lt;img src=x&gt;") && !outside.contains("<img"), "{markdown}");
    assert!(
        rest.ends_with("\n`````\n\n</details>\n") && rest.matches("`````").count() == 1,
        "{markdown}"
    );
    assert!(!markdown.contains('\u{1b}'));
}

#[test]
fn markdown_fits_a_comment_and_names_what_it_leaves_out() {
    let maps = |count, size| {
        String::from_iter((0..count).map(|n| config_map(&format!("map-{n}"), &"é\n".repeat(size))))
    };
    let new = |maps: &str| WEB.replace("web:1", "web:2") + maps;
    for (count, size) in [(1, 20_000), (40, 300), (2000, 1)] {
        let markdown =
            diff(&pair(WEB, &new(&maps(count, size)), ""), &["--output=markdown"]).stdout;
        assert!(
            markdown.chars().count() <= 65_536
                && markdown.contains("+        image: example.org/web:2")
        );
        let left_out = count - markdown.matches("<summary>created").count();
        let notice =
            markdown.split_once(&format!("Left out to fit a comment: {left_out} diff")).unwrap().1;
        assert!(left_out > 0 && notice.contains("ConfigMap/shop/map-"), "{notice}");
    }
}
