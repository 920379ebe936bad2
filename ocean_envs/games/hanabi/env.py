"""Build five fireworks together, holding cards that only the others can see. A port of Hanabi.

In turn, each player discards a card, plays one, or spends a token on a hint: all of another
player's cards of one colour, or of one rank. A discard wins a token back. A card that is the next
of its colour's firework scores 1, and a 5 also wins a token. Any other costs a life.

Once the deck is empty, everyone has one more turn. The loss of the last life ends the game with a
score of 0, and so does an illegal move. Every reward is the change in the score, for all.
"""

from enum import IntEnum

import numpy as np
from gymnasium import spaces

from ocean_envs.core import scene as s
from ocean_envs.core.game import Arrays, expect
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.rules import Agent, Array, Config, Rng, Struct, arg, below, int8

MOST = 5  # players, cards in a hand, colours and ranks
MOST_CARDS = 50


class Move(IntEnum):  # in the order of an observation
    PLAY = 0
    DISCARD = 1
    COLOR_HINT = 2
    RANK_HINT = 3
    NONE = 4


class Arguments(Config):
    num_players: int = arg(2, "learners and bots together", low=2, high=MOST)
    colors: int = arg(5, "one firework each", low=1, high=MOST)
    ranks: int = arg(5, "cards in a firework", low=2, high=MOST)
    hand_size: int = arg(0, "0 is 5 cards, or 4 for four players or more", low=0, high=MOST)
    max_information_tokens: int = arg(8, "for hints", low=1, high=100)
    max_life_tokens: int = arg(3, "the misplays that lose the game", low=1, high=100)
    random_start_player: bool = arg(False, "whether anyone may begin, and not only the first")
    forfeit: float = arg(1.0, "the share of the rewards that a loss takes back", low=0, high=1)

    def check(self) -> None:
        if self.num_players * hand_size(self) > deck_size(self):
            raise ValueError(f"a deck of {deck_size(self)} cards cannot fill these players' hands")


class Card(Struct):
    color: int8
    rank: int8  # from 0


class Held(Struct):
    """A card in a hand, and what the hints so far say of it."""

    card: Card
    colors: int8  # a bit for each that it may have
    ranks: int8
    color_told: bool
    rank_told: bool


class Hand(Struct):
    cards: Array[Held, MOST]  # the oldest first
    size: int8


class LastMove(Struct):
    move: Move
    player: int8
    target: int8
    value: int8  # the colour or rank of a hint, or the place of a card
    touched: int8  # a bit for each card that a hint pointed at
    card: Card
    scored: bool
    won_token: bool


class State(Struct):
    deck: Array[Card, MOST_CARDS]  # the top card is the last of those that are left
    cards_left: int8
    hands: Array[Hand, MOST]
    fireworks: Array[int8, MOST]
    discards: Array[int8, MOST, MOST]
    tokens: int8
    lives: int8
    last_turns: int8
    to_move: int8
    last: LastMove


def hand_size(args: Arguments) -> int:
    return args.hand_size if args.hand_size else 5 if args.num_players < 4 else 4


def copies_of(rank: int, args: Arguments) -> int:
    return 3 if rank == 0 else 1 if rank == args.ranks - 1 else 2


def deck_size(args: Arguments) -> int:
    return 2 * args.colors * args.ranks


def observation_space(args: Arguments) -> spaces.Box:
    kinds, held = args.colors * args.ranks, args.num_players * hand_size(args)
    hands = (held - hand_size(args)) * kinds + args.num_players
    board = deck_size(args) - held + kinds + args.max_information_tokens + args.max_life_tokens
    last = 2 * args.num_players + 4 + args.colors + args.ranks + 2 * hand_size(args) + kinds + 2
    knowledge = held * (kinds + args.colors + args.ranks)
    return spaces.Box(0, 1, (hands + board + deck_size(args) + last + knowledge,), np.int8)


def state_space(args: Arguments) -> spaces.Box:
    size = hand_size(args) * args.colors * args.ranks + observation_space(args).shape[0]
    return spaces.Box(0, 1, (size,), np.int8)


def action_space(args: Arguments) -> spaces.Discrete:
    return spaces.Discrete(
        2 * hand_size(args) + (args.num_players - 1) * (args.colors + args.ranks)
    )


