//! The proxy, with a server on loopback as the private address.

use hyper_util::rt::TokioIo;
use ptyard_protocol::broker::EgressRule;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{Site, within};

async fn list(site: &mut Site, hosts: &[&str]) {
    let ports = vec![site.server.address.port()];
    site.rules.egress =
        hosts.iter().map(|host| EgressRule { host: host.parse().unwrap(), ports: ports.clone() }).collect();
    site.update(json!({})).await;
}

#[tokio::test]
async fn a_name_that_leads_to_a_private_address_needs_both_to_be_listed() {
    let mut site = Site::start().await;
    let host = format!("localhost:{}", site.server.address.port());
    let request = format!("GET http://{host}/a?b");

    site.refusal("a", &request, "")
        .await
        .is(403, &format!("{host} is not listed; add it to spec.egress of the AccessBroker team"));
    assert!(site.report(|report| !report.refusals.is_empty()).await.refusals[0].message.starts_with(&host));

    list(&mut site, &["*"]).await;
    site.refusal("a", &request, "").await.is(403, "leads to the private address");
    list(&mut site, &["127.0.0.1"]).await;
    site.refusal("a", &request, "").await.is(403, "is not listed");

    list(&mut site, &["localhost", "127.0.0.1"]).await;
    let answer = site.call_with("a", &request, &[("host", "another.test"), ("authorization", "its own")], "").await;
    let forwarded = site.server.next().await;
    assert_eq!(forwarded.head.uri, "/a?b");
    assert_eq!(
        ["host", "authorization", "ptyard-token"].map(|name| forwarded.header(name)),
        [Some(&*host), Some("its own"), None]
    );
    forwarded.answer("hello");
    answer.await.unwrap().is(200, "hello");
}

#[tokio::test]
async fn a_tunnel_carries_bytes_until_its_host_is_no_longer_listed() {
    let mut site = Site::start().await;
    list(&mut site, &["127.0.0.1"]).await;

    let response = site.caller("a").await.send(&format!("CONNECT {}", site.server.address), &[], "");
    let mut tunnel = TokioIo::new(hyper::upgrade::on(within(response).await.unwrap()).await.unwrap());
    tunnel.write_all(b"GET /inside HTTP/1.1\r\nhost: h\r\n\r\n").await.unwrap();
    site.server.next().await.answer("");
    assert_eq!(within(tunnel.read_u8()).await.unwrap(), b'H');

    list(&mut site, &[]).await;
    let _closed = within(tunnel.read_to_end(&mut Vec::new())).await;
}
