//! From format 2, a snapshot is compressed with S2. Most of its JSON repeats from job to job.

use std::borrow::Cow;

use jetjob_format::DecodeError;

/// One that is too large to be unpacked stays as it is.
pub fn pack(json: Vec<u8>) -> Vec<u8> {
    if json.len() > minlz::MAX_DECODE_DST_SIZE {
        return json;
    }
    let mut packed = minlz::encode(&json);
    packed.shrink_to_fit();
    packed
}

/// S2 begins with the length, and that of a snapshot is too large to look like the brace of JSON.
pub fn unpack(stored: &[u8]) -> Result<Cow<'_, [u8]>, DecodeError> {
    if stored.starts_with(b"{") {
        return Ok(stored.into());
    }
    minlz::decode(stored).map(Cow::from).map_err(|cause| DecodeError::Foreign(cause.to_string()))
}
