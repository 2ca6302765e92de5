//! The state that the console's handlers share.

use ptyard_client::Client;

use super::assets::Assets;
use super::guard::Token;
use crate::listing::Scope;

pub struct Console {
    pub client: Client,
    pub scope: Scope,
    pub token: Token,
    pub assets: Assets,
}
