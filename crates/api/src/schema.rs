//! Schemas of fields that several kinds share.

use schemars::{Schema, SchemaGenerator, json_schema};

pub const DNS_LABEL: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";
pub const DNS_NAME: &str = "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$";
pub const MONEY: &str = "^[0-9]{1,9}([.][0-9]{1,9})?$";
/// A broker's Service has a prefix before this name, and at most 63 characters.
pub const BROKER_NAME_LENGTH: usize = 48;

pub fn duration(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "maxLength": 32, "x-kubernetes-validations": [{
        "rule": "self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')",
        "message": "must be a duration of at least a second, such as 90s, 30m or 168h",
    }]})
}

pub fn relative_path(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "maxLength": 512, "x-kubernetes-validations": [{
        "rule": "!self.startsWith('/') && !self.matches('(^|/)[.][.](/|$)')",
        "message": "must be relative to /workspace and must not contain '..'",
    }]})
}

pub fn workspace_name(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "maxLength": 63, "pattern": DNS_LABEL, "x-kubernetes-validations": [
        {"rule": "self == oldSelf", "message": "workspace cannot be changed"},
    ]})
}

pub fn object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

pub fn quantity(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "maxLength": 32, "x-kubernetes-validations": [{
        "rule": "isQuantity(self) && quantity(self).isGreaterThan(quantity('0'))",
        "message": "must be a positive quantity, such as 10Gi",
    }]})
}

pub fn http_url(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "maxLength": 512, "x-kubernetes-validations": [{
        "rule": "self.matches('^(?i)https?://[^/@?# ]+(/[^?# ]*)?$')",
        "message": "must start with https:// or http://, and have no user, password, query or space",
    }]})
}

pub fn ref_patterns(_: &mut SchemaGenerator) -> Schema {
    let pattern = json_schema!({"type": "string", "maxLength": 255, "x-kubernetes-validations": [{
        "rule": "self.startsWith('refs/')",
        "message": "must be a whole ref, such as refs/heads/main or refs/heads/wip/*",
    }]});
    json_schema!({"type": "array", "maxItems": 32, "items": pattern})
}

/// The rules of `git check-ref-format --branch`.
pub fn branch(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "minLength": 1, "maxLength": 200, "x-kubernetes-validations": [{
        "rule": r"!self.matches(r'^[-/.]|[/.]$|[.][.]|//|/[.]|[.]lock(/|$)|@[{]|[[:cntrl:] ~^:?*\[\\]|^refs/|^@$|^HEAD$')",
        "message": "must be a name that git takes for a branch, such as agent/fix-typos, without refs/heads/",
    }]})
}
