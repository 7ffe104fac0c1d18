//! The inner loops of the kernels, written so that the compiler vectorises them.

const STEP: u32 = 0x9E37_79B1;

/// A word at any alignment.
pub(super) type Word = [u8; 4];

/// The pattern before zero is replaced, at word `index`.
fn raw(seed: u32, index: u64) -> u32 {
    seed.wrapping_add(STEP.wrapping_mul(index as u32))
}

/// What a check has found so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Differences {
    pub count: u64,
    /// The index and the value read.
    pub first: Option<(u64, u32)>,
}

/// Runs a loop with the widest vectors that this processor has.
#[inline(always)]
fn vectorised<T>(body: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(body: impl FnOnce() -> T) -> T {
            body()
        }
        // SAFETY: the processor has AVX2.
        return unsafe { with_avx2(body) };
    }
    body()
}

/// Writes the pattern from word `index` on.
pub(super) fn fill(words: &mut [Word], seed: u32, index: u64) {
    vectorised(
        #[inline(always)]
        || {
            let mut next = raw(seed, index);
            for word in words {
                *word = next.max(1).to_le_bytes();
                next = next.wrapping_add(STEP);
            }
        },
    );
}

impl Differences {
    /// Compares with the pattern from word `index` on.
    pub fn check(&mut self, words: &[Word], seed: u32, mut index: u64) {
        // Short enough for a 32-bit count, which keeps the vector lanes narrow.
        for block in words.chunks(1 << 14) {
            let count = vectorised(
                #[inline(always)]
                || {
                    let (mut next, mut count) = (raw(seed, index), 0_u32);
                    for word in block {
                        count =
                            count.wrapping_add(u32::from(u32::from_le_bytes(*word) != next.max(1)));
                        next = next.wrapping_add(STEP);
                    }
                    count
                },
            );
            if count > 0 && self.first.is_none() {
                let mut read = (index..).zip(block.iter().copied().map(u32::from_le_bytes));
                self.first = read.find(|&(index, value)| value != raw(seed, index).max(1));
            }
            self.count += u64::from(count);
            index += block.len() as u64;
        }
    }

    /// The same for `count` zeros, none of which is in any pattern.
    pub fn check_zeros(&mut self, count: u64, index: u64) {
        if count > 0 {
            self.count += count;
            self.first.get_or_insert((index, 0));
        }
    }
}
