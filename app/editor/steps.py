"""Add, move, repeat and remove the steps of a campaign file."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, combinations, count
from typing import Any, Literal

import tomlkit
from pygments.lexers.configs import TOMLLexer
from pygments.token import Comment, is_token_subtype
from tomlkit.items import AoT, InlineTable

from .toml_text import KeyPath, inline, inline_text, line_of, table_in, value_at

_ITERATIONS = 10  # of a new loop


def all_steps(holder: Mapping[str, Any]) -> Iterator[Any]:
    """Goes through the steps of a campaign or a loop, and through those inside them."""
    listed = holder.get("steps")
    for step in listed if isinstance(listed, list) else ():
        if isinstance(step, dict):
            yield step
            yield from all_steps(step)


def new_loop(document: Mapping[str, Any]) -> dict[str, Any]:
    taken = {*table_in(document, "constants"), *table_in(document, "tables"), *table_in(document, "buffers")}
    taken |= {str(step.get("for")) for step in all_steps(document)}
    variable = next(name for name in chain(["t"], (f"t{number}" for number in count(2))) if name not in taken)
    return {"for": variable, "range": [0, _ITERATIONS], "steps": []}


def new_swap(document: Mapping[str, Any]) -> dict[str, Any]:
    """Fills in the buffers only if just one pair has the same shape, and could be meant."""
    shapes = {name: keys.get("shape") for name, keys in table_in(document, "buffers").items() if isinstance(keys, dict)}
    pairs = ([first, second] for first, second in combinations(shapes, 2) if shapes[first] == shapes[second])
    pair, another = next(pairs, None), next(pairs, None)
    return {"swap": pair if pair and not another else ["", ""]}


def append(document: Any, path: KeyPath, step: Mapping[str, Any]) -> None:
    """`path` leads to the campaign or the loop that gets the step."""
    holder = value_at(document, path)
    _insert(holder, len(holder.get("steps", ())), step, is_top=not path)


def rearranged(text: str, path: KeyPath, action: Literal["repeat", "up", "down", "remove"]) -> str:
    """A step that moves goes into a loop that is next to it, and out of one at whose end it is."""
    document = tomlkit.parse(text if text.endswith("\n") else text + "\n")
    holder_path, index = list(path[:-2]), int(path[-1])
    step = value_at(document, path)
    target: tuple[list[str | int], int] | None = None
    if action == "repeat":
        step, target = new_loop(document) | {"steps": [step]}, (holder_path, index)
    elif action != "remove" and (target := _destination(document, holder_path, index, action == "up")) is None:
        return text
    _delete(value_at(document, holder_path), index)
    if target:
        # tomlkit's view of a document is not to be trusted after a deletion.
        document = tomlkit.parse(tomlkit.dumps(document))
        _insert(value_at(document, target[0]), target[1], step, is_top=not target[0])
        path = [*target[0], "steps", target[1]]
    return _with_comments_of(text, tomlkit.dumps(document), path, only_whole_lines=action == "remove")


def _destination(
    document: Any, holder_path: list[str | int], index: int, is_up: bool
) -> tuple[list[str | int], int] | None:
    """Gives the loop or the campaign, and the position in it, once the step has been taken out."""
    listed = value_at(document, holder_path)["steps"]
    neighbour = index - 1 if is_up else index + 1
    if not 0 <= neighbour < len(listed):
        if not holder_path:
            return None
        return holder_path[:-2], int(holder_path[-1]) + (0 if is_up else 1)
    inner = listed[neighbour].get("steps")
    if not isinstance(inner, list):
        return holder_path, neighbour
    return ([*holder_path, "steps", neighbour], len(inner)) if is_up else ([*holder_path, "steps", index], 0)


def _delete(holder: Any, index: int) -> None:
    del holder["steps"][index]
    if not holder["steps"] and ("for" in holder or "while" in holder):
        del holder["steps"]
        holder["steps"] = tomlkit.array()


def _insert(holder: Any, index: int, step: Mapping[str, Any], *, is_top: bool) -> None:
    listed = holder.get("steps")
    if isinstance(listed, AoT):
        listed.insert(index, _as_table(step))
    elif listed is None and is_top:
        holder["steps"] = AoT([_as_table(step)])
    elif listed is not None and "\n" in listed.as_string():
        listed.insert(index, inline(step))
    else:
        steps = list(listed or ())
        steps.insert(index, step)
        holder["steps"] = inline(steps) if isinstance(holder, InlineTable) else _on_lines(steps)


def _as_table(step: Mapping[str, Any]) -> Any:
    table = tomlkit.table()
    for key, value in step.items():
        table[key] = _on_lines(value) if key == "steps" and value else inline(value)
    return table.add(tomlkit.nl())


def _on_lines(steps: list[Any]) -> Any:
    return tomlkit.value("[\n" + "".join(f"  {inline_text(step)},\n" for step in steps) + "]")


def _comments(text: str) -> Iterator[tuple[str, bool]]:
    """Gives each comment, and whether it has a line to itself."""
    for start, token, value in TOMLLexer().get_tokens_unprocessed(text):
        if is_token_subtype(token, Comment):
            yield value.rstrip(), not text[text.rfind("\n", 0, start) + 1 : start].strip()


def _with_comments_of(before: str, after: str, path: KeyPath, *, only_whole_lines: bool) -> str:
    """Puts the comments that a step has lost above it. A removed step takes those behind its values with it."""
    remaining = Counter(comment for comment, _ in _comments(after))
    lost = []
    for comment, is_whole_line in _comments(before):
        remaining[comment] -= 1
        if remaining[comment] < 0 and (is_whole_line or not only_whole_lines):
            lost.append(comment)
    lines = after.split("\n")
    number = (line_of(after, path) or len(lines)) - 1
    indent = lines[number][: len(lines[number]) - len(lines[number].lstrip())]
    lines[number:number] = [indent + comment for comment in lost]
    return re.sub(r"\n{3,}(?=\[)", "\n\n", "\n".join(lines))
