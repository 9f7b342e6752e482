"""The page, in a real browser."""

import contextlib
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from audiotk.data.verdicts.table import read_verdicts
from browser import MISSING, chromium, may_skip, settle

pytestmark = pytest.mark.skipif(may_skip(), reason=MISSING)
expect.set_options(timeout=30_000)

HAVE_ENOUGH_DATA = 4  # a media element's `readyState`


@pytest.fixture(scope="module")
def context():
    with chromium() as browser:
        yield browser.new_context()


@pytest.fixture
def open_page(context):
    """No page may have a script error, or ask any other server for anything."""
    faults = []

    def note(request):
        if not request.url.removeprefix("blob:").startswith("http://127.0.0.1:"):
            faults.append(request.url)

    def open_page(url):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", note)
        if page.goto(url).ok:
            settle(page)
        return page

    yield open_page
    for page in context.pages:
        page.close()
    assert faults == []


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def relabel(page, label):
    press(page, "l")
    page.keyboard.type(label)
    press(page, ["Enter"])


def choose(page, name, value):
    page.select_option(name, value)
    settle(page)


def shown(page):
    return page.inner_text("#file"), page.inner_text("#times")


def on_disk():
    verdicts = read_verdicts(Path("review", "verdicts.csv"))
    return [(verdict.decision, *verdict.event[:3]) for verdict in verdicts]


def test_keys(start, open_page):
    page = open_page(start().url)
    assert shown(page) == ("a.wav", "0:02.00 to 0:03.00")
    press(page, "a")
    assert on_disk() == [("accept", 2, 3, "owl")]
    assert shown(page) == ("b.wav", "0:01.00 to 0:02.00")
    press(page, "au")
    assert shown(page) == ("b.wav", "0:01.00 to 0:02.00")
    press(page, ["l", "a", "Escape", "Control+a", "r"])
    relabel(page, "a rusty gate")  # its letters are keys too
    press(page, "s")
    assert on_disk()[1:] == [
        ("reject", 1, 2, "owl"),
        ("relabel", 6, 7, "a rusty gate"),
        ("skip", 5, 6, "owl"),
    ]
    expect(page.locator("#finished")).to_be_visible()
    press(page, "a")
    page.click("#undo-skips")
    settle(page)
    relabel(page, "FOX")
    assert on_disk()[3:] == [("relabel", 5, 6, "fox")]
    press(page, "uu")  # the skip is no longer there to undo
    assert on_disk() == [("accept", 2, 3, "owl"), ("reject", 1, 2, "owl")]


def test_dragging_an_edge(start, open_page):
    page = open_page(start().url)
    stage = page.locator("#stage").bounding_box()  # from 1 to 4 s

    def drag(edge, seconds):
        page.hover(edge)
        page.mouse.down()
        page.mouse.move(stage["x"] + stage["width"] * (seconds - 1) / 3, stage["y"] + 50, steps=2)
        page.mouse.up()

    drag("#onset", 3.8)
    assert shown(page)[1] == "0:02.99 to 0:03.00"  # the edges cannot cross
    page.reload()
    settle(page)
    drag("#onset", 2.25)
    drag("#offset", 3.5)
    press(page, ["ArrowRight"] * 4)
    choose(page, "#slowdown", "2")
    press(page, "a")
    ((_, onset, offset, _),) = on_disk()
    assert (onset, offset) == pytest.approx((2.25, 3.56), abs=0.01)


def test_the_span_is_played_and_then_stops(start, open_page):
    page = open_page(start().url)
    page.uncheck("#autoplay")
    press(page, "au")
    sound = page.locator("#sound")
    # Asked to play before the sound has loaded, Chromium counts what it skips as played.
    expect(sound).to_have_js_property("readyState", HAVE_ENOUGH_DATA)
    press(page, " ")
    expect(sound).not_to_have_js_property("currentTime", 1)
    expect(sound).to_have_js_property("paused", True)
    played = (
        "sound => [sound.played.start(0), sound.played.end(0), sound.webkitAudioDecodedByteCount]"
    )
    first, last, decoded = sound.evaluate(played)
    assert first == pytest.approx(1, abs=0.01)
    assert last >= 1.99
    assert decoded > 0
    choose(page, "#slowdown", "2")
    expect(sound).to_have_js_property("duration", 6)


