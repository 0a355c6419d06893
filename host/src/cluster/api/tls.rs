//! TLS with the certificates that Go accepts.
//!
//! rustls alone refuses two kinds that clusters have: a client certificate of X.509 version 1, and
//! a server certificate that is its own authority.

use std::sync::Arc;
use std::{env, fs};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, InconsistentKeys, RootCertStore,
    SignatureScheme,
};

use crate::diagnostic::Diagnostic;
use crate::tls::provider;

/// Which servers are believed.
#[derive(Clone, PartialEq, Eq)]
pub enum Trust {
    System,
    /// In PEM.
    Authorities(Vec<u8>),
    Anyone,
}

#[derive(Clone)]
pub struct ClientCertificate(Arc<CertifiedKey>);

impl PartialEq for ClientCertificate {
    fn eq(&self, other: &Self) -> bool {
        self.0.cert == other.0.cert
    }
}

impl ClientCertificate {
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, Diagnostic> {
        let chain = certificates(chain);
        if chain.is_empty() {
            return Err(Diagnostic::new("the client certificate is not a PEM certificate"));
        }
        let labelled = PrivateKeyDer::from_pem_slice(key).map_err(|_| {
            Diagnostic::new("the client key is not a PEM private key")
                .hint("if it has a passphrase, decrypt it with `openssl pkey`")
        })?;
        // Go goes by the key's content, whatever its PEM label says.
        let key = PrivateKeyDer::try_from(labelled.secret_der().to_vec()).unwrap_or(labelled);
        let key = provider().key_provider.load_private_key(key).map_err(|_| {
            Diagnostic::new("kfx cannot sign with the client key").hint(
                "use RSA of 2048 to 4096 bits, Ed25519, or ECDSA on P-256 or P-384 with its public \
                 part",
            )
        })?;
        let pair = CertifiedKey::new(chain, key);
        match pair.keys_match() {
            Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => {
                Err(Diagnostic::new("the client key does not belong to the client certificate"))
            }
            // Judging the certificate itself is up to the server.
            _ => Ok(Self(pair.into())),
        }
    }
}

pub fn config(
    trust: &Trust,
    certificate: Option<&ClientCertificate>,
) -> Result<ClientConfig, Diagnostic> {
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .map_err(|error| Diagnostic::new("cannot set up TLS").cause(error))?
        .dangerous()
        .with_custom_certificate_verifier(verifier(trust)?);
    Ok(match certificate {
        Some(ClientCertificate(pair)) => {
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(Arc::clone(pair))))
        }
        None => builder.with_no_client_auth(),
    })
}

/// As in Go, whatever else the text holds is passed over.
fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

fn verifier(trust: &Trust) -> Result<Arc<dyn ServerCertVerifier>, Diagnostic> {
    Ok(match trust {
        Trust::Anyone => Arc::new(Unverified),
        Trust::Authorities(pem) => {
            let (listed, mut roots) = (certificates(pem), RootCertStore::empty());
            roots.add_parsable_certificates(listed.iter().cloned());
            let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider())
                .build()
                .map_err(|_| Diagnostic::new("the certificate authority has no PEM certificate"))?;
            Arc::new(ChainOrListed { chains, listed })
        }
        Trust::System => {
            let chains = rustls_platform_verifier::Verifier::new(provider()).map_err(|error| {
                Diagnostic::new("cannot load the system's certificate authorities")
                    .cause(error)
                    .hint("name an authority in the kubeconfig, or set SSL_CERT_FILE")
            })?;
            let bundle = env::var_os("SSL_CERT_FILE").and_then(|file| fs::read(file).ok());
            let listed = certificates(&bundle.unwrap_or_default());
            Arc::new(ChainOrListed { chains: Arc::new(chains), listed })
        }
    })
}

/// Believes a certificate that leads to an authority, or that is itself listed as one.
#[derive(Debug)]
struct ChainOrListed {
    chains: Arc<dyn ServerCertVerifier>,
    listed: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for ChainOrListed {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.chains.verify_server_cert(leaf, intermediates, name, ocsp, now) {
            // `Other` is for an authority that acts as a server. The dates are checked before both.
            Err(Error::InvalidCertificate(
                CertificateError::UnknownIssuer | CertificateError::Other(_),
            )) if self.listed.contains(leaf) => {
                verify_server_name(&ParsedCertificate::try_from(leaf)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, leaf, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, leaf, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

/// For `insecure-skip-tls-verify`.
#[derive(Debug)]
struct Unverified;

impl ServerCertVerifier for Unverified {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let mut schemes = provider().signature_verification_algorithms.supported_schemes();
        schemes.push(SignatureScheme::ECDSA_NISTP521_SHA512);
        schemes
    }
}
