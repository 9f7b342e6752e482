"""What the decoders add to an encoder's frames before they attend to them."""

import torch
from torch import Tensor


def with_places(features: Tensor, mask: Tensor, count: int) -> Tensor:
    """[B, T, D] to [B, T, D + count], with cosines of each frame's place in its clip."""
    if not count:
        return features
    centres = mask.float().cumsum(1) - 0.5
    places = centres / mask.float().sum(1, keepdim=True)  # [B, T], from 0 to 1
    orders = torch.arange(1, count + 1, device=mask.device)
    cosines = torch.cos(torch.pi * places[..., None] * orders)
    # Scaled, so that these few inputs weigh about as much as the many features.
    gain = (features.shape[2] / count) ** 0.5
    return torch.cat([features, gain * cosines], 2)


def attention_bias(is_allowed: Tensor) -> Tensor:
    """To add to attention's logits: 0 where it may look, and minus infinity elsewhere."""
    return torch.where(is_allowed, 0.0, -torch.inf)
