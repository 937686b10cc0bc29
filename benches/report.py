"""Results as Markdown tables, a row at a time."""


def print_row(*cells: object, header: bool = False) -> None:
    line = "| " + " | ".join(map(str, cells)) + " |"
    print(f"\n{line}\n{'| --- ' * len(cells)}|" if header else line, flush=True)
