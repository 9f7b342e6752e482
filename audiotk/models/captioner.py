"""Encoder, decoder and search: a caption."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import torch
from torch import Tensor

from audiotk import defaults, descriptions, registry
from audiotk.data.captions import EOS, SOS, caption_words, checked_vocabulary
from audiotk.inference.graphs import DECODER_INPUT
from audiotk.inference.info import ModelInfo
from audiotk.models.base import AudioModel, require
from audiotk.models.interfaces import Decoder, Encoder, Search
from audiotk.models.padding import masked_mean, zero_outside
from audiotk.models.precision import in_fp32

IGNORED = -100
"""A target that no loss counts."""


class Captioner(AudioModel):
    """Describes a clip in words.

    Args:
        encoder: Turns sound into frame features.
        decoder: Scores each next word.
        vocabulary: A list of words, as `audiotk.build_vocabulary` makes.
        search: Chooses the words; by default a beam of 10.
    """

    task = "captioning"
    part_sets = ({"encoder", "decoder", "search"},)

    def __init__(
        self,
        encoder: Encoder,
        decoder: Decoder,
        vocabulary: Sequence[str],
        search: Search | None = None,
    ) -> None:
        super().__init__(encoder)
        self.vocabulary = checked_vocabulary(vocabulary)
        self._numbers = {word: number for number, word in enumerate(self.vocabulary)}
        self.decoder: Decoder = require(decoder, Decoder)
        self.decoder.build(encoder.width, len(self.vocabulary))
        if search is None:
            search = registry.build("search", defaults.for_task(self.task).parts["search"])
        self.swap_search(search)

    @classmethod
    def from_parts(cls, parts: Mapping[str, Any], names: Sequence[str]) -> Self:
        return cls(parts["encoder"], parts["decoder"], names, parts["search"])

    @property
    def output_names(self) -> list[str]:
        return self.vocabulary

    def swap_search(self, search: Search) -> None:
        require(search, Search).build(self.vocabulary)
        self.search: Search = search.to(next(self.decoder.parameters()).device)
        self.decoder.max_length = search.max_length

    def keep_n_best(self, count: int) -> None:
        """Swap in a search that returns so many captions: its own kind, or else the usual one."""
        own = descriptions.describe("search", self.search)
        if "n_best" in own:
            spec = own
        else:
            usual = registry.resolve("search", defaults.for_task(self.task).parts["search"])
            kept_options = {key: own[key] for key in own if key in usual and key != "name"}
            spec = usual | kept_options
        if "width" in spec:
            spec["width"] = max(spec["width"], count)
        self.swap_search(registry.build("search", spec | {"n_best": count}))

    @in_fp32
    def from_features(self, features: Tensor, mask: Tensor) -> dict[str, Tensor]:
        features = zero_outside(features, mask[..., None], mark=DECODER_INPUT)
        memory, state = self.decoder.prepare(features, mask)
        captions, scores = self.search(self.decoder, memory, state)
        outputs = {
            "tokens": captions[:, 0],
            "caption_score": scores[:, 0],
            "embedding": masked_mean(features, mask),
        }
        if captions.shape[1] > 1:
            outputs["n_best_tokens"] = captions
            outputs["n_best_scores"] = scores
        return outputs

    def encode_captions(self, captions: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Decoder inputs `<sos> w1..wn` and targets `w1..wn <eos>`, each [B, longest + 1].

        An unseen word goes in as `<unk>`. As a target it is ignored, like padding, since the
        model never says it.
        """
        unseen = self._numbers.get("<unk>", EOS)
        sentences = [caption_words(caption) for caption in captions]
        longest = max(map(len, sentences))
        inputs = []
        targets = []
        for words in sentences:
            padding = longest - len(words)
            given = [self._numbers.get(word, unseen) for word in words]
            wanted = [self._numbers.get(word, IGNORED) for word in words]
            inputs.append([SOS] + given + [EOS] * padding)
            targets.append(wanted + [EOS] + [IGNORED] * padding)
        device = next(self.decoder.parameters()).device
        return torch.tensor(inputs, device=device), torch.tensor(targets, device=device)

    def info(self) -> ModelInfo:
        parts = {"decoder": self.decoder, "search": self.search}
        return self._info(parts, vocabulary=self.vocabulary)
