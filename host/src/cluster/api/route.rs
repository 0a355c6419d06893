//! The way to a server: TCP, perhaps a proxy, and perhaps TLS.

use std::sync::Arc;
use std::time::Duration;

use http::Uri;
use hyper_rustls::{
    DefaultServerNameResolver, FixedServerNameResolver, HttpsConnector, ResolveServerName,
};
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::ClientConfig;

use super::credentials::basic;
use super::proxy::{Protocol, Proxy};
use super::tls::{self, ClientCertificate, Trust};
use crate::diagnostic::Diagnostic;
use crate::ui::Warnings;

/// kubectl's, for connecting and between keep-alive probes.
const TCP_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, PartialEq)]
pub struct Route {
    pub server: Uri,
    /// Empty leaves the choice to the environment.
    pub proxy_url: String,
    /// Empty stands for the server's host.
    pub server_name: String,
    pub trust: Trust,
    pub certificate: Option<ClientCertificate>,
}

impl Route {
    /// A pool of connections, which takes requests with whole URLs. It dials nothing yet.
    pub fn open(&self, warnings: &Warnings) -> Result<kube::Client, Diagnostic> {
        let proxy = Proxy::choose(&self.server, &self.proxy_url, warnings)?;
        let tls = self.tls(proxy.as_ref())?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(TCP_PATIENCE));
        tcp.set_keepalive(Some(TCP_PATIENCE));
        Ok(match proxy {
            None => pool(tls.over(tcp)),
            Some(Proxy { protocol: Protocol::Socks5, address, login }) => {
                let mut socks = SocksV5::new(address, tcp);
                if let Some((user, password)) = login {
                    socks = socks.with_auth(user, password);
                }
                pool(tls.over(socks))
            }
            Some(Proxy { protocol: Protocol::Http, address, login }) => {
                // Go checks an `https` proxy by the server's TLS settings, too.
                let mut tunnel = Tunnel::new(address, tls.over(tcp));
                if let Some((user, password)) = login {
                    tunnel = tunnel.with_auth(basic(&user, &password)?);
                }
                pool(tls.over(tunnel))
            }
        })
    }

    fn tls(&self, proxy: Option<&Proxy>) -> Result<Tls, Diagnostic> {
        let mut hops = proxy.map(|proxy| &proxy.address).into_iter().chain([&self.server]);
        // Plain HTTP must work on a system that has no authorities.
        let is_used = hops.any(|hop| hop.scheme_str() == Some("https"));
        let trust = if is_used { &self.trust } else { &Trust::Anyone };
        let config = tls::config(trust, self.certificate.as_ref())?.into();
        if self.server_name.is_empty() {
            return Ok(Tls { config, name: Arc::new(DefaultServerNameResolver::default()) });
        }
        let name = self.server_name.clone().try_into().map_err(|_| {
            Diagnostic::new("the kubeconfig's `tls-server-name` is not a host name or an address")
        })?;
        Ok(Tls { config, name: Arc::new(FixedServerNameResolver::new(name)) })
    }
}

struct Tls {
    config: Arc<ClientConfig>,
    name: Arc<dyn ResolveServerName + Send + Sync>,
}

impl Tls {
    /// Adds TLS to those of the connections whose URL is `https`.
    fn over<C>(&self, connector: C) -> HttpsConnector<C> {
        HttpsConnector::new(connector, Arc::clone(&self.config), false, Arc::clone(&self.name))
    }
}

fn pool(connector: impl Connect + Clone + Send + Sync + 'static) -> kube::Client {
    let pool = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .build::<_, kube::client::Body>(connector);
    kube::Client::new(pool, "default")
}
