"""The facts that stored sentences state. `traces.wording` has the words for each."""
