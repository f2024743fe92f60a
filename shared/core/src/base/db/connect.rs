//! Opening one connection: the address, verified TLS, and a password that may change.

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
use tokio::task::JoinHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::planning::KEYED_OPTIONS;
use crate::error::with_causes;
use crate::{Error, Result};

/// The errors with which PgBouncer and RDS Proxy reject startup options. Perks then connects without the options, which
/// affect only planning and timeouts.
const NO_OPTIONS: [SqlState; 2] = [SqlState::PROTOCOL_VIOLATION, SqlState::FEATURE_NOT_SUPPORTED];

type Opened = Result<(Client, JoinHandle<()>), tokio_postgres::Error>;

/// A password that is asked for at each new connection: an IAM token, or a secret that rotates.
#[async_trait]
pub trait Password: Send + Sync {
    async fn current(&self) -> Result<String>;
}

pub struct Login {
    pub(super) config: Config,
    password: Option<Box<dyn Password>>,
    roots: Vec<CertificateDer<'static>>,
    tls: OnceLock<MakeRustlsConnect>,
}

impl Login {
    /// Unless the URL has an `sslmode`, TLS is required for every host but this machine.
    /// The server's certificate and name are always verified.
    pub fn from_url(url: &str) -> Result<Self> {
        let mut config: Config = url
            .replace("sslmode=verify-full", "sslmode=require")
            .parse()
            .map_err(|error| Error::invalid("database URL", with_causes(&error)))?;
        if config.get_ssl_mode() == SslMode::Prefer {
            let local = config.get_hosts().iter().all(is_this_machine)
                && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
            config.ssl_mode(if local { SslMode::Disable } else { SslMode::Require });
        }
        // A connection that the network dropped in silence is given up on before the caller gives up.
        config.application_name("perks").tcp_user_timeout(Duration::from_secs(5));
        Ok(Self { config, password: None, roots: Vec::new(), tls: OnceLock::new() })
    }

    pub fn with_password(self, password: impl Password + 'static) -> Self {
        Self { password: Some(Box::new(password)), ..self }
    }

    /// Trusts these authorities in place of the system's.
    pub fn with_roots(self, roots: Vec<CertificateDer<'static>>) -> Self {
        Self { roots, ..self }
    }

    /// Empty for a Unix socket.
    pub fn host(&self) -> &str {
        match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name,
            _ => "",
        }
    }

    async fn open(&self, config: &Config) -> Opened {
        if config.get_ssl_mode() == SslMode::Disable {
            config.connect(NoTls).await.map(drive)
        } else {
            config.connect(self.tls()).await.map(drive)
        }
    }

    fn tls(&self) -> MakeRustlsConnect {
        let build = || {
            let mut trusted = RootCertStore::empty();
            trusted.add_parsable_certificates(if self.roots.is_empty() {
                rustls_native_certs::load_native_certs().certs
            } else {
                self.roots.clone()
            });
            let config = ClientConfig::builder_with_provider(Arc::new(crate::tls::provider()))
                .with_safe_default_protocol_versions()
                .expect("ring supports the default TLS versions")
                .with_root_certificates(trusted)
                .with_no_client_auth();
            MakeRustlsConnect::new(config)
        };
        self.tls.get_or_init(build).clone()
    }
}

fn is_this_machine(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    }
}

pub(super) struct Connector(pub Arc<Login>);

impl deadpool_postgres::Connect for Connector {
    fn connect(&self, config: &Config) -> BoxFuture<'_, Opened> {
        let mut config = config.clone();
        Box::pin(async move {
            if let Some(password) = &self.0.password {
                match password.current().await {
                    Ok(password) => drop(config.password(password)),
                    // The pool can return only the driver's errors, so log this one. The login below then fails without
                    // this password.
                    Err(error) => tracing::error!(%error, "cannot get the database password"),
                }
            }
            let options = format!("{} {KEYED_OPTIONS}", config.get_options().unwrap_or_default());
            match self.0.open(config.clone().options(options)).await {
                Err(error) if error.code().is_some_and(|code| NO_OPTIONS.contains(code)) => {
                    self.0.open(&config).await
                }
                opened => opened,
            }
        })
    }
}

/// The connection's own error is not needed: whoever uses the client next is told that it closed.
fn drive((client, connection): (Client, impl Future + Send + 'static)) -> (Client, JoinHandle<()>) {
    (client, tokio::spawn(async { drop(connection.await) }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_unless_the_server_is_on_this_machine() {
        for (url, mode) in [
            ("postgres://localhost/perks", SslMode::Disable),
            ("postgres:///perks?hostaddr=127.0.0.1", SslMode::Disable),
            ("postgres://db.example/perks", SslMode::Require),
            ("postgres:///perks?hostaddr=192.0.2.5", SslMode::Require),
            ("postgres://localhost/perks?hostaddr=192.0.2.5", SslMode::Require),
        ] {
            assert_eq!(Login::from_url(url).unwrap().config.get_ssl_mode(), mode, "{url}");
        }
    }
}
