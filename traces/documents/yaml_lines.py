def block_end(lines: list[str], line: int) -> int:
    """The last line of the key or list item that starts here, going by indentation."""
    opening = lines[line - 1]
    depth = len(opening) - len(opening.lstrip())
    is_item = opening.lstrip().startswith("-")
    end = line
    for number in range(line, len(lines)):
        stripped = lines[number].lstrip()
        indent = len(lines[number]) - len(stripped)
        if not stripped or (stripped.startswith("#") and indent <= depth):
            continue
        if indent < depth or (indent == depth and (is_item or not stripped.startswith("- "))):
            break
        end = number + 1
    return end
