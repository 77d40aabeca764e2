"""Config files as people save them."""

from pathlib import Path

import pytest

CLEAN = """\
model:
  class_path: dst.models.EventDST
  init_args:
    encoder: café
    encoder_lr: 0.0002
    structure: false
data:
  class_path: dst.data.MultiWOZDataModule
  init_args:
    version: "2.1"
"""


def resolved(dst, text, **options):
    Path("own.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return dst("fit", "--config", "own.yaml", "--print_config", **options)


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{CLEAN}",
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        f"---\n# A note\n{CLEAN}",
        CLEAN.replace("0.0002", "2e-4"),
        CLEAN.replace("false", "False"),
        CLEAN.replace("false", "no"),
        CLEAN.replace("dst.models.", ""),
    ],
)
def test_forms_that_people_save(dst, text):
    assert resolved(dst, text).out == resolved(dst, CLEAN).out


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("encoder_lr", "encoder_rate"), "encoder_rate"),
        (CLEAN.replace("0.0002", "fast"), "encoder_lr"),
        (CLEAN.replace("    structure", "\tstructure"), "line 6"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (f"{CLEAN}model:\n  class_path: dst.models.NSRGraph\n", "'model' is given 2 times"),
        ("- model", "own.yaml"),
    ],
)
def test_mistakes_are_named(dst, text, cause):
    message = resolved(dst, text, fails=True).err
    assert cause in message and len(message) < 1500
