"""LightningDataModules for MultiWOZ, SGD, the synthetic corpus and users' own files."""

from dst.data.modules import (
    DialogueDataModule,
    FilesDataModule,
    MultiWOZDataModule,
    SGDDataModule,
    SyntheticDataModule,
)

__all__ = ["DialogueDataModule", "FilesDataModule", "MultiWOZDataModule", "SGDDataModule", "SyntheticDataModule"]
