"""A benchmark's table of data sets by methods, for a page and as LaTeX and Markdown."""

import math
import re
from dataclasses import dataclass

from foldwise.evaluation.ranking.ranking import Ranking
from foldwise.report.html.values import like

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # After the end of a row, these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
}


@dataclass(frozen=True)
class Cell:
    text: str
    spread: str = ""
    is_best: bool = False


@dataclass(frozen=True)
class Table:
    # The columns before the methods', which hold text.
    names: list[str]
    methods: list[str]
    rows: list[tuple[list[str], list[Cell]]]
    footer: list[tuple[list[str], list[Cell]]]

    @classmethod
    def of(cls, ranking: Ranking) -> "Table":
        has_metric, rows = set(ranking.metrics["metric"].dropna()) != {"score"}, []
        for name, means in ranking.means.iterrows():
            gains = ranking.gains.loc[str(name)] if name in ranking.gains.index else means
            cells = [
                Cell("failed")
                if math.isnan(mean)
                else Cell(
                    like(mean, means.abs().min()),
                    "" if math.isnan(sd) else like(sd, means.abs().min()),
                    gain == gains.max(),
                )
                for mean, sd, gain in zip(means, ranking.sds.loc[str(name)], gains, strict=True)
            ]
            rows.append(([str(name), *[str(ranking.metrics["metric"].fillna("")[name])] * has_metric], cells))
        ranks = ranking.ranks["mean_rank"]
        last = (
            ["mean rank", *[""] * has_metric],
            [Cell(f"{rank:.2f}", "", rank == ranks.min()) for rank in ranks],
        )
        return cls(["data set", *["metric"] * has_metric], ranking.methods, rows, [last] * (len(rows) > 1))

    def latex(self) -> str:
        def line(names: list[str], cells: list[Cell]) -> str:
            shown = (
                (rf"\textbf{{{_number(cell.text)}}}" if cell.is_best else _number(cell.text))
                + rf" $\pm$ {cell.spread}" * bool(cell.spread)
                for cell in cells
            )
            return " & ".join([*map(_for_latex, names), *shown]) + r" \\"

        columns = "l" * len(self.names) + "r" * len(self.methods)
        head = [
            r"% Needs \usepackage{booktabs}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            line([*self.names, *self.methods], []),
        ]
        body = [
            part
            for rows in (self.rows, self.footer)
            if rows
            for part in (r"\midrule", *(line(*row) for row in rows))
        ]
        return "\n".join([*head, *body, r"\bottomrule", r"\end{tabular}", ""])

    def markdown(self) -> str:
        def line(names: list[str], cells: list[Cell]) -> str:
            shown = (
                (f"**{cell.text}**" if cell.is_best else cell.text) + f" ± {cell.spread}" * bool(cell.spread)
                for cell in cells
            )
            return f"| {' | '.join([*map(_for_markdown, names), *shown])} |"

        rule = "|" + ":---|" * len(self.names) + "---:|" * len(self.methods)
        return "\n".join(
            [
                line([*self.names, *self.methods], []),
                rule,
                *(line(*row) for row in self.rows + self.footer),
                "",
            ]
        )


def _number(text: str) -> str:
    return f"$-${text[1:]}" if text.startswith("-") else text


def _for_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(char, char) for char in _in_one_line(text)).replace("--", "-{}-")
    return f"{{}}{escaped}" if escaped.startswith("(") else escaped


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|<>&~$]", r"\\\g<0>", _in_one_line(text))


def _in_one_line(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)
