//! A client's proof by private key (RFC 7523). rmcp's own needs a second crypto library.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, RSA_PKCS1_SHA256, RsaKeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::json;

use super::Error;
use super::grant::now_millis;

pub(super) const TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const LIFETIME_SECONDS: u64 = 300;

pub(super) fn sign(client_id: &str, audience: &str, pem: &str) -> Result<String, Error> {
    try_sign(client_id, audience, pem).ok_or_else(|| {
        Error::Settings(
            "`privateKey` must be a P-256 or RSA key in PKCS #8 PEM (BEGIN PRIVATE KEY)".to_owned(),
        )
    })
}

fn try_sign(client_id: &str, audience: &str, pem: &str) -> Option<String> {
    let key = PrivatePkcs8KeyDer::from_pem_slice(pem.as_bytes()).ok()?;
    let random = SystemRandom::new();
    let now = now_millis() / 1000;
    let id = BASE64.encode(ring::rand::generate::<[u8; 16]>(&random).ok()?.expose());
    let claims = json!({
        "iss": client_id, "sub": client_id, "aud": audience, "iat": now, "exp": now + LIFETIME_SECONDS, "jti": id,
    });
    let unsigned = |algorithm: &str| {
        let header = json!({ "alg": algorithm, "typ": "JWT" });
        format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()))
    };

    if let Ok(key) =
        EcdsaKeyPair::from_pkcs8(&ECDSA_P256_SHA256_FIXED_SIGNING, key.secret_pkcs8_der(), &random)
    {
        let text = unsigned("ES256");
        return Some(format!("{text}.{}", BASE64.encode(key.sign(&random, text.as_bytes()).ok()?)));
    }
    let key = RsaKeyPair::from_pkcs8(key.secret_pkcs8_der()).ok()?;
    let (text, mut signature) = (unsigned("RS256"), vec![0; key.public().modulus_len()]);
    key.sign(&RSA_PKCS1_SHA256, &random, text.as_bytes(), &mut signature).ok()?;
    Some(format!("{text}.{}", BASE64.encode(signature)))
}
