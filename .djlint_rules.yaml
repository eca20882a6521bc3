- rule:
    name: L120
    message: The line is longer than 120 characters.
    flags: re.MULTILINE
    patterns:
      - ^.{121,}$
