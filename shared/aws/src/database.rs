//! The function's database, as its environment describes it. No password is in the environment:
//! each new connection signs an IAM token or reads the secret, so rotation needs no deployment.

use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use aws_sdk_sqs::config::Credentials;
use aws_sigv4::http_request::{
    SignableBody, SignableRequest, SignatureLocation, SigningSettings, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use perks_core::Db;
use perks_core::db::{Login, Password};
use reqwest::Url;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::Deserialize;

use crate::{Error, optional, required};

/// Amazon's roots for RDS in the commercial regions, which public trust stores do not have.
/// From <https://truststore.pki.rds.amazonaws.com/global/global-bundle.pem>.
const RDS_ROOTS: &[u8] = include_bytes!("rds-global-bundle.pem");

pub(crate) fn uses_iam() -> bool {
    optional("PERKS_DATABASE_LOGIN").is_some_and(|login| login == "iam")
}

/// An instance serves one event at a time, so it needs one connection.
pub async fn database() -> Result<Db, Error> {
    let url = required("PERKS_DATABASE_URL")?;
    let mut login = Login::from_url(&url)?;
    // RDS Proxy has a certificate from a public authority.
    if login.host().ends_with(".rds.amazonaws.com") && !login.host().contains(".proxy-") {
        let roots = CertificateDer::pem_slice_iter(RDS_ROOTS).collect::<Result<_, _>>()?;
        login = login.with_roots(roots);
    }
    let login = match optional("PERKS_DATABASE_LOGIN") {
        _ if uses_iam() => login.with_password(IamToken(url.parse()?)),
        Some(secret_id) => login.with_password(Secret(secret_id)),
        None => login,
    };
    Ok(Db::new(login, 1)?)
}

struct IamToken(Url);

impl IamToken {
    /// Signed here, with the credentials that Lambda puts in the environment: it calls nobody.
    fn sign(&self) -> Result<String, Error> {
        let (host, port) = (self.0.host_str().unwrap_or_default(), self.0.port().unwrap_or(5432));
        let mut token = Url::parse(&format!("https://{host}:{port}/"))?;
        token
            .query_pairs_mut()
            .append_pair("Action", "connect")
            .append_pair("DBUser", self.0.username());

        let (id, secret) = (required("AWS_ACCESS_KEY_ID")?, required("AWS_SECRET_ACCESS_KEY")?);
        let identity =
            Credentials::new(id, secret, optional("AWS_SESSION_TOKEN"), None, "lambda").into();
        let mut settings = SigningSettings::default();
        settings.signature_location = SignatureLocation::QueryParams;
        settings.expires_in = Some(Duration::from_mins(15));
        let region = required("AWS_REGION")?;
        let params = SigningParams::builder().identity(&identity).region(&region).name("rds-db");
        let params = params.time(SystemTime::now()).settings(settings).build()?.into();

        let request =
            SignableRequest::new("GET", token.as_str(), std::iter::empty(), SignableBody::empty())?;
        let signature = sign(request, &params)?;
        token.query_pairs_mut().extend_pairs(signature.output().params());
        Ok(token.as_str().trim_start_matches("https://").to_owned())
    }
}

#[async_trait]
impl Password for IamToken {
    async fn current(&self) -> perks_core::Result<String> {
        self.sign().map_err(|error| perks_core::Error::Internal(error.to_string()))
    }
}

struct Secret(String);

#[async_trait]
impl Password for Secret {
    async fn current(&self) -> perks_core::Result<String> {
        #[derive(Deserialize)]
        struct Stored {
            password: String,
        }
        let secret = crate::secret(&self.0).await?;
        // The parser's own message could quote the secret.
        let unreadable =
            |_| perks_core::Error::Internal("the secret must be JSON with a password".into());
        let stored: Stored = serde_json::from_str(&secret).map_err(unreadable)?;
        Ok(stored.password)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_bundled_root_is_usable() {
        let roots: Vec<_> = CertificateDer::pem_slice_iter(RDS_ROOTS).map(Result::unwrap).collect();
        let (usable, unusable) = rustls::RootCertStore::empty().add_parsable_certificates(roots);
        assert!(usable >= 100 && unusable == 0);
    }
}
