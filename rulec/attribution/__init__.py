"""What each input adds to a score, and the reasons for a decline that follow from it."""
