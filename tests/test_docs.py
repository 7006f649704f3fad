"""Every Python example in the docs runs."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLES = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL), 1)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_example(code, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    if "ubyte" in code:
        for file in (request.getfixturevalue("public_data") / "mnist").iterdir():
            Path(file.name).symlink_to(file)
    exec(code, {"__name__": "__main__"})
