//! Private keys in pure Rust, since the C libraries that rcgen signs with do not build for Wasm.

use std::convert::Infallible;

use kfx_sdk::prelude::*;
use p256::ecdsa::signature::Signer;
use p256::elliptic_curve::Generate;
use p256::pkcs8::{DecodePrivateKey, EncodePrivateKey, LineEnding};
use rcgen::{PublicKeyData, SignatureAlgorithm, SigningKey};
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPublicKey};
use rsa::rand_core::{TryCryptoRng, TryRng};
use sha2::{Digest, Sha256};

use crate::x509::read_blocks;

const RSA_BITS: usize = 2048;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    #[default]
    Ecdsa,
    Rsa,
}

pub struct Key {
    private: Private,
    /// As a certificate's `subjectPublicKey` holds it.
    public: Vec<u8>,
}

enum Private {
    Ecdsa(p256::ecdsa::SigningKey),
    Rsa(rsa::PrivateKey),
}

impl Key {
    pub fn generate(algorithm: Algorithm) -> Result<Self> {
        Self::new(match algorithm {
            Algorithm::Ecdsa => Private::Ecdsa(Generate::generate_from_rng(&mut Entropy)),
            Algorithm::Rsa => Private::Rsa(rsa::PrivateKey::new(&mut Entropy, RSA_BITS)?),
        })
    }

    /// Reads PKCS #8, or the older forms that OpenSSL and cert-manager write. `openssl ecparam`
    /// puts another block before the key.
    pub fn from_pem(pem: &str) -> Result<Self> {
        let block =
            read_blocks(pem)?.into_iter().find(|block| block.label.ends_with("PRIVATE KEY"));
        let der = block.context("its key is not in PEM")?.contents;
        let ecdsa = p256::SecretKey::from_der(&der).ok().map(|key| Private::Ecdsa(key.into()));
        let rsa = || {
            let key = rsa::PrivateKey::from_pkcs8_der(&der).ok();
            key.or_else(|| rsa::PrivateKey::from_pkcs1_der(&der).ok()).map(Private::Rsa)
        };
        Self::new(ecdsa.or_else(rsa).context("its key is encrypted, or is neither P-256 nor RSA")?)
    }

    fn new(private: Private) -> Result<Self> {
        let public = match &private {
            Private::Ecdsa(key) => key.verifying_key().to_sec1_point(false).as_bytes().to_vec(),
            Private::Rsa(key) => key.as_public_key().to_pkcs1_der()?.into_vec(),
        };
        Ok(Self { private, public })
    }

    pub fn to_pem(&self) -> Result<String> {
        let pem = match &self.private {
            Private::Ecdsa(key) => p256::SecretKey::from(key).to_pkcs8_pem(LineEnding::LF)?,
            Private::Rsa(key) => key.to_pkcs8_pem(LineEnding::LF)?,
        };
        Ok(pem.to_string())
    }

    pub fn kind(&self) -> Algorithm {
        match self.private {
            Private::Ecdsa(_) => Algorithm::Ecdsa,
            Private::Rsa(_) => Algorithm::Rsa,
        }
    }

    /// The key identifier, by the first method of RFC 7093.
    pub fn id(&self) -> Vec<u8> {
        Sha256::digest(&self.public)[..20].to_vec()
    }
}

impl PublicKeyData for Key {
    fn der_bytes(&self) -> &[u8] {
        &self.public
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        match self.private {
            Private::Ecdsa(_) => &rcgen::PKCS_ECDSA_P256_SHA256,
            Private::Rsa(_) => &rcgen::PKCS_RSA_SHA256,
        }
    }
}

impl SigningKey for Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        let signature = match &self.private {
            Private::Ecdsa(key) => {
                let signature: Option<p256::ecdsa::DerSignature> = key.try_sign(message).ok();
                signature.map(|signature| signature.as_bytes().to_vec())
            }
            Private::Rsa(key) => {
                let padding = rsa::Pkcs1v15Sign::new::<Sha256>();
                key.sign_with_rng(&mut Entropy, padding, &Sha256::digest(message)).ok()
            }
        };
        signature.ok_or(rcgen::Error::RemoteKeyError)
    }
}

/// The host's entropy, in the shape that the key generators take.
struct Entropy;

pub fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    kfx_sdk::fill_random(&mut bytes);
    bytes
}

impl TryRng for Entropy {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(u32::from_le_bytes(random_bytes()))
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from_le_bytes(random_bytes()))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        kfx_sdk::fill_random(bytes);
        Ok(())
    }
}

impl TryCryptoRng for Entropy {}
