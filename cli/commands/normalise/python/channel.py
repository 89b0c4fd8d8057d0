# Exchanges messages with the command line, which is described in blender.ts.
import json
import os
import sys
from typing import Optional


def send_message(kind: str, value) -> None:
    # The first newline ends any line that Blender has started.
    print("\ntheia:", json.dumps({kind: value}), flush=True)


def to_byte_string(path: str) -> str:
    return os.fsencode(path).decode("latin1")


def send_request(**request):
    """The command line ends the input, which raises an error here, if the model is not permitted to read a file."""
    send_message("request", request)
    return json.loads(sys.stdin.readline())


def decode_path(byte_string: str) -> str:
    return os.fsdecode(byte_string.encode("latin1"))


def find_file(references: list, model_path: str, referrer_path: Optional[str] = None) -> Optional[str]:
    """
    Returns the absolute path that one of `references` means, or None if the file is missing. They are relative to the
    directory of `referrer_path`, which defaults to `model_path`.
    """
    answer = send_request(
        references=list(map(to_byte_string, references)),
        modelPath=model_path,
        referrerPath=to_byte_string(referrer_path or model_path),
    )
    if answer is None:
        return None
    path = decode_path(answer)
    # Blender collapses ".." without following links, and could then read another file than the permitted one.
    return os.path.realpath(path) if ".." in path else path


def find_libraries(statements: list, model_path: str) -> tuple:
    """Returns the library paths for the arguments of the `mtllib` statements, and an omission for each missing one."""
    answer = send_request(statements=list(map(to_byte_string, statements)), modelPath=model_path)
    return list(map(decode_path, answer["paths"])), answer["omissions"]
