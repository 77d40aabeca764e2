import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest

import dst
from dst.files import staged
from dst.metrics import state_metrics

LAYERS = """
    errors lazy terminal digests schema dialogue files documents values scoring text corpora report metrics data models
    training live serve cli __main__ __init__
"""


def test_imports_point_one_way():
    package, layers = Path(dst.__file__).parent, LAYERS.split()
    upward = [
        (path.name, imported)
        for path in package.rglob("*.py")
        for imported in re.findall(r"^\s*(?:from|import) dst\.(\w+)", path.read_text("utf-8"), re.MULTILINE)
        if layers.index(imported) > layers.index(path.relative_to(package).parts[0].removesuffix(".py"))
    ]
    assert upward == []


def imported_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr.split()
    )


def test_help_and_scoring_import_no_torch():
    assert "torch" not in imported_by(
        "import dst.cli.score, dst.cli.data, dst.cli.report, dst.cli.main as m; m.main(['--help'])"
    )


def test_a_tracker_imports_no_training_library():
    modules = imported_by("import dst.live.tracker, dst.models.event_dst.network")
    assert "torch" in modules
    assert modules.isdisjoint({"lightning", "datasets", "torch_geometric", "wandb"})


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(tmp_path):
    (path := tmp_path / "out").write_text("old")
    with pytest.raises(RuntimeError), staged(path) as partial:
        partial.write_text("new")
        raise RuntimeError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_docstring_example():
    assert doctest.testmod(state_metrics) == (0, 1)
