"""A slice of the benchmark. It is too small for the share of moved blocks to be steady."""

from tests.benchmarks.accuracy import MUST_SUCCEED_TARGET, Score, agent_undo, share
from tests.benchmarks.cases import generate, standard_library


def test_a_seeded_slice_has_no_wrong_result_and_few_refusals():
    score = Score()
    for case in generate(standard_library(), count=560, seed=1):
        score.add(case, agent_undo(case))
    assert score.wrong == []
    assert share(score.must_succeed) >= MUST_SUCCEED_TARGET
    assert share(score.by_kind["move"]) > 0.5


def test_a_tool_that_throws_away_later_work_misses_every_target():
    score = Score()
    for case in generate(standard_library()[:10], count=28, seed=1):
        score.add(case, case.wanted)
    misses = score.misses()
    assert misses[0] == "wrong result for far/1/0"
    assert misses[-2:] == ["under 98% of the must-succeed cases", "under 70% of the moved blocks"]
