//! Tests of the search, the readers and the counters.
