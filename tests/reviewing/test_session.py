import io
import os
import socket
from pathlib import Path

import numpy as np
import pytest
import requests
import soundfile
from matplotlib.image import imread
from scipy.stats import binomtest

import audiotk
from audiotk import AudiotkError
from audiotk.data.verdicts.table import read_verdicts
from audiotk.reviewing.precision import wilson_interval

TABLE = Path("review", "verdicts.csv")


def call(server, path, body=None, *, token=True, **options):
    base, _, query = server.url.partition("?")
    with requests.Session() as session:
        session.trust_env = False  # no proxy
        address = base + path + (f"?{query}" if token else "")
        return session.request("GET" if body is None else "POST", address, json=body, **options)


def many(count):
    """Their scores rise from 0 to 1."""
    return [["a.wav", n / count, 1 + n / count, "owl", n / count] for n in range(count)]


def test_orders_and_classes(start):
    session = start().session
    assert session.upcoming("score", count=9) == [0, 2, 1, 3]
    assert session.upcoming("doubt", count=9) == [3, 1, 2, 0]
    assert session.upcoming("score", "owl", count=9) == [0, 2, 3]
    shuffled = session.upcoming("random", count=9)
    assert sorted(shuffled) == [0, 1, 2, 3]
    session.judge(shuffled[0], "skip", order="random")
    assert start().session.upcoming("random", count=9) == shuffled[1:]


def test_doubt_closes_in_on_where_the_verdicts_change(start, write_events):
    write_events(many(200))
    session = start().session
    session.judge(90, "accept")  # by mistake
    for _ in range(12):
        (number,) = session.upcoming("doubt")
        session.judge(number, "accept" if number >= 160 else "reject")
    assert session.upcoming("doubt")[0] in range(155, 165)


def test_doubt_does_not_go_through_tied_scores_file_by_file(start, write_events):
    files = ["a.wav"] * 50 + ["b.wav"] * 50
    write_events([[file, n / 20, 9, "owl", 1] for n, file in enumerate(files)])
    session = start().session
    upcoming = session.upcoming("doubt", count=20)
    assert {session.detections[number].name for number in upcoming} == {"a.wav", "b.wav"}


def test_scores_that_crowd_near_one_keep_their_thresholds_apart(start, write_events):
    scores = [0.5, 0.9951, 0.9987, 1, 1]
    write_events([["a.wav", n, n + 1, "owl", score] for n, score in enumerate(scores)])
    rows = start().session.precision()
    assert [row[:2] for row in rows] == [(0.999, 2), (0.9987, 3), (0.9951, 4), (0.5, 5)]


def test_precision_is_from_the_random_draws_alone(start, write_events):
    """The better half is right. Having heard the best 60 first must not move the estimate."""
    write_events(many(200))
    session = start().session
    shuffled = session.upcoming("random", count=200)
    for order, count in (("score", 60), ("random", 70)):
        assert session.precision()[-1].drawn == 0
        for number in session.upcoming(order, count=count):
            session.judge(number, "accept" if number >= 100 else "reject", order=order)
    sample = np.array(shuffled[: shuffled.index(number) + 1])
    for row in session.precision():
        above = sample[sample / 200 >= row.threshold]
        assert (row.drawn, row.correct) == (len(above), (above >= 100).sum())
    assert row.detections == 200
    assert row.low < 0.5 < row.high


@pytest.mark.parametrize(("successes", "trials"), [(0, 5), (7, 20), (40, 40)])
def test_the_interval_is_wilsons(successes, trials):
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert wilson_interval(successes, trials) == pytest.approx(expected, abs=1e-6)


def test_another_table_joins_the_folder_and_what_was_heard_comes_last(start, write_events):
    write_events([["a.wav", 2, 3, 0.6]], ["filename", "onset", "offset", "score"])
    start(label="owl").session.judge(0, "accept")
    write_events([["a.wav", 2.1, 2.9, 0.9], ["a.wav", 4, 5, 0.1]], ["filename", "onset", "offset", "score"])  # fmt: skip
    session = start().session
    assert session.classes == ["owl"]
    assert session.upcoming("score", count=2) == [1, 0]
    session.judge(1, "reject")
    session.undo(1)
    assert [verdict.event[:3] for verdict in read_verdicts(TABLE)] == [(2, 3, "owl")]


def test_changes_made_in_a_spreadsheet_are_kept(start):
    server = start()
    call(server, "detections/0/verdict", {"decision": "accept"})
    header, row = TABLE.read_text().replace("accept", "reject").replace(".0,", ",").splitlines()
    TABLE.write_text(f"{header},Notes\n{row},wind\n".replace(",", ";"))
    state = call(server, "detections/1/verdict", {"decision": "relabel", "label": "=1+1"}).json()
    assert state["counts"] == {"waiting": 2, "accepted": 0, "rejected": 2, "skipped": 0}
    _, first, second = TABLE.read_text().splitlines()
    assert first.endswith(",wind")
    assert ",'=1+1,relabel," in second


