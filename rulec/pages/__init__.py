"""Documents for people, as text, HTML or PDF. Nothing here knows what a model is."""
