"""Keeping the parts of a model that need it in fp32, whatever autocast the caller has turned on."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import torch
from torch import Tensor

_DEVICES = ("cpu", "cuda")


@contextmanager
def without_autocast() -> Iterator[None]:
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        yield


def in_fp32[Function: Callable[..., Any]](function: Function) -> Function:
    """Under autocast, run `function` without it, and on its 16-bit tensor arguments as fp32.

    In fp16 anything under 6e-8 is zero, which includes the floors that keep silence finite.
    """

    @functools.wraps(function)
    def wrapper(*args: Any, **options: Any) -> Any:
        is_autocasting = any(map(torch.is_autocast_enabled, _DEVICES))
        if torch.compiler.is_exporting() or not is_autocasting:
            return function(*args, **options)
        fp32_args = [_to_fp32(value) for value in args]
        fp32_options = {name: _to_fp32(value) for name, value in options.items()}
        with without_autocast():
            return function(*fp32_args, **fp32_options)

    return cast(Function, wrapper)


def _to_fp32(value: Any) -> Any:
    if isinstance(value, Tensor) and value.dtype in (torch.float16, torch.bfloat16):
        return value.float()
    return value
