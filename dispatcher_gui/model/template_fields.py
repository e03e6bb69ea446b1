"""Which fields a short template uses. Jinja is imported late, since most profiles have no templates."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2.nodes import Template

PLACEHOLDER = re.compile(r"\{\{.*?\}\}", re.DOTALL)


def parsed(text: str) -> "Template | None":
    """None for text that isn't a valid template."""
    from jinja2 import Environment, TemplateSyntaxError

    try:
        return Environment().parse(text)
    except (TemplateSyntaxError, RecursionError):
        return None


@lru_cache(maxsize=2048)
def columns_used(text: str) -> frozenset[str] | None:
    """The columns of `row` that it names, case-folded. None if it may use any of them."""
    if "{" not in text or "row" not in text or (template := parsed(text)) is None:
        return frozenset()
    from jinja2.nodes import Call, Const, Getattr, Getitem, Name

    methods = [call.node for call in template.find_all(Call)]
    columns = []
    for node in template.find_all((Getattr, Getitem)):
        match node:
            case Getattr(node=Name(name="row"), attr=column) if node not in methods:
                columns.append(column.casefold())
            case Getitem(node=Name(name="row"), arg=Const(value=str(column))):
                columns.append(column.casefold())
    uses = sum(node.name == "row" for node in template.find_all(Name))
    return frozenset(columns) if uses == len(columns) else None
