"""Letting an AST classifier's folder or name stand wherever a model does. This is imported at every start."""

import re
from pathlib import Path

from audiotk.hookspecs import hookimpl


@hookimpl
def audiotk_pretrained_for(source: str) -> str | None:
    # A mistyped run folder must not be looked up on the hub, so a name has to say "ast".
    named = re.fullmatch(r"[\w.-]+/([\w.-]*[-_.])?ast([-_.][\w.-]*)?", source, re.IGNORECASE)
    return "ast" if Path(source, "config.json").is_file() or (named and not Path(source).parent.exists()) else None
