import pytest
from conftest import CALLBACK, Rig, grant, trigger

from jetjob import Context, Stop
from jetjob._disk import Saved
from jetjob._runner import Ending
from jetjob._wire import Report


def outcomes(rig):
    return [(r["attempt"], r["outcome"]) for message in rig.sent("callback") for r in message.body["results"]]


def test_it_asks_for_what_has_a_slot_and_hands_back_the_rest():
    rig = Rig(concurrency=2)
    rig.pull("unknown", handler="other")
    rig.pull("a", "b", "a", "c")
    [request] = rig.sent("start")
    assert (request.body["start"], request.body["hand_back"]) == (["a", "b"], ["unknown", "c"])
    assert request.body["free"] == 0
    assert rig.sent("pull") == []
    assert rig.heartbeat()["holding"] == ["a", "b"]


def test_a_grant_counts_once_and_only_while_fresh(rig):
    rig.pull("a")
    [first] = rig.sent("start")
    [repeat] = rig.sent("start", after=3.1)
    assert repeat.body["nonce"] == first.body["nonce"]
    rig.receive(first.ticket, {"granted": [grant("a")]})
    assert rig.started == []
    for _ in range(2):
        rig.receive(repeat.ticket, {"granted": [grant("a", added_later=1)], "added_later": 1})
    assert len(rig.started) == 1


@pytest.mark.parametrize("directive", [{"cancel": [{"attempt": "a"}]}, {"drain": True}, None])
def test_an_ask_that_was_given_up_never_runs(rig, directive):
    rig.pull("a")
    rig.sent("start")
    [request] = rig.sent("start", after=4.9)
    if directive:
        rig.direct(directive)
    else:
        rig.sent("start", after=0.2)
    rig.receive(request.ticket, {"granted": [grant("a")]})
    assert (rig.started, outcomes(rig)) == ([], [("a", "handed_back")])


@pytest.mark.parametrize("fields", [{"handler": "other"}, {"job": "other/statements"}])
def test_a_grant_for_something_else_is_handed_back(rig, fields):
    rig.pull("a")
    rig.receive(rig.sent("start")[0].ticket, {"granted": [grant("a", **fields)]})
    assert (rig.started, outcomes(rig)) == ([], [("a", "handed_back")])


def test_asks_gather_behind_an_unanswered_request(rig):
    rig.pull("a")
    [first] = rig.sent("start")
    rig.pull("b")
    rig.pull("c")
    assert rig.sent("start") == []
    rig.receive(first.ticket, {"refused": ["a"]})
    assert [request.body["start"] for request in rig.sent("start")] == [["b", "c"]]


def test_a_slow_owner_is_asked_for_less():
    rig = Rig(concurrency=1000)
    rig.pull(*map(str, range(400)))
    [request] = rig.sent("start")
    rig.now += 2
    rig.receive(request.ticket, {"refused": request.body["start"]})
    assert rig.heartbeat()["free"] == 100


def test_directed_offers_wait_for_a_slot_and_go_first():
    rig = Rig(concurrency=1)
    running = rig.run("a")
    rig.direct(trigger("b", "c", "b"))
    rig.direct({"cancel": [{"attempt": "b"}]})
    assert rig.sent("start") == []
    rig.session.ended(running, Ending("succeeded"), rig.now)
    rig.pull("d")
    [request] = rig.sent("start")
    assert (request.body["start"], request.body["hand_back"]) == (["c"], ["d"])


@pytest.mark.parametrize(
    "body",
    [
        [],
        {"added_later": 1},
        {"trigger": 1},
        trigger("a", start="jetjob.start.other.3"),
        trigger("a", callback="jetjob.callback.billing.3 x"),
    ],
)
def test_a_malformed_message_is_skipped(rig, body, caplog):
    rig.direct(body)
    rig.receive("jetjob.trigger.billing", body)
    rig.receive("no-ticket", body)
    assert rig.sent("start") == []
    assert len(caplog.records) == 1


@pytest.mark.parametrize(("body", "status"), [({"seq": 0}, None), ({"seq": 1, "error": {}}, None), ("", "503")])
def test_a_result_is_held_saved_and_resent_until_stored(rig, body, status):
    rig.session.ended(rig.run("a"), Ending("succeeded"), rig.now)
    [first] = rig.sent("callback")
    rig.receive(first.ticket, body, status)
    assert rig.heartbeat()["holding"] == ["a"]
    assert rig.files == {1: [Saved(CALLBACK, Report("a", 1, "succeeded"))]}
    [again] = rig.sent("callback")
    assert (again.id, again.payload) == (first.id, first.payload)
    rig.ack(first)
    assert (rig.heartbeat()["holding"], rig.files) == ([], {})


def test_long_results_are_cut_and_lists_stay_small(rig):
    for attempt in [rig.run(str(number)) for number in range(40)]:
        rig.session.ended(attempt, Ending("failed", "\0\ud800" + "账\0" * 10_000), rig.now)
    messages = []
    while sent := rig.sent("callback"):
        assert len(sent[0].payload) < 400_000
        messages += [report["message"] for report in sent[0].body["results"]]
        rig.ack(sent[0])
    assert len(messages) == 40
    assert messages[0].endswith("… [cut from 40007 bytes]")
    assert 16_380 < len(messages[0].encode()) <= 16_384


def test_predecessors_are_named_only_once_their_results_are_stored():
    rig = Rig({"old": [Saved(CALLBACK, Report("a", 9, "succeeded"))]})
    [callback], [early] = rig.sent("callback"), rig.sent("heartbeat")
    assert (callback.body["executor"], early.body["replaces"]) == ("old", [])
    rig.ack(callback)
    [naming] = rig.sent("heartbeat")
    rig.ack(early)
    assert (naming.body["replaces"], rig.forgot) == (["old"], False)
    rig.ack(naming)
    assert rig.forgot


def test_the_first_reason_to_stop_counts_and_the_handler_stays_held(rig):
    attempt = rig.run("a", timeout_ms=1000)
    assert rig.heartbeat()["holding"] == ["a"]
    rig.direct({"cancel": [{"attempt": "a"}]})
    assert (attempt.stop_reason, rig.cancelled) == (Stop.TIMED_OUT, [attempt])
    rig.session.ended(attempt, Ending("later", "", 5), rig.now)
    assert outcomes(rig) == [("a", "timed_out")]


def test_a_lease_runs_from_the_send_of_a_stored_heartbeat_and_is_not_revived(rig):
    attempt = rig.run("a", lease_ms=6000)
    rig.ack(rig.sent("heartbeat", after=3)[-1])
    late = rig.sent("heartbeat", after=3.5)[-1]
    assert attempt.stop_reason is None
    rig.now += 0.6
    rig.ack(late)
    assert (attempt.stop_reason, len(rig.cancelled)) == (Stop.DISCONNECTED, 1)
    rig.sent("heartbeat", after=1.5)
    assert len(rig.cancelled) == 2


def test_progress_takes_turns_when_it_does_not_fit():
    rig = Rig(concurrency=300)
    for number in range(300):
        Context(rig.run(str(number))).progress(140.5, "x" * 1000)
    first, second = dict(rig.heartbeat()["progress"]), dict(rig.heartbeat()["progress"])
    assert len(first) < len(first | second) == 300
    assert first["0"]["percent"] == 100
