"""The routing table: every answer that a tool's jobs can get, and the conditions that lead to each."""
