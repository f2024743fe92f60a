//! The one TLS provider of every program here.

use rustls::crypto::CryptoProvider;

#[expect(deprecated, reason = "aws-lc would add 35 ms to every cold start")]
pub(crate) fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Call it before building an HTTP client. Calling it again does nothing.
pub fn install() {
    provider().install_default().ok();
}
