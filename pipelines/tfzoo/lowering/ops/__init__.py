"""The op rules. Every module here is loaded, so a rule needs only its `@rule` decorator."""
