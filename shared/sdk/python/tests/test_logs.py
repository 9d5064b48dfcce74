import threading

from conftest import Rig, wait_until

from jetjob import Context
from jetjob._logs import BEHIND_BYTES, NOTES_BYTES
from jetjob._runner import Ending


def store_lines(rig):
    lines = []
    while sent := rig.sent("log"):
        for chunk in sent[0].body:
            assert chunk["offset"] == len(lines)
            lines += [line["text"] for line in chunk["lines"]]
        rig.ack(sent[0])
    return lines


def test_lines_break_at_line_feeds_and_between_characters(rig):
    ctx = Context(rig.run("a"))
    for text in ("one\r\ntwo\x0cstill\n", "", "账" * 6000, "\udcff", 7):
        ctx.log(text)
    assert store_lines(rig) == ["one", "two\x0cstill", "", "账" * 5461, "账" * 539, "\\udcff", "7"]


def test_a_log_is_cut_at_its_limit_with_a_note():
    rig = Rig(log_limit=20)
    Context(rig.run("a")).log("first\n账单账单\nthird")
    assert store_lines(rig) == ["first", "账", "[log cut: the attempt reached its limit of 20 bytes]"]


def test_a_result_waits_for_its_log_but_only_a_second(rig):
    for name in "ab":
        attempt = rig.run(name)
        Context(attempt).log("line")
        rig.session.ended(attempt, Ending("succeeded"), rig.now)
        Context(attempt).log("too late")
        assert rig.sent("callback") == []
        if name == "a":
            assert store_lines(rig) == ["line"]
        [callback] = rig.sent("callback", after=0 if name == "a" else 1)
        rig.ack(callback)


def test_an_outage_drops_lines_with_a_note():
    rig = Rig(log_limit="1GiB")
    attempt = rig.run("a")
    rig.session.disconnected()
    for _ in range(3000):
        Context(attempt).log("x" * 16_000)
    rig.session.ended(attempt, Ending("succeeded"), rig.now)
    assert rig.session.logs.size < NOTES_BYTES
    rig.session.connected()
    *kept, note = store_lines(rig)
    assert note.startswith(f"[{3000 - len(kept)} lines dropped")


def test_a_fast_writer_waits_until_the_log_stalls(rig):
    ctx = Context(rig.run("a"))
    writer = threading.Thread(target=ctx.log, args=["x" * 2 * BEHIND_BYTES], daemon=True)
    writer.start()
    wait_until(lambda: rig.session.logs.size > BEHIND_BYTES)
    rig.sent("log")
    assert rig.session.logs.size < BEHIND_BYTES + 20_000
    rig.sent("log", after=3)
    wait_until(lambda: not writer.is_alive())
    assert rig.session.logs.size > 2 * BEHIND_BYTES
