"""From the trained network to the ONNX file that covey ships."""

import copy
import tempfile
import warnings
from pathlib import Path

import onnx
import torch
from onnxruntime import quantization
from torch.nn import functional


class Shipped(torch.nn.Module):
    """The network as covey calls it: uint8 RGB in; heads a cell and their size in pixels out."""

    def __init__(self, network):
        super().__init__()
        self.network = network

    def forward(self, picture):
        logits, log_sizes = self.network(picture.permute(2, 0, 1)[None].float())
        return functional.softplus(logits)[0, 0], log_sizes.exp()[0, 0]


class Samples(quantization.CalibrationDataReader):
    def __init__(self, pictures):
        self.inputs = ({"picture": picture} for picture in pictures)

    def get_next(self):
        return next(self.inputs, None)


def export(network, pictures, path):
    """Write the network in 8-bit integers, with ranges that suit the sample `pictures`."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        exact = Path(folder) / "exact.onnx"
        torch.onnx.export(
            Shipped(copy.deepcopy(network)).cpu().eval().requires_grad_(False),
            torch.zeros(64, 64, 3, dtype=torch.uint8),
            exact,
            input_names=["picture"],
            output_names=["density", "size"],
            dynamic_axes={"picture": {0: "height", 1: "width"}},
            opset_version=17,
            dynamo=False,
        )
        quantization.quant_pre_process(exact, exact, skip_symbolic_shape=True)
        convolutions = [node for node in onnx.load(exact).graph.node if node.op_type == "Conv"]
        quantization.quantize_static(
            exact,
            path,
            Samples(pictures),
            op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
            # Counts add up thousands of cells, so the last layer keeps its precision.
            nodes_to_exclude=[convolutions[-1].name],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # Weights of 7 bits cannot overflow on processors that have only AVX2.
            reduce_range=True,
        )
