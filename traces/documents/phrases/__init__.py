"""The facts that stored sentences state. `traces.text.wording` has the words for each."""
