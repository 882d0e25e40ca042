"""The command line, experiments and reports."""
