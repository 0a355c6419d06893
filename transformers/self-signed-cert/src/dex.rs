//! Dex: finding it, the URLs that it answers on, and switching its listener to HTTPS.
//!
//! Dex has two addresses. The issuer is where browsers go and what tokens say, and is compared as
//! text. Pods fetch tokens and keys from its Service, so that this traffic stays in the cluster.

use kfx_sdk::prelude::*;

use crate::certificate::Name;
use crate::secrets::Tls;
use crate::settings::Settings;
use crate::url::Url;
use crate::workload::{self, CONTAINERS, list, may_change};

const TLS_DIR: &str = "/etc/dex/tls";
const TLS_VOLUME: &str = "kfx-tls";
/// The endpoints that a browser visits, or that must lie under the issuer.
const PUBLIC_ENDPOINTS: [&str; 4] = ["/auth", "/callback", "/device", "/.well-known/"];

pub struct Dex {
    server: Server,
    namespace: Option<String>,
    services: Vec<Service>,
    /// The issuer as it will be.
    issuer: String,
}

/// What the manifests say of the server.
struct Server {
    workload: Object,
    container: Value,
    config: Object,
    config_key: String,
    issuer: String,
    /// Such as `0.0.0.0:5556`.
    listen: String,
}

/// A Service's port that leads to Dex's listener.
struct Service {
    object: Object,
    index: usize,
    port: u64,
}

impl Dex {
    pub fn find(items: &Items, settings: &Settings) -> Result<Option<Self>> {
        let wanted = settings.namespace.as_deref();
        let mut servers = workload::all(items)
            .filter(Object::is_writable)
            .filter(|found| wanted.zip(found.namespace()).is_none_or(|(a, b)| a == b))
            .filter_map(|workload| Server::of(items, workload));
        let Some(server) = servers.next() else { return Ok(None) };
        if let Some(other) = servers.next() {
            let error = anyhow!("both {} and {} run Dex", server.workload, other.workload);
            return Err(error.hint("choose one with `namespace` or `select`"));
        }
        let issuer = match settings.issuer()? {
            Some(issuer) => issuer,
            None => Url::parse(&server.issuer)
                .with_context(|| format!("the issuer in {} is not a URL", server.config))
                .hint("set `issuer` to Dex's public URL")?,
        };
        let namespace = server.workload.namespace().or(wanted).map(String::from);
        if namespace.is_none() {
            server.workload.warn("has no namespace; set `namespace` to certify its full names");
        }
        let (issuer, services) = (issuer.on_https().to_string(), server.services(items));
        Ok(Some(Self { server, namespace, services, issuer }))
    }

