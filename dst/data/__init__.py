"""LightningDataModules for MultiWOZ, SGD, the synthetic corpus and users' own files."""

from typing import TYPE_CHECKING

from dst.lazy import lazy_exports

if TYPE_CHECKING:
    from dst.data.modules import (
        DialogueDataModule,
        FilesDataModule,
        MultiWOZDataModule,
        SGDDataModule,
        SyntheticDataModule,
    )

__all__ = ["DialogueDataModule", "FilesDataModule", "MultiWOZDataModule", "SGDDataModule", "SyntheticDataModule"]
__getattr__ = lazy_exports(__name__, dict.fromkeys(__all__, "modules"))
