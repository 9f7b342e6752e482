"""Keeping padding out of a clip's result, at no cost where a batch has none."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from audiotk.inference.graphs import PADDING_MARK
from audiotk.models import distributed


def frame_mask(lengths: Tensor, frames: int) -> Tensor:
    """[B, frames], True on real frames. `lengths` [B] counts each clip's real frames."""
    return torch.arange(frames, device=lengths.device) < lengths[:, None]


def may_be_padded(lengths: Tensor, frames: int) -> bool:
    """Whether any of `lengths` [B] is under `frames`. An export must always be ready for that."""
    return torch.compiler.is_exporting() or bool((lengths < frames).any())


def zero_padding(x: Tensor, lengths: Tensor) -> Tensor:
    """Put zeros past each clip's end, which is what a convolution sees after a lone clip.

    Args:
        x: [B, ..., T], with time last.
        lengths: [B], each clip's real frames.
    """
    if not may_be_padded(lengths, x.shape[-1]):
        return x
    mask = frame_mask(lengths, x.shape[-1])
    for axis in range(1, x.dim() - 1):
        mask = mask.unsqueeze(axis)  # in the end [B, 1, ..., 1, T]
    return zero_outside(x, mask)


def zero_outside(x: Tensor, mask: Tensor, *, mark: str = "1") -> Tensor:
    """As `zero_padding`, for layers that share one mask.

    Args:
        x: [B, ..., T], with time last.
        mask: [B, 1, ..., 1, T], True on real frames.
        mark: The value of the exported node's `PADDING_MARK`.
    """
    if torch.onnx.is_in_onnx_export():  # marked, so that inference on equal lengths can drop it
        inputs = (mask, x, x.new_zeros(()))
        return torch.onnx.ops.symbolic(
            "Where", inputs, dtype=x.dtype, shape=x.shape, metadata_props={PADDING_MARK: mark}
        )
    return torch.where(mask, x, 0)


def masked_batch_norm(norm: nn.Module, x: Tensor, lengths: Tensor) -> Tensor:
    """Batch norm whose training statistics leave out the padding.

    Args:
        norm: A batch-norm layer of C channels.
        x: [B, C, ..., T], with time last.
        lengths: [B], each clip's real frames.
    """
    if not norm.training:
        return norm(x)
    if not may_be_padded(lengths, x.shape[-1]):
        return _training_norm(norm, x)
    mask = frame_mask(lengths, x.shape[-1])
    by_frame = x.movedim(-1, 1)  # [B, T, C, ...]
    real_frames = by_frame[mask][..., None]  # [real frames, C, ..., 1]
    normalised = _training_norm(norm, real_frames)[..., 0].to(x.dtype)
    padded_again = torch.zeros_like(by_frame).index_put((mask,), normalised)
    return padded_again.movedim(1, -1)


def _training_norm(norm: Any, x: Tensor) -> Tensor:
    if distributed.size() > 1:
        return distributed.shared_batch_norm(norm, x)
    channels = x.shape[1]
    if x.numel() > channels:
        return norm(x)
    # One value a channel has no variance to learn from.
    return functional.batch_norm(
        x, norm.running_mean, norm.running_var, norm.weight, norm.bias, eps=norm.eps
    )


def masked_mean(x: Tensor, mask: Tensor) -> Tensor:
    """The mean [B, C] of `x` [B, T, C], over the frames where `mask` [B, T] is True."""
    mask = mask[..., None]
    total = torch.where(mask, x, 0).sum(1)
    count = mask.to(x.dtype).sum(1)
    return total / count.clamp(min=1)


def masked_max(x: Tensor, mask: Tensor) -> Tensor:
    """The maximum [B, C] of `x` [B, T, C], over the frames where `mask` [B, T] is True."""
    return torch.where(mask[..., None], x, -torch.inf).amax(1)


def masked_softmax(x: Tensor, mask: Tensor) -> Tensor:
    """Logits [B, T, C] to weights that add up to 1 over the frames where `mask` [B, T] is True."""
    return torch.where(mask[..., None], x, -torch.inf).softmax(1)
