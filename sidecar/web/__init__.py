"""The HTTP side. Everything is read-only."""
