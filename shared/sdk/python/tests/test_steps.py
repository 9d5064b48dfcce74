import math
from dataclasses import dataclass
from datetime import date
from typing import Optional

import pytest
from conftest import Rig, grant

from jetjob import Context, Failure
from jetjob._results import UNSENT_OUTPUT_BYTES
from jetjob._runner import Ending
from jetjob._wire import MIB, OUTPUT_BYTES, encode
from jetjob.testing import FakeContext

STEP = {"name": "statement", "inputs": 0}


@dataclass
class Extract:
    rows: int
    day: date


def end(rig, attempt, output, outcome="succeeded"):
    Context(attempt).set_output(output)
    rig.session.ended(attempt, Ending(outcome), rig.now)


def test_a_step_reads_typed_inputs_and_its_item_and_sets_an_output():
    extract = Extract(3, date(2026, 12, 1))
    ctx = FakeContext(step="statement", inputs={"extract": extract, "quiet": None}, item="东区", item_index=2)
    assert (ctx.step, ctx.item(str), ctx.item_index) == ("statement", "东区", 2)
    assert (ctx.input("extract", Extract), ctx.input("quiet", Optional[Extract])) == (extract, None)
    assert ctx.inputs() == {"extract": {"rows": 3, "day": "2026-12-01"}, "quiet": None}
    ctx.set_output("replaced")
    ctx.set_output([extract])
    assert ctx.output == [{"rows": 3, "day": "2026-12-01"}]


def test_what_cannot_be_read_is_named():
    step, plain = FakeContext(inputs={"extract": {"rows": "three"}, "quiet": None}), FakeContext()
    for read, message in [
        (lambda: step.input("extrct"), '"extrct" is not an input of this step, which has extract, quiet'),
        (lambda: step.input("extract", Extract), r'the input "extract": Expected `int`, got `str` - at `\$.rows`'),
        (lambda: step.input("quiet", Extract), 'the input "quiet": .*null'),
        (lambda: FakeContext(item=None).item(int), "cannot read the item"),
        (step.item, "not a step with for_each"),
        (plain.inputs, "not a step of a workflow"),
    ]:
        with pytest.raises(Failure, match=message):
            read()


def test_an_output_that_is_no_json_fails_a_step_and_not_a_plain_job():
    cycle = []
    cycle.append(cycle)
    for value in [{"rate": math.nan}, cycle, object(), "\udcff"]:
        with pytest.raises(Failure, match="the output cannot be made JSON"):
            FakeContext(step="a").set_output(value)
        (plain := FakeContext()).set_output(value)
        assert (plain.step, plain.output) == (None, None)


def test_items_share_their_inputs_and_log_under_the_executors_own_app(rig):
    rig.pull("a", "b", "c")
    steps = [{**STEP, "inputs": inputs, "item": "7", "item_index": index} for index, inputs in enumerate([1, 1, 2])]
    granted = [grant(name, job="finance/close", step=step) for name, step in zip("abc", steps)]
    rig.receive(rig.sent("start")[0].ticket, {"granted": granted, "inputs": ["{}", '{"extract": 3}']})
    first, second = rig.started
    assert first.inputs is second.inputs
    for attempt in rig.started:
        Context(attempt).log(Context(attempt).input("extract"))
    [log] = rig.sent("log")
    assert log.subject == "jetjob.log.billing.close"
    chunks = [(chunk["step"], chunk["item"], chunk["lines"][0]["text"]) for chunk in log.body]
    assert chunks == [("statement", 0, "3"), ("statement", 1, "3")]
    assert rig.sent("callback")[0].body["results"] == [{"attempt": "c", "nonce": 1, "outcome": "handed_back"}]
    assert rig.heartbeat()["steps"]


@pytest.mark.parametrize(
    ("output", "outcome", "expected"),
    [
        ("x" * (OUTPUT_BYTES - 2), "succeeded", {"output": f'"{"x" * (OUTPUT_BYTES - 2)}"'}),
        ("账" * 22_000, "succeeded", {"output_bytes": 66_002}),
        (None, "succeeded", {"output": "null"}),
        (1, "failed", {}),
    ],
    ids=["largest", "too large", "null", "failed"],
)
def test_only_a_success_has_an_output_and_it_is_never_cut(rig, output, outcome, expected):
    end(rig, rig.run("a", step=STEP), output, outcome)
    assert rig.sent("callback")[0].body["results"] == [{"attempt": "a", "nonce": 1, "outcome": outcome, **expected}]


def test_unsent_outputs_are_bounded_and_their_lists_fit_a_message():
    rig = Rig()
    for number in range(UNSENT_OUTPUT_BYTES // OUTPUT_BYTES):
        end(rig, rig.run(str(number), step=STEP), '"' * (OUTPUT_BYTES // 2 - 1))
    assert rig.heartbeat()["free"] == 0
    while sent := rig.sent("callback"):
        assert len(encode(sent[-1].body)) < MIB // 2
        rig.ack(sent[-1])
    assert rig.heartbeat()["free"] == 64
