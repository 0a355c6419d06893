//! Certificates from openssl.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use testbed::stdout_of;

use crate::support::web::Server;

/// With its key.
#[derive(Clone)]
pub struct Certificate {
    pub certificate: String,
    pub key: String,
}

impl Certificate {
    pub fn authority(name: &str) -> Self {
        Self::request(name, &["-addext", "keyUsage=critical,keyCertSign,cRLSign"], None)
    }

    pub fn issue(&self, host: &str) -> Self {
        let names = format!("subjectAltName=DNS:{host}");
        let extensions = ["-addext", &names, "-addext", "basicConstraints=CA:FALSE"];
        Self::request(host, &[&extensions[..], &["-CA", "ca", "-CAkey", "ca"]].concat(), Some(self))
    }

    pub fn pem(&self) -> &str {
        &self.certificate
    }

    pub fn serve_from(&self, server: &Server) {
        server.serve_tls(&self.certificate, &self.key);
    }

    pub fn with_key(&self) -> String {
        format!("{}{}", self.key, self.certificate)
    }

    fn request(name: &str, flags: &[&str], signer: Option<&Self>) -> Self {
        let dir = TempDir::new().unwrap();
        fs::write(dir.path().join("ca"), signer.map(Self::with_key).unwrap_or_default()).unwrap();
        let mut openssl = Command::new("openssl");
        openssl.args(["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key"]);
        openssl.args(["-subj", &format!("/CN={name}")]).args(flags).current_dir(&dir);
        let certificate = stdout_of(&mut openssl).unwrap();
        Self { certificate, key: fs::read_to_string(dir.path().join("key")).unwrap() }
    }
}
