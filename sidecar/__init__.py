"""schedlog. These modules are internal: the interface is the command, its config and its outputs."""

__version__ = "0.1.0"
