"""The decoder of Listen-Attend-Tell and CNN-Tell (Labbé and Pellegrini, 2021)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from audiotk import Decoder, State
from audiotk.data.captions import EOS
from audiotk.models.precision import in_fp32
from audiotk_builtin.decoders.frames import attention_bias, with_places


class _Memory(NamedTuple):
    keys: Tensor  # [B, T, attention]
    values: Tensor  # [B, T, attention]
    padding_bias: Tensor  # [B, T]: 0 on real frames, and minus infinity on padding


class _State(NamedTuple):
    first_hidden: Tensor  # [B, hidden]
    first_cell: Tensor  # [B, hidden]
    second_hidden: Tensor  # [B, attention]
    second_cell: Tensor  # [B, attention]
    context: Tensor  # [B, attention]: the values, as the last step's attention weighted them


class AttentionLstm(Decoder):
    """Two LSTM cells and one head of dot-product attention over keys and values of the features.

    Args:
        embedding: The size of a word's vector.
        hidden: Units in the first cell.
        attention: The size of the keys and values, and the units in the second cell.
        positions: How many cosines of each frame's place in its clip are added to the features.
            The paper has none, and without them a convolutional encoder cannot tell the decoder
            which sound came first.
    """

    shares_memory = True

    def __init__(
        self,
        *,
        embedding: PositiveInt = 128,
        hidden: PositiveInt = 128,
        attention: PositiveInt = 64,
        positions: NonNegativeInt = 0,
    ) -> None:
        super().__init__()
        self.embedding_size = embedding
        self.hidden_size = hidden
        self.attention_size = attention
        self.positions = positions

    def build(self, width: int, vocabulary: int) -> None:
        self.keys = nn.Linear(width + self.positions, self.attention_size)
        self.values = nn.Linear(width + self.positions, self.attention_size)
        self.embedding = nn.Embedding(vocabulary, self.embedding_size, padding_idx=EOS)
        self.first = nn.LSTMCell(self.embedding_size + self.attention_size, self.hidden_size)
        self.second = nn.LSTMCell(self.hidden_size, self.attention_size)
        self.query = nn.Linear(self.attention_size, self.attention_size)
        self.output = nn.Linear(2 * self.attention_size, vocabulary)

    @in_fp32
    def prepare(self, features: Tensor, mask: Tensor) -> tuple[State, State]:
        features = with_places(features, mask, self.positions)
        clips = features.shape[0]
        state = _State(
            first_hidden=features.new_zeros(clips, self.hidden_size),
            first_cell=features.new_zeros(clips, self.hidden_size),
            second_hidden=features.new_zeros(clips, self.attention_size),
            second_cell=features.new_zeros(clips, self.attention_size),
            context=features.new_zeros(clips, self.attention_size),
        )
        memory = _Memory(
            keys=self.keys(features),
            values=self.values(features),
            padding_bias=attention_bias(mask),
        )
        return tuple(memory), tuple(state)

    @in_fp32
    def step(self, tokens: Tensor, state: State, memory: State) -> tuple[Tensor, State]:
        after = self._advance(self.embedding(tokens), _State(*state), _Memory(*memory))
        return self._predict(after.second_hidden, after.context), tuple(after)

    @in_fp32
    def force(
        self, tokens: Tensor, state: State, memory: State, use_prediction: Sequence[bool]
    ) -> Tensor:
        """The two vocabulary-sized layers run once for all steps, and not once for each."""
        state = _State(*state)
        memory = _Memory(*memory)
        embeddings = self.embedding(tokens).unbind(1)
        hiddens = []
        contexts = []
        for embedded, is_predicted in zip(embeddings, use_prediction, strict=True):
            if is_predicted:
                predicted = self._predict(state.second_hidden, state.context).argmax(1)
                embedded = self.embedding(predicted)
            state = self._advance(embedded, state, memory)
            hiddens.append(state.second_hidden)
            contexts.append(state.context)
        return self._predict(torch.stack(hiddens, 1), torch.stack(contexts, 1))

    @in_fp32
    def attention(self, state: State, memory: State) -> Tensor:
        return self._attention_weights(_State(*state).second_hidden, _Memory(*memory)).flatten(0, 1)

    def _advance(self, embedded: Tensor, state: _State, memory: _Memory) -> _State:
        """The state after one more word, `embedded` [B, embedding]."""
        inputs = torch.cat([embedded, state.context], 1)
        first_hidden, first_cell = self.first(inputs, (state.first_hidden, state.first_cell))
        second_hidden, second_cell = self.second(
            first_hidden, (state.second_hidden, state.second_cell)
        )
        context = (self._attention_weights(second_hidden, memory) @ memory.values).flatten(0, 1)
        return _State(first_hidden, first_cell, second_hidden, second_cell, context)

    def _attention_weights(self, hidden: Tensor, memory: _Memory) -> Tensor:
        """[B, k, T], from the second cell's output [B * k, attention]."""
        queries = self.query(hidden).reshape(memory.keys.shape[0], -1, self.attention_size)
        logits = queries @ memory.keys.transpose(1, 2)
        return (logits + memory.padding_bias[:, None]).softmax(2)

    def _predict(self, hidden: Tensor, context: Tensor) -> Tensor:
        """The next word's log-probabilities [..., vocabulary]."""
        return self.output(torch.cat([hidden, context], -1)).log_softmax(-1)
