"""The head finder's network: MobileNetV4-Conv-Small under a small feature pyramid.

The backbone has only convolutions and ReLU. With no global pooling, training on large crops
carries over to pictures of any size.
"""

import torch
from torch import nn
from torch.nn import functional

from training import backbone

CELL = 4  # The side in pixels of a cell of the density map.
WIDTH = 64
MEAN, DEVIATION = 114.0, 57.6  # Of ImageNet's pixels. One value for all colours is quicker.


def layer(inputs, outputs, kernel, stride=1):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def doubled(x):
    return functional.interpolate(x, scale_factor=2.0)


class HeadFinder(nn.Module):
    """From RGB in 0-255, with sides that are multiples of 32, to two maps.

    The first holds the logit of the expected heads in each 4 x 4 cell. The second holds the
    logarithm of the heads' size in pixels, for each 8 x 8 cell.
    """

    def __init__(self):
        super().__init__()
        self.backbone = nn.ModuleList(backbone.stages())
        self.from_32, self.from_16 = layer(128, 96, 1), layer(96, 96, 1)
        self.from_8, self.from_4 = layer(64, WIDTH, 1), layer(32, WIDTH, 2, stride=2)
        self.mix_16 = nn.Sequential(layer(96, 96, 3), layer(96, WIDTH, 3))
        self.mix_8 = nn.Sequential(layer(WIDTH, WIDTH, 3), layer(WIDTH, 48, 3))
        self.output = nn.Conv2d(48, 5, 1)
        nn.init.normal_(self.output.weight, std=0.02)
        self.output.bias.data = torch.tensor([-5.0] * 4 + [2.5])

    def forward(self, picture):
        x, features = (picture - MEAN) * (1 / DEVIATION), []
        for stage in self.backbone:
            x = stage(x)
            features.append(x)
        at_4, at_8, at_16, at_32 = features
        x = self.mix_16(self.from_16(at_16) + doubled(self.from_32(at_32)))
        x = self.mix_8(self.from_8(at_8) + self.from_4(at_4) + doubled(x))
        x = self.output(x)
        if x.requires_grad:
            # Gradients in another memory layout would slow every layer below.
            x.register_hook(lambda gradient: gradient.contiguous(memory_format=torch.channels_last))
        return functional.pixel_shuffle(x[:, :4], 2), x[:, 4:]
