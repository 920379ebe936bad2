"""`write FOLDER` stores a snapshot of each game, and `resume FOLDER` plays on from each.

Run the two on different platforms. A file's name ends with the digest of the play that follows.
"""

import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1]))

import gymnasium as gym

from ocean_envs import registry
from ocean_envs.cli import run_command
from ocean_envs.files import write_whole
from ocean_envs.runtime.registration import make_game
from tests.stored import VARIED
from tests.support import GAME_IDS, play_on

STEPS = 60


def main(words: list[str]) -> None:
    if len(words) != 2 or words[0] not in ("write", "resume"):
        raise ValueError(__doc__)
    folder = Path(words[1])
    for game_id in GAME_IDS:
        agents = make_game(registry.find(game_id), {}, natural=True).num_agents
        arguments = {"num_agents": agents} | VARIED.get(game_id, {})
        envs: Any = gym.make_vec(game_id, 2 * arguments["num_agents"], **arguments)
        name = game_id.removeprefix("Ocean/")
        if words[0] == "write":
            folder.mkdir(exist_ok=True)
            envs.reset(seed=1)
            play_on(envs, STEPS)
            snapshot = envs.snapshot()
            write_whole(folder / f"{name}.{play_on(envs, STEPS)}", snapshot)
            continue
        (path,) = folder.glob(f"{name}.*")
        envs.restore(path.read_bytes())
        if play_on(envs, STEPS) != path.suffix[1:]:
            raise ValueError(f"{game_id} goes on differently here")
    print(f"{words[0]}: {len(GAME_IDS)} games, on {sys.platform}")


if __name__ == "__main__":
    run_command(main)
