//! Whatever a path spells, what is forwarded is what was authorized.

#![no_main]

// The module alone, since the rest of the gateway would take minutes to instrument.
#[path = "../../crates/gateway/src/route.rs"]
#[allow(dead_code)]
mod route;

use http::Method;
use percent_encoding::percent_decode_str;
use route::{Route, Style};

const METHODS: [Method; 6] = [Method::GET, Method::HEAD, Method::PUT, Method::POST, Method::DELETE, Method::PATCH];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, path @ ..] = data else { return };
    let (method, path) = (&METHODS[usize::from(*choice) % METHODS.len()], String::from_utf8_lossy(path));
    let Ok(route) = Route::parse(method, &path) else { return };
    let (object, tail) = (&route.object, &route.tail);

    let forwarded: http::Uri = format!("/{tail}").parse().expect("it can be forwarded");
    assert_eq!(forwarded.path(), format!("/{tail}"));
    let decoded = percent_decode_str(tail).decode_utf8().expect("the sidecar can decode it");
    assert!(decoded.split('/').all(|segment| !["", ".", ".."].contains(&segment)));
    assert_eq!(decoded.split('/').next(), Some(object.subresource.as_str()));
    assert!(route.verbs.contains(&"create") || (object.subresource == "log" && method == Method::GET));
    assert!(route.style != Style::Ticket || tail.ends_with("/ticket"));

    let plain = format!("/namespaces/{}/{}/{}/{tail}", object.namespace, object.kind.plural(), object.name);
    assert_eq!(Route::parse(method, &plain).as_ref(), Ok(&route));
});
