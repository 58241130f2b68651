//! An HTTP reply, read to its end.

use http::{HeaderMap, StatusCode};
use reqwest::{RequestBuilder, Response};
use serde_json::Value;

use super::Failure;

/// A table of 2,000 nested columns is described in a few megabytes.
const MAX_BODY_BYTES: usize = 32 << 20;

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub async fn fetch(host: &str, request: RequestBuilder) -> Result<Self, Failure> {
        Self::read(host, request.send().await.map_err(|error| Failure::from_http(host, &error))?).await
    }

    /// Refuses a body that is larger than any that is expected.
    pub async fn read(host: &str, mut response: Response) -> Result<Self, Failure> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| Failure::from_http(host, &error))? {
            if body.len() + chunk.len() > MAX_BODY_BYTES {
                let cause = format!("the reply of {host} is larger than {} MiB", MAX_BODY_BYTES >> 20);
                return Err(Failure::refused(cause).with_fix("Check that it is the right host."));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Self { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    }

    /// Null if the body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// The failure that its status stands for.
    pub fn failure(&self, cause: &str) -> Failure {
        Failure::from_status(self.status, &self.headers, cause)
    }
}
