"""The 35-node face graph, fitted by elastic bunch graph matching. See docs/papers.md."""

from .fitting import fit_graphs

__all__ = ["fit_graphs"]
