"""Pictures and sounds that travel inside a page."""

import base64
import io

import numpy as np
import soundfile
from matplotlib.figure import Figure

from audiotk.data.clips import Clip

EXAMPLE_SECONDS = 30
_PLAYBACK_RATE = 32_000


def svg_of(figure: Figure) -> str:
    """SVG, so that the viewer's fonts draw labels in any script."""
    content = io.StringIO()
    figure.savefig(content, format="svg", metadata={"Date": None, "Creator": None})
    return content.getvalue()


def svg_uri(svg: str) -> str:
    return _data_uri("image/svg+xml", svg.encode())


def image_of(figure: Figure) -> str:
    return svg_uri(svg_of(figure))


def audio_of(clip: Clip, start: float = 0, end: float = EXAMPLE_SECONDS) -> str:
    """From `start` to `end`, in seconds."""
    samples = clip.audio.load(_PLAYBACK_RATE)
    samples = samples[round(start * _PLAYBACK_RATE) : round(end * _PLAYBACK_RATE)]
    unclipped = samples / np.abs(samples).max(initial=1)
    content = io.BytesIO()
    soundfile.write(content, unclipped, _PLAYBACK_RATE, format="MP3")
    return _data_uri("audio/mpeg", content.getvalue())


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
