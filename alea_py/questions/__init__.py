"""Questions: each has an exact route, and a route through a summary of draws."""
