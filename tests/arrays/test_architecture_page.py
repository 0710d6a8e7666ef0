import re

import pytest

from tests.conftest import ROOT

EXAMPLES = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"), re.DOTALL
)


@pytest.mark.parametrize("index", range(2))
def test_architecture_example_runs(index):
    exec(EXAMPLES[index], {"__name__": __name__})
