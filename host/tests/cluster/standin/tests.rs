//! The other tests rely on the stand-in to refuse what a cluster would.

use testbed::{ControlPlane, Webhooks};

use super::StandIn;

const GUARDED: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: guard}
spec:
  selector: {matchLabels: {app: guard}}
  template:
    metadata: {labels: {app: guard}}
    spec:
      containers: [{name: guard, image: guard, envFrom: [{secretRef: {name: key}}]}]
---
apiVersion: v1
kind: Service
metadata: {name: guard}
spec: {selector: {app: guard}, ports: [{port: 443}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
  - name: guard.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: default, name: guard}}
    rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
";

#[test]
#[ignore = "needs an API server"]
fn a_webhook_answers_only_once_its_pods_have_what_they_need() {
    let plane = ControlPlane::options().webhooks(Webhooks::On).start().unwrap();
    let stand_in = StandIn::start(&plane);
    let kubectl = |args: &str| plane.kubectl(args.split(' '));
    plane.kubectl_with_input(["create", "-f", "-"], GUARDED).unwrap();
    let injected = "--for=jsonpath={.webhooks[0].clientConfig.caBundle}";
    kubectl(&format!("wait validatingwebhookconfiguration/guard {injected}")).unwrap();

    let refusal = kubectl("create configmap early").unwrap_err().to_string();
    assert!(refusal.contains("failed calling webhook"), "{refusal}");
    kubectl("create secret generic key").unwrap();
    kubectl("wait deployment/guard --for=condition=Available").unwrap();
    kubectl("create configmap late").unwrap();

    let answered = |name| {
        let calls = stand_in.webhook_calls();
        calls.iter().find(|call| call.object == name).map(|call| call.answered)
    };
    assert_eq!(answered("ConfigMap/early"), Some(false));
    assert_eq!(answered("ConfigMap/late"), Some(true));
}
