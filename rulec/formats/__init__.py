"""The files that rulec reads: its own model files and rule tables, and users' data."""
