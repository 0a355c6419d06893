//! Runs one of the user's programs as a filter.

use std::io::{self, Write};
use std::process::{Command, Output, Stdio};
use std::thread;

/// `input` goes through a pipe, so that a password in it reaches neither a disk nor a list of processes.
pub fn pipe_through(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let mut stdin = child.stdin.take().expect("it is piped");
    thread::scope(|scope| {
        // If the program stops reading, its exit code says why.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output()
    })
}
