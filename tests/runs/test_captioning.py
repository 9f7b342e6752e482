import csv
import io

import numpy as np
import onnx
import pytest
import torch

import audiotk
from audiotk.data.captions import caption_words
from audiotk.export import onnx_file
from audiotk.inference.ort import plain_session
from support import cli, python, tiny_tagger, write_audio

OVERRIDES = [
    "data.sounds=2",
    "model.encoder.bands=32",
    "model.encoder.channels=[8, 16, 32]",
    "data.clips=400",
    "train.epochs=12",
    "model.search.n_best=2",
    "model.search.no_repeat=3",
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return audiotk.run("quickstart-caption", OVERRIDES, out=tmp_path_factory.mktemp("caption"))


@pytest.fixture(scope="module")
def clips():
    return audiotk.create("dataset", "synthetic", clips=12, sounds=2, seed=3).clips()


def test_it_learns_and_reports(run):
    assert run.metrics["bleu_4"] > 0.7
    assert (run.folder / "report.html").read_text().count("Reference: ") == 4


def test_plain_onnxruntime_says_what_pytorch_says(run, clips):
    session, model = plain_session(str(run.folder / "model.onnx")), audiotk.load_torch(run)
    waveforms, said = np.stack([clip.audio.load(16000) for clip in clips]), set()
    for size, samples in ((1, 48000), (5, 20001), (12, 33333)):
        feed = {
            "waveform": waveforms[:size, :samples],
            "lengths": np.linspace(samples, 9000, size).astype(np.int64),
        }
        (tokens,) = session.run(["tokens"], feed)
        assert np.array_equal(tokens, model(*map(torch.from_numpy, feed.values()))["tokens"])
        said |= set(map(tuple, tokens))
    assert len(said) > 4


def test_long_files_are_captioned_window_by_window_without_torch(run, clips, tmp_path):
    short = write_audio(tmp_path / "short.wav", clips[0].audio.load(16000))
    long = write_audio(
        tmp_path / "long.wav", np.concatenate([clip.audio.load(16000) for clip in clips[:3]])
    )
    expected = " ".join(caption_words(clips[0].captions[0]))
    assert (
        cli("caption", short, "--model", run.folder, "--format", "csv").stdout
        == f"file_name,caption_predicted\n{short},{expected}\n"
    )
    rows = list(
        csv.DictReader(
            io.StringIO(
                cli("caption", short, long, "--model", run.folder, "--format", "csv").stdout
            )
        )
    )
    assert [round(float(row["onset"])) for row in rows] == [0, 0, 3, 6] and rows[-1][
        "offset"
    ] == "9.0"
    code = "import sys, audiotk; print(audiotk.load(sys.argv[1]).caption(sys.argv[2])); assert 'torch' not in sys.modules"
    assert python(code, run.folder, short).stdout.strip() == expected
    (((best, high), (_, low)),) = audiotk.load(run).n_best(short)
    assert best == expected and high > low


def test_n_best_on_the_command_line(run, clips, tmp_path):
    file = write_audio(tmp_path / "short.wav", clips[0].audio.load(16000))
    best = audiotk.load(run).caption(file)
    for count in (2, 5):  # the second is past the stored search's n_best, and its width
        output = cli("caption", file, "--model", run.folder, "--n-best", count, "--format", "csv")
        rows = list(csv.DictReader(io.StringIO(output.stdout)))
        assert list(rows[0]) == ["file_name", "caption_predicted", "score"]
        assert rows[0]["caption_predicted"] == best
        assert len({row["caption_predicted"] for row in rows}) == count
        scores = [float(row["score"]) for row in rows]
        assert scores == sorted(scores, reverse=True)
    table = cli("caption", file, "--model", run.folder, "--n-best", 2).stdout.splitlines()
    assert len(table) == 3 and table[1].split(maxsplit=1)[1] == best
    refused = cli("caption", file, "--model", run.folder / "model.onnx", "--n-best", 5)
    assert refused.exit_code and "keeps 2 best" in refused.output


def test_a_greedy_search_becomes_a_beam_for_several_captions(run):
    model = audiotk.load_torch(run)
    model.swap_search(audiotk.create("search", "greedy", max_length=7))
    model.keep_n_best(3)
    search = model.info().components["search"]
    assert (search["name"], search["n_best"], search["max_length"]) == ("beam", 3, 7)


def test_the_transformer_learns_with_its_default_options(tmp_path, no_export):
    run = audiotk.run("quickstart-caption", [*OVERRIDES, "model.decoder=transformer"], out=tmp_path)
    assert run.metrics["bleu_4"] > 0.7


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_reduced_precision(run, clips, tmp_path, monkeypatch, precision):
    monkeypatch.setattr(onnx_file, "trace", lambda model: onnx.load(run.folder / "model.onnx"))
    files = [write_audio(tmp_path / f"{clip.name}.wav", clip.audio.load(16000)) for clip in clips]
    assert (
        audiotk.export_onnx(run, tmp_path / "m.onnx", precision=precision, calibrate=files)[
            "same_caption"
        ]
        == 1
    )
    assert audiotk.load(tmp_path / "m.onnx").caption(files[0]) == audiotk.load(run).caption(
        files[0]
    )


def test_another_search_needs_no_new_training(run):
    again = audiotk.run(
        "quickstart-caption", [*OVERRIDES, "model.search=greedy"], out=run.folder, dry_run=True
    )
    assert again.cells[0].state == "done"


def test_cleaning_and_a_stable_vocabulary():
    vocabulary = audiotk.build_vocabulary(["The dog's walkie-talkie (loud), beeps!", "<eos> A DOG"])
    assert vocabulary == [
        "<sos>",
        "<eos>",
        "<unk>",
        "a",
        "beeps",
        "dog",
        "dog's",
        "eos",
        "loud",
        "the",
        "walkie-talkie",
    ]
    model = audiotk.Captioner(
        tiny_tagger().encoder, audiotk.create("decoder", "attention_lstm"), vocabulary
    )
    inputs, targets = model.encode_captions(["A cat beeps", "dog"])
    assert inputs.tolist() == [[0, 3, 2, 4], [0, 5, 1, 1]] and targets.tolist() == [
        [3, -100, 4, 1],
        [5, 1, -100, -100],
    ]


def test_an_augmentation_that_makes_captions_untrue_is_refused(tmp_path):
    with pytest.raises(audiotk.AudiotkError, match="no longer be true"):
        audiotk.run("quickstart-caption", ["train.augmentations=[shift]"], out=tmp_path)
