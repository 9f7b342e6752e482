"""Letting an AST classifier's folder or name stand wherever a model does.

This module is imported at every start, so it must stay light.
"""

import json
import re
from pathlib import Path

from audiotk import hookimpl

# A mistyped run folder must not be looked up on the hub, so a name has to hold the word "ast".
_HUB_NAME = re.compile(r"[\w.-]+/([\w.-]*[-_.])?ast([-_.][\w.-]*)?", re.IGNORECASE)


@hookimpl
def audiotk_pretrained_for(source: str) -> str | None:
    path = Path(source)
    if _is_ast_folder(path):
        return "ast"
    if _HUB_NAME.fullmatch(source) and not path.parent.exists():
        return "ast"
    return None


def _is_ast_folder(folder: Path) -> bool:
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except OSError, ValueError:
        return False
    return isinstance(config, dict) and config.get("model_type") == "audio-spectrogram-transformer"
