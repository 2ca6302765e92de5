//! The `Range` header of a read.

use std::ops::Range;

use ptyard_protocol::ApiError;

/// The bytes that the header asks for, of a file of this size. The result is never empty.
pub fn parse(header: &str, size: u64) -> Result<Range<u64>, ApiError> {
    let Some(range) = clipped(header, size) else {
        return Err(ApiError::bad_request("Range must be one range of bytes, such as bytes=0-499"));
    };
    if range.is_empty() {
        let message = format!("the range holds none of the file's {size} bytes");
        return Err(ApiError::new(416, "RangeNotSatisfiable", message));
    }
    Ok(range)
}

fn clipped(header: &str, size: u64) -> Option<Range<u64>> {
    let number = |text: &str| text.parse::<u64>().ok();
    match header.strip_prefix("bytes=")?.split_once('-')? {
        ("", length) => Some(size.saturating_sub(number(length)?)..size),
        (first, "") => Some(number(first)?..size),
        (first, last) => Some(number(first)?..number(last)?.saturating_add(1).min(size)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_clipped_to_the_file() {
        for (header, expected) in [
            ("bytes=2-4", Ok(2..5)),
            ("bytes=7-", Ok(7..10)),
            ("bytes=-3", Ok(7..10)),
            ("bytes=8-99", Ok(8..10)),
            ("bytes=10-", Err(416)),
            ("bytes=5-2", Err(416)),
            ("bytes=0-1,4-5", Err(400)),
            ("lines=1-2", Err(400)),
        ] {
            assert_eq!(parse(header, 10).map_err(|error| error.code), expected, "for {header}");
        }
    }
}
