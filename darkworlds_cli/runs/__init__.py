"""The run folder: its records, tables and lock. docs/batch.md describes the format."""
