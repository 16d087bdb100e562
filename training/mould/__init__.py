"""The mould classifier: from an index of labelled sniffs to a model and its report."""
