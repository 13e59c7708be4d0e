//! BERT's forward pass over one text. A matrix is a flat slice with a row for each token.

use rten_gemm::{
    GemmExecutor, GemmInputA, GemmInputB, GemmOptions, GemmUninitOptions, PackedAMatrix, QuantParams,
};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::NdTensorView;
use rten_vecmath::{Gelu, MinMax, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use crate::WIDTH;
use crate::weights::{Dense, Norm, Weights};

const HEAD_WIDTH: usize = 32;
/// Adding this to a small float leaves the nearest integer in its low bits, in a loop that vectorises.
const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
const NORM_EPSILON: f32 = 1e-12;
const FITS: &str = "the pinned model's shapes fit each other";

/// Each token's meaning in its context, given the tokens' rows of the word table.
pub(crate) fn run(weights: &Weights, words: &[u8]) -> Vec<f32> {
    let kernels =
        Kernels { integer: GemmExecutor::new(), float: GemmExecutor::new(), tokens: words.len() / WIDTH };
    let mut state: Vec<f32> =
        words.iter().map(|&x| (f32::from(x) - weights.word_zero) * weights.word_scale).collect();
    add_and_normalize(&mut state, &weights.positions, &weights.norm);
    for layer in &weights.layers {
        let input = kernels.quantize(&state);
        let [query, key, value] =
            [&layer.query, &layer.key, &layer.value].map(|dense| kernels.apply(&input, dense));
        let context = kernels.quantize(&kernels.attend(&query, &key, &value));
        add_and_normalize(&mut state, &kernels.apply(&context, &layer.merge), &layer.merge_norm);

        let mut wide = kernels.apply(&kernels.quantize(&state), &layer.widen);
        Gelu {}.map_mut(&mut wide);
        add_and_normalize(
            &mut state,
            &kernels.apply(&kernels.quantize(&wide), &layer.narrow),
            &layer.narrow_norm,
        );
    }
    state
}

pub(crate) fn add(sum: &mut [f32], other: &[f32]) {
    sum.iter_mut().zip(other).for_each(|(sum, x)| *sum += x);
}

fn add_and_normalize(state: &mut [f32], change: &[f32], norm: &Norm) {
    add(state, change);
    for row in state.chunks_mut(WIDTH) {
        let mean = Sum::new(row).dispatch() / WIDTH as f32;
        let variance = SumSquareSub::new(row, mean).dispatch() / WIDTH as f32;
        let options = NormalizeOptions {
            pre_scale_bias: mean,
            scale: (variance + NORM_EPSILON).sqrt().recip(),
            element_scale: Some(&norm.scale),
            bias: 0.0,
            element_bias: Some(&norm.bias),
        };
        Normalize::new_mut(row, options).dispatch();
    }
}

struct Kernels {
    integer: GemmExecutor<u8, i8, i32>,
    float: GemmExecutor,
    tokens: usize,
}

/// A matrix in eight bits, with a scale for each row.
struct Quantized {
    matrix: PackedAMatrix<u8>,
    scales: Vec<f32>,
}

impl Kernels {
    fn quantize(&self, matrix: &[f32]) -> Quantized {
        let width = matrix.len() / self.tokens;
        // Without VNNI, x86 adds pairs of products in 16 bits, which only seven-bit inputs cannot overflow.
        let steps = if self.integer.may_saturate() { 126.0 } else { 254.0 };
        let (mut bytes, mut scales, mut zeros) = (Vec::with_capacity(matrix.len()), Vec::new(), Vec::new());
        for row in matrix.chunks(width) {
            let (least, most) = MinMax::new(row).dispatch();
            let (least, most) = (least.min(0.0), most.max(f32::EPSILON));
            let scale = (most - least) / steps;
            let zero = (-least / scale).round() as u8;
            let (inverse, offset) = (scale.recip(), ROUNDER + f32::from(zero));
            bytes.extend(row.iter().map(|x| (x * inverse + offset).to_bits() as u8));
            scales.push(scale);
            zeros.push(zero);
        }
        let view = NdTensorView::from_data([self.tokens, width], &bytes[..]);
        let matrix = self.integer.prepack_a_quantized(view, QuantParams { zero_point: &zeros }).expect(FITS);
        Quantized { matrix, scales }
    }

    fn apply(&self, input: &Quantized, dense: &Dense) -> Vec<f32> {
        let width = dense.bias.len();
        let mut room = Box::new_uninit_slice(self.tokens * width);
        let (a, b) = (GemmInputA::Packed(&input.matrix), GemmInputB::Packed(&dense.matrix));
        let sums = self.integer.gemm_uninit(&mut room, a, b, GemmUninitOptions::default()).expect(FITS);
        let mut output = Vec::with_capacity(sums.len());
        for (row, row_scale) in sums.chunks(width).zip(&input.scales) {
            let columns = row.iter().zip(&dense.scales).zip(&dense.bias);
            output.extend(columns.map(|((&sum, scale), bias)| sum as f32 * row_scale * scale + bias));
        }
        output
    }

    fn attend(&self, query: &[f32], key: &[f32], value: &[f32]) -> Vec<f32> {
        let tokens = self.tokens;
        let mut context = vec![0.0; tokens * WIDTH];
        let (mut attention, mut mixed) = (vec![0.0; tokens * tokens], vec![0.0; tokens * HEAD_WIDTH]);
        for start in (0..WIDTH).step_by(HEAD_WIDTH) {
            let [query, key, value] = [query, key, value].map(|matrix| {
                NdTensorView::from_slice_with_strides([tokens, HEAD_WIDTH], &matrix[start..], [WIDTH, 1])
                    .expect(FITS)
            });
            self.multiply(&mut attention, query, key.transposed(), (HEAD_WIDTH as f32).sqrt().recip());
            for row in attention.chunks_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            self.multiply(&mut mixed, NdTensorView::from_data([tokens, tokens], &attention[..]), value, 1.0);
            for (row, head) in context.chunks_mut(WIDTH).zip(mixed.chunks(HEAD_WIDTH)) {
                row[start..start + HEAD_WIDTH].copy_from_slice(head);
            }
        }
        context
    }

    fn multiply(&self, product: &mut [f32], a: NdTensorView<f32, 2>, b: NdTensorView<f32, 2>, alpha: f32) {
        let options = GemmOptions { alpha, ..GemmOptions::default() };
        self.float.gemm(product, GemmInputA::Unpacked(a), GemmInputB::Unpacked(b), options).expect(FITS);
    }
}
