//! Records are read with no pod.
