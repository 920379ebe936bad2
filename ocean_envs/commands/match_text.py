"""The results of a match as lines of text."""

from ocean_envs.evaluation.cross_table import heading, listed, mean_of, short
from ocean_envs.evaluation.scores import Results
from ocean_envs.evaluation.tables import table

FEW_GAMES = 30


def text(results: Results) -> str:
    tables = _cross_play_tables if results["cooperative"] else _rating_tables
    return "\n\n".join([*tables(results), "\n".join(notes(results))])


def _rating_tables(results: Results) -> list[str]:
    sure = f"{results['confidence']:.0%} interval"
    cells = ["{wins:,}", "{draws:,}", "{losses:,}", "{score:.1%}", "{repeats:,}"]
    pairs = [
        [" v ".join(pair["players"]), *(cell.format(**pair) for cell in cells)]
        for pair in results["pairs"]
    ]
    players = []
    for player in results["players"]:
        span = "" if player["name"] == results["anchor"] else _span(player["interval"])
        players.append([player["name"], str(round(player["rating"])), span])
        if player["lead"] is not None:
            players[-1] += [str(round(player["lead"])), _span(player["lead_interval"])]
    return [
        table(["", "wins", "draws", "losses", "score", "repeats"], pairs),
        table(["", "rating", sure, "lead on the next", sure], players),
    ]


def _cross_play_tables(results: Results) -> list[str]:
    names, cells = [each["name"] for each in results["players"]], map(mean_of, results["pairs"])
    matrix = [[name, *(next(cells) for _ in names)] for name in names]
    keys = ("self_play", "cross_play", "gap")
    players = [[each["name"], *(mean_of(each[key]) for key in keys)] for each in results["players"]]
    measure = results["measure"].replace("_", " ")
    return [
        table([measure, *names], matrix),
        table(["", "self-play", "cross-play", "gap"], players),
    ]


def notes(results: Results) -> list[str]:
    """What was played, and whatever a reader must know before trusting the numbers."""
    pairs, unit = results["pairs"], "contests" if results["uneven_teams"] else "games"
    games, repeats, early, cut_off = (
        sum(pair.get(name, 0) for pair in pairs)
        for name in ("games", "repeats", "ended_in_opening", "cut_off")
    )
    lines = [f"{heading(results)}."]
    if results["cooperative"]:
        row, column = (short(", ".join(seats)) for seats in results["seats"])
        lines.append(f"The row plays {row}, and the column {column}.")
        lines.append(f"Figures are means over seats, with {results['confidence']:.0%} intervals.")
    elif results["uneven_teams"]:
        lines.append("The teams are uneven, so both seatings of a start make one contest.")
    if repeats:
        lines.append(f"Dropped {repeats:,} of {games + repeats:,} {unit} as repeats of others.")
    if early:
        lines.append(f"Dropped {early:,} {unit} that ended within the opening.")
    if cut_off and not (results["cooperative"] and cut_off == games):  # as in a game of one length
        lines.append(
            f"{cut_off:,} of {games:,} {unit} were cut off by the time limit "
            f"({results['step_limit']:,} steps), and count as they stood."
        )
    if any(pair["games"] < min(FEW_GAMES, pair.get("repeats", 0)) for pair in pairs):
        lines.append("Some pairs have few distinct games. A longer --opening gives more.")
    for player in results["players"]:
        if player.get("trained_with"):
            trained = listed(player["trained_with"])
            lines.append(f"{player['name']} was trained with {trained}, unlike this match.")
    return lines


def _span(interval: list[float]) -> str:
    return f"{round(interval[0])} to {round(interval[1])}"
