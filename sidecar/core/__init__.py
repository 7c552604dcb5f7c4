"""Bytes in, outputs out. Nothing here does I/O or reads a clock."""
