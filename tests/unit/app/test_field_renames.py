import pytest

from dispatcher_gui.app.window.field_renames import renames, with_renames


def reading(*names):
    return {"type": "fields", "read": [{"name": name, "after": f"{n}:"} for n, name in enumerate(names)]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("title {{title}} {{ subtitle }}", "title {{job}} {{ subtitle }}"),
        (
            "{{ row.title | title }} {{ row['title'] ~ '}}' ~ title }}",
            "{{ row.title | title }} {{ row['title'] ~ '}}' ~ job }}",
        ),
        (
            "It's {% if title == 'title' %}{{ f(title=title) }}{% endif %}",
            "It's {% if job == 'title' %}{{ f(title=job) }}{% endif %}",
        ),
    ],
)
def test_only_the_field_itself_is_renamed_in_a_template(before, after):
    profile = {"steps": [reading("title")], "targets": [{"to": [before]}]}
    assert with_renames(profile, 0, {"title": "job"})["targets"] == [{"to": [after]}]


@pytest.mark.parametrize("name", ["", "total", "name", "two words"])
def test_a_name_that_is_invalid_or_taken_renames_nothing(name):
    assert renames(reading("account", "total"), reading(name, "total")) == {}


def test_removing_a_field_is_no_renaming():
    assert renames(reading("account", "total"), reading("total")) is None


def test_a_lookups_row_is_renamed_in_later_steps():
    lookup = {"type": "lookup", "match": {"account": "No"}}
    names = renames(lookup, lookup | {"name": "customer"})
    later = [{"type": "split", "by": "Lookup.Rep"}, {"type": "check", "totals": [{"field": "lookup.Due"}]}]
    assert with_renames({"steps": [lookup, *later]}, 0, names)["steps"][1:] == [
        {"type": "split", "by": "customer.Rep"},
        {"type": "check", "totals": [{"field": "customer.Due"}]},
    ]
