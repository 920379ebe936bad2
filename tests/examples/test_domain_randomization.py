from PIL import Image

from examples import domain_randomization as example
from ocean_envs import training


def test_the_unseen_physics_is_outside_the_training_ranges():
    unseen = [physics for name, physics in example.TRIALS.items() if name.startswith("unseen")]
    assert unseen
    for name, (low, high) in (item for physics in unseen for item in physics.items()):
        assert high < example.RANGES[name][0] or low > example.RANGES[name][1]
    for name, _, values in example.SWEEPS:
        assert max(values) > example.RANGES[name][1]


def test_it_trains_three_policies_plots_them_and_reuses_its_runs(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(example, "SWEEPS", [("mass", "kg", [0.03]), ("wind", "m/s", [5])])
    monkeypatch.setattr(example, "TRIALS", {"light": {"mass": 0.01}})
    flags = ["--seeds", "1", "--steps", "1", "--episodes", "2", "--folder", str(tmp_path)]
    example.main(flags)
    report = capsys.readouterr().out
    assert "| physics | fixed | ranges | recurrent |" in report
    assert Image.open(tmp_path / "randomization.png").width > 500

    fixed, ranges, recurrent = (
        training.load(tmp_path / f"{name}-1-1") for name in example.POLICIES
    )
    assert fixed.config.env_args == {}
    assert ranges.config.env_args == recurrent.config.env_args == example.RANGES
    assert (ranges.config.recurrent, recurrent.config.recurrent) == ("none", "gru")

    example.main(flags)
    assert capsys.readouterr().out == report
    assert training.load(tmp_path / "fixed-1-1").history == fixed.history