def test_a_verdict_that_cannot_be_saved_does_not_count(start, monkeypatch):
    server = start()
    server.session.judge(0, "accept")
    before = TABLE.read_bytes()

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    reply = call(server, "detections/1/verdict", {"decision": "accept"})
    assert reply.status_code == 500
    assert "No space left" in reply.text
    assert TABLE.read_bytes() == before
    assert server.session.counts()["accepted"] == 1


@pytest.mark.parametrize(
    "body",
    [
        {"decision": "perhaps"},
        {"decision": "accept", "span": [3, 2]},
        {"decision": "relabel", "label": " "},
        {"decision": "relabel", "label": "#N/A"},
        {"decision": "accept", "only": "wolf"},
        [],
    ],
)
def test_a_faulty_verdict_is_refused(start, body):
    assert call(start(), "detections/0/verdict", body).status_code == 400
    assert not TABLE.exists()


def test_every_request_needs_the_token_and_only_detections_are_served(start):
    server = start()
    assert server.url.startswith("http://127.0.0.1:")
    for path in ("", "state", "page/review.js", "detections/0/picture", "detections/0/sound/1"):
        assert call(server, path).ok
        assert call(server, path, token=False).status_code == 403
        assert call(server, path, token=False, params={"token": "é"}).status_code == 403
    assert (
        call(server, "detections/0/verdict", {"decision": "skip"}, token=False).status_code == 403
    )
    for path in ("a.wav", "page/a.wav", "detections/4/sound/1"):
        assert call(server, path).status_code == 404
    assert call(server, "", headers={"Host": "other.invalid"}).status_code == 400
    assert start().url.partition("=")[2] != server.url.partition("=")[2]


def test_the_sound_and_the_picture_show_the_detection_in_its_place(start):
    server = start()
    context = call(server, "detections/0").json()
    assert (context["start"], context["end"]) == (1, 4)
    for slowdown in (1, 10):
        wav = call(server, f"detections/0/sound/{slowdown}").content
        samples, rate = soundfile.read(io.BytesIO(wav))
        loud = np.flatnonzero(np.abs(samples) > 0.3) / rate / slowdown
        assert (loud[0], loud[-1]) == pytest.approx((1, 2), abs=0.01)

    picture = imread(io.BytesIO(call(server, "detections/0/picture").content), "jpeg").mean(axis=2)
    rows, columns = np.nonzero(picture > 200)
    assert (columns.min(), columns.max()) == pytest.approx((300, 600), abs=5)
    height = 1 - rows.mean() / len(picture)
    assert height == pytest.approx(dict(context["ticks"])[2], abs=0.01)


def test_a_verdict_on_a_very_long_detection_is_on_what_was_shown(start, write_events):
    write_events([["a.wav", 5, 500, "owl", 0.5]])
    start().session.judge(0, "reject")
    assert read_verdicts(TABLE)[0].event[:2] == (5, 65)


def test_recordings_are_found_beside_the_table_or_where_the_user_says(write_events, monkeypatch):
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    audiotk.review("../events.csv", out="review").close()
    Path("../events.csv").rename("events.csv")
    with pytest.raises(AudiotkError, match="Say where the `audio` is"):
        audiotk.review("events.csv", out="review")
    audiotk.review("events.csv", out="review", audio="..").close()


@pytest.mark.parametrize(("order", "warns"), [("doubt", True), ("random", False)])
def test_an_order_that_needs_scores_says_when_there_are_none(
    start, write_events, caplog, order, warns
):
    write_events([["a.wav", 2, 3, "owl"]], ["filename", "onset", "offset", "event_label"])
    start(order=order)
    assert ("no scores to order by" in caplog.text) == warns


def test_mistakes_are_named(start, write_events):
    start()
    with pytest.raises(AudiotkError, match="Another review is writing"):
        audiotk.review("events.csv", out="review")
    with pytest.raises(AudiotkError, match="Did you mean 'owl'"):
        start(only="owls")
    with pytest.raises(AudiotkError, match="names events that have no class"):
        start(label="owl")
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(AudiotkError, match="cannot be used"),
    ):
        start(port=taken.getsockname()[1])
    TABLE.write_text("filename,verdict\na.wav,guilty\n")
    with pytest.raises(AudiotkError, match="not a review's table"):
        start()
    write_events([])
    with pytest.raises(AudiotkError, match="nothing to review"):
        start()
