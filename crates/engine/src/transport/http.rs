//! The transports that make an HTTP call for each request.

mod client;
mod exports;
mod otlp;
mod otlp_http;
mod outcome;
mod rest;

pub(super) use client::{Client, GRPC_FRAME_HEADER};
pub(super) use otlp::OTLP;
pub(super) use otlp_http::OTLP_HTTP;
pub(super) use rest::REST;
