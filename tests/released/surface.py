"""All that programs may rely on, as lines of text. A later version has to have every line of an earlier one."""

import dataclasses
import inspect

import typer

import halfweave
from halfweave.api.options import Options
from halfweave.app.settings import Settings as ServerSettings
from halfweave.campaign.model import Campaign
from halfweave.campaign.operations import FUNCTIONS
from halfweave.cli.commands import app
from halfweave.core.formats import FORMATS
from halfweave.measure.metrics import METRICS
from halfweave.problem.aspects import ALL_ACTIONS, STOCK
from halfweave.problem.aspects.join_points import INSIDE
from halfweave.workers.settings import Settings as WorkerSettings

# A later version may drop such a line. It may add one only to something that is new as a whole.
NEEDS = " needs "


def _function(name, function):
    for position, (argument, one) in enumerate(inspect.signature(function).parameters.items()):
        if one.kind is one.VAR_KEYWORD:
            yield from (f"python {name}({option}=)" for option in Options.__annotations__)
        elif argument != "self":
            yield f"python {name}({'' if one.kind is one.KEYWORD_ONLY else f'{position}: '}{argument}=)"
            yield (
                f"python {name}{NEEDS}{argument}"
                if one.default is one.empty
                else f"python {name}({argument}={one.default!r})"
            )


def _python():
    for name in halfweave.__all__:
        yield f"python {name}"
        if inspect.isfunction(thing := getattr(halfweave, name)):
            yield from _function(name, thing)
            continue
        yield from (f"python {name} is a {base.__name__}" for base in thing.__mro__[1:-1])
        fields = dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ()
        for member in {*vars(thing), *(field.name for field in fields)}:
            if not member.startswith("_"):
                yield f"python {name}.{member}"
                if inspect.isfunction(method := getattr(thing, member, None)):
                    yield from _function(f"{name}.{member}", method)
    yield from _function("Client", halfweave.Client)


def _command(name, command):
    yield name
    position = 0
    for one in command.params:
        is_argument = one.param_type_name == "argument"
        position += is_argument
        for spelling in [f"argument {position}"] if is_argument else one.opts:
            yield f"{name} {spelling}"
            yield from [f"{name}{NEEDS}{spelling}"] * one.required
        yield from (
            f"setting {variable}" for variable in ([one.envvar] if isinstance(one.envvar, str) else one.envvar or ())
        )
    for word, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", inner)


def _schema(path, schema, root, *, is_input, inside=()):
    """What comes back to a program has to stay there; what it sends may become optional."""
    if reference := schema.get("$ref"):
        if reference not in inside:
            target = root
            for part in reference.split("/")[1:]:
                target = target[part]
            yield from _schema(path, target, root, is_input=is_input, inside=(*inside, reference))
        return
    yield path
    yield from (f"{path}: {value}" for value in (*schema.get("enum", ()), *filter(None, [schema.get("type")])))
    if is_input and schema.get("default") not in (None, [], {}):
        yield f"{path} = {schema['default']}"
    yield from (f"{path}{NEEDS if is_input else ' always has '}{name}" for name in schema.get("required", ()))
    parts = [(f"{path}.{name}", one) for name, one in schema.get("properties", {}).items()]
    parts += [(path, one) for key in ("anyOf", "allOf") for one in schema.get(key, ())]
    for one in schema.get("oneOf", ()):
        parts.append((f"{path}<{one['$ref'].rpartition('/')[2]}>" if "$ref" in one else path, one))
    parts += [
        (f"{path}[]", schema[key]) for key in ("items", "additionalProperties") if isinstance(schema.get(key), dict)
    ]
    for inner, one in parts:
        yield from _schema(inner, one, root, is_input=is_input, inside=inside)


def of_routes(document):
    lines = set()
    for path, operations in document["paths"].items():
        for method, operation in () if "/work/" in path else operations.items():
            lines.add(route := f"{method.upper()} {path}")
            for one in operation.get("parameters", ()):
                lines |= {*_schema(f"{route} ?{one['name']}", one["schema"], document, is_input=True)}
                lines |= {f"{route}{NEEDS}{one['name']}"} if one.get("required") else set()
            for what, body in (("takes", operation.get("requestBody", {})), *operation["responses"].items()):
                lines.add(f"{route} {what}")
                for kind, content in body.get("content", {}).items():
                    schema = content.get("schema", {})
                    lines |= {*_schema(f"{route} {what} {kind} ", schema, document, is_input=what == "takes")}
    return lines


def of_package():
    campaign = Campaign.model_json_schema()
    words = {"format": FORMATS, "metric": METRICS, "function": FUNCTIONS, "action": ALL_ACTIONS, "stock aspect": STOCK}
    return {
        *_python(),
        *_command("halfweave", typer.main.get_command(app)),
        *_schema("campaign", campaign, campaign, is_input=True),
        *(f"{kind} {name}" for kind, names in words.items() for name in names),
        *(f"select {outer}.{inner}" for outer, kinds in INSIDE.items() for inner in kinds),
        *(f"setting HALFWEAVE_{name.upper()}" for one in (ServerSettings, WorkerSettings) for name in one.model_fields),
    }


def breaks(released, now):
    gone = {f"gone: {line}" for line in released - now if NEEDS not in line}
    return sorted(
        gone | {f"new: {line}" for line in now - released if NEEDS in line and line.partition(NEEDS)[0] in released}
    )
