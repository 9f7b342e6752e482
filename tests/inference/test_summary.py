"""From `detect --clock` to counts."""

import csv
import io

import numpy as np
import pytest

import audiotk
from audiotk.data import event_table
from support import cli, write_audio

HEADER = "filename,onset,offset,event_label\n"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def summary(*options, status=0):
    result = cli("summary", *options, "--format", "csv")
    assert result.exit_code == status, result.output
    return [tuple(row) for row in csv.reader(io.StringIO(result.stdout))][1:], result.stderr


@pytest.fixture
def site(tmp_path):
    """An event that runs over 06:00, a silent recording at 08:00, and an event the next day."""
    for name, loud in [
        ("20240101_055958", (1, 5)),
        ("20240101_080000", (0, 0)),
        ("20240102_060000", (0, 1)),
    ]:
        samples = np.zeros(6 * 8000)
        samples[loud[0] * 8000 : loud[1] * 8000] = 0.5
        write_audio(tmp_path / "site" / f"{name}.wav", samples, 8000)


@pytest.mark.parametrize("clock", [[], ["--clock"]])
@pytest.mark.parametrize(
    ("format", "out"),
    [
        ("csv", "out/a.csv"),
        ("tsv", "a.tsv"),
        ("jsonl", "a.jsonl"),
        ("raven", "a.txt"),
        ("raven", "tables/"),
    ],
)
def test_hours_from_any_scan(site, energy_file, format, out, clock):
    cli("detect", "site", "--model", energy_file, "--format", format, "--out", out, *clock)
    heard = [
        ("2024-01-01T05:00:00", "'=loud", "1", "1.0", "2.0"),
        ("2024-01-01T06:00:00", "'=loud", "0", "3.0", "4.0"),
        ("2024-01-02T06:00:00", "'=loud", "1", "1.0", "6.0"),
    ]
    silent = ("2024-01-01T08:00:00", "'=loud", "0", "0.0", "6.0")
    assert summary(out)[0] == [row[:4] for row in heard]
    assert summary(out, "--audio", "site")[0] == sorted([*heard, silent])


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("day", [("2024-01-01T00:00:00", 1, 4, 12), ("2024-01-02T00:00:00", 1, 1, 6)]),
        ("hour-of-day", [("05:00:00", 1, 1, 2), ("06:00:00", 1, 4, 10), ("08:00:00", 0, 0, 6)]),
        (
            "file",
            [
                ("site/20240101_055958.wav", 1, 4, 6),
                ("site/20240101_080000.wav", 0, 0, 6),
                ("site/20240102_060000.wav", 1, 1, 6),
            ],
        ),
    ],
)
def test_other_periods_and_their_plots(site, energy, tmp_path, by, expected):
    audiotk.write_scan(energy, "site", "detect", out="a.csv")
    rows, _ = summary("a.csv", "--by", by, "--audio", "site", "--plot", "plot.svg")
    assert [(row[0], *map(float, row[2:])) for row in rows] == expected
    assert "=loud: 2" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "raven"])
def test_the_clock_column_serves_where_the_name_cannot(energy, tmp_path, format):
    write_audio(tmp_path / "010224 2359.wav", np.repeat([0, 0.5], 61 * 8000), 8000)
    audiotk.write_scan(
        energy, ".", "detect", out="a.txt", format=format, clock_pattern="%d%m%y %H%M"
    )
    assert "2024-02-02T00:00:01.000" in (tmp_path / "a.txt").read_text()
    assert summary("a.txt")[0] == [("2024-02-02T00:00:00", "'=loud", "1", "61.0")]


def test_a_file_with_no_time_is_named_and_not_guessed(site, energy_file, tmp_path):
    write_audio(tmp_path / "site" / "yard.wav", np.full(8000, 0.5), 8000)
    result = cli("detect", "site", "--model", energy_file, "--clock", "--out", "a.tsv")
    assert "site/yard.wav" in result.stderr
    assert (tmp_path / "a.tsv").read_text().endswith("site/yard.wav\t0.0\t1.0\t'=loud\t\n")
    rows, messages = summary("a.tsv", "--by", "day", status=1)
    assert len(rows) == 2 and "site/yard.wav" in messages
    assert len(summary("a.tsv", "--by", "file")[0]) == 3


def test_clocks_in_different_zones(tmp_path):
    names = ["20240701T230000Z.wav", "20240702T010000+0200.wav"]
    (tmp_path / "a.csv").write_text(HEADER + "".join(f"{name},0,1,owl\n" for name in names))
    rows, messages = summary("a.csv")
    assert [row[0] for row in rows] == ["2024-07-01T23:00:00", "2024-07-02T01:00:00"]
    assert "UTC, UTC+02:00" in messages
    assert summary("a.csv", "--timezone", "Europe/London") == (
        [("2024-07-02T00:00:00+01:00", "owl", "2", "2.0")],
        "",
    )