def test_autoplay_skips_what_comes_before_the_span(start, open_page):
    page = open_page(start().url)
    page.uncheck("#autoplay")
    press(page, "a")
    page.check("#autoplay")
    sound = page.locator("#sound")
    sound.evaluate("""sound => {
        sound.startedAt = -1;
        sound.addEventListener("playing", () => sound.startedAt = sound.currentTime);
    }""")
    press(page, "u")
    expect(sound).not_to_have_js_property("startedAt", -1)
    assert sound.evaluate("sound => sound.startedAt") >= 1


def test_order_class_and_precision(start, open_page):
    page = open_page(start(order="doubt", only="owl").url)
    assert shown(page) == ("b.wav", "0:05.00 to 0:06.00")
    press(page, "r")
    expect(page.locator("#precision")).to_be_hidden()
    choose(page, "#order", "random")
    press(page, "aa")
    assert "2 / 3" in page.inner_text("#precision tbody tr:last-child")
    assert "67% (21% to 94%)" in page.inner_text("#precision tbody tr:last-child")
    choose(page, "#only", "")
    assert page.inner_text("#label") == "fox"


def test_two_tabs_overwrite_nothing(start, open_page):
    url = start().url
    first = open_page(url)
    second = open_page(url)
    press(first, "a")
    press(second, "r")
    assert "another tab" in second.inner_text("#message")
    assert on_disk() == [("accept", 2, 3, "owl")]
    press(second, "r")
    press(first, "u")
    assert on_disk() == [("reject", 1, 2, "owl")]


@contextlib.contextmanager
def command():
    arguments = [sys.executable, "-m", "audiotk", "review", "events.csv", "--out", "review"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(arguments, text=True, **pipes) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def test_a_killed_server_loses_nothing(write_events, open_page):
    with command() as (process, url):
        page = open_page(url)
        press(page, "ar")
        process.kill()
        process.wait()
    waiting = shown(page)
    press(page, "a")
    assert "not saved" in page.inner_text("#message")
    assert shown(page) == waiting

    with command() as (process, url):
        page = open_page(url)
        assert shown(page) == waiting
        press(page, "u")
        assert on_disk() == [("accept", 2, 3, "owl")]
        process.send_signal(signal.SIGINT)
        assert "3 waiting, 1 accepted" in process.stderr.read()
        assert process.wait() == 0


def test_a_hundred_thousand_detections(start, write_events, open_page):
    rows = [["a.wav", n % 1000 / 200, 6 + n // 1000 / 100, "owl", n / 1e5] for n in range(100_000)]
    write_events(rows)
    page = open_page(start().url)
    press(page, "ar")
    assert page.inner_text("#counts") == "1 accepted, 1 rejected, 0 skipped, 99,998 to go"
    assert on_disk() == [("accept", 4.995, 6.99, "owl"), ("reject", 4.99, 6.99, "owl")]
    assert page.locator("*").count() < 500


def test_without_the_token_there_is_no_page(start, open_page):
    page = open_page(start().url.partition("?")[0])
    assert "with its token" in page.inner_text("body")
    assert "owl" not in page.content()


def test_names_stay_text_and_a_bad_recording_can_be_skipped(start, write_events, open_page):
    file = "<img src=x onerror=alert(1)> é.wav"
    label = '"><i>{{ 1 + 1 }}</i>'
    Path(file).write_bytes(b"not a recording")
    write_events([[file, 1, 2, label, 0.9], ["a.wav", 1, 2, label, 0.8]])
    page = open_page(start(only=label).url)
    assert (page.inner_text("#file"), page.inner_text("#label")) == (file, label)
    assert file in page.inner_text("#unreadable")
    press(page, "asal")
    assert on_disk() == [("skip", 1, 2, label), ("accept", 1, 2, label)]
    assert f"{label}, {file}" in page.inner_text("#latest")
    assert page.locator("i, img").count() == 0