def num_seats(args: Arguments) -> int:
    return args.num_players


seats = (2, MOST)
cooperative = True
fixed = ("num_players", "colors", "ranks", "hand_size", "max_information_tokens", "max_life_tokens")
training_aids = ("forfeit",)


def reset(state: State, rng: Rng, args: Arguments) -> None:
    for color in range(args.colors):
        for rank in range(args.ranks):
            for _ in range(copies_of(rank, args)):
                place = below(rng, state.cards_left + 1)
                state.deck[state.cards_left] = state.deck[place]
                state.deck[place] = Card(color=color, rank=rank)
                state.cards_left += 1
    for player in range(args.num_players):
        for _ in range(hand_size(args)):
            draw(state, state.hands[player], args)
    state.tokens, state.lives = args.max_information_tokens, args.max_life_tokens
    state.last_turns, state.last.move = args.num_players, Move.NONE
    state.to_move = below(rng, args.num_players) if args.random_start_player else 0


def draw(state: State, hand: Hand, args: Arguments) -> None:
    state.cards_left -= 1
    held = Held(colors=(1 << args.colors) - 1, ranks=(1 << args.ranks) - 1)
    held.card = state.deck[state.cards_left]
    hand.cards[hand.size] = held
    hand.size += 1


def turn(state: State) -> int:
    return state.to_move


def meaning(action: int, seat: int, args: Arguments) -> tuple[int, int, int]:
    """The move, whose hand it is about, and its card's place or its hint's value."""
    size, color_hints = hand_size(args), (args.num_players - 1) * args.colors
    if action < 2 * size:
        return (Move.DISCARD if action < size else Move.PLAY), seat, action % size
    if action < 2 * size + color_hints:
        offset, color = divmod(action - 2 * size, args.colors)
        return Move.COLOR_HINT, (seat + 1 + offset) % args.num_players, color
    offset, rank = divmod(action - 2 * size - color_hints, args.ranks)
    return Move.RANK_HINT, (seat + 1 + offset) % args.num_players, rank


def hint_action(move: int, offset: int, value: int, args: Arguments) -> int:
    """The reverse, for a hint to the player who is ``offset`` seats on."""
    if move == Move.COLOR_HINT:
        return 2 * hand_size(args) + (offset - 1) * args.colors + value
    return (
        2 * hand_size(args)
        + (args.num_players - 1) * args.colors
        + (offset - 1) * args.ranks
        + value
    )


def touched_by(hand: Hand, move: int, value: int) -> int:
    touched = 0
    for place in range(hand.size):
        card = hand.cards[place].card
        touched |= ((card.color if move == Move.COLOR_HINT else card.rank) == value) << place
    return touched


def is_legal(state: State, move: int, hand: Hand, value: int, args: Arguments) -> bool:
    if move in (Move.COLOR_HINT, Move.RANK_HINT):
        return state.tokens > 0 and touched_by(hand, move, value) != 0
    return value < hand.size and (move == Move.PLAY or state.tokens < args.max_information_tokens)


def step(state: State, seat: int, action: int, agents: Array[Agent], args: Arguments) -> None:
    move, target, value = meaning(action, seat, args)
    hand, before = state.hands[target], score_of(state)
    state.last_turns -= state.cards_left == 0
    state.last = LastMove(move=move, player=seat, target=target, value=value)
    if not is_legal(state, move, hand, value, args):
        state.lives, state.last.move = 0, Move.NONE
    elif move in (Move.PLAY, Move.DISCARD):
        lay_down(state, hand, move, value, args)
    else:
        give_hint(state, hand, move, value)
    score = score_of(state)
    over = state.lives == 0 or state.last_turns == 0 or score == args.colors * args.ranks
    if not over and state.cards_left and hand.size < hand_size(args):
        draw(state, hand, args)
    state.to_move = (seat + 1) % args.num_players
    for agent in agents:
        agent.reward += (score - before) * (1.0 if state.lives else args.forfeit)
        agent.score, agent.terminated = score, over


def score_of(state: State) -> int:
    return sum(state.fireworks) if state.lives else 0


