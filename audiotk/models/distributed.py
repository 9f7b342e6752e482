"""The processes that `torchrun` or `accelerate launch` starts, which train one model together."""

import atexit
import os

import torch
from torch import Tensor, distributed, nn


def is_launched() -> bool:
    """Whether a launcher started this process as one of several."""
    return int(os.environ.get("WORLD_SIZE", 1)) > 1 and "RANK" in os.environ


def size() -> int:
    """How many processes have joined."""
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_world_size()
    return 1


def rank() -> int:
    """This process's number, from 0."""
    return distributed.get_rank() if size() > 1 else 0


def join(device: torch.device) -> None:
    """Join the launcher's other processes, if there are any."""
    if not is_launched() or size() > 1:
        return
    if device.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        distributed.init_process_group("nccl")
    else:
        distributed.init_process_group("gloo")
    atexit.register(distributed.destroy_process_group)


def from_first[T](value: T) -> T:
    """The first process's value, in every process."""
    values = [value]
    if size() > 1:
        distributed.broadcast_object_list(values)
    return values[0]


def total(value: Tensor) -> Tensor:
    """The sum over the processes. Gradients flow back to each."""
    return _Total.apply(value) if size() > 1 else value


class _Total(torch.autograd.Function):
    @staticmethod
    def forward(context: object, value: Tensor) -> Tensor:
        summed = value.clone(memory_format=torch.contiguous_format)
        distributed.all_reduce(summed)
        return summed

    @staticmethod
    def backward(context: object, *gradients: Tensor) -> Tensor:
        return _Total.forward(context, gradients[0])


def shared_batch_norm(norm: nn.modules.batchnorm._BatchNorm, x: Tensor) -> Tensor:
    """Training-mode batch norm of `x` [B, C, ...], with the statistics of all processes' clips.

    torch's `SyncBatchNorm` does the same, but only on GPUs.
    """
    values = x.float()
    other_axes = [0, *range(2, x.dim())]
    per_channel = [-1] + [1] * (x.dim() - 2)  # the shape that lines [C] up with x

    # The count travels behind the channels' sums, which saves a message.
    local_count = values.numel() // values.shape[1]
    sums_and_count = total(torch.cat([values.sum(other_axes), values.new_tensor([local_count])]))
    count = sums_and_count[-1].detach()
    mean = sums_and_count[:-1] / count
    centred = values - mean.view(per_channel)
    variance = total(centred.square().sum(other_axes)) / count

    if norm.running_mean is not None and norm.running_var is not None:
        momentum = norm.momentum or 0.1
        unbiased_variance = variance.detach() * count / (count - 1).clamp(min=1)
        norm.running_mean.lerp_(mean.detach(), momentum)
        norm.running_var.lerp_(unbiased_variance, momentum)

    normalised = centred * (variance + norm.eps).rsqrt().view(per_channel)
    if norm.affine:
        normalised = normalised * norm.weight.view(per_channel) + norm.bias.view(per_channel)
    return normalised.to(x.dtype)
