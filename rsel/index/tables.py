"""Arrow tables as files. They are memory-mapped, so opening one costs the same at any size."""

from pathlib import Path

import pyarrow as pa


def load_table(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def save_table(table: pa.Table, path: Path) -> None:
    with path.open("wb") as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table.combine_chunks())
