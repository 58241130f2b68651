//! The transports that make an HTTP call for each request.

mod client;
mod otlp;
mod rest;

pub(super) use client::{Client, GRPC_FRAME_HEADER};
pub(super) use otlp::OTLP;
pub(super) use rest::REST;
