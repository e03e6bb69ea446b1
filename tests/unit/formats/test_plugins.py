import os
import re
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs" / "data-types.md"
SCRIPT = """
from tests.support.converting import convert, file, text_of
print(text_of(convert(file("a.csv", "a,b\\n1,2"), "MD")), end="")
"""


def test_the_manual_s_data_type_works_once_installed_even_beside_a_broken_one(tmp_path):
    (tmp_path / "markdown_type.py").write_text(
        re.search(r"```python\n(.*?)```", DOCS.read_text("utf-8"), re.S)[1]
    )
    (info := tmp_path / "markdown_type-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: markdown-type\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[dispatcher.formats]\nmd = markdown_type:Markdown\nbad = gone:Gone\n"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), str(DOCS.parents[1])])}
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True)
    assert printed == "|a|b|\n|---|---|\n|1|2|\n"
