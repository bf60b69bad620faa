"""Following a head by its own surface, while its face is turned away."""
