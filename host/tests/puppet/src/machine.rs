//! Reaches for the machine through WASI, and says what it found.

use self::wasi::cli::{environment, stdout};
use self::wasi::sockets::network::{
    ErrorCode, IpAddressFamily, IpSocketAddress, Ipv4SocketAddress,
};
use self::wasi::sockets::{instance_network, tcp_create_socket};

wit_bindgen::generate!({ path: "wasi.wit", world: "machine", generate_all });

pub fn sleep(milliseconds: u64) {
    wasi::clocks::monotonic_clock::subscribe_duration(milliseconds * 1_000_000).block();
}

pub fn print(text: &str) {
    let _ = stdout::get_stdout().blocking_write_and_flush(text.as_bytes());
}

/// Every file is opened by way of one of these.
pub fn folders() -> Vec<String> {
    wasi::filesystem::preopens::get_directories().into_iter().map(|(_, path)| path).collect()
}

pub fn environment() -> (Vec<(String, String)>, Vec<String>) {
    (environment::get_environment(), environment::get_arguments())
}

/// Only ever to loopback.
pub fn connect(port: u16) -> Result<(), ErrorCode> {
    let address = IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address: (127, 0, 0, 1) });
    tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4)?
        .start_connect(&instance_network::instance_network(), address)
}
