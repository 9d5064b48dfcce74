from conftest import Rig, trigger

from jetjob._backlog import BACKLOG_ITEMS


def offer(rig, ranks):
    rig.direct(trigger(offers=[{"attempt": name, "handler": "work", "rank": rank} for name, rank in ranks.items()]))


def asked(rig):
    """Refuses every request until no more come."""
    attempts = []
    while requests := rig.sent("start"):
        for request in requests:
            attempts += request.body["start"]
            rig.receive(request.ticket, {"refused": request.body["start"]})
    return attempts


def test_offers_start_by_rank_and_then_by_arrival_and_a_repeat_changes_nothing():
    rig = Rig(concurrency=1)
    offer(rig, {"e": 5, "c": 0, "b": -1, "f": 5, "g": -7})
    rig.direct({"cancel": [{"attempt": "g"}]})
    offer(rig, {"d": 0, "f": -9, "c": 0, "a": -2, "g": 6})
    assert asked(rig) == list("abcdefg")


def test_in_a_full_backlog_a_better_offer_pushes_out_the_worst():
    rig, names = Rig(concurrency=1000), [str(number) for number in range(BACKLOG_ITEMS)]
    offer(rig, {**dict.fromkeys(names, 1), "better": 0, "equal": 1})
    assert asked(rig) == ["better", *names[:-1]]


def test_a_reserved_executor_says_so_and_takes_only_directed_offers():
    rig = Rig(labels={"gpu": "a100"}, reserved=True)
    beat = rig.heartbeat()
    assert (beat["labels"], beat["reserved"]) == ({"gpu": "a100"}, True)
    offer(rig, {"a": 0})
    assert (asked(rig), rig.sent("pull")) == (["a"], [])
    assert not {"labels", "reserved"} & Rig().heartbeat().keys()
