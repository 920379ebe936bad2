import json
import os
import re
import sys
from dataclasses import replace

import pytest

from benchmarks import cases, figures, originals, speed, speed_page, subjects
from benchmarks.cases import Case
from benchmarks.peers import launcher
from benchmarks.results import Result, Target, Unavailable, ratio_cell, report
from benchmarks.subjects import Batch, fixed_rate
from ocean_envs import registry
from ocean_envs.commands.timing import Settings, usable_cores

QUICK = Settings(rounds=1, seconds=0.002)
SNAKE = "Ocean/Snake-v0"
SMALL = Batch(SNAKE, 8, 4, {"vision": 2})

TOY_PEER = """
from benchmarks.peers.worker import CLOCKS, Variant, serve
ticks = []
CLOCKS.update(cpu=lambda: len(ticks), wall=lambda: 2 * len(ticks))
def toy():
    print("a banner")
    return [Variant(f"{n} worlds", n, lambda: ticks.append(1)) for n in (10, 30, 20)]
serve({"toy": toy, "broken": lambda: __import__("absent")})
"""


def test_verdicts_follow_the_ratio_and_the_side_of_the_bound():
    targets = [Target(3), Target(3.1), Target(3, at_most=True), Target(2.9, at_most=True), None]
    case = Case("games", SNAKE, fixed_rate(6), [(fixed_rate(2), target) for target in targets])
    results = speed.run_case(case, QUICK)
    assert [result.verdict for result in results] == ["met", "missed", "met", "missed", "reported"]
    assert {(result.ours, result.theirs, result.ratio) for result in results} == {(6, 2, 3)}


def test_a_near_miss_does_not_read_as_its_target():
    case = Case("games", SNAKE, fixed_rate(1.999), [(fixed_rate(1), Target(2))])
    assert ratio_cell(*speed.run_case(case, QUICK)) == "1.999"


def test_what_cannot_be_measured_is_skipped_with_its_reason_and_no_figure():
    comparisons = [(subjects.peer("mpe2-tag"), Target(1)), (fixed_rate(2), Target(1))]
    case = speed.without_peers(Case("games", SNAKE, fixed_rate(6), comparisons))
    skipped, met = speed.run_case(case, QUICK)
    assert (skipped.verdict, skipped.note, skipped.ratio) == (
        "skipped",
        "peers were left out",
        None,
    )
    assert met.verdict == "met"
    for impossible, note in [
        (replace(case, game="Ocean/Absent-v0"), "Ocean/Absent-v0 is not registered"),
        (replace(case, cores=10_000), "needs 10000 cores"),
        (
            replace(case, ours=subjects.native(Batch(SNAKE, 5, 2))),
            "refused: num_envs (5) must be a multiple of num_agents (2)",
        ),
    ]:
        results = speed.run_case(impossible, QUICK)
        assert {(each.verdict, each.note, each.ours) for each in results} == {
            ("skipped", note, None)
        }


@pytest.mark.parametrize(
    "subject",
    [
        subjects.native(SMALL, num_threads=2),
        subjects.snake_bots(SMALL, "bots"),
        subjects.bare_copy(SMALL),
        subjects.single(SNAKE, "gym.make"),
        subjects.sb3(Batch(SNAKE, 4)),
        subjects.sb3(Batch(SNAKE, 4), dummy=True),
        subjects.parallel(SMALL.sized(4)),
        subjects.step_time(SMALL),
        *subjects.slowest_and_median_step(SMALL),
    ],
    ids=lambda subject: subject.label,
)
def test_each_kind_of_subject_runs(subject):
    [result] = speed.run_case(Case("apis", SNAKE, subject, []), QUICK)
    assert result.verdict == "reported" and result.ours > 0


def test_memory_counts_the_arrays_of_a_batch():
    batch = Batch(SNAKE, 1, 1, {"width": 2000, "height": 2000})
    with batch.make() as envs:
        megabytes = sum(array.nbytes for array in envs.unwrapped.arrays.values()) / 1e6
    with subjects.memory(batch).open(QUICK) as gauge:
        assert megabytes <= gauge.sample(0, "wall") < 2 * megabytes


