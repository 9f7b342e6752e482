"""Captioning beside the authors' way of doing the same work: packed sequences, the frozen encoder run on
every batch, beam search one clip at a time, and pycocoevalcap. Audio is noise of Clotho's lengths.

    python tests/benchmarks/captioning.py [--device cuda]
"""

import argparse
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from timing import SHARED, report, side_by_side, step_once, trainer_for
from torch import nn
from torch.nn.utils import rnn

import audiotk
from audiotk.audio.windows import Window
from audiotk.data.labels.reading import read_annotations
from audiotk.data.splits import Splits
from audiotk.inference.pipeline import run_windows
from audiotk.recipes.training import TrainSettings
from audiotk.training.examples import Examples

WORDS = [f"w{number}" for number in range(4365)]
TRAIN_CLIPS, VALIDATION_CLIPS, STEPS, EPOCHS = 3839, 1045, 480, 50


@dataclass(frozen=True)
class Noise:
    seconds: float

    def load(self, sample_rate):
        return np.random.default_rng(0).random(round(self.seconds * sample_rate), np.float32) - 0.5

    def fingerprint(self):
        return str(self.seconds)


def clips(count):
    random = np.random.default_rng(count)
    captions = [
        tuple(" ".join(random.choice(WORDS, random.integers(8, 16))) for _ in range(5))
        for _ in range(count)
    ]
    return [
        audiotk.Clip("noise", Noise(s), captions=c)
        for s, c in zip(np.linspace(15, 30, count), captions, strict=True)
    ]


def captioner(name, **options):
    return audiotk.Captioner(
        audiotk.create("encoder", name, **options),
        audiotk.create("decoder", "attention_lstm"),
        WORDS,
    )


