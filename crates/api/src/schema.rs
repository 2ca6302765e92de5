//! Schemas of fields that several kinds share.

use schemars::{Schema, SchemaGenerator, json_schema};

pub const DNS_LABEL: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";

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