@pytest.mark.parametrize(
    "batch", [*cases.USUAL, cases.PONG_PIXELS, cases.tag(16)], ids=lambda batch: batch.id
)
def test_each_game_and_its_twin_take_the_arguments_of_its_case(batch):
    if batch.id not in [game.id for game in registry.games()]:
        pytest.skip(f"{batch.id} is not registered")
    pytest.importorskip(subjects.twin_module(batch.id))
    small = batch.sized(batch.num_agents)
    case = Case("games", batch.id, subjects.native(small), [(subjects.twin(small), None)])
    [result] = speed.run_case(case, QUICK)
    assert (result.verdict, result.note) == ("reported", "")


def test_every_game_and_peer_has_a_case_and_filters_select_them():
    everything = speed.select()
    assert {game.id for game in registry.games()} <= {case.game for case in everything}
    compared = {subject.label for case in everything for subject, _ in case.comparisons}
    assert {peer.label for peer in launcher.PEERS.values()} <= compared
    chosen = speed.select(["2048"], ["sizes"])
    assert {case.game for case in chosen} == {"Ocean/2048-v0"}
    assert (chosen[0].rows, chosen[-1].rows) == (1, 65_536)


def test_a_worker_keeps_its_fastest_variant_and_times_it_on_request():
    with launcher.running([sys.executable, "-c", TOY_PEER, "toy"]) as worker:
        assert worker.detail == "30 worlds"
        assert [worker.sample(5, "cpu"), worker.sample(5, "wall")] == [30, 15]


def test_a_peer_that_fails_is_unavailable_and_says_why():
    command = [sys.executable, "-c", TOY_PEER, "broken"]
    with pytest.raises(Unavailable, match="No module named 'absent'"), launcher.running(command):
        pass


def test_the_summary_names_the_fastest_peer_that_does_like_work():
    first = Result("2048", "games", "a batch", "steps/s", ours=2e7)
    results = [
        replace(first, kind="peer", against="slow", ratio=40),
        replace(first, kind="peer", against="fast", ratio=20),
        replace(first, kind="peer", against="absent"),
        replace(first, kind="peer", against="envpool Atari Pong (64 worlds)", ratio=10),
        replace(first, kind="twin", ratio=1234),
        replace(first, kind="copy", ratio=0.05),
    ]
    assert speed_page.summary_row(results)[2:] == ["20M", "-", "20x fast", "1,230x", "5%"]


def test_parts_of_the_page_are_measured_apart_and_kept(tmp_path, monkeypatch):
    def measure(part, rate):
        case = Case(
            part,
            SNAKE,
            fixed_rate(rate),
            [(replace(fixed_rate(1e6), label="peer", kind="peer"), Target(2))],
            rows=16,
        )
        monkeypatch.setattr(speed, "all_cases", lambda: [case])
        return render(part)

    def render(*words):
        figures.main([*words, "--measured", str(tmp_path / "json"), "--docs", str(tmp_path)])
        return (tmp_path / "figures.md").read_text()

    page = measure("apis", 1.5e6)
    assert "| 1M steps/s | 1.5 |\n" in page and "## Batch sizes" not in page
    measure("games", 2.5e6)
    page = measure("sizes", 7e6)
    assert "| 1M steps/s | 1.5 |\n" in page and "| 2.5x peer |" in page
    assert not re.search(r"\b(targets?|verdict|met|missed)\b", page)
    assert "| Snake | - | - | 7M | - |" in page
    assert (tmp_path / speed_page.CHART).read_bytes().startswith(b"\x89PNG")
    assert render("--render-only") == page


def test_the_json_of_the_command_holds_its_results(capsys, monkeypatch):
    case = Case("games", SNAKE, fixed_rate(6), [(fixed_rate(2), Target(1))])
    monkeypatch.setattr(speed, "all_cases", lambda: [case])
    assert speed.main(["Snake", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == report(Settings(), speed.run_case(case, QUICK))
    with pytest.raises(SystemExit):
        speed.main(["snek"])
    assert "no game is called 'snek'" in capsys.readouterr().err


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_pinning_is_undone_after_an_error():
    before = usable_cores()
    with pytest.raises(KeyError), speed.pinned(1):
        assert len(usable_cores()) == 1
        raise KeyError
    assert usable_cores() == before


@pytest.mark.parametrize(
    ("batch", "package", "peers"), cases.PORTED, ids=lambda x: getattr(x, "id", "")
)
def test_each_port_is_timed_beside_its_original(batch, package, peers):
    ours = subjects.native(batch.sized(batch.num_agents))
    case = Case("ports", batch.id, ours, [(originals.original(batch, package), None)])
    [result] = speed.run_case(case, QUICK)
    assert (result.verdict, result.kind) == ("reported", "original") and result.theirs > 0
