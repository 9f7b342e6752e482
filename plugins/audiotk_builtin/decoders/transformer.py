"""A transformer decoder (Vaswani and others, 2017), with layer norm before each sublayer.

R counts the captions that are being written, S their new words, and H the heads.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from audiotk import AudiotkError, Decoder, State
from audiotk.models.layers import Dropout
from audiotk.models.precision import in_fp32
from audiotk_builtin.decoders.frames import attention_bias, with_places

_SLOWEST_RATE = 1e-3  # radians a word, of the sinusoids that give a word's position


class _Sources(NamedTuple):
    """What can be attended to: a clip's frames, or a caption's words."""

    keys: Tensor  # [rows, H, sources, width / H]
    values: Tensor  # likewise

    def then(self, newest: _Sources) -> _Sources:
        """One more word comes in at the end and the first goes out, so the shapes stay."""
        return _Sources(
            keys=torch.cat([self.keys[:, :, 1:], newest.keys], 2),
            values=torch.cat([self.values[:, :, 1:], newest.values], 2),
        )


def _flattened(layers: Sequence[_Sources]) -> State:
    return tuple(tensor for sources in layers for tensor in sources)


def _by_layer(tensors: Sequence[Tensor]) -> list[_Sources]:
    return [_Sources(*tensors[start : start + 2]) for start in range(0, len(tensors), 2)]


class _Attention(nn.Module):
    """Consecutive rows of queries may share one row of sources."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.width = width
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width)

    def sources(self, x: Tensor, rows: int) -> _Sources:
        return _Sources(self._by_head(self.key(x), rows), self._by_head(self.value(x), rows))

    def weights(self, x: Tensor, sources: _Sources, bias: Tensor) -> Tensor:
        """[rows, H, queries, sources], from `x` [rows * queries, width]."""
        queries = self._by_head(self.query(x), sources.keys.shape[0])
        logits = queries @ sources.keys.transpose(2, 3) * (self.heads / self.width) ** 0.5
        return (logits + bias).softmax(3)

    def forward(self, x: Tensor, sources: _Sources, bias: Tensor) -> Tensor:
        attended = self.weights(x, sources, bias) @ sources.values
        return self.output(attended.transpose(1, 2).reshape(-1, self.width))

    def _by_head(self, x: Tensor, rows: int) -> Tensor:
        """[rows * count, width] to [rows, H, count, width / H]."""
        return x.reshape(rows, -1, self.heads, self.width // self.heads).transpose(1, 2)


class _Layer(nn.Module):
    """Attention to the words so far, attention to the frames, and a feed-forward network.

    Its values are [R * S, width], so that each linear layer is one plain matrix product.
    """

    def __init__(self, width: int, heads: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.word_norm = nn.LayerNorm(width)
        self.word_attention = _Attention(width, heads)
        self.frame_norm = nn.LayerNorm(width)
        self.frame_attention = _Attention(width, heads)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width)
        )
        self.dropout = Dropout(dropout)

    def read(
        self, x: Tensor, captions: int, cache: _Sources | None, bias: Tensor
    ) -> tuple[Tensor, _Sources]:
        """Also returns the words' keys and values, after those of any `cache`."""
        normed = self.word_norm(x)
        words = self.word_attention.sources(normed, captions)
        if cache is not None:
            words = cache.then(words)
        return x + self.dropout(self.word_attention(normed, words, bias)), words

    def listen(self, x: Tensor, frames: _Sources, bias: Tensor) -> Tensor:
        x = x + self.dropout(self.frame_attention(self.frame_norm(x), frames, bias))
        return x + self.dropout(self.feed_forward(x))


