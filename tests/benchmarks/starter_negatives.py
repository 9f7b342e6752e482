"""The sounds that the shipped starter model is trained to keep quiet on.

    python tests/benchmarks/starter_negatives.py OUT
    audiotk run starter data.negatives=OUT

All of them allow any use; `docs/scanning.md` gives the credits. It needs Debian's `espeak-ng`,
`fluid-soundfont-gm` and `sonic-pi-samples`, and `tinysoundfont` from PyPI.
"""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import scipy.signal
import soundfile
import tinysoundfont
from timing import SHARED

import audiotk

DATA = SHARED / "data"
SOUNDFONT = "/usr/share/sounds/sf2/FluidR3_GM.sf2"
SAMPLES = Path("/usr/share/sonic-pi/samples")
UNUSED_SAMPLES = ("bd_", "tabla", "sn_", "vinyl_hiss")  # all alike, or like a class
RATE = 16_000
SECONDS = 5
PLACES = [
    *(f"backgrounds/{name}.flac" for name in ("car", "eatery", "shop", "street", "trees", "wind")),
    *(f"ambiences/{name}.ogg" for name in ("coffee-shop", "summer-night", "wind")),
]
# General MIDI's programs from 0, without the seashore (122) and the helicopter (125).
PROGRAMS = [*range(0, 112, 3), *range(112, 122), 123, 124, 126, 127] + [123, 124, 126] * 3
DRUM_CLIPS = 30
DRUM_KEYS = (27, 88)
# A class's own sounds, played so much slower or faster that they are something else.
SPEEDS = {
    "Dog bark": (0.3, 2.6, 4),
    "Baby cry": (0.35, 0.5, 2.2, 4),
    "Rooster": (0.3, 0.5, 2, 3.5, 5),
    "Person sneeze": (0.25, 3.5),
    "Chainsaw": (0.25, 4),
    "Helicopter": (6,),
    "Rain": (0.1,),
    "Sea waves": (0.15,),
    "Fire crackling": (0.15,),
    "Clock tick": (0.15, 6),
}
TAKES_A_SPEED = 5
SPOKEN_CLIPS = 40
CRY_CLIPS = 90
CRIES = ("meow", "caw", "baa", "moo", "ah", "ow", "eeh", "haha", "ark", "yow", "oink", "naa", "oo")
HISS_CLIPS = 130
TAPPING_CLIPS = 70
TAPS = ("elec_tick", "elec_wood", "elec_flip", "perc_snap", "tabla_te", "tabla_ke", "drum_cymbal_c")
LANGUAGES = ("en-us", "en-gb", "de", "es", "fr", "it", "pl", "sv", "hi", "fi")
VOICES = ("m1", "m3", "m7", "f1", "f2", "f4", "f5", "croak", "whisper", "klatt")


def copy_recordings(out):
    finches = sorted((DATA / "finch" / "train").iterdir())[::20]
    people = sorted((DATA / "coughs" / "train").iterdir())[::8]
    things = sorted((DATA / "clotho" / "clips").glob("*.wav"))
    for path in [*(DATA / name for name in PLACES), *finches, *people, *things]:
        shutil.copyfile(path, out / "-".join(path.relative_to(DATA).parts))


def write_distorted(out, random):
    for label, speeds in SPEEDS.items():
        takes = sorted((DATA / "esc10").glob(f"*{label}/[1-4]-*.ogg"))
        for speed, number in itertools.product(speeds, range(TAKES_A_SPEED)):
            samples = audiotk.read_audio(random.choice(takes), round(RATE / speed))
            loudest = np.abs(samples).argmax()
            start = max(loudest - int(random.integers(SECONDS * RATE)), 0)
            samples = np.resize(samples[start:], SECONDS * RATE)
            soundfile.write(out / f"{label}-{speed}-{number}.wav", samples.clip(-1, 1), RATE)


def write_samples(out, random):
    """Each is repeated, with pauses, at speeds near its own."""
    for path in sorted(SAMPLES.glob("*.flac")):
        if path.stem.startswith(UNUSED_SAMPLES):
            continue
        parts = []
        while sum(map(len, parts)) < SECONDS * RATE:
            parts.append(audiotk.read_audio(path, round(RATE * random.uniform(0.8, 1.25))))
            parts.append(np.zeros(round(random.exponential(0.7) * RATE)))
        soundfile.write(out / f"{path.stem}.wav", over_faint_noise(parts, random), RATE)


def over_faint_noise(parts, random):
    samples = np.concatenate(parts)[: SECONDS * RATE]
    samples = 0.5 * samples / (np.abs(samples).max() + 1e-9)
    return samples + 10 ** random.uniform(-4.5, -2.5) * random.standard_normal(len(samples))