def test_live_sessions_that_share_a_name(tmp_path):
    header = "filename,onset,offset,event_label,clock\n"
    (tmp_path / "a.csv").write_text(
        f"{header}-,5,6,owl,2024-01-01T05:00:00\n{header}-,5,6,owl,2024-01-03 06:00:00\n"
    )
    assert [row[0] for row in summary("a.csv")[0]] == ["2024-01-01T05:00:00", "2024-01-03T06:00:00"]


def test_rejected_and_low_events_and_other_classes_are_left_out(tmp_path):
    (tmp_path / "a.csv").write_text(
        "File;Start (s);End (s);Species;Confidence;Correct\n"
        "a.wav;0;1,5;owl;0,9;yes\na.wav;2;3;owl;0,9;no\na.wav;4;5;owl;0,1;\na.wav;6;7;frog;0,9;\n"
    )
    rows, _ = summary("a.csv", "--by", "file", "--classes", "owl", "--min-score", "0.5")
    assert rows == [("a.wav", "owl", "1", "1.5")]


def test_the_table_ends_with_each_class_s_total(tmp_path):
    (tmp_path / "a.csv").write_text(HEADER + "a.wav,0,1,owl\nb.wav,0,1,owl\nb.wav,2,3,frog\n")
    assert cli("summary", "a.csv", "--by", "file").stdout.endswith("In all, frog: 1; owl: 2\n")
    assert "--by file" in cli("summary", "a.csv").stderr


def test_a_scan_that_heard_nothing(site, tmp_path):
    (tmp_path / "a.csv").write_text(HEADER)
    assert summary("a.csv", "--plot", "a.png")[0] == []
    rows, _ = summary("a.csv", "--audio", "site", "--by", "day")
    assert [row[1:] for row in rows] == [("", "0", "0.0", "12.0"), ("", "0", "0.0", "6.0")]


def test_another_sites_recording_is_not_taken_for_this_ones(site, tmp_path):
    name = "20240102_060000.wav"
    write_audio(tmp_path / "other" / name, np.zeros(6 * 8000), 8000)
    (tmp_path / "a.csv").write_text(
        f"{HEADER}other/{name},0,1,owl\nsite/20240101_080000.wav,0,1,owl\n"
    )
    rows, messages = summary("a.csv", "--audio", "site", "--by", "day", status=1)
    assert [row[2] for row in rows] == ["1", "0"] and f"other/{name}" in messages


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("filename,label,score\na.wav,owl,0.5\n", {}, "onsets and offsets"),
        (HEADER + "a.wav,0,1,owl\n", {}, "without a start time"),
        (HEADER + "a.wav,2,1,owl\n", {}, "line 2"),
        (HEADER + "a.wav,0,1,\n", {}, "no label"),
        ("filename,onset,offset,site,kind\na.wav,0,1,wood,owl\n", {}, "a column of labels"),
        (HEADER[:-1] + ",clock\na.wav,0,1,owl,01/02/2024 05:00\n", {}, "line 2: clock should be"),
        (HEADER, {"timezone": "Mars"}, "Unknown time zone"),
        (HEADER, {"out": "a.csv"}, "one of the inputs"),
        (HEADER, {"out": "a.wav"}, "A summary is"),
    ],
)
def test_refusals(tmp_path, content, options, message):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(audiotk.AudiotkError, match=message):
        audiotk.summarise("a.csv", **options)


@pytest.mark.parametrize(
    ("row", "is_plain"),
    [
        ('./b\\c.wav,1,2,"Chicken, rooster"', True),
        ("'=a.wav,1,2,'-owl", True),
        ("a.wav,1,2, owl ", False),
        ("./a.wav,1,2,owl", False),
        ("b.wav,,,", False),
        ("a.wav,1,2,\"['x', 'y']\"", False),
        ('a.wav,"1,5",2,owl', False),
    ],
)
def test_the_fast_reader_agrees_with_the_general_one(tmp_path, row, is_plain):
    path = tmp_path / "events.csv"
    path.write_text(f"{HEADER}a.wav,0,1,owl\n{row}\n")
    assert (event_table._read_own_table(path, clocks=False) is not None) == is_plain
    assert audiotk.summarise(path, by="file") == audiotk.summarise(
        path, by="file", encoding="utf-8"
    )
