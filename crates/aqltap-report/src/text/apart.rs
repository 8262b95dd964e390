//! Shortens long names so that similar ones can still be told apart.

use std::collections::BTreeSet;
use std::ops::Range;

use super::shorten;

/// Two names are similar if they begin with this many of the same characters.
const SIMILAR: usize = 8;
/// The most characters that are kept of the word at which two names part.
const WORD: usize = 24;

/// Shortens each name to `width` characters. A name keeps its beginning, and the words at which it
/// parts from similar names. What they share gives way to `…`.
pub fn shorten_apart(names: &[&str], width: usize) -> Vec<String> {
    let letters: Vec<Vec<char>> = names.iter().map(|name| name.chars().collect()).collect();
    let mut order: Vec<_> = (0..names.len()).collect();
    order.sort_by_key(|&n| names[n]);
    // In sorted order, what a name shares with any other is the least that the neighbours between
    // them share.
    let same = |two: &[usize]| {
        let both = letters[two[0]].iter().zip(&letters[two[1]]);
        both.take_while(|(a, b)| a == b).count()
    };
    let shared: Vec<_> = order.windows(2).map(same).collect();
    let mut short = vec![String::new(); names.len()];
    for (place, &n) in order.iter().enumerate() {
        if letters[n].len() <= width {
            short[n] = names[n].to_owned();
            continue;
        }
        let (before, after) = shared.split_at(place);
        let mut partings = BTreeSet::from_iter(least_so_far(before.iter().rev()));
        partings.extend(least_so_far(after.iter()));
        partings.retain(|&at| at < letters[n].len());
        short[n] = match partings.is_empty() || width < 3 * SIMILAR {
            true => shorten(names[n], width).into_owned(),
            false => keep_partings(&letters[n], &partings, width),
        };
    }
    short
}

fn least_so_far<'a>(shared: impl Iterator<Item = &'a usize>) -> impl Iterator<Item = usize> {
    let least = shared.scan(usize::MAX, |least, &length| {
        *least = length.min(*least);
        Some(*least)
    });
    least.take_while(|&length| length >= SIMILAR)
}

/// The part of a name to show for a parting at this place: the word that it lies in.
fn word_at(name: &[char], at: usize, most: usize) -> Range<usize> {
    let is_letter = |letter: &&char| letter.is_alphanumeric() || **letter == '_';
    let after = name[at + 1..].iter().take_while(is_letter).count();
    let before = name[..at].iter().rev().take_while(is_letter).count();
    let before = before.min((most - 1).saturating_sub(after).max(most / 3));
    at - before..at + 1 + after.min(most - 1 - before)
}

fn keep_partings(name: &[char], partings: &BTreeSet<usize>, width: usize) -> String {
    let show = |kept: &[bool]| {
        let mut text = String::new();
        for (at, &letter) in name.iter().enumerate() {
            if kept[at] {
                text.push(letter);
            } else if at == 0 || kept[at - 1] {
                text.push('…');
            }
        }
        text
    };
    let mut kept = vec![false; name.len()];
    let mut keep = |part: Range<usize>| {
        let mut more = kept.clone();
        more[part].fill(true);
        let fits = show(&more).chars().count() <= width;
        if fits {
            kept = more;
        }
        fits
    };
    // The last parting is the one from the most similar name, so it matters most. The room that is
    // left at the end goes to the beginning, which has the function's name.
    keep(0..SIMILAR);
    let most = WORD.min(width / 2);
    for &at in partings.iter().rev().take(width) {
        keep(word_at(name, at, most));
    }
    let _ = (SIMILAR..width).take_while(|&end| keep(0..end + 1)).count();
    show(&kept)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_only_in_the_middle_stay_apart() {
        let name = |op, kind| {
            format!(
                "void at::native::vectorized_elementwise_kernel<4, at::native::{op}<{kind}>, at::detail::Array<char*, 3> >(int, at::detail::Array<char*, 3>)"
            )
        };
        let names = [
            name("AddFunctor", "float"),
            name("MulFunctor", "float"),
            name("AddFunctor", "double"),
            "short".to_owned(),
        ];
        let short = shorten_apart(&names.each_ref().map(String::as_str), 44);
        let expected = [
            "void at::native::vectorize…AddFunctor…float…",
            "void at::native::vectorized_elem…MulFunctor…",
            "void at::native::vectoriz…AddFunctor…double…",
            "short",
        ];
        assert_eq!(short, expected);
    }
}
