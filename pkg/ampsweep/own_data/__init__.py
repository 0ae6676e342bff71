"""The posterior for a user's own matrix and measurements."""
