"""scikit-learn: its tree models, and what is put before and after them."""
