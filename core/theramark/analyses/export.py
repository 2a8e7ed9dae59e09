"""The public names for writing a table as CSV or as an Excel workbook."""

from theramark.pages.export import csv_bytes, write_workbook

__all__ = ["csv_bytes", "write_workbook"]
