"""Respells Python's expressions in Cython, where C would give them another meaning."""

from __future__ import annotations

import ast
import builtins
import contextlib
import enum
import math
import operator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ocean_envs.core.config import describe, suggest
from ocean_envs.core.rules import Agent
from ocean_envs.core.structs import Number, is_array, is_struct
from ocean_envs.onefile import values as v
from ocean_envs.onefile.values import NUMBERS, Value, call, in_words, literal, made_of, widened

if TYPE_CHECKING:
    from ocean_envs.onefile.module import Module

MISSING: Any = object()
_OPERATORS: dict[type, tuple[str, int, Any]] = {
    ast.Add: ("+", v.SUM, operator.add),
    ast.Sub: ("-", v.SUM, operator.sub),
    ast.Mult: ("*", v.PRODUCT, operator.mul),
    ast.Div: ("/", v.PRODUCT, operator.truediv),
    ast.FloorDiv: ("//", v.PRODUCT, operator.floordiv),
    ast.Mod: ("%", v.PRODUCT, operator.mod),
    ast.LShift: ("<<", v.SHIFT, lambda a, b: a << min(b, 64)),
    ast.RShift: (">>", v.SHIFT, operator.rshift),
    ast.BitAnd: ("&", v.BIT_AND, operator.and_),
    ast.BitOr: ("|", v.BIT_OR, operator.or_),
    ast.BitXor: ("^", v.BIT_XOR, operator.xor),
}
_CHECKED = {"+": "add", "-": "subtract", "*": "multiply"}
_COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">"}
_COMPARISONS[ast.GtE] = ">="
_LISTS = "a list cannot be compiled. Write an Array with a fixed length, such as Array[int, 10]()"
_TEXT = "text cannot be compiled. Write an IntEnum, or turn it into a table outside the rules"
_DICTS = "a dict or a set cannot be compiled. Write a Struct, or a tuple that an IntEnum indexes"
_CLOSURES = "a function inside another cannot be compiled. Write it at the top level of the file"
#: What to write instead, by the type of a node or of a constant.
ADVICE: dict[type, str] = {
    **dict.fromkeys((ast.List, ast.ListComp, list), _LISTS),
    **dict.fromkeys((ast.JoinedStr, str, bytes), _TEXT),
    **dict.fromkeys((ast.Dict, ast.Set, ast.DictComp, ast.SetComp, dict, set, frozenset), _DICTS),
    **dict.fromkeys((ast.Lambda, ast.FunctionDef, ast.ClassDef), _CLOSURES),
    **dict.fromkeys((ast.Global, ast.Nonlocal), "a global cannot change. Make it a field of State"),
    **dict.fromkeys((ast.Import, ast.ImportFrom), "move this import to the top of the file"),
    ast.GeneratorExp: "only any, all, sum, min and max can take a generator. Write a for loop",
    ast.Slice: "a slice cannot be compiled. Write a loop over the indices, or array.fill(value)",
    ast.Starred: "a * cannot be compiled. Name each value",
    ast.NamedExpr: ":= cannot be compiled. Assign on a line of its own",
    ast.Try: "try cannot be compiled. Test for the case with an if",
    ast.Match: "match cannot be compiled. Write if and elif",
    type(None): "None cannot be compiled. Write a number, such as -1 for no index",
}


