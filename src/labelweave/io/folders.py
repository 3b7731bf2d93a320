"""A folder of images or text files. Each file is a row, and its path within the folder is its id."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from labelweave.io.decoding import read_text
from labelweave.io.options import ReadOptions
from labelweave.io.source import Source
from labelweave.runtime.errors import InputError, first_few

IMAGE_ENDINGS = (".jpg", ".jpeg", ".png", ".pgm", ".ppm", ".pbm", ".webp", ".tif", ".tiff", ".bmp", ".gif")
TEXT_ENDINGS = (".txt", ".md", ".text", ".rst", ".eml")
ITEM_ENDINGS = IMAGE_ENDINGS + TEXT_ENDINGS
MOST_TEXT_BYTES = 2**26
_UNSORTED = ("unlabeled", "unlabelled", "unsorted")


def visible_files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Visible files, numbers in their names counting as numbers. Links are followed, but not round a loop."""
    if (real := folder.resolve()) in above:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: (natural(entry.name), entry.name)):
        if not entry.name.startswith(".") and entry.name != "__MACOSX":
            if entry.is_dir():
                yield from visible_files(Path(entry), above | {real})
            elif entry.is_file() or entry.is_symlink():
                yield Path(entry)


def natural(name: str) -> str:
    """A key that sorts part-2 before part-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold())


def read_folder(path: Path, options: ReadOptions) -> Source:
    """Read whichever kind the folder has more of. A file's label is the name of its first sub-folder."""
    root, files = (path, list(visible_files(path))) if path.is_dir() else (path.parent, [path])
    images, texts = ([f for f in files if f.suffix.lower() in endings] for endings in (IMAGE_ENDINGS, TEXT_ENDINGS))
    chosen = images if len(images) >= len(texts) and options.features != ("tfidf",) else texts
    if not chosen:
        raise InputError(f"{path} holds no images or text files ({', '.join(ITEM_ENDINGS)}).")
    source = Source(path, [])
    if others := sorted({file.name for file in set(files) - set(chosen)}):
        kind = "images" if chosen is images else "text files"
        source.notes.append(f"Ignored, as they are not {kind}: {first_few(others, len(others), 3)}.")
    names = [os.fsencode(file.relative_to(root).as_posix()).decode(errors="backslashreplace") for file in chosen]
    if chosen is images:
        source.ids, source.images = names, images
    else:
        _read_texts(source, dict(zip(names, texts, strict=True)))
    folders = [name.partition("/")[0] if "/" in name else "" for name in source.ids]
    if any(folders):
        source.labels = ["" if name.casefold() in _UNSORTED else name for name in folders]
        source.label_origin = "the sub-folders' names"
    return source


def _read_texts(source: Source, files: dict[str, Path]) -> None:
    source.texts = []
    for name, file in files.items():
        try:
            if file.stat().st_size > MOST_TEXT_BYTES:
                raise InputError(f"it is larger than {MOST_TEXT_BYTES >> 20} MiB")
            source.texts.append(read_text(file))
            source.ids.append(name)
        except (OSError, ValueError) as error:
            source.skipped.append(name)
            source.notes.append(f"Skipped {name}: {str(error).rstrip('.')}.")
    if not source.ids:
        raise InputError(f"No file in {source.path} can be read. {source.notes[-1]}")
