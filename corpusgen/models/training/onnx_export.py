"""Conversion between a torch network and a compact ONNX file."""

import warnings
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from corpusgen.errors import UserError

_MIN_QUANTIZED_SIZE = 20_000


def export_onnx(
    network: torch.nn.Module,
    example_inputs: Mapping[str, np.ndarray],
    dynamic_axes: Mapping[str, Mapping[int, str]],
    path: Path,
) -> None:
    """Write `network` as an ONNX file whose large weights are stored as int8.

    Args:
        network: The network, on the CPU and in evaluation mode.
        example_inputs: An example of each input, by name and in the order of the network's parameters.
        dynamic_axes: For each input, the axes whose size varies.
        path: The file to write.
    """
    inputs = tuple(map(torch.from_numpy, example_inputs.values()))
    with warnings.catch_warnings(action="ignore"):
        # Without constant folding, weights keep their names and shapes, which `load_onnx_weights` relies on.
        torch.onnx.export(
            network,
            inputs,
            path,
            input_names=list(example_inputs),
            dynamic_axes=dynamic_axes,
            dynamo=False,
            do_constant_folding=False,
        )
    model = onnx.load(path)
    _quantize_weights(model.graph)
    onnx.save(model, path)


def load_onnx_weights(network: torch.nn.Module, path: Path, optional_names: Collection[str] = ()) -> None:
    """Load into `network` the weights of a file that `export_onnx` wrote.

    Args:
        network: The network to modify.
        path: The ONNX file.
        optional_names: Weights that only training uses, and that the file therefore lacks.

    Raises:
        UserError: The file holds a different architecture.
    """
    graph = onnx.load(path).graph
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    # The exporter stores equal weights once, and defines the other names as identities.
    aliases = {node.output[0]: node.input[0] for node in graph.node if node.op_type == "Identity"}
    weights = {}
    for name, parameter in network.state_dict().items():
        if name in optional_names:
            continue
        key = aliases.get(name, name)
        array = arrays[f"{key}.int8"] * arrays[f"{key}.scale"] if f"{key}.int8" in arrays else arrays.get(key)
        if array is None or array.shape != parameter.shape:
            raise UserError(f"--init: {path} has a different architecture (no weight {name}); train without --init")
        weights[name] = torch.tensor(array)
    network.load_state_dict(weights, strict=False)


def _quantize_weights(graph: onnx.GraphProto) -> None:
    """Replace each large weight by int8 values and a scale for each row.

    Computation stays in float32, since int8 kernels take their scale from the input and differ between processors.
    An embedding table is dequantized after the lookup, so that it stays small in memory.
    """
    quantized_names = set()
    for tensor in list(graph.initializer):
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        if weights.dtype == np.float32 and weights.size >= _MIN_QUANTIZED_SIZE:
            scale = np.maximum(np.abs(weights).max(axis=-1, keepdims=True) / 127, np.float32(1e-12))
            tensor.CopyFrom(numpy_helper.from_array(np.rint(weights / scale).astype(np.int8), f"{name}.int8"))
            graph.initializer.append(numpy_helper.from_array(scale, f"{name}.scale"))
            quantized_names.add(name)
    nodes = []
    dequantized_names: set[str] = set()
    for node in graph.node:
        if node.op_type == "Gather" and node.input[0] in quantized_names:
            (table, indexes), [output] = node.input, node.output
            for suffix in ("int8", "scale"):
                nodes.append(helper.make_node("Gather", [f"{table}.{suffix}", indexes], [f"{output}.{suffix}"]))
            nodes += _create_dequantization_nodes(output)
            continue
        for name in sorted(quantized_names.intersection(node.input) - dequantized_names):
            nodes += _create_dequantization_nodes(name)
            dequantized_names.add(name)
        nodes.append(node)
    graph.ClearField("node")
    graph.node.extend(nodes)


def _create_dequantization_nodes(name: str) -> list[onnx.NodeProto]:
    """Return the nodes that compute `name` from `name.int8` and `name.scale`."""
    return [
        helper.make_node("Cast", [f"{name}.int8"], [f"{name}.float32"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", [f"{name}.float32", f"{name}.scale"], [name]),
    ]
