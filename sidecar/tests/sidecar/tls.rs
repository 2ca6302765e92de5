//! Who gets past the handshake, and the pod's own certificate.

use bytes::Bytes;
use http::Request;
use ptyard_protocol::link::{ADMIT_PATH, Order};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::support::{Authority, Client, Pod};

async fn is_answered(pod: &Pod, identity: Option<&str>) -> bool {
    let client = Client::new(pod.address(), pod.authority.connector(identity));
    client.try_send(Request::post(ADMIT_PATH), Bytes::new()).await.is_ok()
}

async fn served_certificate(pod: &Pod) -> CertificateDer<'static> {
    let stream = pod.client().connect().await.unwrap();
    let (_, connection) = stream.get_ref();
    connection.peer_certificates().unwrap()[0].clone()
}

#[tokio::test]
async fn only_the_operators_certificate_is_answered() {
    let pod = Pod::start();

    assert!(is_answered(&pod, Some(&pod.authority.operator_identity())).await);
    assert!(!is_answered(&pod, None).await);
    assert!(!is_answered(&pod, Some(&pod.authority.pod_identity())).await);
    assert!(!is_answered(&pod, Some(&Authority::generate().operator_identity())).await);
}

#[tokio::test]
async fn a_renewed_certificate_needs_no_settings_and_outlasts_a_restart() {
    let mut pod = Pod::start();
    let identity = pod.authority.pod_identity();
    let renewed = CertificateDer::from_pem_slice(identity.as_bytes()).unwrap();

    let mut link = pod.open_link().await;
    link.send(Order::Renew { identity }).await;
    link.sync().await;
    assert_eq!(served_certificate(&pod).await, renewed);

    pod.restart();
    assert_eq!(served_certificate(&pod).await, renewed);
}
