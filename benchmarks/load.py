"""Twenty clients send 500 mixed requests at once. Each answer must equal the one given alone."""

import argparse
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

from gradio_client import Client, handle_file
from inputs import EXAMPLES
from serving import running_app

KINDS = [
    ("/violence", "calm-threat.ogg"),
    ("/scene", "path.jpg"),
    ("/monitor", "path.jpg"),
    ("/violence", "figure-of-speech.ogg"),
    ("/scene", "surf.ogg"),
    ("/monitor", "calm-threat.ogg"),
    ("/scene", "walk.mp4"),
    ("/violence", "table.mp4"),
    ("/monitor", "table.mp4"),
]


def ask(client: Client, number: int, folder: str) -> dict:
    """The file gets a name of its own, so that another client's answer would show."""
    endpoint, name = KINDS[number % len(KINDS)]
    path = Path(shutil.copy(EXAMPLES / name, Path(folder) / f"{number}-{name}"))
    answer = client.predict(handle_file(path), api_name=endpoint)
    return answer | {"file": answer["file"] == path.name, "seconds": None}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--requests", type=int, default=500)
    arguments = parser.parse_args()
    with running_app() as app, tempfile.TemporaryDirectory() as folder:
        clients = [Client(app.address, verbose=False) for _ in range(arguments.clients)]
        alone = [ask(clients[0], number, folder) for number in range(len(KINDS))]
        memory, started = [], perf_counter()

        def work(index: int) -> int:
            same = 0
            for number in range(index, arguments.requests, len(clients)):
                same += ask(clients[index], number, folder) == alone[number % len(KINDS)]
                memory.append(round(app.megabytes))
            return same

        same = sum(ThreadPoolExecutor(len(clients)).map(work, range(len(clients))))
    print(
        f"{same} of {arguments.requests} answers are as alone, in {perf_counter() - started:.0f} s"
    )
    print("Memory after each tenth, in MB:", memory[len(memory) // 10 - 1 :: len(memory) // 10])
    raise SystemExit(same != arguments.requests)


if __name__ == "__main__":
    main()
