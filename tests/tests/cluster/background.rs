//! Background work counts as use.
