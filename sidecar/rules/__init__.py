"""What users add in the config: their own rules, and redaction."""
