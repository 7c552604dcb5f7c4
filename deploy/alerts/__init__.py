"""Generates the alert rules and the dashboard. It needs only the standard library."""
