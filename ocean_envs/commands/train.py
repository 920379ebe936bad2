"""``ocean train``"""

from ocean_envs import training


def main(words: list[str]) -> int:
    training.train_from_flags(training.train, words, "ocean train")
    return 0
