"""What tools ask for beside what they use."""
