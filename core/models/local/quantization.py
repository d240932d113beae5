"""Rewrites a language model's ONNX graph to multiply in int8, the fastest that a CPU does.

A few of an LLM's activations are far larger than the rest, and plain int8 would round the rest
away. So each product `x @ W` becomes `(x @ H) @ (Hᵀ @ W)`, where the Hadamard rotation `H` spreads
those outliers, and each token gets a scale of its own (QuaRot: Ashkboos et al., 2024).
"""

import math
from functools import cache

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray
from scipy.linalg import hadamard

_LARGEST_BLOCK = 128
_LEAST = np.float32(1e-12)
_ACTIVATION_LEVELS = 127
_WEIGHT_LEVELS = 63  # without VNNI, a pair of products must fit in 16 bits


def quantize(model: ir.Model) -> None:
    """Every product with a constant matrix."""
    graph = model.graph
    tape = ir.tape.Tape(graph)

    def constant(array: NDArray[np.generic]) -> ir.Value:
        """A node, since the runtime won't read a shape from the weights' file."""
        return tape.op("Constant", [], {"value": ir.tensor(array)})

    step = constant(np.array(1 / _ACTIVATION_LEVELS, np.float32))
    zero, least = constant(np.array(128, np.uint8)), constant(np.array(_LEAST))
    last_axis = constant(np.array([-1]))
    rotation = cache(lambda block: constant(_rotation(block)))

    @cache  # two products often share their input
    def quantized(x: ir.Value, block: int) -> tuple[ir.Value, ir.Value]:
        blocks = tape.op("Reshape", [x, constant(np.array([-1, block]))])
        rotated = tape.op("MatMul", [blocks, rotation(block)])
        rotated = tape.op("Reshape", [rotated, tape.op("Shape", [x])])
        largest = tape.op("ReduceMax", [tape.op("Abs", [rotated]), last_axis])
        scale = tape.op("Max", [largest, least])
        return tape.op("QuantizeLinear", [tape.op("Div", [rotated, scale]), step, zero]), scale

    for node in [node for node in graph if node.op_type == "MatMul"]:
        x, weight = node.inputs
        if not (x and weight and weight.const_value and weight.name):
            continue
        block = math.gcd(int(weight.const_value.shape.numpy()[0]), _LARGEST_BLOCK)
        levels, scales = _quantized_weights(weight.const_value.numpy(), block)
        activations, scale = quantized(x, block)
        weights = tape.initializer(ir.tensor(levels, name=f"{weight.name}.int8"))
        weight_scales = tape.initializer(ir.tensor(scales, name=f"{weight.name}.scales"))
        inputs = [activations, weights, step, weight_scales, zero]
        product = tape.op("MatMulIntegerToFloat", inputs, domain="com.microsoft")
        result = tape.op("Mul", [product, scale])
        ir.convenience.replace_nodes_and_values(graph, node, [node], [], node.outputs, [result])
        if not weight.uses():
            del graph.initializers[weight.name]


@cache
def _rotation(block: int) -> NDArray[np.float32]:
    return np.asarray(hadamard(block) / math.sqrt(block), np.float32)


def _quantized_weights(
    weights: NDArray[np.float32], block: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """With a scale for each column."""
    columns = weights.shape[1]
    rotated = (weights.T.reshape(-1, block) @ _rotation(block)).reshape(columns, -1).T
    scales = np.maximum(np.abs(rotated).max(axis=0), _LEAST) / _WEIGHT_LEVELS
    return np.rint(rotated / scales).astype(np.int8, order="C"), scales
