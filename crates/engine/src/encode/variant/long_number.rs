//! JSON numbers with more digits than a double holds.

/// Sixteen digits and a point. Anything shorter is a 64-bit integer or survives as a double.
const MIN_LENGTH: usize = 17;
const DOUBLE_DIGITS: u32 = 17;
const MAX_DIGITS: u32 = 38;

/// Whether `json` may hold such a number. One would cover a multiple of `MIN_LENGTH`, so only those are probed.
pub fn may_be_in(json: &str) -> bool {
    let (json, is_part) = (json.as_bytes(), |byte: &&u8| byte.is_ascii_digit() || **byte == b'.');
    (MIN_LENGTH - 1..json.len()).step_by(MIN_LENGTH).any(|probe| {
        let after = json[probe..].iter().take_while(is_part).count();
        after > 0 && after + json[..probe].iter().rev().take_while(is_part).count() >= MIN_LENGTH
    })
}

/// The unscaled value and the scale, if `json` is a number that only a decimal keeps as it is.
pub fn as_decimal(json: &str) -> Option<(i128, u8)> {
    let (whole, fraction) = json.split_once('.').unwrap_or((json, ""));
    let unscaled = format!("{whole}{fraction}").parse::<i128>().ok().filter(|_| json.len() >= MIN_LENGTH)?;
    let has_at_most = |digits| unscaled.unsigned_abs() < 10u128.pow(digits);
    let is_kept = match fraction.len() {
        0 => i64::try_from(unscaled).is_ok(),
        scale if scale > MAX_DIGITS as usize => return None,
        scale => has_at_most(DOUBLE_DIGITS) && format!("{:.scale$}", json.parse::<f64>().ok()?) == json,
    };
    (has_at_most(MAX_DIGITS) && !is_kept).then_some((unscaled, fraction.len() as u8))
}
