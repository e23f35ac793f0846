"""How `--help` is laid out."""

from collections.abc import Mapping
from typing import Any

from typer.core import TyperCommand

from lifeclef.app.columns import columns


class PlainCommand(TyperCommand):
    """Names an argument as the manual does: `DATA...`, and not `{DATA...}... <list[Path]>`."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *self._arguments()]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        records = (one.get_help_record(ctx) for one in self.get_params(ctx) if _is_option(one))
        sections = {"Arguments": self._arguments().items(), "Options": filter(None, records)}
        for title, rows in sections.items():
            if listed := list(rows):
                with formatter.section(title):
                    formatter.write_dl(listed)

    def _arguments(self) -> dict[str, str]:
        return {str(one.metavar): vars(one)["help"] for one in self.params if not _is_option(one)}


def epilog(example: str, title: str = "", choices: Mapping[str, str] | None = None) -> str:
    """A paragraph that begins with a backspace keeps its lines, so an example can be pasted."""
    listed = [f"{title}:\n{columns(choices.items(), '  ')}"] if choices else []
    return "\n\n".join(f"\b\n{part}" for part in (*listed, f"Example: lifeclef {example}"))


def _is_option(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "option")
