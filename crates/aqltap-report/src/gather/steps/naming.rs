//! Tells from the name of a range whether it marks a step.

/// Words that mean a step wherever they stand, and those that a part of a step may be named after too.
const PLAIN: [&str; 5] = ["step", "timestep", "trainstep", "iter", "iteration"];
const LIKELY: [&str; 7] = [
    "batch",
    "minibatch",
    "microbatch",
    "decode",
    "decoding",
    "token",
    "frame",
];
/// Words for the parts of a model.
const PARTS: [&str; 2] = ["layer", "block"];

/// What a name says about its range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    #[default]
    Nothing,
    /// It may be a step, as `decode` may.
    Likely,
    /// It is a step, as `step 17` is.
    Plain,
}

/// A word counts only if no other word is joined to its end, since `batch_norm` is no batch.
pub fn claim(name: &str) -> Claim {
    let words = words(name);
    let is_among = |list: &[&str], word: &str| list.contains(&word.trim_end_matches('s'));
    if words.iter().any(|(word, _)| is_among(&PARTS, word)) {
        return Claim::Nothing;
    }
    let claims = words.iter().map(|(word, is_joined)| match is_joined {
        false if is_among(&PLAIN, word) => Claim::Plain,
        false if is_among(&LIKELY, word) => Claim::Likely,
        _ => Claim::Nothing,
    });
    claims.max().unwrap_or_default()
}

/// Returns the words of a name in lower case, each with whether another is joined to its end.
fn words(name: &str) -> Vec<(String, bool)> {
    let (mut words, mut rest) = (Vec::new(), name.as_bytes());
    while let Some(start) = rest.iter().position(u8::is_ascii_alphabetic) {
        rest = &rest[start..];
        let goes_on = |two: &&[u8]| {
            two[1].is_ascii_lowercase()
                || two[0].is_ascii_uppercase() && two[1].is_ascii_uppercase()
        };
        let word;
        (word, rest) = rest.split_at(1 + rest.windows(2).take_while(goes_on).count());
        let is_joined = match rest {
            [b'_' | b'.' | b'-', next, ..] | [next, ..] => next.is_ascii_alphabetic(),
            [] => false,
        };
        words.push((String::from_utf8_lossy(word).to_lowercase(), is_joined));
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_name_a_step() {
        for name in [
            "step # of #",
            "ProfilerStep##",
            "optimizer.step",
            "ITER_#",
            "Iterations",
        ] {
            assert_eq!(claim(name), Claim::Plain, "{name}");
        }
        for name in ["batch #", "decode token #", "model.decode"] {
            assert_eq!(claim(name), Claim::Likely, "{name}");
        }
        for name in [
            "decoder",
            "batch_norm#",
            "BatchNorm#d",
            "layers.#.step",
            "tokenize",
            "é",
        ] {
            assert_eq!(claim(name), Claim::Nothing, "{name}");
        }
    }
}
