//! `run --watch`.

use super::manifests::*;
use super::site::{Site, eventually};

#[test]
#[ignore = "needs an API server"]
fn watch_repairs_drift_follows_the_config_and_outlives_its_mistakes() {
    let site = Site::new("watched", &[ACCOUNT, &config_map("settings", "key: one")]);
    let value = || site.get("configmap/settings")["data"]["key"].take();
    let watch = site.spawn("run --watch", "log");
    site.await_log("log", "watched: 2 created");

    site.kubectl(r#"patch configmap/settings --patch={"data":{"key":"drifted"}}"#);
    eventually(|| value() == "one");
    site.kubectl("delete serviceaccount/web");
    eventually(|| site.has("serviceaccount/web"));

    site.want(&["broken: ["]);
    site.await_log("log", "error");
    site.want(&[ACCOUNT, &config_map("settings", "key: two")]);
    site.await_log("log", "app/objects.yaml has changed");
    eventually(|| value() == "two");
    site.write("app/more.yaml", &[&config_map("more", "")]);
    eventually(|| site.has("configmap/more"));

    // Between rounds it holds no Lease.
    site.kfx("run --timeout 20s").success();
    watch.signal("TERM");
    assert_eq!(watch.exit(), Some(143));
}
