"""The layers of MobileNetV3 (Howard and others, 2019), for padded images of [mel, time]."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from audiotk.models.padding import frame_mask, masked_batch_norm, may_be_padded, zero_outside

Stride = tuple[int, int]
"""Along mel, and along time."""
Activation = Callable[[Tensor], Tensor]

_FIRST_CHANNELS = 16
_LAST_EXPANSION = 6
_LAST_BLOCK_WITH_RELU = 6


class _BlockPlan(NamedTuple):
    """Channel counts are those of width 1."""

    kernel: int
    expanded: int
    outputs: int
    excites: bool


_BLOCKS = (
    _BlockPlan(3, 16, 16, excites=False),
    _BlockPlan(3, 64, 24, excites=False),
    _BlockPlan(3, 72, 24, excites=False),
    _BlockPlan(5, 72, 40, excites=True),
    _BlockPlan(5, 120, 40, excites=True),
    _BlockPlan(5, 120, 40, excites=True),
    _BlockPlan(3, 240, 80, excites=False),
    _BlockPlan(3, 200, 80, excites=False),
    _BlockPlan(3, 184, 80, excites=False),
    _BlockPlan(3, 184, 80, excites=False),
    _BlockPlan(3, 480, 112, excites=True),
    _BlockPlan(3, 672, 112, excites=True),
    _BlockPlan(5, 672, 160, excites=True),
    _BlockPlan(5, 960, 160, excites=True),
    _BlockPlan(5, 960, 160, excites=True),
)


def _round_channels(channels: float) -> int:
    """The nearest multiple of 8, or the next if that would lose over a tenth."""
    rounded = max(int(channels + 4) // 8 * 8, 8)
    if rounded < 0.9 * channels:
        rounded += 8
    return rounded


def strided_lengths(lengths: Tensor, stride: int) -> Tensor:
    # `//` would export as eight operators, in case of negative numbers.
    return torch.div(lengths + (stride - 1), stride, rounding_mode="trunc")


class Padding:
    """Where the clips end in images of one frame rate. Sharing it speeds up the export."""

    def __init__(self, lengths: Tensor, frames: int) -> None:
        self.lengths = lengths
        self.real_share = (lengths / frames).view(-1, 1, 1, 1)
        self.mask = None
        if may_be_padded(lengths, frames):
            self.mask = frame_mask(lengths, frames)[:, None, None]

    def zeroed(self, x: Tensor) -> Tensor:
        return x if self.mask is None else zero_outside(x, self.mask)


class Convolution(nn.Module):
    """A convolution, batch norm and perhaps an activation."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        activation: Activation | None,
        *,
        kernel: int = 1,
        stride: Stride = (1, 1),
        groups: int = 1,
    ) -> None:
        super().__init__()
        self.outputs = outputs
        self.stride = stride
        self.activation = activation
        self.conv = nn.Conv2d(
            inputs, outputs, kernel, stride, padding=kernel // 2, groups=groups, bias=False
        )
        self.norm = nn.BatchNorm2d(outputs, eps=1e-3)
        nn.init.kaiming_normal_(
            self.conv.weight, nonlinearity="linear" if activation is None else "relu"
        )

    def forward(self, x: Tensor, padding: Padding) -> tuple[Tensor, Padding]:
        if self.conv.kernel_size != (1, 1):
            x = padding.zeroed(x)
        x = self.conv(x)
        _, time_stride = self.stride
        if time_stride > 1:
            padding = Padding(strided_lengths(padding.lengths, time_stride), x.shape[-1])
        x = masked_batch_norm(self.norm, x, padding.lengths)
        if self.activation is not None:
            x = self.activation(x)
        return x, padding


class _Excitation(nn.Module):
    """Scales each channel by a gate, which it works out from the means over the whole clip."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        squeezed = _round_channels(channels // 4)
        self.fc1 = nn.Conv2d(channels, squeezed, 1)
        self.fc2 = nn.Conv2d(squeezed, channels, 1)

    def forward(self, x: Tensor, padding: Padding) -> tuple[Tensor, Padding]:
        mean = functional.adaptive_avg_pool2d(padding.zeroed(x), 1) / padding.real_share
        gate = self.fc2(self.fc1(mean).relu()).sigmoid()
        return x * gate, padding


class Block(nn.Module):
    """An inverted residual block: expand, filter each channel, excite and project."""

    def __init__(
        self, inputs: int, plan: _BlockPlan, scale: float, stride: Stride, activation: Activation
    ) -> None:
        super().__init__()
        expanded = _round_channels(plan.expanded * scale)
        self.outputs = _round_channels(plan.outputs * scale)
        self.stride = stride
        self.adds_input = stride == (1, 1) and inputs == self.outputs
        self.block = nn.ModuleList()
        if expanded != inputs:
            self.block.append(Convolution(inputs, expanded, activation))
        self.block.append(
            Convolution(
                expanded, expanded, activation, kernel=plan.kernel, stride=stride, groups=expanded
            )
        )
        if plan.excites:
            self.block.append(_Excitation(expanded))
        self.block.append(Convolution(expanded, self.outputs, activation=None))

    def forward(self, x: Tensor, padding: Padding) -> tuple[Tensor, Padding]:
        y = x
        for layer in self.block:
            y, padding = layer(y, padding)
        if self.adds_input:
            y = y + x
        return y, padding


def make_modules(scale: float, strides: dict[int, Stride]) -> list[Convolution | Block]:
    """Modules 0 to 16, with every channel count times `scale`."""
    channels = _round_channels(_FIRST_CHANNELS * scale)
    first = Convolution(1, channels, functional.hardswish, kernel=3, stride=(2, 2))
    modules: list[Convolution | Block] = [first]
    for number, plan in enumerate(_BLOCKS, start=1):
        activation = functional.relu if number <= _LAST_BLOCK_WITH_RELU else functional.hardswish
        block = Block(channels, plan, scale, strides.get(number, (1, 1)), activation)
        modules.append(block)
        channels = block.outputs
    modules.append(Convolution(channels, _LAST_EXPANSION * channels, functional.hardswish))
    return modules
