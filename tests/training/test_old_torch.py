"""Before PyTorch 2.10, a checkpoint can run code even under ``weights_only=True``."""

from pathlib import Path

import pytest
import torch

from ocean_envs import training

STORED = Path(__file__).parents[1] / "examples/snake-format-1.pt"


@pytest.mark.parametrize("version", ["2.6.0", "2.9.1+cu128"])
@pytest.mark.parametrize("use", [training.load, lambda path: training.train(resume=path)])
def test_no_checkpoint_is_opened(version, use, monkeypatch):
    monkeypatch.setattr(torch, "__version__", version)
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("it was opened"))
    with pytest.raises(ImportError, match=r"Upgrade to PyTorch 2\.10"):
        use(STORED)


def test_the_first_safe_version_opens_one(monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.10.0+cpu")
    assert training.load(STORED).steps > 0
