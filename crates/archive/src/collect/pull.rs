//! What the parts of one pull share.

use super::inventory::Inventory;
use super::sink::Sink;
use super::source::Source;

pub struct Pull<'a> {
    pub inventory: &'a Inventory,
    pub source: Source<'a>,
    pub sink: Sink<'a>,
}
