"""What the stages' declarations mean in Python: which stages are functions, and their parameters, docstrings and stubs.

The build imports this file to write the stubs, so it imports neither NumPy nor the rest of the package.
"""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import Any

# An option of one of these types takes arrays. Any other takes plain values, and an "array map" both.
ARRAY_TYPES = {
    "array": "Array",
    "arrays": "Array | Sequence[Array]",
    "array list": "Sequence[Array] | Array",
}
PLAIN_TYPES = {
    "array map": "Mapping[Any, Any]",
    "axis": "int | str",
    "bool": "bool",
    "integer": "int",
    "map": "Mapping[Any, Any]",
    "name": "str",
    "number": "float",
    "numbers": "float | Sequence[float]",
    "text": "str",
}


@dataclass(frozen=True)
class Option:
    """The declaration of one option of a stage."""

    name: str
    type: str
    help: str
    is_required: bool
    default: str
    choices: list[str]
    members: dict[str, Option]

    @staticmethod
    def table(described: list[Any]) -> dict[str, Option]:
        """Return the options that the extension module describes, by their names."""
        return {
            name: Option(name, kind, text, is_required, default, choices, Option.table(members))
            for name, kind, text, is_required, default, choices, members in described
        }

    def python_default(self) -> object:
        """Return the default as a Python value, or None if it depends on other options."""
        if not self.default or self.type == "bool":
            return {"true": True, "false": False}.get(self.default)
        if self.choices or self.type == "name":
            return self.default
        return int(self.default) if self.default.lstrip("-").isdigit() else float(self.default)

    def annotation(self) -> str:
        """Return the type that the stubs give the option."""
        if not self.choices:
            return ARRAY_TYPES.get(self.type) or PLAIN_TYPES.get(self.type, "Any")
        one = f"Literal{self.choices}"
        return f"{one} | Sequence[{one}]" if self.type == "per axis" else one

    def lines(self) -> list[str]:
        """Return the help for the option and for its members, without the option's own name."""
        text = self.help
        if self.choices:
            text += f". One of {', '.join(self.choices)}"
        if self.default:
            text += f" (default {self.python_default()!r})"
        lines = textwrap.wrap(text[0].upper() + text[1:] + ".", 100)
        for member in self.members.values():
            lines += textwrap.wrap(f"{member.name}: {' '.join(member.lines())}", 100, subsequent_indent="    ")
        return lines


@dataclass(frozen=True)
class Stage:
    """A stage that has results, and so is a function."""

    name: str
    summary: str
    options: dict[str, Option]

    @property
    def first(self) -> Option:
        """The option that may be given without its name."""
        return self.options.get("in") or next(iter(self.options.values()))

    @property
    def keywords(self) -> list[Option]:
        """The other options. The only result of a stage needs no name, so such a stage has no `out`."""
        return [o for o in self.options.values() if o is not self.first and (o.name, o.type) != ("out", "name")]

    def is_required(self, option: Option) -> bool:
        """Return whether a call must give the option. Results that match a list of inputs need no names."""
        return option.is_required and (option.name, option.type) != ("out", "names")

    def docstring(self) -> str:
        """Return the summary and the options, in NumPy's format."""
        lines = [self.summary + ".", "", "Parameters", "----------"]
        for option in [self.first, *self.keywords]:
            name = "input" if option.name == "in" else option.name
            described = option.lines()
            if option.name == "out" and option.members:
                described[0] = "The kind of result, or a list of kinds; only these are computed."
            lines += [f"{name} : {'list' if option.name == 'out' else option.type}"]
            lines += ["    " + line for line in described]
        returns = {
            "name": "The result.",
            "names": "An array, or a list of them for a list of inputs. With `out`, a dict of them by those names.",
            "map": "A dict of arrays by their kinds, or the array itself if `out` is one kind and not a list.",
        }.get(self.options["out"].type, "A dict of arrays by the names in `out`.")
        return "\n".join([*lines, "", "Returns", "-------", returns])

    def stub(self) -> str:
        """Return the declaration of the function for a .pyi file."""
        first = self.first
        parameters = [
            f"input: {first.annotation()}, /" if first.name == "in" else f"{first.name}: {first.annotation()}"
        ]
        for option in self.keywords:
            annotation = option.annotation()
            if option.name == "out":
                kinds = f"Literal{list(option.members)}" if option.members else "str"
                annotation = f"{kinds} | Sequence[{kinds}]"
            parameters.append(f"{option.name}: {annotation}{'' if self.is_required(option) else ' | None = ...'}")
        if self.keywords:
            parameters.insert(1, "*")
        listed = "".join(f"    {parameter},\n" for parameter in parameters)
        docstring = textwrap.indent(self.docstring(), "    ").strip()
        return f'def {self.name}(\n{listed}) -> Any:\n    """{docstring}\n    """\n'


def stages_with_results(described: list[tuple[str, str, list[Any]]]) -> list[Stage]:
    """Return the stages that have the option `out`."""
    stages = [Stage(name, summary, Option.table(options)) for name, summary, options in described]
    return [stage for stage in stages if "out" in stage.options]
