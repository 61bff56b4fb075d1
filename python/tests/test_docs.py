"""Every Python block of the manual runs, by itself, in a copy of examples/data."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("README.md"), ROOT / "python/README.md", *sorted(ROOT.glob("docs/*.md"))]


def collect_code_blocks():
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for block in re.finditer(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            line = text.count("\n", 0, block.start(1))
            # The padding gives errors the page's own line numbers.
            yield pytest.param("\n" * line + block[1], id=f"{page.relative_to(ROOT)}:{line}")


@pytest.mark.parametrize("code", list(collect_code_blocks()))
def test_block(code, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "block.py"
    script.write_text(code, encoding="utf-8")
    runpy.run_path(str(script), run_name="__main__")
