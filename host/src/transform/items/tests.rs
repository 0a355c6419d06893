use super::*;
use crate::context::BuildContext;
use crate::resource::yaml::{self, Rules};
use crate::transform::lookup::Destination;
use crate::transform::{NoCluster, Transformed};
use crate::ui::Warnings;

const ANYWHERE: Destination = Destination { cluster: &NoCluster, default_namespace: None };

const POD: &str = "\
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  priority: 0x10
  containers:
  - name: one
  - name: two
";

fn items(text: &str) -> Items {
    let documents =
        yaml::read(text, Origin::named("file"), Rules::KUBECTL, &Warnings::default()).unwrap();
    over(Object::from_documents(documents, &BuildContext::default()).unwrap())
}

fn over(objects: Vec<Object>) -> Items {
    Items::new(
        objects,
        |_| true,
        &Grants::default(),
        &Cause::new("guest", Origin::named("step")),
        History::Discard,
    )
}

fn pod(name: &str) -> String {
    format!(r#"{{"apiVersion": "v1", "kind": "Pod", "metadata": {{"name": "{name}"}}}}"#)
}

fn finish(items: Items) -> Transformed {
    items.finish(Vec::new(), ANYWHERE).unwrap()
}

#[test]
fn a_whole_object_written_back_keeps_the_origins_of_what_is_the_same() {
    let mut items = items(POD);
    let body = items.get(0, "").unwrap().unwrap();
    items.set(0, "", &body.replace("[{", r#"[{"name": "zero"}, {"#)).unwrap();
    let objects = finish(items).objects;
    let at = |pointer: &str| pointer.parse::<Pointer>().unwrap().get(objects[0].body()).unwrap();
    let origins = ["/spec", "/spec/containers/0/name", "/spec/containers/2/name"];
    assert_eq!(origins.map(|p| at(p).origin.to_string()), ["file:4", "step", "file:8"]);
    assert_eq!(at("/spec/priority").text(), Some("0x10"));
}

#[test]
fn a_change_that_is_undone_is_no_change() {
    let mut items = items(POD);
    items.set(0, "/spec/priority", "1").unwrap();
    items.set(0, "/spec/priority", "16").unwrap();
    assert!(finish(items).steps[0].changed.is_empty());
}

#[test]
fn added_and_moved_objects_take_their_places() {
    let mut items = items(&[pod("a"), pod("b"), pod("c")].join("\n---\n"));
    items.reorder(&[2, 0]).unwrap();
    items.add(&pod("after-c"), Some(2)).unwrap();
    items.add(&pod("after-a"), Some(0)).unwrap();
    items.add(&pod("last"), None).unwrap();
    items.remove(1).unwrap();
    assert!(items.reorder(&[0, 0]).is_err());
    let list = finish(items);
    let names = Vec::from_iter(list.objects.iter().map(Object::name));
    assert_eq!(names, ["c", "after-c", "a", "after-a", "last"]);
    assert_eq!(list.positions, [Some(2), None, Some(0), None, None]);
}

#[test]
fn namesakes_that_were_given_may_stay_and_be_renamed_together() {
    let mut items = items(&[pod("a"), pod("a")].join("\n---\n"));
    for id in [0, 1] {
        items.set(id, "/metadata/namespace", r#""web""#).unwrap();
    }
    assert_eq!(finish(items).objects.len(), 2);
}

#[test]
fn a_dependency_follows_its_object_through_a_later_rename() {
    let mut first = items(&[pod("a"), pod("b")].join("\n---\n"));
    first.depends_on(1, r#"{"apiVersion": "v1", "kind": "Pod", "name": "a"}"#, "ready").unwrap();
    let mut second = over(finish(first).objects);
    second.set(0, "/metadata/name", r#""z""#).unwrap();
    assert_eq!(finish(second).objects[1].needs[0].on.name, "z");
}

#[test]
fn a_value_may_nest_up_to_the_limit() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    let mut items = items(POD);
    assert!(items.set(0, "/deep", &nested(NESTING - 1)).is_ok());
    assert!(items.set(0, "/deep", &nested(NESTING)).is_err());
    assert!(items.set(0, "/deep", &nested(100_000)).is_err());
    let object = |depth| pod("b").replacen('{', &format!(r#"{{"deep": {},"#, nested(depth)), 1);
    assert!(items.add(&object(NESTING - 1), None).is_ok());
    assert!(items.add(&object(NESTING), None).is_err());
}

#[test]
fn a_secrets_name_cannot_be_taken_by_one_that_names_no_namespace() {
    let mut items = items("{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: web}}");
    items.set(0, "/metadata/name", r#""old""#).unwrap();
    items.add(&pod("db").replace("Pod", "Secret"), None).unwrap();
    assert!(
        items.finish(Vec::new(), ANYWHERE).is_err_and(|fault| fault.text().contains("Secret/db"))
    );
}

#[test]
fn a_secret_can_be_given_a_namespace_that_no_namesake_has() {
    let secret = |namespace| {
        format!("{{kind: Secret, apiVersion: v1, metadata: {{name: db, namespace: {namespace}}}}}")
    };
    let mut items = items(&[secret(""), secret("web")].join("\n---\n"));
    items.set(0, "/metadata/namespace", r#""shop""#).unwrap();
    assert_eq!(finish(items).objects[0].namespace(), Some("shop"));
}
