//! The page of `diff --output html`, in Chromium.

use serde_json::json;
use testbed::Browser;

use crate::support::Project;

const HOSTILE: &str = "</pre></details><img src=x onerror=\"document.title='owned'\"><script>document.title='owned'</script>";

fn objects(version: &str) -> [(&'static str, String); 2] {
    let object = |kind, name, field: &str, value: &str| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, field: {"key": format!("{value} {version}")}});
    let pod = json!({"containers": [{"name": "web", "image": format!("web:{version}"), "envFrom": [{"configMapRef": {"name": "settings"}}]}]});
    let web = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {"spec": pod}}});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": format!("job{version}")}});
    let back = [
        object("ConfigMap", "settings", "data", HOSTILE),
        object("Secret", "login", "stringData", "hunter2"),
    ];
    [("front", format!("{web}\n---\n{job}")), ("back", format!("{}\n---\n{}", back[0], back[1]))]
}

fn page() -> Project {
    let project = Project::new();
    for version in ["1", "2"] {
        objects(version)
            .iter()
            .for_each(|(name, text)| project.write(&format!("{version}/{name}.yaml"), text));
        let sources = json!([{"name": "front", "manifests": "front.yaml"}, {"name": "\"><b>back", "manifests": "back.yaml"}]);
        let config = json!({"apiVersion": "kfx/v1", "kind": "Pipeline", "metadata": {"name": "shop"}, "spec": {"sources": sources}});
        project.write(&format!("{version}/config.yaml"), config.to_string());
    }
    let html = project
        .kfx(["diff", "2/config.yaml", "--base", "1/config.yaml", "--output", "html"])
        .stdout;
    project.file("page.html", html)
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_searches_filters_and_keeps_text_as_text() -> anyhow::Result<()> {
    let project = page();
    let browser = Browser::open(&project.path("page.html"))?;
    let shown = || {
        let names = browser.evaluate("[...document.querySelectorAll('main summary')].filter(it => it.checkVisibility()).map(it => it.innerText)");
        names.unwrap().to_string()
    };
    assert_eq!(browser.text("#count")?, "5 of 5 objects");
    assert!(browser.text("#summary")?.contains("web:1 -> 2"));
    // The policy lets the page's own style in.
    assert_eq!(browser.evaluate("getComputedStyle(document.forms[0]).position")?, "sticky");

    browser.type_into("[name=search]", "ONERROR")?;
    assert_eq!(shown(), r#"["configured ConfigMap/default/settings"]"#);
    browser.click("[name=expand]")?;
    assert!(browser.text("main")?.contains("<script>document.title='owned'</script>"));
    browser.type_into("[name=search]", &"\u{e003}".repeat("ONERROR".len()))?;
    browser.click("[name=kind] [value=Job]")?;
    browser.click("[name=action] [value=deleted]")?;
    assert_eq!(shown(), r#"["deleted Job/default/job1"]"#);
    browser.click("[name=kind] [value='']")?;
    browser.click("[name=action] [value='']")?;

    browser.click("#graph [data-application$=back]")?;
    assert_eq!(
        shown(),
        r#"["configured ConfigMap/default/settings","configured Secret/default/login"]"#
    );
    assert_eq!(browser.evaluate("document.querySelectorAll('#graph path.lit').length")?, 1);

    assert!(
        browser.text("main")?.contains("*** (after)")
            && !project.read("page.html").contains("hunter2")
    );
    assert_eq!(browser.evaluate("document.title.startsWith('shop against')")?, true);
    assert_eq!(
        browser.evaluate("document.querySelectorAll('img, script, [src], [href]').length")?,
        1
    );
    Ok(())
}
