"""BenchMARL's MAPPO on a particle task: ``python examples/benchmarl_mappo.py [--original]``.

BenchMARL finds a task by its module in PettingZoo, which mpe2 has left. So either package needs
this one subclass, and the two differ in the line that makes the environment.
"""

import argparse
import tempfile
import time
from typing import Any

from benchmarl.algorithms import MappoConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Callback, Experiment, ExperimentConfig
from benchmarl.models.mlp import MlpConfig
from torchrl.envs import PettingZooWrapper

import ocean_envs


class Spread(PettingZooClass):
    def get_env_fun(self, num_envs: int, continuous_actions: bool, seed: Any, device: Any) -> Any:
        arguments = self.config | {"continuous_actions": continuous_actions}
        original = arguments.pop("original")

        def make() -> Any:
            if original:
                from mpe2 import simple_spread_v4

                env = simple_spread_v4.parallel_env(**arguments)
            else:
                env = ocean_envs.parallel_env("Ocean/simple_spread-v4", **arguments)
            return PettingZooWrapper(
                env, categorical_actions=True, return_state=True, seed=seed, device=device
            )

        return make


class Printer(Callback):
    started = time.perf_counter()

    def on_batch_collected(self, batch: Any) -> None:
        seconds = time.perf_counter() - self.started
        print(f"seconds {seconds:.1f} return {self.experiment.mean_return:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--original", action="store_true", help="use mpe2")
    parser.add_argument("--frames", type=int, default=120_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    config = ExperimentConfig.get_from_yaml()
    config.max_n_frames, config.loggers, config.evaluation = args.frames, [], False
    task = Spread("SIMPLE_SPREAD", {"N": 3, "max_cycles": 25, "original": args.original})
    with tempfile.TemporaryDirectory() as config.save_folder:
        Experiment(
            task,
            MappoConfig.get_from_yaml(),
            MlpConfig.get_from_yaml(),
            args.seed,
            config,
            callbacks=[Printer()],
        ).run()


if __name__ == "__main__":
    main()
