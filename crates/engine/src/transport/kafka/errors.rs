//! What Kafka's error codes mean at Zerobus.

use std::time::Duration;

use kafka_protocol::ResponseError;
use tonic::Code;
use zerobus_feeder_base::net::{Failure, FailureKind};
use zerobus_feeder_base::units::show;
use zerobus_feeder_schema::TableName;

use crate::transport::diagnosis;

/// The default quota of a workspace, in messages a second.
pub const WORKSPACE_QUOTA: f64 = 50e3;
const PREVIEW: &str = "Zerobus Ingest Kafka Endpoint";

pub fn check(table: &TableName, code: i16, message: Option<&str>) -> Result<(), Failure> {
    if code == 0 { Ok(()) } else { Err(failure(table, code, message)) }
}

pub fn failure(table: &TableName, code: i16, message: Option<&str>) -> Failure {
    use ResponseError::*;
    let error = ResponseError::try_from_code(code).unwrap_or(UnknownServerError);
    let meaning = match error {
        SaslAuthenticationFailed => Code::Unauthenticated,
        TopicAuthorizationFailed | ClusterAuthorizationFailed => Code::PermissionDenied,
        // Kafka calls it retriable, but here no topic is ever about to appear.
        UnknownTopicOrPartition | InvalidTopicException => Code::NotFound,
        InvalidRecord => Code::InvalidArgument,
        MessageTooLarge | RecordListTooLarge => Code::OutOfRange,
        ThrottlingQuotaExceeded => Code::ResourceExhausted,
        UnknownServerError => Code::Internal,
        _ if error.is_retriable() => Code::Unavailable,
        _ => Code::Unimplemented,
    };
    let name = format!("Kafka error {code} ({error:?})");
    let failure = diagnosis::from_code(table, meaning, &name, message.unwrap_or_default(), PREVIEW);
    if failure.kind == FailureKind::Throttled { with_quota_fix(failure) } else { failure }
}

/// The service took a request, and asked for a pause.
pub fn throttled() -> Failure {
    with_quota_fix(Failure::new(FailureKind::Throttled, "Zerobus asks for a pause between Kafka requests"))
}

fn with_quota_fix(failure: Failure) -> Failure {
    failure.with_fix(format!(
        "Kafka's default quota is {} rows a second for the whole workspace, so more streams do not help. Lower \
         the rate, have the quota raised, or use another --transport.",
        show::count(WORKSPACE_QUOTA as u64)
    ))
}

/// A time for which 0 means that there is none.
pub fn milliseconds(count: i64) -> Option<Duration> {
    u64::try_from(count).ok().filter(|count| *count > 0).map(Duration::from_millis)
}
