#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| ptyard_broker::fuzz::usage(data));
