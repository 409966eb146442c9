"""The first four stages of MobileNetV4-Conv-Small, arranged so that a CPU can train them.

The stem, the first stage and the depthwise kernels stay as they were trained on ImageNet, since
their gradients would more than double the time of a step.
"""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

PRETRAINED = "timm/mobilenetv4_conv_small.e2400_r224_in1k"


def stages():
    """Return the stages, which give features at strides of 4, 8, 16 and 32 pixels."""
    weights = load_file(hf_hub_download(PRETRAINED, "model.safetensors"))

    def plain(name, stride, is_frozen):
        return Convolution(weights, f"{name}.conv", f"{name}.bn1", stride, is_frozen=is_frozen)

    def bottlenecks(stage):
        return (InvertedBottleneck(weights, f"blocks.{stage}.{i}", i == 0) for i in range(6))

    stem = Convolution(weights, "conv_stem", "bn1", stride=2, is_frozen=True)
    return [
        nn.Sequential(stem, plain("blocks.0.0", 2, True), plain("blocks.0.1", 1, True)),
        nn.Sequential(plain("blocks.1.0", 2, False), plain("blocks.1.1", 1, False)),
        nn.Sequential(*bottlenecks(2)),
        nn.Sequential(*bottlenecks(3)),
    ]


class InvertedBottleneck(nn.Module):
    """MobileNetV4's block. The first of a stage halves the picture; the others are residual."""

    def __init__(self, weights, name, is_first):
        super().__init__()
        parts = [
            (f"{name}.dw_start", 1, False, True),
            (f"{name}.pw_exp", 1, True, False),
            (f"{name}.dw_mid", 2 if is_first else 1, True, True),
            (f"{name}.pw_proj", 1, False, False),
        ]
        self.layers = nn.Sequential(
            *(
                Convolution(weights, f"{part}.conv", f"{part}.bn", stride, has_relu, is_depthwise)
                for part, stride, has_relu, is_depthwise in parts
                if f"{part}.conv.weight" in weights
            )
        )
        self.is_first = is_first

    def forward(self, x):
        return self.layers(x) if self.is_first else x + self.layers(x)


class Convolution(nn.Module):
    """A pretrained convolution with its batch normalisation."""

    def __init__(self, weights, convolution, normalisation, stride, has_relu=True, is_frozen=False):
        super().__init__()
        self.weight = nn.Parameter(weights[f"{convolution}.weight"])
        self.gain = nn.Parameter(weights[f"{normalisation}.weight"])
        self.bias = nn.Parameter(weights[f"{normalisation}.bias"])
        self.register_buffer("mean", weights[f"{normalisation}.running_mean"])
        self.register_buffer("var", weights[f"{normalisation}.running_var"])
        self.stride, self.has_relu, self.padding = stride, has_relu, self.weight.shape[-1] // 2
        self.groups = len(self.weight) if self.weight.shape[1] == 1 else 1
        self.requires_grad_(not is_frozen)

    def forward(self, x):
        weight = rounded(self.weight)
        if self.training and self.weight.requires_grad:
            # Under fixed statistics, these layers' values grow a millionfold within an hour.
            x = functional.conv2d(x, weight, None, self.stride, self.padding)
            x = functional.batch_norm(x, self.mean, self.var, self.gain, self.bias, True, 0.02)
        else:
            # Folding the normalisation into the convolution saves a pass over the picture.
            scale = self.gain / (self.var + 1e-5).sqrt()
            weight, bias = weight * scale[:, None, None, None], self.bias - self.mean * scale
            if x.requires_grad and self.groups > 1 and self.stride == 2:
                return StridedDepthwise.apply(x, weight, bias).relu()
            x = functional.conv2d(x, weight, bias, self.stride, self.padding, groups=self.groups)
        return x.relu_() if self.has_relu else x


def rounded(weight):
    """Round to the 7 bits that are shipped. The gradient passes as if nothing had been rounded."""
    if torch.jit.is_tracing():
        return weight  # The export does its own rounding.
    with torch.no_grad():
        step = weight.abs().amax((1, 2, 3), keepdim=True) / 64 + 1e-20
        error = (weight / step).round() * step - weight
    return weight + error


class StridedDepthwise(torch.autograd.Function):
    """A frozen depthwise convolution of stride 2. PyTorch's own gradient is 20 times as slow."""

    @staticmethod
    def forward(context, x, weight, bias):
        context.save_for_backward(weight)
        return functional.conv2d(x, weight, bias, 2, weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(context, gradient):
        (weight,), (batch, channels, height, width) = context.saved_tensors, gradient.shape
        spread = gradient.new_zeros(batch, 2 * height, 2 * width, channels).permute(0, 3, 1, 2)
        spread[..., ::2, ::2] = gradient
        flipped, padding = weight.flip(2, 3), weight.shape[-1] // 2
        return functional.conv2d(spread, flipped, padding=padding, groups=channels), None, None
