"""audiotk beside its peers on a folder of 10 s files, decoding included, in one run.

    pip install panns_inference librosa ai-edge-litert   # librosa may need an older NumPy
    python tests/benchmarks/tagging.py [--models mn10 mn04 cnn14] [--device cuda]

`mn04` has trained weights. The others have stand-ins, which cost the same to run. Each contender
has its own process, and they take turns.
"""

import argparse
import functools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import peers
import soundfile
from timing import SHARED, peak_memory, report, side_by_side

import audiotk

PANNS = "panns_inference (CNN14)"
YAMNET = "YAMNet on LiteRT"
PANNS_COLD = """
import sys, librosa, panns_inference
tagger = panns_inference.AudioTagging(checkpoint_path=sys.argv[1], device=sys.argv[3])
tagger.inference(librosa.load(sys.argv[2], sr=32000)[0][None])
"""


def ours(source, device, weights=None):
    model = audiotk.load(source, device=device, weights=weights)

    def tag(files):
        return [[result.value[label] for label in model.labels] for result in model.scan(files)]

    return tag


@functools.cache
def tagger(make, *arguments):
    return make(*arguments)


def scores(contender, files):
    return np.array(tagger(*contender)(files))


def checkpoint(name, work):
    if name == "mn04":
        return SHARED / "weights" / "mn04_as.pt"
    path = work / f"{name}.pt"
    subprocess.run([sys.executable, SHARED / "golden" / "stand_in.py", name, path], check=True)
    return path


def export_panns(weights, path):
    """The plain fp32 export: panns_inference's own module through torch.onnx, at a fixed length."""
    import panns_inference
    import torch

    model = panns_inference.AudioTagging(checkpoint_path=str(weights), device="cpu").model.eval()
    torch.onnx.export(model, torch.zeros(1, 320_000), path, input_names=["audio"], verbose=False)


def write_clips(folder, count):
    """Ten seconds each at 44.1 kHz, from pairs of ESC-10 recordings."""
    sources = sorted((SHARED / "data" / "esc10").glob("*/*.ogg"))
    folder.mkdir()
    for index, pair in enumerate(np.random.default_rng(count).choice(len(sources), (count, 2))):
        samples = np.concatenate([soundfile.read(sources[i])[0] for i in pair])
        soundfile.write(folder / f"{index:03}.wav", np.resize(samples, 441_000), 44100)
    return sorted(map(str, folder.iterdir()))


def reduced_export(name, weights, work, device):
    """The precision and the file of the smaller export that suits the device, if it is allowed."""
    precision = "int8" if device == "cpu" else "fp16"
    path = work / f"{name}-{precision}.onnx"
    try:
        audiotk.export_onnx(
            name, path, weights=weights, precision=precision, calibrate=work / "calibration"
        )
    except audiotk.AudiotkError as error:
        print(f"{name} in {precision}: {error}")
        return {}
    return {f"audiotk {name}, {precision}": (ours, path, device)}


def choose_contenders(weights, work, options):
    device = options.device
    contenders = {PANNS: (peers.panns, weights["cnn14"], device), YAMNET: (peers.yamnet,)}
    for name in options.models:
        if name == "cnn14":
            export_panns(weights[name], work / "plain.onnx")
            contenders["its plain ONNX export"] = (peers.plain_onnx, work / "plain.onnx", device)
        else:
            contenders[f"the authors' way, {name}"] = (peers.efficient_at, weights[name], device)
        contenders[f"audiotk {name}"] = (ours, name, device, weights[name])
        if options.reduced:
            contenders |= reduced_export(name, weights[name], work, device)
    return contenders


def throughput(contenders, files, options):
    spawn = multiprocessing.get_context("spawn")
    pools = {name: ProcessPoolExecutor(1, spawn) for name in contenders}
    found = {}

    def run(name):
        found[name] = pools[name].submit(scores, contenders[name], files).result()

    turns = {name: functools.partial(run, name) for name in contenders}
    seconds = side_by_side(turns, rounds=options.rounds)
    for pool in pools.values():
        pool.shutdown()
    report(f"A folder of {len(files)} clips of 10 s", seconds, len(files), "a clip")

    for model in options.models:
        name = f"audiotk {model}"
        same_network = PANNS if model == "cnn14" else f"the authors' way, {model}"
        print(f"\n{name}, in fp32")
        for peer in dict.fromkeys([PANNS, same_network, YAMNET]):
            print(f"  {seconds[peer] / seconds[name]:6.2f} times as fast as {peer}")
        difference = np.abs(found[name] - found[same_network]).max()
        print(f"  scores within {difference:.1e} of {same_network}")


def run_quietly(command):
    subprocess.run(command, check=True, capture_output=True)


def first_use(commands, file):
    print("\nFirst use, with the checkpoint at hand and an empty cache")
    for name, command in commands.items():
        start = time.perf_counter()
        run_quietly([*command, file])
        print(f"  {name}: {time.perf_counter() - start:.1f} s", flush=True)


def cold_start(commands, file, panns_weights, device):
    whole = {PANNS: [sys.executable, "-c", PANNS_COLD, panns_weights, file, device]}
    for name, command in commands.items():
        whole[f"audiotk {name}"] = [*command, file]
    turns = {name: functools.partial(run_quietly, command) for name, command in whole.items()}
    report("One clip from a cold process, model cached", side_by_side(turns, rounds=3))


def memory(name, command, path):
    print(f"\nPeak memory of `audiotk tag --model {name}` on 48 kHz stereo")
    minute = np.random.default_rng(0).integers(-3000, 3000, (60 * 48000, 2), np.int16)
    for minutes in (1, 60):
        with soundfile.SoundFile(path, "w", 48000, 2) as file:
            for _ in range(minutes):
                file.write(minute)
        megabytes, seconds = peak_memory([*command, path])
        print(f"  {minutes:2} min: {megabytes:.0f} MB, in {seconds:.1f} s")


def main(work, options):
    os.environ["AUDIOTK_CACHE"] = str(work / "cache")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    peers.give_panns_its_labels(work)
    weights = {name: checkpoint(name, work) for name in {"cnn14", *options.models}}
    files = write_clips(work / "clips", options.clips)
    write_clips(work / "calibration", 16)
    tag = [sys.executable, "-m", "audiotk", "tag", "--device", options.device]
    commands = {
        name: [*tag, "--model", name, "--weights", weights[name]] for name in options.models
    }

    first_use(commands, files[0])
    throughput(choose_contenders(weights, work, options), files, options)
    cold_start(commands, files[0], weights["cnn14"], options.device)
    memory(options.models[0], commands[options.models[0]], work / "long.wav")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    models = ["mn04", "mn10", "mn20", "cnn14"]
    parser.add_argument("--models", nargs="+", choices=models, default=["mn10", "mn04"])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--reduced", action="store_true", help="also int8, or fp16 on a GPU")
    parser.add_argument("--clips", type=int, default=64)
    parser.add_argument("--rounds", type=int, default=3)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), parser.parse_args())
