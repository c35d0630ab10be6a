"""Models for a user's own tables, which are fitted once, saved, and applied to later tables."""
