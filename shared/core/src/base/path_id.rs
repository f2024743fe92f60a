//! The spelling of an id that no client or gateway can alter: `b64~` and the id in base64url.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

const MARK: &str = "b64~";

/// Whether a byte stands for itself in every part of a URL, and so never needs an escape.
pub fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)
}

/// An id that nothing would alter stays readable.
pub fn spell(id: &str) -> Cow<'_, str> {
    if id.bytes().all(is_unreserved) && !id.starts_with(MARK) && !matches!(id, "." | "..") {
        return id.into();
    }
    format!("{MARK}{}", BASE64_URL_SAFE_NO_PAD.encode(id)).into()
}

/// The id that a marked spelling stands for. None if it is not marked.
pub fn read(spelling: &str) -> Option<Result<String, &'static str>> {
    let encoded = spelling.strip_prefix(MARK)?.trim_end_matches('=');
    let id = BASE64_URL_SAFE_NO_PAD.decode(encoded).ok().and_then(|id| String::from_utf8(id).ok());
    Some(id.filter(|id| !id.is_empty()).ok_or("b64~ must be followed by an id in base64url"))
}
