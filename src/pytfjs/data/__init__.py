"""Datasets: lazy, repeatable iterables, and their sources."""

from pytfjs.data.csv_dataset import ColumnConfig, CSVDataset, csv
from pytfjs.data.dataset import Dataset
from pytfjs.data.sources import array, func, generator, zip
from pytfjs.data.text import TextLineDataset, text_lines

__all__ = [
    "CSVDataset",
    "ColumnConfig",
    "Dataset",
    "TextLineDataset",
    "array",
    "csv",
    "func",
    "generator",
    "text_lines",
    "zip",
]