def lay_down(state: State, hand: Hand, move: int, place: int, args: Arguments) -> None:
    last = state.last
    last.card = hand.cards[place].card
    color, rank = last.card.color, last.card.rank
    for later in range(place + 1, hand.size):
        hand.cards[later - 1] = hand.cards[later]
    hand.size -= 1
    last.scored = move == Move.PLAY and state.fireworks[color] == rank
    if last.scored:
        state.fireworks[color] += 1
    else:
        state.discards[color][rank] += 1
        state.lives -= move == Move.PLAY
    earned = move == Move.DISCARD or (last.scored and rank == args.ranks - 1)
    last.won_token = earned and state.tokens < args.max_information_tokens
    state.tokens += last.won_token


def give_hint(state: State, hand: Hand, move: int, value: int) -> None:
    state.tokens -= 1
    state.last.touched = touched_by(hand, move, value)
    for place in range(hand.size):
        held, is_meant = hand.cards[place], state.last.touched >> place & 1
        possible = 1 << value if is_meant else ~(1 << value)
        if move == Move.COLOR_HINT:
            held.colors &= possible
            held.color_told = held.color_told or is_meant == 1
        else:
            held.ranks &= possible
            held.rank_told = held.rank_told or is_meant == 1


def legal_actions(state: State, seat: int, mask: Array[int8], args: Arguments) -> None:
    size = hand_size(args)
    for place in range(state.hands[seat].size):
        mask[place], mask[size + place] = state.tokens < args.max_information_tokens, 1
    for offset in range(1, args.num_players if state.tokens else 0):
        hand = state.hands[(seat + offset) % args.num_players]
        for place in range(hand.size):
            card = hand.cards[place].card
            mask[hint_action(Move.COLOR_HINT, offset, card.color, args)] = 1
            mask[hint_action(Move.RANK_HINT, offset, card.rank, args)] = 1


# The standard observation. Each function writes its part at `at`, and returns where that ends.


def observe(state: State, seat: int, out: Array[int8], args: Arguments) -> None:
    show_table(state, seat, out, 0, args)


def observe_state(state: State, out: Array[int8], args: Arguments) -> None:
    """The hand of the player to move, and then what that player sees."""
    show_table(state, state.to_move, out, show_hand(state.hands[state.to_move], out, 0, args), args)


def show_table(state: State, seat: int, out: Array[int8], at: int, args: Arguments) -> None:
    for offset in range(1, args.num_players):
        at = show_hand(state.hands[(seat + offset) % args.num_players], out, at, args)
    for offset in range(args.num_players):
        out[at + offset] = state.hands[(seat + offset) % args.num_players].size < hand_size(args)
    most_left = deck_size(args) - args.num_players * hand_size(args)
    at = show_count(state.cards_left, most_left, out, at + args.num_players)
    for color in range(args.colors):
        if state.fireworks[color]:
            out[at + state.fireworks[color] - 1] = 1
        at += args.ranks
    at = show_count(state.tokens, args.max_information_tokens, out, at)
    at = show_count(state.lives, args.max_life_tokens, out, at)
    for color in range(args.colors):
        for rank in range(args.ranks):
            at = show_count(state.discards[color][rank], copies_of(rank, args), out, at)
    at = show_last_move(state.last, seat, out, at, args)
    for offset in range(args.num_players):
        at = show_knowledge(state.hands[(seat + offset) % args.num_players], out, at, args)


def show_count(count: int, most: int, out: Array[int8], at: int) -> int:
    for i in range(min(count, most)):
        out[at + i] = 1
    return at + most


def show_hand(hand: Hand, out: Array[int8], at: int, args: Arguments) -> int:
    for place in range(hand.size):
        card = hand.cards[place].card
        out[at + (place * args.colors + card.color) * args.ranks + card.rank] = 1
    return at + hand_size(args) * args.colors * args.ranks


def show_last_move(last: LastMove, seat: int, out: Array[int8], at: int, args: Arguments) -> int:
    target = at + args.num_players + 4
    hint = target + args.num_players
    touched = hint + args.colors + args.ranks
    card = touched + 2 * hand_size(args)
    outcome = card + args.colors * args.ranks
    if last.move != Move.NONE:
        out[at + (last.player - seat) % args.num_players] = out[
            at + args.num_players + last.move
        ] = 1
    if last.move in (Move.COLOR_HINT, Move.RANK_HINT):
        out[target + (last.target - seat) % args.num_players] = 1
        out[hint + args.colors * (last.move == Move.RANK_HINT) + last.value] = 1
        for place in range(hand_size(args)):
            out[touched + place] = last.touched >> place & 1
    elif last.move != Move.NONE:
        out[touched + hand_size(args) + last.value] = 1
        out[card + last.card.color * args.ranks + last.card.rank] = 1
        out[outcome], out[outcome + 1] = last.scored, last.scored and last.won_token
    return outcome + 2


