"""The C runtime, kept as package data."""
