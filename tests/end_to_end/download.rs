//! With no PostgreSQL installed. The release host is played by a proxy on loopback.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::Arc;

use perks_tests::process::perks;
use perks_tests::world::server;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;

/// Laid out as a release is, with programs that hand over to the installed ones.
async fn archive(folder: &Path) -> Vec<u8> {
    let bin = folder.join("postgresql/bin");
    std::fs::create_dir_all(&bin).unwrap();
    for program in ["initdb", "pg_ctl", "postgres"] {
        let script =
            format!("#!/bin/sh\nexec {} \"$@\"\n", server().await.bin.join(program).display());
        std::fs::write(bin.join(program), script).unwrap();
        std::fs::set_permissions(bin.join(program), PermissionsExt::from_mode(0o755)).unwrap();
    }
    Command::new("tar")
        .args(["czf", "-", "postgresql"])
        .current_dir(folder)
        .output()
        .unwrap()
        .stdout
}

async fn request_line(stream: impl AsyncRead + Unpin) -> String {
    let mut lines = BufReader::new(stream).lines();
    let first = lines.next_line().await.unwrap().unwrap_or_default();
    while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
    first
}

fn answer(request: &str, archive: &[u8], checksum: &str) -> Vec<u8> {
    let (arch, os) = (
        std::env::consts::ARCH,
        if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" },
    );
    let file = format!("postgresql-17.1.0-{arch}-{os}.tar.gz");
    let asset = |name: String| {
        json!({
            "browser_download_url": format!("https://api.github.com/{name}"), "name": name, "url": "", "id": 1,
            "node_id": "", "label": "", "content_type": "", "state": "", "size": 1, "download_count": 1,
        })
    };
    let release = json!({
        "tag_name": "17.1.0", "assets": [asset(file.clone()), asset(format!("{file}.sha256"))], "url": "", "id": 1,
        "assets_url": "", "upload_url": "", "html_url": "", "name": "", "draft": false, "prerelease": false,
    });
    match request {
        _ if request.contains(".sha256") => checksum.into(),
        _ if request.contains(".tar.gz") => archive.to_vec(),
        _ if request.contains("?page=1&") => json!([release]).to_string().into(),
        _ => "[]".into(),
    }
}

async fn demo_with_download(spoiled: bool) -> Output {
    let folder = tempfile::Builder::new()
        .permissions(PermissionsExt::from_mode(0o755))
        .tempdir_in("/tmp")
        .unwrap();
    let archive = archive(folder.path()).await;
    let checksum = hex::encode(Sha256::digest(&archive[usize::from(spoiled)..]));

    let identity = rcgen::generate_simple_self_signed(["api.github.com".into()]).unwrap();
    std::fs::write(folder.path().join("trusted.pem"), identity.cert.pem()).unwrap();
    let key =
        rustls::pki_types::PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
    #[expect(deprecated, reason = "ring is the only provider here")]
    let tls = rustls::ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(tls.unwrap()));

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut tunnel, _)) = listener.accept().await {
            request_line(&mut tunnel).await;
            tunnel.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            let mut stream = acceptor.accept(tunnel).await.unwrap();
            let body = answer(&request_line(&mut stream).await, &archive, &checksum);
            let head = format!(
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                body.len()
            );
            stream.write_all(&[head.as_bytes(), &body].concat()).await.unwrap();
            stream.shutdown().await.ok();
        }
    });

    let mut demo = tokio::process::Command::from(perks());
    demo.args(["demo", "--users", "10"]).env_clear().env("PATH", "/usr/bin:/bin");
    demo.env("PERKS_POSTGRES_BIN", "/nonexistent").env("XDG_CACHE_HOME", folder.path());
    demo.env("HTTPS_PROXY", proxy)
        .env("NO_PROXY", "127.0.0.1")
        .env("SSL_CERT_FILE", folder.path().join("trusted.pem"));
    demo.output().await.unwrap()
}

#[tokio::test]
async fn a_server_is_downloaded_when_none_is_installed() {
    let output = demo_with_download(false).await;
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains("Downloading PostgreSQL"), "{said}");
}

#[tokio::test]
async fn a_download_with_a_wrong_checksum_is_refused_and_names_the_package_to_install() {
    let output = demo_with_download(true).await;
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && said.contains("apt install postgresql"), "{said}");
    assert!(said.contains("hash"), "{said}");
}
