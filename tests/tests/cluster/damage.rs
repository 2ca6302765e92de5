//! Damage is reported and never compounded.
