"""What applicants, auditors and owners read: explanations, reports, and looks at data."""
