"""The n-grams that captions share with their references: the makings of BLEU and CIDEr-D."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from audiotk import CaptionResults
from audiotk.metrics.intervals import ratio

ORDERS = 4
_LENGTH_SIGMA = 6  # of CIDEr-D's penalty on a difference in length


class _Ngrams(NamedTuple):
    """One row for each different n-gram of each sentence."""

    sentence: np.ndarray
    ngram: np.ndarray
    times: np.ndarray


def _ngrams(sentences: Sequence[list[str]]) -> Iterator[_Ngrams]:
    """For n = 1 to 4. Equal n-grams get equal numbers."""
    numbers: dict[str, int] = {}
    all_words = itertools.chain.from_iterable(sentences)
    words = np.array([numbers.setdefault(word, len(numbers)) for word in all_words], np.int64)
    sentence_of = np.repeat(np.arange(len(sentences)), [len(sentence) for sentence in sentences])
    base = len(words) + 1  # two numbers below it are packed into one
    ngram = words  # the one that starts at each word
    for extra in range(ORDERS):
        if extra:
            _, ngram = np.unique(ngram[:-1] * base + words[extra:], return_inverse=True)
        in_one_sentence = sentence_of[: len(ngram)] == sentence_of[extra:]
        packed = sentence_of[extra:][in_one_sentence] * base + ngram[in_one_sentence]
        keys, times = np.unique(packed, return_counts=True)
        yield _Ngrams(keys // base, keys % base, times)


class NgramMatches:
    """
    Attributes:
        length: [clips]: each caption's words.
        closest_length: [clips]: those of the reference that is nearest to it in length.
        matches: [clips, orders]: its n-grams that a reference has as often.
        cider_d: [clips]
    """

    def __init__(self, results: CaptionResults) -> None:
        self._clips = len(results)
        self.length = np.array([len(candidate) for candidate in results.candidates])
        self.closest_length = np.array(
            list(map(_closest_length, self.length.tolist(), results.references, strict=True))
        )

        # Sentences are numbered with the candidates first.
        sentences = [*results.candidates, *itertools.chain.from_iterable(results.references)]
        reference_counts = np.array([len(references) for references in results.references])
        clips = np.arange(self._clips)
        self._clip_of = np.concatenate([clips, np.repeat(clips, reference_counts)])
        matches, similarities = zip(*map(self._compare, _ngrams(sentences)), strict=True)
        self.matches = np.stack(matches, axis=1)

        bigrams = np.array([max(len(sentence) - 1, 0) for sentence in sentences])
        length_difference = bigrams - bigrams[self._clip_of]
        penalty = np.exp(-(length_difference**2) / (2 * _LENGTH_SIGMA**2))
        totals = np.bincount(self._clip_of, np.mean(similarities, axis=0) * penalty)
        self.cider_d = 10 * totals / reference_counts

    def _compare(self, ngrams: _Ngrams) -> tuple[np.ndarray, np.ndarray]:
        """For one n: each clip's clipped matches, and each sentence's likeness to its candidate."""
        base = int(ngrams.ngram.max(initial=0)) + 1
        sentences = len(self._clip_of)
        is_reference = ngrams.sentence >= self._clips

        # A slot is one n-gram in one clip.
        packed = self._clip_of[ngrams.sentence] * base + ngrams.ngram
        slots, slot_of = np.unique(packed, return_inverse=True)
        in_candidate = np.zeros(len(slots), np.int64)
        in_candidate[slot_of[~is_reference]] = ngrams.times[~is_reference]
        in_references = np.zeros(len(slots), np.int64)
        np.maximum.at(in_references, slot_of[is_reference], ngrams.times[is_reference])
        matches = np.bincount(slots // base, np.minimum(in_candidate, in_references), self._clips)

        clips_with_ngram = np.bincount(slots % base, in_references > 0, base)
        rarity = np.log(self._clips / clips_with_ngram.clip(1))[ngrams.ngram]
        norms = np.sqrt(np.bincount(ngrams.sentence, (ngrams.times * rarity) ** 2, sentences))
        clipped = np.minimum(in_candidate[slot_of], ngrams.times)
        products = clipped * ngrams.times * rarity**2 * is_reference
        dot_products = np.bincount(ngrams.sentence, products, sentences)
        return matches, ratio(dot_products, norms * norms[self._clip_of], 0)


def _closest_length(length: int, references: Sequence[list[str]]) -> int:
    """Of two that are equally near, the shorter."""
    lengths = sorted(len(reference) for reference in references)
    return min(lengths, key=lambda other: abs(other - length))
