//! JSON numbers with more digits than a double holds.

/// Sixteen digits and a point. Anything shorter is a 64-bit integer or survives as a double.
const SHORTEST: usize = 17;
const MOST_DIGITS: usize = 38;

/// Such a number covers one of every so many bytes, so the others need no look.
pub fn may_be_in(json: &str) -> bool {
    let (json, is_part) = (json.as_bytes(), |byte: &&u8| byte.is_ascii_digit() || **byte == b'.');
    (SHORTEST - 1..json.len()).step_by(SHORTEST).any(|probe| {
        let after = json[probe..].iter().take_while(is_part).count();
        after > 0 && after + json[..probe].iter().rev().take_while(is_part).count() >= SHORTEST
    })
}

/// The unscaled value and the scale, if `json` is a number that only a decimal keeps as it is.
pub fn as_decimal(json: &str) -> Option<(i128, u8)> {
    let double = json.parse::<f64>().ok()?;
    let (whole, fraction) = json.split_once('.').unwrap_or((json, ""));
    let is_kept = json.parse::<i64>().is_ok()
        || (!fraction.is_empty() && double.to_string() == json.trim_end_matches('0').trim_end_matches('.'));
    let unscaled =
        format!("{whole}{fraction}").parse::<i128>().ok().filter(|_| json.len() >= SHORTEST && !is_kept)?;
    let fits = unscaled.unsigned_abs() < 10u128.pow(MOST_DIGITS as u32) && fraction.len() <= MOST_DIGITS;
    fits.then_some((unscaled, fraction.len() as u8))
}
