//! A histogram of durations that can be added to another, for percentiles over any range of days.

use std::collections::BTreeMap;
use std::time::Duration;

/// Buckets for each doubling, which puts a percentile within 5% of the true one.
const STEPS: f64 = 8.0;

#[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Latencies(BTreeMap<u8, u64>);

impl Latencies {
    pub fn add(&mut self, duration: Duration) {
        let micros = duration.as_micros().max(1) as f64;
        *self.0.entry((micros.log2() * STEPS).round() as u8).or_default() += 1;
    }

    /// Each bucket as its number and a 32-bit count.
    pub fn to_bytes(&self) -> Vec<u8> {
        let bucket = |(&bucket, &count): (&u8, &u64)| {
            std::iter::once(bucket).chain(u32::try_from(count).unwrap_or(u32::MAX).to_le_bytes())
        };
        self.0.iter().flat_map(bucket).collect()
    }

    pub fn add_stored(&mut self, bytes: &[u8]) {
        for &[bucket, ref count @ ..] in bytes.as_chunks::<5>().0 {
            *self.0.entry(bucket).or_default() += u64::from(u32::from_le_bytes(*count));
        }
    }

    /// The duration, in milliseconds, that `share` of the calls did not exceed.
    pub fn percentile(&self, share: f64) -> Option<f64> {
        let wanted = (self.0.values().sum::<u64>() as f64 * share).ceil() as u64;
        let mut seen = 0;
        let (&bucket, _) = self.0.iter().find(|(_, count)| {
            seen += **count;
            seen >= wanted
        })?;
        Some((f64::from(bucket) / STEPS).exp2() / 1000.0)
    }
}
