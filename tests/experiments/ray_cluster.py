"""A sweep and a suite on a real Ray cluster of two nodes, on 127.0.0.1.

This file's name keeps it out of the default tests:

pip install ".[dev,ray]" && pytest tests/experiments/ray_cluster.py
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from ray.cluster_utils import Cluster

from ocean_envs.experiments import local_ray, studies
from ocean_envs.experiments.results import read_results
from tests.experiments.faulty import FAULTS, sweep_flags
from tests.experiments.helpers import trainer_file

ROOT = Path(__file__).parents[2]
MARK = "OCEAN_RAY_TEST"  # in the environment of every process that this test starts


def marked_processes():
    import psutil  # Ray brings it, and importing Ray makes it visible

    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(MARK) == str(os.getpid()) and process.pid != os.getpid():
                found.append(process)
    return found


@pytest.fixture
def cluster(monkeypatch):
    import psutil

    monkeypatch.setenv(MARK, str(os.getpid()))
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)  # the nodes need the game
    monkeypatch.setenv("SPT_NOENV", "1")  # or Ray's process titles would overwrite the mark
    with local_ray.private_settings():
        cluster = Cluster()
        try:
            for _ in range(2):
                cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False)
            yield cluster
        finally:
            cluster.shutdown()
            for process in marked_processes():  # its agents take seconds to notice a shutdown
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            psutil.wait_procs(marked_processes(), timeout=10)
    assert not marked_processes()


def test_a_sweep_uses_both_nodes_and_outlives_lost_workers(cluster, tmp_path):
    visits = tmp_path / "visits"
    visits.mkdir()
    space = {"env_args": [{"fault": fault, "visits": str(visits)} for fault in FAULTS]}
    flags = [*sweep_flags(tmp_path, space), "--trials", "8", "--no-prune", "--ray", cluster.address]
    subprocess.run(
        [sys.executable, "-m", "ocean_envs", "sweep", *flags], cwd=ROOT, check=True, timeout=900
    )

    ended = studies.find(tmp_path).trials
    faults = [json.loads(trial.params["env_args"])["fault"] for trial in ended]
    assert len(ended) == 8 and set(faults) == set(FAULTS)
    for fault, trial in zip(faults, ended, strict=True):
        assert (trial.values is not None) == (fault == "none")
        expected = {"none": "", "raise": "a bug in the game", "die": "WorkerCrashedError"}[fault]
        assert expected in trial.user_attrs.get("error", "")
    places = [path.name.split("-") for path in visits.iterdir()]
    assert {node for node, _ in places} == {node.node_id for node in cluster.list_all_nodes()}
    assert len(places) <= 2 + faults.count("die")  # only a death costs a new process
    assert (tmp_path / "best" / "faulty.json").exists()


def test_a_suite_sends_its_trainer_along_and_outlives_one_that_hangs(cluster, tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / "beside.py").write_text(f"HOME = {str(home)!r}")
    body = """
    import beside, shutil
    if seed == 3: shutil.rmtree(beside.HOME)  # so that later runs find no file
    if seed == 3: time.sleep(600)
    spend(make_envs, budget)
    return balance
    """
    flags = "suite cartpole --total-steps 100 --seeds 6 --patience 20 --workers 1"
    flags += f" --ray {cluster.address}"
    command = [sys.executable, "-m", "ocean_envs", *flags.split(), "--dir", tmp_path / "results"]
    command += ["--trainer", trainer_file(home, body)]
    assert subprocess.run(command, cwd=ROOT, timeout=300).returncode == 1
    runs = read_results(tmp_path / "results").of("cartpole")
    assert [run.error is None for run in runs] == [True, True, False, True, True, True]
    assert not home.exists()