    pub fn workload(&self) -> &Object {
        &self.server.workload
    }

    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    pub fn issuer(&self) -> Url<'_> {
        Url::parse(&self.issuer).expect("printed from a URL")
    }

    /// Whether the issuer is at a host that a browser could reach.
    pub fn is_public(&self) -> bool {
        let host = self.issuer().host;
        !self.answers_at(host, self.namespace()) && !host.ends_with(".svc.cluster.local")
    }

    /// Every name that Dex is dialled by.
    pub fn names(&self) -> Result<Vec<Name>> {
        let hosts = self.services.iter().flat_map(|service| self.hosts_of(service));
        hosts.chain([self.issuer().host.into()]).map(|host| Name::parse(&host)).collect()
    }

    /// Whether `host` is one of Dex's Services to a client in the namespace `from`.
    pub fn answers_at(&self, host: &str, from: Option<&str>) -> bool {
        (host.contains('.') || from == self.namespace() || from == self.workload().namespace())
            && self.services.iter().any(|service| self.hosts_of(service).iter().any(|h| h == host))
    }

    /// The full name of Dex's Service.
    pub fn inner_host(&self) -> Option<String> {
        self.hosts_of(self.services.first()?).pop()
    }

    /// Where pods reach `endpoint`, such as `/keys`.
    pub fn inner_url(&self, endpoint: &str) -> Option<String> {
        let (host, port) = (self.inner_host()?, self.services.first()?.port);
        Some(format!("https://{host}:{port}{}{endpoint}", self.base_path()))
    }

    /// What a URL of Dex's must become, for a client in the namespace `from`. None for any other.
    pub fn relocate(&self, url: Url<'_>, from: Option<&str>) -> Option<String> {
        let is_inner = self.answers_at(url.host, from)
            && self.services.iter().any(|service| service.port == u64::from(url.port));
        let issuers = Url::parse(&self.server.issuer).into_iter().chain([self.issuer()]);
        let endpoint = issuers
            .filter(|issuer| is_inner || issuer.authority == url.authority)
            .filter_map(|issuer| url.path_under(issuer.path))
            .min_by_key(|endpoint| endpoint.len())?;
        if matches!(endpoint, "" | "/") {
            return Some(self.issuer.clone());
        }
        let stays_inner = is_inner && !PUBLIC_ENDPOINTS.iter().any(|e| endpoint.starts_with(e));
        let authority = if stays_inner { url.authority } else { self.issuer().authority };
        Some(format!("https://{authority}{}{endpoint}", self.base_path()))
    }

    /// The path under which Dex serves everything, with no slash at its end.
    pub fn base_path(&self) -> &str {
        self.issuer().path.trim_end_matches('/')
    }

    pub fn serve_https(&self, items: &Items, tls: &Tls) -> Result<()> {
        let Server { workload, container, config, config_key, .. } = &self.server;
        if !config.is_writable() {
            let error = anyhow!("Dex's config, {config}, is not selected");
            return Err(error.hint("add it to this step's `select`, or set `wire: none`"));
        }
        config.edit_data(config_key, |value| self.configure(value))?;
        // An overlay may mount a certificate of its own there, from a Secret that is in no manifest.
        let volume = workload::volume_at(container, TLS_DIR).unwrap_or(TLS_VOLUME);
        for mut pod in workload.edit().pods() {
            pod.set_volume(workload::volume(volume, &tls.secret));
            for mut container in pod.containers().into_iter().filter(|found| is_server(found)) {
                container.mount(volume, TLS_DIR);
                self.probe_over_https(&mut container);
            }
        }
        self.services.iter().for_each(Service::stop_claiming_http);
        self.warn_of_ingresses(items);
        items.roll(config);
        items.roll(&tls.secret);
        Ok(())
    }

    fn configure(&self, config: &mut Value) -> Result<()> {
        pointer::set(config, "/issuer", &*self.issuer)?;
        pointer::unset(config, "/web/http");
        pointer::set(config, "/web/https", &*self.server.listen)?;
        pointer::set(config, "/web/tlsCert", format!("{TLS_DIR}/tls.crt"))?;
        pointer::set(config, "/web/tlsKey", format!("{TLS_DIR}/tls.key"))?;
        let connectors = config.get_mut("connectors").and_then(Value::as_array_mut);
        let connectors = connectors.into_iter().flatten();
        for redirect in connectors.filter_map(|found| found.pointer_mut("/config/redirectURI")) {
            if self.is_public() {
                // Dex refuses a connector that returns to any other place.
                *redirect = format!("{}/callback", self.issuer.trim_end_matches('/')).into();
            } else {
                self.server
                    .config
                    .warn("has a connector, which needs `issuer` set to a public URL");
            }
        }
        Ok(())
    }

    fn probe_over_https(&self, container: &mut Value) {
        let old_path = Url::parse(&self.server.issuer).map_or("", |issuer| issuer.path);
        let old_health = format!("{}/healthz", old_path.trim_end_matches('/'));
        for probe in ["livenessProbe", "readinessProbe", "startupProbe"] {
            let request = container.pointer_mut(&format!("/{probe}/httpGet"));
            if let Some(request) =
                request.filter(|request| self.server.listens_on(&request["port"]))
            {
                request["scheme"] = "HTTPS".into();
                if request["path"] == old_health {
                    request["path"] = format!("{}/healthz", self.base_path()).into();
                }
            }
        }
    }

    /// Each ingress controller has an annotation of its own for this.
    fn warn_of_ingresses(&self, items: &Items) {
        let neighbours =
            items.iter().filter(|found| found.namespace() == self.workload().namespace());
        for ingress in neighbours.filter(|found| found.kind() == "Ingress") {
            let spec = ingress.get("/spec").unwrap_or_default();
            let leads_to_dex = pointer::scalars(&spec).iter().any(|(at, name)| {
                (at.ends_with("/serviceName") || at.ends_with("/service/name"))
                    && self.services.iter().any(|service| *name == service.object.name())
            });
            if leads_to_dex
                && !ingress.annotations().values().any(|v| v.eq_ignore_ascii_case("https"))
            {
                ingress.warn("leads to Dex: tell its controller that the backend speaks HTTPS");
            }
        }
    }

    /// From the shortest to the longest.
    fn hosts_of(&self, service: &Service) -> Vec<String> {
        let name = service.object.name();
        let qualified = self.namespace().into_iter().flat_map(|namespace| {
            ["", ".svc", ".svc.cluster.local"].map(|suffix| format!("{name}.{namespace}{suffix}"))
        });
        [name.to_owned()].into_iter().chain(qualified).collect()
    }
}

