"""Live tracking: a `Tracker` holds a model, and each `Conversation` on it holds one user's turns and state."""
