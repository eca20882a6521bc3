"""What each finding says, and how to mend it."""