def babble(random):
    syllables = [first + vowel for first in "bdfghklmnprstvw" for vowel in "aeiou"]
    words = ["".join(random.choice(syllables, random.integers(1, 4))) for _ in range(12)]
    return " ".join(word + random.choice(["", "", "", ",", "?", "!"]) for word in words)


def speak(path, text, words_a_minute, random):
    voice = f"{random.choice(LANGUAGES)}+{random.choice(VOICES)}"
    options = ["-v", voice, "-p", random.integers(10, 99), "-s", words_a_minute, "-w", path]
    subprocess.run(["espeak-ng", *map(str, options), text], check=True)


def write_cry(path, random):
    """A drawn-out word, raised to an animal's pitch, and repeated."""
    speak(path, random.choice(CRIES) + random.choice(["!", "?", "."]), 80, random)
    speed = random.uniform(1.2, 3)
    parts = []
    while sum(map(len, parts)) < SECONDS * RATE:
        parts.append(audiotk.read_audio(path, round(RATE / speed * random.uniform(0.9, 1.1))))
        parts.append(np.zeros(round(random.exponential(0.3) * RATE)))
    soundfile.write(path, over_faint_noise([echoing(np.concatenate(parts), random)], random), RATE)


def write_tapping(path, random):
    """One short sound at uneven times, as of keys or steps."""
    tap = random.choice(sorted(SAMPLES.glob(f"{random.choice(TAPS)}*.flac")))
    speed = random.uniform(0.7, 3)
    samples = np.zeros((SECONDS + 3) * RATE)
    for start in random.integers(SECONDS * RATE, size=random.integers(5, 70)):
        sound = audiotk.read_audio(tap, round(RATE / speed * random.uniform(0.8, 1.25)))[:RATE]
        samples[start : start + len(sound)] += random.uniform(0.2, 1) * sound
    soundfile.write(path, over_faint_noise([echoing(samples, random)], random), RATE)


def write_hiss(path, random):
    """Steady noise, from white to dull, as a recorder at one of the usual rates gives."""
    rate = random.choice([8000, 16_000, 16_000, 44_100, 44_100, 48_000])
    pole = 1 - 10 ** -random.uniform(0, 2.5) if random.random() < 0.7 else 0
    noise = scipy.signal.lfilter([1], [1, -pole], random.standard_normal(SECONDS * rate))
    soundfile.write(path, 0.05 * noise / noise.std(), rate)


def echoing(samples, random):
    length = round(random.uniform(0.02, 0.8) * RATE)
    response = random.standard_normal(length) * np.exp(-np.linspace(0, 7, length))
    response *= random.uniform(0.1, 1.5) / np.linalg.norm(response)
    response[0] = 1
    return scipy.signal.fftconvolve(samples, response)


def play(synth, keys, random):
    """Notes from the range `keys`, of about one length."""
    usual_seconds = np.exp(random.uniform(np.log(0.1), np.log(2)))
    parts = []
    while sum(map(len, parts)) < SECONDS * RATE:
        key = int(random.integers(*keys))
        synth.noteon(0, key, int(random.integers(60, 127)))
        parts.append(rendered(synth, usual_seconds * random.uniform(0.5, 1.5)))
        synth.noteoff(0, key)
        parts.append(rendered(synth, 0.01 + random.exponential(usual_seconds / 2)))
    synth.sounds_off()
    return over_faint_noise(parts, random)


def rendered(synth, seconds):
    stereo = np.frombuffer(synth.generate(round(seconds * RATE)), np.float32)
    return stereo.reshape(-1, 2).mean(axis=1)


def main(out):
    out.mkdir(parents=True)
    random = np.random.default_rng(0)
    copy_recordings(out)
    write_distorted(out, random)
    write_samples(out, random)
    for number in range(SPOKEN_CLIPS):
        speak(out / f"speech-{number}.wav", babble(random), random.integers(100, 200), random)
    for number in range(CRY_CLIPS):
        write_cry(out / f"cry-{number}.wav", random)
    for number in range(HISS_CLIPS):
        write_hiss(out / f"hiss-{number}.wav", random)
    for number in range(TAPPING_CLIPS):
        write_tapping(out / f"tapping-{number}.wav", random)

    synth = tinysoundfont.Synth(samplerate=RATE)
    font = synth.sfload(SOUNDFONT)
    for number, program in enumerate(PROGRAMS):
        synth.program_select(0, font, 0, program)
        lowest = int(random.integers(45, 80))
        soundfile.write(
            out / f"notes-{number}.wav", play(synth, (lowest, lowest + 9), random), RATE
        )
    synth.program_select(0, font, 0, 0, is_drums=True)
    for number, lowest in enumerate(np.linspace(*DRUM_KEYS, DRUM_CLIPS, endpoint=False, dtype=int)):
        soundfile.write(
            out / f"drums-{number}.wav", play(synth, (lowest, lowest + 2), random), RATE
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
