//! Volume rates and estimates follow the bytes that are sent.