def show_knowledge(hand: Hand, out: Array[int8], at: int, args: Arguments) -> int:
    kinds = args.colors * args.ranks
    for place in range(hand.size):
        held, start = hand.cards[place], at + place * (kinds + args.colors + args.ranks)
        for rank in range(args.ranks):
            if held.ranks >> rank & 1:
                for color in range(args.colors):
                    out[start + color * args.ranks + rank] = held.colors >> color & 1
        out[start + kinds + held.card.color] = held.color_told
        out[start + kinds + args.colors + held.card.rank] = held.rank_told
    return at + hand_size(args) * (kinds + args.colors + args.ranks)


# The bot, which never looks at its own cards


def odds(state: State, seat: int, held: Held, args: Arguments) -> tuple[float, float]:
    """That a card of this player's can be played now, and that it never can."""
    unseen = Array[int, MOST, MOST]()
    for offset in range(1, args.num_players):
        hand = state.hands[(seat + offset) % args.num_players]
        for place in range(hand.size):
            unseen[hand.cards[place].card.color][hand.cards[place].card.rank] -= 1
    total = playable = spent = 0
    for color in range(args.colors):
        for rank in range(args.ranks):
            played = rank < state.fireworks[color]
            count = (
                unseen[color][rank] + copies_of(rank, args) - state.discards[color][rank] - played
            )
            count *= held.colors >> color & held.ranks >> rank & 1
            total += count
            playable += count * (rank == state.fireworks[color])
            spent += count * played
    return playable / max(total, 1), spent / max(total, 1)


def useful_hint(state: State, seat: int, args: Arguments) -> int:
    """What a player has yet to be told of a card that they can play, or -1."""
    for offset in range(1, args.num_players):
        hand = state.hands[(seat + offset) % args.num_players]
        for place in range(hand.size):
            held = hand.cards[place]
            if state.fireworks[held.card.color] == held.card.rank and not held.rank_told:
                return hint_action(Move.RANK_HINT, offset, held.card.rank, args)
            if state.fireworks[held.card.color] == held.card.rank and not held.color_told:
                return hint_action(Move.COLOR_HINT, offset, held.card.color, args)
    return -1


def bot(state: State, seat: int, args: Arguments) -> int:
    """Plays a likely card, or else hints at one, or else discards the least wanted."""
    hand, best, worst, likeliest, least = state.hands[seat], 0, 0, -1.0, -9.0
    for place in range(hand.size):
        held = hand.cards[place]
        playable, spent = odds(state, seat, held, args)
        if playable > likeliest:
            best, likeliest = place, playable
        unwanted = 9.0 if spent == 1 else -1.0 * held.color_told - held.rank_told
        if unwanted > least:
            worst, least = place, unwanted
    needed = 1.0 if state.lives == 1 else 0.6 if state.cards_left else 0.01
    if likeliest >= needed:
        return hand_size(args) + best
    hint = useful_hint(state, seat, args) if state.tokens else -1
    if hint >= 0:
        return hint
    if state.tokens < args.max_information_tokens:
        return worst
    return hint_action(
        Move.RANK_HINT, 1, state.hands[(seat + 1) % args.num_players].cards[0].card.rank, args
    )


# Snapshots


def bounds(args: Arguments) -> dict[str, tuple[int, int]]:
    cards = ("deck", "hands.cards.card", "last.card")
    players = dict.fromkeys(("to_move", "last.player", "last.target"), (0, args.num_players - 1))
    return players | {
        **{f"{card}.color": (0, args.colors - 1) for card in cards},
        **{f"{card}.rank": (0, args.ranks - 1) for card in cards},
        "cards_left": (0, deck_size(args) - args.num_players * hand_size(args)),
        "hands.size": (0, hand_size(args)),
        "fireworks": (0, args.ranks),
        "discards": (0, MOST_CARDS),
        "tokens": (0, args.max_information_tokens),
        "lives": (0, args.max_life_tokens),
        "last_turns": (0, args.num_players),
        "last.value": (0, MOST - 1),
    }