impl Server {
    fn of(items: &Items, workload: Object) -> Option<Self> {
        let container = list(workload.get(CONTAINERS)).into_iter().find(is_server)?;
        let found = workload::configs(items, &workload).into_iter().find_map(|config| {
            workload::texts(&config).into_iter().find_map(|(config_key, text)| {
                let document = Document::parse(&text).ok()?;
                let field = |at| document.get(at)?.as_str().filter(|text| !text.is_empty());
                Some(Self {
                    issuer: field("/issuer")?.into(),
                    listen: field("/web/http").or(field("/web/https"))?.into(),
                    workload: workload.clone(),
                    container: container.clone(),
                    config: config.clone(),
                    config_key,
                })
            })
        });
        if found.is_none() {
            workload.warn("runs Dex, but no config with an `issuer` and a `web` is in the list");
        }
        found
    }

    fn services(&self, items: &Items) -> Vec<Service> {
        let services = items.of_kind("", "Service").filter(|service| {
            service.namespace() == self.workload.namespace()
                && workload::is_selected_by(&self.workload, service.get("/spec/selector").as_ref())
        });
        let leading_here = services.filter_map(|object| {
            let ports = list(object.get("/spec/ports"));
            let leads_here =
                |port: &Value| self.listens_on(port.get("targetPort").unwrap_or(&port["port"]));
            let index = ports.iter().position(leads_here)?;
            Some(Service { object, index, port: ports[index]["port"].as_u64()? })
        });
        leading_here.collect()
    }

    /// `port` is a number, or the name of one of the container's ports.
    fn listens_on(&self, port: &Value) -> bool {
        let mut declared = self.container["ports"].as_array().into_iter().flatten();
        let named = declared.find(|declared| port.is_string() && declared["name"] == *port);
        let number = named.map_or(port, |named| &named["containerPort"]);
        self.listen.ends_with(&format!(":{number}"))
    }
}

impl Service {
    /// A mesh takes a port's protocol from these two fields, and would read TLS as HTTP.
    fn stop_claiming_http(&self) {
        for field in ["name", "appProtocol"] {
            let at = format!("/spec/ports/{}/{field}", self.index);
            let claim = self.object.get_str(&at).unwrap_or_default();
            if claim.split('-').next() == Some("http") && may_change(&self.object) {
                self.object.set(&at, claim.replacen("http", "https", 1));
            }
        }
    }
}

/// By its program or its image, whichever registry that comes from.
fn is_server(container: &Value) -> bool {
    [&container["command"][0], &container["args"][0], &container["image"]].iter().any(|text| {
        let last = text.as_str().and_then(|text| text.rsplit('/').next());
        last.and_then(|last| last.split([':', '@']).next()) == Some("dex")
    })
}
