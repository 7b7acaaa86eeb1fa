"""From labelled data to models."""
