"""Pictures as inline SVG. A solid line is measured, a dashed one predicted, and a gap hatched."""
