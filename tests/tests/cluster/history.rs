//! A conversation's history, when the pod or the volume is in trouble.
