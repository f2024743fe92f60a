//! A call reaches exactly the id that its path names, or is refused.

use axum::http::Uri;
use axum::http::uri::InvalidUri;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use perks_core::{Error, Result, path_id};

/// What a URL's path cannot hold as it is. An idempotency key is tied to the path in this spelling.
pub const NOT_IN_A_PATH: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'<')
    .add(b'>')
    .add(b'?')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'}');

const NOT_IN_A_SEGMENT: &AsciiSet = &NOT_IN_A_PATH.add(b'%').add(b'/');

/// Refuses ambiguous percent-escapes in a path, and rewrites each `b64~` segment as the percent-encoded id.
pub fn resolve(uri: &mut Uri) -> Result<()> {
    if !uri.path().contains(['%', '~']) {
        return Ok(());
    }
    let segments: Result<Vec<_>, _> = uri.path().split('/').map(resolve_segment).collect();
    let path = segments.map_err(|problem| Error::invalid("path", problem))?.join("/");
    let query = uri.query().map_or_default(|query| format!("?{query}"));
    *uri = (path + &query)
        .parse()
        .map_err(|error: InvalidUri| Error::invalid("path", error.to_string()))?;
    Ok(())
}

fn resolve_segment(segment: &str) -> Result<String, &'static str> {
    if let Some(id) = path_id::read(segment) {
        return Ok(utf8_percent_encode(&id?, NOT_IN_A_SEGMENT).to_string());
    }
    // A gateway decodes a path once before Perks does. An escape that no client would write is
    // therefore part of the id itself, and decoding it again would name somebody else.
    let escaped: Vec<Option<u8>> = segment.split('%').skip(1).map(escaped_byte).collect();
    let is_mixed = escaped.contains(&None) && escaped.iter().any(Option::is_some);
    if is_mixed || escaped.into_iter().flatten().any(path_id::is_unreserved) {
        return Err(
            "has an escape that could mean two ids; write the id as b64~ and its base64url",
        );
    }
    Ok(segment.to_owned())
}

fn escaped_byte(after_percent: &str) -> Option<u8> {
    let digits = after_percent.get(..2).filter(|digits| !digits.starts_with('+'))?;
    u8::from_str_radix(digits, 16).ok()
}
