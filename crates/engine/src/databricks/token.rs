//! Access tokens, shared by all who need them and renewed before they run out.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use http::HeaderValue;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::{Instant, sleep, sleep_until};
use zerobus_feeder_base::net::{Backoff, Failure, FailureKind, Reply, masking};

const RENEWAL_LEAD: Duration = Duration::from_secs(300);
/// A token must still be good when the request that carries it arrives.
const EXPIRY_MARGIN: Duration = Duration::from_secs(40);
/// Keeps a server that grants very short tokens from causing a storm of renewals.
const MIN_RENEWAL: Duration = Duration::from_millis(250);
/// For a reply without `expires_in`. A token that ends sooner is refused, and then replaced.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(3600);
const MAX_LIFETIME: Duration = Duration::from_secs(86_400);

/// What an issuer hands out.
pub struct Grant {
    pub access_token: SecretString,
    pub lifetime: Duration,
}

impl Grant {
    /// Reads the reply of `host`'s OAuth endpoint to `client`.
    pub(super) fn from_reply(reply: &Reply, host: &str, client: &str) -> Result<Self, Failure> {
        let (status, body) = (reply.status, reply.json());
        let Some(token) = body["access_token"].as_str().filter(|_| status.is_success()) else {
            let [error, description] =
                ["error", "error_description"].map(|key| body[key].as_str().unwrap_or_default());
            let cause =
                format!("{host} gave no token for {client}: HTTP {} {error}: {description}", status.as_u16());
            return Err(reply.failure(cause.trim_end_matches([' ', ':'])));
        };
        // The seconds come as a number or as a quoted one.
        let seconds =
            body["expires_in"].as_f64().or_else(|| body["expires_in"].as_str()?.trim().parse().ok());
        let lifetime = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        Ok(Self { access_token: token.into(), lifetime: lifetime.unwrap_or(DEFAULT_LIFETIME) })
    }
}

#[derive(Clone)]
struct Token {
    authorization: HeaderValue,
    renew_at: Instant,
    usable_until: Instant,
}

impl Token {
    fn new(grant: &Grant, asked_at: Instant) -> Result<Self, Failure> {
        let secret = grant.access_token.expose_secret();
        masking::register(secret);
        let mut authorization = HeaderValue::try_from(format!("Bearer {secret}"))
            .map_err(|_| Failure::refused("the token holds characters that no token has"))?;
        authorization.set_sensitive(true);
        let lifetime = grant.lifetime.min(MAX_LIFETIME);
        Ok(Self {
            authorization,
            renew_at: asked_at + (lifetime - RENEWAL_LEAD.min(lifetime / 2)).max(MIN_RENEWAL),
            usable_until: asked_at + (lifetime - EXPIRY_MARGIN.min(lifetime / 10)),
        })
    }
}

type TokenResult = Result<HeaderValue, Failure>;
type Issuer = dyn Fn() -> BoxFuture<'static, Result<Grant, Failure>> + Send + Sync;

/// Clones share one token.
#[derive(Clone)]
pub struct TokenSource {
    issuer: Arc<Issuer>,
    current: Arc<Mutex<Option<Token>>>,
    /// Held while the issuer is asked; holds when it last answered, and what.
    last_answer: Arc<tokio::sync::Mutex<Option<(Instant, TokenResult)>>>,
}

impl TokenSource {
    pub fn new<Call>(issuer: impl Fn() -> Call + Send + Sync + 'static) -> Self
    where
        Call: Future<Output = Result<Grant, Failure>> + Send + 'static,
    {
        Self {
            issuer: Arc::new(move || issuer().boxed()),
            current: Arc::default(),
            last_answer: Arc::default(),
        }
    }

    /// The value of the `Authorization` header. It tries once; retrying is the caller's business.
    pub async fn authorization(&self) -> TokenResult {
        let usable = self.current.lock().clone().filter(|token| Instant::now() < token.usable_until);
        match usable {
            Some(token) => Ok(token.authorization),
            None => self.renew().await,
        }
    }

    /// Makes a call with the token, and once more with a new one if it fails in a way that is `worth_renewing`.
    pub async fn authorized<T, Call: Future<Output = Result<T, Failure>>>(
        &self,
        worth_renewing: &[FailureKind],
        call: impl Fn(HeaderValue) -> Call,
    ) -> Result<T, Failure> {
        let authorization = self.authorization().await?;
        match call(authorization.clone()).await {
            Err(failure) if worth_renewing.contains(&failure.kind) => {
                self.discard(&authorization);
                call(self.authorization().await?).await
            }
            outcome => outcome,
        }
    }

    /// Forgets a token that a server refused, unless it has been replaced already.
    pub fn discard(&self, refused: &HeaderValue) {
        self.current.lock().take_if(|token| token.authorization == refused);
    }

    /// Renews ahead of time for as long as it is polled, so that no row waits for a token.
    pub async fn keep_fresh(self) {
        let mut backoff = Backoff::default();
        loop {
            let renew_at = self.current.lock().as_ref().map(|token| token.renew_at);
            if let Some(renew_at) = renew_at.filter(|at| Instant::now() < *at) {
                sleep_until(renew_at).await;
                backoff = Backoff::default();
            } else if let Err(failure) = self.renew().await {
                tracing::warn!("renewing the token: {}", failure.cause);
                sleep(backoff.wait_after(&failure)).await;
            }
        }
    }

    /// Callers that arrive while the issuer is being asked all take that one answer.
    async fn renew(&self) -> TokenResult {
        let arrived = Instant::now();
        let mut last_answer = self.last_answer.lock().await;
        if let Some((_, answer)) = last_answer.as_ref().filter(|(answered, _)| *answered > arrived) {
            return answer.clone();
        }
        let asked_at = Instant::now();
        let answer = (self.issuer)().await.and_then(|grant| Token::new(&grant, asked_at)).map(|token| {
            *self.current.lock() = Some(token.clone());
            token.authorization
        });
        *last_answer = Some((Instant::now(), answer.clone()));
        answer
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use futures::future::join_all;

    use super::*;

    fn numbered_tokens() -> TokenSource {
        let issued = AtomicU32::new(0);
        TokenSource::new(move || {
            let number = issued.fetch_add(1, Ordering::Relaxed);
            async move {
                sleep(Duration::from_millis(5)).await;
                Ok(Grant { access_token: number.to_string().into(), lifetime: Duration::from_secs(3600) })
            }
        })
    }

    #[tokio::test]
    async fn callers_share_one_renewal() {
        let tokens = numbered_tokens();
        let answers = join_all((0..8).map(|_| tokens.authorization())).await;
        assert!(answers.into_iter().all(|answer| answer.unwrap() == "Bearer 0"));
    }

    #[tokio::test]
    async fn a_late_refusal_of_an_old_token_keeps_the_new_one() {
        let tokens = numbered_tokens();
        let old = tokens.authorization().await.unwrap();
        tokens.discard(&old);
        assert_eq!(tokens.authorization().await.unwrap(), "Bearer 1");
        tokens.discard(&old);
        assert_eq!(tokens.authorization().await.unwrap(), "Bearer 1");
    }
}
