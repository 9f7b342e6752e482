"""Writes docs/reference from the code: python tests/reference.py"""

import inspect
import re
from annotationlib import Format
from pathlib import Path

import click

import audiotk
from audiotk import registry
from audiotk.cli import main
from audiotk.options import options_schema

FOLDER = Path(__file__).parents[1] / "docs" / "reference"
NOTICE = "Written from the code by `python tests/reference.py`."
SECTION = re.compile(r"^(Args|Attributes|Returns|Yields):\n((?: {4}.*\n?)+)", re.MULTILINE)
ITEM = re.compile(r"^ {4}(\w+): (.*(?:\n {8}.*)*)", re.MULTILINE)


def one_line(text):
    return " ".join(text.split())


def parsed(documented):
    """A docstring's prose, and what it says of each argument or attribute."""
    text = inspect.cleandoc(documented.__doc__ or "")
    items = {}

    def taken(section):
        if section[1] in ("Returns", "Yields"):
            return f"{section[1]}: {one_line(section[2])}\n"
        items.update((name, one_line(about)) for name, about in ITEM.findall(section[2]))
        return ""

    return re.sub(r"\n{3,}", "\n\n", SECTION.sub(taken, text)).strip(), items


def table(header, rows):
    if not rows:
        return ""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(c.replace("|", "\\|") for c in row) + " |" for row in lines)


def page(title, parts):
    return "\n\n".join(part for part in [f"# {title}", NOTICE, *parts] if part) + "\n"


def command_parts(command, parent=None):
    context = click.Context(
        command, parent, command.name, terminal_width=110, **command.context_settings
    )
    if not isinstance(command, click.Group):
        return [f"## {context.command_path}", f"```text\n{command.get_help(context)}\n```"]
    context.info_name = "audiotk" if parent is None else command.name
    children = [command.commands[name] for name in sorted(command.commands)]
    return [part for child in children for part in command_parts(child, context)]


def commands():
    return page("The commands", command_parts(main))


def component_parts(entry):
    component = entry.load()
    about, _ = parsed(component)
    meanings = {}
    for base in reversed(component.__mro__):
        meanings |= parsed(base)[1]
    rows = []
    for name, field in options_schema(component).model_fields.items():
        default = "required" if field.is_required() else f"`{field.default!r}`"
        rows.append([f"`{name}`", default, meanings.get(name, "")])
    return [f"### `{entry.name}`", about, table(["Option", "Default", "Meaning"], rows)]


def components():
    parts = []
    for kind, known in registry.KINDS.items():
        parts.append(f"## {known.group.removeprefix('audiotk.').capitalize()}")
        for entry in registry.entries(kind):
            if entry.built_in:
                parts += component_parts(entry)
    return page("The built-in components", parts)


def callable_parts(heading, name, function, documented):
    signature = inspect.signature(function, annotation_format=Format.STRING)
    own = [each for each in signature.parameters.values() if each.name not in ("self", "cls")]
    call = signature.replace(parameters=own).format(max_width=90, quote_annotation_strings=False)
    about, meanings = parsed(documented)
    rows = [[f"`{argument}`", meaning] for argument, meaning in meanings.items()]
    return [heading, f"```text\n{name}{call}\n```", about, table(["Name", "Meaning"], rows)]


def class_parts(name, cls):
    is_made_by_users = "__init__" in vars(cls) and "Args:" in (cls.__doc__ or "")
    if is_made_by_users:
        parts = callable_parts(f"## `{name}`", name, cls.__init__, cls)
    else:
        about, meanings = parsed(cls)
        fields = inspect.get_annotations(cls, format=Format.STRING)
        meanings = attribute_docstrings(cls) | meanings
        rows = [[f"`{key}`", meanings.get(key, "")] for key in fields if key[0] != "_"]
        parts = [f"## `{name}`", about, table(["Attribute", "Meaning"], rows)]
    for key, member in vars(cls).items():
        is_documented = key[0] != "_" and member.__doc__
        if is_documented and isinstance(member, property):
            parts += [f"### `{name}.{key}`", parsed(member)[0]]
        elif is_documented and inspect.isfunction(member):
            parts += callable_parts(f"### `{name}.{key}`", key, member, member)
    return parts


def attribute_docstrings(cls):
    """Python keeps no string that follows an attribute, so they are read from the source."""
    pattern = r'^ {4}(\w+): .*\n {4}"""([\s\S]*?)"""'
    found = re.findall(pattern, inspect.getsource(cls), re.MULTILINE)
    return {name: one_line(text) for name, text in found}


def python():
    members = {name: getattr(audiotk, name) for name in sorted(audiotk.__all__)}
    parts = []
    for name, member in members.items():
        if inspect.isfunction(member):
            parts += callable_parts(f"## `{name}`", f"audiotk.{name}", member, member)
    for name, member in members.items():
        if inspect.isclass(member):
            parts += class_parts(name, member)
    return page("The Python API", parts)


PAGES = {"commands.md": commands, "components.md": components, "python.md": python}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file_name, write in PAGES.items():
        (FOLDER / file_name).write_text(write(), encoding="utf-8")
