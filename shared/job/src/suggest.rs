/// The word of `known` that `word` is most likely a slip for. Letter case, `-` and `_` do not count.
pub fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    /// Comparing costs the product of the lengths, and nothing that has a name here is longer.
    const LONGEST_BYTES: usize = 512;
    if word.len() > LONGEST_BYTES {
        return None;
    }
    let word = letters(word);
    let length = word.chars().count();
    let near = known.into_iter().filter_map(|candidate| {
        let other = letters(candidate);
        let distance = strsim::osa_distance(&word, &other);
        let abbreviated = length >= 4 && other.starts_with(&word);
        (distance <= (length.max(other.chars().count()) / 3).min(3) || abbreviated).then_some((distance, candidate))
    });
    near.min_by_key(|(distance, _)| *distance).map(|(_, candidate)| candidate)
}

fn letters(word: &str) -> String {
    word.chars().filter(|c| !matches!(c, '-' | '_' | ' ')).flat_map(char::to_lowercase).collect()
}
