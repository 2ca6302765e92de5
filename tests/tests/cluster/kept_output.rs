//! Output outlasts its pod.
