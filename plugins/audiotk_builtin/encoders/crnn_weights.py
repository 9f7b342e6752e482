"""The DCASE baselines' names and layouts of weights, as ours."""

import re
from collections.abc import Mapping

from torch import Tensor

_RENAMES = {
    r"cnn\.cnn\.conv(\d+)\.(\w+)": r"encoder.blocks.\1.conv.\2",
    r"cnn\.cnn\.batchnorm(\d+)\.(\w+)": r"encoder.blocks.\1.norm.\2",
    r"cnn\.cnn\.glu(\d+)\.linear\.(\w+)": r"encoder.blocks.\1.linear.\2",
    r"rnn\.rnn\.(\w+)_l(\d+)": r"encoder.rnns.\2.ahead.\1_l0",
    r"rnn\.rnn\.(\w+)_l(\d+)_reverse": r"encoder.rnns.\2.back.\1_l0",
    r"dense\.(\w+)": r"head.classifier.\1",
    r"dense_softmax\.(\w+)": r"head.aggregator.attention.\1",
}


def from_dcase(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """A flat state dict of theirs to one for a `Tagger`. Unknown keys stay, for a strict load to name."""
    converted = {}
    for key, value in weights.items():
        name = next((match.expand(new) for old, new in _RENAMES.items() if (match := re.fullmatch(old, key))), key)
        if value.dim() == 4:
            value = value.transpose(2, 3)  # their images are [time, mel]; ours are [mel, time]
        elif name.endswith("linear.weight"):
            value = value[..., None, None]
        converted[name] = value
    return converted
