use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};

use super::*;

const ENDLESSLY: u64 = 1 << 60;

#[test]
fn an_endless_loop_is_stopped() {
    let step = json!({"limits": {"time": "1s"}});
    assert_eq!(refusal(json!(["spin"]), step), "it ran for more than 1s");
}

#[test]
fn sleep_counts_towards_the_time() {
    let sleep = |milliseconds: u64| json!([{"sleep": {"milliseconds": milliseconds}}]);
    run(sleep(50), json!({"limits": {"time": "20s"}})).success();
    let step = json!({"limits": {"time": "1s"}});
    assert_eq!(refusal(sleep(86_400_000), step), "it ran for more than 1s");
}

#[test]
fn memory_is_capped() {
    let allocate = |mebibytes: u32| json!([{"allocate": {"mebibytes": mebibytes}}]);
    let step = json!({"limits": {"memory": "16Mi"}});
    run(allocate(14), step.clone()).success();
    assert_eq!(refusal(allocate(16), step), "it used more than 16 MiB of memory");
    assert_eq!(refusal(allocate(600), json!({})), "it used more than 512 MiB of memory");
}

#[test]
fn deep_recursion_is_stopped() {
    run(json!([{"recurse": 1_000}]), json!({})).success();
    let reason = refusal(json!([{"recurse": 100_000_000}]), json!({}));
    assert_eq!(reason, "it recursed too deeply, and ran out of stack");
}

#[test]
fn a_flood_of_messages_or_of_print_is_stopped_and_not_shown() {
    let kibibyte = "x".repeat(1024);
    for call in [json!({"warn": kibibyte}), json!({"print": kibibyte})] {
        run(json!([{"repeat": [3_000, call]}]), json!({})).success();
        let calls = json!([{"repeat": [5_000, call]}]);
        assert_eq!(refusal(calls, json!({})), "it logged more than 4 MiB");
    }
}

#[test]
fn endless_adding_is_stopped() {
    let add = json!({"add": [manifest("ConfigMap", "more"), A]});
    let step = json!({"limits": {"time": "10m"}});
    let reason = refusal(json!([{"repeat": [ENDLESSLY, add]}]), step.clone());
    assert_eq!(reason, "it added more than 50000 objects");
    // As many as allowed get as far as the check for namesakes.
    let reason = refusal(json!([{"repeat": [50_000, add]}]), step);
    assert_eq!(reason, "it left two objects named ConfigMap/web/more");
}

#[test]
fn endless_output_is_stopped() {
    let set = json!({"set": [A, "/big", json!(vec![(); 100_000]).to_string()]});
    let unhurried = json!({"limits": {"time": "10m"}});
    run(json!([{"repeat": [45, set]}]), unhurried.clone()).success();
    let reason = refusal(json!([{"repeat": [ENDLESSLY, set]}]), unhurried);
    assert_eq!(reason, "its output takes more than 256 MiB");
}

#[test]
fn lookups_are_counted() {
    let calls = |times: u32| json!([{"repeat": [times, {"lookup": reference("ConfigMap", "a")}]}]);
    let step = json!({"allow": ["lookup"]});
    assert_eq!(answers(calls(1_000), step.clone()), ["no cluster"; 1_000]);
    let message = run(calls(1_001), step).failure();
    assert!(message.contains("puppet.wasm failed: it looked up more than 1000 objects"));
}

#[test]
fn a_guest_finds_no_file_variable_or_socket_whatever_it_is_granted() {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    let calls = json!(["folders", "environment", {"connect": {"port": port}}]);
    let found = answers(calls, json!({"allow": ["secrets", "lookup"]}));
    assert_eq!(found, ["[]", "([], [])", "access-denied"]);
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_crash_is_shown_with_the_guests_last_words() {
    let message = run(json!([{"print": "Traceback"}, "crash"]), json!({})).failure();
    assert!(message.contains("puppet.wasm failed: it crashed"), "{message}");
    assert!(message.contains("unreachable") && message.contains("Traceback"), "{message}");
}