class Expressions:
    """The half of a function's translation that reads values."""

    module: Module
    #: The names that the function binds anywhere.
    local_names: set[str]
    #: Whether it can raise.
    fails = False
    #: Its statements with every loop unrolled, and how often that repeats the present one. Where
    #: vector lanes cannot follow, as in a loop of unknown length, they are infinite.
    work: float
    repeats: float
    #: The names that count the laps of the loops around the present statement.
    counters: set[str]

    def local(self, node: ast.Name) -> Value:
        raise NotImplementedError

    def temporary(self, type: Any, own: bool = False) -> Value:
        raise NotImplementedError

    def refuse(self, node: Any, problem: str) -> NoReturn:
        raise self.module.file.refusal(node, problem)

    def unknown(self, node: Any) -> NoReturn:
        self.refuse(node, ADVICE.get(type(node), "this cannot be compiled. See docs/rules.md"))

    def value(self, node: ast.expr) -> Value:
        if (found := self.looked_up(node)) is not MISSING:
            result = self.constant(node, found)
        else:
            result = getattr(self, f"_{type(node).__name__}", self.unknown)(node)
        self.module.note(node, result.type)
        return result

    def number(self, node: ast.expr) -> Value:
        if (result := self.value(node)).type not in NUMBERS:
            self.refuse(node, f"`{ast.unparse(node)}` is {in_words(result.type)}, not a number")
        return result

    def whole(self, node: ast.expr, value: Value | None = None) -> Value:
        if (value := value or self.number(node)).type is float:
            why = " somewhere in this function" if isinstance(node, ast.Name) else ""
            self.refuse(
                node,
                f"`{ast.unparse(node)}` is a float{why}, and a whole number is needed. Write "
                f"int(...){', or use two names' if why else ', or // for /'}",
            )
        return widened(value, int)

    def truth(self, node: ast.expr) -> Value:
        if isinstance(node, ast.BoolOp):
            return _joined(node.op, [self.truth(each) for each in node.values])
        return as_truth(self.number(node))

    def checked(self, check: str, value: Value, *rest: Any) -> Value:
        """A number after a check that gives it back, if checks are on."""
        return self.failing(check, value.type, value, *rest) if self.module.checks else value

    def failing(self, function: str, type: Any, *parts: Any) -> Value:
        self.fails = True
        return call(function, type, *(x if isinstance(x, Value) else literal(x) for x in parts))

    def in_order(self, values: list[Value]) -> list[Value]:
        """C works out operands in any order, so those that another can change are kept at once."""
        result = []
        for index, value in enumerate(values):
            later = values[index + 1 :]
            changes = value.acts and not all(each.steady for each in later)
            if changes or (not value.steady and any(each.acts for each in later)):
                kept = self.temporary(value.type)
                value = value.but(
                    code=f"({kept.code} := {value.given})", binds=v.ATOM, pointer=kept.pointer
                )
            result.append(value)
        return result

    def reusable(self, value: Value) -> tuple[Value, Value]:
        """A value for its first use, and for the later ones."""
        if value.code.isidentifier() or value.constant is not None:
            return value, value
        kept = self.temporary(value.type)
        return value.but(code=f"({kept.code} := {value.code})", binds=v.ATOM), kept

    # Constants

    def looked_up(self, node: ast.expr) -> Any:
        """The object that a node stands for, if it depends on no local."""
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name) and node.id not in self.local_names:
            if node.id in self.module.changing:
                self.refuse(node, f"the global {node.id} changes. Make it a field of State")
            known = vars(builtins) | self.module.file.names
            if node.id not in known:
                hint = suggest(node.id, [*self.local_names, *known], self.local_names)
                self.refuse(node, f"{node.id} is not defined. {hint.rstrip('.')}")
            return known[node.id]
        if isinstance(node, ast.Attribute) and (whole := self.looked_up(node.value)) is not MISSING:
            if not hasattr(whole, node.attr):
                self.refuse(node, f"{ast.unparse(node.value)} has no {node.attr}")
            return getattr(whole, node.attr)
        if isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant):
            if isinstance(node.op, ast.USub) and isinstance(node.operand.value, int | float):
                return -node.operand.value
        elif isinstance(node, ast.Subscript):
            whole, index = self.looked_up(node.value), self.looked_up(node.slice)
            if isinstance(whole, tuple | dict) and isinstance(index, int | str):
                try:
                    return whole[index]  # type: ignore[index]
                except (LookupError, TypeError):
                    pass
        return MISSING

    def constant(self, node: ast.expr, found: Any) -> Value:
        if isinstance(found, np.generic | np.ndarray):  # whose arithmetic is not Python's
            found = self.module.substitutes[node] = found.tolist()
        name = ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute) else ""
        if isinstance(found, int | float):
            if isinstance(found, int) and not v.LEAST <= found <= v.MOST:
                self.refuse(node, f"{describe(found)} does not fit in a whole number's 64 bits")
            return self.module.constant(name, literal(found))
        if isinstance(found, enum.Enum | enum.EnumMeta):
            members = found if isinstance(found, enum.EnumMeta) else type(found)
            if not issubclass(members, int):
                self.refuse(node, f"write `class {members.__name__}(IntEnum):`")
        if isinstance(found, tuple | list | range | enum.EnumMeta):
            return self.table(node, name, found)
        self.refuse(
            node, ADVICE.get(type(found), f"`{ast.unparse(node)}` is no number or table of numbers")
        )

    def table(self, node: ast.expr, name: str, rows: Any) -> Value:
        try:
            table = np.array(list(rows))
        except ValueError:
            table = np.array([])
        if table.dtype.kind not in "bif" or not 0 < table.size <= 2**16:
            advice = _TEXT if table.dtype.kind in "US" else "Keep what changes in State"
            self.refuse(node, f"a table holds 1 to 65,536 numbers, in equal rows. {advice}")
        self.module.substitutes[node] = table.tolist()
        return self.module.table(name or "TABLE", table)

    # Parts

    def place(self, node: ast.Attribute | ast.Subscript) -> Value:
        """A field or an entry, as it is stored."""
        whole = self.sequence(node.value)
        if isinstance(node, ast.Attribute):
            return self.field(node, whole, node.attr)
        if is_struct(whole.type) and isinstance(key := self.looked_up(node.slice), str):
            return self.field(node, whole, key)
        if isinstance(whole.type, tuple):
            index = self.whole(node.slice).constant
            if index is None or not -len(whole.type) <= index < len(whole.type):
                self.refuse(node, "only a constant can index a tuple of variables. Write an Array")
            index %= len(whole.type)
            part = made_of(f"{whole.within(v.ATOM)}[{index}]", whole.type[index], whole)
            return part.but(frozen=True)
        for each in node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]:
            if not is_array(whole.type):
                self.refuse(node, f"{in_words(whole.type)} cannot be indexed")
            used = {x.id for x in ast.walk(each) if isinstance(x, ast.Name)} & self.local_names
            if used - self.counters and not whole.type._frozen:
                self.work = math.inf
            whole = self.entry(whole, self.index(each, whole.type._length))
        return whole

    def index(self, node: ast.expr, length: int) -> Value:
        index = self.whole(node)
        if index.constant is not None and -length <= index.constant < length:
            return index if index.constant >= 0 else literal(index.constant + length)
        if self.module.checks or index.constant is not None:
            return self.failing("at", int, index, length)
        return call("from_end", int, index, literal(length))

    def entry(self, whole: Value, index: Value) -> Value:
        whole, index = self.in_order([whole, index])
        part = made_of(f"{whole.within(v.ATOM)}[{index.code}]", None, whole, index)
        return _part_of(whole, part.but(frozen=whole.type._frozen), whole.type._item)

    def field(self, node: ast.expr, whole: Value, name: str) -> Value:
        if not is_struct(whole.type):
            self.refuse(node, f"{in_words(whole.type)} has no field {name}")
        if name not in whole.type._fields:
            problem = f"{whole.type.__name__} has no field {name}. "
            if whole.type is self.module.file.params:
                problem += "Rules read arguments that are numbers, bools or Literals, never None. "
            self.refuse(node, problem + suggest(name, whole.type._fields).rstrip("."))
        spelled = name if whole.type is Agent else self.module.field(whole.type, name)
        code = f"{whole.within(v.ATOM)}.{spelled}"
        if whole.type is self.module.file.params and name in self.module.fixed:
            code = literal(self.module.fixed[name]).within(v.ATOM)
        part = made_of(code, None, whole).but(frozen=name in whole.type._frozen)
        return _part_of(whole, part, whole.type._fields[name][0])

    def sequence(self, node: ast.expr) -> Value:
        """The value of a node that may also be a table, written in place."""
        if (rows := self._rows(node)) is None:
            return self.value(node)
        return self.table(node, "", rows)

    def _rows(self, node: ast.expr) -> Any:
        if not isinstance(node, ast.Tuple | ast.List):
            return None
        rows = []
        for each in node.elts:
            if (found := self.looked_up(each)) is MISSING:
                nested = isinstance(each, ast.Tuple | ast.List)
                if (found := self._rows(each) if nested else self.value(each).constant) is None:
                    return None
            rows.append(found)
        return rows

    def _Name(self, node: ast.Name) -> Value:
        return self.local(node)

    def _Attribute(self, node: ast.Attribute | ast.Subscript) -> Value:
        return loaded(self.place(node))

    _Subscript = _Attribute

    def _Tuple(self, node: ast.Tuple) -> Value:
        parts = self.in_order([self.value(each) for each in node.elts])
        if len(parts) < 2 or any(part.type not in NUMBERS for part in parts):
            self.refuse(node, "a tuple can only hold two or more numbers. Write an Array")
        code = f"({', '.join(part.code for part in parts)})"
        return made_of(code, tuple(part.type for part in parts), *parts)

    # Arithmetic

    def _BinOp(self, node: ast.BinOp) -> Value:
        return self.operation(node, node.op, self.number(node.left), self.number(node.right))

    def operation(self, node: Any, op: ast.operator, left: Value, right: Value) -> Value:
        if isinstance(op, ast.Pow):
            return self._power(left, right)
        if type(op) not in _OPERATORS:
            self.unknown(node)
        sign, binds, function = _OPERATORS[type(op)]
        kind = float if sign == "/" else v.widest(left.type, right.type, int)
        if binds <= v.SHIFT and kind is float:
            self.refuse(node, f"{sign} needs whole numbers. Write int(...)")
        if binds < v.SHIFT and left.type is right.type is bool:
            left, right = self.in_order([left, right])
            code = f"({left.within(v.ATOM)} {sign} {right.within(v.ATOM)}) != 0"
            return made_of(code, bool, left, right, binds=v.COMPARISON)
        left, right = self.in_order([widened(left, kind), widened(right, kind)])
        known = None
        if left.constant is not None and right.constant is not None:
            with contextlib.suppress(ArithmeticError, ValueError):
                known = function(left.constant, right.constant)
            known = None if kind is int and not v.LEAST <= (known or 0) <= v.MOST else known
        if sign in ("/", "//", "%") and not right.constant:
            right = self.checked("float_divisor" if kind is float else "divisor", right)
        if binds == v.SHIFT and (right.constant is None or right.constant < 0):
            right = self.checked("as_places", right)
        checks = self.module.checks and kind is int and known is None
        if sign in ("//", "%", ">>"):
            name = {"//": "floor_div", "%": "modulo", ">>": "shift_right"}[sign]
            if checks and sign == "//" and right.constant in (None, -1):
                return self.failing("divide", int, left, right)
            result = call(f"float_{name}" if kind is float else name, kind, left, right)
        elif checks and sign in ("<<", *_CHECKED):
            return self.failing(_CHECKED.get(sign, "shift_left"), int, left, right)
        else:
            if kind is int and left.narrow and (right.narrow or sign == "<<"):
                left = v.cast(left, "int64_t", int)
            code = f"{left.within(binds)} {sign} {right.within(binds + 1)}"
            result = made_of(code, kind, left, right, binds=binds)
        return result.but(constant=known)

    def _power(self, base: Value, exponent: Value) -> Value:
        whole = v.widest(base.type, exponent.type, int) is int and (exponent.constant or 0) >= 0
        kind = int if whole else float
        known = whole and base.constant is not None and exponent.constant in range(64)
        if known and abs(number := base.constant**exponent.constant) <= v.MOST:
            return literal(number)
        if exponent.constant == 2 and not whole:
            return call("square", float, widened(base, float))
        if exponent.constant == 2:
            return self.operation(None, ast.Mult(), *self.reusable(base))
        parts = self.in_order([widened(base, kind), widened(exponent, kind)])
        if whole or self.module.checks:
            return self.failing("power" if whole else "float_power", kind, *parts)
        return call("raised", float, *parts)

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            inner = self.truth(node.operand)
            result = made_of(f"not {inner.within(v.NOT)}", bool, inner, binds=v.NOT)
            return result if inner.constant is None else literal(not inner.constant)
        if isinstance(node.op, ast.Invert):
            return self.operation(node, ast.BitXor(), self.whole(node.operand), literal(-1))
        inner = self.number(node.operand)
        inner = widened(inner, v.widest(inner.type, int))
        if isinstance(node.op, ast.UAdd):
            return inner
        if inner.type is int and self.module.checks and inner.constant in (None, v.LEAST):
            return self.failing("subtract", int, 0, inner)
        result = made_of(f"-{inner.within(v.ATOM)}", inner.type, inner, binds=v.SIGN)
        known = None if inner.constant is None else -inner.constant
        return result.but(constant=known, narrow=inner.narrow)

    # Logic

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        parts = [self.number(each) for each in node.values]
        kind = v.widest(*(part.type for part in parts))
        if kind is bool:
            return _joined(node.op, parts)
        result = widened(parts.pop(), kind)
        while parts:
            first, again = self.reusable(widened(parts.pop(), kind))
            pair = (again, result) if isinstance(node.op, ast.Or) else (result, again)
            result = chosen(as_truth(first), *pair)
        return result

    def _IfExp(self, node: ast.IfExp) -> Value:
        test = self.truth(node.test)
        if test.constant is not None and isinstance(node.test, ast.Call):
            return self.value(node.body if test.constant else node.orelse)
        yes, no = self.value(node.body), self.value(node.orelse)
        kind = v.widest(yes.type, no.type)
        if kind in NUMBERS:
            return chosen(test, widened(yes, kind), widened(no, kind))
        if not v.is_view(kind) or yes.fresh != no.fresh:
            self.refuse(node, "write this choice as an if statement, with one type in both halves")
        yes, no = (each.but(code=each.given, binds=v.SIGN) for each in (yes, no))
        return chosen(test, yes, no).but(
            code=f"({chosen(test, yes, no).code})",
            binds=v.ATOM,
            pointer=is_struct(kind),
            fresh=yes.fresh,
            owners=yes.owners | no.owners,
        )

    def _Compare(self, node: ast.Compare) -> Value:
        nodes, op = [node.left, *node.comparators], node.ops[0]
        if len(nodes) == 2 and isinstance(op, ast.In | ast.NotIn):
            found = self._is_among(node, self.value(node.left), nodes[1])
            negated = made_of(f"not {found.within(v.NOT)}", bool, found, binds=v.NOT)
            return found if isinstance(op, ast.In) else negated
        if len(nodes) == 2 and isinstance(op, ast.Is | ast.IsNot):
            a, b = self.in_order([self.value(each) for each in nodes])
            if not (is_struct(a.type) and a.type is b.type):
                self.refuse(node, "`is` compares two structs of one type. For numbers, write ==")
            code = f"{a.given} {'==' if isinstance(op, ast.Is) else '!='} {b.given}"
            return made_of(code, bool, a, b, binds=v.COMPARISON)
        if any(type(each) not in _COMPARISONS for each in node.ops):
            self.refuse(node, "write these comparisons apart, with `and` between them")
        if len(nodes) == 2 and isinstance(op, ast.Eq | ast.NotEq):
            for text, other in (nodes, nodes[::-1]):
                if isinstance(word := self.looked_up(text), str):
                    return _compared(op, *self._choice(node, self.value(other), word))
        left, pairs = self._comparable(nodes[0]), []
        for index, op in enumerate(node.ops, 1):
            right = again = self._comparable(nodes[index])
            if index < len(node.ops) and not right.steady:
                right, again = self.reusable(right)
            pairs.append(_compared(op, *self.in_order([left, right])))
            left = again
        return _joined(ast.And(), pairs)

    def _comparable(self, node: ast.expr) -> Value:
        if (value := self.value(node)).type not in NUMBERS:
            self.refuse(node, f"{in_words(value.type)} cannot be compared. Compare its numbers")
        return value

    def _choice(self, node: ast.expr, value: Value, word: str) -> tuple[Value, Value]:
        if not isinstance(value.type, Number):
            self.refuse(node, _TEXT)
        if word not in (words := [*map(str, (value.type.members or {}).values())]):
            self.refuse(node, f"that argument is never {word!r}. {suggest(word, words)[:-1]}")
        return value.but(type=int), literal(words.index(word))

    def _is_among(self, node: ast.expr, value: Value, among: ast.expr) -> Value:
        if isinstance(among, ast.Tuple | ast.List | ast.Set):
            options = [(each, self.looked_up(each)) for each in among.elts]
        elif isinstance(found := self.looked_up(among), tuple | list | set | frozenset | range):
            options = [(ast.copy_location(ast.Constant(x), among), x) for x in sorted(found)[:257]]
        else:
            options = []
        if not 0 < len(options) <= 256 or not (value.type in NUMBERS or value.stored):
            self.refuse(node, "`in` needs a number and a short tuple. Write any(x == ... for ...)")
        first, again = self.reusable(value.but(type=int) if value.stored else value)
        tests: list[Value] = []
        for each, word in options:
            if isinstance(word, str):
                other = self._choice(node, value, word)[1]
            elif (other := self._comparable(each)).acts:
                self.refuse(each, "work this out on a line of its own")
            tests.append(_compared(ast.Eq(), again if tests else first, other))
        return _joined(ast.Or(), tests)


