"""A comparison, for the terminal."""

from ocean_envs.evaluation.tables import table

from .comparison import Comparison, number


def summarise(comparison: Comparison) -> None:
    rows, several = [], len(comparison.results) > 1
    for name, task in comparison.tasks.items():
        for row in comparison.rows(name):
            ends = [number(task.random), number(task.bot)]
            rows.append([name, *[row.label] * several, row.steps, *ends, row.raw, row.score])
    head = ["task", *["results"] * several, "steps", "random", "bot", "policy", "score"]
    print("", table(head, rows, 1 + several), sep="\n")
    if count := len(comparison.shared):
        print(f"\nInterquartile mean over {count} of the tasks:")
        for label in comparison.results:
            print(f"  {comparison.aggregates(label)['interquartile mean']}  {label}")
        for (ours, theirs), chance in comparison.improvements().items():
            print(f"The chance that a run of {ours} beats one of {theirs}: {chance}")
    if any(each.seeds > 1 for each in comparison.results.values()):
        print("In brackets are 95% intervals, which allow for outcomes that few seeds can miss.")
    for note in comparison.notes():
        print(note)
