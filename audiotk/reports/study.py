"""A study's views and claims as page sections, and as files under `results/`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from audiotk.data.cells import format_rows
from audiotk.recipes.studies import View
from audiotk.reports import claims, levelling
from audiotk.reports.figures import line_figure, response_figure, responses
from audiotk.reports.media import svg_of, svg_uri
from audiotk.reports.page import Block, Outcome, Page
from audiotk.reports.views import Grid
from audiotk.runs.folder import RunFolder
from audiotk.runs.planning import PlannedSweep
from audiotk.runs.statistics import Scorer

Sections = dict[str, Block]
"""In order, by the name of their files."""


def report_study(page: Page, plan: Sequence[PlannedSweep], run: RunFolder) -> Outcome:
    outcome = Outcome({})
    sections: Sections = {}
    claim_rows = []
    for planned in plan:
        sweep = planned.sweep
        scorer = Scorer(planned, run)
        views = sweep.study.views or [View()]
        for number, view in enumerate(views, 1):
            name = sweep.name if len(views) == 1 else f"{sweep.name}-{number}"
            block = Block(view.title or sweep.title)
            if view.response:
                _add_response(view, block, name, outcome)
            else:
                grid = Grid(view, scorer)
                if view.optional and not any(entry.score for entry in grid.entries()):
                    continue
                _add_grid(grid, block, name, outcome)
            sections[name] = block
        if planned.cells:
            for claim in sweep.study.claims:
                claim_rows.append([sweep.name, *claims.claim_row(claim, scorer)])
    if claim_rows:
        sections = {"claims": _add_claims(claim_rows, outcome), **sections}
    if curves := levelling.validation_curves(plan, run):
        sections["learning-curves"] = _add_curves(curves, outcome)
    page.blocks += sections.values()
    outcome.files["results/README.md"] = _markdown(sections)
    return outcome


def _markdown(sections: Sections) -> str:
    """Every section, with a figure in place of its table."""
    parts = []
    for name, block in sections.items():
        parts.append(f"### {Block(block.heading).markdown()}")
        if block.image:
            parts.append(f"![{name}]({name}.svg)\n")
        parts.append(Block(text=block.text, table=() if block.image else block.table).markdown())
    return "\n".join(parts)


def _add_claims(rows: list[list[str]], outcome: Outcome) -> Block:
    text = "Differences have 95% bootstrap intervals, paired where the clips allow."
    block = Block("Claims", text, table=[["Recipe", *claims.HEADER], *rows])
    outcome.tables.append(block)
    outcome.files["results/claims.md"] = block.markdown()
    outcome.files["results/claims.csv"] = format_rows(block.table)
    return block


def _add_curves(curves: Sequence[levelling.Curve], outcome: Outcome) -> Block:
    table = [levelling.HEADER, *(curve.row() for curve in curves)]
    block = Block("Learning curves", levelling.summary(curves), table=table, folded=True)
    outcome.files["results/learning-curves.csv"] = format_rows(table)
    with levelling.curves_figure(curves) as figure:
        _add_figure(figure, block, "learning-curves", outcome)
    return block


def _add_response(view: View, block: Block, name: str, outcome: Outcome) -> None:
    curves = responses(view)
    with response_figure(curves) as figure:
        _add_figure(figure, block, name, outcome)
    block.text = view.note
    rows = np.column_stack(list(curves.values())).astype(float).round(6).tolist()
    outcome.files[f"results/{name}.csv"] = format_rows([list(curves), *rows])


def _add_grid(grid: Grid, block: Block, name: str, outcome: Outcome) -> None:
    block.text = grid.caption()
    block.table = grid.table()
    outcome.files[f"results/{name}.csv"] = grid.csv()
    outcome.files[f"results/{name}.md"] = block.markdown()
    outcome.files[f"results/{name}.tex"] = block.latex()
    for entry in grid.entries():
        if entry.has_value:
            outcome.metrics["/".join([name, *entry.where.values()])] = entry.estimate.value
    if not grid.view.figure:
        outcome.tables.append(block)
        return
    with line_figure(grid) as figure:
        _add_figure(figure, block, name, outcome)
    block.folded = True


def _add_figure(figure: Figure, block: Block, name: str, outcome: Outcome) -> None:
    svg = svg_of(figure)
    outcome.files[f"results/{name}.svg"] = svg
    block.image = svg_uri(svg)
