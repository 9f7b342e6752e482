"""A training step of the 2020 CRNN beside the same network written plainly in fp32. Both use dropout 0.5.

The plain network starts from standardised spectrograms. Ours is the trainer's whole step: batching and
standardising too. Each runs in its own process, so that our allocator settings do not help or hinder the other.

    python tests/benchmarks/crnn_step.py [--device cuda]
"""

import argparse
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import torch
from timing import report, side_by_side, step_once, trainer_for
from torch import nn

import audiotk
from audiotk.data.splits import Splits
from audiotk.recipes.training import TrainSettings

BATCH = 24
steps = {}


class Gate(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.linear = nn.Linear(channels, channels)

    def forward(self, x):
        return self.linear(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2) * x.sigmoid()


class PlainCrnn(nn.Module):
    def __init__(self):
        super().__init__()
        channels, layers = [1, 16, 32, 64, 128, 128, 128, 128], []
        for index, width in enumerate(channels[1:]):
            layers += [
                nn.Conv2d(channels[index], width, 3, padding=1),
                nn.BatchNorm2d(width, 1e-3),
                Gate(width),
            ]
            layers += [nn.Dropout(0.5), nn.AvgPool2d((2, 2) if index < 2 else (1, 2))]
        self.cnn = nn.Sequential(*layers)
        self.rnn = nn.GRU(128, 128, 2, batch_first=True, bidirectional=True)
        self.dropout, self.dense, self.attention = (
            nn.Dropout(0.5),
            nn.Linear(256, 10),
            nn.Linear(256, 10),
        )

    def forward(self, x):
        x = self.dropout(self.rnn(self.cnn(x).squeeze(3).transpose(1, 2))[0])
        weights = self.attention(x).softmax(-1).clamp(1e-7, 1)
        return (self.dense(x).sigmoid() * weights).sum(1) / weights.sum(1)


def plain(device):
    model, x, y = PlainCrnn(), torch.randn(BATCH, 1, 628, 128), torch.rand(BATCH, 10).round()
    model.to(device)
    optimizer = torch.optim.Adam(model.parameters())

    def step():
        optimizer.zero_grad()
        loss = nn.functional.binary_cross_entropy(model(x.to(device)), y.to(device))
        loss.backward()
        optimizer.step()
        loss.item()

    return step


def ours(precision, device):
    clips = audiotk.create("dataset", "synthetic", clips=BATCH, seconds=10).clips()
    labels = ["beep", "chirp", "hiss", "hum", "siren", *"abcde"]
    model = audiotk.Tagger(
        audiotk.create("encoder", "crnn"), audiotk.create("aggregator", "class_attention"), labels
    )
    settings = TrainSettings(optimizer="adam", precision=precision)
    trainer = trainer_for(model.to(device), Splits(clips, [], []), settings, [])
    return lambda: step_once(trainer, [list(range(BATCH))], 0)


def take_step(name, device):
    if name not in steps:
        steps[name] = plain(device) if name == "plain fp32" else ours(name.split()[-1], device)
    steps[name]()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    device = parser.parse_args().device
    spawn = multiprocessing.get_context("spawn")
    pools = {
        name: ProcessPoolExecutor(1, spawn)
        for name in ("plain fp32", "audiotk fp32", "audiotk auto")
    }
    contenders = {
        name: lambda name=name: pools[name].submit(take_step, name, device).result()
        for name in pools
    }
    report(f"One training step on {BATCH} clips of 10 s", side_by_side(contenders), BATCH, "a clip")
