//! The calls of the OCI distribution API that pull and push one repository's manifests and blobs.

use std::time::Duration;

use anyhow::Result;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor};
use oci_client::{Reference, RegistryOperation};
use reqwest::Method;
use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderName, HeaderValue, LINK, LOCATION,
};
use serde::Deserialize;
use sha2::{Digest as _, Sha256, Sha384, Sha512};
use url::Url;

use super::client::Client;
use super::{Artifact, login};
use crate::diagnostic::Diagnostic;
use crate::fetch::digest::Digest;
use crate::fetch::http::{Http, header, progress_bar};
use crate::fetch::network::{self, Failure};
use crate::tls::is_certificate_error;
use crate::ui::Ui;

const CONTENT_DIGEST: HeaderName = HeaderName::from_static("docker-content-digest");

/// A blob goes up in one request, to which the registry rightly says nothing until it has ended.
const UPLOAD_TIME: Duration = Duration::from_mins(15);

const TAG_PAGES: usize = 200;

pub struct Registry<'a> {
    client: Client<'a>,
    ui: &'a Ui,
    /// Its `/v2/`.
    root: Url,
    authorization: Option<HeaderValue>,
}

impl<'a> Registry<'a> {
    pub fn open(
        image: &'a Reference,
        operation: RegistryOperation,
        artifact: Artifact,
        http: &'a Http,
    ) -> Result<Self> {
        let client = Client { image, operation, http: http.client()? };
        let (root, login) =
            (root(&client)?, (artifact.login)(image.registry(), &http.context.warnings));
        let authorization = network::retry(|| login::authorize(&client, &root, login.as_ref()))?;
        Ok(Self { client, ui: http.ui(), root, authorization })
    }

    /// Checked against the digest that was asked for, and the one that the registry states.
    pub fn manifest(&self) -> Result<Vec<u8>> {
        network::retry(|| {
            let request = self.request(Method::GET, self.manifest_url());
            let response = self.client.demand(request.header(ACCEPT, OCI_IMAGE_MEDIA_TYPE))?;
            let stated = header(&response, CONTENT_DIGEST).map(str::to_owned);
            let manifest = self.client.read(response, "its manifest")?;
            let stated = stated.as_deref().filter(|digest| !digest.is_empty());
            for digest in self.client.image.digest().into_iter().chain(stated) {
                self.verify(&manifest, digest, "its manifest")?;
            }
            Ok(manifest)
        })
    }

    /// By its digest alone, since a layer may also list URLs on other hosts.
    pub fn blob(&self, layer: &OciDescriptor) -> Result<Vec<u8>> {
        let size = layer.size.unsigned_abs();
        network::retry(|| {
            let request = self.request(Method::GET, self.url(&["blobs", &layer.digest]));
            let response = self.client.demand(request)?;
            let bar = progress_bar(&self.client.image.whole(), Some(size), self.ui);
            let blob = self.client.read_at_most(bar.wrap_read(response), size + 1)?;
            if blob.len() as u64 > size {
                return Err(self
                    .failed()
                    .cause("its layer is larger than its manifest says")
                    .into());
            }
            self.verify(&blob, &layer.digest, "its layer")?;
            Ok(blob)
        })
    }

    pub fn tags(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }

        let (mut tags, mut next) = (Vec::new(), Some(self.url(&["tags", "list"])));
        for _ in 0..TAG_PAGES {
            let Some(url) = next else { return Ok(tags) };
            let page;
            (page, next) = network::retry(|| {
                let response = self.client.demand(self.request(Method::GET, url.clone()))?;
                let link = header(&response, LINK).and_then(|link| link.split(['<', '>']).nth(1));
                let next = link.and_then(|link| url.join(link).ok());
                Ok((self.client.read(response, "its list of tags")?, next))
            })?;
            tags.extend(serde_json::from_slice::<Page>(&page)?.tags.unwrap_or_default());
        }
        Err(self.failed().cause("it has too many tags").hint("give an exact `version`").into())
    }

    pub fn push_blob(&self, blob: &[u8]) -> Result<()> {
        network::retry(|| {
            let start = self.request(Method::POST, self.url(&["blobs", "uploads", ""]));
            let mut upload =
                self.location(&self.client.demand(start.header(CONTENT_LENGTH, 0))?)?;
            upload.query_pairs_mut().append_pair("digest", &Digest::of_bytes(blob).to_string());
            let put = self.request(Method::PUT, upload).timeout(UPLOAD_TIME);
            let put = put.header(CONTENT_TYPE, "application/octet-stream");
            self.client.demand(put.body(blob.to_vec())).map(drop)
        })
    }

    pub fn push_manifest(&self, manifest: &[u8]) -> Result<()> {
        network::retry(|| {
            let put = self.request(Method::PUT, self.manifest_url());
            let put = put.header(CONTENT_TYPE, OCI_IMAGE_MEDIA_TYPE);
            self.client.demand(put.body(manifest.to_vec())).map(drop)
        })
    }

    pub fn failed(&self) -> Diagnostic {
        self.client.failed()
    }

    /// An upload may go to another host, which does not get the login.
    fn request(&self, method: Method, url: Url) -> RequestBuilder {
        let authorization =
            self.authorization.clone().filter(|_| url.origin() == self.root.origin());
        let request = self.client.http.request(method, url);
        match authorization {
            Some(value) => request.header(AUTHORIZATION, value),
            None => request,
        }
    }

    fn url(&self, path: &[&str]) -> Url {
        let mut url = self.root.clone();
        let repository = self.client.image.repository().split('/');
        let mut segments = url.path_segments_mut().expect("an HTTP URL has a path");
        segments.pop_if_empty().extend(repository).extend(path);
        drop(segments);
        url
    }

    fn manifest_url(&self) -> Url {
        let image = self.client.image;
        self.url(&["manifests", image.digest().or(image.tag()).unwrap_or("latest")])
    }

    fn location(&self, response: &Response) -> Result<Url, Failure> {
        let location = header(response, LOCATION).and_then(|next| response.url().join(next).ok());
        Ok(location
            .ok_or_else(|| self.failed().cause("the registry named no place to upload to"))?)
    }

    fn verify(&self, content: &[u8], digest: &str, name: &str) -> Result<(), Diagnostic> {
        let is_intact = match digest.split_once(':') {
            Some(("sha256", hash)) => hex::encode(Sha256::digest(content)) == hash,
            Some(("sha384", hash)) => hex::encode(Sha384::digest(content)) == hash,
            Some(("sha512", hash)) => hex::encode(Sha512::digest(content)) == hash,
            _ => false,
        };
        if !is_intact {
            return Err(self.failed().cause(format!("{name} does not have the digest {digest}")));
        }
        Ok(())
    }
}

/// The registry's `/v2/`. As with Docker, only one on this machine may go without TLS, and only if
/// it has none.
fn root(client: &Client<'_>) -> Result<Url> {
    let with = |scheme| Url::parse(&format!("{scheme}://{}/v2/", client.image.resolve_registry()));
    let secure = with("https")?;
    if network::is_loopback(&secure)
        && let Err(error) = client.http.get(secure.clone()).send()
        && !is_certificate_error(&error.into())
    {
        return Ok(with("http")?);
    }
    Ok(secure)
}
