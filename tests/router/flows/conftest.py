import textwrap

import pytest


@pytest.fixture
def flows(tmp_path):
    """Writes flows by name, and returns the [flows] section that finds them."""
    (tmp_path / "flows").mkdir()

    def flows(**texts):
        for name, text in texts.items():
            (tmp_path / "flows" / f"{name}.yaml").write_text(textwrap.dedent(text))
        return {"folder": tmp_path / "flows"}

    return flows
