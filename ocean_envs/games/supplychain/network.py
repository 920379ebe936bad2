"""Reads the ``network`` argument: who supplies whom, and the terms that a point has of its own."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ocean_envs.core.config import Argument, describe, suggest
from ocean_envs.games.supplychain.rules import MOST_POINTS

NAMED = {
    "single": "shop()",
    "beer": "factory > distributor > wholesaler > retailer",
    "tree": "plant > north, south; north > leeds, york; south > bath, kent",
}
MOST_CHARACTERS = 20_000
_POINT = re.compile(r"([A-Za-z]\w{0,15})\s*(?:\(([^()]*)\))?", re.ASCII)


@dataclass
class Place:
    name: str
    supplier: str | None = None
    terms: dict[str, Any] = field(default_factory=dict)
    tier: int = 0  # the most links between it and a shop


class Network:
    """The points from the shops up, tier by tier, and within a tier as they were first named."""

    def __init__(self, text: str, arguments: Mapping[str, Argument]) -> None:
        self.arguments = arguments
        try:
            self.places = _in_tiers(_read(text, arguments))
        except (ValueError, TypeError) as error:
            raise ValueError(f"network: {error}") from None
        self.names = [place.name for place in self.places]
        self.shops = sum(not place.tier for place in self.places)
        self.suppliers = [
            self.names.index(place.supplier) if place.supplier else -1 for place in self.places
        ]

    def __len__(self) -> int:
        return len(self.places)

    def customers(self, point: int) -> list[int]:
        return [i for i, supplier in enumerate(self.suppliers) if supplier == point]

    def shops_under(self, point: int) -> list[int]:
        return [shop for i in self.customers(point) for shop in self.shops_under(i)] or [point]

    def links(self) -> list[tuple[int, int, int, int]]:
        """For the rules: a point's supplier, first customer, next sibling and tier. -1 is none."""
        return [
            (
                supplier,
                min(self.customers(i), default=-1),
                min((other for other in self.customers(supplier) if other > i), default=-1),
                self.places[i].tier,
            )
            for i, supplier in enumerate(self.suppliers)
        ]

    def own_terms(self) -> list[list[tuple[float, float, bool]]]:
        """For the rules: each point's range for each term, or NaN, and whether it is whole."""
        return [
            [
                (*each.limits(place.terms[name]), each.kind is int)
                if name in place.terms
                else (math.nan, math.nan, False)
                for name, each in self.arguments.items()
            ]
            for place in self.places
        ]


def chain_of(count: int) -> str:
    """The text of a chain of so many points."""
    if count in (1, 4):
        return "single" if count == 1 else "beer"
    return " > ".join([*(f"depot{tier}" for tier in range(count - 1, 0, -1)), "shop"])


def _read(text: str, arguments: Mapping[str, Argument]) -> dict[str, Place]:
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"it has over {MOST_CHARACTERS:,} characters")
    lines = re.split(r"[;\r\n]", re.sub(r"#[^\r\n]*", "", text))
    lines = [line.strip() for line in lines if line.strip()]
    if lines and lines[0].lower() in NAMED:
        lines[:1] = NAMED[lines[0].lower()].split(";")
    elif not any(sign in "".join(lines) for sign in ">("):
        raise ValueError(
            f'{describe(text)} is neither links, such as "depot > shop", nor a name. '
            + suggest(text, NAMED)
        )
    places: dict[str, Place] = {}
    for line in lines:
        above: list[Place] = []
        for group in line.split(">"):
            below = [_place(each, places, arguments) for each in _split(group)]
            for supplier in above:
                for customer in below:
                    _link(supplier, customer)
            above = below
    return places


def _split(text: str) -> list[str]:
    """At the commas that are outside all brackets."""
    parts, depth = [""], 0
    for char in text:
        depth += (char in "([") - (char in ")]")
        if char == "," and not depth:
            parts.append("")
        else:
            parts[-1] += char
    return [part.strip() for part in parts]


def _place(text: str, places: dict[str, Place], arguments: Mapping[str, Argument]) -> Place:
    if not (found := _POINT.fullmatch(text)):
        raise ValueError(
            f"{describe(text)} is not a point. Write a name of up to 16 letters, digits and "
            "underscores, with any terms after it, as in shop(lead_time=1, demand_mean=[2, 8])"
        )
    place = places.setdefault(found[1], Place(found[1]))
    if len(places) > MOST_POINTS:
        raise ValueError(f"it has over {MOST_POINTS} points")
    for term in filter(None, _split(found[2] or "")):
        name, _, value = (part.strip() for part in term.partition("="))
        if name not in arguments:
            raise ValueError(f"a point has no term {describe(name)}. {suggest(name, arguments)}")
        if name in place.terms:
            raise ValueError(f"{place.name} is given {name} twice")
        try:
            place.terms[name] = arguments[name].parse(value)
        except ValueError as error:
            raise ValueError(f"at {place.name}, {error}") from None
    return place


def _link(supplier: Place, customer: Place) -> None:
    if customer.supplier not in (None, supplier.name):
        raise ValueError(
            f"{customer.name} has two suppliers, {customer.supplier} and {supplier.name}, "
            "but a point can have only one"
        )
    customer.supplier = supplier.name


def _in_tiers(places: dict[str, Place]) -> list[Place]:
    for start in places.values():
        place, tier = start, 0
        while place.supplier:
            place, tier = places[place.supplier], tier + 1
            place.tier = max(place.tier, tier)
            if tier > len(places):
                raise ValueError(f"{place.name} supplies itself, through a loop")
    tops = [place.name for place in places.values() if not place.supplier]
    if len(tops) > 1:
        raise ValueError(f"nothing links {tops[0]} and {tops[1]}: only the top has no supplier")
    return sorted(places.values(), key=lambda place: place.tier)
