//! The console's routes behind the checks of `ptyard ui`.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::Response;
use axum::{Extension, Router};
use ptyard_console::{Assets, Caller, HttpError, api_routes, site};

use super::guard::{self, Token};

pub fn router(caller: Caller, token: Token, assets: Assets) -> Router {
    let routes = api_routes()
        .route_layer(Extension(Arc::new(caller)))
        .route_layer(from_fn_with_state(Arc::new(token), require_token));
    site(routes, assets, |all| all.layer(from_fn(require_own_origin)))
}

async fn require_own_origin(request: Request, next: Next) -> Result<Response, HttpError> {
    guard::check_origin(request.headers())?;
    Ok(next.run(request).await)
}

async fn require_token(State(token): State<Arc<Token>>, request: Request, next: Next) -> Result<Response, HttpError> {
    token.check(request.headers())?;
    Ok(next.run(request).await)
}

#[cfg(test)]
mod tests {
    use axum::Json;
    use axum::body::Body;
    use axum::response::IntoResponse;
    use http::request::Builder;
    use http::{HeaderMap, Method, header};
    use ptyard_client::{Client, Settings};
    use ptyard_console::Scope;
    use serde_json::{Value, json};
    use tokio::net::TcpListener;
    use tower::ServiceExt;

    use super::*;

    const SHELLS: &str = "/apis/ptyard.dev/v1alpha1/namespaces/n/shells";

    /// A console for the namespace `n`, in front of a stand-in for the API server.
    struct Fixture {
        router: Router,
        bearer: String,
    }

    impl Fixture {
        async fn start() -> Self {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let server = format!("http://{}", listener.local_addr().unwrap());
            tokio::spawn(axum::serve(listener, Router::new().fallback(echo_headers)).into_future());

            let token = Token::generate().unwrap();
            let bearer = format!("Bearer {}", token.as_str());
            let assets = Assets::Bundle([("index.html".into(), "page".into())].into());
            let caller = Caller::new(client_of(&server).await, Scope::One, None);
            Self { router: router(caller, token, assets), bearer }
        }

        fn with_token(&self, path: &str) -> Builder {
            without_token(path).header(header::AUTHORIZATION, &self.bearer)
        }

        async fn send(&self, request: Builder) -> Response {
            self.router.clone().oneshot(request.body(Body::empty()).unwrap()).await.unwrap()
        }
    }

    async fn echo_headers(headers: HeaderMap) -> impl IntoResponse {
        let mut echoed = json!({});
        for (name, value) in &headers {
            echoed[name.as_str()] = json!(value.to_str().unwrap());
        }
        ([(header::SET_COOKIE, "a=b"), (header::CONTENT_SECURITY_POLICY, "default-src *")], Json(echoed))
    }

    async fn client_of(server: &str) -> Client {
        let kubeconfig = json!({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "namespace": "n"}}],
            "clusters": [{"name": "test", "cluster": {"server": server}}],
        });
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, kubeconfig.to_string()).unwrap();

        Client::connect(Settings { kubeconfig: Some(file.path().into()), ..Settings::default() }).await.unwrap()
    }

    fn without_token(path: &str) -> Builder {
        Request::get(path).header(header::HOST, "localhost:1")
    }

    #[tokio::test]
    async fn only_the_assets_need_no_token() {
        let fixture = Fixture::start().await;

        assert_eq!(fixture.send(without_token("/")).await.status(), 200);
        assert_eq!(fixture.send(without_token("/absent.js")).await.status(), 404);
        assert_eq!(fixture.send(without_token("/").method(Method::POST)).await.status(), 405);

        for path in ["/config", "/namespaces", "/live", "/api/v1", "/apis/", SHELLS] {
            for method in [Method::GET, Method::POST, Method::OPTIONS] {
                let response = fixture.send(without_token(path).method(&method)).await;
                assert_eq!(response.status(), 401, "{method} {path}");
            }
        }
    }

    #[tokio::test]
    async fn another_origin_is_refused_on_every_route_even_with_the_token() {
        let fixture = Fixture::start().await;

        for path in ["/", "/absent.js", "/config", "/live", SHELLS] {
            let response = fixture.send(fixture.with_token(path).header(header::ORIGIN, "http://localhost:2")).await;
            assert_eq!(response.status(), 403, "{path}");
        }
    }

    #[tokio::test]
    async fn pages_and_refusals_alike_get_the_security_headers() {
        let fixture = Fixture::start().await;

        for request in [without_token("/"), without_token("/config"), Request::get("/")] {
            let response = fixture.send(request).await;
            let headers = response.headers();

            let policy = headers[header::CONTENT_SECURITY_POLICY].to_str().unwrap();
            assert!(policy.starts_with("default-src 'none'; script-src 'self'"), "{policy}");
            assert_eq!(headers[header::X_CONTENT_TYPE_OPTIONS], "nosniff");
            assert_eq!(headers[header::CACHE_CONTROL], "no-store");
            assert_eq!(headers[header::REFERRER_POLICY], "no-referrer");
        }
    }

    #[tokio::test]
    async fn the_page_stays_in_its_namespace() {
        let fixture = Fixture::start().await;
        let cases = [
            ("/apis/ptyard.dev/v1alpha1/namespaces/other/shells", 403),
            ("/api/v1/namespaces/other/persistentvolumeclaims", 403),
            ("/live?namespace=other", 403),
            ("/live?allNamespaces=true", 403),
            ("/live?namespace=n%2F..%2Fother", 400),
        ];

        for (path, status) in cases {
            assert_eq!(fixture.send(fixture.with_token(path)).await.status(), status, "{path}");
        }
    }

    #[tokio::test]
    async fn the_proxy_passes_only_listed_headers_and_sandboxes_the_answer() {
        let fixture = Fixture::start().await;
        let request = fixture
            .with_token(SHELLS)
            .header(header::ACCEPT, "application/json")
            .header(header::COOKIE, "a=b")
            .header(header::SEC_WEBSOCKET_PROTOCOL, "v1.ptyard.dev, token.ptyard.dev.secret");

        let response = fixture.send(request).await;

        assert_eq!(response.headers()[header::CONTENT_SECURITY_POLICY], "sandbox; default-src 'none'");
        assert!(!response.headers().contains_key(header::SET_COOKIE));

        let body = axum::body::to_bytes(response.into_body(), 4096).await.unwrap();
        let mut received: Value = serde_json::from_slice(&body).unwrap();
        received.as_object_mut().unwrap().remove("host");
        assert_eq!(received, json!({"accept": "application/json", "sec-websocket-protocol": "v1.ptyard.dev"}));
    }
}
