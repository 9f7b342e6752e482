"""MobileNetV3 (Howard and others, 2019), as Schmid and others trained it on AudioSet.

`mn04`, `mn10` and `mn20` are EfficientAT's networks, and `frame_mn10` is PretrainedSED's.
Modules are numbered as theirs are: 0 is the first convolution, 1 to 15 are the blocks, and 16 is
the last convolution. Images are [mel, time].
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from audiotk import AudiotkError, SpectrogramEncoder
from audiotk.models.layers import use_channels_last
from audiotk.models.logmel import MelSpectrogram, kaldi_mel_filters, limiting_gains, within_band
from audiotk.models.padding import frame_mask, zero_padding
from audiotk_builtin.encoders import mobilenet_weights
from audiotk_builtin.encoders.mobilenet_layers import (
    Block,
    Convolution,
    Padding,
    Stride,
    make_modules,
    strided_lengths,
)
from audiotk_builtin.encoders.mobilenet_weights import Checkpoint

LAST_MODULE = 16
Depth = Annotated[int, Field(ge=1, le=LAST_MODULE)]

_BANDS = 128
_PRE_EMPHASIS = 0.97
_USUAL_POWER = 3.0  # of a frame; near that of the sound which the networks were trained on


class MapShape(NamedTuple):
    """What one module gives. `hop` is the samples from one of its frames to the next."""

    channels: int
    bands: int
    hop: int


class FeatureMap(NamedTuple):
    """One module's `values` [B, channels, mel, T], and each clip's frames [B].

    Frame i is centred on sample `i * hop`. Past a clip's length the values are arbitrary.
    """

    values: Tensor
    lengths: Tensor


def _average_frames(x: Tensor, lengths: Tensor, group: int, frames: int) -> Tensor:
    """`x` [B, D, T] to [B, D, frames]: the mean of the real frames in each run of `group`."""
    x = functional.pad(zero_padding(x, lengths), (0, frames * group - x.shape[-1]))
    sums = x.unflatten(-1, (frames, group)).sum(-1)
    starts = torch.arange(frames, device=x.device) * group
    counts = (lengths[:, None] - starts).clamp(1, group)
    return sums / counts[:, None]


def _nearest_frames(x: Tensor, lengths: Tensor, factor: int, frames: int) -> Tensor:
    """`x` [B, D, T] to [B, D, frames] at `factor` times the rate, from the nearest real frames."""
    # An old frame is centred on its own start, and a new one halfway along itself.
    nearest = (2 * torch.arange(frames, device=x.device) + 1 + factor) // (2 * factor)
    sources = torch.minimum(nearest[None], lengths[:, None] - 1)  # [B, frames]
    return x.gather(2, sources[:, None].expand(-1, x.shape[1], -1))


class MobileNet(SpectrogramEncoder):
    """The family. A member sets its checkpoint and its `scale`, and may change the rest.

    Args:
        weights: A local copy of the checkpoint, in place of a download. Its digest is not checked.
        pretrained: Without it, the weights are random and all train.
        frozen: Whether the pretrained weights stay as they are.
        sample_rate: The rate in Hz at which audio is read; by default the network's own. The
            network hears the samples as if at its own rate, so a higher one slows the sound down.
        band: The lowest and the highest frequency to hear, in Hz. With no `sample_rate`, a band
            far from the network's own is moved into that.
        levelled: Whether each clip is brought to one level, and its loudest frames turned down,
            so that neither the recorder's gain nor a bang matters.
        depths: The modules whose outputs are joined as the features, in this order. A block's mel
            bands are kept apart, and those of module 16 are averaged. The network ends after
            the deepest.
        frames_of: The one of `depths` whose frame rate the features have; by default the deepest.
            Faster modules are averaged to it, and slower ones repeated.
    """

    checkpoint: ClassVar[Checkpoint]
    scale: ClassVar[float]
    """The factor on every channel count."""
    strides: ClassVar[dict[int, Stride]] = {2: (2, 2), 4: (2, 2), 7: (2, 2), 13: (2, 2)}
    """By block number, where they are not 1."""
    trained_rate: ClassVar[int] = 32000
    n_fft: ClassVar[int] = 1024
    window_samples: ClassVar[int] = 800
    top_frequency: ClassVar[int] = 15000
    spectrum_hop = 320
    spectrum_power = 2
    spectrum_bands = _BANDS

    def __init__(
        self,
        *,
        weights: Path | None = None,
        pretrained: bool = True,
        frozen: bool = True,
        sample_rate: PositiveInt | None = None,
        band: tuple[NonNegativeFloat, PositiveFloat] | None = None,
        levelled: bool = False,
        depths: Sequence[Depth] = (LAST_MODULE,),
        frames_of: Depth | None = None,
    ) -> None:
        super().__init__()
        if not depths or len(set(depths)) < len(depths):
            raise AudiotkError(
                f"`depths` should be one or more different module numbers, not {list(depths)}."
            )
        self.frames_of = frames_of or max(depths)
        if self.frames_of not in depths:
            raise AudiotkError(f"`frames_of` should be one of the `depths`, not {frames_of}.")
        self.weights = weights
        self.pretrained = pretrained
        self.sample_rate = sample_rate or self._rate_for(band)
        self.levelled = levelled
        self.depths = tuple(depths)
        self.mel = self._mel_spectrogram(band)

        modules = make_modules(self.scale, self.strides)[: max(depths) + 1]
        self.features = nn.ModuleList(modules)
        use_channels_last(self.features)

        shapes = self._module_shapes(modules)
        self.map_shapes = {depth: shapes[depth] for depth in depths}
        """What `feature_maps` gives, by depth."""
        self.frame_hop = shapes[self.frames_of].hop
        self.width = 0
        for depth, shape in self.map_shapes.items():
            self.width += shape.channels * (1 if depth == LAST_MODULE else shape.bands)
        if frozen and pretrained:
            self.freeze()

    def _rate_for(self, band: tuple[float, float] | None) -> int:
        """The network's own rate, times the power of two that suits the band."""
        if band is None:
            return self.trained_rate
        _, high = band
        octaves = math.ceil(math.log2(high / self.top_frequency))
        if octaves < 0:  # speeding a sound up lengthens the frames, so leave some room unused
            octaves = min(octaves + 2, 0)
        return round(self.trained_rate * 2.0**octaves)

    def _mel_spectrogram(self, band: tuple[float, float] | None) -> MelSpectrogram:
        margin = (self.n_fft - self.window_samples) // 2
        window = torch.hann_window(self.window_samples, periodic=False)
        filters = kaldi_mel_filters(
            self.trained_rate, self.n_fft, _BANDS, low=0, high=self.top_frequency
        )
        filters = within_band(filters, self.sample_rate, band)
        centred = functional.pad(window, (margin, margin))
        return MelSpectrogram(centred, self.spectrum_hop, filters, power=2)

    def _module_shapes(self, modules: Sequence[Convolution | Block]) -> list[MapShape]:
        shapes = []
        bands = _BANDS
        hop = self.spectrum_hop
        for module in modules:
            mel_stride, time_stride = module.stride
            bands = math.ceil(bands / mel_stride)
            hop *= time_stride
            shapes.append(MapShape(module.outputs, bands, hop))
        return shapes

    def load_pretrained(self) -> None:
        if self.pretrained:
            path = self.weights or self.checkpoint.fetch()
            mobilenet_weights.load_features(self.features, path, self.checkpoint.prefix)

    def spectrum(self, waveform: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        emphasised = waveform[:, 1:] - _PRE_EMPHASIS * waveform[:, :-1]
        return self.mel(emphasised, lengths - 1)

    def logarithm(self, spectrum: Tensor) -> Tensor:
        return (spectrum + 1e-5).log()

    def standardise(self, spectrum: Tensor, lengths: Tensor) -> Tensor:
        if self.levelled:
            spectrum = spectrum * (_USUAL_POWER * limiting_gains(spectrum, lengths))
        return (self.logarithm(spectrum) + 4.5) / 5

    def decibels(self, x: Tensor) -> Tensor:
        return (x * 5 - 4.5) * (10 / math.log(10))

    def feature_maps(self, x: Tensor, lengths: Tensor) -> dict[int, FeatureMap]:
        """Each chosen depth's own output, at its own frame rate, in the order of `depths`.

        Args:
            x: The standardised spectrum [B, T, bands].
            lengths: Each clip's frames in it [B].
        """
        x = x.transpose(1, 2)[:, None]
        padding = Padding(lengths, x.shape[-1])
        maps = {}
        for depth, module in enumerate(self.features):
            x, padding = module(x, padding)
            if depth in self.depths:
                maps[depth] = FeatureMap(x, padding.lengths)
        return {depth: maps[depth] for depth in self.depths}

    def trunk(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.feature_maps(x, lengths)
        frames = maps[self.frames_of].values.shape[-1]
        parts = []
        for depth, (values, map_lengths) in maps.items():
            part = values.mean(2) if depth == LAST_MODULE else values.flatten(1, 2)
            hop = self.map_shapes[depth].hop
            if hop < self.frame_hop:
                part = _average_frames(part, map_lengths, self.frame_hop // hop, frames)
            elif hop > self.frame_hop:
                part = _nearest_frames(part, map_lengths, hop // self.frame_hop, frames)
            parts.append(part)
        return torch.cat(parts, 1).transpose(1, 2), maps[self.frames_of].lengths


class Mn04(MobileNet):
    """EfficientAT's smallest MobileNet (4 MB): 384 features every 320 ms."""

    checkpoint = mobilenet_weights.MN04
    scale = 0.4


class Mn10(MobileNet):
    """EfficientAT's MobileNet of width 1 (20 MB): 960 features every 320 ms."""

    checkpoint = mobilenet_weights.MN10
    scale = 1.0


class Mn20(MobileNet):
    """EfficientAT's MobileNet of width 2: 1,920 features every 320 ms."""

    checkpoint = mobilenet_weights.MN20
    scale = 2.0


class FrameMn10(MobileNet):
    """PretrainedSED's MobileNet, trained on timed labels (16 MB): 960 features every 40 ms.

    As its authors do, it fills a shorter clip to 10 s with silence, which the excitation hears.
    It returns only the frames that reach the clip.
    """

    checkpoint = mobilenet_weights.FRAME_MN10
    scale = 1.0
    strides: ClassVar[dict[int, Stride]] = {
        2: (2, 2),
        3: (2, 1),
        6: (2, 1),
        8: (2, 1),
        11: (2, 1),
        15: (2, 1),
    }
    trained_rate = 16000
    n_fft = 512
    window_samples = 400
    top_frequency = 7000
    spectrum_hop = 160
    filled_frames: ClassVar[int] = 1000

    def spectrum(self, waveform: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Adds just enough silence for the last windows to leave the clip.

        Later frames are all alike, so `feature_maps` adds those, and training caches none.
        """
        tail = self.window_samples // 2 + 2
        filled = self.filled_frames * self.spectrum_hop
        samples = waveform.shape[1]
        with_tail: Any = torch.sym_max(torch.sym_min(samples + tail, filled), samples)
        waveform = functional.pad(zero_padding(waveform, lengths), (0, with_tail - samples))
        return super().spectrum(waveform, lengths + (filled - lengths).clamp(0, tail))

    def logarithm(self, spectrum: Tensor) -> Tensor:
        return spectrum.clamp(min=1e-7).log()

    def feature_maps(self, x: Tensor, lengths: Tensor) -> dict[int, FeatureMap]:
        frames = x.shape[1]
        filled_frames: Any = torch.sym_max(frames, self.filled_frames)  # symbolic in an export
        x = functional.pad(x, (0, 0, 0, filled_frames - frames))
        silence = self.standardise(x.new_zeros(1, 1, _BANDS), lengths)
        x = torch.where(frame_mask(lengths, x.shape[1])[..., None], x, silence)
        filled_maps = super().feature_maps(x, lengths.clamp(min=self.filled_frames))

        maps = {}
        for depth, filled in filled_maps.items():
            stride = self.map_shapes[depth].hop // self.spectrum_hop
            kept = torch.arange((frames + stride - 1) // stride, device=x.device)
            values = filled.values.index_select(-1, kept)
            maps[depth] = FeatureMap(values, strided_lengths(lengths, stride))
        return maps
