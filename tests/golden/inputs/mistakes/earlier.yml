tools:
  assemble:
    cores: 8
    mem: 32
    rules:
      - {id: big, if: input_size > 10, cores: 16, mem: 64}
  laddered:
    mem: 4
    rules:
      - {id: first, if: input_size > 1, mem: 8}
      - {id: second, if: input_size > 1, mem: 16}
  shed.example.org/repos/lab/polish/polish/2.1+galaxy0:
    mem: 48
  uneven:
    cores: 2.0
