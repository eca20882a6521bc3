"""Jobs on one config: the tool that was meant, assumed facts, suggestions, and the figures of a replay."""