def plain_step(encode, parameters, width, batch, device):
    """The decoder is called step by step, with both of its vocabulary-sized layers inside the loop."""
    model = captioner("pyramidal_bilstm", hidden=width // 2).to(device)
    optimizer = torch.optim.Adam([*parameters, *model.decoder.parameters()], 5e-4)
    inputs, targets = model.encode_captions([clip.captions[0] for clip in batch])

    def step():
        features = encode()
        memory, state = model.decoder.prepare(
            features, torch.ones(features.shape[:2], dtype=torch.bool, device=device)
        )
        outputs = audiotk.Decoder.force(
            model.decoder, inputs, state, memory, [False] * inputs.shape[1]
        )
        loss = nn.functional.nll_loss(outputs.flatten(0, 1), targets.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def our_trainer(model, batch, device, augmentations=()):
    settings = TrainSettings(optimizer="adam", batch_size=8)
    return trainer_for(model.to(device), Splits(batch, batch, []), settings, augmentations)


def lat(device):
    batch = clips(8)
    layers = nn.ModuleList(
        nn.LSTM(size, 128, bidirectional=True, batch_first=True) for size in (64, 512, 512)
    ).to(device)
    frames = torch.tensor([int(clip.audio.seconds * 32000) // 512 + 1 for clip in batch])
    log_mel = torch.randn(8, int(frames.max()), 64, device=device)

    def encode():
        x, lengths = log_mel, frames
        for level, layer in enumerate(layers):
            if level:
                x, lengths = x[:, : x.shape[1] // 2 * 2].reshape(8, -1, 512), lengths // 2
            packed = rnn.pack_padded_sequence(
                nn.functional.dropout(x, 0.1), lengths, True, enforce_sorted=False
            )
            x = rnn.pad_packed_sequence(layer(packed)[0], batch_first=True)[0]
        return x

    theirs = side_by_side(
        {"packed sequences": plain_step(encode, layers.parameters(), 256, batch, device)}, rounds=2
    )
    trainer = our_trainer(captioner("pyramidal_bilstm"), batch, device)
    ours = side_by_side({"audiotk": lambda: step_once(trainer, [list(range(8))], 0)})
    report("A LAT training step on the same 8 clips of 15 to 30 s", theirs | ours)


def plain_cnn14():
    channels, layers = [1, 64, 128, 256, 512, 1024, 2048], []
    for index, width in enumerate(channels[1:]):
        for inputs in (channels[index], width):
            layers += [
                nn.Conv2d(inputs, width, 3, padding=1, bias=False),
                nn.BatchNorm2d(width),
                nn.ReLU(True),
            ]
        layers += [nn.AvgPool2d(2 if index < 5 else 1), nn.Dropout(0.2)]
    return nn.Sequential(*layers).requires_grad_(False)


def cnn_tell_baseline(device):
    trunk, log_mel = (
        plain_cnn14().to(device),
        torch.randn(8, 1, 2830, 64, device=device),
    )  # the longest of 8: 28.3 s
    step = plain_step(lambda: trunk(log_mel).mean(3).transpose(1, 2), [], 2048, clips(8), device)
    return side_by_side({"step": step}, rounds=2)["step"]


def cnn_tell(device, baseline_step):
    model = captioner("cnn14_att", pretrained=False)
    model.encoder.freeze().to(device)
    start = time.perf_counter()
    sample = Examples(
        clips(100), model.encoder, "features", []
    )  # with the export, which is paid once
    first, start = time.perf_counter() - start, time.perf_counter()
    trainer = our_trainer(model, sample.clips, device, ["dropout"])
    work = {
        "step": lambda: [step_once(trainer, [list(range(i, i + 8))], 0) for i in range(0, 96, 8)],
        "validate": lambda: trainer.validation.figures(),
    }
    seconds = side_by_side(work, rounds=3)
    encoding = first / 100 * (TRAIN_CLIPS + VALIDATION_CLIPS)
    epochs = EPOCHS * (STEPS * seconds["step"] / 12 + seconds["validate"] * VALIDATION_CLIPS / 100)
    theirs = baseline_step * STEPS * EPOCHS
    print(
        f"\nCNN-Tell, 50 epochs, extrapolated from a few steps ({baseline_step:.2f} s each for the baseline)"
    )
    print(f"  the encoder on every batch, training steps only  {theirs / 3600:.1f} h")
    ratio = theirs / (encoding + epochs)
    print(
        f"  audiotk: one encoder pass {encoding / 60:.0f} min + epochs {epochs / 60:.0f} min  {ratio:.0f}x"
    )


class Given(audiotk.Encoder):
    """Takes the samples for features, so that an export holds only the decoder and the search."""

    sample_rate, width, frame_hop = 2560, 256, 256

    def forward(self, waveform, lengths):
        frames = waveform.shape[1] // 256 + 1
        padded = nn.functional.pad(waveform, (0, 256)).narrow(1, 0, frames * 256)
        return padded.reshape(waveform.shape[0], frames, 256), lengths // 256 + 1


@torch.no_grad()
def beam(device, decoder):
    """Frames of 320 ms, on clips of 15 to 30 s as Clotho's are, so that hardly two are equally long."""
    count, steps, width = 256, 12, 10
    path = Path(os.environ["AUDIOTK_CACHE"], f"{decoder}.onnx")
    search = audiotk.create("search", "beam", min_length=steps, max_length=steps)
    model = audiotk.Captioner(Given(), audiotk.create("decoder", decoder), WORDS, search).eval()
    audiotk.export_onnx(model, path)
    exported = audiotk.load(path, device=device).runtime
    model.to(device)
    lengths = np.random.default_rng(0).uniform(15, 30, count) / 0.32 * 256
    waveforms = [torch.randn(int(length)).numpy() for length in lengths]

    def search_plainly(waveform):
        samples = torch.from_numpy(waveform)[None].to(device)
        features, _ = model.encoder(samples, torch.tensor([len(waveform)]))
        mask = torch.ones(features.shape[:2], dtype=torch.bool, device=device)
        memory, state = (
            [part[[0] * width] for part in parts] for parts in model.decoder.prepare(features, mask)
        )
        words = torch.zeros(width, 1, dtype=torch.long, device=device)
        scores = torch.zeros(width, device=device)
        for step in range(steps):
            outputs, state = model.decoder.step(words[:, -1], tuple(state), memory)
            scores, best = (outputs + scores[:, None])[: width if step else 1].flatten().topk(width)
            parents, tokens = best // outputs.shape[1], best % outputs.shape[1]
            words = torch.cat([words[parents], tokens[:, None]], 1)
            live = [row for row, token in enumerate(tokens.tolist()) if token >= 0]  # all, here
            words, scores = words[live], scores[live]
            state = [part[parents[live]] for part in state]

    def scan():
        windows = (iter([Window(0, waveform)]) for waveform in waveforms)
        return [list(heard) for heard in run_windows(exported, windows, ["tokens"])]

    contenders = {
        "one clip at a time in PyTorch": lambda: list(map(search_plainly, waveforms)),
        "audiotk as exported, as a scan runs it": scan,
    }
    title = f"Beam search, {decoder}: width 10, 12 steps, 4,368 tokens"
    report(title, side_by_side(contenders, rounds=3), count, "a clip")


def metrics():
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge
    from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

    files = (
        SHARED / "data/clotho/conette_predictions.csv",
        SHARED / "data/clotho/text/clotho_captions_evaluation.csv",
    )
    tables = [
        {
            name: [{"caption": c} for c in note.captions]
            for name, note in read_annotations(f).items()
        }
        for f in files
    ]

    def reference():
        said, wanted = map(PTBTokenizer().tokenize, tables)
        return Bleu(4).compute_score(wanted, said, verbose=0), [
            m().compute_score(wanted, said) for m in (Rouge, Cider)
        ]

    contenders = {
        "pycocoevalcap": reference,
        "audiotk, with reading and intervals": lambda: audiotk.score_captions(*files, java=False),
    }
    report("BLEU, ROUGE-L and CIDEr-D on 1,045 clips", side_by_side(contenders, rounds=3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("parts", nargs="*", default=["lat", "cnn_tell", "beam", "metrics"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as os.environ["AUDIOTK_CACHE"]:
        # Training tunes the process's allocator, so the baselines' steps are timed before ours.
        baseline = cnn_tell_baseline(options.device) if "cnn_tell" in options.parts else None
        parts = {
            "lat": lat,
            "cnn_tell": lambda device: cnn_tell(device, baseline),
            "beam": lambda device: [beam(device, d) for d in ("attention_lstm", "transformer")],
            "metrics": lambda _: metrics(),
        }
        for part in options.parts:
            parts[part](options.device)
