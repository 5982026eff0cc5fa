"""Laws of expressions: solving for a source piece by piece, and integrating over the rest."""