def check_state(arrays: Arrays) -> None:
    state, over = arrays["state"], arrays["agents"]["terminated"][:, 0] != 0
    expect(over | ((state["lives"] > 0) & (state["last_turns"] > 0)), "a life and a turn left")


# Looks and keys. A card is two cells, its colour above its rank, so that a click says which.

title = "Hanabi"
agent_name = "player"
fps = 1
PAINTS = (s.RED, s.YELLOW, s.GREEN, s.WHITE, s.BLUE)
NAMES = ("red", "yellow", "green", "white", "blue")
FELT = s.Tile((22, 48, 44))
keys = Keys(
    [Key(str(place + 1), f"play {place + 1}") for place in range(MOST)], "turns", pointing=True
)


def key_action(held: frozenset[str], args: Arguments) -> int:
    place = min((int(label[-1]) for label in held), default=1) - 1
    return hand_size(args) + min(place, hand_size(args) - 1)


def cell_action(x: int, y: int, state: State, seat: int, args: Arguments) -> int | None:
    offset, line = divmod(y, 3)
    hand = state.hands[(seat + offset) % args.num_players]
    if offset >= args.num_players or line == 2 or x >= hand.size:
        return None
    if offset == 0:
        return x if line else hand_size(args) + x
    card = hand.cards[x].card
    if line:
        return hint_action(Move.RANK_HINT, offset, card.rank, args)
    return hint_action(Move.COLOR_HINT, offset, card.color, args)


def _block(x: int, y: int, color: s.Color, label: str) -> s.Pieces:
    return s.Pieces((x, y), s.Tile(color, label[:2].ljust(2), "block", label))


def _told(last: LastMove) -> str:
    if last.move in (Move.PLAY, Move.DISCARD):
        verb = (
            "discarded" if last.move == Move.DISCARD else "played" if last.scored else "misplayed"
        )
        return f"player {last.player} {verb} {NAMES[last.card.color]} {last.card.rank + 1}"
    hint = NAMES[last.value] if last.move == Move.COLOR_HINT else last.value + 1
    return (
        "" if last.move == Move.NONE else f"player {last.player} told player {last.target}: {hint}"
    )


def scene(state: State, seat: int, agent: Agent, args: Arguments) -> s.Scene:
    shapes: list[s.Shape] = []
    for offset in range(args.num_players):
        hand = state.hands[(seat + offset) % args.num_players]
        for x in range(hand.size):
            held, y = hand.cards[x], 3 * offset
            color, number = held.card.color, str(held.card.rank + 1)
            paint = PAINTS[color] if offset or held.color_told else s.SLATE
            shapes.append(_block(x, y, paint, NAMES[color][0].upper() if paint != s.SLATE else "?"))
            shapes.append(_block(x, y + 1, paint, number if offset or held.rank_told else "?"))
            marks = [
                (x + 0.16, y + 0.16 + i) for i in (0, 1) if (held.color_told, held.rank_told)[i]
            ]
            shapes.append(s.Circles(np.reshape(marks, (-1, 2)), 0.07, s.NIGHT))
    for color in range(args.colors):
        shapes.append(_block(MOST + 1 + color, 0, PAINTS[color], str(state.fireworks[color])))
        for rank in range(args.ranks):
            lost = f"{rank + 1}" * state.discards[color][rank]
            shapes.append(s.Text((MOST + 1.5 + color, 1.8 + 0.6 * rank), lost, 0.3, PAINTS[color]))
    return s.Scene(
        tiles=np.zeros((3 * args.num_players - 1, MOST + 1 + args.colors), np.uint8),
        palette={0: FELT},
        shapes=shapes,
        status=_told(state.last) or "your cards are on top",
        panel=[
            s.Meter("score", agent.score, args.colors * args.ranks, s.GREEN),
            s.Meter("hints", state.tokens, args.max_information_tokens, s.BLUE),
            s.Meter("lives", state.lives, args.max_life_tokens, s.RED),
            s.Entry("deck", state.cards_left),
            s.Heading("Click a card"),
            s.Entry("yours", "play / discard"),
            s.Entry("theirs", "colour / rank"),
        ],
    )
