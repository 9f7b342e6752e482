"""Beam search over a batch of clips, in tensor operations that also run inside an ONNX loop."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor

from audiotk import AudiotkError, Decoder, Search, State
from audiotk.data.captions import EOS, SOS, SPECIAL
from audiotk.models.control import loop

_NEVER = -torch.inf
"""The score of an empty place in the beam, and of a token that may not come next."""


class _Beam(NamedTuple):
    """What the search carries from one step to the next, apart from the decoder's state."""

    step: Tensor  # a scalar: how many words each hypothesis has
    scores: Tensor  # [B, width], of the hypotheses that go on
    finished_scores: Tensor  # [B, n_best], best first
    finished_words: Tensor  # [B, n_best, max_length]
    room: Tensor  # [B, 1]: the places that no finished hypothesis holds
    last_tokens: Tensor  # [B, width]
    words: Tensor  # [B, width, max_length]


def _unpack(carried: tuple[Tensor, ...]) -> tuple[_Beam, State]:
    """`loop` carries a flat tuple: the beam's tensors, then the decoder's."""
    count = len(_Beam._fields)
    return _Beam(*carried[:count]), carried[count:]


class Beam(Search):
    """The captioning paper's beam search: a caption scores its summed log-probabilities (eq. 2).

    A hypothesis that ends keeps its place in the beam, which so shrinks.

    Args:
        width: Hypotheses in the beam.
        max_length: The most tokens in a caption.
        min_length: The fewest words before `<eos>`.
        length_penalty: Scores are divided by the length, `<sos>` and `<eos>` included, to this
            power.
        no_repeat: No run of this many words comes twice. 0 allows any repeat.
        n_best: How many captions are returned for each clip.
        allow_special: Let `<sos>` and `<unk>` be emitted, as the authors' code does.
    """

    banned: Tensor
    """[2, vocabulary], added to the scores: one row before `min_length`, and one from there on."""

    def __init__(
        self,
        *,
        width: PositiveInt = 10,
        max_length: PositiveInt = 30,
        min_length: NonNegativeInt = 1,
        length_penalty: NonNegativeFloat = 0.0,
        no_repeat: NonNegativeInt = 0,
        n_best: PositiveInt = 1,
        allow_special: bool = False,
    ) -> None:
        super().__init__()
        if n_best > width or max(min_length, no_repeat) > max_length:
            raise AudiotkError(
                "A beam needs n_best <= width, and min_length and no_repeat <= max_length."
            )
        self.width = width
        self.max_length = max_length
        self.min_length = min_length
        self.length_penalty = length_penalty
        self.no_repeat = no_repeat
        self.n_best = n_best
        self.allow_special = allow_special

    def build(self, vocabulary: Sequence[str]) -> None:
        self.shortlist_length = min(self.width, len(vocabulary))
        banned = torch.zeros(2, len(vocabulary))
        if not self.allow_special:
            special = [token for token, word in enumerate(vocabulary) if word in SPECIAL]
            banned[:, special] = _NEVER
        banned[0, EOS] = _NEVER
        banned[1, EOS] = 0
        self.register_buffer("banned", banned, persistent=False)

    def forward(self, decoder: Decoder, memory: State, state: State) -> tuple[Tensor, Tensor]:
        clips = memory[0].shape[0]
        device = memory[0].device
        ranks = torch.arange(self.width, device=device)
        positions = torch.arange(self.max_length, device=device)

        # The decoder sees a batch of B * width rows, in which a clip's hypotheses lie together.
        first_rows = torch.arange(clips, device=device)[:, None] * self.width  # [B, 1]
        clip_of_row = (first_rows // self.width).expand(-1, self.width).flatten()
        if not decoder.shares_memory:
            memory = _select_rows(memory, clip_of_row)
        state = _select_rows(state, clip_of_row)

        def go_on(*carried: Tensor) -> Tensor:
            beam, _ = _unpack(carried)
            return self._can_improve(beam)

        def body(*carried: Tensor) -> tuple[Tensor, ...]:
            beam, state = _unpack(carried)
            log_probabilities, state = decoder.step(beam.last_tokens.flatten(), state, memory)
            log_probabilities = log_probabilities.unflatten(0, (-1, self.width))
            beam, parents = self._extend(beam, log_probabilities, ranks, positions)
            state = _select_rows(state, (first_rows + parents).flatten())
            return (*beam, *state)

        start = _Beam(
            step=torch.zeros((), dtype=torch.long, device=device),
            scores=torch.where(ranks == 0, 0.0, _NEVER).expand(clips, -1),  # one empty hypothesis
            finished_scores=torch.full((clips, self.n_best), _NEVER, device=device),
            finished_words=torch.full((clips, self.n_best, self.max_length), EOS, device=device),
            room=torch.full((clips, 1), self.width, device=device),
            last_tokens=torch.full((clips, self.width), SOS, device=device),
            words=torch.full((clips, self.width, self.max_length), EOS, device=device),
        )
        end, _ = _unpack(loop(go_on, body, *start, *state))
        is_caption = end.finished_scores[..., None] > _NEVER
        return torch.where(is_caption, end.finished_words, EOS), end.finished_scores

    def _can_improve(self, beam: _Beam) -> Tensor:
        """Whether any clip has a hypothesis that might yet beat one of its finished captions."""
        # Scores only fall, so a hypothesis can at best keep its score up to the greatest length.
        best_possible = beam.scores.amax(1) / (self.max_length + 1.0) ** self.length_penalty
        worst_finished = beam.finished_scores[:, -1]
        open_clips = (best_possible > worst_finished).long().sum()
        return open_clips > 0

    def _extend(
        self, beam: _Beam, log_probabilities: Tensor, ranks: Tensor, positions: Tensor
    ) -> tuple[_Beam, Tensor]:
        """Add one token to the hypotheses.

        Args:
            beam: The search so far.
            log_probabilities: [B, width, vocabulary], of each hypothesis's next token.
            ranks: [width], counting from 0. It is made once, outside the loop.
            positions: [max_length], likewise.

        Returns:
            The next beam, and the old hypothesis [B, width] that each new one continues.
        """
        log_probabilities = self._without_repeats(log_probabilities, beam.words, beam.step)
        totals = log_probabilities + beam.scores[..., None]
        banned = torch.where(beam.step < self.min_length, self.banned[0], self.banned[1])
        scores, parents, tokens = self._best_continuations(totals, banned)
        scores = torch.where(ranks < beam.room, scores, _NEVER)
        words = torch.where(
            positions == beam.step, tokens[..., None], _select_hypotheses(beam.words, parents)
        )

        # Those that end now compete with those that ended before.
        has_ended = (tokens == EOS) | (beam.step == self.max_length - 1)
        length = beam.step + 2.0  # with `<sos>` and the new token
        ended_scores = torch.where(has_ended, scores / length**self.length_penalty, _NEVER)
        finished_scores, best = torch.cat([beam.finished_scores, ended_scores], 1).topk(self.n_best)
        finished_words = _select_hypotheses(torch.cat([beam.finished_words, words], 1), best)
        room = beam.room - (ended_scores > _NEVER).long().sum(1, keepdim=True)

        extended = _Beam(
            step=beam.step + 1,
            scores=torch.where(has_ended, _NEVER, scores),
            finished_scores=finished_scores,
            finished_words=finished_words,
            room=room,
            last_tokens=tokens,
            words=words,
        )
        return extended, parents

    def _best_continuations(self, totals: Tensor, banned: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The scores, hypotheses and tokens [B, width] of the best `totals` [B, width, vocabulary].

        The best pairs can use only those tokens whose best score is among the best. Making a
        shortlist of them first leaves far less to rank.
        """
        count = self.shortlist_length
        token_scores, shortlist = (totals.amax(1) + banned).topk(count)  # [B, count]
        pair_scores = totals.gather(2, shortlist[:, None].expand(-1, self.width, -1))
        pair_scores = torch.where(token_scores[:, None] > _NEVER, pair_scores, _NEVER)
        scores, pairs = pair_scores.flatten(1).topk(self.width)  # among width * count
        hypotheses = pairs.div(count, rounding_mode="trunc")  # `//` exports as eight operators
        tokens = shortlist.gather(1, pairs % count)
        return scores, hypotheses, tokens

    def _without_repeats(self, log_probabilities: Tensor, words: Tensor, step: Tensor) -> Tensor:
        """Rule out each word that followed an earlier run of the last `no_repeat - 1` words."""
        if not self.no_repeat:
            return log_probabilities
        prefix_length = self.no_repeat - 1
        runs = self.max_length - prefix_length
        is_written = torch.arange(prefix_length, self.max_length, device=words.device) < step
        run_endings = words[..., prefix_length:]  # [B, width, runs]
        would_repeat = is_written.expand_as(run_endings)
        for offset in range(prefix_length):
            recent_position = (step - prefix_length + offset).clamp(min=0)
            recent_word = words.index_select(2, recent_position[None])
            would_repeat = would_repeat & (words[..., offset : offset + runs] == recent_word)
        return log_probabilities.scatter_add(2, run_endings, torch.where(would_repeat, _NEVER, 0.0))


def _select_rows(state: State, rows: Tensor) -> State:
    return tuple(part.index_select(0, rows) for part in state)


def _select_hypotheses(words: Tensor, chosen: Tensor) -> Tensor:
    """The hypotheses `chosen` [B, k] of `words` [B, n, max_length]."""
    return words.gather(1, chosen[..., None].expand(-1, -1, words.shape[2]))


class Greedy(Beam):
    """The likeliest word at each step.

    Args:
        max_length: The most tokens in a caption.
        min_length: The fewest words before `<eos>`.
        no_repeat: No run of this many words comes twice. 0 allows any repeat.
        allow_special: Let `<sos>` and `<unk>` be emitted.
    """

    def __init__(
        self,
        *,
        max_length: PositiveInt = 30,
        min_length: NonNegativeInt = 1,
        no_repeat: NonNegativeInt = 0,
        allow_special: bool = False,
    ) -> None:
        super().__init__(
            width=1,
            max_length=max_length,
            min_length=min_length,
            no_repeat=no_repeat,
            allow_special=allow_special,
        )
