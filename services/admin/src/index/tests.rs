//! Tests of the index, on a file of its own and with no NATS.
