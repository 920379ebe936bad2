"""A comparison, for the terminal."""

from ocean_envs.evaluation.tables import table

from .comparison import Comparison, number


def summarise(comparison: Comparison) -> None:
    rows, several = [], len(comparison.results) > 1
    for name, task in comparison.tasks.items():
        found = comparison.rows(name)
        for row in found if len(found) > several else ():  # what has no rival is in the report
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
    print(*comparison.notes(), sep="\n")
