"""Makes a command's options from the requests and groups of options that its function takes."""

import dataclasses
from collections.abc import Callable, Iterator
from functools import wraps
from inspect import Parameter, Signature, get_annotations, signature
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from typer import Argument, Option

from churn.parameters import Parameters, Placeholder


def with_options[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Spreads each parameter that is a `Parameters` model or a dataclass into Typer's options.

    A model's options reach it as text, so it checks them just as it does for HTTP and Python.
    """
    groups: dict[str, tuple[type, list[Parameter]]] = {}
    declared: list[Parameter] = []
    for name, parameter in signature(function).parameters.items():
        kind, members = parameter.annotation, [parameter]
        if isinstance(kind, type) and issubclass(kind, Parameters):
            groups[name] = kind, (members := list(_options_of(kind)))
        elif isinstance(kind, type) and dataclasses.is_dataclass(kind):
            groups[name] = kind, (members := list(signature(kind).parameters.values()))
        declared += [member.replace(kind=Parameter.KEYWORD_ONLY) for member in members]

    @wraps(function)
    def command(**given: Any) -> Result:
        for name, (kind, members) in groups.items():
            values = {member.name: given.pop(member.name) for member in members}
            given[name] = kind(**{key: value for key, value in values.items() if value is not None})
        return function(**given)

    command.__signature__ = Signature(declared)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in declared}
    return command


def _options_of(model: type[Parameters]) -> Iterator[Parameter]:
    """Required fields come first, then the model's own, then those that it shares with others."""
    names = (name for ancestor in model.__mro__ for name in get_annotations(ancestor))
    fields = {name: model.model_fields[name] for name in names if name in model.model_fields}
    for name, field in sorted(fields.items(), key=lambda item: not item[1].is_required()):
        default = Parameter.empty if field.is_required() else None
        if field.annotation is bool:
            flags = [] if field.default else [f"--{name.replace('_', '-')}"]
            default, annotation = (
                field.default,
                Annotated[bool, Option(*flags, help=field.description)],
            )
        else:
            annotation = _text_option(name, field)
        yield Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _text_option(name: str, field: FieldInfo) -> Any:
    marks = (mark for mark in field.metadata if isinstance(mark, Placeholder))
    placeholder = next(marks, None) or Placeholder(_choices(field.annotation) or "NUMBER")
    if placeholder.positional:
        return Annotated[str | None, Argument(metavar=placeholder.word, help=field.description)]
    flag, about = f"--{name.replace('_', '-')}", field.description
    if get_origin(field.annotation) is list:
        option = Option(flag, metavar=placeholder.word, help=f"{about} Repeatable.")
        return Annotated[list[str] | None, option]
    if field.default and not field.is_required():
        about = f"{about}  [default: {field.default}]"
    return Annotated[str | None, Option(flag, metavar=placeholder.word, help=about)]


def _choices(annotation: Any) -> str | None:
    for kind in (annotation, *get_args(annotation)):
        if get_origin(kind) is Literal:
            return f"[{'|'.join(get_args(kind))}]"
    return None
