//! Parsing text cells as missing markers, numbers, dates and category keys.

use chrono::format::{Parsed, StrftimeItems, parse_and_remainder};
use chrono::{DateTime, Datelike, FixedOffset, NaiveTime, Timelike};

/// Compared without case.
const MISSING_MARKERS: &str =
    ",na,n/a,nan,nat,null,none,?,-,.,<na>,\\n,#n/a,#ref!,#name?,#value!,#div/0!,#num!";

/// Formats of the date that starts a cell. Model files store an index, so only append to this.
pub const DATE_FORMATS: [&str; 8] = [
    "%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%Y", "%d-%m-%Y", "%d-%b-%Y", "%d %b %Y",
];
/// The indices of the formats that cannot be mistaken for another one.
pub const UNAMBIGUOUS_DATE_FORMATS: [usize; 5] = [0, 1, 2, 6, 7];
const TIME_FORMATS: [&str; 4] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
pub const DATE_FEATURE_COUNT: usize = 4;

pub fn is_missing_marker(text: &str) -> bool {
    MISSING_MARKERS.split(',').any(|marker| marker.eq_ignore_ascii_case(text.trim()))
}

/// A finite number, or a Boolean as 0 or 1.
pub fn parse_number(text: &str) -> Option<f64> {
    let text = text.trim();
    let boolean = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text));
    boolean.map(|value| value as f64).or(text.parse().ok()).filter(|value| value.is_finite())
}

/// Whether `text` is a code such as 01234, whose leading zero shows that it is not a quantity.
pub fn is_zero_padded(text: &str) -> bool {
    matches!(text.trim().as_bytes(), [b'0', rest @ ..] if rest.len() > 1 && rest.iter().all(u8::is_ascii_digit))
}

/// Seconds since 1970. A time with a UTC offset is converted to UTC, as Arrow stores it.
pub fn parse_timestamp(text: &str, date_format: &str) -> Option<f64> {
    let mut parsed = Parsed::new();
    let rest =
        parse_and_remainder(&mut parsed, text.trim(), StrftimeItems::new(date_format)).ok()?;
    let date = parsed.to_naive_date().ok().filter(|date| date.year() >= 1000)?;
    let (time, zone) = match rest.strip_prefix(['T', ' ']) {
        Some(rest) => TIME_FORMATS
            .iter()
            .find_map(|format| NaiveTime::parse_and_remainder(rest, format).ok())?,
        None => rest.is_empty().then_some((NaiveTime::MIN, ""))?,
    };
    let offset = zone.trim().parse().map_or(0, |offset: FixedOffset| offset.local_minus_utc());
    Some((date.and_time(time).and_utc().timestamp() - i64::from(offset)) as f64)
}

/// The time in days, the month, the weekday and the hour.
pub fn compute_date_features(seconds: f64) -> [f64; DATE_FEATURE_COUNT] {
    match DateTime::from_timestamp(seconds.floor() as i64, 0).filter(|_| !seconds.is_nan()) {
        Some(time) => [
            seconds.floor() / 86_400.0,
            time.month().into(),
            time.weekday().num_days_from_monday().into(),
            time.hour().into(),
        ],
        None => [f64::NAN; DATE_FEATURE_COUNT],
    }
}

/// What identifies a category: case, surrounding spaces and the spelling of a number do not.
pub fn to_category_key(text: &str) -> Option<String> {
    let is_exact = |number: &f64| number.abs() < 1e15;
    let number = parse_number(text).filter(is_exact).map(format_number_key);
    (!is_missing_marker(text)).then(|| number.unwrap_or_else(|| text.trim().to_lowercase()))
}

pub fn format_number_key(number: f64) -> String {
    // Adding zero turns −0 into 0.
    (number + 0.0).to_string()
}
