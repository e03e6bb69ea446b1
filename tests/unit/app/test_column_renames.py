import pytest

from dispatcher_gui.app.window.column_renames import with_column_renames

RENAMED = {"name": "Net price", "from": "Price"}


def following(later, targets=(), before=None, after=None):
    steps = [after or {"type": "columns", "keep": ["Code", RENAMED]}, *later]
    return with_column_renames({"steps": steps, "targets": [*targets]}, 0, before or {})


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, None),
        ({"type": "columns", "keep": ["Code", "Price"]}, None),
        ({"type": "columns", "drop": ["X"]}, {"type": "columns", "add": [RENAMED], "drop": ["X", "Price"]}),
    ],
)
def test_later_steps_and_targets_get_a_columns_new_name(before, after):
    def users_of(name, in_formula, in_template):
        steps = [
            {"type": "rows", "where": f"{in_formula} > 0 and Code <> 'Price'", "sort": [f"{name} desc"]},
            {"type": "check", "required": ["Code", name], "rules": [{"holds": f"sum({in_formula}) > 0"}]},
            {"type": "columns", "keep": [{"name": name}, {"name": "Tax", "formula": f"{in_formula} / 5"}]},
            {"type": "split", "by": name},
        ]
        return steps, [{"when": f"{in_template} != 'row.Price'", "subject": f"Price {{{{ {in_template} }}}}"}]

    profile = following(*users_of("Price", "price", "row.Price"), before, after)
    assert (profile["steps"][1:], profile["targets"]) == users_of(
        "Net price", '"Net price"', "row['Net price']"
    )


@pytest.mark.parametrize("keep", [["Price", RENAMED], [RENAMED, {"name": "net price", "from": "Code"}]])
def test_a_copy_or_a_name_that_is_taken_renames_nothing(keep):
    later = [{"type": "split", "by": "Price"}]
    assert following(later, after={"type": "columns", "keep": keep})["steps"][1:] == later


def test_a_later_column_of_the_old_name_keeps_it():
    later = [
        {"type": "totals", "keep": [{"name": "Price", "formula": "sum(Price)"}]},
        {"type": "rows", "sort": "Price"},
    ]
    assert following(later)["steps"][1:] == [
        {"type": "totals", "keep": [{"name": "Price", "formula": 'sum("Net price")'}]},
        {"type": "rows", "sort": "Price"},
    ]
