"""``ocean train``"""

from ocean_envs import training
from ocean_envs.training.command import train_from_flags


def main(words: list[str]) -> int:
    train_from_flags(training.train, words, "ocean train")
    return 0
