import sys

from jetjob._switching import Switching


def test_the_switch_interval_is_short_only_for_a_while_after_a_late_turn():
    switching, usual, seen = Switching(), sys.getswitchinterval(), []
    for lateness, now in [(0.01, 0), (1, 1), (1, 20), (0.01, 40), (0.01, 51)]:
        switching.observe(lateness, now)
        seen.append(sys.getswitchinterval())
    assert seen == [usual, 0.001, 0.001, 0.001, usual]
