//! A PostgreSQL as production has it: over TCP, with TLS, and with a password for `perks_app`.

use std::os::unix::fs::{PermissionsExt, chown};
use std::path::PathBuf;

use perks::postgres::Postgres;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

use super::process::free_port;

const RULES: &str = "local all all trust
hostssl all postgres 127.0.0.1/32 trust
hostssl all all 127.0.0.1/32 scram-sha-256
";

pub struct TlsPostgres {
    pub postgres: Postgres,
    pub port: u16,
    folder: TempDir,
}

pub fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "Test authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

impl TlsPostgres {
    /// Its certificate is for `localhost`.
    pub async fn start() -> Self {
        let folder = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o755))
            .tempdir_in("/tmp")
            .unwrap();
        let (authority, key) = (authority(), KeyPair::generate().unwrap());
        let certificate = CertificateParams::new(["localhost".into()])
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();
        for (name, content) in [
            ("ca.pem", authority.pem()),
            ("cert.pem", certificate.pem()),
            ("key.pem", key.serialize_pem()),
            ("hba", RULES.into()),
        ] {
            let path = folder.path().join(name);
            std::fs::write(&path, content).unwrap();
            std::fs::set_permissions(&path, PermissionsExt::from_mode(0o600)).unwrap();
            // Root's server runs as nobody; anybody else's already owns the files.
            chown(&path, Some(65_534), None).ok();
        }
        let (port, files) = (free_port(), folder.path().display());
        let options = format!(
            "-c listen_addresses=127.0.0.1 -c port={port} -c hba_file={files}/hba -c ssl=on \
             -c ssl_cert_file={files}/cert.pem -c ssl_key_file={files}/key.pem"
        );
        Self { postgres: Postgres::start(None, &options).await.unwrap(), port, folder }
    }

    pub fn socket_url(&self) -> String {
        format!("{}&port={}", self.postgres.url("postgres"), self.port)
    }

    pub fn tls_url(&self, user: &str) -> String {
        format!("postgresql://{user}@localhost:{}/postgres?sslmode=require", self.port)
    }

    pub fn trusted_roots(&self) -> PathBuf {
        self.folder.path().join("ca.pem")
    }
}
