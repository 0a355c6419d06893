//! Reads and writes bundles of certificates.
//!
//! Only certificates are copied out of the user's text, so a key pasted with them, or a byte-order
//! mark, never reaches a ConfigMap.

use kfx_sdk::prelude::*;
use kfx_sdk::{decode_base64, encode_base64};
use webpki_root_certs::TLS_SERVER_ROOT_CERTS;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";
const LINE_BYTES: usize = 48;

/// The certificates in `text`, in plain PEM.
pub fn normalise(text: &str) -> Result<String> {
    if text.contains("PRIVATE KEY-----") {
        return Err(anyhow!("`bundle` holds a private key").hint("give it certificates only"));
    }
    let mut pem = String::new();
    for (number, block) in (1..).zip(text.split(BEGIN).skip(1)) {
        let der =
            read(block).with_context(|| format!("certificate {number} of `bundle` is damaged"))?;
        write(&der, &mut pem);
    }
    if pem.is_empty() {
        let error = anyhow!("`bundle` holds no certificate in PEM");
        return Err(error.hint("to read a file, write `bundle: ${file:ca.crt}`"));
    }
    Ok(pem)
}

pub fn with_public_roots(private: &str) -> String {
    let mut pem = private.to_owned();
    TLS_SERVER_ROOT_CERTS.iter().for_each(|root| write(root, &mut pem));
    pem
}

/// None unless the block is one whole DER sequence, which a lost line would spoil.
fn read(block: &str) -> Option<Vec<u8>> {
    let (base64, _) = block.split_once(END)?;
    let der = decode_base64(&String::from_iter(base64.split_whitespace())).ok()?;
    let is_whole = match &der[..] {
        [0x30, 0x81, length, body @ ..] => body.len() == usize::from(*length),
        [0x30, 0x82, high, low, body @ ..] => {
            body.len() == usize::from(u16::from_be_bytes([*high, *low]))
        }
        _ => false,
    };
    is_whole.then_some(der)
}

fn write(der: &[u8], pem: &mut String) {
    pem.extend([BEGIN, "\n"]);
    der.chunks(LINE_BYTES).for_each(|line| pem.extend([&encode_base64(line), "\n"]));
    pem.extend([END, "\n"]);
}
