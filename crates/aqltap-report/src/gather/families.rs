//! Groups marker ranges whose texts differ only in their numbers, such as `step 17` and `step 18`.

use std::collections::HashMap;

use aqltap_trace::names::decode;

/// A family with more different texts than this is *numbered*, and is shown as one. A smaller one,
/// such as `conv1` to `conv3`, more likely names different things.
const MOST_TEXTS: usize = 8;
/// The most families that are remembered. Later ones all count as family 0.
const MAX_FAMILIES: usize = 20_000;
/// Only this many bytes of a text decide its family.
const TEXT_BYTES: usize = 256;

/// A range's family, and which of the family's texts it has. The default stands for no range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

impl Label {
    const SLOTS: u32 = MOST_TEXTS as u32 + 1;

    /// Slot 0 stands for the whole family, and the others for its texts.
    fn new(family: usize, slot: usize) -> Self {
        Self(1 + family as u32 * Self::SLOTS + slot as u32)
    }

    fn parts(self) -> Option<(usize, usize)> {
        let n = self.0.checked_sub(1)?;
        Some(((n / Self::SLOTS) as usize, (n % Self::SLOTS) as usize))
    }

    /// The label that stands for this one's whole family.
    pub fn family(self) -> Self {
        self.parts()
            .map_or(self, |(family, _)| Self::new(family, 0))
    }
}

struct Family {
    /// The text, with `#` in place of each number.
    pattern: String,
    texts: Vec<Box<[u8]>>,
    numbered: bool,
}

/// The families of the ranges of all processes that have been read so far.
pub struct Families {
    all: Vec<Family>,
    by_pattern: HashMap<Vec<u8>, usize>,
    pattern: Vec<u8>,
}

impl Default for Families {
    fn default() -> Self {
        let others = Family {
            pattern: super::ranges::OTHER.to_owned(),
            texts: Vec::new(),
            numbered: true,
        };
        Self {
            all: vec![others],
            by_pattern: HashMap::new(),
            pattern: Vec::new(),
        }
    }
}

impl Families {
    /// The label of the family that holds the ranges for which there was no room.
    pub const OTHERS: Label = Label(1);

    /// Returns the label of a range's text, and adds the text if it is new.
    pub fn label(&mut self, text: &[u8]) -> Label {
        let text = &text[..text.len().min(TEXT_BYTES)];
        self.pattern.clear();
        for part in text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            let is_number = part[0].is_ascii_digit();
            self.pattern.extend(if is_number { b"#" } else { part });
        }
        let index = match self.by_pattern.get(&self.pattern) {
            Some(&index) => index,
            None if self.all.len() > MAX_FAMILIES => 0,
            None => {
                self.by_pattern.insert(self.pattern.clone(), self.all.len());
                self.all.push(Family {
                    pattern: decode(&self.pattern).into_owned(),
                    texts: Vec::new(),
                    numbered: false,
                });
                self.all.len() - 1
            }
        };
        let family = &mut self.all[index];
        if !family.numbered {
            if let Some(place) = family.texts.iter().position(|known| **known == *text) {
                return Label::new(index, place + 1);
            }
            if family.texts.len() < MOST_TEXTS {
                family.texts.push(text.into());
                return Label::new(index, family.texts.len());
            }
            family.numbered = true;
        }
        Label::new(index, 0)
    }

    /// Returns the label under which a range is shown. That is its family's if the family has
    /// turned out to be numbered since the range got its label.
    pub fn settled(&self, label: Label) -> Label {
        match label.parts() {
            Some((family, _)) if self.all[family].numbered => label.family(),
            _ => label,
        }
    }

    /// The text to show for a label, unless it stands for no range.
    pub fn name(&self, label: Label) -> Option<String> {
        let (family, slot) = self.settled(label).parts()?;
        let family = &self.all[family];
        Some(match (slot, &family.texts[..]) {
            (0, [only]) => decode(only).into_owned(),
            (0, _) => family.pattern.clone(),
            _ => decode(&family.texts[slot - 1]).into_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_numbers_stay_apart_and_many_become_one() {
        let mut families = Families::default();
        let convs = ["conv1", "conv2"].map(|text| families.label(text.as_bytes()));
        let step = |n| families.label(format!("step {n} of 20").as_bytes());
        let steps: Vec<_> = (0..20).map(step).collect();
        assert_eq!(families.name(convs[1]).unwrap(), "conv2");
        assert_eq!(families.name(convs[1].family()).unwrap(), "conv#");
        assert_eq!(families.name(steps[0]).unwrap(), "step # of #");
        assert_eq!(families.settled(steps[0]), steps[19]);
        assert_eq!(families.name(Label::default()), None);
    }
}
