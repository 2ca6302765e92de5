//! The console's routes, the checks in front of them, and the headers that every response gets.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use http::header::{self, HeaderValue};
use http::{Method, Uri};
use ptyard_protocol::ApiError;
use serde_json::json;

use super::console::Console;
use super::error::HttpError;
use super::{guard, live, proxy};
use crate::output::compact_json;

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; \
    style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; connect-src 'self'; base-uri 'none'; \
    form-action 'none'; frame-ancestors 'none'";

/// A layer covers only what was added before it, and the last one runs first.
pub fn router(console: Arc<Console>) -> Router {
    Router::new()
        .route("/config", any(config))
        .route("/live", any(live::upgrade))
        .route("/apis/", any(proxy::forward))
        .route("/apis/{*path}", any(proxy::forward))
        .route_layer(from_fn_with_state(console.clone(), require_token))
        .fallback(asset)
        .layer(from_fn(require_own_origin))
        .layer(map_response(add_security_headers))
        .with_state(console)
}

async fn require_own_origin(request: Request, next: Next) -> Result<Response, HttpError> {
    guard::check_origin(request.headers())?;
    Ok(next.run(request).await)
}

async fn require_token(
    State(console): State<Arc<Console>>,
    request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    console.token.check(request.headers())?;
    Ok(next.run(request).await)
}

async fn add_security_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));

    // What the proxy relays has a stricter policy already.
    headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(PAGE_POLICY));
    response
}

async fn config(State(console): State<Arc<Console>>) -> Response {
    let config = json!({"namespace": console.client.namespace(), "allNamespaces": console.scope.is_all()});
    ([(header::CONTENT_TYPE, "application/json")], compact_json(config)).into_response()
}

async fn asset(State(console): State<Arc<Console>>, method: Method, uri: Uri) -> Result<Response, HttpError> {
    if method != Method::GET && method != Method::HEAD {
        return Err(ApiError::method_not_allowed("this route takes GET, HEAD").into());
    }

    match console.assets.get(uri.path()).await {
        Some(asset) => Ok(([(header::CONTENT_TYPE, asset.content_type)], asset.text).into_response()),
        None => Err(ApiError::not_found("the console has no such file").into()),
    }
}

#[cfg(test)]
mod tests {
    use axum::Json;
    use axum::body::Body;
    use http::HeaderMap;
    use http::request::Builder;
    use ptyard_client::{Client, Settings};
    use serde_json::Value;
    use tokio::net::TcpListener;
    use tower::ServiceExt;

    use super::super::assets::Assets;
    use super::super::guard::Token;
    use super::*;
    use crate::listing::Scope;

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
            let console = Console { client: client_of(&server).await, scope: Scope::Namespace, token, assets };
            Self { router: router(Arc::new(console)), bearer }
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

        for path in ["/config", "/live", "/apis/", SHELLS] {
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

            assert_eq!(headers[header::CONTENT_SECURITY_POLICY], PAGE_POLICY);
            assert_eq!(headers[header::X_CONTENT_TYPE_OPTIONS], "nosniff");
            assert_eq!(headers[header::CACHE_CONTROL], "no-store");
            assert_eq!(headers[header::REFERRER_POLICY], "no-referrer");
        }
    }

    #[tokio::test]
    async fn the_proxy_stays_in_its_namespace() {
        let fixture = Fixture::start().await;

        let response = fixture.send(fixture.with_token("/apis/ptyard.dev/v1alpha1/namespaces/other/shells")).await;

        assert_eq!(response.status(), 403);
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
