"""Respells calls: of built-ins, of ``math``, of Ocean's helpers and of the file's own functions."""

from __future__ import annotations

import ast
import enum
import inspect
import math
from typing import Any

from ocean_envs.core import rng, rules
from ocean_envs.core.structs import Number, is_array, is_struct
from ocean_envs.onefile import values as v
from ocean_envs.onefile.expressions import MISSING, Expressions, as_truth, loaded
from ocean_envs.onefile.values import NUMBERS, Value, call, in_words, literal, made_of, widened

_PAIR = (float, float)
#: Functions of floats that C or Ocean has under the same name, and what they return.
_SAME: dict[Any, Any] = {
    **dict.fromkeys((math.fabs, math.copysign, math.atan, math.atan2, math.tanh), float),
    **dict.fromkeys((rules.clip, rules.saturate, rules.wrapped), float),
    rules.sin_cos: _PAIR,
}
#: Those that can fail, and whether by overflowing.
_WITH_DOMAIN: dict[Any, bool] = {
    **dict.fromkeys((math.sin, math.cos, math.tan, math.asin, math.acos, math.fmod), False),
    **dict.fromkeys((math.log, math.log1p, math.log2, math.log10), False),
    **dict.fromkeys((math.exp, math.expm1, math.sinh, math.cosh), True),
}
_OF_TWO = (math.copysign, math.atan2, math.fmod, math.pow, rules.clip, rules.saturate, pow, divmod)
_ROUNDINGS = {int: "", math.trunc: "", math.floor: "floor", math.ceil: "ceil", round: "rint"}
_FACTORS = {math.degrees: 180 / math.pi, math.radians: math.pi / 180}
_OTHERS = (abs, float, bool, pow, divmod, math.sqrt, math.pow, math.hypot, rules.sine_and_cosine)
_TESTS = (math.isnan, math.isinf, math.isfinite)
_DRAWS = {rules.below: int, rng.below: int, rules.uniform: float, rules.chance: bool}
_EXTREME = (
    "found = False; best = False",
    "if not found or item {} best: best = item; found = True",
    "if not found: raise ValueError('there is nothing to choose from')\nreturn best",
)
#: What comes before the loop, in it and after it.
_REDUCTIONS = {
    any: ("", "if item: return True", "return False"),
    all: ("", "if not item: return False", "return True"),
    sum: ("total = 0", "total += item", "return total"),
    min: tuple(part.format("<") for part in _EXTREME),
    max: tuple(part.format(">") for part in _EXTREME),
}
_ADVICE = {
    "print": "it cannot be compiled. To debug, add --python, or register with compiled=False",
    "random": "all chance must come from rng. Write below(rng, n), uniform(rng, a, b) or chance",
    "numpy": "NumPy cannot be compiled. Write math's functions, min, max and loops",
}
_ADVICE["breakpoint"] = _ADVICE["print"]


def plain_hypot(*parts: float) -> float:
    """What ``math.hypot`` is in both forms. Python's own has no twin in C."""
    return math.sqrt(plain_sum(float(part) * part for part in parts))


def plain_sum(items: Any) -> Any:
    """From left to right. Since 3.12, Python's own makes up for rounding."""
    total = 0
    for item in items:
        total += item
    return total


