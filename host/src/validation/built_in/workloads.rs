//! The rules that relate several fields of a workload or an autoscaler.

use super::pods::mounts;
use crate::resource::{Fields, Node, selects};
use crate::validation::faults::Faults;
use crate::validation::formats::percentage;

pub fn deployment<'a>(spec: &'a Node, faults: &mut Faults<'a>) {
    replicated(spec, faults);
    let strategy = spec.field("strategy");
    if strategy.field("type").str() == "Recreate" {
        faults.forbid(strategy, "rollingUpdate", "with `type: Recreate`");
    }
    let [surge, unavailable] =
        ["maxSurge", "maxUnavailable"].map(|key| strategy.field("rollingUpdate").field(key));
    let is_zero = |share: &Node| share.integer() == Some(0) || percentage(share.str()) == Some(0);
    if is_zero(surge) && is_zero(unavailable) {
        faults.invalid(unavailable, "cannot be 0 while `maxSurge` is 0");
    }
    if percentage(unavailable.str()) > Some(100) {
        faults.invalid(unavailable, "must be at most 100%");
    }
    let ready = spec.field("minReadySeconds");
    if ready.integer() >= Some(spec.field("progressDeadlineSeconds").integer().unwrap_or(600)) {
        faults.invalid(ready, "must be less than `progressDeadlineSeconds`");
    }
}

pub fn stateful_set<'a>(spec: &'a Node, faults: &mut Faults<'a>) {
    check_replicated(spec, spec.field("volumeClaimTemplates").items(), faults);
    let strategy = spec.field("updateStrategy");
    if strategy.field("type").str() == "OnDelete" {
        faults.forbid(strategy, "rollingUpdate", "with `type: OnDelete`");
    }
}

/// The spec of a workload that keeps the pods of its selector running.
pub fn replicated<'a>(spec: &'a Node, faults: &mut Faults<'a>) {
    check_replicated(spec, &[], faults);
}

fn check_replicated<'a>(spec: &'a Node, claims: &[Node], faults: &mut Faults<'a>) {
    let (selector, template) = (spec.field("selector"), spec.field("template"));
    let labels = template.field("metadata").field("labels");
    let is_empty = selector.field("matchLabels").entries().next().is_none()
        && !selector.field("matchExpressions").is_set();
    if selector.is_set() && is_empty {
        faults.invalid(selector, "must select some label");
    } else if template.is_set() && !selects(selector, labels) {
        // Of the two, the field that was set last is not known, and the selector cannot be changed.
        let blamed = if labels.is_set() { labels } else { template };
        faults.invalid(blamed, "does not have the labels that `selector` asks for");
    }
    let pod = template.field("spec");
    faults.one_of(pod.field("restartPolicy"), ["Always"]);
    faults.forbid(pod, "activeDeadlineSeconds", "in this kind");
    mounts(pod, claims, faults);
}

pub fn job<'a>(spec: &'a Node, faults: &mut Faults<'a>) {
    let pod = spec.field("template").field("spec");
    if pod.is_set() {
        faults.require(pod, "restartPolicy");
    }
    faults.one_of(pod.field("restartPolicy"), ["Never", "OnFailure"]);
    mounts(pod, &[], faults);
}

pub fn cron_job<'a>(spec: &'a Node, faults: &mut Faults<'a>) {
    let schedule = spec.field("schedule");
    if !schedule.str().is_empty() && !is_schedule(schedule.str()) {
        faults.invalid(
            schedule,
            "must be five fields such as `0 3 * * 1-5`, or a word like `@daily`",
        );
    }
}

fn is_schedule(text: &str) -> bool {
    const WORDS: [&str; 7] =
        ["annually", "daily", "hourly", "midnight", "monthly", "weekly", "yearly"];
    const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
    const FIELDS: [(u32, u32, &str); 5] = [
        (0, 59, ""),
        (0, 23, ""),
        (1, 31, ""),
        (1, 12, MONTHS),
        (0, 6, "sun mon tue wed thu fri sat"),
    ];

    if let Some(word) = text.strip_prefix('@') {
        return WORDS.contains(&word) || word.starts_with("every ");
    }
    let is_valid = |(field, (min, max, names)): (&&str, (u32, u32, &str))| {
        let is_value = |value: &str| {
            value.parse().is_ok_and(|value: u32| (min..=max).contains(&value))
                || names.split_whitespace().any(|name| name.eq_ignore_ascii_case(value))
        };
        field.split(',').filter(|part| !part.is_empty()).all(|part| {
            let (range, step) = part.split_once('/').unwrap_or((part, "1"));
            step.parse().is_ok_and(|step: u32| step > 0)
                && (range.starts_with(['*', '?']) || range.split('-').all(is_value))
        })
    };
    let fields = Vec::from_iter(text.split_whitespace());
    // Older servers take a time zone first.
    text.contains("TZ=") || fields.len() == FIELDS.len() && fields.iter().zip(FIELDS).all(is_valid)
}

pub fn autoscaler<'a>(spec: &'a Node, faults: &mut Faults<'a>) {
    let target = spec.field("scaleTargetRef");
    if faults.version.0 >= 34
        && target.is_set()
        && target.field("kind").str() != "ReplicationController"
    {
        faults.require(target, "apiVersion");
    }
    let max = spec.field("maxReplicas");
    if max.integer().is_some() && max.integer() < spec.field("minReplicas").integer() {
        faults.invalid(max, "must be at least `minReplicas`");
    }
}

pub fn metric<'a>(metric: &'a Node, faults: &mut Faults<'a>) {
    let source = match metric.field("type").str() {
        "ContainerResource" => "containerResource",
        "External" => "external",
        "Object" => "object",
        "Pods" => "pods",
        "Resource" => "resource",
        _ => return,
    };
    faults.require(metric, source);
    let target = metric.field(source).field("target");
    if target.is_set() && target.entries().all(|(key, _)| key == "type") {
        faults.invalid(target, "must have `averageUtilization`, `averageValue` or `value`");
    }
}
