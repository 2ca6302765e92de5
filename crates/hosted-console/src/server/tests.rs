//! The guards. Signing in needs a provider, and is in the console's browser tests.

use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use http::request::Builder;
use http::{HeaderValue, Method, Request, header};
use ptyard_console::Caller;
use tower::ServiceExt;

use super::*;
use crate::sessions::tests::{caller, unused_client};
use crate::settings::ProviderSettings;

const ORIGIN: &str = "https://console.ptyard.example";
const SHELLS: &str = "/apis/ptyard.dev/v1alpha1/namespaces/n/shells";

/// A console with one session.
struct Fixture {
    router: Router,
    caller: Arc<Caller>,
    cookie: String,
}

impl Fixture {
    fn new() -> Self {
        let provider = ProviderSettings {
            issuer: "https://127.0.0.1:9".into(),
            client_id: "ptyard".into(),
            client_secret_file: None,
            scopes: Vec::new(),
            auth_params: Vec::new(),
            ca_file: None,
        };
        let settings = Settings {
            url: ORIGIN.parse().unwrap(),
            tls_folder: None,
            assets: PathBuf::new(),
            api_server: "https://127.0.0.1:9".parse().unwrap(),
            api_server_ca: PathBuf::new(),
            provider,
            namespaces: Vec::new(),
            session_lifetime: Duration::from_secs(60),
        };
        let cluster = kube::Config::new(settings.api_server.clone());
        let app = app_state(settings, cluster).unwrap();

        let caller = caller(&unused_client(), "user");
        let cookie = format!("__Host-ptyard-session={}", app.sessions.start(caller.clone()).unwrap());
        let assets = Assets::Bundle([("index.html".into(), "page".into())].into());
        Self { router: router(app, assets), caller, cookie }
    }

    fn signed_in(&self, path: &str) -> Builder {
        Request::get(path).header(header::COOKIE, &self.cookie)
    }

    async fn send(&self, request: Builder) -> Response {
        self.router.clone().oneshot(request.body(Body::empty()).unwrap()).await.unwrap()
    }
}

#[tokio::test]
async fn without_a_session_only_the_page_and_the_probe_answer() {
    let fixture = Fixture::new();

    for path in ["/", "/healthz"] {
        assert_eq!(fixture.send(Request::get(path)).await.status(), 200, "{path}");
    }

    for path in ["/config", "/namespaces", "/live", "/api/v1", SHELLS] {
        let request = Request::get(path).header(header::COOKIE, "__Host-ptyard-session=guess");
        let response = fixture.send(request.header(header::AUTHORIZATION, "Bearer token")).await;

        assert_eq!(response.status(), 401, "{path}");
        assert_eq!(response.headers()["x-ptyard-sign-in"], "/auth/sign-in");
    }
}

#[tokio::test]
async fn another_page_of_the_same_site_cannot_use_the_session() {
    let fixture = Fixture::new();
    let others = [("origin", "https://preview.ptyard.example"), ("origin", "null"), ("sec-fetch-site", "same-site")];

    for (name, value) in others {
        for path in ["/config", "/live", SHELLS, SIGN_OUT_PATH] {
            let response = fixture.send(fixture.signed_in(path).method(Method::POST).header(name, value)).await;
            assert_eq!(response.status(), 403, "{path} with {name}: {value}");
        }
    }

    let own = fixture.signed_in("/config").header("origin", ORIGIN).header("sec-fetch-site", "same-origin");
    assert_eq!(fixture.send(own).await.status(), 200);
}

#[tokio::test]
async fn a_link_from_another_site_opens_the_page() {
    let fixture = Fixture::new();

    assert_eq!(fixture.send(Request::get("/").header("sec-fetch-site", "cross-site")).await.status(), 200);
}

#[tokio::test]
async fn other_cookies_do_not_hide_the_session() {
    let fixture = Fixture::new();
    let line = format!("name=\u{e9}; nameless; {}", fixture.cookie);

    let request = Request::get("/config").header(header::COOKIE, HeaderValue::from_bytes(line.as_bytes()).unwrap());

    assert_eq!(fixture.send(request).await.status(), 200);
}

#[tokio::test]
async fn signing_out_ends_the_session_for_any_copy_of_its_cookie() {
    let fixture = Fixture::new();
    assert_eq!(fixture.send(fixture.signed_in(SIGN_OUT_PATH)).await.status(), 405);

    let response = fixture.send(fixture.signed_in(SIGN_OUT_PATH).method(Method::POST)).await;

    assert_eq!(response.status(), 204);
    assert!(fixture.caller.ended.is_cancelled());
    assert_eq!(fixture.send(fixture.signed_in("/config")).await.status(), 401);
}

#[tokio::test]
async fn a_callback_that_this_browser_did_not_ask_for_changes_nothing() {
    let fixture = Fixture::new();

    let response = fixture.send(fixture.signed_in("/auth/callback?state=theirs&code=theirs")).await;

    let location = response.headers()[header::LOCATION].to_str().unwrap();
    assert!(location.starts_with(&format!("{ORIGIN}/#sign-in-error=this%20sign%2Din%20took")), "{location}");
    assert!(!response.headers().contains_key(header::SET_COOKIE));
    assert!(!fixture.caller.ended.is_cancelled());
}
