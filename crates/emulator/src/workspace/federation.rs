//! Sign-in with another issuer's word: GitHub's JWTs, and the exchange of any JWT.

use std::collections::HashMap;
use std::time::Duration;

use base64_simd::URL_SAFE_NO_PAD as BASE64;
use chrono::Utc;
use http::request::Parts;
use serde_json::{Value, json};

use crate::faults::WorkspaceFaults;
use crate::web::{self, JsonReply};
use crate::{ACCOUNT_ID, CLIENT_ID, GITHUB_REQUEST_TOKEN};

pub const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const JWT_TYPE: &str = "urn:ietf:params:oauth:token-type:jwt";
const JWT_LIFETIME: Duration = Duration::from_secs(300);

/// Answers as the address in `ACTIONS_ID_TOKEN_REQUEST_URL` does.
pub fn github_jwt(request: &Parts, faults: &WorkspaceFaults) -> JsonReply {
    if web::bearer(&request.headers) != GITHUB_REQUEST_TOKEN {
        return (401, json!({"message": "The request token is not valid."}));
    }
    let query = web::parameters(request.uri.query().unwrap_or_default().as_bytes());
    let claims = json!({
        "iss": "https://token.actions.githubusercontent.com",
        "sub": CLIENT_ID,
        "aud": query.get("audience").map_or(ACCOUNT_ID, String::as_str),
        "exp": (Utc::now() + faults.jwt_lifetime.unwrap_or(JWT_LIFETIME)).timestamp(),
    });
    let signature = format!("{:032x}", rand::random::<u128>());
    let parts = [json!({"alg": "RS256", "typ": "JWT"}).to_string(), claims.to_string(), signature];
    (200, json!({"value": parts.map(|part| BASE64.encode_to_string(part)).join(".")}))
}

/// The client that an exchange is for, and how long its JWT has left. No signature is checked: every principal
/// trusts any JWT whose audience is the account. Without a client id, the subject is the principal.
pub fn exchange(form: &HashMap<String, String>) -> Result<(String, Duration), &'static str> {
    let jwt =
        form.get("subject_token").filter(|_| form.get("subject_token_type").is_some_and(|it| it == JWT_TYPE));
    let payload = jwt.and_then(|jwt| BASE64.decode_to_vec(jwt.split('.').nth(1)?).ok());
    let claims: Value =
        payload.and_then(|it| serde_json::from_slice(&it).ok()).ok_or("The subject token is no JWT")?;
    let audiences = claims["aud"].as_array().map_or(std::slice::from_ref(&claims["aud"]), Vec::as_slice);
    if !audiences.iter().any(|audience| audience == ACCOUNT_ID) {
        return Err("No federation policy matches the JWT's audience");
    }
    let seconds = claims["exp"].as_f64().unwrap_or_default() - Utc::now().timestamp_millis() as f64 / 1e3;
    let time_left = Duration::try_from_secs_f64(seconds).map_err(|_| "The JWT has expired")?;
    let client =
        form.get("client_id").map(String::as_str).filter(|id| !id.is_empty()).or(claims["sub"].as_str());
    Ok((client.unwrap_or_default().to_owned(), time_left))
}
