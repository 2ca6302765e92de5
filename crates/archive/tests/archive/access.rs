//! Who gets in, and whose records a call can reach.

use std::net::SocketAddr;
use std::sync::Arc;

use ptyard_cluster::archive::{Archive, Error, WorkspaceKey};
use ptyard_cluster::pki;
use ptyard_protocol::layout;
use ptyard_protocol::routes::Operation::*;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::support::*;

/// Whether the archive answers a listing to a client with this certificate.
async fn is_served(site: &Site, identity: Option<Arc<CertifiedKey>>) -> bool {
    let config = ClientConfig::builder_with_provider(pki::provider())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(AUTHORITY.roots());
    let config = match identity {
        Some(identity) => config.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
        None => config.with_no_client_auth(),
    };

    let stream = TcpStream::connect(site.address).await.unwrap();
    let name = ServerName::try_from(pki::ARCHIVE_NAME).unwrap();
    let mut stream = TlsConnector::from(Arc::new(config)).connect(name, stream).await.unwrap();

    // In TLS 1.3 a client hears of its refusal only after its handshake.
    let mut answer = String::new();
    let _ = stream.write_all(format!("GET /v1/{CLUSTER}/workspaces HTTP/1.1\r\nhost: a\r\n\r\n").as_bytes()).await;
    let _ = stream.read_to_string(&mut answer).await;
    answer.starts_with("HTTP/1.1 200")
}

#[tokio::test]
async fn only_the_operator_gets_in() {
    let site = Site::start().await;
    let pod = pki::certified_key(AUTHORITY.for_pod(POD_UID).unwrap().as_bytes()).unwrap();
    let pem = pki::Authority::generate().unwrap();
    let stranger = pki::Authority::load(pem.certificate, pem.key, AUTHORITY.lifetime).unwrap();

    assert!(is_served(&site, Some(AUTHORITY.for_operator().unwrap())).await);
    assert!(!is_served(&site, None).await);
    assert!(!is_served(&site, Some(pod)).await);
    assert!(!is_served(&site, Some(stranger.for_operator().unwrap())).await);
}

#[tokio::test]
async fn a_pod_cannot_pose_as_the_archive() {
    let pod = Impostor::start();
    let archive = Archive::at(SocketAddr::new(pod.address.ip, layout::PORT), CLUSTER, &AUTHORITY).unwrap();

    let error = archive.workspaces().await.unwrap_err();

    assert!(error.to_string().contains("certificate"), "{error}");
    assert!(pod.take_requests().is_empty());
}

#[tokio::test]
async fn records_belong_to_one_cluster_namespace_and_uid() {
    let site = Site::start().await;
    let pod = Impostor::start();
    pod.print("one", "private");
    site.collect(&pod.address, &with_shell(inventory(), vec![exited("one", 0)])).await.unwrap();
    let log = Call::new(ShellLog, "job");

    assert_eq!(site.read_from(WorkspaceKey { namespace: "other".into(), ..key() }, &log).await, Ok(None));
    assert_eq!(site.read_from(WorkspaceKey { uid: "namesake".into(), ..key() }, &log).await, Ok(None));
    assert_eq!(site.try_read(&Call::new(ShellLog, "namesake")).await, Ok(None));
    assert_eq!(site.try_read(&log.clone().query("sessionId=../job/one")).await, Ok(None));

    let crooked = WorkspaceKey { namespace: "other".into(), uid: "../team/workspace".into() };
    assert!(matches!(site.read_from(crooked, &log).await, Err(Error::Refused(_))));

    let other_cluster = Archive::at(site.address, "other", &AUTHORITY).unwrap();
    assert_eq!(other_cluster.workspaces().await.unwrap(), []);
    other_cluster.delete_workspace(&key()).await.unwrap();
    assert_eq!(site.read(&log).await.text(), "private");
}
