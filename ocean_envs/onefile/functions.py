"""Respells one function of the rules, for the types that it is called with."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from ocean_envs.core import rules
from ocean_envs.core.structs import alike, is_array, is_struct
from ocean_envs.onefile import values as v
from ocean_envs.onefile.calls import Calls, used_as_targets
from ocean_envs.onefile.expressions import as_truth, loaded
from ocean_envs.onefile.mistakes import RulesError
from ocean_envs.onefile.values import NUMBERS, Value, call, in_words, literal, widened

if TYPE_CHECKING:
    from ocean_envs.onefile.module import Module

MOST_LOCAL_BYTES = 2**16  # they lie on a thread's stack
_MOST_UNROLLED = 64  # laps, as build.py tells the compiler
_RAISED = (AssertionError, IndexError, NotImplementedError, OverflowError, RuntimeError, ValueError)
#: The result of a function that can fail, by the type that it returns.
_ON_FAILURE = {None: "except -1", bool: "except -1", int: "except? RARE", float: "except? RARE"}


class Line(NamedTuple):
    depth: int
    code: str
    #: Its line in the game's file.
    source: int


class Items(NamedTuple):
    """What a ``for`` goes through."""

    length: Value
    #: From a position, its value, or a list of them to unpack.
    item: Callable[[Value], Any]


class Function(Calls):
    """It is read again until the types of its locals and of its result have stopped widening."""

    def __init__(
        self, module: Module, node: ast.FunctionDef, name: str, parameters: dict[str, Any]
    ) -> None:
        self.module, self.node, self.name, self.parameters = module, node, name, parameters
        self.title = getattr(node, "within", node.name)
        self.local_names = {*parameters, *(each.id for each in _bound_in(node))}
        self.types, self.spellings = dict(parameters), dict[str, str]()
        #: Locals that hold a struct or an array, and those that only name one.
        self.own: set[str] = set()
        self.owners = {name: frozenset[str]() for name in parameters}
        self.result: Any = float if node.returns and ast.unparse(node.returns) == "float" else None
        self.copies_result = self.acts = False

    @property
    def returns_in_place(self) -> bool:
        """Whether its first parameter is where its result goes. C could not signal a failure
        beside a tuple or a struct."""
        return self.copies_result or (self.fails and isinstance(self.result, tuple))

    def read(self) -> None:
        before = None
        while before != (now := (dict(self.types), dict(self.owners), self.result, self.fails)):
            before = now
            self.lines: list[Line] = []
            self.temporaries: dict[str, tuple[Any, bool]] = {}
            #: The locals that surely have a value here, or None where no line can be reached.
            self.known: set[str] | None = set(self.parameters)
            self.breaks: list[list[set[str]]] = []
            self.overwritten: set[str] = set()
            self.depth, self.line = 0, self.node.lineno
            self.work, self.repeats, self.counters = 0, 1, set()
            self.module.seen[self] = {}
            self.block(self.node.body)
            if self.known is not None and self.result is not None:
                self.refuse(self.node, f"{self.title} can end with no result. Add a last return")

    def text(self) -> list[Line]:
        """The whole definition."""
        module, result, at = self.module, self.result, self.node.lineno
        parameters = [module.declared(x, self.spelling(name)) for name, x in self._parameters()]
        if self.returns_in_place:
            parameters.insert(0, f"{module.spelled(result)}* _result")
        by_address = self.returns_in_place or v.is_view(result)
        spelled = module.spelled(result._item if is_array(result) else result) + "*" * by_address
        ending = _ON_FAILURE.get(result, "except NULL") if self.fails else "noexcept"
        spelled = "int" if self.fails and result is None else spelled
        head = [f"cdef inline {spelled} {self.name}({', '.join(parameters)}) {ending} nogil:"]
        if len(head[0]) > 100:
            head = [f"cdef inline {spelled} {self.name}(", f"    {', '.join(parameters)}"]
            head.append(f") {ending} nogil:")
        notes = (ast.get_docstring(self.node) or "").splitlines()
        declared = {
            self.spelling(name): (kind, name in self.own)
            for name, kind in self.types.items()
            if name not in self.parameters
        }
        declarations = [
            f"cdef {module.declared(kind, name, own)}"
            for name, (kind, own) in (declared | self.temporaries).items()
        ]
        return [
            *(Line(0, code, at) for code in head),
            *(Line(1, code, at) for code in (*(f"# {x}".strip() for x in notes), *declarations)),
            *self.lines,
            *[Line(1, "return 0", at)] * (self.fails and self.known is not None),
        ]

    def _parameters(self) -> list[tuple[str, Any]]:
        return [(name, self.types[name]) for name in self.parameters]

    # Locals

    def spelling(self, name: str) -> str:
        if name not in self.spellings:
            self.spellings[name] = self.module.local_name(name, self.spellings.values())
        return self.spellings[name]

    def local(self, node: ast.Name) -> Value:
        name = node.id
        if (self.known is not None and name not in self.known) or name not in self.types:
            if replaced := self.owners.get(name):
                problem = f"{name} names a part of {min(replaced)}, which is replaced. Write copy()"
            else:
                problem = f"{name} may be read before it is set. Give it a value further up"
            self.refuse(node, problem)
        kind, own = self.types[name], name in self.own
        owners = frozenset([name]) if own else self.owners.get(name, frozenset())
        pointer = is_struct(kind) and not own
        return Value(self.spelling(name), kind, steady=True, pointer=pointer, owners=owners)

    def temporary(self, type: Any, own: bool = False) -> Value:
        if own and v.is_view(type):
            self._check_size(self.node, type)
        self.temporaries[name := f"_{len(self.temporaries) + 1}"] = type, own
        return Value(name, type, steady=True, pointer=is_struct(type) and not own)

    def kept(self, value: Value) -> Value:
        """A value as it is now, in a statement of its own."""
        if value.constant is not None or value.type is None:
            return value
        place = self.temporary(value.type)
        self.emit(f"{place.code} = {value.given}")
        return value.but(
            code=place.code, binds=v.ATOM, acts=False, steady=True, pointer=place.pointer
        )

    def _check_size(self, node: Any, kind: Any) -> None:
        if kind._dtype.itemsize > MOST_LOCAL_BYTES:
            self.refuse(node, f"a local holds at most {MOST_LOCAL_BYTES:,} bytes. Use a Scratch")

    def declare(self, node: ast.Name, kind: Any, own: bool = False) -> str:
        """Notes that a local is given a value of this type."""
        name = node.id
        if kind is None:
            self.refuse(node, "this function returns nothing")
        if (wider := v.widest(self.types.get(name, kind), kind)) is None:
            both = f"{in_words(self.types[name])} and {in_words(kind)}"
            self.refuse(node, f"{name} cannot be both {both}. Use two names")
        if name in self.types and own != (name in self.own):
            self.refuse(node, f"{name} is both a new value and a part of another. Use two names")
        self.types[name] = wider
        if own:
            self._check_size(node, kind)
            self.own.add(name)
        if self.known is not None:
            self.known = self.known - self._parts_of({name}) | {name}
        self.overwritten.discard(name)
        return self.spelling(name)

    def _parts_of(self, names: set[str]) -> set[str]:
        return {name for name, owners in self.owners.items() if owners & names}

    # Assignments

    def stored_as(self, node: ast.expr, value: Value, place: Value) -> str:
        """The code of a value that goes into a field."""
        stored = place.stored
        if not (value.type in NUMBERS if stored else v.is_view(value.type)) or not (
            stored or alike(value.type, place.type)
        ):
            wanted = "a number" if stored else in_words(place.type)
            self.refuse(node, f"this field holds {wanted}, not {in_words(value.type)}")
        if stored is None:
            return value.contents
        if stored.kind is not int:
            return (as_truth(value) if stored.kind is bool else widened(value, float)).code
        fits = value.type is bool or stored._dtype.itemsize == 8
        value = self.whole(node, value)
        if fits or (value.constant is not None and stored.low <= value.constant <= stored.high):
            return value.code
        return self.checked("fit", value, stored.low, stored.high).code

    def store(self, node: ast.expr, value: Value, place: Value) -> None:
        if (
            place.frozen
            or (is_array(place.type) and place.type._frozen)
            or place.type is rules.Agent
        ):
            self.refuse(node, "this can only be read. What changes belongs in State")
        self.acts = True
        code = self.stored_as(node, value, place)
        if is_array(place.type):
            self.emit(f"memmove({place.code}, {code}, {place.type._dtype.itemsize})")
        else:
            self.emit(f"{place.contents} = {code}")

    def assign(self, target: ast.expr, value: Value | list[Any], node: ast.expr) -> None:
        """``node`` is what the value came from. A list has values that are already kept."""
        if isinstance(target, ast.Tuple | ast.List):
            parts = value if isinstance(value, list) else self._unpacked(node, value)
            if len(parts) != len(target.elts):
                self.refuse(target, f"{len(parts)} values cannot go to {len(target.elts)} names")
            nodes = getattr(node, "elts", [node] * len(parts))
            for each in zip(target.elts, parts, nodes, strict=True):
                self.assign(*each)
        elif isinstance(value, list):
            self.refuse(target, "unpack this, as in `for i, item in enumerate(items)`")
        elif isinstance(target, ast.Name):
            self._bind(target, value)
        elif isinstance(target, ast.Attribute | ast.Subscript):
            if is_struct(value.type) or is_array(value.type):
                self._note_overwrite(node, value)
            place = self.place(target)
            if (value.acts and not place.steady) or (place.acts and not value.steady):
                value = self.kept(value)
            self.store(node, value, place)
        else:
            self.unknown(target)

    def _note_overwrite(self, node: ast.expr, value: Value) -> None:
        """A swap through a third name would lose a struct, where Python's lists would not."""
        name = getattr(node, "id", None)
        if name in self.overwritten:
            problem = f"{name} is no copy, and may have been overwritten. Write {name} = copy(...)"
            self.refuse(node, problem)
        alike_ones = {each for each, kind in self.types.items() if kind is value.type}
        self.overwritten |= alike_ones - self.own - {name}

    def _bind(self, target: ast.Name, value: Value) -> None:
        if target.id == "_":
            return self.emit(value.code) if value.acts else None
        name = self.declare(target, value.type, own=value.fresh)
        kind = self.types[target.id]
        if value.fresh and is_array(kind):
            self.emit(f"memmove({name}, {value.code}, sizeof({name}))")
        elif value.fresh:
            self.emit(f"{name} = {value.contents}")
        elif v.is_view(kind):
            self.owners[target.id] = self.owners.get(target.id, frozenset()) | value.owners
            self.emit(f"{name} = {value.given}")
        else:
            self.emit(f"{name} = {self._as(kind, value).code}")

    def _as(self, kind: Any, value: Value) -> Value:
        if kind in NUMBERS:
            return widened(value, kind)
        if not isinstance(kind, tuple) or kind == value.type:
            return value
        parts = map(widened, self._unpacked(self.node, value), kind)
        return Value(f"({', '.join(part.code for part in parts)})", kind)

    def _unpacked(self, node: Any, value: Value) -> list[Value]:
        if not (is_array(value.type) or isinstance(value.type, tuple)):
            self.refuse(node, f"{in_words(value.type)} cannot be unpacked")
        # gcc reads a table's row in vector lanes only by the table's name.
        in_table = is_array(value.type) and value.type._frozen and not value.acts
        whole = value if in_table else self.kept(value)
        if isinstance(value.type, tuple):
            return [Value(f"{whole.code}[{i}]", x, steady=True) for i, x in enumerate(value.type)]
        parts = [loaded(self.entry(whole, literal(i))) for i in range(min(value.type._length, 99))]
        return [self.kept(part) for part in parts]

    def _Assign(self, node: ast.Assign) -> None:
        first, source = node.targets[0], node.value
        if (
            len(node.targets) == 1
            and isinstance(first, ast.Name)
            and self._new_array(first, source)
        ):
            return
        if len(node.targets) > 1:
            value = self.value(source)
            if value.fresh:
                self.refuse(node, "give a new struct one name")
            value = self.kept(value)
            for target in node.targets:
                self.assign(target, value, source)
        elif isinstance(first, ast.Tuple) and isinstance(source, ast.Tuple):
            self.assign(first, self._all_kept(first, source), source)
        else:
            self.assign(first, self.value(source), source)

    def _all_kept(self, targets: ast.Tuple, source: ast.Tuple) -> list[Value]:
        """The right side of ``a, b = c, d``, none of which an earlier store may change."""
        bound, parts = {each.id for each in used_as_targets(targets)}, []
        for target, node in zip([*targets.elts, *source.elts], source.elts, strict=False):
            value = self.value(node)
            if v.is_view(value.type) and not isinstance(target, ast.Name):
                self.module.copied.add(node)
                place = self.temporary(value.type, own=True)
                self.store(node, value, place)
                value = place
            elif not value.steady or bound & {getattr(x, "id", "") for x in ast.walk(node)}:
                if value.owners & bound:
                    self.refuse(node, "this is replaced in the same line. Write copy(...)")
                value = self.kept(value)
            parts.append(value)
        return parts

    def _new_array(self, target: ast.Name, source: ast.expr) -> bool:
        """``seen = Array[bool, 25]()`` and ``mine = copy(array)``."""
        if not isinstance(source, ast.Call) or source.keywords:
            return False
        maker = self.looked_up(source.func)
        if isinstance(kind := source.func, ast.Subscript) and self.looked_up(kind.value) is (
            rules.Array
        ):
            item, *lengths = getattr(kind.slice, "elts", [kind.slice])
            shape = tuple(self.whole(each).constant for each in lengths)
            try:
                maker = rules.Array.__class_getitem__((self.looked_up(item), *(shape or [None])))
            except TypeError:
                self.refuse(source, "write a type and constant lengths, as in Array[bool, 25]()")
        if is_array(maker) and hasattr(maker, "_dtype") and not source.args:
            name = self.declare(target, maker, own=True)
            self.emit(f"memset({name}, 0, sizeof({name}))")
            return True
        if maker is rules.copy and len(source.args) == 1:
            value = self.value(source.args[0])
            if is_array(value.type) and not value.type._frozen:
                self._bind(target, value.but(fresh=True))
                return True
        return False

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value is not None:
            self._Assign(ast.copy_location(ast.Assign([node.target], node.value), node))

    def _AugAssign(self, node: ast.AugAssign) -> None:
        target, right = node.target, self.number(node.value)
        if isinstance(target, ast.Name):
            left = self.local(target)
        else:
            place = self.place(target)
            if place.acts and isinstance(node.op, ast.Pow):
                self.refuse(node, "work out the index on a line of its own")
            if place.stored and (place.acts or (right.acts and not place.steady)):
                address = self.temporary(f"{self.module.spelled(place.stored)}*")
                self.emit(f"{address.code} = &{place.code}")
                place = place.but(code=f"{address.code}[0]", acts=False)
            left = loaded(place)
        if left.type not in NUMBERS:
            self.refuse(node, f"{in_words(left.type)} has no arithmetic. Work on its numbers")
        value = self.operation(node, node.op, left, right)
        self.module.note(node, value.type)
        if isinstance(target, ast.Name):
            self._bind(target, value)
        else:
            self.store(node.value, value, place)

    # Statements

    def emit(self, code: str) -> None:
        self.lines.append(Line(self.depth, code, self.line))
        self.work += self.repeats

    @contextmanager
    def nested(self, head: str | None) -> Iterator[None]:
        if head:
            self.emit(head)
        last, line = self.lines[-1:], self.line
        self.depth += 1
        yield
        if self.lines[-1:] == last:
            self.emit("pass")
        self.depth, self.line = self.depth - 1, line

    def block(self, nodes: list[ast.stmt], head: str | None = None) -> None:
        with self.nested(head):
            self.statements(nodes)

    def statements(self, nodes: list[ast.stmt]) -> None:
        for node in nodes:
            if self.known is None:
                return
            self.line = node.lineno
            with suppress(*[RulesError] * self.module.lenient):
                getattr(self, f"_{type(node).__name__}", self.unknown)(node)

    def value(self, node: ast.expr) -> Value:
        result = super().value(node)
        self.acts |= result.acts
        return result

    def _Pass(self, node: ast.Pass) -> None:
        pass

    def _Expr(self, node: ast.Expr) -> None:
        made: Any = node.value
        if isinstance(made, ast.Constant):
            return
        fills = getattr(getattr(made, "func", None), "attr", "") == "fill" and len(made.args) == 1
        if fills and is_array((place := self.value(made.func.value)).type):
            place = self.kept(place) if place.acts or not place.steady else place
            return self._fill(made.args[0], self.kept(self.value(made.args[0])), place)
        value = self.value(made)
        self.emit(value.code) if value.type is None else self.kept(value)

    def _fill(self, node: ast.expr, value: Value, place: Value) -> None:
        if not is_array(place.type):
            return self.store(node, value, place)
        index = self.temporary(int)
        with self.nested(f"for {index.code} in range({place.type._length}):"):
            self._fill(node, value, self.entry(place, index))

    def _If(self, node: ast.If, word: str = "if") -> None:
        test, before = self.truth(node.test), self.known
        asks_type = isinstance(getattr(node.test, "operand", node.test), ast.Call)
        if test.constant is not None and asks_type:
            chosen = node.body if test.constant else node.orelse
            return self.statements(chosen) if word == "if" else self.block(chosen, "else:")
        self.block(node.body, f"{word} {test.code}:")
        after, self.known = self.known, before
        if len(node.orelse) == 1 and isinstance(node.orelse[0], ast.If):
            self.line = node.orelse[0].lineno
            self._If(node.orelse[0], "elif")
        elif node.orelse:
            self.block(node.orelse, "else:")
        self.known = _common(after, self.known)

    def _While(self, node: ast.While) -> None:
        self._enter_loop(node)
        test, self.work = self.truth(node.test), math.inf
        self._loop(node, f"while {test.code}:", True, lambda: None, ends=not test.constant)

    def _For(self, node: ast.For) -> None:
        source, target = node.iter, node.target
        self.rebound = {each.id for each in _bound_in(node)}
        if self._calls(source) is range and len(limits := self._limits(source)) <= 2:
            # Cython reads the limits once, and takes no notice of what the body does to the name.
            limits = [each if each.steady else self.kept(each) for each in limits]
            head = f"range({', '.join(each.code for each in limits)})"
            items = Items(limits[-1], lambda position: position)
        else:
            items = self._items(source)
            head, limits = f"range({items.length.code})", []
        self._enter_loop(node)
        long = self._calls(source) is range and (items.length.constant or 2**21) > 2**20
        outside, laps = (self.repeats, self.counters), items.length.constant
        known = laps and laps <= _MOST_UNROLLED and all(x.constant is not None for x in limits)
        self.repeats *= max(laps, 1) if known else math.inf
        if self._calls(source) in (range, enumerate):
            self.counters = self.counters | {each.id for each in used_as_targets(target)[:1]}
        if limits and isinstance(target, ast.Name) and self.types.get(target.id, int) is int:
            head = f"for {self.spelling(target.id)} in {head}:"
            self._loop(node, head, long, lambda: self.declare(target, int))
        else:
            at = self.temporary(int)
            head = f"for {at.code} in {head}:"
            self._loop(node, head, long, lambda: self.assign(target, items.item(at), source))
        self.repeats, self.counters = outside

    def _enter_loop(self, node: ast.While | ast.For) -> None:
        if self.known is not None:
            self.known = self.known - self._parts_of({each.id for each in _bound_in(node)})

    def _loop(
        self, node: Any, head: str, long: bool, begin: Callable[[], Any], ends: bool = True
    ) -> None:
        before, laps = self.known, self.temporary(int) if long and self.module.checks else None
        if laps:
            self.lines.insert(0, Line(1, f"{laps.code} = 0", self.line))
        self.breaks.append([])
        with self.nested(head):
            if laps:
                self.emit(f"{laps.code} = {self.failing('heed', int, laps).code}")
            begin()
            self.statements(node.body)
        breaks, self.known = self.breaks.pop(), before if ends else None
        if node.orelse and ends:
            self.block(node.orelse, "else:")
        self.known = _common(self.known, *breaks)

    def _calls(self, node: Any) -> Any:
        return self.looked_up(node.func) if isinstance(node, ast.Call) else None

    def _limits(self, node: Any) -> list[Value]:
        if node.keywords or not 1 <= len(node.args) <= 3:
            self.refuse(node, "range takes one to three whole numbers")
        return self.in_order([self.whole(each) for each in node.args])

    def _items(self, node: Any) -> Items:
        maker = self._calls(node)
        if maker is range:
            limits = [self.kept(each) for each in self._limits(node)]
            start, stop, step, *_ = [literal(0)] * (len(limits) == 1) + limits + [literal(1)]
            step = step if step.constant else self.kept(self.failing("as_step", int, step))
            count = call("range_length", int, start, stop, step)
            if None not in (known := [each.constant for each in (start, stop, step)]):
                count = literal(len(range(*known)))
            first, stride = start.within(v.SUM), step.within(v.SIGN)
            return Items(
                self.kept(count),
                lambda at: Value(f"{first} + {at.within(v.ATOM)} * {stride}", int, v.SUM),
            )
        if maker is reversed and len(node.args) == 1:
            count, item = self._items(node.args[0])
            return Items(count, lambda at: item(Value(f"({count.code} - 1 - {at.code})", int)))
        if maker is enumerate and node.args:
            count, item = self._items(node.args[0])
            rest = [*node.args[1:], *(each.value for each in node.keywords)]
            first = f"{self.kept(self.whole(rest[0])).within(v.SUM)} + " if rest else ""
            return Items(count, lambda at: [Value(first + at.code, int, v.SUM), item(at)])
        if maker is zip and node.args:
            parts = [self._items(each) for each in node.args]
            counts = [part.length.constant for part in parts]
            strict = any(self.looked_up(each.value) is not False for each in node.keywords)
            if None in counts or (strict and len(set(counts)) > 1):
                self.refuse(node, f"zip needs {'equal ' * strict}lengths that are constants")
            return Items(literal(min(counts)), lambda at: [part.item(at) for part in parts])
        whole = self.sequence(node)
        if not is_array(whole.type):
            self.refuse(node, f"a loop cannot go through {in_words(whole.type)}. Write an Array")
        if not whole.steady or self.rebound & {getattr(x, "id", "") for x in ast.walk(node)}:
            if whole.owners & self.rebound:
                self.refuse(node, "the loop replaces what it goes through. Use two names")
            whole = self.kept(whole)
        return Items(literal(whole.type._length), lambda at: loaded(self.entry(whole, at)))

    def _Break(self, node: ast.Break) -> None:
        self.emit("break")
        self.breaks[-1].append(self.known or set())
        self.known = None

    def _Continue(self, node: ast.Continue) -> None:
        self.emit("continue")
        self.known = None

    def _Return(self, node: ast.Return) -> None:
        if node.value is None or self.looked_up(node.value) is None:
            value = Value("", None)
        elif (value := self.value(node.value)).type is None:
            self.emit(value.code)
        if value.type is None and self.result is not None:
            self.refuse(node, f"{self.title} has a result elsewhere, so this return needs one")
        if value.type is None:
            self.emit("return 0" if self.fails else "return")
        else:
            self._return(node, value)
        self.known = None

    def _return(self, node: ast.Return, value: Value) -> None:
        copies = value.fresh or getattr(node.value, "id", None) in self.own
        kind = v.widest(self.result or value.type, value.type)
        if kind is None:
            both = f"{in_words(self.result)} and {in_words(value.type)}"
            self.refuse(node, f"{self.title} cannot return both {both}")
        if is_array(kind) and (copies or value.owners or is_array(kind._item)):
            self.refuse(node, "this array cannot be returned. Let the caller pass it in")
        if (value.owners and not copies) or (self.result and copies != self.copies_result):
            self.refuse(node, "return copy(...) here, or else only parts of the parameters")
        self.result, self.copies_result = kind, copies
        if self.returns_in_place:
            self.emit(f"_result[0] = {self._as(kind, value).contents}")
            self.emit("return _result")
        else:
            self.emit(f"return {self._as(kind, value).given}")

    def _Assert(self, node: ast.Assert) -> None:
        test = self.truth(node.test)
        if self.module.checks or test.acts:
            with self.nested(f"if not {test.within(v.NOT)}:"):
                self._fail(node, AssertionError, [node.msg] if node.msg else [])

    def _Raise(self, node: ast.Raise) -> None:
        kind = self.looked_up(getattr(node.exc, "func", node.exc)) if node.exc else None
        if not any(kind is each for each in _RAISED):
            self.refuse(node, f"rules can raise {', '.join(each.__name__ for each in _RAISED)}")
        self._fail(node, kind, getattr(node.exc, "args", []))
        self.known = None

    def _fail(self, node: ast.stmt, kind: Any, given: list[ast.expr]) -> None:
        words = [self.looked_up(each) for each in given] or [""]
        if len(words) > 1 or not isinstance(words[0], str):
            self.refuse(node, "the message of an error must be plain text, with no values in it")
        self.fails = True
        self.emit(f"fail(PyExc_{kind.__name__}, {words[0].encode()!r})")


def _bound_in(node: ast.AST) -> Iterator[ast.Name]:
    """The names that are given values, but for those of generators."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            yield child
        elif not isinstance(child, ast.comprehension):
            yield from _bound_in(child)


def _common(*paths: set[str] | None) -> set[str] | None:
    reached = [each for each in paths if each is not None]
    return set.intersection(*reached) if reached else None
