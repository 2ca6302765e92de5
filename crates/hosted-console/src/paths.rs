//! The routes of signing in and out.

pub const SIGN_IN_PATH: &str = "/auth/sign-in";
/// Registered with the provider as the redirect URI.
pub const CALLBACK_PATH: &str = "/auth/callback";
pub const SIGN_OUT_PATH: &str = "/auth/sign-out";