def loaded(place: Value) -> Value:
    """The number in a field, as wide as Python has it."""
    if (stored := place.stored) is None:
        return place
    value = Value(place.code, stored.kind, acts=place.acts)
    if stored.members and isinstance(stored.members.get(0), str):
        return value.but(type=stored, stored=stored)
    if stored.kind is bool:
        return as_truth(value.but(type=int))
    if stored._dtype.itemsize == 8:
        return value
    return v.cast(value, "double" if stored.kind is float else "int64_t", stored.kind)


def as_truth(value: Value) -> Value:
    if value.type is bool:
        return value
    if value.constant is not None:
        return literal(bool(value.constant))
    return made_of(f"{value.within(v.BIT_OR)} != 0", bool, value, binds=v.COMPARISON)


def chosen(test: Value, yes: Value, no: Value) -> Value:
    code = f"{yes.within(v.OR)} if {test.within(v.OR)} else {no.code}"
    return made_of(code, yes.type, test, yes, no, binds=v.CHOICE).but(
        narrow=yes.narrow and no.narrow
    )


def _part_of(whole: Value, part: Value, layout: Any) -> Value:
    if isinstance(layout, Number):
        return part.but(type=layout.kind, stored=layout)
    return part.but(type=layout, fresh=whole.fresh, owners=whole.owners)


def _joined(op: ast.boolop, parts: list[Value]) -> Value:
    if len(parts) == 1:
        return parts[0]
    word, binds = (" and ", v.AND) if isinstance(op, ast.And) else (" or ", v.OR)
    return made_of(word.join(part.within(binds) for part in parts), bool, *parts, binds=binds)


def _compared(op: ast.cmpop, left: Value, right: Value) -> Value:
    kind = v.widest(left.type, right.type)
    a, b = (widened(each, kind).within(v.BIT_OR) for each in (left, right))
    return made_of(f"{a} {_COMPARISONS[type(op)]} {b}", bool, left, right, binds=v.COMPARISON)
