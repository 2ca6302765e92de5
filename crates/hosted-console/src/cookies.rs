//! The console's cookies. With the prefix `__Host-`, no other host of the domain can set them, such as a preview's.

use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use http::HeaderMap;
use http::header::{COOKIE, HeaderValue, SET_COOKIE};

pub const SESSION: &str = "__Host-ptyard-session";
/// Has the next sign-in ask who it is. The provider would let the last person straight back in.
pub const SIGNED_OUT: &str = "__Host-ptyard-signed-out";

/// One for each sign-in that is under way, since several tabs may start one.
pub fn sign_in_name(state: &str) -> String {
    format!("__Host-ptyard-sign-in-{state}")
}

pub fn get(headers: &HeaderMap, name: &str) -> Option<String> {
    // Another host's cookie may hold any bytes, and must not hide ours.
    let lines = headers.get_all(COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));

    let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().into())
}

/// Without a `max_age`, it lasts until the browser closes.
pub fn set(headers: &mut HeaderMap, name: &str, value: &str, max_age: Option<Duration>) {
    // With `Strict`, none would come along on the way back from the provider.
    let mut cookie =
        Cookie::build((name, value)).path("/").secure(true).http_only(true).same_site(SameSite::Lax).build();
    cookie.set_max_age(max_age);

    if let Ok(line) = HeaderValue::try_from(cookie.to_string()) {
        headers.append(SET_COOKIE, line);
    }
}

pub fn remove(headers: &mut HeaderMap, name: &str) {
    set(headers, name, "", Some(Duration::ZERO));
}
