"""The one filter language: its syntax, the built-in facts, and what passes."""