class Transformer(Decoder):
    """A transformer that attends to the frames. A search reuses earlier words' keys and values.

    Args:
        width: The size of each word's vector, in every layer.
        layers: How many there are.
        heads: Of each attention. They divide `width`.
        hidden: Units in each feed-forward network.
        dropout: The probability that a value is dropped in training, after each sublayer.
        positions: How many cosines of each frame's place in its clip are added to the features.
    """

    shares_memory = True
    rates: Tensor
    phases: Tensor

    def __init__(
        self,
        *,
        width: PositiveInt = 128,
        layers: PositiveInt = 2,
        heads: PositiveInt = 4,
        hidden: PositiveInt = 512,
        dropout: Annotated[float, Field(ge=0, lt=1)] = 0.125,
        positions: NonNegativeInt = 8,
    ) -> None:
        super().__init__()
        if width % heads:
            raise AudiotkError(f"A transformer's {heads} heads must divide its width of {width}.")
        self.width = width
        self.heads = heads
        self.positions = positions
        self.layers = nn.ModuleList(_Layer(width, heads, hidden, dropout) for _ in range(layers))
        self.dropout = Dropout(dropout)
        index = torch.arange(width)  # a sine and a cosine at each rate
        rates = _SLOWEST_RATE ** (index // 2 * 2 / width)
        self.register_buffer("rates", rates, persistent=False)
        self.register_buffer("phases", index % 2 * torch.pi / 2, persistent=False)

    def build(self, width: int, vocabulary: int) -> None:
        self.frames = nn.Sequential(
            nn.Linear(width + self.positions, self.width), nn.LayerNorm(self.width)
        )
        self.embedding = nn.Embedding(vocabulary, self.width)
        self.output = nn.Sequential(nn.LayerNorm(self.width), nn.Linear(self.width, vocabulary))

    @in_fp32
    def prepare(self, features: Tensor, mask: Tensor) -> tuple[State, State]:
        """The memory is the padding's bias [B, 1, 1, T], and each layer's view of the frames.

        The state is the count of words [B], the last layer's vector as it turned to the frames
        [B, width], and each layer's cache of `max_length` words, the newest last.
        """
        clips = features.shape[0]
        frames = self.frames(with_places(features, mask, self.positions))
        sources = [layer.frame_attention.sources(frames, clips) for layer in self._layers()]
        memory = (attention_bias(mask[:, None, None]), *_flattened(sources))

        empty = frames.new_zeros(clips, self.heads, self.max_length, self.width // self.heads)
        caches = [_Sources(empty, empty)] * len(self.layers)
        count = torch.zeros(clips, dtype=torch.long, device=features.device)
        return memory, (count, frames.new_zeros(clips, self.width), *_flattened(caches))

    @in_fp32
    def step(self, tokens: Tensor, state: State, memory: State) -> tuple[Tensor, State]:
        count, _, *old_caches = state
        frame_bias, *frames = memory
        room = old_caches[0].shape[2]
        ages = torch.arange(room - 1, -1, -1, device=tokens.device)
        word_bias = attention_bias(ages <= count.reshape(-1, 1, 1, 1))  # [R, 1, 1, room]

        x = self._embedded(tokens, count)
        caches = []
        layers = zip(self._layers(), _by_layer(old_caches), _by_layer(frames), strict=True)
        for layer, old_cache, layers_frames in layers:
            listening, cache = layer.read(x, tokens.shape[0], old_cache, word_bias)
            x = layer.listen(listening, layers_frames, frame_bias)
            caches.append(cache)
        return self.output(x).log_softmax(1), (count + 1, listening, *_flattened(caches))

    @in_fp32
    def force(
        self, tokens: Tensor, state: State, memory: State, use_prediction: Sequence[bool]
    ) -> Tensor:
        """All the words at once, from the first state."""
        tokens = tokens.clone()
        for position, is_predicted in enumerate(use_prediction):
            if is_predicted:
                with torch.no_grad():
                    last = self._all_at_once(tokens[:, :position], memory)[:, -1]
                    tokens[:, position] = self.output(last).argmax(1)
        return self.output(self._all_at_once(tokens, memory)).log_softmax(2)

    @in_fp32
    def attention(self, state: State, memory: State) -> Tensor:
        """The last layer's, averaged over its heads."""
        _, listening, *_ = state
        frame_bias, *frames = memory
        layer = self._layers()[-1]
        normed = layer.frame_norm(listening)
        weights = layer.frame_attention.weights(normed, _by_layer(frames)[-1], frame_bias)
        return weights.mean(1).flatten(0, 1)

    def _layers(self) -> list[_Layer]:
        return [layer for layer in self.layers if isinstance(layer, _Layer)]

    def _embedded(self, tokens: Tensor, positions: Tensor) -> Tensor:
        sinusoids = torch.sin(positions[..., None] * self.rates + self.phases)
        return self.dropout(self.embedding(tokens) + sinusoids)

    def _all_at_once(self, tokens: Tensor, memory: State) -> Tensor:
        """[R, S] to the last layer's values [R, S, width]."""
        frame_bias, *frames = memory
        captions, words = tokens.shape
        positions = torch.arange(words, device=tokens.device)
        word_bias = attention_bias(positions <= positions[:, None])  # [S, S]
        x = self._embedded(tokens, positions).flatten(0, 1)
        for layer, layers_frames in zip(self._layers(), _by_layer(frames), strict=True):
            x, _ = layer.read(x, captions, None, word_bias)
            x = layer.listen(x, layers_frames, frame_bias)
        return x.unflatten(0, (captions, words))
