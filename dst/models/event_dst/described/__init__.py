"""Event-DST with slots given by their names, descriptions and values. No parameter is tied to a slot."""
