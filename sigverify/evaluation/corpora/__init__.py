"""Finding, reading and labelling corpora."""

from sigverify.evaluation.corpora.catalog import Catalog
from sigverify.evaluation.corpora.entries import Entry, Problem
from sigverify.evaluation.corpora.loading import load_corpora, open_catalog

__all__ = ["Catalog", "Entry", "Problem", "load_corpora", "open_catalog"]
