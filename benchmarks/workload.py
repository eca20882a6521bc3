import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any


@dataclass
class Workload:
    before: Path
    after: Path
    job_list: Path
    scratch: Path

    @cached_property
    def samples(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.job_list.read_text().splitlines()]

    def jobs(self, count: int, *, run_again: bool = False) -> Path:
        """A tag keeps each from being answered from memory. Those that are `run_again` differ only in inputs."""
        path = self.scratch / f"{count}.jsonl"
        with path.open("w") as file:
            for number in range(count):
                job = self.samples[number % len(self.samples)]
                inputs = [*job.get("inputs", []), {"name": "extra", "size_gb": (number + 1) / 1e7}]
                tags = job.get("history_tags", []) + ([] if run_again else [f"n{number}"])
                print(json.dumps(job | {"id": str(number), "inputs": inputs, "history_tags": tags}), file=file)
        return path


def texts(folder: Path) -> dict[str, str]:
    return {path.name: path.read_text() for path in sorted(folder.iterdir())}
