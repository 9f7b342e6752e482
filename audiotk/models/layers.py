"""Layers that several components share."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from audiotk.models.padding import may_be_padded
from audiotk.models.precision import in_fp32

# For each of ONNX's gates in turn, its place among PyTorch's.
_ONNX_GATES = {"GRU": (1, 0, 2), "LSTM": (0, 3, 1, 2)}


def use_channels_last(module: nn.Module) -> None:
    """Lay out the module's convolution weights with channels last, which is faster."""
    convert: Any = module.to  # some releases of torch leave `memory_format` out of its type hints
    convert(memory_format=torch.channels_last)


def dropout_mask(like: Tensor, p: float) -> tuple[Tensor, float]:
    """Draw a dropout mask.

    On a CPU, torch's masks cost more than a small network's convolutions. Here a value takes one
    random byte, or one bit at p = 0.5, so `p` is rounded to a multiple of 1/256.

    Args:
        like: The tensor whose shape, type and layout the mask takes.
        p: The probability of a zero.

    Returns:
        The mask of zeros and ones, and the probability of a one.
    """
    mask = torch.empty_like(like, requires_grad=False)
    if like.device.type != "cpu":
        return mask.bernoulli_(1 - p), 1 - p
    count = like.numel()
    threshold = min(round(p * 256), 255)  # a byte below this drops its value
    seed = int(torch.randint(1 << 62, ()))
    generator = np.random.SFC64(seed)  # each draw is 64 bits
    if threshold == 128:
        random_bytes = generator.random_raw(count // 64 + 1).view(np.uint8)
        kept = np.unpackbits(random_bytes, count=count)
    else:
        random_bytes = generator.random_raw(count // 8 + 1).view(np.uint8)
        kept = (random_bytes[:count] >= threshold).view(np.uint8)
    flat_mask = mask.as_strided((count,), (1,))  # in memory order, whatever the layout
    flat_mask.copy_(torch.from_numpy(kept))
    return mask, 1 - threshold / 256


class Dropout(nn.Module):
    """`nn.Dropout`, with cheaper masks.

    Args:
        p: The probability that a value is dropped in training.
    """

    def __init__(self, p: float) -> None:
        super().__init__()
        self.p = p

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.p:
            return x
        mask, keep_probability = dropout_mask(x, self.p)
        return x * mask / keep_probability


class BiRnn(nn.Module):
    """One bidirectional layer whose backward half starts at each clip's last real frame.

    It equals a packed RNN, but exports, and on a CPU trains many times faster. It always computes
    in fp32: that is faster on a CPU, and under any autocast cuDNN would use fp16, in which small
    gradients vanish.

    Args:
        kind: `nn.GRU` or `nn.LSTM`.
        inputs: Features in each input frame.
        hidden: Units in each direction.
    """

    def __init__(self, kind: type[nn.GRU | nn.LSTM], inputs: int, hidden: int) -> None:
        super().__init__()
        self.ahead = kind(inputs, hidden, batch_first=True)
        self.back = kind(inputs, hidden, batch_first=True)

    @in_fp32
    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """[B, T, inputs], with each clip's frames [B], to [B, T, 2 * hidden]."""
        if torch.onnx.is_in_onnx_export():
            return self._as_onnx_operator(x, lengths)
        if isinstance(self.ahead, nn.GRU) and x.device.type == "cpu":
            forwards, backwards = self._both_grus_at_once(torch.stack([x, _reverse(x, lengths)]))
        else:
            backwards, _ = self.back(_reverse(x, lengths))
            forwards, _ = self.ahead(x)
        return torch.cat([forwards, _reverse(backwards, lengths)], -1)

    def _both_directions(self, name: str) -> Tensor:
        return torch.stack([getattr(self.ahead, name), getattr(self.back, name)])

    def _both_grus_at_once(self, x: Tensor) -> Tensor:
        """[2, B, T, inputs] to [2, B, T, hidden].

        On a CPU torch's GRU spends most of its time calling small operations. This has fewer.
        """
        hidden = self.ahead.hidden_size
        sizes = [2 * hidden, hidden]  # the reset and update gates, and the candidate state
        input_weights = self._both_directions("weight_ih_l0").mT
        input_bias = self._both_directions("bias_ih_l0")[:, None]
        gate_weights, new_weights = self._both_directions("weight_hh_l0").mT.split(sizes, 2)
        gate_bias, new_bias = self._both_directions("bias_hh_l0")[:, None].split(sizes, 2)

        inputs = input_bias.baddbmm(x.flatten(1, 2), input_weights).unflatten(1, x.shape[1:3])
        gate_inputs, new_inputs = inputs.split(sizes, 3)
        gate_inputs = gate_inputs + gate_bias[:, None]
        state = x.new_zeros(2, x.shape[1], hidden)
        states = []
        for gate_input, new_input in zip(gate_inputs.unbind(2), new_inputs.unbind(2), strict=True):
            reset, update = gate_input.baddbmm(state, gate_weights).sigmoid().chunk(2, 2)
            new = new_input.addcmul(reset, new_bias.baddbmm(state, new_weights)).tanh()
            state = new.lerp(state, update)
            states.append(state)
        return torch.stack(states, 2)

    def _as_onnx_operator(self, x: Tensor, lengths: Tensor) -> Tensor:
        """ONNX's RNNs take lengths. The exporter's translation is slower, and fixes T."""
        operator = "GRU" if isinstance(self.ahead, nn.GRU) else "LSTM"
        hidden = self.ahead.hidden_size
        attributes: dict[str, Any] = {"direction": "bidirectional", "hidden_size": hidden}
        if operator == "GRU":
            attributes["linear_before_reset"] = 1  # as PyTorch computes it

        rows: list[int] = []
        for gate in _ONNX_GATES[operator]:
            rows += range(gate * hidden, (gate + 1) * hidden)
        onnx_order = torch.tensor(rows)

        def both_directions(name: str) -> Tensor:
            return self._both_directions(name).index_select(1, onnx_order)

        bias = torch.cat([both_directions("bias_ih_l0"), both_directions("bias_hh_l0")], 1)
        time_first = x.transpose(0, 1)
        input_weights = both_directions("weight_ih_l0")
        recurrent_weights = both_directions("weight_hh_l0")
        output = torch.onnx.ops.symbolic(
            operator,
            (time_first, input_weights, recurrent_weights, bias, lengths.int()),
            attributes,
            dtype=x.dtype,
            shape=(x.shape[1], 2, x.shape[0], hidden),  # [T, directions, B, hidden]
        )
        return output.permute(2, 0, 1, 3).flatten(2)


def _reverse(x: Tensor, lengths: Tensor) -> Tensor:
    """Each clip's real frames back to front, with its padding left behind them."""
    frames = x.shape[1]
    if not may_be_padded(lengths, frames):
        return x.flip(1)
    last_frames = lengths[:, None] - 1
    sources = (last_frames - torch.arange(frames, device=x.device)) % frames
    return select_frames(x, sources)


def select_frames(x: Tensor, sources: Tensor) -> Tensor:
    """Rearrange each clip in time. It is faster than `gather`, since it copies whole frames.

    Args:
        x: [B, T, ...].
        sources: [B, T], the frame of the same clip that each frame of the result is taken from.
    """
    clips, frames = x.shape[:2]
    first_rows = frames * torch.arange(clips, device=sources.device)[:, None]
    rows = (sources + first_rows).flatten().to(x.device)
    return x.flatten(0, 1).index_select(0, rows).view(x.shape)