class Calls(Expressions):
    #: The name of the function in the file.
    title: str

    def stored_as(self, node: ast.expr, value: Value, place: Value) -> str:
        raise NotImplementedError

    def _Call(self, node: ast.Call) -> Value:
        target, name = self.looked_up(node.func), ast.unparse(node.func)
        if any(each.arg is None for each in node.keywords):
            self.refuse(node, "** cannot be compiled. Name each value")
        if target is MISSING and isinstance(node.func, ast.Attribute):
            owner = self.value(node.func.value)
            method = getattr(owner.type, node.func.attr, None) if is_struct(owner.type) else None
            if method not in self.module.file.functions:
                hint = ". An Array keeps its length: keep a count beside it" * is_array(owner.type)
                self.refuse(node, f"{in_words(owner.type)} has no method {node.func.attr}{hint}")
            return self._own(node, method, [owner])
        if target is MISSING or not callable(target) or type(target).__hash__ is None:
            self.refuse(node, f"`{name}` cannot be called. Call a function of the file by its name")
        if target in self.module.file.functions:
            return self._own(node, target, [])
        if is_struct(target):
            return self._new(node, target)
        if target in _DRAWS:
            return self._draw(node, target)
        single = len(node.args) == 1 and not node.keywords
        if target in _REDUCTIONS and single:
            return self._reduce(node, target)
        if target is len and single:
            return self._length(node.args[0])
        if target is rules.copy and single:
            if not is_struct((value := self.value(node.args[0])).type):
                self.refuse(node, "copy takes a struct. For an array, write `mine = copy(array)`")
            place = self.temporary(value.type, own=True)
            code = f"(<{self.module.spelled(value.type)}*> memcpy(&{place.code}, {value.given}, "
            code += f"sizeof({place.code})))"
            return Value(code, value.type, acts=True, pointer=True, fresh=True)
        if target is isinstance and len(node.args) == 2 and self.looked_up(node.args[1]) is int:
            if (value := self.value(node.args[0])).type is float or value.acts:
                self.refuse(node, "isinstance can only ask whether an action is an int")
            return literal(value.type in (int, bool))
        known = (*_SAME, *_WITH_DOMAIN, *_ROUNDINGS, *_FACTORS, *_OTHERS, *_TESTS, min, max)
        if not (target in known or isinstance(target, Number | enum.EnumMeta)):
            self._refuse_call(node, target)
        wanted = {min: range(2, 99), max: range(2, 99), math.hypot: range(2, 9), math.log: (1, 2)}
        if node.keywords or len(node.args) not in wanted.get(target, [1 + (target in _OF_TWO)]):
            self.refuse(node, f"{name} cannot be compiled with these arguments")
        return self._of_numbers(node, target, [self.number(each) for each in node.args])

    def _refuse_call(self, node: ast.Call, target: Any) -> None:
        name = ast.unparse(node.func)
        home = getattr(target, "__module__", None) or type(getattr(target, "__self__", target))
        words = f"{name}.{getattr(home, '__module__', home)}".replace("_", "").split(".")
        advice = next((_ADVICE[word] for word in _ADVICE if word in words), None)
        if is_array(target):
            advice = "give a new array a name of its own, as in `seen = Array[bool, 25]()`"
        elif advice is None and inspect.isfunction(inspect.unwrap(target)):
            advice = "write it as a plain def at the top level of this file, with no decorator"
        advice = advice or "it cannot be compiled. docs/rules.md lists what can"
        self.refuse(node, f"the rules call {name}, and {advice}")

    def _of_numbers(self, node: ast.Call, target: Any, parts: list[Value]) -> Value:
        first, kind = parts[0], v.widest(*(part.type for part in parts))
        if target in (min, max):
            wide = v.widest(kind, int)  # Cython's own min does not keep its arguments' order
            result, *rest = self.in_order([widened(part, wide) for part in parts])
            for part in rest:
                result = call(f"{wide.__name__}_{target.__name__}", wide, result, part)
            return as_truth(result) if kind is bool else result
        if target is bool:
            return as_truth(first)
        if target is pow:
            self.module.substitutes[node.func] = pow
            return self.operation(node, ast.Pow(), *parts)
        if target is divmod:
            (a, a_again), (b, b_again) = map(self.reusable, parts)
            quotient, again = self.reusable(self.operation(node, ast.FloorDiv(), a, b))
            left = self.operation(node, ast.Mod(), a_again, b_again)
            return made_of(f"({quotient.code}, {left.code})", (again.type, left.type), *parts)
        if isinstance(target, enum.EnumMeta):
            self.refuse(node, f"leave out {target.__name__}(...): a member is its number")
        if isinstance(target, Number):
            place = Value("", target.kind, stored=target)
            code = self.stored_as(node.args[0], first, place)
            code = f"(<{self.module.spelled(target)}> ({code}))"
            return loaded(place.but(code=code, acts=first.acts))
        if target in _ROUNDINGS and kind is not float:
            return widened(first, int)
        if target is abs and kind is not float:
            if self.module.checks:
                return self.failing("absolute", int, widened(first, int))
            return call("llabs", int, widened(first, int))
        return self._of_floats(node, target, [widened(part, float) for part in parts])

    def _of_floats(self, node: ast.Call, target: Any, parts: list[Value]) -> Value:
        first, name = parts[0], "fabs" if target is abs else target.__name__
        if target is float:
            return first
        if target in _ROUNDINGS:
            first = call(_ROUNDINGS[target], float, first) if _ROUNDINGS[target] else first
            if self.module.checks:
                return self.failing("whole", int, first)
            return call("as_whole", int, first)
        if target in _FACTORS:
            return self.operation(node, ast.Mult(), first, literal(_FACTORS[target]))
        if target in _TESTS:
            return as_truth(v.cast(call(name, int, first), "int", int))
        if target is math.sqrt:
            return call(name, float, self.checked("not_negative", first))
        if target is rules.sine_and_cosine:
            return call(name, _PAIR, self.checked("within", first, 1e6))
        if target is math.hypot:
            self.module.substitutes[node.func] = plain_hypot
            total = call("square", float, first)
            for part in parts[1:]:
                total = self.operation(node, ast.Add(), total, call("square", float, part))
            return call("sqrt", float, total)
        if target is math.log and len(parts) == 2:
            logs = [self._of_floats(node, target, [part]) for part in parts]
            return self.operation(node, ast.Div(), *logs)
        parts = self.in_order(parts)
        if target is math.pow and self.module.checks:
            return self.failing("math_power", float, *parts)
        if target in _WITH_DOMAIN and self.module.checks:
            firsts, agains = zip(*map(self.reusable, parts), strict=True)
            result = self.reusable(call(name, float, *firsts))[0]
            grows = _WITH_DOMAIN[target]
            return self.failing("in_domain", float, result, agains[0], agains[-1], grows)
        return call(name, _SAME.get(target, float), *parts)

    def _length(self, node: ast.expr) -> Value:
        if hasattr(found := self.looked_up(node), "__len__"):
            return literal(len(found))
        value = self.sequence(node)
        if value.acts or not (is_array(value.type) or isinstance(value.type, tuple)):
            self.refuse(node, f"{in_words(value.type)} has no length")
        return literal(value.type._length if is_array(value.type) else len(value.type))

    def _bound(
        self, node: ast.Call, signature: inspect.Signature, given: list[Value]
    ) -> dict[str, tuple[ast.expr, Value]]:
        """The arguments by name."""
        nodes = [*[node.func] * len(given), *node.args, *(each.value for each in node.keywords)]
        values = [*given, *map(self.value, nodes[len(given) :])]
        pairs = list(zip(nodes, self.in_order(values), strict=True))
        count = len(pairs) - len(node.keywords)
        named = {str(x.arg): pair for x, pair in zip(node.keywords, pairs[count:], strict=True)}
        try:
            bound = signature.bind(*pairs[:count], **named).arguments
        except TypeError as error:
            self.refuse(node, f"{ast.unparse(node.func)}: {error}")
        if list(named) != list(bound)[count:] and any(value.acts for value in values):
            self.refuse(node, "give these keywords in the order in which they are declared")
        return bound

    def _draw(self, node: ast.Call, target: Any) -> Value:
        (_, stream), *rest = self._bound(node, inspect.signature(target), []).values()
        if stream.type is not rules.Rng or any(value.type not in NUMBERS for _, value in rest):
            self.refuse(node, f"{target.__name__} takes the rng, and then numbers")
        if _DRAWS[target] is int:
            self.module.substitutes[node.func] = rules.below
            if not 0 < ((count := self.whole(*rest[0])).constant or 0) < 2**31:
                count = self.checked("as_count", count)
            result = v.cast(call("below", int, stream, count), "int64_t", int)
        else:
            parts = [widened(value, float) for _, value in rest]
            result = call(target.__name__, _DRAWS[target], stream, *parts)
        return result.but(acts=True, steady=False)

    def _new(self, node: ast.Call, struct: Any) -> Value:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        fields = [inspect.Parameter(name, kind, default=None) for name in struct._fields]
        place, parts = self.temporary(struct, own=True), {}
        for name, (source, value) in self._bound(node, inspect.Signature(fields), []).items():
            if is_array((field := self.field(node, place, name)).type):
                self.refuse(source, f"make the {struct.__name__} first, and then set its {name}")
            parts[name] = self.stored_as(source, value, field)
        maker = self.module.maker(struct, tuple(parts))
        code = f"{maker}({', '.join([place.given, *parts.values()])})"
        return Value(code, struct, acts=True, pointer=True, fresh=True)

    def _own(self, node: ast.Call, function: Any, given: list[Value]) -> Value:
        definition, signature = self.module.file.functions[function], inspect.signature(function)
        if definition.args.vararg or definition.args.kwarg:
            self.refuse(definition, "* and ** cannot be compiled. Name each parameter")
        bound, parts = self._bound(node, signature, given), {}
        for name, parameter in signature.parameters.items():
            if name in bound:
                value = bound[name][1]
            else:
                value = self.constant(ast.copy_location(ast.Constant(0), node), parameter.default)
            if value.type in NUMBERS and parameter.annotation in (float, "float"):
                value = widened(value, float)
            parts[name] = value
        return self.calling(node, definition, parts)

    def calling(
        self, node: ast.expr, definition: ast.FunctionDef, parts: dict[str, Value]
    ) -> Value:
        if any(part.type is None for part in parts.values()):
            self.refuse(node, "an argument of this call is the result of a function that has none")
        function = self.module.function(node, definition, {x: parts[x].type for x in parts})
        self.fails |= function.fails
        self.work += self.repeats * function.work
        given = list(parts.values())
        if function.returns_in_place:
            place = self.temporary(function.result, own=True)
            given.insert(0, Value(f"&{place.code}", None))
        result = call(function.name, function.result, *given)
        result = result.but(acts=result.acts or function.acts, steady=False)
        if isinstance(function.result, tuple) and function.returns_in_place:
            return result.but(code=f"{result.code}[0]")
        if not v.is_view(function.result):
            return result
        result = result.but(pointer=is_struct(function.result), fresh=function.returns_in_place)
        if result.fresh:
            return result
        if any(part.fresh for part in given):
            self.refuse(node, "give the new struct a name before this call")
        return result.but(owners=frozenset().union(*(part.owners for part in given)))

    def _reduce(self, node: ast.Call, target: Any) -> Value:
        """``any`` and its like become a function with a loop, which is given the locals in use."""
        if target is sum:
            self.module.substitutes[node.func] = plain_sum
        source, item = node.args[0], ast.Name("_item", ast.Store())
        if isinstance(source, ast.GeneratorExp | ast.ListComp):
            element, loops = source.elt, source.generators
            if isinstance(source, ast.ListComp) and target in (any, all):
                self.refuse(source, "leave out the [ and ], to make it a generator")
        else:
            element = ast.Name("_each", ast.Load())
            loops = [ast.comprehension(ast.Name("_each", ast.Store()), source, [], 0)]
        if node not in self.module.loops:
            before, inside, after = (ast.parse(part).body for part in _REDUCTIONS[target])
            for each in (x for part in (*before, *inside, *after) for x in ast.walk(part)):
                ast.copy_location(each, node)
                if isinstance(each, ast.Name) and each.id != "ValueError":
                    each.id = f"_{each.id}"
            body: list[Any] = [ast.Assign([item], element), *inside]
            for loop in reversed(loops):
                for test in reversed(loop.ifs):
                    body = [ast.If(test, body, [])]
                body = [ast.For(loop.target, loop.iter, body, [])]
            made: Any = ast.parse(f"def {target.__name__}_of(): pass").body[0]
            made.body, made.within = [*before, *body, *after], self.title
            self.module.loops[node] = ast.fix_missing_locations(ast.copy_location(made, node))
        used = {x.id: x for x in ast.walk(source) if isinstance(x, ast.Name)}
        bound = {x.id for x in used_as_targets(source)}
        names = [name for name in used if name in self.local_names and name not in bound]
        parts = {name: self.local(used[name]) for name in names}
        return self.calling(node, self.module.loops[node], parts)


def used_as_targets(node: ast.AST) -> list[ast.Name]:
    return [x for x in ast.walk(node) if isinstance(x, ast.Name) and isinstance(x.ctx, ast.Store)]
