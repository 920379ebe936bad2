"""PufferLib 3.0's trainer on our Snake, for benchmarks/training.py.

Its games need a download, and its trainer does not. In its source from PyPI, put
`c_extension_paths = []` above `c_extensions = []` in setup.py. Then, with no nvcc on the path:

    NO_OCEAN=1 pip install --no-build-isolation --no-deps .
    pip install gym shimmy psutil rich rich_argparse pyro-ppl
"""

import configparser
import os
import signal
import tempfile
import warnings
from ast import literal_eval
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from ocean_envs.training import Config


class Network(torch.nn.Module):
    """Our widths, on one number for each tile."""

    def __init__(self, inputs: int, hidden: tuple[int, ...], table: tuple[int, ...]) -> None:
        super().__init__()
        self.table, layers = torch.tensor(table, dtype=torch.float32), []
        for size_in, size_out in zip((inputs, *hidden), hidden, strict=False):
            layers += [torch.nn.Linear(size_in, size_out), torch.nn.ReLU()]
        self.body = torch.nn.Sequential(*layers)
        self.logits, self.value = torch.nn.Linear(hidden[-1], 4), torch.nn.Linear(hidden[-1], 1)

    def forward(self, obs: torch.Tensor, state: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.body(self.table.expand(len(obs), -1).gather(1, obs.long()))
        return self.logits(features), self.value(features)

    forward_eval = forward


class Rows:
    """A batch with the three calls of PufferLib's vector environments."""

    def __init__(self, envs: Any) -> None:
        self.envs, self.num_agents = envs, envs.num_envs
        self.single_observation_space = envs.single_observation_space
        self.single_action_space = envs.single_action_space
        self.ids, self.present = np.arange(envs.num_envs), np.ones(envs.num_envs, bool)

    def async_reset(self, seed: int) -> None:
        self.last = self.envs.reset(seed=seed)[0], 0.0 * self.ids, ~self.present, ~self.present

    def send(self, actions: np.ndarray) -> None:
        self.last = self.envs.step(actions)[:4]

    def recv(self) -> tuple[Any, ...]:
        return *self.last, [], self.ids, self.present


def imported() -> Any:
    """Importing it makes a link in the working folder, and takes Ctrl-C and some warnings."""
    folder, on_ctrl_c = os.getcwd(), signal.getsignal(signal.SIGINT)
    with tempfile.TemporaryDirectory() as elsewhere, warnings.catch_warnings():
        os.chdir(elsewhere)
        try:
            from pufferlib import pufferl
        finally:
            os.chdir(folder)
            signal.signal(signal.SIGINT, on_ctrl_c)
    return pufferl


def train(config: Config, watch: Callable[[float], bool], table: tuple[int, ...]) -> Any:
    """Its defaults, but for our sizes and discounts, and Adam."""
    pufferl, defaults = imported(), configparser.ConfigParser()
    settings: dict[str, Any] = {}
    defaults.read(Path(pufferl.__file__).with_name("config") / "default.ini")
    for name, text in defaults["train"].items():
        settings[name] = text
        with suppress(ValueError, SyntaxError):
            settings[name] = literal_eval(text)
    settings |= {x: getattr(config, x) for x in ("gamma", "gae_lambda", "minibatch_size", "seed")}
    settings |= {"bptt_horizon": config.rollout_steps, "learning_rate": config.learning_rate}
    settings |= {"ent_coef": config.entropy_coef, "vf_coef": config.value_coef, "env": "snake"}
    settings |= {"device": "cpu", "optimizer": "adam", "use_rnn": False, "anneal_lr": False}
    settings |= {"total_timesteps": 2**50, "checkpoint_interval": 2**50}
    torch.set_num_threads(config.threads or 1)
    given: Any = {"num_agents": config.num_envs, "autoreset_mode": "SameStep", "copy": False}
    with closing(gym.make_vec(config.env_id, config.num_envs, **given)) as envs:
        network = Network(envs.observation_space.shape[1], config.hidden, table)  # type: ignore[index]
        quiet = type("Quiet", (pufferl.PuffeRL,), {"print_dashboard": lambda *_, **__: None})
        trainer = quiet(settings, Rows(envs), network)
        while True:
            trainer.evaluate()
            trainer.train()
            if watch(1000 * float(trainer.rewards.mean())):
                break
        trainer.utilization.stop()
    return lambda obs, *_: network(torch.as_tensor(obs))[0].argmax(1).numpy()
