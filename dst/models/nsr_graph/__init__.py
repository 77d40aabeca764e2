"""NSR-Graph: Li et al., 2025, tracking with a noetic state representation graph."""
