//! What a request says: its path, its query and its form, as one set of named values.

use std::collections::BTreeMap;
use std::str::FromStr;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Multipart, RawPathParams, Request};
use axum::http::Method;
use axum::http::header::CONTENT_TYPE;
use perks_core::{Error, Result, path_id};

use crate::text;

/// What fits in Lambda's 6 MB event once the gateway has encoded it.
pub const UPLOAD_BYTES: usize = 4_000_000;

#[derive(Clone, Default)]
pub struct Fields {
    pub values: BTreeMap<String, String>,
    pub file: Option<Upload>,
}

#[derive(Clone)]
pub struct Upload {
    pub name: String,
    pub bytes: Bytes,
}

impl Fields {
    pub async fn read(request: Request) -> Result<Self> {
        let (mut parts, body) = request.into_parts();
        let path = RawPathParams::from_request_parts(&mut parts, &()).await;
        let query = parts.uri.query().unwrap_or_default().to_owned();
        let is_post = parts.method == Method::POST;
        let is_multipart = parts
            .headers
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/"));

        let (mut fields, request) = (Self::default(), Request::from_parts(parts, body));
        let read = if is_multipart {
            fields.read_multipart(request).await
        } else {
            fields.read_form(request).await
        };
        read.ok_or_else(|| Error::invalid("file", text::FILE_TOO_LARGE))?;
        // A form posts to its page's own address, whose query must not add to what was typed.
        let query = form_urlencoded::parse(query.as_bytes()).into_owned();
        fields.values.extend(query.filter(|(name, _)| !is_post || name == "id"));
        fields
            .values
            .extend(path.iter().flatten().map(|(name, value)| (name.into(), value.into())));
        if let Some(id) = fields.values.get("id").and_then(|id| path_id::read(id)) {
            fields.set("id", id.map_err(|_| Error::NotFound("page"))?);
        }
        Ok(fields)
    }

    async fn read_form(&mut self, request: Request) -> Option<()> {
        let body = Bytes::from_request(request, &()).await.ok()?;
        self.values.extend(form_urlencoded::parse(&body).into_owned());
        Some(())
    }

    async fn read_multipart(&mut self, request: Request) -> Option<()> {
        let mut form = Multipart::from_request(request, &()).await.ok()?;
        while let Some(field) = form.next_field().await.ok()? {
            let name = field.name().unwrap_or_default().to_owned();
            match field.file_name().map(String::from) {
                Some(name) => {
                    self.file = Some(Upload { name, bytes: field.bytes().await.ok()? })
                        .filter(|file| !file.name.is_empty());
                }
                None => drop(self.values.insert(name, field.text().await.ok()?)),
            }
        }
        Some(())
    }

    /// Trimmed; empty if absent.
    pub fn text(&self, name: &str) -> &str {
        self.values.get(name).map_or_default(|value| value.trim())
    }

    /// A value from a link or a hidden control. It is not trimmed, since an id is kept exactly.
    pub fn exact<T: FromStr>(&self, name: &str) -> Result<T> {
        self.exact_if_any(name)?.ok_or(Error::NotFound("page"))
    }

    pub fn exact_if_any<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let given = self.values.get(name).filter(|value| !value.is_empty());
        given.map(|value| value.parse().or(Err(Error::NotFound("page")))).transpose()
    }

    pub fn is_ticked(&self, name: &str) -> bool {
        !self.text(name).is_empty()
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.values.insert(name.into(), value.to_string());
    }
}

/// A link within the console.
pub fn link(path: &str, query: &[(&str, &str)]) -> String {
    let given = query.iter().filter(|(_, value)| !value.is_empty());
    let given = given.map(|&(name, value)| {
        (name, if name == "id" { path_id::spell(value) } else { value.into() })
    });
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    format!("/console{path}{}{query}", if query.is_empty() { "" } else { "?" })
}
