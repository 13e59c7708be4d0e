//! Takes the model's tensors out of its ONNX file.

use std::collections::HashMap;
use std::fs::File;

use rten_gemm::{GemmExecutor, PackedBMatrix};
use rten_onnx::onnx::{ModelProto, TensorProto};
use rten_tensor::NdTensorView;

use crate::{MAX_TOKENS, WIDTH};

const LAYERS: usize = 6;

pub(crate) struct Weights {
    pub word_scale: f32,
    pub word_zero: f32,
    /// What is added to the word at each position.
    pub positions: Vec<f32>,
    pub norm: Norm,
    pub layers: Vec<Layer>,
}

pub(crate) struct Layer {
    pub query: Dense,
    pub key: Dense,
    pub value: Dense,
    pub merge: Dense,
    pub merge_norm: Norm,
    pub widen: Dense,
    pub narrow: Dense,
    pub narrow_norm: Norm,
}

/// Weights in eight bits, centred on zero, with a scale and a bias for each output.
pub(crate) struct Dense {
    pub matrix: PackedBMatrix<i8>,
    pub scales: Vec<f32>,
    pub bias: Vec<f32>,
}

pub(crate) struct Norm {
    pub scale: Vec<f32>,
    pub bias: Vec<f32>,
}

struct Tensors {
    by_name: HashMap<String, TensorProto>,
    /// The export numbers its matrices; only the nodes that use them are named after their layers.
    matrix_of_node: HashMap<String, String>,
}

impl Weights {
    pub fn read(file: File) -> Option<Self> {
        let graph = ModelProto::parse_file(file).ok()?.graph?;
        let mut tensors = Tensors {
            by_name: graph
                .initializer
                .into_iter()
                .filter_map(|tensor| Some((tensor.name.clone()?, tensor)))
                .collect(),
            matrix_of_node: graph
                .node
                .into_iter()
                .filter_map(|node| Some((node.name?, node.input.into_iter().nth(1)?)))
                .collect(),
        };
        tensors.by_name.remove("embeddings.word_embeddings.weight_quantized");
        let (word_scale, word_zero) = tensors.quantization("word")?;
        let mut positions = tensors.table("position", MAX_TOKENS)?;
        let first_sentence = tensors.table("token_type", 1)?;
        positions.chunks_mut(WIDTH).for_each(|row| crate::layers::add(row, &first_sentence));
        Some(Self {
            word_scale,
            word_zero,
            positions,
            norm: tensors.norm("embeddings")?,
            layers: (0..LAYERS).map(|layer| tensors.layer(layer)).collect::<Option<_>>()?,
        })
    }
}

impl Tensors {
    fn layer(&mut self, layer: usize) -> Option<Layer> {
        Some(Layer {
            query: self.dense(layer, "attention.self.query")?,
            key: self.dense(layer, "attention.self.key")?,
            value: self.dense(layer, "attention.self.value")?,
            merge: self.dense(layer, "attention.output.dense")?,
            merge_norm: self.norm(&format!("encoder.layer.{layer}.attention.output"))?,
            widen: self.dense(layer, "intermediate.dense")?,
            narrow: self.dense(layer, "output.dense")?,
            narrow_norm: self.norm(&format!("encoder.layer.{layer}.output"))?,
        })
    }

    fn dense(&mut self, layer: usize, part: &str) -> Option<Dense> {
        let node = format!("/encoder/layer.{layer}/{}/MatMul_quant", part.replace('.', "/"));
        let name = self.matrix_of_node.remove(&node)?;
        let values: Vec<i8> = self.bytes(&name)?.into_iter().map(u8::cast_signed).collect();
        let scales = self.floats(&name.replace("_quantized", "_scale"))?;
        let matrix = NdTensorView::from_data([values.len() / scales.len(), scales.len()], &values[..]);
        Some(Dense {
            matrix: GemmExecutor::<u8, i8, i32>::new().prepack_b(matrix),
            scales,
            bias: self.floats(&format!("encoder.layer.{layer}.{part}.bias"))?,
        })
    }

    fn norm(&mut self, owner: &str) -> Option<Norm> {
        Some(Norm {
            scale: self.floats(&format!("{owner}.LayerNorm.weight"))?,
            bias: self.floats(&format!("{owner}.LayerNorm.bias"))?,
        })
    }

    fn table(&mut self, name: &str, rows: usize) -> Option<Vec<f32>> {
        let (scale, zero) = self.quantization(name)?;
        let bytes = self.bytes(&format!("embeddings.{name}_embeddings.weight_quantized"))?;
        Some(bytes.get(..rows * WIDTH)?.iter().map(|&byte| (f32::from(byte) - zero) * scale).collect())
    }

    fn quantization(&mut self, table: &str) -> Option<(f32, f32)> {
        let scale = *self.floats(&format!("embeddings.{table}_embeddings.weight_scale"))?.first()?;
        let zero = self.by_name.get(&format!("embeddings.{table}_embeddings.weight_zero_point"))?;
        Some((scale, *zero.int32_data.first()? as f32))
    }

    fn bytes(&mut self, name: &str) -> Option<Vec<u8>> {
        Some(self.by_name.remove(name)?.raw_data?.into_inner())
    }

    fn floats(&mut self, name: &str) -> Option<Vec<f32>> {
        let tensor = self.by_name.remove(name)?;
        Some(match tensor.raw_data {
            Some(raw) => raw.borrow().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
            None => tensor.float_data,
        })
    }
}
