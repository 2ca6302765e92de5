//! A token that is renewed while clients use it.

use std::sync::{Arc, PoisonError, RwLock};

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue};

use crate::error::{Error, Result};

/// Clones share the token, so [`Self::replace`] reaches every later request of every client that has one.
#[derive(Clone)]
pub struct BearerToken(Arc<RwLock<HeaderValue>>);

impl BearerToken {
    pub fn new(token: &str) -> Result<Self> {
        Ok(Self(Arc::new(RwLock::new(header_value(token)?))))
    }

    pub fn replace(&self, token: &str) -> Result<()> {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = header_value(token)?;
        Ok(())
    }

    pub(crate) fn authorize(&self, headers: &mut HeaderMap) {
        let value = self.0.read().unwrap_or_else(PoisonError::into_inner).clone();
        headers.insert(AUTHORIZATION, value);
    }
}

fn header_value(token: &str) -> Result<HeaderValue> {
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).map_err(Error::config)?;
    value.set_sensitive(true);
    Ok(value)
}
