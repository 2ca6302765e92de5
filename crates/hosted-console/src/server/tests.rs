//! The guards, and the end of a session. Signing in needs a provider, and is in the console's browser tests.

use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use http::request::Builder;
use http::{HeaderValue, Method, Request, header};
use ptyard_client::BearerToken;
use ptyard_console::Caller;
use tokio::time::Instant;
use tower::ServiceExt;

use super::*;
use crate::identity::Identity;
use crate::provider::Tokens;
use crate::sessions::tests::{caller, unused_client};
use crate::settings::ProviderSettings;
use crate::supervisor::Supervisor;

const ORIGIN: &str = "https://console.ptyard.example";
const SHELLS: &str = "/apis/ptyard.dev/v1alpha1/namespaces/n/shells";

/// A console with one session.
struct Fixture {
    router: Router,
    caller: Arc<Caller>,
    app: Arc<AppState>,
    session_id: String,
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
        let app = Arc::new(app_state(settings, cluster).unwrap());

        let caller = caller(&unused_client(), "user");
        let session_id = app.sessions.start(caller.clone()).unwrap();
        let cookie = format!("__Host-ptyard-session={session_id}");
        let assets = Assets::Bundle([("index.html".into(), "page".into())].into());
        Self { router: router(app.clone(), assets), caller, app, session_id, cookie }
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

#[tokio::test]
async fn another_page_cannot_start_a_sign_in() {
    let fixture = Fixture::new();

    let response = fixture.send(fixture.signed_in(SIGN_IN_PATH).header("sec-fetch-site", "same-site")).await;

    assert_eq!(response.headers()[header::LOCATION], format!("{ORIGIN}/"));
    assert!(!response.headers().contains_key(header::SET_COOKIE));
}

#[tokio::test(start_paused = true)]
async fn a_session_ends_with_its_lifetime_though_its_token_lasts_longer() {
    let Fixture { app, caller, session_id, .. } = Fixture::new();
    let tokens = Tokens {
        id_token: "token".into(),
        lifetime: Duration::from_secs(3600),
        refresh_token: None,
        subject: "user".into(),
        display_name: None,
    };
    let identity = Identity { user: "user".into(), groups: [].into() };
    let bearer = BearerToken::new("token").unwrap();
    let start = Instant::now();

    Supervisor { app: app.clone(), session_id, caller: caller.clone(), bearer }.run(tokens, identity).await;

    assert_eq!(start.elapsed(), app.session_lifetime);
    assert!(caller.ended.is_cancelled());
}
