//! A direction in the model's space, at a byte for each dimension.

use crate::WIDTH;

#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    values: [i8; WIDTH],
    /// Brings the values to unit length; zero when they are all zero.
    scale: f32,
}

impl Vector {
    pub fn from_bytes(bytes: &[u8; WIDTH]) -> Self {
        let values = bytes.map(u8::cast_signed);
        let square = dot(&values, &values);
        Self { values, scale: if square == 0 { 0.0 } else { (square as f32).sqrt().recip() } }
    }

    pub fn to_bytes(&self) -> [u8; WIDTH] {
        self.values.map(i8::cast_unsigned)
    }

    pub(crate) fn quantize(values: &[f32; WIDTH]) -> Self {
        let largest = values.iter().fold(f32::MIN_POSITIVE, |largest, x| largest.max(x.abs()));
        Self::from_bytes(&values.map(|x| ((x / largest * 127.0).round() as i8).cast_unsigned()))
    }

    /// The direction that `vectors` share.
    pub fn mean<'a>(vectors: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = [0.0; WIDTH];
        for vector in vectors {
            sum.iter_mut().zip(vector.values).for_each(|(sum, x)| *sum += f32::from(x) * vector.scale);
        }
        Self::quantize(&sum)
    }

    /// The cosine of the angle between the two: near 1 for the same meaning, near 0 for none shared.
    pub fn likeness(&self, other: &Self) -> f32 {
        dot(&self.values, &other.values) as f32 * self.scale * other.scale
    }
}

fn dot(a: &[i8; WIDTH], b: &[i8; WIDTH]) -> i32 {
    a.iter().zip(b).fold(0, |sum: i32, (&a, &b)| sum.wrapping_add(i32::from(a) * i32::from(b)))
}
