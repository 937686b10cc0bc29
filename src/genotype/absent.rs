//! The samples with no call, beside a carrier list. They can outnumber its carriers by thousands.

use crate::numeric::linalg::gather;

/// A gap of this size leads to no sample, but only on to the next gap.
const ONWARD: u8 = u8::MAX;

/// In increasing order.
#[derive(Clone, Copy)]
pub enum Absent<'a> {
    Listed(&'a [u32]),
    /// The steps from sample 0 to the first, and from each to the next.
    Gaps(&'a [u8]),
}

impl Absent<'_> {
    pub const NONE: Self = Self::Listed(&[]);

    #[inline]
    pub fn for_each(self, mut visit: impl FnMut(usize)) {
        match self {
            Self::Listed(samples) => samples.iter().for_each(|&sample| visit(sample as usize)),
            Self::Gaps(gaps) => {
                let mut sample = 0;
                for &gap in gaps {
                    sample += usize::from(gap);
                    if gap != ONWARD {
                        visit(sample);
                    }
                }
            }
        }
    }

    /// The sum of their entries in a vector.
    #[inline]
    pub fn sum<T: Copy + Into<f64>>(self, vector: &[T]) -> f64 {
        let gaps = match self {
            Self::Listed(samples) => return gather(samples, vector),
            Self::Gaps(gaps) => gaps,
        };
        let mut sample = 0;
        let mut entry = |gap: u8| {
            sample += usize::from(gap);
            // A mask, since a branch could not be predicted.
            f64::from_bits(
                vector[sample].into().to_bits() & u64::from(gap != ONWARD).wrapping_neg(),
            )
        };
        let ((fours, rest), mut sums) = (gaps.as_chunks::<4>(), [0.0; 4]);
        for four in fours {
            sums.iter_mut().zip(four).for_each(|(sum, &gap)| *sum += entry(gap));
        }
        rest.iter().map(|&gap| entry(gap)).sum::<f64>() + sums.iter().sum::<f64>()
    }

    /// Whether they are all among so many samples.
    pub fn are_under(self, samples: usize) -> bool {
        match self {
            Self::Listed(listed) => {
                listed.iter().max().is_none_or(|&last| (last as usize) < samples)
            }
            Self::Gaps(gaps) => gaps.iter().map(|&gap| usize::from(gap)).sum::<usize>() < samples,
        }
    }
}

/// The most bytes that gaps take for so many missing calls, if that saves enough over a list.
pub fn room_for_gaps(missing: usize, samples: usize) -> Option<usize> {
    Some(missing + samples / usize::from(ONWARD)).filter(|room| room + 16 < 2 * missing)
}

/// Writes the gaps into enough room, and returns how much they took.
pub fn write_gaps(samples: &[u32], room: &mut [u8]) -> usize {
    room.fill(ONWARD);
    let (mut previous, mut used) = (0, 0);
    for &sample in samples {
        let gap = sample - std::mem::replace(&mut previous, sample);
        used += (gap / u32::from(ONWARD)) as usize + 1;
        room[used - 1] = (gap % u32::from(ONWARD)) as u8;
    }
    used
}
