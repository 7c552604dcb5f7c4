"""Where the cleaned stream goes. Each sink has its own spool, so none holds up the input or another."""
