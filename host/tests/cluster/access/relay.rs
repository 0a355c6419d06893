//! Servers on loopback that pass bytes on to one port there: a proxy, and a TLS front.

use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, LazyLock, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

use super::lab::KeyPair;
use crate::support::web::tls_config;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

type Stream = BufReader<TcpStream>;

/// Speaks HTTP and SOCKS5, and leads to `port` whatever it is asked for.
pub struct Proxy {
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn to(port: u16) -> Self {
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = Arc::clone(&requests);
        let serve = move |stream| {
            let log = Arc::clone(&log);
            async move {
                let mut stream = BufReader::new(stream);
                let (request, read_ahead) = match stream.fill_buf().await?.first() {
                    Some(5) => (socks(&mut stream).await?, String::new()),
                    _ => http(&mut stream).await?,
                };
                log.lock().unwrap().push(request);
                relay(stream, &read_ahead, port).await
            }
        };
        Self { port: listen(serve), requests }
    }

    /// The last request since the last call, as in `CONNECT HOST:PORT USER:PASSWORD`.
    pub fn take_request(&self) -> Option<String> {
        self.requests.lock().unwrap().drain(..).next_back()
    }
}

/// Returns the request for the log, and what must be passed on of it.
async fn http(stream: &mut Stream) -> io::Result<(String, String)> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).await? > 0 {}
    let mut words = head.split(' ');
    let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let login =
        head.lines().filter_map(|line| line.split_once(": Basic ")).find_map(|(key, it)| {
            key.eq_ignore_ascii_case("proxy-authorization")
                .then(|| BASE64_STANDARD.decode(it).unwrap())
        });
    let login = String::from_utf8(login.unwrap_or_default()).unwrap();
    if method != "CONNECT" {
        let host = target.split('/').nth(2).unwrap_or_default();
        return Ok((format!("FORWARD {host} {login}").trim_end().into(), head));
    }
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    Ok((format!("CONNECT {target} {login}").trim_end().into(), String::new()))
}

async fn socks(stream: &mut Stream) -> io::Result<String> {
    const WITH_PASSWORD: char = '\u{2}';
    const DOMAIN: u8 = 3;
    stream.read_u8().await?;
    let mut login = String::new();
    if counted(stream).await?.contains(WITH_PASSWORD) {
        stream.write_all(&[5, WITH_PASSWORD as u8]).await?;
        stream.read_u8().await?;
        login = format!(" {}:{}", counted(stream).await?, counted(stream).await?);
        stream.write_all(&[1, 0]).await?;
    } else {
        stream.write_all(&[5, 0]).await?;
    }
    let host = match stream.read_u32().await?.to_be_bytes() {
        [.., DOMAIN] => counted(stream).await?,
        _ => Ipv4Addr::from(stream.read_u32().await?).to_string(),
    };
    let port = stream.read_u16().await?;
    stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
    Ok(format!("SOCKS {host}:{port}{login}"))
}

/// A byte for the length, and then the text.
async fn counted(stream: &mut Stream) -> io::Result<String> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Serves `port` over TLS, and returns the new port.
pub fn tls_front(pair: &KeyPair, port: u16) -> u16 {
    let tls = TlsAcceptor::from(tls_config(&pair.certificate, &pair.key));
    listen(move |stream| {
        let handshake = tls.accept(stream);
        async move { relay(handshake.await?, "", port).await }
    })
}

async fn relay(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    read_ahead: &str,
    port: u16,
) -> io::Result<()> {
    let mut onward = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    onward.write_all(read_ahead.as_bytes()).await?;
    tokio::io::copy_bidirectional(&mut stream, &mut onward).await.map(drop)
}

/// Serves until the tests end.
fn listen<F>(serve: impl Fn(TcpStream) -> F + Send + 'static) -> u16
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let listener = RUNTIME.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap();
    let port = listener.local_addr().unwrap().port();
    RUNTIME.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream));
        }
    });
    port
}
