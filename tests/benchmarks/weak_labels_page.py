"""Puts the results of a `weak-labels-scaled` run at the end of docs/weak-labels.md, with their figures.

python tests/benchmarks/weak_labels_page.py RUN
"""

import re
import shutil
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
MARK = "<!-- The run writes all that follows. -->\n"

if __name__ == "__main__":
    results = Path(sys.argv[1], "results")
    written = (results / "README.md").read_text(encoding="utf-8")
    for name in re.findall(r"\]\(([\w-]+\.svg)\)", written):
        shutil.copyfile(results / name, DOCS / "images" / name)
        written = written.replace(f"]({name})", f"](images/{name})")
    page = DOCS / "weak-labels.md"
    prose, _ = page.read_text(encoding="utf-8").split(MARK)
    page.write_text(f"{prose}{MARK}\n{written}", encoding="utf-8")
